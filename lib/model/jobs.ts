// Requests about the Job of a run with retries or a schedule. Each of its pods is an attempt.
import { CONTROLLED_LABEL, KILLED_ANNOTATION } from "../job/run-identity.ts";
import { type Api, pathOf } from "../kube/api.ts";
import { listEvents } from "../kube/events.ts";
import { listItems } from "../kube/list.ts";
import { millis } from "../kube/pod-status.ts";
import { patchObject, send, unlessAbsent, unlessForbidden } from "../kube/requests.ts";
import type { RetryOptions } from "../kube/retry.ts";
import type { LiveJob, LivePod } from "../pod/types.ts";
import { type KillTarget, runOf } from "./driver.ts";
import { asFinding, type Finding } from "./finding.ts";
import { withSetupAdvice } from "./rights.ts";

/** The Job of this name, if it runs a driver. */
export async function readJob(
  api: Api,
  namespace: string,
  name: string,
  retries: RetryOptions,
): Promise<LiveJob | undefined> {
  const reply = send<LiveJob>(api, { path: pathOf("jobs", namespace, name) }, retries);
  const job = await withSetupAdvice(namespace, unlessAbsent(reply));
  return job?.metadata.labels?.[CONTROLLED_LABEL] ? job : undefined;
}

export function listJobs(
  api: Api,
  namespace: string | null,
  labelSelector: string,
  retries: RetryOptions,
): Promise<LiveJob[]> {
  const selection = { path: pathOf("jobs", namespace), labelSelector };
  const items = listItems<LiveJob>(api, selection, retries);
  // The items of a list do not say their kind.
  return withSetupAdvice(namespace, Array.fromAsync(items, (job) => ({ ...job, kind: "Job" })));
}

export function listPodsOf(api: Api, job: LiveJob, retries: RetryOptions): Promise<LivePod[]> {
  const { namespace, uid } = job.metadata;
  const labelSelector = `batch.kubernetes.io/controller-uid=${uid}`;
  const selection = { path: pathOf("pods", namespace), labelSelector };
  return Array.fromAsync(listItems<LivePod>(api, selection, retries));
}

export function patchJob(
  api: Api,
  job: LiveJob,
  change: { metadata: object; spec: object },
  retries: RetryOptions,
): Promise<LiveJob> {
  const { namespace, name } = job.metadata;
  return patchObject(api, pathOf("jobs", namespace, name), job, change, retries);
}

/** Marks a Job with why it is stopped, in the same patch that stops it. */
export async function stopJob(
  api: Api,
  job: LiveJob,
  target: KillTarget,
  spec: object,
  retries: RetryOptions,
): Promise<void> {
  const change = { metadata: { annotations: { [KILLED_ANNOTATION]: target } }, spec };
  await withSetupAdvice(job.metadata.namespace, unlessAbsent(patchJob(api, job, change, retries)));
}

/** Why the Job cannot create its next pod. Only its events tell, and it keeps trying for ever. */
export async function refusalOfAttempt(
  api: Api,
  job: LiveJob,
  retries: RetryOptions,
): Promise<Finding | undefined> {
  const events = await unlessForbidden(listEvents(api, job, retries)) ?? [];
  const timeOf = (event: { lastTimestamp?: Date }): number => millis(event.lastTimestamp) ?? 0;
  const latest = events.sort((left, right) => timeOf(left) - timeOf(right)).at(-1);
  if (latest?.reason !== "FailedCreate" || !latest.message) return undefined;
  const overQuota = latest.message.includes("exceeded quota");
  // Each try names another pod, and would read as another problem.
  const why = latest.message.replace(/^.*?" is \w+: /, "");
  return asFinding(runOf(job).driver_pod, {
    code: overQuota ? "insufficient_resources" : "permission_denied",
    cause: "attempt_refused",
    reason: latest.reason,
    severity: overQuota ? "warning" : "error",
    message: `Kubernetes cannot create the driver: ${why}`,
    suggestion: overQuota ? "Raise the quota, or free it" : "Change the job, or the namespace",
    advice: { action: "doctor", namespace: job.metadata.namespace },
  });
}
