import { getOwn, isEmpty, isMapping, type Mapping, type Path } from "../../support/data.ts";
import { formatPath } from "../../secrets/path.ts";
import { readAsKubectl } from "../../support/kubectl-values.ts";
import { scalarText, toBoolean } from "../../support/scalars.ts";
import { suggest } from "../../support/suggest.ts";
import type { Conversion, Verdict } from "../conversion.ts";

export type Handler = (field: Field) => void;

/** Handlers apply in order. If two set the same key, the later one wins, as in the operator. */
export type Handlers = Record<string, Handler>;

class WrongShape extends Error {}

/** One field of a manifest. Whatever a handler does with it ends in a verdict. */
export class Field {
  readonly conversion: Conversion;
  readonly path: Path;
  readonly value: unknown;
  #verdict?: Verdict;

  constructor(conversion: Conversion, path: Path, value: unknown) {
    this.conversion = conversion;
    this.path = path;
    this.value = value;
  }

  get verdict(): Verdict {
    return this.#verdict ??= this.conversion.verdictOn(formatPath(this.path));
  }

  /** Reads a value below this field without giving it a verdict. */
  peek(...path: Path): unknown {
    return path.reduce(getOwn, this.value);
  }

  isOn(key: string): boolean {
    return toBoolean(scalarText(this.#mapping()[key]) ?? "") ?? false;
  }

  text(): string {
    return scalarText(this.value) ?? wrongShape("a single value");
  }

  flag(): boolean {
    return toBoolean(this.text()) ?? wrongShape("true or false");
  }

  integer(): number {
    return /^-?\d{1,15}$/.test(this.text()) ? Number(this.text()) : wrongShape("a whole number");
  }

  count(): number {
    return this.integer() >= 0 ? this.integer() : wrongShape("0 or more");
  }

  /** Refuses the value. */
  expect(expected: string): never {
    wrongShape(expected);
  }

  texts(): string[] {
    return this.#list().map((item) => scalarText(item) ?? wrongShape("a list of single values"));
  }

  /** A fresh copy of a part of a pod, read as kubectl reads it. */
  podPart<Part>(): Part {
    const lose = (path: Path): void =>
      this.verdict.approximated(`${formatPath(path)} has no value and is left out.`);
    return readAsKubectl(this.value, this.path, lose) as Part;
  }

  /** The text of the named keys of a mapping that must have them. Its other keys are reported. */
  record<Key extends string>(required: Key[], optional: Key[] = []): Record<Key, string> {
    const texts = {} as Record<Key, string>;
    for (const key of required) {
      texts[key] = scalarText(this.peek(key)) ??
        wrongShape(`a mapping with ${required.join(" and ")}`);
    }
    for (const key of optional) texts[key] = scalarText(this.peek(key)) ?? "";
    this.#reportUnknown([...required, ...optional]);
    return texts;
  }

  /** Hands each field of a mapping to its handler, and reports those that have none. */
  visit(handlers: Handlers): void {
    const mapping = this.#mapping();
    for (const key in handlers) if (Object.hasOwn(mapping, key)) this.#hand(key, handlers[key]);
    this.#reportUnknown(Object.keys(handlers));
  }

  eachEntry(handler: (entry: Field, key: string) => void): void {
    for (const key of Object.keys(this.#mapping())) this.#hand(key, (entry) => handler(entry, key));
  }

  eachItem(handler: Handler): void {
    for (const index of this.#list().keys()) this.#hand(index, handler);
  }

  #hand(step: string | number, handler: Handler): void {
    const field = new Field(this.conversion, [...this.path, step], this.peek(step));
    const { value } = field;
    if (value === null || ((isMapping(value) || Array.isArray(value)) && isEmpty(value))) {
      return field.verdict.ignored("It is empty.");
    }
    try {
      handler(field);
    } catch (error) {
      if (!(error instanceof WrongShape)) throw error;
      field.verdict.unsupported(
        `Expected ${error.message}.`,
        "Fix the manifest and assess it again.",
      );
    }
  }

  #reportUnknown(known: string[]): void {
    for (const key of Object.keys(this.#mapping())) {
      if (known.includes(key)) continue;
      const hint = suggest(key, known).replace(/^; expected.*/, "") || ".";
      this.#hand(
        key,
        unsupported(
          `The operator's resource has no such field${hint}`,
          "If a fork of the operator read it, put its effect in a pod template or in spark_conf.",
        ),
      );
    }
  }

  #mapping(): Mapping {
    return isMapping(this.value) ? this.value : wrongShape("a mapping");
  }

  #list(): unknown[] {
    return Array.isArray(this.value) ? this.value : wrongShape("a list");
  }
}

function wrongShape(expected: string): never {
  throw new WrongShape(expected);
}

export function ignored(note: string): Handler {
  return ({ verdict }) => verdict.ignored(note);
}

export function unsupported(note: string, alternative: string): Handler {
  return ({ verdict }) => verdict.unsupported(note, alternative);
}

export function section(handlers: Handlers): Handler {
  return (field) => field.visit(handlers);
}

export function toConf(key: string): Handler {
  return (field) => field.conversion.setConf(key, field.text(), field.verdict);
}

export function flagToConf(key: string): Handler {
  return (field) => field.conversion.setConf(key, String(field.flag()), field.verdict);
}

export function listToConf(key: string): Handler {
  return (field) => field.conversion.setConf(key, field.texts().join(","), field.verdict);
}

export function entriesToConf(prefix: string): Handler {
  return (field) => field.eachEntry((entry, key) => toConf(prefix + key)(entry));
}
