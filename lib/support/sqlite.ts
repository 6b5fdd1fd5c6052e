import type { DatabaseSync } from "node:sqlite";

/** A static import would slow every start, and keep an older Deno from compiling the bundle. */
export function openSqlite(file: string, readOnly = false): DatabaseSync {
  return new (globalThis.process.getBuiltinModule("node:sqlite").DatabaseSync)(file, { readOnly });
}
