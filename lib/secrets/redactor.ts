// Decides what a plan may show. It hides more than credentials: all arguments, variables and contents.
// A diff that is meant for review shows the arguments and variables that hold no credential.
import { EXECUTOR_ENV, isPlanned } from "../spark/keys.ts";
import { isMapping, mapValues } from "../support/data.ts";
import { COMMAND_LINE, NAME_FIELD } from "./data.ts";
import { KnownSecrets } from "./known.ts";
import { isSensitiveName } from "./names.ts";
import { hideEmbeddedSecrets, hideInCommandLine, MASK } from "./text.ts";

const ARGUMENT_MASK = "<redacted argument>";

const CONTENTS = new Set(["data", "stringData", "binaryData"]);
const FREE_FORM_MAPS = new Set(["annotations", "volumeAttributes", "options"]);
const NAMES_A_SECRET = /^spark\.kubernetes\.\w+\.(?:secretKeyRef\.|secrets\.|image\.pullSecrets$)/;
const HARMLESS_VALUE = /^(?:true|false|(?:[a-z]\w*\.)+[A-Z]\w*Provider)$/;

/** Makes copies of one run's values that are safe to show. Only strings change. */
export class Redactor {
  /** The values that it has masked so far. */
  readonly hidden: string[] = [];
  readonly #known: KnownSecrets;
  readonly #forReview: boolean;

  constructor(credentials: Iterable<string>, { forReview = false } = {}) {
    this.#forReview = forReview;
    this.#known = new KnownSecrets(credentials);
  }

  confValue(key: string, value: string): string {
    if (/^\$\(SECRET_\w+\)$/.test(value)) return MASK;
    if (key.startsWith(EXECUTOR_ENV)) return this.#variable(key.slice(EXECUTOR_ENV.length), value);
    if (NAMES_A_SECRET.test(key)) return value;
    return this.#namedValue(key, value, isPlanned(key) || key.endsWith("Name"));
  }

  arguments(words: readonly unknown[]): string[] {
    if (!this.#forReview) return words.map((word) => this.#hide(word, ARGUMENT_MASK));
    return hideInCommandLine(words, (secret) => this.#hide(secret))
      .map((word) => this.#known.hide(word));
  }

  /** `field` is the value's key in its parent. `replaced` has ready copies of some of its parts. */
  data(value: unknown, field = "", replaced?: ReadonlyMap<unknown, unknown>): unknown {
    if (typeof value === "string") {
      return NAME_FIELD.test(field) ? this.#embedded(value) : this.#text(value, true);
    }
    if (replaced?.has(value)) return replaced.get(value);
    if (Array.isArray(value)) {
      if (COMMAND_LINE.test(field)) return this.arguments(value);
      return value.map((item) => this.data(item, field, replaced));
    }
    if (!isMapping(value)) return value;
    return mapValues(value, (item, key) => {
      if (field === "env" && key === "value") {
        return this.#variable(String(value.name), String(item));
      }
      if (CONTENTS.has(field) || (field === "httpHeaders" && key === "value")) {
        return this.#hide(item);
      }
      const isFreeForm = FREE_FORM_MAPS.has(field) && typeof item === "string";
      return isFreeForm ? this.#namedValue(key, item) : this.data(item, key, replaced);
    });
  }

  #variable(name: string, value: string): string {
    return this.#forReview ? this.#namedValue(name, value) : this.#hide(value);
  }

  #namedValue(name: string, value: string, isName = false): string {
    const isSensitive = isSensitiveName(name) && !HARMLESS_VALUE.test(value);
    return isSensitive ? this.#hide(value) : this.#text(value, isName);
  }

  #text(text: string, isName: boolean): string {
    return this.#known.hide(this.#embedded(text), undefined, isName);
  }

  #embedded(text: string): string {
    return hideEmbeddedSecrets(text, (secret) => this.#hide(secret));
  }

  #hide(value: unknown, mask = MASK): string {
    this.hidden.push(String(value));
    return mask;
  }
}
