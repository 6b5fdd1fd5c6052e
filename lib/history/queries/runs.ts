// Finds one stored run, or lists the newest.
import type { DatabaseSync } from "node:sqlite";
import { parseSelector } from "../../pod/selector.ts";
import { recordIn } from "../stored/database.ts";
import type { StoredRun } from "../stored/types.ts";

/** A run by its UID, or else the latest with one of the IDs, or else the latest of the job. */
export interface RunQuestion {
  uid?: string;
  ids?: string[];
  job?: string;
}

const LATEST_FIRST = "created_ms DESC, length(app_id) DESC, app_id DESC, id DESC";

export function run(
  db: DatabaseSync,
  { uid, ids = [], job }: RunQuestion,
): { run: StoredRun; attempts: StoredRun[] } | null {
  const one = (sql: string, value: string): StoredRun | undefined =>
    db.prepare(`SELECT record FROM ${sql} LIMIT 1`).all(value).map(recordIn).at(0);
  const found = uid !== undefined ? one("runs WHERE uid = ?", uid) : one(
    `runs WHERE app_id IN (SELECT value FROM json_each(?)) ORDER BY ${LATEST_FIRST}`,
    JSON.stringify(ids),
  ) ?? one(
    // The run that began last is among those that ended last. A server counts only if nothing else does.
    `(SELECT * FROM runs WHERE job = ? AND kind != 'attempt' ORDER BY ended_ms DESC LIMIT 200)
     ORDER BY record ->> 'server_of' IS NOT NULL, ${LATEST_FIRST}`,
    job ?? "",
  );
  if (!found) return null;
  const attempts = found.kind !== "job" ? [] : db.prepare(
    "SELECT record FROM runs WHERE kind = 'attempt' AND run_uid = ? ORDER BY created_ms, ended_ms",
  ).all(found.run_uid).map(recordIn);
  return { run: found, attempts };
}

/** A list has a row for each driver pod, and for each run whose outcome no attempt shows. */
const IS_LISTED = `(kind != 'job' OR NOT EXISTS (
  SELECT 1 FROM runs AS own INDEXED BY attempts_by_run
  WHERE own.kind = 'attempt' AND own.run_uid = runs.uid AND own.status = runs.status
))`;

/** The rows that a list has for the runs with these UIDs. */
export function list_of(db: DatabaseSync, { uids }: { uids: string[] }): StoredRun[] {
  return db.prepare(`
    WITH wanted AS (SELECT value FROM json_each(?))
    SELECT record FROM runs WHERE id IN (
      SELECT id FROM runs WHERE uid IN wanted
      UNION SELECT id FROM runs WHERE kind = 'attempt' AND run_uid IN wanted
    ) AND ${IS_LISTED}
  `).all(JSON.stringify(uids)).map(recordIn);
}

export interface ListQuestion {
  job?: string;
  statuses?: readonly string[];
  since_ms?: number;
  selector?: string;
  limit: number;
}

export interface StoredList {
  /** The rows that ended last. */
  runs: StoredRun[];
  /** Their other attempts and reruns, and the latest success of each job that has a failure here. */
  related: StoredRun[];
  /** Set if runs that ended at this time or before were left out. */
  cut_at: string | null;
}

/** Labels have no index, so a selector is tried on this many runs for each run that is wanted. */
const TRIED_PER_RUN = 50;

export function list(db: DatabaseSync, question: ListQuestion): StoredList {
  const { job, statuses = [], since_ms = 0, selector, limit } = question;
  const matches = selector === undefined ? undefined : parseSelector(selector);
  const index = job !== undefined ? "job" : statuses.length > 0 ? "status" : "end";
  const conditions = [
    "ended_ms >= ?",
    IS_LISTED,
    ...job === undefined ? [] : ["job = ?"],
    ...statuses.length > 0 ? [`status IN (${statuses.map(() => "?").join()})`] : [],
  ];
  const most = matches ? limit * TRIED_PER_RUN : limit;
  const rows = db.prepare(`
    SELECT id, ended_ms ${matches ? ", record -> 'labels' AS labels" : ""}
    FROM runs INDEXED BY runs_by_${index} WHERE ${conditions.join(" AND ")}
    ORDER BY ended_ms DESC LIMIT ?
  `).iterate(since_ms, ...job === undefined ? [] : [job], ...statuses, most + 1);
  const ids: unknown[] = [];
  let [tried, cut_at]: [number, string | null] = [0, null];
  for (const { id, ended_ms, labels } of rows) {
    const isWanted = !matches || matches(JSON.parse(String(labels)));
    if (++tried > most || (isWanted && ids.length === limit)) {
      cut_at = new Date(Number(ended_ms)).toISOString();
      break;
    }
    if (isWanted) ids.push(id);
  }
  const records = (where: string): StoredRun[] =>
    db.prepare(`
      WITH listed AS (SELECT * FROM runs WHERE id IN (SELECT value FROM json_each(?)))
      SELECT record
      FROM ${where}
    `).all(JSON.stringify(ids)).map(recordIn);
  const related = records(`runs WHERE id IN (
    SELECT id FROM runs WHERE key_id IN (SELECT key_id FROM listed)
    UNION SELECT id FROM runs WHERE kind = 'attempt' AND run_uid IN (SELECT run_uid FROM listed)
    UNION SELECT (
      SELECT id FROM runs INDEXED BY runs_by_job
      WHERE job = failed.job AND ended_ms >= failed.ended_ms AND status = 'Succeeded' AND ${IS_LISTED}
      ORDER BY ended_ms DESC LIMIT 1
    ) FROM (SELECT job, min(ended_ms) AS ended_ms FROM listed WHERE status = 'Failed' GROUP BY job) AS failed
    EXCEPT SELECT id FROM listed
  ) AND ${IS_LISTED}`);
  return { runs: records("listed"), related, cut_at };
}
