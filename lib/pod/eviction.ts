// How a pod shows that it was stopped to make room, and not for a fault of its own.
import type { V1PodSpec } from "./types.ts";

/** Kubernetes sets the first before it deletes a pod, and Kueue sets the second. */
export const EVICTION_CONDITIONS: readonly string[] = ["DisruptionTarget", "TerminationTarget"];

/** A Job's driver exits with this code if its pod was deleted without such a condition. */
export const PREEMPTED_EXIT_CODE = 213;

/** YuniKorn preempts with a plain delete, which leaves no condition. */
export function isPreemptedByDeletion(spec: V1PodSpec | undefined): boolean {
  return spec?.schedulerName === "yunikorn";
}
