import type { Path } from "../support/data.ts";
import type { Problems } from "../support/problems.ts";
import { splitList } from "../support/text.ts";
import { KEY_TYPES } from "./keys.ts";

export interface ConfEntry {
  readonly key: string;
  readonly value: string;
  /** The setting that gave it; absent for a default. */
  readonly origin?: Path;
}

/** The keys that `under` can find. */
const IN_A_FAMILY = /^spark\.(?:kubernetes|\w+\.resource)\./;

/** The Spark conf of one run, which remembers where each value was written. */
export class Conf {
  readonly #entries = new Map<string, ConfEntry>();
  readonly #problems: Problems;
  readonly #given = new Map<string, ConfEntry>();

  constructor(problems: Problems) {
    this.#problems = problems;
  }

  entries(): ConfEntry[] {
    return [...this.#entries.values()];
  }

  entry(key: string): ConfEntry | undefined {
    return this.#entries.get(key);
  }

  has(key: string): boolean {
    return this.#entries.has(key);
  }

  get(key: string): string | undefined {
    return this.#entries.get(key)?.value;
  }

  /** Undefined if unset or malformed; `checkConf` reports the latter. */
  number(key: string): number | undefined {
    return this.#parse(key) as number | undefined;
  }

  flag(key: string): boolean | undefined {
    return this.#parse(key) as boolean | undefined;
  }

  /** The items of a comma-separated value. */
  list(key: string): string[] {
    return splitList(this.get(key) ?? "");
  }

  /** The entries under a prefix, except defaults, each with the rest of its key. */
  under(prefix: string): [name: string, entry: ConfEntry][] {
    const found: [string, ConfEntry][] = [];
    for (const entry of this.#given.values()) {
      if (entry.key.startsWith(prefix)) found.push([entry.key.slice(prefix.length), entry]);
    }
    return found;
  }

  set(key: string, value: string, origin?: Path): void {
    const entry = { key, value, origin };
    this.#entries.set(key, entry);
    if (origin && IN_A_FAMILY.test(key)) this.#given.set(key, entry);
    else this.#given.delete(key);
  }

  setDefault(key: string, value: string): void {
    if (!this.#entries.has(key)) this.set(key, value);
  }

  delete(key: string): void {
    this.#entries.delete(key);
    this.#given.delete(key);
  }

  /** Where the first of these keys that a user set was written. */
  origin(...keys: string[]): Path {
    for (const key of keys) {
      const origin = this.#entries.get(key)?.origin;
      if (origin) return origin;
    }
    return [];
  }

  fail(keys: string | string[], message: string): void {
    this.#problems.error(this.origin(...[keys].flat()), message);
  }

  warn(key: string, message: string): void {
    this.#problems.warn(this.origin(key), message);
  }

  #parse(key: string): unknown {
    const text = this.get(key);
    if (text === undefined) return undefined;
    const type = KEY_TYPES.get(key);
    if (!type) throw new TypeError(`Cannot parse ${key}: it is not in KEY_TYPES`);
    return type.parse(text);
  }
}

/** Whether two texts mean the same to Spark, as `4g` and `4096m` do. */
export function sameValue(key: string, left: string, right: string): boolean {
  const [first, second] = [left, right].map((text) => KEY_TYPES.get(key)?.parse(text));
  return left === right || (first !== undefined && first === second);
}
