// The one model of a run. Only the `from-*.ts` files know whether it was read from a pod, from a Job
// or from a key record.
import type { Api } from "../kube/api.ts";
import type { CallOptions, Deletion } from "../kube/requests.ts";
import type { RetryOptions } from "../kube/retry.ts";
import type { LiveJob, LivePod } from "../pod/types.ts";
import type { KillTarget } from "./driver.ts";
import type { Finding } from "./finding.ts";
import type { Origin, RunSummary, StopAction } from "./types.ts";

/** What was known of a run when it was read, and how to act on it. */
export interface SparkRun {
  /** Its identity, outcome and times. A run has failed only once no attempt is to come. */
  summary: RunSummary;
  /** The attempts that are still known, oldest first. */
  attempts: Attempt[];
  /** The driver pod of the latest attempt, while that pod exists. */
  driver?: LivePod;
  /** The findings that are known without a look at a driver pod. */
  findings: Finding[];
  /** The labels of its drivers. */
  labels: Record<string, string>;
  /** For a run of a deployed job, the deploy that it came from. */
  origin?: Origin | null;
  /** The ID of its run key, which its reruns share. */
  keyId?: string;
  /** Its run key, safe to print. Only a key record has it. */
  key?: string | null;
  /** What tells a repeated submit under its key from another job, as it was stored. */
  fingerprint?: string;
  /** For a Spark Connect server, whose it is. */
  serverOf?: string;
  /** Set for a run with retries or a schedule, whose attempts have IDs of their own. */
  retries?: Retries;
  /** Set when this is one attempt, read by itself: the UID of the run that it belongs to. */
  parentUid?: string;
  /** Whether it only has the labels of a driver, and belongs to another tool. */
  isForeign?: boolean;
  /** Whether its submit still holds it back. */
  isGated?: boolean;
  /** Whether it is being deleted. */
  isDeleting?: boolean;
  /** Whether it was told to stop or its driver has exited, so that its end is near or past. */
  isStopping?: boolean;
  /** What a kill or a deploy has asked to stop. */
  killTarget?: KillTarget;
  /** Whether none of its containers runs, and none will start. A sidecar can outlive the outcome. */
  isOver: boolean;

  /** Reads this very run again. Resolves to nothing if it has gone. */
  reread(api: Api, retries: RetryOptions): Promise<SparkRun | undefined>;
  /** Stops it and its retries, and keeps its pods if it can. */
  kill(api: Api, options: KillOptions): Promise<Killed>;
  /** Deletes all of it but its key record. This function keeps no pod in memory. */
  remove: Remove;
}

/** One driver pod of a run. */
export interface Attempt {
  /** Its identity, outcome and times. */
  summary: RunSummary;
  /** Set while the pod exists. Logs, executors and evidence are found through it. */
  driver?: LivePod;
}

export interface Retries {
  /** How many attempts may follow the first. */
  limit: number;
  /** Whether an evicted or preempted attempt does not count against the limit. */
  ignoresEvictions: boolean;
  /** Whether another attempt follows if the latest one has failed. */
  hasMore: boolean;
  /** Whether Kubernetes takes the run for a success, as it does if a stopped driver exits 0. */
  isComplete: boolean;
  /** Whether Kubernetes was told to start no attempt for now. */
  isSuspended: boolean;
  /** Asks why the next attempt cannot be created, if it cannot. */
  findRefusal(api: Api, retries: RetryOptions): Promise<Finding | undefined>;
}

/** A run whose objects are in the cluster. */
export interface LiveRun<Owner = LivePod | LiveJob> extends SparkRun {
  /** The object that owns all others. It is for code that creates objects, and tells no state. */
  root: Owner;
  attempts: Required<Attempt>[];
  reread(api: Api, retries: RetryOptions): Promise<LiveRun<Owner> | undefined>;
  /** Removes the submit's gate and no other. It is safe to repeat. */
  release(api: Api, retries: RetryOptions): Promise<LiveRun<Owner>>;
  /** The run as it will end, if it has an outcome or if a stop has already decided one. */
  asEnded(): LiveRun<Owner> | undefined;
}

export function isLive(run: SparkRun): run is LiveRun {
  return "root" in run;
}

export interface KillOptions extends CallOptions {
  /** Why the run is killed. The kill erases the evidence, so the driver pod keeps this. */
  cause?: Finding;
}

export interface Killed<Ended = SparkRun> {
  action: StopAction;
  /** The run as it ended, if the kill had to delete the pod that would have told its outcome. */
  deleted?: Ended;
}

/** `changed` means that the run was kept, because it had changed or a later run had its name. */
export type Remove = (
  api: Api,
  retries: RetryOptions,
  how?: Pick<Deletion, "force" | "unchanged">,
) => Promise<"deleted" | "absent" | "changed">;
