import type { Hash } from "node:crypto";

/** A hash that takes its input in pieces. A static import would slow the start of every command. */
export function newSha256(): Hash {
  return globalThis.process.getBuiltinModule("node:crypto").createHash("sha256");
}
