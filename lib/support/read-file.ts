import { SparkOnK8SError } from "./errors.ts";

export const MIB = 1024 * 1024;

/** The file name that means standard input. */
export const STDIN = "-";

export interface ByteSource {
  readSync(buffer: Uint8Array): number | null;
}

export interface FileInfo extends Pick<Deno.FileInfo, "isFile" | "isDirectory" | "size" | "dev"> {
  ino: number | string | null;
}

/** The part of `Deno` that loading a job needs. */
export interface FileSystem {
  statSync(path: string): FileInfo;
  realPathSync(path: string): string;
  readDirSync(path: string): Iterable<Deno.DirEntry>;
  readFileSync(path: string): Uint8Array;
  openSync(path: string): ByteSource & Disposable;
}

/** Where jobs and their files are read from. */
export let fileSystem: FileSystem = Deno;

/** `read` must not be asynchronous, so that no other code can see the other files. */
export function readingFrom<T>(other: FileSystem, read: () => T): T {
  const usual = fileSystem;
  fileSystem = other;
  try {
    return read();
  } finally {
    fileSystem = usual;
  }
}

export interface ReadOptions {
  /** In bytes; 1 MiB unless given. */
  limit?: number;
  /** Read in place of a file named `-`. */
  stdin?: ByteSource;
  /** Refuses a pipe or a device, which could block for ever. */
  regularOnly?: boolean;
}

/** What a shell passes for `<(command)`, and the names of standard input. */
export const DESCRIPTOR_PATH = /^\/(?:dev\/stdin|(?:dev|proc\/self)\/fd\/\d+)$/;

const STDIN_PATH = /^\/(?:dev\/stdin|(?:dev|proc\/self)\/fd\/0)$/;

export class FileTooLarge extends SparkOnK8SError {}

const utf8 = new TextDecoder("utf-8", { fatal: true });
const scratch = new Uint8Array(64 * 1024);

/** Reads no more than the limit, so that a huge file or an endless stream is refused quickly. */
export function readBytes(file: string, options: ReadOptions = {}): Uint8Array {
  const { limit = MIB, stdin, regularOnly } = options;
  let bytes: Uint8Array | undefined;
  try {
    // Deno opens standard input by its path only with every permission.
    const isStdin = file === STDIN ? stdin : !regularOnly && STDIN_PATH.test(file);
    bytes = isStdin ? readUpTo(stdin ?? Deno.stdin, limit) : readFileUpTo(file, limit, regularOnly);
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

/** Searches the ASCII characters of a file of any size, whether UTF-8, UTF-16 or Latin-1. */
export function fileMatches(file: string, pattern: RegExp): boolean {
  using handle = fileSystem.openSync(file);
  const decoder = new TextDecoder();
  for (let count, text = ""; (count = handle.readSync(scratch)) !== null;) {
    const ascii = scratch.subarray(0, count).filter((byte) => byte > 0 && byte < 128);
    // The overlap holds a match that two reads divide; the dots keep a cut from starting a line.
    text = (text && `....${text.slice(-200)}`) + decoder.decode(ascii);
    if (pattern.test(text)) return true;
  }
  return false;
}

/** Undefined for a path that cannot be examined. Reading the file will say what is wrong. */
export function tryStat(path: string, files: FileSystem = fileSystem): FileInfo | undefined {
  try {
    return files.statSync(path);
  } catch {
    return undefined;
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

function readFileUpTo(file: string, limit: number, regularOnly?: boolean): Uint8Array | undefined {
  const { isFile, isDirectory, size } = fileSystem.statSync(file);
  if (isFile && size > 0) return size > limit ? undefined : fileSystem.readFileSync(file);
  if (regularOnly && !isFile && !isDirectory) throw new Error("it is a pipe or a device");
  using handle = fileSystem.openSync(file);
  return readUpTo(handle, limit);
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
