import { getOwn, parseJson } from "../support/data.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { readText } from "../support/read-file.ts";
import type { Run } from "../model/types.ts";
import { temporaryBeside, writing } from "../support/write-file.ts";

const FIELDS = ["namespace", "app_id", "driver_pod", "driver_uid"] as const;

/** The run that a receipt names. `stdin` is read in place of a file named `-`. */
export function readReceipt(
  file: string,
  options?: { stdin?: { readSync(buffer: Uint8Array): number | null } },
): Run {
  const receipt = parseJson(readText(file, options));
  if (receipt === undefined) throw receiptError(file, "is not a receipt: it is not JSON");
  if (getOwn(receipt, "schema_version") !== 1) {
    throw receiptError(file, "is not a receipt: schema_version must be 1");
  }
  const entries = FIELDS.map((field) => {
    const value = getOwn(getOwn(receipt, "run"), field);
    if (typeof value === "string" && value !== "") return [field, value];
    throw receiptError(file, `is not a receipt: run.${field} is missing`);
  });
  return Object.fromEntries(entries);
}

/** Whether the file is this run's receipt, as a retried step finds it. */
export function isReceiptOf(file: string, run: Run): boolean {
  try {
    return readReceipt(file).driver_uid === run.driver_uid;
  } catch {
    return false;
  }
}

/** Fails now for whatever would make writing the receipt fail later. */
export function checkReceiptPath(file: string): void {
  withTemporaryFile(file, "", () => {
    try {
      Deno.lstatSync(file);
    } catch (error) {
      if (error instanceof Deno.errors.NotFound && !file.endsWith("/")) return;
      throw error;
    }
    throw new Deno.errors.AlreadyExists();
  });
}

export function writeReceipt(file: string, run: Run): void {
  const text = JSON.stringify({ schema_version: 1, run }, null, 2) + "\n";
  // A link appears whole and, unlike a rename, replaces nothing.
  withTemporaryFile(file, text, (temporary) => Deno.linkSync(temporary, file));
}

function withTemporaryFile(file: string, text: string, use: (temporary: string) => void): void {
  const temporary = temporaryBeside(file);
  writing(file, () => {
    Deno.writeTextFileSync(temporary, text, { createNew: true, mode: 0o600 });
    try {
      use(temporary);
    } finally {
      Deno.removeSync(temporary);
    }
  });
}

function receiptError(file: string, message: string): SparkOnK8SError {
  return new SparkOnK8SError("operation_error", [{ file, message }]);
}
