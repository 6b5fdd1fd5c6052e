/** The keys and indexes that lead to a value. */
export type Path = readonly (string | number)[];

/** How deeply the data of a file may be nested. */
export const MAX_DEPTH = 100;

export type Mapping = Record<string, unknown>;

export function isMapping(value: unknown): value is Mapping {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** Reads a key that a user chose, so that `constructor` is not found on every object. */
export function getOwn(container: unknown, key: string | number): unknown {
  const holds = typeof container === "object" && container !== null &&
    Object.hasOwn(container, key);
  return holds ? (container as Mapping)[key] : undefined;
}

/** Writes a key that a user chose, so that `__proto__` is plain data. */
export function setOwn<T>(target: Record<string, T>, key: string, value: NoInfer<T>): void {
  if (key !== "__proto__") target[key] = value;
  else {
    const plain = { value, enumerable: true, writable: true, configurable: true };
    Object.defineProperty(target, key, plain);
  }
}

/** Puts a value at a path of nested mappings, which it makes as needed. */
export function setPath(target: Mapping, [key, ...rest]: readonly string[], value: unknown): void {
  if (rest.length === 0) return setOwn(target, key, value);
  if (!isMapping(getOwn(target, key))) setOwn(target, key, {});
  setPath(target[key] as Mapping, rest, value);
}

export function mapValues<In, Out>(
  source: Readonly<Record<string, In>>,
  convert: (value: In, key: string) => Out,
): Record<string, Out> {
  const result: Record<string, Out> = {};
  for (const key of Object.keys(source)) setOwn(result, key, convert(source[key], key));
  return result;
}

export function isEmpty(value: object): boolean {
  if (Array.isArray(value)) return value.length === 0;
  for (const _ in value) return false;
  return true;
}

/** Merges objects as a spread does, but without the fields that end up undefined or empty. */
export function compact<T extends object>(...sources: [...(Partial<T> | undefined)[], T]): T {
  const [result, last]: Mapping[] = [{}, sources.at(-1) as Mapping];
  for (const source of sources as (Mapping | undefined)[]) {
    for (const key in source) {
      const value = source[key];
      const blank = value === undefined ||
        (typeof value === "object" && (Array.isArray(value) || isMapping(value)) && isEmpty(value));
      if (!blank) setOwn(result, key, value);
      else if (key in result && (source === last || !(key in last))) delete result[key];
    }
  }
  return result as T;
}

/** The same text for the same data, whatever the order of its keys. */
export function canonicalJson(data: unknown): string {
  return JSON.stringify(data, (_, value) => {
    if (!isMapping(value)) return value;
    return Object.fromEntries(Object.keys(value).sort().map((key) => [key, value[key]]));
  });
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
