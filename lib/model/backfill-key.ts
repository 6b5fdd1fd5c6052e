// A backfill's key reads `key:KEY profile:NAME date=2027-01-02 region=eu`. Stored records have it.
import { hideEmbeddedSecrets, isCredential, MASK, namesCredential } from "../secrets/text.ts";
import type { KeyRecord } from "./key-record.ts";

export interface BackfillKey {
  /** The caller's own run key and the profiles, as they stand in the key. */
  scope: string[];
  params: [name: string, value: string][];
}

const WORD = /^(?:(?:key|profile):|([A-Za-z]\w*)=)((?:[\w.!~*'()%-]|<redacted>)*)$/;

export function scopeOf(runKey: string | undefined, profiles: readonly string[]): string[] {
  return [
    ...runKey === undefined ? [] : [`key:${encodeURIComponent(runKey)}`],
    ...profiles.map((name) => `profile:${encodeURIComponent(name)}`),
  ];
}

export function writeKey({ scope, params }: BackfillKey): string {
  const pairs = params.map(([name, value]) =>
    `${name}=${value.split(MASK).map(encodeURIComponent).join(MASK)}`
  );
  return [...scope, ...pairs].join(" ");
}

/** Undefined for a key that no backfill could have made. */
export function readKey(text: string): BackfillKey | undefined {
  const key: BackfillKey = { scope: [], params: [] };
  for (const word of text.split(" ")) {
    const [, name, value] = WORD.exec(word) ?? [];
    if (value === undefined) return undefined;
    if (name === undefined) key.scope.push(word);
    else {
      try {
        key.params.push([name, decodeURIComponent(value)]);
      } catch {
        return undefined;
      }
    }
  }
  return key.params.length > 0 ? key : undefined;
}

/**
 * A record's key, safe to print. An earlier release put every param of a backfill into the key as it
 * was typed, but left those that its job used as credentials out of the record's `params`.
 */
export function shownKey({ key: text, defaults, params }: KeyRecord): string | null {
  const key = text !== null && !defaults && readKey(text);
  if (!key) return text;
  const isNoted = ([name]: [string, string]): boolean => Object.hasOwn(params ?? {}, name);
  // A key of the caller's own may look the same, as `build=7` does.
  if (!key.params.some((pair) => isNoted(pair) || isCredential(...pair))) return text;
  const shown = key.params.map(([name, value]): [string, string] => {
    if (isNoted([name, value])) return [name, value];
    const hidden = hideEmbeddedSecrets(value);
    return [name, hidden === value || namesCredential(name, value) ? MASK : hidden];
  });
  return writeKey({ ...key, params: shown });
}
