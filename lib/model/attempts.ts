// A run with retries or a schedule is a Job. Each of its pods is an attempt, and a run of its own.
import { type Api, ApiError, hasStatus, pathOf } from "../kube/api.ts";
import { listEvents } from "../kube/events.ts";
import { listItems } from "../kube/list.ts";
import { isTerminal, millis } from "../kube/pod-status.ts";
import { send, unlessAbsent, unlessForbidden } from "../kube/requests.ts";
import type { RetryOptions } from "../kube/retry.ts";
import { CONTROLLED_LABEL } from "../job/run-identity.ts";
import type { LiveJob, LivePod } from "../pod/types.ts";
import { isGated, jobOwning, killTarget, runOf } from "./driver.ts";
import { asFinding, type Finding } from "./finding.ts";
import { isFinal, type Outcome, REDEPLOYED, summarize, timestamp } from "./outcome.ts";
import { submitterSetup } from "./rights.ts";
import type { RunSummary } from "./types.ts";

/** A Job, with the attempts whose pods exist, oldest first. */
export interface JobRun {
  job: LiveJob;
  attempts: LivePod[];
}

/** For calls on Jobs and CronJobs, which the Role of an earlier release does not allow. */
export function namingSetup<Reply>(namespace: string | null, call: Promise<Reply>): Promise<Reply> {
  return call.catch((error: unknown) => {
    if (!namespace || !hasStatus(error, 403) || !/cannot \w+ resource/.test(error.message)) {
      throw error;
    }
    const advice = [submitterSetup(namespace)];
    throw error.advice.length > 0 ? error : new ApiError(error.message, error.failure, advice);
  });
}

/** The Job of this name, if it runs a driver. */
export async function readJob(
  api: Api,
  namespace: string,
  name: string,
  retries: RetryOptions,
): Promise<LiveJob | undefined> {
  const path = pathOf("jobs", namespace, name);
  const job = await namingSetup(namespace, unlessAbsent(send<LiveJob>(api, { path }, retries)));
  return job?.metadata?.labels?.[CONTROLLED_LABEL] ? job : undefined;
}

export async function listJobs(
  api: Api,
  namespace: string | null,
  labelSelector: string,
  retries: RetryOptions,
): Promise<LiveJob[]> {
  const items = listItems<LiveJob>(
    api,
    { path: pathOf("jobs", namespace), labelSelector },
    retries,
  );
  // The items of a list do not say their kind.
  return await namingSetup(namespace, Array.fromAsync(items, (job) => ({ ...job, kind: "Job" })));
}

export async function withAttempts(api: Api, job: LiveJob, retries: RetryOptions): Promise<JobRun> {
  const { namespace, uid } = job.metadata;
  const selection = {
    path: pathOf("pods", namespace),
    labelSelector: `batch.kubernetes.io/controller-uid=${uid}`,
  };
  return jobRuns([job], await Array.fromAsync(listItems<LivePod>(api, selection, retries)))[0];
}

/** Gives each Job its pods. */
export function jobRuns(jobs: readonly LiveJob[], pods: readonly LivePod[]): JobRun[] {
  const owned = Map.groupBy(pods.toSorted(byAge), (pod) => jobOwning(pod)?.uid);
  return jobs.map((job) => ({ job, attempts: owned.get(job.metadata.uid) ?? [] }));
}

export function byAge(...[left, right]: Pick<LivePod, "metadata">[]): number {
  return millis(left.metadata.creationTimestamp)! - millis(right.metadata.creationTimestamp)!;
}

/** The condition with which a Job has ended. Kubernetes then starts no more attempts. */
export function endOfJob({ status }: LiveJob): NonNullable<JobConditions>[number] | undefined {
  return status?.conditions?.find(({ type, status }) =>
    status === "True" && (type === "Complete" || type === "Failed")
  );
}

type JobConditions = NonNullable<LiveJob["status"]>["conditions"];

function outcomeOfJob({ job, attempts }: JobRun, last?: RunSummary): Outcome {
  const end = endOfJob(job);
  // In an image without spark-submit, a driver that is stopped can still exit 0.
  if (end?.type === "Complete") {
    return last?.exit_code === 0 ? last : { status: "Succeeded", reason: null };
  }
  if (end) {
    if (killTarget(job) === "version") return REDEPLOYED;
    const reason = killTarget(job) ? "Killed" : last?.reason ?? end.reason!;
    return { status: "Failed", reason };
  }
  if (isGated(job)) return { status: "Pending", reason: "SubmissionIncomplete" };
  if (!last) return { status: job.status?.active ? "Running" : "Pending", reason: null };
  if (last.status !== "Failed") return last;
  return {
    status: "Pending",
    reason: isTerminal(attempts.at(-1)!) ? "WaitingToRetry" : "Stopping",
  };
}

/** The whole run: it has failed only once no attempt is to come. */
export function summarizeJob(run: JobRun): RunSummary {
  const { job, attempts } = run;
  const [first, last] = [attempts[0], attempts.at(-1)].map((pod) => pod && summarize(pod));
  const { status, reason } = outcomeOfJob(run, last);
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
  };
}

/** Why the Job cannot create its next pod. Only its events tell, and it tries for ever. */
export async function refusalOfAttempt(
  api: Api,
  { job, attempts }: JobRun,
  retries: RetryOptions,
): Promise<Finding | undefined> {
  if (endOfJob(job) || !attempts.every(isTerminal)) return undefined;
  const events = await unlessForbidden(listEvents(api, job, retries)) ?? [];
  const timeOf = (event: { lastTimestamp?: Date }): number => millis(event.lastTimestamp) ?? 0;
  const latest = events.sort((left, right) => timeOf(left) - timeOf(right)).at(-1);
  if (latest?.reason !== "FailedCreate") return undefined;
  const overQuota = latest.message!.includes("exceeded quota");
  return asFinding(runOf(job).driver_pod, {
    code: overQuota ? "insufficient_resources" : "permission_denied",
    cause: "attempt_refused",
    reason: latest.reason,
    severity: overQuota ? "warning" : "error",
    // Each try names another pod, and would read as another problem.
    message: `Kubernetes cannot create the driver: ${
      latest.message!.replace(/^.*?" is \w+: /, "")
    }`,
    suggestion: overQuota ? "Raise the quota, or free it" : "Change the job, or the namespace",
    advice: { action: "doctor", namespace: job.metadata.namespace },
  });
}
