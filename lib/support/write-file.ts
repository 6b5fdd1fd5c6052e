import { basename, dirname, join } from "pathe";
import { SparkOnK8SError } from "./errors.ts";
import { systemReason } from "./read-file.ts";

/** Never overwrites, and never follows a link that stands at the path. */
export function writeNewFile(file: string, text: string): void {
  writing(file, () => Deno.writeTextFileSync(file, text, { createNew: true }));
}

/** Turns a failure of `act` into an error that names the file. */
export function writing<T>(file: string, act: () => T): T {
  try {
    return act();
  } catch (cause) {
    throw unwritable(file, cause);
  }
}

export function unwritable(file: string, cause: unknown): SparkOnK8SError {
  const message = cause instanceof Deno.errors.AlreadyExists
    ? "already exists, and is never overwritten"
    : `cannot be written: ${systemReason(cause)}`;
  return new SparkOnK8SError("operation_error", [{ file, message }], { cause });
}

/** A hidden path in the file's own folder, from where a rename or a link is atomic. */
export function temporaryBeside(file: string): string {
  return join(dirname(file), `.${basename(file)}.${crypto.randomUUID().slice(0, 8)}`);
}
