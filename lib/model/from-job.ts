// A run with retries or a schedule is a Job, and each of the Job's pods is an attempt.
import type { V1JobCondition } from "@kubernetes/client-node";
import { SUBMITTING_GATE } from "../job/run-identity.ts";
import type { Api } from "../kube/api.ts";
import { isTerminal, millis } from "../kube/pod-status.ts";
import { briefRetries, deleteObject } from "../kube/requests.ts";
import type { RetryOptions } from "../kube/retry.ts";
import type { LiveJob, LivePod } from "../pod/types.ts";
import { annotation, jobOwning, killTarget, runOf } from "./driver.ts";
import { listPodsOf, patchJob, readJob, refusalOfAttempt, stopJob } from "./jobs.ts";
import { freeKey } from "./key-record.ts";
import { killDriver } from "./kill-driver.ts";
import { marksOn } from "./marks.ts";
import { isFinal, type Outcome, retirementOf, summarize, timestamp } from "./outcome.ts";
import { withSetupAdvice } from "./rights.ts";
import type { Attempt, KillOptions, LiveRun, Remove } from "./run.ts";
import { valuesOf } from "./run-values.ts";
import type { RunSummary, StopAction } from "./types.ts";

const WITHOUT_GATE = {
  metadata: { annotations: { [SUBMITTING_GATE]: null } },
  spec: { suspend: false },
};
const PAST_DEADLINE = { activeDeadlineSeconds: 1 };

/** Without its pods, the run has no attempts, and only the Job's own status gives the outcome. */
export function fromJob(job: LiveJob, pods: readonly LivePod[] = []): LiveRun<LiveJob> {
  const attempts = pods.toSorted(byAge).map((driver) => ({ summary: summarize(driver), driver }));
  const { namespace, name, uid } = job.metadata;
  const isOver = endOfJob(job) !== undefined;
  const run: LiveRun<LiveJob> = {
    ...marksOn(job),
    root: job,
    summary: summarizeJob(job, attempts),
    attempts,
    driver: attempts.at(-1)?.driver,
    findings: [],
    retries: {
      limit: job.spec.backoffLimit ?? 0,
      ignoresEvictions: job.spec.podFailurePolicy !== undefined,
      hasMore: hasMoreAttempts(job),
      isComplete: endOfJob(job)?.type === "Complete",
      isSuspended: job.spec.suspend === true,
      findRefusal: async (api, retries) =>
        isOver || !pods.every(isTerminal) ? undefined : await refusalOfAttempt(api, job, retries),
    },
    isGated: isGated(job),
    isStopping: killTarget(job) !== undefined,
    isOver,
    asEnded: () => isFinal(run.summary) ? run : undefined,
    async reread(api, retries) {
      const current = await readJob(api, namespace, name, retries);
      return current?.metadata.uid === uid ? await withAttempts(api, current, retries) : undefined;
    },
    release: async (api, retries) => fromJob(await patchJob(api, job, WITHOUT_GATE, retries), pods),
    kill: async (api, options) => ({ action: await killJob(api, run, options) }),
    remove: remover(job),
  };
  return run;
}

/** The pods are read after the Job, so a Job that has ended has no attempt that they lack. */
export async function withAttempts(
  api: Api,
  job: LiveJob,
  retries: RetryOptions,
): Promise<LiveRun<LiveJob>> {
  const [run] = fromJobs([job], await listPodsOf(api, job, retries));
  return run;
}

/** Gives each Job those of the pods that it owns. */
export function fromJobs(jobs: readonly LiveJob[], pods: readonly LivePod[]): LiveRun<LiveJob>[] {
  const owned = Map.groupBy(pods, (pod) => jobOwning(pod)?.uid);
  return jobs.map((job) => fromJob(job, owned.get(job.metadata.uid)));
}

export function byAge(...[left, right]: Pick<LivePod, "metadata">[]): number {
  const [first, second] = [left, right].map(({ metadata }) => new Date(metadata.creationTimestamp));
  return first.getTime() - second.getTime();
}

function isGated(job: LiveJob): boolean {
  return annotation(job, SUBMITTING_GATE) !== undefined;
}

