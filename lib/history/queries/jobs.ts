// Reads the runs of one job or a few, each with the usage of all its attempts.
import type { DatabaseSync } from "node:sqlite";
import { HOUR_MS } from "../../analysis/numbers.ts";
import { findSlowdowns, type Timing } from "../../analysis/trend.ts";
import { LABELS } from "../../job/run-identity.ts";
import { durationOf } from "../../model/outcome.ts";
import type { Run } from "../../model/types.ts";
import { recordIn } from "../stored/database.ts";
import type { StoredRun } from "../stored/types.ts";
import { usage } from "./usage.ts";

export interface MeasuredRun {
  run: StoredRun;
  core_hours: number | null;
  gib_hours: number | null;
  is_estimate: boolean;
  input_bytes: number | null;
}

interface JobQuestion {
  job: string;
  since_ms: number;
  limit: number;
}

/** The runs that ended last, newest first. A Spark Connect server is no run of its job. */
export function job_runs(db: DatabaseSync, { job, since_ms, limit }: JobQuestion): MeasuredRun[] {
  const ofAttempts = (column: string, total: string): string =>
    `coalesce(${column}, (
      SELECT ${total}(${column}) FROM runs AS own WHERE own.kind = 'attempt' AND own.run_uid = runs.uid
    )) AS ${column}`;
  const amount = (value: unknown): number | null => value === null ? null : Number(value);
  return db.prepare(`
    SELECT record, ${ofAttempts("core_hours", "sum")}, ${ofAttempts("gib_hours", "sum")},
      ${ofAttempts("is_estimate", "max")}, ${ofAttempts("input_bytes", "max")}
    FROM runs WHERE job = ? AND ended_ms >= ? AND kind != 'attempt' AND record ->> 'server_of' IS NULL
    ORDER BY ended_ms DESC, id DESC LIMIT ?
  `).all(job, since_ms, limit).map((row) => ({
    run: recordIn(row),
    core_hours: amount(row.core_hours),
    gib_hours: amount(row.gib_hours),
    is_estimate: Boolean(row.is_estimate),
    input_bytes: amount(row.input_bytes),
  }));
}

/** Each job that has a run, ended or not. It steps from name to name, so it reads no runs. */
export function job_names(db: DatabaseSync, _: object): string[] {
  return db.prepare(`
    WITH RECURSIVE names (job) AS (
      SELECT min(job) FROM runs
      UNION ALL SELECT (SELECT min(job) FROM runs WHERE job > names.job) FROM names WHERE job IS NOT NULL
    )
    SELECT job FROM names WHERE job IS NOT NULL UNION SELECT record ->> 'job' FROM live_runs
  `).all().map(({ job }) => String(job));
}

/** Of the runs that ended last, the successes with the most input and with the most core-hours. */
export function largest_runs(db: DatabaseSync, { job, since_ms, limit }: JobQuestion): Run[] {
  const largest = (column: string): string =>
    `SELECT * FROM (SELECT id FROM recent ORDER BY ${column} DESC LIMIT 2)`;
  return db.prepare(`
    WITH recent AS (
      SELECT id, input_bytes, core_hours FROM runs INDEXED BY runs_by_job
      WHERE job = ? AND ended_ms >= ? AND status = 'Succeeded' AND input_bytes IS NOT NULL
        AND record ->> 'server_of' IS NULL AND uid IN (SELECT uid FROM observations)
      ORDER BY ended_ms DESC LIMIT ?
    )
    SELECT record FROM runs WHERE id IN (${largest("input_bytes")} UNION ${largest("core_hours")})
  `).all(job, since_ms, limit).map((row) => recordIn(row).summary);
}

/** Only a run that succeeded at its first attempt shows how long the job takes. */
export function timingOf({ run, input_bytes }: MeasuredRun): Timing | undefined {
  const seconds = durationOf(run.summary);
  const counts = run.summary.status === "Succeeded" && run.attempts <= 1 && seconds !== null;
  return counts ? { seconds, input_bytes } : undefined;
}

export function oldestFirst(runs: readonly MeasuredRun[]): MeasuredRun[] {
  return runs.toReversed().sort((left, right) =>
    Date.parse(left.run.summary.created_at) - Date.parse(right.run.summary.created_at)
  );
}

const [EXAMINED_JOBS, EXAMINED_RUNS] = [200, 60];

/** The runs of each large job that ran in the last day, got slower in the last week, and still is. */
export function slower_jobs(db: DatabaseSync, { now_ms }: { now_ms: number }): MeasuredRun[][] {
  const since_ms = (Math.floor(now_ms / HOUR_MS) - 24) * HOUR_MS;
  const { values } = usage(db, { label: LABELS.appName, since_ms, limit: EXAMINED_JOBS });
  return values.flatMap(({ key: job }) => {
    const runs = job_runs(db, { job, since_ms: 0, limit: EXAMINED_RUNS });
    const ordered = oldestFirst(runs);
    const timings = ordered.map(timingOf);
    const step = findSlowdowns(timings).at(-1);
    if (!step) return [];
    const isNew = now_ms - Date.parse(ordered[step.index].run.summary.created_at) < 168 * HOUR_MS;
    const lasts = (timings.findLast(Boolean)?.seconds ?? 0) > (step.before + step.after) / 2;
    return isNew && lasts ? [runs] : [];
  });
}
