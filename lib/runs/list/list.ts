import { attemptOf, CONTROLLED_LABEL, LABELS } from "../../job/run-identity.ts";
import { OWNER_ANNOTATION, SERVER_LABEL } from "../../job/server.ts";
import { type Api, corePath, hasStatus, notFoundIn, pathOf } from "../../kube/api.ts";
import { listItems } from "../../kube/list.ts";
import {
  briefRetries,
  type CallOptions,
  firstContact,
  send,
  unlessForbidden,
} from "../../kube/requests.ts";
import { checkNamespace } from "../../pod/names.ts";
import { podOf } from "../../pod/template.ts";
import type { LiveJob, LivePod } from "../../pod/types.ts";
import { within } from "../../support/abort.ts";
import { endOfJob, listJobs, summarizeJob } from "../../model/attempts.ts";
import { shownKey } from "../../model/backfill-key.ts";
import { diagnoseRun } from "../../diagnose/diagnose.ts";
import { endOf } from "../../diagnose/findings.ts";
import {
  annotation,
  DRIVER_SELECTOR,
  isDriver,
  jobOwning,
  killTarget,
  paramsOf,
  type Root,
} from "../../model/driver.ts";
import { type Finding, isError } from "../../model/finding.ts";
import { summarize } from "../../model/outcome.ts";
import {
  labelsOfRecord,
  listRecords,
  runKeyLabel,
  type StoredRecord,
} from "../../model/key-record.ts";
import type { RunSummary } from "../../model/types.ts";
import { matcherFor, type RunFilter, selectorFor } from "./filter.ts";

/** A run, with what tells it from the others of its job. */
export interface ListedRun extends RunSummary {
  /** The job's name. */
  job: string;
  /** Whose Spark Connect server it is; null for any other run. */
  server_of: string | null;
  /** Its run key, if it has one and a record. */
  key: string | null;
  /** The params that it was submitted with, but those that hold a credential. */
  params: Record<string, string> | null;
  /** Its place among the retries of its run, or else among the runs of its key. */
  attempt: number | null;
  /** How long its driver has run. */
  duration_seconds: number | null;
  /** Why it failed, as a finding's `cause`. */
  cause: string | null;
  /** The same in words. */
  cause_message: string | null;
  /** For a failed run, the later attempt that succeeded. */
  made_good_by: string | null;
  /** False where only a record or a Job is left, or where no pod has been created yet. */
  has_pod: boolean;
}

export type ListedCause = Pick<ListedRun, "cause" | "cause_message">;

/** What a listing keeps of a run. Thousands of whole pods would take too much memory. */
export interface Entry {
  run: ListedRun;
  labels: Record<string, string>;
  /** The UID of its root, which for an attempt is its Job. */
  root: string;
  /** What its run key's attempts share. */
  stem?: string;
}

/** The sources of a listing other than pods. */
export interface JobsAndRecords {
  jobs: LiveJob[];
  records: StoredRecord[];
}

/** The newest failures that nobody has diagnosed have their logs read, for a short time. */
const MAX_DIAGNOSED = 10;
const DIAGNOSIS_MS = 3000;

/** Oldest first. */
export async function* listRuns(
  api: Api,
  namespace: string | null,
  options: CallOptions & RunFilter = {},
): AsyncGenerator<ListedRun> {
  const [ofPods, matches] = [[] as Entry[], matcherFor(options)];
  for await (const pod of labelledPods(api, namespace, options)) {
    if (!isDriver(pod)) continue;
    const summary = summarize(pod);
    if (bearsOnOthers(pod) || matches(summary, pod.metadata.labels!)) {
      ofPods.push(entryOfPod(pod, summary));
    }
  }
  const entries = completeEntries(ofPods, await readJobsAndRecords(api, namespace, options));
  const runs = entries.filter(({ run, labels }) => matches(run, labels)).map(({ run }) => run);
  const signal = within(DIAGNOSIS_MS, options.signal);
  await Promise.allSettled(
    runs.filter(isUnexplained).slice(-MAX_DIAGNOSED).map(async (run) =>
      Object.assign(run, await findCause(api, run, signal))
    ),
  );
  options.signal?.throwIfAborted();
  yield* runs;
}

/** Whether its outcome can change how other runs are listed, as a key's or a Job's attempts can. */
export function bearsOnOthers(pod: LivePod): boolean {
  return Boolean(jobOwning(pod) ?? runKeyLabel(pod));
}

export function isUnexplained({ has_pod, cause }: ListedRun): boolean {
  return has_pod && cause === "exit_code";
}

export async function findCause(
  api: Api,
  { namespace, app_id }: ListedRun,
  signal: AbortSignal,
): Promise<ListedCause> {
  return causeIn((await diagnoseRun(api, { namespace, app_id }, { signal })).findings);
}

export function entryOfPod(pod: LivePod, summary: RunSummary = summarize(pod)): Entry {
  const findings = summary.status === "Failed" ? endOf(pod).findings : [];
  const root = jobOwning(pod)?.uid ?? summary.driver_uid;
  return markedBy(pod, { ...entryOf(summary, pod.metadata.labels!, findings), root });
}

export async function readJobsAndRecords(
  api: Api,
  namespace: string | null,
  options: CallOptions,
): Promise<JobsAndRecords> {
  const [jobs = [], records = []] = await Promise.all([
    unlessForbidden(listJobs(api, namespace, CONTROLLED_LABEL, briefRetries(options))),
    listRecords(api, namespace, undefined, options),
  ]);
  return { jobs, records };
}

