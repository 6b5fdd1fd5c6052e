// Reads the logs and the observation of one driver pod. Bytes travel as base64.
import type { DatabaseSync } from "node:sqlite";
import type { StoredObservation } from "../stored/types.ts";

interface OfPod {
  uid: string;
}

/** The driver's log, and those of failed executors. `source` picks one. */
export function logs(
  db: DatabaseSync,
  { uid, source }: OfPod & { source?: string },
): { source: string; gap: string | null; gzip: string }[] {
  return db.prepare(
    "SELECT source, gap, gzip FROM logs WHERE uid = ? AND source = coalesce(?, source) ORDER BY id",
  ).all(uid, source ?? null).map((row) => ({
    source: String(row.source),
    gap: row.gap === null ? null : String(row.gap),
    gzip: base64(row.gzip),
  }));
}

/** The message of each finding's exception, for as long as the driver's log is kept. */
export function exceptions(db: DatabaseSync, { uid }: OfPod): (string | null)[] {
  const row = db.prepare("SELECT exceptions FROM logs WHERE uid = ? AND source = 'driver'").get(
    uid,
  );
  return JSON.parse(String(row?.exceptions ?? "[]"));
}

export function observation(
  db: DatabaseSync,
  { uid }: OfPod,
): { observed: StoredObservation["observed"]; has_gaps: boolean; recording: string } | null {
  const row = db.prepare("SELECT * FROM observations WHERE uid = ?").get(uid);
  if (!row) return null;
  const observed = JSON.parse(String(row.observed));
  return { observed, has_gaps: Boolean(row.has_gaps), recording: base64(row.recording) };
}

function base64(blob: unknown): string {
  return blob instanceof Uint8Array ? blob.toBase64() : "";
}
