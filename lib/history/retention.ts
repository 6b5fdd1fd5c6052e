import type { DatabaseSync } from "node:sqlite";
import { MIB } from "../support/read-file.ts";
import type { Retention } from "./limits.ts";
import type { HistoryStore } from "./store.ts";
import { NOTES } from "./stored/notes.ts";

/** Few enough rows that no alert waits for them, and that the write-ahead log stays small. */
const [RUNS_AT_ONCE, FILES_AT_ONCE] = [200, 10];

export function bytesUsed(db: DatabaseSync): number {
  const sql = `SELECT (page_count - freelist_count) * page_size AS bytes
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size`;
  return Number(db.prepare(sql).get()?.bytes);
}

/** Drops a little of what is too old or too much. It returns false once nothing is. */
export function dropSome(store: HistoryStore, retention: Required<Retention>): boolean {
  const before = (seconds: number): number => Date.now() - seconds * 1000;
  return store.transaction(() =>
    dropFiles(store, "logs", before(retention.keep_logs_for)) ||
    dropRuns(store, before(retention.keep_for)) ||
    bytesUsed(store.db) > retention.max_size * MIB &&
      (dropFiles(store, "logs") || dropFiles(store, "observations") || dropRuns(store))
  );
}

/** Drops the oldest few, if they are from before the time. */
export function dropFiles(
  { db }: HistoryStore,
  table: "logs" | "observations",
  beforeMs = Infinity,
): boolean {
  const sql = `DELETE FROM ${table} WHERE id IN
    (SELECT id FROM ${table} WHERE ended_ms < ? ORDER BY ended_ms LIMIT ${FILES_AT_ONCE})`;
  return db.prepare(sql).run(beforeMs).changes > 0;
}

function dropRuns(store: HistoryStore, beforeMs = Infinity): boolean {
  const sql = `DELETE FROM runs WHERE id IN
    (SELECT id FROM runs WHERE ended_ms < ? ORDER BY ended_ms LIMIT ${RUNS_AT_ONCE})
    RETURNING ended_ms`;
  const ends = store.db.prepare(sql).all(beforeMs).map(({ ended_ms }) => Number(ended_ms));
  if (ends.length === 0) return false;
  const until = Math.max(Number(store.note(NOTES.droppedUntil) ?? 0), ...ends);
  store.saveNotes([[NOTES.droppedUntil, String(until)]]);
  return true;
}