function conditionOf({ status }: LiveJob, ...types: string[]): V1JobCondition | undefined {
  return status?.conditions?.find(({ type, status }) => status === "True" && types.includes(type));
}

/** The condition with which a Job has ended. Kubernetes then starts no more attempts. */
function endOfJob(job: LiveJob): V1JobCondition | undefined {
  return conditionOf(job, "Complete", "Failed");
}

/** The Job may still count an attempt that has failed as active. */
function hasMoreAttempts(job: LiveJob): boolean {
  const { failed = 0, active = 0 } = job.status ?? {};
  const isEnding = endOfJob(job) || conditionOf(job, "FailureTarget") || killTarget(job) ||
    job.metadata.deletionTimestamp;
  return !isEnding && failed + active <= (job.spec.backoffLimit ?? 0);
}

function outcomeOfJob(job: LiveJob, latest?: Required<Attempt>): Outcome {
  const [end, last] = [endOfJob(job), latest?.summary];
  // In an image without spark-submit, a driver that is stopped can still exit 0.
  if (end?.type === "Complete") {
    return last?.exit_code === 0 ? last : { status: "Succeeded", reason: null };
  }
  if (end) {
    const retired = retirementOf(job);
    if (retired) return retired;
    const reason = killTarget(job) ? "Killed" : last?.reason ?? end.reason ?? null;
    return { status: "Failed", reason };
  }
  if (isGated(job)) {
    return { status: "Pending", reason: job.spec.suspend ? "SubmissionIncomplete" : "Queued" };
  }
  if (!latest) return { status: job.status?.active ? "Running" : "Pending", reason: null };
  if (latest.summary.status !== "Failed") return latest.summary;
  return { status: "Pending", reason: isTerminal(latest.driver) ? "WaitingToRetry" : "Stopping" };
}

function summarizeJob(job: LiveJob, attempts: Required<Attempt>[]): RunSummary {
  const [first, last] = [attempts.at(0)?.summary, attempts.at(-1)?.summary];
  const { status, reason } = outcomeOfJob(job, attempts.at(-1));
  const endedAt = timestamp(millis(endOfJob(job)?.lastTransitionTime)) ?? last?.finished_at;
  return {
    ...runOf(job),
    status,
    reason,
    pod_phase: last?.pod_phase ?? status,
    exit_code: last?.exit_code ?? null,
    created_at: String(job.metadata.creationTimestamp),
    started_at: first?.started_at ?? null,
    finished_at: isFinal({ status, reason }) ? endedAt ?? null : null,
    ...valuesOf(job),
  };
}

function remover(job: LiveJob): Remove {
  // While the Job exists, neither its key nor its schedule starts a second driver.
  const foreground = !job.spec.suspend && !endOfJob(job);
  return async (api, retries, how) => {
    const result = await deleteObject(api, "jobs", job, retries, { ...how, foreground });
    // The garbage collector would give each pod its grace period.
    for (const pod of how?.force ? await listPodsOf(api, job, retries) : []) {
      await deleteObject(api, "pods", pod, retries, { force: true });
    }
    return result;
  };
}

async function killJob(api: Api, run: LiveRun<LiveJob>, options: KillOptions): Promise<StopAction> {
  const [job, retries] = [run.root, briefRetries(options)];
  if (run.isOver) return "none";
  // A suspended Job has no clock running that a deadline could end.
  if (run.isGated) {
    await withSetupAdvice(job.metadata.namespace, run.remove(api, retries));
    if (run.keyId) await freeKey(api, run.summary, run.keyId, options);
    return "deleted";
  }
  const live = (await listPodsOf(api, job, retries)).sort(byAge)
    .find((pod) => !isTerminal(pod) && !pod.metadata.deletionTimestamp);
  // A lower limit than this would end the Job at once, and delete the live pod with its log.
  const backoffLimit = job.status?.failed ?? 0;
  await stopJob(api, job, "driver", live ? { backoffLimit } : PAST_DEADLINE, retries);
  if (!live) return "killed";
  const { action } = await killDriver(api, live, options);
  if (action === "deleted") await stopJob(api, job, "driver", PAST_DEADLINE, retries);
  return action === "none" ? "killed" : action;
}
