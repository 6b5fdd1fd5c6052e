/** Names a run. A {@link Run} is one, and then never matches a later run with the same ID. */
export interface RunSelector {
  /** The namespace to look in. */
  namespace: string;
  /** The run's ID, or the name of its driver pod. */
  app_id: string;
  /** When given, the driver pod must have this UID. */
  driver_uid?: string;
}

/** How the application fared, which the phase of its pod does not always tell. */
export type RunStatus = "Pending" | "Running" | "Succeeded" | "Failed" | "Unknown";

/** What the driver pod says about its run. */
export interface RunSummary extends Run {
  /** For one attempt of a run with retries or a schedule, the ID of that run. */
  attempt_of?: string;
  /** The outcome so far. */
  status: RunStatus;
  /** Kubernetes' phase of the driver pod. */
  pod_phase: string;
  /** One word for why it failed or waits, such as `OOMKilled`, `Killed` or `Unschedulable`. */
  reason: string | null;
  /** The driver container's exit code, once it has one. */
  exit_code: number | null;
  /** When the driver pod was created. */
  created_at: string;
  /** When the driver container started. */
  started_at: string | null;
  /** When the run ended. */
  finished_at: string | null;
}

/** One executor pod. */
export interface Executor {
  /** The number that Spark gave it. */
  id: string;
  /** The name of the pod. */
  name: string;
  /** Kubernetes' phase of the pod. */
  phase: string;
  /** One word for why it failed or waits. */
  reason: string | null;
  /** The node that it was given. */
  node: string | null;
}

/** A run with its executors. */
export interface RunDetails extends RunSummary {
  /** The executor pods that exist now. */
  executors: Executor[];
  /** For a run with retries or a schedule, the attempts whose pods exist, oldest first. */
  attempts?: RunSummary[];
}

/** The identity of one run. A receipt holds exactly this. */
export interface Run {
  /** The namespace of the run's objects. */
  namespace: string;
  /** The run's ID, which is also the name of its Service or Job. */
  app_id: string;
  /** The name of the driver pod, or `job/ID` for a run whose attempts each have one. */
  driver_pod: string;
  /** The UID of that pod or Job, which no later one of its name shares. */
  driver_uid: string;
}

/**
 * What a request to stop a run did. `killed` keeps the pod and its log; `sidecars_killed` leaves the
 * outcome of a driver that had ended; `deleted` is also the kill of a driver that no node could stop;
 * `none` found the run already ended.
 */
export type StopAction = "killed" | "sidecars_killed" | "deleted" | "none";
