import { SparkOnK8SError } from "./errors.ts";
import { systemReason } from "./read-file.ts";

/** Never overwrites, and never follows a link that stands at the path. */
export function writeNewFile(file: string, text: string): void {
  try {
    Deno.writeTextFileSync(file, text, { createNew: true });
  } catch (cause) {
    const message = cause instanceof Deno.errors.AlreadyExists
      ? "already exists, and is left as it is"
      : `cannot be written: ${systemReason(cause)}`;
    throw new SparkOnK8SError("operation_error", [{ file, message }], { cause });
  }
}
