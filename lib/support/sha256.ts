import type { Hash } from "node:crypto";

/** A hash that takes its input in pieces. A static import would slow the start of every command. */
export function newSha256(): Hash {
  return globalThis.process.getBuiltinModule("node:crypto").createHash("sha256");
}

/** In hexadecimal. */
export function sha256Of(data: string | Uint8Array): string {
  return newSha256().update(data).digest("hex");
}

/** The bytes of a file, which may still be on disk. */
export interface Contents {
  readonly size: number;
  /** In hexadecimal. The first call reads the file. */
  sha256(): string;
  /** Reads the file, and throws if it is no longer what `size` and `sha256` say. */
  chunks(): Iterable<Uint8Array>;
}

export function contentsOfText(text: string): Contents {
  const bytes = new TextEncoder().encode(text);
  return { size: bytes.length, sha256: () => sha256Of(bytes), chunks: () => [bytes] };
}
