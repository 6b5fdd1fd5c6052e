import pLimit from "p-limit";
import { CONTROLLED_LABEL, DEPLOYED_LABEL, LABELS } from "../../job/run-identity.ts";
import type { Api } from "../../kube/api.ts";
import { isTerminal, millis } from "../../kube/pod-status.ts";
import {
  briefRetries,
  type CallOptions,
  CONCURRENT_REQUESTS,
  deleteObject,
  unlessForbidden,
} from "../../kube/requests.ts";
import { podOf } from "../../pod/template.ts";
import type { LivePod } from "../../pod/types.ts";
import { asRunError } from "../../support/abort.ts";
import { compact } from "../../support/data.ts";
import type { ErrorCode } from "../../support/errors.ts";
import { endOfJob, jobRuns, listJobs, summarizeJob } from "../../model/attempts.ts";
import { endOfJobRun } from "../../diagnose/ends.ts";
import { endOf } from "../../diagnose/findings.ts";
import { identityOf, isDriver, isGated, isJob, jobOwning, type Root } from "../../model/driver.ts";
import { isFinal, summarize } from "../../model/outcome.ts";
import {
  copySecretHash,
  ensureRecord,
  forgetRun,
  labelsOfRecord,
  listRecords,
  recordEnd,
  type RunEnd,
  runKeyLabel,
} from "../../model/key-record.ts";
import { deleteRoot } from "../../model/root.ts";
import type { Run, RunStatus, RunSummary } from "../../model/types.ts";
import { matcherFor, type RunFilter } from "../list/filter.ts";
import { labelledPods } from "../list/list.ts";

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
const RECORD_LIFETIME_MS = 30 * 24 * 3600 * 1000;
const ACTIONS = { deleted: "deletion_requested", absent: "absent", changed: "replaced" } as const;

/** A run that passes the filters. */
interface Candidate {
  item: PruneItem;
  /** Its namespace and its job's name. */
  job: string;
  exclusion?: Exclusion;
  root: Root;
  end?: RunEnd;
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
    ? await pLimit(CONCURRENT_REQUESTS).map(selected, (each) => remove(api, each, options))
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
  function consider(root: Root, state: RunSummary, end: () => RunEnd): void {
    uids.add(state.driver_uid);
    const labels = podOf(root).metadata!.labels!;
    if (!matches(state, labels)) return;
    const [item, keyed] = [itemOf(state), runKeyLabel(root) !== undefined];
    candidates.push({
      item,
      job: `${state.namespace}/${labels[LABELS.appName]}`,
      exclusion: whyKept(root, item, options),
      root: keyed || isJob(root) ? root : onlyMetadata(root),
      // A live driver may still succeed before the delete reaches it, so its end stays unknown.
      end: keyed && isFinal(state) ? end() : undefined,
    });
  }
  const attempts: LivePod[] = [];
  for await (const pod of labelledPods(api, namespace, options)) {
    if (jobOwning(pod)) attempts.push(pod);
    else consider(pod, summarize(pod), () => endOf(pod));
  }
  // Attempts go with their Job. Deleting one alone could start another.
  const listing = listJobs(api, namespace, CONTROLLED_LABEL, briefRetries(options));
  const jobs = await unlessForbidden(listing);
  for (const whole of jobRuns(jobs ?? [], attempts)) {
    consider(whole.job, summarizeJob(whole), () => endOfJobRun(whole));
  }
  // A caller who may not see Jobs prunes the rest.
  for (const pod of jobs ? [] : attempts) {
    uids.add(jobOwning(pod)!.uid);
    candidates.push({ item: itemOf(summarize(pod)), job: "", exclusion: "unverified", root: pod });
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
  roots: ReadonlySet<string>,
  options: PruneOptions,
): Promise<string[]> {
  const matches = matcherFor(options);
  const expired = (await listRecords(api, namespace, undefined, options) ?? []).filter((record) => {
    const { driver_uid, finished_at, created_at } = record.summary;
    return !roots.has(driver_uid) && matches(record.summary, labelsOfRecord(record)) &&
      Date.now() - millis(finished_at ?? created_at)! > RECORD_LIFETIME_MS;
  });
  if (options.delete) {
    await pLimit(CONCURRENT_REQUESTS).map(
      expired,
      (record) => deleteObject(api, "configmaps", record, briefRetries(options)),
    );
  }
  return expired.map(({ summary }) => summary.app_id);
}

function itemOf(state: RunSummary): PruneItem {
  const since = millis(state.finished_at ?? state.created_at)!;
  return {
    ...identityOf(state),
    status: state.status,
    phase: state.pod_phase,
    reason: state.reason,
    created_at: state.created_at,
    age_seconds: Math.max(0, Math.floor((Date.now() - since) / 1000)),
    action: "would_delete",
    error: null,
  };
}

function whyKept(root: Root, item: PruneItem, options: PruneOptions): Exclusion | undefined {
  if (!isJob(root) && !isDriver(root)) return "unverified";
  if (DEPLOYED_LABEL in root.metadata.labels!) return "deployed";
  if (root.metadata.deletionTimestamp) return "deleting";
  const ended = isJob(root) ? endOfJob(root) : isTerminal(root);
  const unsettled = !ended && (isGated(root) || /Succeeded|Failed/.test(item.status));
  if (!ended && !unsettled && !options.include_active) return "active";
  const minimumAge = options.older_than ?? (unsettled ? SETTLING_SECONDS : 0);
  return item.age_seconds < minimumAge ? "recent" : undefined;
}

/** All that a delete needs. Thousands of whole pods would take too much memory. */
function onlyMetadata({ metadata }: LivePod): LivePod {
  const { namespace, name, uid, resourceVersion } = metadata;
  return { metadata: { namespace, name, uid, resourceVersion } } as LivePod;
}

async function remove(
  api: Api,
  { item, root, end }: Candidate,
  options: CallOptions,
): Promise<PruneItem> {
  try {
    // A rerun may have completed a gated run since it was listed.
    const unchanged = item.reason === "SubmissionIncomplete";
    const keyed = runKeyLabel(root) !== undefined;
    if (keyed && !unchanged) await keepKey(api, root, end, options);
    const result = await deleteRoot(api, root, briefRetries(options), { unchanged });
    if (keyed && unchanged && result === "deleted") await forgetRun(api, item, options);
    return { ...item, action: ACTIONS[result] };
  } catch (error) {
    const { code, message } = asRunError(error, options.signal);
    return { ...item, action: "failed", error: { code, message } };
  }
}

/** Without its record, a keyed job would run again. So a pod whose record cannot be made stays. */
async function keepKey(
  api: Api,
  root: Root,
  end: RunEnd | undefined,
  options: CallOptions,
): Promise<void> {
  const record = await ensureRecord(api, root, null, options, end);
  await copySecretHash(api, record, options);
  if (end && !isFinal(record.summary)) await recordEnd(api, root, end, options);
}
