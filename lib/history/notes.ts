// What alerts and metrics must remember. It lives in memory and is copied to the history, so that a
// full disk stops neither.
import type { HistoryStore } from "./store.ts";

export class Notes {
  readonly #store: HistoryStore;
  readonly #stored: Map<string, string>;
  readonly #unsaved = new Map<string, unknown>();

  constructor(store: HistoryStore) {
    this.#store = store;
    this.#stored = store.readNotes();
  }

  /** The notes under one name. Take each table once. */
  table<Value>(name: string): Table<Value> {
    const prefix = `${name}/`;
    const values = new Map<string, Value>();
    for (const [key, text] of this.#stored) {
      if (!key.startsWith(prefix)) continue;
      values.set(key.slice(prefix.length), JSON.parse(text));
      this.#stored.delete(key);
    }
    return {
      get: (key) => values.get(key),
      entries: () => [...values],
      set: (key, value) => {
        values.set(key, value);
        this.#unsaved.set(prefix + key, value);
      },
      delete: (key) => {
        if (values.delete(key)) this.#unsaved.set(prefix + key, undefined);
      },
    };
  }

  /** Stores all changes in one transaction with `write`. If that throws, the next call tries again. */
  save(write?: () => void): void {
    if (!write && this.#unsaved.size === 0) return;
    this.#store.transaction(() => {
      write?.();
      this.#store.saveNotes([...this.#unsaved].map(([key, it]) => [key, JSON.stringify(it)]));
    });
    this.#unsaved.clear();
  }
}

export interface Table<Value> {
  get(key: string): Value | undefined;
  entries(): [key: string, value: Value][];
  set(key: string, value: Value): void;
  delete(key: string): void;
}
