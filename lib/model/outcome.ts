import {
  allStatuses,
  condition,
  failedInitContainer,
  isTerminal,
  millis,
  phaseOf,
  waitingReason,
} from "../kube/pod-status.ts";
import { SERVING_ANNOTATION } from "../job/server.ts";
import { EVICTION_CONDITIONS } from "../pod/eviction.ts";
import type { LiveJob, LivePod, V1Pod } from "../pod/types.ts";
import {
  annotation,
  driverState,
  hasStarted,
  isGated,
  jobOwning,
  killTarget,
  liveSidecars,
  runOf,
} from "./driver.ts";
import { valuesOf } from "./run-values.ts";
import type { RunStatus, RunSummary } from "./types.ts";

/** How a run or an attempt is doing, or has ended. */
export interface Outcome {
  status: RunStatus;
  reason: string | null;
}

/** An always-on driver that ran until a new version took its place. */
export const REDEPLOYED = { status: "Succeeded", reason: "Redeployed" } as const;
const PAUSED = { status: "Succeeded", reason: "Paused" } as const;

/** The outcome of an always-on driver that was stopped on purpose, which is no failure. */
export function retirementOf(
  root: LivePod | LiveJob,
): typeof REDEPLOYED | typeof PAUSED | undefined {
  const target = killTarget(root);
  return target === "version" ? REDEPLOYED : target === "pause" ? PAUSED : undefined;
}

/**
 * Whether a failure needs nobody, because whoever killed the run knows of it. A submit that gives up
 * kills its run too, but leaves another cause. A deleted pod may be an accident.
 */
export function wasStoppedOnPurpose({ reason }: Outcome, cause?: string | null): boolean {
  return reason === "Killed" && (cause ?? "killed") === "killed";
}

/** Whether it counts as a success only because it was replaced or paused. */
export function wasRetired({ reason }: Outcome): boolean {
  return reason === REDEPLOYED.reason || reason === PAUSED.reason;
}

/** For a Spark Connect server that has served, these ends are successes, under these names. */
const SERVER_ENDS: Record<string, string | undefined> = {
  DeadlineExceeded: "Expired",
  Killed: "Stopped",
  Deleted: "Stopped",
};

/** Something from outside that ends a driver, and the earliest time at which it can have. */
interface Stop {
  reason: string;
  at: number;
}

/**
 * The kubelet reports a container's exit first, and a deadline or an eviction only with the pod's
 * last status. So an exit code counts once the pod has ended, or once only sidecars keep it alive.
 */
export function outcomeOf(pod: LivePod): Outcome {
  const exited = driverState(pod).terminated !== undefined;
  if (isTerminal(pod) || (exited && liveSidecars(pod).length > 0)) return verdict(pod);
  const stopping = stopReason(pod) ?? null;
  if (phaseOf(pod) === "Unknown") return { status: "Unknown", reason: stopping };
  if (hasStarted(pod)) return { status: "Running", reason: stopping };
  const waiting = isGated(pod) ? "SubmissionIncomplete" : waitingReason(pod);
  return { status: "Pending", reason: stopping ?? waiting ?? null };
}

export function isFinal({ status }: Outcome): boolean {
  return status === "Succeeded" || status === "Failed";
}

/** The outcome, taking the pod's present status as final. */
export function verdict(pod: LivePod): Outcome {
  const exit = driverState(pod).terminated;
  const reason = stopReason(pod) ?? (failedInitContainer(pod) && "InitContainerFailed");
  const retired = retirementOf(pod);
  if (retired) return retired;
  const meant = reason && annotation(pod, SERVING_ANNOTATION) && SERVER_ENDS[reason];
  if (meant) return { status: "Succeeded", reason: meant };
  if (reason) return { status: "Failed", reason };
  if (exit?.exitCode === 0) return { status: "Succeeded", reason: null };
  return { status: "Failed", reason: exit?.reason ?? "Error" };
}

/** The stop that reached the driver before it ended by itself, or within the same second. */
export function stopReason(pod: LivePod): string | undefined {
  const finishedAt = millis(driverState(pod).terminated?.finishedAt) || Infinity;
  const stops = [kill(pod), disruption(pod), deletion(pod), deadline(pod)];
  return stops.find((stop) => stop && stop.at <= finishedAt)?.reason;
}

