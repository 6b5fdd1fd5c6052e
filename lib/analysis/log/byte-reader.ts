/** Bytes as they arrive. A chunk must not change after it has been passed on. */
export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** What is wrong with a log. Whoever knows the file's name makes it an error. */
export class LogError extends Error {
  readonly line?: number;

  constructor(message: string, line?: number) {
    super(message);
    this.line = line;
  }
}

export function concat(parts: readonly Uint8Array[]): Uint8Array {
  if (parts.length === 1) return parts[0];
  const whole = new Uint8Array(parts.reduce((sum, { length }) => sum + length, 0));
  parts.reduce((offset, part) => (whole.set(part, offset), offset + part.length), 0);
  return whole;
}

/** Reads a given number of bytes from chunks. It gives fewer bytes than were asked for only at the end. */
export class ByteReader implements AsyncDisposable {
  readonly #source: AsyncGenerator<Uint8Array>;
  #held: Uint8Array = new Uint8Array(0);

  constructor(chunks: Chunks) {
    this.#source = (async function* (): AsyncGenerator<Uint8Array> {
      yield* chunks;
    })();
  }

  async peek(count: number): Promise<Uint8Array> {
    const parts = this.#held.length > 0 ? [this.#held] : [];
    for (let size = this.#held.length; size < count;) {
      const { done, value } = await this.#source.next();
      if (done) break;
      parts.push(value);
      size += value.length;
    }
    this.#held = concat(parts);
    return this.#held.subarray(0, count);
  }

  async take(count: number): Promise<Uint8Array> {
    const bytes = await this.peek(count);
    this.#held = this.#held.subarray(bytes.length);
    return bytes;
  }

  /** `magic` has one character for each byte. */
  async startsWith(magic: string): Promise<boolean> {
    return String.fromCharCode(...await this.peek(magic.length)) === magic;
  }

  async *rest(): AsyncGenerator<Uint8Array> {
    yield await this.take(this.#held.length);
    yield* this.#source;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#source.return(undefined);
  }
}
