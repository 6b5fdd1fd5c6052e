import { EventEmitter, once } from "node:events";
import { within } from "./abort.ts";

/** Tells any number of loops that something has changed. A busy loop learns of many changes as one. */
export class Changes {
  readonly #events = new EventEmitter().setMaxListeners(0);
  #count = 0;

  notify(): void {
    this.#count++;
    this.#events.emit("change");
  }

  /** Yields at once, after each change, and after `quietMs` without one. It ends on an abort. */
  async *follow(signal: AbortSignal, quietMs?: number): AsyncGenerator<void> {
    while (!signal.aborted) {
      const seen = this.#count;
      yield;
      if (seen !== this.#count) continue;
      await once(this.#events, "change", { signal: within(quietMs, signal) }).catch(() => {});
    }
  }
}
