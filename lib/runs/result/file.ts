import { createHash } from "node:crypto";
import { SparkOnK8SError } from "../../support/errors.ts";
import { systemReason } from "../../support/read-file.ts";
import { temporaryBeside } from "../../support/write-file.ts";

/** A result file that is being written. It gets its name once it is complete, or else is removed. */
export class PartialFile implements Disposable {
  size = 0;
  readonly #file: string;
  readonly #hash = createHash("sha256");
  readonly #target: string;
  readonly #path: string;
  readonly #handle: Deno.FsFile;

  constructor(file: string) {
    this.#file = file;
    const old = this.#writing(() => statIfAny(file));
    if (file.endsWith("/") || (old && !old.isFile)) throw this.#error("it is not a plain file");
    // A link stays a link, and a private file stays private.
    this.#target = old ? this.#writing(() => Deno.realPathSync(file)) : file;
    this.#path = temporaryBeside(this.#target);
    const options = { write: true, createNew: true, mode: (old?.mode ?? 0o666) & 0o777 };
    this.#handle = this.#writing(() => Deno.openSync(this.#path, options));
  }

  append(bytes: Uint8Array): void {
    this.#writing(() => {
      for (let at = 0; at < bytes.length;) at += this.#handle.writeSync(bytes.subarray(at));
    });
    this.#hash.update(bytes);
    this.size += bytes.length;
  }

  commit(sha256: string): void {
    if (this.#hash.digest("hex") !== sha256) throw this.#error("the rows were changed on the way");
    this.#writing(() => {
      this.#handle.syncSync();
      Deno.renameSync(this.#path, this.#target);
    });
  }

  [Symbol.dispose](): void {
    this.#handle.close();
    if (statIfAny(this.#path)) Deno.removeSync(this.#path);
  }

  #writing<T>(act: () => T): T {
    try {
      return act();
    } catch (cause) {
      throw this.#error(systemReason(cause));
    }
  }

  #error(reason: string): SparkOnK8SError {
    const message = `cannot be written: ${reason}`;
    return new SparkOnK8SError("operation_error", [{ file: this.#file, message }]);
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
