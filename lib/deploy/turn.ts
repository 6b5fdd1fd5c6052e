// A run that is started by hand takes its turn among those that Kubernetes starts.
//
// Kubernetes counts only the Jobs in the CronJob's `status.active`, and reads that list from a cache.
// So the Job is created with no pods and is added to the list, together with an entry that names no
// Job. Kubernetes removes that entry, which shows that it has seen the list, and that any Job it was
// about to start now exists. The Job gets its pod once it is first in the list and the others are over.
import type { V1ObjectReference } from "@kubernetes/client-node";
import { DEPLOYED_LABEL, LABELS, SUBMITTING_GATE } from "../job/run-identity.ts";
import { type Api, pathOf } from "../kube/api.ts";
import { listItems } from "../kube/list.ts";
import { isTerminal, millis } from "../kube/pod-status.ts";
import { briefRetries, type CallOptions, unlessAbsent, unlessStatus } from "../kube/requests.ts";
import { DRIVER_SELECTOR, identityOf, runOf } from "../model/driver.ts";
import { judgeTimes, knownFates, type ScheduleEvidence } from "../model/schedule/due-times.ts";
import { fromJob } from "../model/from-job.ts";
import { patchJob } from "../model/jobs.ts";
import { readEvidence } from "../model/schedule/cron-job.ts";
import { timestamp } from "../model/outcome.ts";
import { withSetupAdvice } from "../model/rights.ts";
import { minuteOf } from "../model/schedule/schedule-record.ts";
import type { Run } from "../model/types.ts";
import type { LiveJob, LivePod } from "../pod/types.ts";
import type { WaitOptions } from "../runs/wait/types.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { poll } from "../support/poll.ts";
import { type DeployedRun, type JobPlace, requireCronJob } from "./deployed.ts";
import { patchStatus } from "./hand-over.ts";

/** If the command dies, Kubernetes ends and deletes its waiting Job after this long. */
const LEASE_SECONDS = 30;
const PROBE = "spark-on-k8s-probe";
const ANSWER_MS = 60_000;

/** The fields of a Job's spec while it waits. A suspended Job would never expire. */
export const WAITING = {
  parallelism: 0,
  completions: 1,
  activeDeadlineSeconds: LEASE_SECONDS,
  ttlSecondsAfterFinished: 0,
};

/** What to do about the runs that are ahead. */
export type OnOverlap = "refuse" | "wait" | "replace";

export function refusal(name: string, run: Run): SparkOnK8SError {
  const message = `Run ${run.app_id} has not ended, and job ${name} forbids a second run`;
  return new SparkOnK8SError("run_conflict", message, {
    advice: [{ action: "wait_for_turn" }, { action: "kill", run: identityOf(run) }],
  });
}

