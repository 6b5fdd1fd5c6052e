import { SparkOnK8SError } from "../support/errors.ts";
import { type FileSystem, fileSystem, MIB, unreadable } from "../support/read-file.ts";
import { newSha256 } from "../support/sha256.ts";
import { type ArchiveEntries, listArchive, mainClassAtStart, mainClassOf } from "./archives.ts";

/** The most that is ever read into memory at once. */
export const MAX_IN_MEMORY = 16 * MIB;

/** A file that a job ships. Jobs share it, and what is computed from it. */
export class ShippedFile {
  readonly size: number;
  readonly #kept?: Uint8Array;
  readonly #files: FileSystem = fileSystem;
  #base64?: string;
  #sha256?: string;
  #mainClass?: string;
  #listing?: { entries?: ArchiveEntries };

  /**
   * `name` is its path below the folder of shipped files, and `path` is where it is read. A file for
   * an image comes with only its size, and stays on disk.
   */
  constructor(readonly name: string, readonly path: string, content: Uint8Array | number) {
    this.#kept = typeof content === "number" ? undefined : content;
    this.size = typeof content === "number" ? content : content.length;
  }

  /** Empty for a file that is too large to look into. */
  get bytes(): Uint8Array {
    if (this.#kept) return this.#kept;
    if (this.isTooLargeToRead) return new Uint8Array();
    return this.#reading(() => this.#files.readFileSync(this.path));
  }

  get base64(): string {
    return this.#base64 ??= this.bytes.toBase64();
  }

  /** What stands for its content in a fingerprint. */
  get identity(): string {
    return this.#kept ? this.base64 : `sha256:${this.sha256()}`;
  }

  get isTooLargeToRead(): boolean {
    return this.size > MAX_IN_MEMORY;
  }

  /** Undefined if it names none, or if a large jar's manifest is not at its start. */
  get mainClass(): string | undefined {
    if (!this.isTooLargeToRead) return this.#mainClass ??= mainClassOf(this.bytes);
    const [start] = this.#pieces(() => new Uint8Array(MIB));
    return mainClassAtStart(start);
  }

  /** Undefined unless it is an archive that can be read. */
  get entries(): ArchiveEntries | undefined {
    return (this.#listing ??= { entries: listArchive(this.bytes) }).entries;
  }

  sha256(): string {
    if (this.#sha256) return this.#sha256;
    const [hash, buffer] = [newSha256(), new Uint8Array(this.#pieceSize)];
    for (const piece of this.#pieces(() => buffer)) hash.update(piece);
    return this.#sha256 = hash.digest("hex");
  }

  /** Layers are found by the hash, so a file that was saved in the meantime must not get into one. */
  *chunks(): Generator<Uint8Array> {
    const [expected, hash] = [this.sha256(), newSha256()];
    for (const piece of this.#pieces(() => new Uint8Array(this.#pieceSize))) {
      hash.update(piece);
      yield piece;
    }
    if (hash.digest("hex") !== expected) throw this.#changed();
  }

  get #pieceSize(): number {
    return Math.min(this.size + 1, MIB);
  }

  *#pieces(nextBuffer: () => Uint8Array): Generator<Uint8Array> {
    using handle = this.#reading(() => this.#files.openSync(this.path));
    let total = 0;
    while (true) {
      const buffer = nextBuffer();
      const count = this.#reading(() => handle.readSync(buffer));
      if (count === null || (total += count) > this.size) break;
      yield buffer.subarray(0, count);
    }
    if (total !== this.size) throw this.#changed();
  }

  #reading<T>(read: () => T): T {
    try {
      return read();
    } catch (cause) {
      throw unreadable(this.path, cause);
    }
  }

  #changed(): SparkOnK8SError {
    const message = "has changed since the job was loaded; try again";
    return new SparkOnK8SError("read_error", [{ file: this.path, message }]);
  }
}