function kill(pod: LivePod): Stop | undefined {
  const retired = retirementOf(pod);
  if (retired) return { reason: retired.reason, at: -Infinity };
  // The kubelet fails every pod that it stops for a deadline, so this pod had ended by then.
  if (killTarget(pod) !== "driver" || phaseOf(pod) === "Succeeded") return undefined;
  return { reason: "Killed", at: -Infinity };
}

function deadline(pod: LivePod): Stop | undefined {
  if (killTarget(pod) || phaseOf(pod) === "Succeeded") return undefined;
  const reason = "DeadlineExceeded";
  const startedAt = millis(pod.status?.startTime);
  const seconds = pod.spec?.activeDeadlineSeconds;
  const at = startedAt && seconds ? startedAt + seconds * 1000 : undefined;
  if (pod.status?.reason === reason) return { reason, at: at ?? -Infinity };
  return at && driverState(pod).terminated?.finishedAt ? { reason, at } : undefined;
}

/** The node's own doing: pressure, shutdown, or a refusal to admit the pod. */
function disruption(pod: LivePod): Stop | undefined {
  const reason = pod.status?.reason;
  if (!reason || reason === "DeadlineExceeded" || !isTerminal(pod)) return undefined;
  const reportedAt = millis(condition(pod, "DisruptionTarget")?.lastTransitionTime) ?? -Infinity;
  return { reason, at: reportedAt - gracePeriodMs(pod) };
}

function deletion(pod: LivePod): Stop | undefined {
  const { deletionTimestamp, deletionGracePeriodSeconds: seconds } = pod.metadata;
  if (!deletionTimestamp) return undefined;
  const deletedAt = new Date(deletionTimestamp).getTime();
  const graceMs = seconds ? seconds * 1000 : isByKubelet(pod, deletedAt) ? gracePeriodMs(pod) : 0;
  const evicted = EVICTION_CONDITIONS.some((type) => condition(pod, type)?.status === "True");
  return { reason: evicted ? "Evicted" : "Deleted", at: deletedAt - graceMs };
}

const KUBELET_DELETES_WITHIN_MS = 5000;

/**
 * A delete has no grace period in two cases: the pod had already ended, or the kubelet has stopped
 * it and deleted it once more, which overwrites the time of the first delete.
 */
function isByKubelet(pod: LivePod, deletedAt: number): boolean {
  const { generation = 0 } = pod.metadata;
  // From Kubernetes 1.34 on, the status says whether the kubelet has seen the delete.
  const observed = pod.status?.observedGeneration;
  if (observed !== undefined && observed < generation) return false;
  return deletedAt - lastChange(pod) <= KUBELET_DELETES_WITHIN_MS;
}

export function gracePeriodMs(pod: V1Pod): number {
  return (pod.spec?.terminationGracePeriodSeconds ?? 30) * 1000;
}

export function summarize(pod: LivePod, outcome: Outcome = outcomeOf(pod)): RunSummary {
  const { running, terminated } = driverState(pod);
  return {
    ...runOf(pod),
    attempt_of: jobOwning(pod)?.name,
    ...outcome,
    pod_phase: phaseOf(pod),
    // The kubelet makes up a code for a container that it never started.
    exit_code: terminated?.reason === "ContainerStatusUnknown"
      ? null
      : terminated?.exitCode ?? null,
    created_at: String(pod.metadata.creationTimestamp),
    started_at: timestamp(millis((running ?? terminated)?.startedAt)),
    finished_at: isFinal(outcome) ? timestamp(finishTime(pod)) : null,
    ...valuesOf(pod),
  };
}

/** A driver that never ran has no finish of its own, so the pod's last change stands in. */
function finishTime(pod: LivePod): number {
  return millis(driverState(pod).terminated?.finishedAt) || lastChange(pod);
}

function lastChange(pod: LivePod): number {
  const changes = [
    pod.status?.startTime ?? pod.metadata.creationTimestamp,
    ...allStatuses(pod).map(({ state }) => state?.terminated?.finishedAt),
    ...(pod.status?.conditions ?? []).map(({ lastTransitionTime }) => lastTransitionTime),
  ];
  return Math.max(...changes.map((time) => millis(time) ?? 0));
}

export function timestamp(time: number | undefined): string | null {
  return time ? new Date(time).toISOString().replace(".000Z", "Z") : null;
}

/** The seconds for which a driver has run. */
export function durationOf({ started_at, finished_at, status }: RunSummary): number | null {
  if (!started_at || (!finished_at && status !== "Running")) return null;
  const end = finished_at ? Date.parse(finished_at) : Date.now();
  return Math.max(0, Math.floor((end - Date.parse(started_at)) / 1000));
}
