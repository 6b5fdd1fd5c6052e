const WRONG = [null, "", "text", -1, true, [], [null], ["text"], {}, { name: {} }];

/** Copies of a value, each with one part replaced by something of another shape. */
export function* mutations<T extends object>(value: T): Generator<T> {
  for (const [key, item] of Object.entries(value)) {
    const deeper = typeof item === "object" && item ? mutations(item) : [];
    for (const replacement of [...WRONG, ...deeper]) {
      yield Object.assign(structuredClone(value), { [key]: structuredClone(replacement) });
    }
  }
}
