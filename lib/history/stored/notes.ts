import type { DatabaseSync } from "node:sqlite";

/** The keys of a history's own notes. Those of alerts and metrics have a slash. */
export const NOTES = {
  namespace: "namespace",
  /** The latest end of a run that was dropped. Its pod may still be there, and is no news. */
  droppedUntil: "dropped_until_ms",
  /** The spans in which a monitor was watching, as JSON. */
  watched: "watched",
} as const;

export function readNote(db: DatabaseSync, key: string): string | undefined {
  const row = db.prepare("SELECT value FROM notes WHERE key = ?").get(key);
  return row && String(row.value);
}