/** Adds to the pods' entries, in place, and gives them with the runs that have no pod, oldest first. */
export function completeEntries(ofPods: Entry[], { jobs, records }: JobsAndRecords): Entry[] {
  const byRoot = Map.groupBy(ofPods, ({ root }) => root);
  function ownOr(uid: string, podless: () => Entry): Entry[] {
    if (!byRoot.has(uid)) {
      const entry = podless();
      entry.run.has_pod = false;
      byRoot.set(uid, [entry]);
    }
    return byRoot.get(uid)!;
  }
  const upcoming = new Map<Entry, number>();
  for (const job of jobs) {
    const alone = (): Entry =>
      entryOf(summarizeJob({ job, attempts: [] }), podOf(job).metadata!.labels!);
    const own = ownOr(job.metadata.uid, alone);
    // Between two attempts the pods alone would show a run that has failed.
    if (own.every(({ run }) => run.has_pod && run.status === "Failed") && willRetry(job)) {
      const entry = alone();
      Object.assign(entry.run, WAITING_TO_RETRY, { has_pod: false });
      upcoming.set(entry, Math.max(...own.map(createdAt)) + 1);
      own.push(entry);
    }
    for (const entry of own) markedBy(job, entry);
  }
  for (const record of records) {
    const alone = (): Entry => entryOf(record.summary, labelsOfRecord(record), record.findings);
    for (const entry of ownOr(record.summary.driver_uid, alone)) {
      entry.stem = runKeyLabel(record);
      entry.run.key = shownKey(record);
      entry.run.params ??= record.params ?? null;
      entry.run.attempt = record.attempt;
    }
  }
  const entries = [...byRoot.values()].flat();
  const age = (entry: Entry): number => upcoming.get(entry) ?? createdAt(entry);
  entries.sort((a, b) => age(a) - age(b) || (a.run.attempt ?? 0) - (b.run.attempt ?? 0));
  relateAttempts(entries);
  return entries;
}

const WAITING_TO_RETRY = { status: "Pending", pod_phase: "Pending", reason: "WaitingToRetry" };

function createdAt({ run }: Entry): number {
  return Date.parse(run.created_at);
}

/** Whether another attempt follows, if the latest has failed. The Job may still count that as active. */
function willRetry(job: LiveJob): boolean {
  const { failed = 0, active = 0, conditions = [] } = job.status ?? {};
  const isEnding = endOfJob(job) || killTarget(job) || job.metadata?.deletionTimestamp ||
    conditions.some(({ type, status }) => type === "FailureTarget" && status === "True");
  return !isEnding && failed + active <= (job.spec?.backoffLimit ?? 0);
}

export function durationOf({ started_at, finished_at, status }: RunSummary): number | null {
  const end = finished_at ? Date.parse(finished_at) : status === "Running" ? Date.now() : NaN;
  const seconds = Math.max(0, Math.floor((end - Date.parse(started_at!)) / 1000));
  return Number.isNaN(seconds) ? null : seconds;
}

function entryOf(summary: RunSummary, labels: Entry["labels"], findings: Finding[] = []): Entry {
  const run = {
    ...summary,
    job: labels[LABELS.appName] ?? summary.app_id,
    server_of: null,
    key: null,
    params: null,
    attempt: null,
    duration_seconds: durationOf(summary),
    ...causeIn(summary.status === "Failed" ? findings : []),
    made_good_by: null,
    has_pod: true,
  };
  return { run, labels, root: summary.driver_uid };
}

/** Adds what a submit has noted on a run's root. */
function markedBy(root: Root, entry: Entry): Entry {
  entry.run.params = paramsOf(root);
  if (entry.labels[SERVER_LABEL]) entry.run.server_of = annotation(root, OWNER_ANNOTATION) ?? "";
  entry.stem = runKeyLabel(root);
  if (entry.stem) entry.run.attempt = attemptOf(entry.run.attempt_of ?? entry.run.app_id);
  return entry;
}

function causeIn(findings: Finding[]): ListedCause {
  const finding = findings.find(isError);
  // A record of an earlier release has only the code.
  return {
    cause: finding?.cause ?? finding?.code ?? null,
    cause_message: finding?.message ?? null,
  };
}

/** Numbers each Job's attempts, and marks the failures that a later success followed. */
function relateAttempts(entries: Entry[]): void {
  const counts = new Map<string, number>();
  for (const { run, root } of entries.filter(({ run }) => run.attempt_of)) {
    counts.set(root, run.attempt = (counts.get(root) ?? 0) + 1);
  }
  const successes = new Map<string, string>();
  for (const { run, root, stem } of entries.toReversed()) {
    const work = stem ? `${run.namespace}/${stem}` : root;
    if (run.status === "Succeeded") successes.set(work, run.app_id);
    else if (run.status === "Failed") run.made_good_by = successes.get(work) ?? null;
  }
}

/** Every pod with a driver's labels: in one namespace, or with null in all. */
export async function* labelledPods(
  api: Api,
  namespace: string | null,
  options: CallOptions & RunFilter,
): AsyncIterable<LivePod> {
  if (namespace !== null) checkNamespace(namespace);
  const path = pathOf("pods", namespace);
  let none = true;
  for await (
    const pod of listItems<LivePod>(
      api,
      { path, labelSelector: [DRIVER_SELECTOR, ...selectorFor(options)].join() },
      firstContact(options),
    )
  ) {
    none = false;
    yield pod;
  }
  if (none && namespace !== null) await requireNamespace(api, namespace, options);
}

/** The server lists a namespace that does not exist as an empty one. */
export async function requireNamespace(
  api: Api,
  namespace: string,
  options: CallOptions,
): Promise<void> {
  await unlessForbidden(send(api, { path: corePath(namespace) }, briefRetries(options))).catch(
    (error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
      throw notFoundIn(api, namespace, `There is no namespace ${namespace}`, {
        action: "list_all",
      });
    },
  );
}
