import type { Mapping } from "../support/data.ts";
import { unquote } from "./shapes.ts";
import { credentialsIn, hideInCommandLine, isDoubtful, MASK } from "./text.ts";

/** Shorter values are too likely to be something else. */
const MIN_LENGTH = 4;
/** A password such as `spark` or `1234` is also a part of many names, paths and numbers. */
const ORDINARY = /^(?:[A-Z]?[a-z]{0,11}|[A-Z]{0,11}|\d{0,7})$/;
const PART_OF_NAME = /[\w./-]/;

export const COMMAND_LINE = /^(?:app_arguments|command|args)$/;
/** Fields whose values name an object, and so match a credential only by chance. */
export const NAME_FIELD = /^(?:image|key|namespace|name|service_account|\w+Name)$/;
const FREE_FORM = /annotations$|^(?:volumeAttributes|options|secret_values)$/;
/** These tell a controller where a secret is, or that it has changed. */
export const ABOUT_A_SECRET = /^(?:vault\.hashicorp\.com|checksum|[\w.]*reloader\.stakater\.com)\//;

/** The name that a user gave to a value in a job or a pod, such as a variable's. */
export function givenName(parent: object, field: string, key: string): string {
  if (key === "value" && "name" in parent) return String(parent.name);
  return FREE_FORM.test(field) ? key : "";
}

/** The credentials in a job's settings or a pod. */
export function credentialsInData(data: unknown, field = "", found: string[] = []): string[] {
  if (Array.isArray(data) && COMMAND_LINE.test(field)) {
    hideInCommandLine(data, (secret, name) => {
      if (!isDoubtful(secret, name)) found.push(unquote(secret));
      return MASK;
    });
  } else if (typeof data === "object" && data !== null && field !== "spark_conf") {
    for (const key of Object.keys(data)) {
      const item = (data as Mapping)[key];
      if (typeof item !== "string") credentialsInData(item, key, found);
      else if (!NAME_FIELD.test(key) && key !== "sql") {
        const name = givenName(data, field, key);
        if (ABOUT_A_SECRET.test(name)) continue;
        for (const secret of credentialsIn(name, item)) found.push(secret);
      }
    }
  }
  return found;
}

/** Credentials that were found in one place, to be looked for in the others. */
export class KnownSecrets {
  readonly #secrets = new Set<string>();
  /** The lengths of the secrets that start alike, longest first. */
  readonly #lengths = new Map<string, number[]>();

  constructor(secrets: Iterable<string>) {
    for (const secret of secrets) {
      const decoded = new URLSearchParams(`a=${secret.replace(/[&+]/g, encodeURIComponent)}`);
      const encoded = encodeURIComponent(secret.toWellFormed());
      const forms = [secret, JSON.stringify(secret).slice(1, -1), encoded, decoded.get("a")!];
      for (const form of forms) if (form.length >= MIN_LENGTH) this.#secrets.add(form);
    }
    for (const [start, alike] of Map.groupBy(this.#secrets, (text) => text.slice(0, MIN_LENGTH))) {
      const lengths = new Set(alike.map(({ length }) => length));
      this.#lengths.set(start, [...lengths].sort((a, b) => b - a));
    }
  }

  /** With `inName`, the text names something, and an ordinary word in it is a coincidence. */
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
