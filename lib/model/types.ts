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
  /** Its params, with those that its schedule gave it, except those that hold a credential. */
  params: Record<string, string> | null;
  /** For a run of a scheduled job, the time that it was due at, in UTC. */
  scheduled_time: string | null;
  /** Set if the cluster no longer knows all this, and it was read from a history. */
  from_history?: HistoryKind;
}

/** Where a history is read: from the namespace's installed monitor, or from a folder. */
export type HistoryKind = "monitor" | "folder";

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

/** The deploy that last changed a job, and where that deploy took the job from. */
export interface Origin {
  /**
   * The host and path of the git remote, such as `github.com/acme/jobs`. With no remote, it is the
   * repository's folder and first commit. Null if the repository is not known.
   */
  repository: string | null;
  /** The job's file, from the top of the repository. Null outside a repository. */
  path: string | null;
  /** The full ID of the commit that was checked out. */
  commit: string | null;
  /** Whether the work tree had changes or new files. Null outside a repository. */
  dirty: boolean | null;
  /** Null for the base definition. Several profiles are joined by commas. */
  profile: string | null;
  /** Whether an override or a param chose the namespace, and not the job's files alone. */
  namespace_given: boolean;
  /** When that deploy happened, by the clock of the machine that made it. */
  deployed_at: string;
  /** The ID of the version. It stays the same if a deploy changes only the schedule or the origin. */
  version: string;
}
