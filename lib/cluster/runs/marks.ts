import type { V1Pod } from "../../pod/types.ts";

/** Holds a driver back until every other object of its run exists. */
export const SUBMITTING_GATE = "spark-on-k8s.io/submitting";

/** Random for each submission, so that a submitter knows its own pod after a lost reply. */
export const SUBMISSION_ANNOTATION = "spark-on-k8s.io/submission";

/** A hash of a keyed job, to tell a retry from another job. */
export const FINGERPRINT_ANNOTATION = "spark-on-k8s.io/fingerprint";

/** Shared by all attempts with one name and run key. */
export const RUN_KEY_LABEL = "spark-on-k8s.io/run-key";

/** Tells a kill from the deadline that carries it out. */
export const KILLED_ANNOTATION = "spark-on-k8s.io/killed";

/** The finding, as JSON, for which a submit gave a run up: killing the pod erases the evidence. */
export const CAUSE_ANNOTATION = "spark-on-k8s.io/cause";

/** `sidecars` when the driver had already ended, so that its outcome stands. */
export type KillTarget = "driver" | "sidecars";

export function isGated(pod: V1Pod): boolean {
  return pod.spec?.schedulingGates?.some(({ name }) => name === SUBMITTING_GATE) ?? false;
}

export function annotation(pod: V1Pod, key: string): string | undefined {
  return pod.metadata?.annotations?.[key];
}

export function killTarget(pod: V1Pod): KillTarget | undefined {
  return annotation(pod, KILLED_ANNOTATION) as KillTarget | undefined;
}
