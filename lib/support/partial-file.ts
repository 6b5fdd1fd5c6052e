import { createHash } from "node:crypto";
import { temporaryBeside, unwritable, writing } from "./write-file.ts";

/** A file that is being written. It gets its name once it is complete, or else is removed. */
export class PartialFile implements Disposable {
  size = 0;
  readonly #file: string;
  readonly #hash = createHash("sha256");
  readonly #target: string;
  readonly #path: string;
  readonly #handle: Deno.FsFile;

  constructor(file: string) {
    this.#file = file;
    const old = writing(file, () => statIfAny(file));
    if (file.endsWith("/") || (old && !old.isFile)) {
      throw unwritable(file, "it is not a plain file");
    }
    // A link stays a link, and a private file stays private.
    this.#target = old ? writing(file, () => Deno.realPathSync(file)) : file;
    this.#path = temporaryBeside(this.#target);
    const options = { write: true, createNew: true, mode: (old?.mode ?? 0o666) & 0o777 };
    this.#handle = writing(file, () => Deno.openSync(this.#path, options));
  }

  append(bytes: Uint8Array): void {
    writing(this.#file, () => {
      for (let at = 0; at < bytes.length;) at += this.#handle.writeSync(bytes.subarray(at));
    });
    this.#hash.update(bytes);
    this.size += bytes.length;
  }

  /** With `sha256`, the content must have that hash. */
  commit(sha256?: string): void {
    if (sha256 && this.#hash.digest("hex") !== sha256) {
      throw unwritable(this.#file, "its content was changed on the way");
    }
    writing(this.#file, () => {
      this.#handle.syncSync();
      // The umask has applied to the new file, but must not change the mode of an old one.
      const { mode } = statIfAny(this.#target) ?? {};
      if (mode && Deno.build.os !== "windows") Deno.chmodSync(this.#path, mode);
      Deno.renameSync(this.#path, this.#target);
    });
  }

  [Symbol.dispose](): void {
    this.#handle.close();
    if (statIfAny(this.#path)) Deno.removeSync(this.#path);
  }
}

function statIfAny(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(path);
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}

export async function hasContent(file: string, sha256: string): Promise<boolean> {
  const hash = createHash("sha256");
  try {
    for await (const bytes of (await Deno.open(file)).readable) hash.update(bytes);
  } catch {
    return false;
  }
  return hash.digest("hex") === sha256;
}
