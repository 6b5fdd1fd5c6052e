// What a history holds. These types are stored as JSON, and must open in every later version.
import type { ObservedRun } from "../../analysis/run.ts";
import type { AlertWishes } from "../../job/alerts.ts";
import type { Finding } from "../../model/finding.ts";
import type { Executor, Origin, RunSummary } from "../../model/types.ts";

/** Cores and GiB of memory. */
export interface Resources {
  cores: number;
  gib: number;
}

/**
 * A run, or one attempt of a run. A run without retries is one `pod`. A run with retries or a
 * schedule is a `job`, which is stored after each `attempt` that it had.
 */
export interface StoredRun {
  kind: "pod" | "attempt" | "job";
  /** A run that vanished unseen has the status `Unknown`, and no `finished_at`. */
  summary: RunSummary;
  /** The UID of the run, which all of its attempts share. */
  run_uid: string;
  /** The job's name. */
  job: string;
  labels: Record<string, string>;
  key_id: string | null;
  server_of: string | null;
  /** For a deployed job, the deploy that it is from. */
  origin: Origin | null;
  alerts: AlertWishes | null;
  /** What the driver and the executors that it starts with request together. */
  requested: Resources;
  /** How many attempts were seen. */
  attempts: number;
  /** The diagnosis, which for a `job` is that of its last attempt. Null until the run has ended. */
  diagnosis: StoredDiagnosis | null;
  /** The executors whose pods were left at the end. */
  executors: Executor[];
}

export interface StoredDiagnosis {
  /** Without the messages of exceptions, which are kept and dropped with the logs. */
  findings: Finding[];
  inspected_pods: number;
  inspected_events: number;
  incomplete: boolean;
}

/** What one driver pod and its executors took. */
export interface StoredUsage {
  /** Requested, and not used. */
  core_hours: number;
  gib_hours: number;
  /** Whether the executors' part is the number that they start with, times the driver's life. */
  is_estimate: boolean;
  input_bytes: number | null;
  /** What the advice from this run alone would save. Null without a recording. */
  saved_core_hours: number | null;
  saved_gib_hours: number | null;
}

export interface StoredLog {
  /** `driver`, or an executor's number. */
  source: string;
  /** The text, with credentials hidden. */
  gzip: Uint8Array;
  /** Says which lines are missing, if any are. */
  gap: string | null;
  /** In the driver's log, the message of each finding's exception, in the order of the findings. */
  exceptions?: (string | null)[];
}

/** What a report and tuning are made from, since both take options. */
export interface StoredObservation {
  observed: Omit<ObservedRun, "app">;
  /** The recording as a plain event log. `has_gaps` says that it lost detail. */
  recording: { gzip: Uint8Array; has_gaps: boolean } | null;
}

/** Where a history is. */
export type HistorySource =
  | { type: "folder"; folder: string }
  | { type: "monitor"; namespace: string };
