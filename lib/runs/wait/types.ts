import type { CallOptions } from "../../kube/requests.ts";
import type { SparkOnK8SError } from "../../support/errors.ts";
import type { EventHandler } from "../events.ts";
import type { Finding } from "../../model/finding.ts";
import type { Run, RunStatus, StopAction } from "../../model/types.ts";

/** Options of a wait. Times are in seconds. */
export interface WaitOptions extends CallOptions {
  /** Stops waiting after this long. */
  timeout?: number;
  /** Gives up if the driver has not started after this long; 0 is no limit. */
  startup_timeout?: number;
  /** Gives up on an image that cannot be pulled or a missing reference; 120 unless given. */
  stall_timeout?: number;
  /** How long a sidecar may outlive the driver; 300 unless given. */
  sidecar_timeout?: number;
  /** How long a silent driver may outlive its Spark context; 300 unless given. */
  linger_timeout?: number;
  /** How often a driver that waits for a node or for executors is reported; 60 unless given. */
  report_interval?: number;
  /** Also passes on the driver's log. */
  logs?: boolean;
  /** Takes each event. If it throws or rejects, the call stops as it does for an abort. */
  on_event?: EventHandler;
}

/**
 * Why a wait ended. `failed` includes a driver that cannot start, and `unknown` means that the API
 * could not be asked, that the pod went unseen, or that the driver outlived Spark.
 */
export type Ending = "succeeded" | "failed" | "vanished" | "timeout" | "interrupted" | "unknown";

/** What is known of a run when a command is done with it. */
export interface RunReport {
  /** The namespace of the run. */
  namespace: string;
  /** Null when no run was found or left in the cluster. */
  run: Run | null;
  /** Why the wait ended; null when there was none. */
  ending: Ending | null;
  /** The outcome; null when it was not waited for. */
  status: RunStatus | null;
  /** Kubernetes' phase of the driver pod when it was last seen. */
  pod_phase: string | null;
  /** One word for why it failed or waits, such as `OOMKilled`. */
  reason: string | null;
  /** The driver container's exit code, once it has one. */
  exit_code: number | null;
  /** What was seen to be wrong, with the settings to change. */
  findings: Finding[];
  /** What a waiting submit did to a run that it gave up on. */
  stopped: StopAction | null;
  /** For a run with retries or a schedule, the attempts that the wait saw, oldest first. */
  attempts?: Run[];
  /** Null exactly when all went well. */
  error: SparkOnK8SError | null;
}

/** A report on a run that was found or created. */
export type KnownRunReport = RunReport & { run: Run };
