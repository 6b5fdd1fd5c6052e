// A list has a row for each attempt that has a driver pod, and one for each run that has none.
import { withPodFindings } from "../../diagnose/findings.ts";
import { LABELS, rerunNumberOf } from "../../job/run-identity.ts";
import { type Finding, isError } from "../../model/finding.ts";
import { durationOf, isFinal } from "../../model/outcome.ts";
import type { SparkRun } from "../../model/run.ts";
import type { RunSummary } from "../../model/types.ts";

/** A run, with what tells it from the others of its job. */
export interface ListedRun extends RunSummary {
  /** The job's name. */
  job: string;
  /** Whose Spark Connect server it is; null for any other run. */
  server_of: string | null;
  /** Its run key, if it has one and a record. */
  key: string | null;
  /** Its number among the attempts of its run, or else among the reruns of its key. */
  attempt: number | null;
  /** How long its driver has run. */
  duration_seconds: number | null;
  /** Why it failed, as a finding's `cause`. */
  cause: string | null;
  /** The same in words. */
  cause_message: string | null;
  /** For a failed run, the later attempt or rerun that succeeded. */
  made_good_by: string | null;
  /** False where only a record or a Job is left, or where no pod has been created yet. */
  has_pod: boolean;
}

export type ListedCause = Pick<ListedRun, "cause" | "cause_message">;

/** What a list keeps of a run or an attempt. Thousands of pods would take too much memory. */
export interface Row {
  run: ListedRun;
  labels: Record<string, string>;
  /** The UID of the run, which all of its attempts share. */
  runUid: string;
  keyId?: string;
}

const WAITING_TO_RETRY = { status: "Pending", pod_phase: "Pending", reason: "WaitingToRetry" };

export function rowOf(source: SparkRun): Row {
  const { summary, labels, parentUid, driver } = source;
  const run = {
    ...summary,
    job: labels[LABELS.appName] ?? summary.app_id,
    server_of: null,
    key: null,
    attempt: null,
    duration_seconds: durationOf(summary),
    ...causeIn(summary.status === "Failed" ? withPodFindings(source).findings : []),
    made_good_by: null,
    has_pod: driver !== undefined,
  };
  const row = { run, labels, runUid: parentUid ?? summary.driver_uid };
  fillIn(row, source);
  return row;
}

/** Adds what one source knows of the row's run. */
function fillIn(row: Row, { summary, serverOf, key, keyId }: SparkRun): void {
  row.run.params ??= summary.params;
  row.run.server_of = serverOf ?? row.run.server_of;
  row.run.key ??= key ?? null;
  row.keyId ??= keyId;
  if (keyId) row.run.attempt = rerunNumberOf(summary.attempt_of ?? summary.app_id);
}

/** Whether it has other attempts or reruns, whose rows depend on its outcome. */
export function mayHaveRelatedRows({ parentUid, keyId }: SparkRun): boolean {
  return (parentUid ?? keyId) !== undefined;
}

/** The stored rows that tell something which the cluster does not. `podUids` are of all its drivers. */
export function beyondCluster(
  stored: readonly Row[],
  podUids: Pick<ReadonlySet<string>, "has">,
  others: readonly SparkRun[],
): Row[] {
  const known = new Map(others.map(({ summary }) => [summary.driver_uid, summary]));
  const once = new Map(stored.map((row) => [row.run.driver_uid, row]));
  return [...once.values()].filter(({ run }) => {
    const own = known.get(run.driver_uid);
    const isOverruled = own && (!isFinal(run) || (isFinal(own) && own.status !== run.status));
    return !podUids.has(run.driver_uid) && !isOverruled;
  });
}

/**
 * Completes the rows of the pods, live or stored, in place, and adds the runs that have no such row.
 * Oldest first.
 */
export function completeRows(ofPods: Row[], others: SparkRun[]): Row[] {
  const byRun = Map.groupBy(ofPods, ({ runUid }) => runUid);
  const upcoming = new Map<Row, number>();
  for (const other of others) {
    const own = byRun.get(other.summary.driver_uid) ?? [rowOf(other)];
    byRun.set(other.summary.driver_uid, own);
    // Between two attempts, the pods alone would show a run that has failed.
    if (other.retries?.hasMore && own.every(isFailedAttempt)) {
      const row = rowOf(other);
      Object.assign(row.run, WAITING_TO_RETRY);
      upcoming.set(row, Math.max(...own.map(createdAt)) + 1);
      own.push(row);
    }
    for (const row of own) fillIn(row, other);
  }
  const rows = [...byRun.values()].flat();
  const age = (row: Row): number => upcoming.get(row) ?? createdAt(row);
  rows.sort((a, b) => age(a) - age(b) || (a.run.attempt ?? 0) - (b.run.attempt ?? 0));
  relate(rows);
  return rows;
}

function isFailedAttempt({ run }: Row): boolean {
  return run.attempt_of !== undefined && run.status === "Failed";
}

function createdAt({ run }: Row): number {
  return Date.parse(run.created_at);
}

export function causeIn(findings: Finding[]): ListedCause {
  const finding = findings.find(isError);
  return { cause: finding?.cause ?? null, cause_message: finding?.message ?? null };
}

/** Numbers each run's attempts, and marks the failures that a later attempt or rerun made good. */
function relate(rows: Row[]): void {
  const counts = new Map<string, number>();
  for (const { run, runUid } of rows.filter(({ run }) => run.attempt_of)) {
    counts.set(runUid, run.attempt = (counts.get(runUid) ?? 0) + 1);
  }
  const successes = new Map<string, string>();
  for (const { run, runUid, keyId } of rows.toReversed()) {
    const work = keyId ? `${run.namespace}/${keyId}` : runUid;
    if (run.status === "Succeeded") successes.set(work, run.app_id);
    else if (run.status === "Failed") run.made_good_by = successes.get(work) ?? null;
  }
}
