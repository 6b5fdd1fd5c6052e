import type { DatabaseSync } from "node:sqlite";
import { NOTES, readNote } from "../stored/notes.ts";

/** Milliseconds since 1970. */
export interface Span {
  from: number;
  to: number;
}

/** The spans in which no run can have come and gone without being in the history. Oldest first. */
export function watched(db: DatabaseSync): Span[] {
  const spans: Span[] = JSON.parse(readNote(db, NOTES.watched) ?? "[]");
  const dropped = Number(readNote(db, NOTES.droppedUntil) ?? 0);
  return spans.filter(({ to }) => to > dropped)
    .map(({ from, to }) => ({ from: Math.max(from, dropped), to }));
}
