import { SparkOnK8SError } from "./errors.ts";

export const MIB = 1024 * 1024;

/** The file name that means standard input. */
export const STDIN = "-";

export interface ByteSource {
  readSync(buffer: Uint8Array): number | null;
}

export interface ReadOptions {
  /** In bytes; 1 MiB unless given. */
  limit?: number;
  /** Read in place of a file named `-`. */
  stdin?: ByteSource;
}

export class FileTooLarge extends SparkOnK8SError {}

const utf8 = new TextDecoder("utf-8", { fatal: true });
const scratch = new Uint8Array(64 * 1024);

/** Reads no more than the limit, so that a huge file or an endless stream is refused quickly. */
export function readBytes(file: string, { limit = MIB, stdin }: ReadOptions = {}): Uint8Array {
  let bytes: Uint8Array | undefined;
  try {
    bytes = file === STDIN && stdin ? readUpTo(stdin, limit) : readFileUpTo(file, limit);
  } catch (cause) {
    throw unreadable(file, cause);
  }
  if (bytes) return bytes;
  const message = `is larger than the limit of ${limit / MIB} MiB`;
  throw new FileTooLarge("invalid_job", [{ file, message }]);
}

export function readText(file: string, options?: ReadOptions): string {
  const bytes = readBytes(file, options);
  try {
    return utf8.decode(bytes);
  } catch {
    const message = "is not UTF-8 text; save it as UTF-8";
    throw new SparkOnK8SError("invalid_job", [{ file, message }]);
  }
}

export function unreadable(file: string, cause: unknown): SparkOnK8SError {
  const message = `cannot be read: ${systemReason(cause)}`;
  return new SparkOnK8SError("read_error", [{ file, message }], { cause });
}

/** The system's words, without the error number and the call that Deno appends. */
export function systemReason(cause: unknown): string {
  const text = cause instanceof Error ? cause.message : String(cause);
  return text.replace(/ \(os error \d+\).*/s, "").replace(/^[A-Z]/, (first) => first.toLowerCase());
}

function readFileUpTo(file: string, limit: number): Uint8Array | undefined {
  const handle = Deno.openSync(file);
  try {
    return readUpTo(handle, limit);
  } finally {
    handle.close();
  }
}

function readUpTo(source: ByteSource, limit: number): Uint8Array | undefined {
  let bytes = new Uint8Array(0);
  let size = 0;
  for (let count; (count = source.readSync(scratch)) !== null; size += count) {
    if (size + count > limit) return undefined;
    if (size + count > bytes.length) {
      const larger = new Uint8Array(size * 2 + count);
      larger.set(bytes);
      bytes = larger;
    }
    bytes.set(scratch.subarray(0, count), size);
  }
  return bytes.subarray(0, size);
}