/** Resolves once no other driver of the job is alive or can start. */
export async function takeTurn(
  api: Api,
  place: JobPlace,
  job: LiveJob,
  onOverlap: OnOverlap,
  options: WaitOptions,
): Promise<void> {
  const { signal, on_event, report_interval = 60 } = options;
  let [renewedMs, answeredMs, reportedMs] = [0, 0, -Infinity];
  await poll({ firstMs: 50, everyMs: 1000, signal }, async (waitedMs) => {
    if (waitedMs - renewedMs > LEASE_SECONDS * 1000 / 4) {
      renewedMs = waitedMs;
      const spec = { activeDeadlineSeconds: Math.ceil(waitedMs / 1000) + LEASE_SECONDS };
      await unlessAbsent(patchJob(api, job, { metadata: {}, spec }, briefRetries(options)));
    }
    const evidence = await readEvidence(api, await requireCronJob(api, place, options), options);
    const live = evidence.runs.filter(({ isOver }) => !isOver);
    const isOwn = ({ root }: DeployedRun): boolean => root.metadata.uid === job.metadata.uid;
    if (!live.some((run) => isOwn(run) && !run.isDeleting)) throw lostTurn(job);
    const active = evidence.cronJob.status?.active ?? [];
    const placeOf = ({ metadata }: LiveJob): number =>
      active.findIndex(({ uid }) => uid === metadata.uid);
    // A write to the CronJob can make Kubernetes forget a Job that it has just started.
    const unlisted = live.filter((run) => placeOf(run.root) < 0 && (isOwn(run) || !run.isGated));
    if (unlisted.length > 0) {
      const probe = { name: PROBE, namespace: place.namespace, uid: crypto.randomUUID() };
      const listing = enlist(api, evidence, unlisted.map(({ root }) => root), options, probe);
      await withSetupAdvice(place.namespace, unlessStatus([409], listing));
      return false;
    }
    if (active.some(({ name }) => name === PROBE)) {
      if (waitedMs - answeredMs < ANSWER_MS) return false;
      const message =
        `Kubernetes' CronJob controller has not answered for ${ANSWER_MS / 1000} s, ` +
        "so no run was started";
      throw new SparkOnK8SError("timeout", message);
    }
    answeredMs = waitedMs;
    const ahead = live.filter(({ root, isGated }) =>
      !isGated || (placeOf(root) >= 0 && placeOf(root) < placeOf(job))
    );
    for (const run of onOverlap === "replace" ? ahead.filter((each) => !each.isDeleting) : []) {
      await run.remove(api, briefRetries(options));
    }
    const blocker = ahead.at(0)?.summary ?? await stoppingDriver(api, place, options);
    if (!blocker) return true;
    if (onOverlap === "refuse") throw refusal(place.name, blocker);
    if (waitedMs - reportedMs < report_interval * 1000) return false;
    reportedMs = waitedMs;
    const message = `${onOverlap === "replace" ? "Stopping" : "Waiting for the end of"} run ` +
      blocker.app_id;
    on_event?.({ type: "progress", state: "submitting", run: null, reason: "Queued", message });
    return false;
  });
}

/** Adds Jobs to the active ones, and keeps Kubernetes from starting a time that has a run. */
export async function enlist(
  api: Api,
  evidence: ScheduleEvidence,
  jobs: readonly LiveJob[],
  options: CallOptions,
  ...more: V1ObjectReference[]
): Promise<void> {
  const { active = [], lastScheduleTime } = evidence.cronJob.status ?? {};
  const added = jobs.filter(({ metadata }) => !active.some(({ uid }) => uid === metadata.uid))
    .map(({ metadata: { namespace, name, uid } }) => ({ namespace, name, uid }));
  const references = [...added, ...more].map((it) => ({
    apiVersion: "batch/v1",
    kind: "Job",
    ...it,
  }));
  const latest = judgeTimes(evidence).at(-1)?.ms ?? 0;
  const isTaken = latest > (millis(lastScheduleTime) ?? 0) &&
    knownFates(evidence).has(minuteOf(latest));
  if (references.length === 0 && !isTaken) return;
  const status = {
    active: [...active, ...references],
    ...isTaken && { lastScheduleTime: timestamp(latest) },
  };
  await patchStatus(api, evidence.cronJob, status, options);
}

/** A driver takes its grace period to stop, even if its Job has already gone. */
async function stoppingDriver(
  api: Api,
  { namespace, name }: JobPlace,
  options: CallOptions,
): Promise<Run | undefined> {
  const labelSelector = `${DRIVER_SELECTOR},${DEPLOYED_LABEL},${LABELS.appName}=${name}`;
  const selection = { path: pathOf("pods", namespace), labelSelector };
  const pods = await Array.fromAsync(listItems<LivePod>(api, selection, briefRetries(options)));
  const alive = pods.find((pod) => !isTerminal(pod));
  return alive && runOf(alive);
}

/** Gives a waiting Job the spec that Kubernetes would have given it. */
export async function release(
  api: Api,
  job: LiveJob,
  ttlSeconds: number | undefined,
  options: CallOptions,
): Promise<DeployedRun> {
  const change = {
    metadata: { annotations: { [SUBMITTING_GATE]: null } },
    spec: {
      parallelism: 1,
      ttlSecondsAfterFinished: ttlSeconds ?? null,
      activeDeadlineSeconds: null,
    },
  };
  const released = await unlessAbsent(patchJob(api, job, change, briefRetries(options)));
  if (!released) throw lostTurn(job);
  return fromJob(released);
}

function lostTurn({ metadata }: LiveJob): SparkOnK8SError {
  const message =
    `Run ${metadata.name} was removed while it waited for its turn, and did not start`;
  return new SparkOnK8SError("run_conflict", message);
}
