import type { Prices } from "../../analysis/types.ts";
import type { CallOptions } from "../../kube/requests.ts";
import type { HistoryKind, Origin, RunSummary } from "../../model/types.ts";

/** Options of a job's history. */
export interface JobHistoryOptions extends CallOptions, Prices {
  /** The client's namespace unless given. */
  namespace?: string;
  /** Only runs that ended at or after this time, or this many seconds ago. */
  since?: Date | number;
  /** How many of the latest runs to give; 60 unless given. */
  limit?: number;
}

/** A run that has ended, and what all its attempts requested. */
export interface PastRun extends RunSummary {
  /** From the start of its first driver to its end. */
  duration_seconds: number | null;
  /** How many attempts it had. */
  attempts: number;
  /** Why it failed, as a finding's `cause`. */
  cause: string | null;
  /** The bytes that its tasks read. Only a recording has this. */
  input_bytes: number | null;
  /** Requested cores times hours. */
  core_hours: number | null;
  /** Requested GiB times hours. */
  gib_hours: number | null;
  /** Whether the executors' part is an estimate, because the run has no recording. */
  is_estimate: boolean;
  /** The cost of the cores and the memory, at the prices given. */
  cost: number | null;
  /** For a run of a deployed job, the deploy that it came from. */
  origin: Origin | null;
  /** Whether an earlier run of the list came from another deploy, and none from this one. */
  is_first_of_deploy: boolean;
}

/** A point from which a job's runs took longer, by more than noise and their input explain. */
export interface Slowdown {
  /** The job's name. */
  job: string;
  /** The first of the slower runs. */
  run: RunSummary;
  /** The median duration of the runs before it. */
  before_seconds: number;
  /** The median duration of that run and the next ones. */
  after_seconds: number;
  /** The deploy that came before that run. Null if the job is submitted, and not deployed. */
  deploy: Origin | null;
  /** How many runs that deploy had had before. Null if it is older than the runs examined. */
  runs_since_deploy: number | null;
}

/** A job's latest runs. */
export interface JobHistory {
  /** The job's namespace. */
  namespace: string;
  /** The job's name. */
  name: string;
  /** Where the runs were read. */
  from_history: HistoryKind;
  /** Oldest first. */
  runs: PastRun[];
  /** Whether earlier runs were left out because of the limit. */
  is_cut: boolean;
  /** Oldest first. */
  slowdowns: Slowdown[];
}

/** Options of summing usage. */
export interface UsageOptions extends CallOptions, Prices {
  /** Only runs that ended at or after this time, or this many seconds ago; 30 days unless given. */
  since?: Date | number;
  /** Groups the runs by this label of their drivers, in place of their job. */
  by_label?: string;
}

/** Requested resources over time, and their price. */
export interface Amounts {
  /** Cores times hours. */
  core_hours: number;
  /** GiB times hours. */
  gib_hours: number;
  /** The cost of the cores and the memory, at the prices given. */
  cost: number | null;
}

/** What some runs requested together. */
export interface UsageSum extends Amounts {
  /** How many runs ended. */
  runs: number;
  /** How many of them failed. */
  failed: number;
  /** Whether the executors of some runs are an estimate, because those runs have no recording. */
  is_estimate: boolean;
  /** What it would have saved to size each recorded run for itself. Null if none was recorded. */
  saving: Amounts | null;
}

/** The runs of one job, or those with one value of a label. */
export interface UsageGroup extends UsageSum {
  /** Their namespace. */
  namespace: string;
  /** The job's name or the label's value. Null stands for all runs that no other group has. */
  name: string | null;
}

/** What the runs of a period requested. */
export interface Usage {
  /** Where the runs were read. */
  from_history: HistoryKind;
  /** The start of the period, which is the whole hour at or before the time that was given. */
  since: string;
  /** The label that the groups are by, or null if they are jobs. */
  by_label: string | null;
  /** All runs together. */
  total: UsageSum;
  /** The largest saving first, and then the largest request. */
  groups: UsageGroup[];
  /** Whether the smallest groups were left out, because a namespace has over 1,000. */
  is_cut: boolean;
  /** Each day (in UTC) on which a run ended, oldest first. */
  days: (UsageSum & { date: string })[];
}
