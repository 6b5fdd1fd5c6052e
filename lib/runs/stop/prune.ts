import pLimit from "p-limit";
import { withPodFindings } from "../../diagnose/findings.ts";
import { DEPLOYED_LABEL, LABELS } from "../../job/run-identity.ts";
import type { Api } from "../../kube/api.ts";
import {
  briefRetries,
  type CallOptions,
  CONCURRENT_REQUESTS,
  deleteObject,
} from "../../kube/requests.ts";
import { identityOf } from "../../model/driver.ts";
import {
  copySecretHash,
  forgetRun,
  isKeyed,
  keepRecord,
  type KeyedRun,
  listRecords,
  recordOutcome,
} from "../../model/key-record.ts";
import { isFinal } from "../../model/outcome.ts";
import { allLiveRuns } from "../../model/read.ts";
import type { Remove, SparkRun } from "../../model/run.ts";
import type { Run, RunStatus, RunSummary } from "../../model/types.ts";
import { asRunError } from "../../support/abort.ts";
import { compact } from "../../support/data.ts";
import type { ErrorCode } from "../../support/errors.ts";
import { matcherFor, type RunFilter, selectorsFor } from "../list/filter.ts";

/** Which runs to prune. */
export interface PruneOptions extends CallOptions, RunFilter {
  /** Only runs that finished, or active ones that were created, this many seconds ago or more. */
  older_than?: number;
  /** Also runs that have not finished, which deleting stops. Needs `older_than`. */
  include_active?: boolean;
  /** Spares this many of each job's newest finished runs, among those that pass the filters. */
  keep_last?: number;
  /** Deletes the runs. Without it they are only reported. */
  delete?: boolean;
}

/** One run that a prune selected. */
export interface PruneItem extends Run {
  /** The outcome of the run. */
  status: RunStatus;
  /** Kubernetes' phase of the driver pod. */
  phase: string;
  /** One word for why it failed or waits. */
  reason: string | null;
  /** When the driver pod was created. */
  created_at: string;
  /** Seconds since it finished or, if it has not, since it was created. */
  age_seconds: number;
  /** What became of it. `replaced` is a pod that changed after it was listed, and was kept. */
  action: "would_delete" | "deletion_requested" | "absent" | "replaced" | "failed";
  /** Why the action is `failed`. */
  error: { code: ErrorCode; message: string } | null;
}

/**
 * Why a run was kept. An `unverified` pod is another tool's, and a `deployed` job keeps its own
 * history within bounds. `latest` is for `keep_last`.
 */
export type Exclusion = "active" | "recent" | "deleting" | "unverified" | "deployed" | "latest";

/** What a prune selected and did. */
export interface PruneReport {
  /** Whether nothing was deleted. */
  dry_run: boolean;
  /** The criteria that were applied. */
  criteria: RunFilter & { older_than: number; include_active: boolean; keep_last?: number };
  /** How many runs were kept, by cause. */
  excluded: Record<Exclusion, number>;
  /** The runs that were selected. */
  items: PruneItem[];
  /** The IDs of keyed runs whose records were, or would be, removed for their age. */
  expired_records: string[];
}

/** A gated driver may be in mid-submission, and a sidecar may be finishing, for this long. */
const SETTLING_SECONDS = 300;
const RECORD_LIFETIME_SECONDS = 30 * 24 * 3600;
const ACTIONS = { deleted: "deletion_requested", absent: "absent", changed: "replaced" } as const;

/** What is kept of a run that passes the filters. Thousands of pods would take too much memory. */
interface Candidate {
  item: PruneItem;
  /** Its namespace and its job's name. */
  job: string;
  exclusion?: Exclusion;
  remove: Remove;
  keyed?: KeyedRun;
}

export async function pruneRuns(
  api: Api,
  namespace: string | null,
  options: PruneOptions = {},
): Promise<PruneReport> {
  const { older_than = 0, include_active = false, keep_last, status, since, name, selector } =
    options;
  const { candidates, uids } = await findCandidates(api, namespace, options);
  if (keep_last) keepLatest(candidates, keep_last);
  const excluded = { active: 0, recent: 0, deleting: 0, unverified: 0, deployed: 0, latest: 0 };
  for (const { exclusion } of candidates) if (exclusion) excluded[exclusion]++;
  const selected = candidates.filter(({ exclusion }) => !exclusion);
  const expired_records = await expireRecords(api, namespace, uids, options);
  const items = options.delete
    ? await pLimit(CONCURRENT_REQUESTS).map(selected, (each) => prune(api, each, options))
    : selected.map(({ item }) => item);
  return {
    dry_run: !options.delete,
    criteria: compact({ older_than, include_active, keep_last, status, since, name, selector }),
    excluded,
    items,
    expired_records,
  };
}

