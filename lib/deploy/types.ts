import type { CallOptions } from "../kube/requests.ts";
import type { BudgetLimits } from "../plan/budget.ts";
import type { Change } from "../plan/diff.ts";
import type { JobHealth } from "../model/schedule/job-health.ts";
import type { EventHandler } from "../runs/events.ts";
import type { RunReport, WaitOptions } from "../runs/wait/types.ts";
import type { Origin, Run, RunSummary } from "../model/types.ts";

/** A job that Kubernetes starts by itself. */
export interface DeployedJob extends JobHealth {
  /** Its namespace. */
  namespace: string;
  /** The job's name, which its CronJob has too. */
  name: string;
  /** Its cron text, or null with `restart: always`. */
  schedule: string | null;
  /** The zone of that schedule. */
  time_zone: string | null;
  /** What a new run of that schedule does if another is active. */
  concurrency: "forbid" | "allow" | "replace" | null;
  /**
   * An `incomplete` one was left by an interrupted deploy, and starts nothing. The runs of a `broken`
   * one cannot start. Deploying again repairs both. A `paused` one was paused by a person, and a
   * `suspended` one by its file.
   */
  state: "active" | "paused" | "suspended" | "incomplete" | "broken" | "removing";
  /** Null if it was applied as manifests, or deployed before origins were noted. */
  origin: Origin | null;
  /** The objects that a `broken` job has lost, such as `Secret NAME` or `ConfigMap NAME`. */
  missing: string[];
  /** When a scheduled job is next due, with its zone's offset. */
  next_time: string | null;
  /** The outcome of the latest run that has ended; `Unknown` if that was not kept. */
  last_status: "Succeeded" | "Failed" | "Unknown" | null;
  /** That run, if it was kept. */
  last_run: RunSummary | null;
  /** The latest runs that have ended and were kept, at most 10, oldest first. */
  recent_runs: RunSummary[];
  /** The runs that have not ended. */
  active_runs: RunSummary[];
}

/** A deployed job whose repository is known. */
export interface FoundJob {
  /** Its namespace. */
  namespace: string;
  /** Its name. */
  name: string;
  /** Where it came from. */
  origin: Origin;
}

/** Options of a deploy. */
export interface DeployOptions extends CallOptions {
  /** Says what would change, and changes nothing. */
  dry_run?: "server";
  /** Refuses a job whose run could request more than this. */
  budget?: BudgetLimits;
  /** Takes warnings and progress. */
  on_event?: EventHandler;
}

/** What a deploy did. */
export interface DeployReport {
  /** The job's namespace. */
  namespace: string;
  /** The job's name. */
  name: string;
  /** What became of it, or in a dry run would. */
  action: "created" | "updated" | "unchanged";
  /** What differs from the version that was deployed. Values are redacted as in a plan. */
  changes: Change[];
  /** The always-on runs that were stopped to make way for this version. */
  replaced_runs: Run[];
  /** Whether someone had paused the job, which stays paused. */
  paused: boolean;
  /** The params that every run gets with the same value. Values are redacted as in a plan. */
  fixed_params: Record<string, string>;
  /** When a scheduled job is next due. */
  next_time: string | null;
  /** Whether the server was only asked. */
  dry_run: boolean;
  /** The kubeconfig context that was used. */
  context: string;
  /** The API server that was used. */
  server: string;
}

/** Options of running the times that a deployed job has missed. */
export interface RunMissedOptions extends WaitOptions {
  /** The job's namespace; the client's unless given. */
  namespace?: string;
}

/** Options of running a deployed job. Those of a wait count only with `wait` or `logs`. */
export interface RunJobOptions extends RunMissedOptions {
  /**
   * The time to run for, such as `2027-01-31T04:30`, in the schedule's zone unless it has an offset.
   * A day stands for the one scheduled time on it. It is the present minute unless given.
   */
  at?: string;
  /** Runs the time `at` even if it has succeeded, or may have. */
  rerun?: boolean;
  /** Waits for the run's turn and for its end. Without it, a run that `forbid` holds up is refused. */
  wait?: boolean;
}

/** A run of a deployed job that was asked for by hand. */
export interface JobRunReport extends RunReport {
  /** The job's name. */
  name: string;
  /** The time that it runs for, with the offset of the schedule's zone. */
  scheduled_time: string;
  /** Its params, except those that hold a credential. */
  params: Record<string, string> | null;
  /** Whether a run for that time had already been started, by Kubernetes or by someone else. */
  attached: boolean;
}

/** Options of a pause or a resume. */
export interface PauseOptions extends CallOptions {
  /** The job's namespace; the client's unless given. */
  namespace?: string;
  /** Takes warnings and progress. */
  on_event?: EventHandler;
}

/** What a pause or a resume did. */
export interface PauseReport {
  /** The job's namespace. */
  namespace: string;
  /** The job's name. */
  name: string;
  /** What became of it. */
  action: "paused" | "resumed" | "unchanged";
  /** The always-on runs that a pause stopped. */
  stopped_runs: Run[];
  /** The runs that go on. */
  active_runs: RunSummary[];
  /** The scheduled times that never ran, among them those of a pause. */
  missed_times: string[];
  /** When a scheduled job is next due. */
  next_time: string | null;
}
