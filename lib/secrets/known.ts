import { credentialsIn, hideEmbeddedSecrets, MASK } from "./text.ts";

/** Shorter values are too likely to be something else. */
export const MIN_LENGTH = 4;
/** A password such as `spark` or `1234` is also a part of many names, paths and numbers. */
const ORDINARY = /^(?:[A-Z]?[a-z]{0,11}|[A-Z]{0,11}|\d{0,7})$/;
const PART_OF_NAME = /[\w./-]/;

/** Credentials that were found in one place, to be looked for in the others. */
export class KnownSecrets {
  readonly #secrets = new Set<string>();
  /** The lengths of the secrets that start alike, longest first. */
  readonly #lengths = new Map<string, number[]>();

  constructor(secrets: Iterable<string>) {
    for (const secret of secrets) {
      const query = new URLSearchParams(`a=${secret.replace(/[&+]/g, encodeURIComponent)}`);
      const encoded = encodeURIComponent(secret.toWellFormed());
      const forms = [secret, JSON.stringify(secret).slice(1, -1), encoded, ...query.values()];
      for (const form of forms) if (form.length >= MIN_LENGTH) this.#secrets.add(form);
    }
    for (const [start, alike] of Map.groupBy(this.#secrets, (text) => text.slice(0, MIN_LENGTH))) {
      const lengths = new Set(alike.map(({ length }) => length));
      this.#lengths.set(start, [...lengths].sort((a, b) => b - a));
    }
  }

  /** With `inName`, the text is a name, in which a credential that is an ordinary word is left. */
  hide(text: string, replace: (secret: string) => string = () => MASK, inName = false): string {
    let [shown, copied] = ["", 0];
    for (let at = 0; this.#secrets.size > 0 && at < text.length; at = Math.max(at + 1, copied)) {
      const length = this.#lengths.get(text.slice(at, at + MIN_LENGTH))?.find((length) => {
        const found = text.slice(at, at + length);
        if (!this.#secrets.has(found)) return false;
        const around = text.charAt(at - 1) + text.charAt(at + length);
        const isScheme = text.startsWith("://", at + length);
        return !ORDINARY.test(found) || !(inName || isScheme || PART_OF_NAME.test(around));
      });
      if (length === undefined) continue;
      shown += text.slice(copied, at) + replace(text.slice(at, at + length));
      copied = at + length;
    }
    return shown + text.slice(copied);
  }

  isIn(text: string): boolean {
    return this.#secrets.size > 0 && this.hide(text) !== text;
  }
}

/** A word this long is masked even inside a name, where a shorter one is likely a coincidence. */
const TELLING_LENGTH = 7;

/** Makes a function that masks these values of Secrets in a log, and any other credential there. */
export function hiderForLog(secretValues: readonly string[]): (text: string) => string {
  const values = secretValues
    .flatMap((value) => [...value.split("\n").map((it) => it.trim()), ...credentialsIn("", value)]);
  const known = new KnownSecrets(values);
  const words = values.filter((value) => value.length >= TELLING_LENGTH && /^\w+$/.test(value));
  return (text) => hideEmbeddedSecrets(maskAll(words, known.hide(text)));
}

export function maskAll(values: readonly string[], text: string): string {
  return values.reduce((rest, value) => rest.replaceAll(value, MASK), text);
}