async function findCandidates(
  api: Api,
  namespace: string | null,
  options: PruneOptions,
): Promise<{ candidates: Candidate[]; uids: Set<string> }> {
  const [candidates, uids, matches] = [[] as Candidate[], new Set<string>(), matcherFor(options)];
  for await (const run of allLiveRuns(api, namespace, selectorsFor(options), options)) {
    const { summary, labels, parentUid } = run;
    uids.add(parentUid ?? summary.driver_uid);
    if (!parentUid && !matches(summary, labels)) continue;
    candidates.push({
      item: itemOf(summary),
      job: `${summary.namespace}/${labels[LABELS.appName]}`,
      exclusion: whyKept(run, options),
      remove: run.remove,
      keyed: isKeyed(run) ? run : undefined,
    });
  }
  return { candidates, uids };
}

function keepLatest(candidates: Candidate[], count: number): void {
  const finished = candidates.filter(({ item, exclusion }) =>
    isFinal(item) && (!exclusion || exclusion === "recent")
  );
  for (const ofJob of Map.groupBy(finished, ({ job }) => job).values()) {
    ofJob.sort(({ item: left }, { item: right }) => left.age_seconds - right.age_seconds);
    for (const candidate of ofJob.slice(0, count)) candidate.exclusion ??= "latest";
  }
}

async function expireRecords(
  api: Api,
  namespace: string | null,
  liveUids: ReadonlySet<string>,
  options: PruneOptions,
): Promise<string[]> {
  const matches = matcherFor(options);
  const expired = (await listRecords(api, namespace, undefined, options) ?? []).filter((
    { summary, labels },
  ) =>
    !liveUids.has(summary.driver_uid) && matches(summary, labels) &&
    ageInSeconds(summary) >= RECORD_LIFETIME_SECONDS
  );
  if (options.delete) {
    await pLimit(CONCURRENT_REQUESTS).map(
      expired,
      (record) => deleteObject(api, "configmaps", record, briefRetries(options)),
    );
  }
  return expired.map(({ summary }) => summary.app_id);
}

function ageInSeconds({ finished_at, created_at }: RunSummary): number {
  return Math.max(0, Math.floor((Date.now() - Date.parse(finished_at ?? created_at)) / 1000));
}

function itemOf(state: RunSummary): PruneItem {
  return {
    ...identityOf(state),
    status: state.status,
    phase: state.pod_phase,
    reason: state.reason,
    created_at: state.created_at,
    age_seconds: ageInSeconds(state),
    action: "would_delete",
    error: null,
  };
}

function whyKept(run: SparkRun, options: PruneOptions): Exclusion | undefined {
  // An attempt is deleted only with its run, because deleting it alone could start another.
  if (run.parentUid || run.isForeign) return "unverified";
  if (DEPLOYED_LABEL in run.labels) return "deployed";
  if (run.isDeleting) return "deleting";
  const unsettled = !run.isOver && (run.isGated || isFinal(run.summary));
  if (!run.isOver && !unsettled && !options.include_active) return "active";
  const minimumAge = options.older_than ?? (unsettled ? SETTLING_SECONDS : 0);
  return ageInSeconds(run.summary) < minimumAge ? "recent" : undefined;
}

async function prune(
  api: Api,
  { item, remove, keyed }: Candidate,
  options: CallOptions,
): Promise<PruneItem> {
  try {
    // Another submit may have completed a gated run since it was listed.
    const unchanged = item.reason === "SubmissionIncomplete";
    if (keyed && !unchanged) await keepKey(api, withPodFindings(keyed), options);
    const result = await remove(api, briefRetries(options), { unchanged });
    if (keyed && unchanged && result === "deleted") await forgetRun(api, item, options);
    return { ...item, action: ACTIONS[result] };
  } catch (error) {
    const { code, message } = asRunError(error, options.signal);
    return { ...item, action: "failed", error: { code, message } };
  }
}

/** Without its key record, a keyed job would run again. So a run stays if its record cannot be made. */
async function keepKey(api: Api, run: KeyedRun, options: CallOptions): Promise<void> {
  const record = await keepRecord(api, run, null, options);
  await copySecretHash(api, record, options);
  if (!isFinal(record.summary)) await recordOutcome(api, run, options);
}
