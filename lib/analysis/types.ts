// What an analysis gives: plain data. A figure that was not measured is null, never 0. Fields that
// end in `start_ms` or `end_ms` count from the start of the run.

/** What resources cost, in any one currency. */
export interface Prices {
  /** The price of one core for one hour. */
  cpu_price?: number;
  /** The price of one GiB for one hour. */
  memory_price?: number;
}

/** Sums over every attempt of every stage, as Spark's History Server has them. */
export interface TaskTotals {
  /** Tasks that succeeded. */
  tasks: number;
  /** Tasks that failed. Killed tasks do not count. */
  failed_tasks: number;
  /** The time that executors spent running tasks. */
  run_time_ms: number;
  /** Bytes read from sources. */
  input_bytes: number;
  /** Bytes written for shuffles. */
  shuffle_write_bytes: number;
  /** Bytes spilled to disk. */
  disk_spill_bytes: number;
}

/** Where the time went. The three parts add up to the total. */
export interface TimeSplit {
  /** From the creation of the driver pod, or else the start of Spark, to the last that is known. */
  total_ms: number;
  /** Until the first executor was there or, from pods alone, until the driver started. */
  starting_ms: number;
  /** With no task running. */
  driver_ms: number | null;
  /** With at least one task running. */
  tasks_ms: number | null;
}

/** An amount that was reserved, and how much of it was used. */
export interface Use {
  /** What the pods requested. */
  requested: number | null;
  /** For cores, the time in tasks. For memory, each process's peak resident size over its life. */
  used: number | null;
}

/** What one role took. */
export interface RoleUsage {
  /** Cores times hours. */
  core_hours: Use;
  /** GiB times hours. */
  gib_hours: Use;
  /** The cost of the cores and the memory, at the prices given. */
  cost: Use;
}

/** The memory of the driver, or the most of any executor, in MiB. */
export interface MemoryUse {
  /** The JVM's heap. */
  heap_mib: number;
  /** The overhead beyond the heap. */
  overhead_mib: number;
  /** The fullest that the heap was seen, garbage included. */
  peak_heap_mib: number | null;
  /** An estimate of what was in use in the heap at one time. */
  live_heap_mib: number | null;
  /** An estimate of what the overhead had to hold: the JVM's own memory, and Python's. */
  outside_heap_mib: number | null;
  /** The most that its processes held in RAM. */
  peak_resident_mib: number | null;
}

/** When one executor worked on one stage. */
export interface StageSpan {
  /** The executor's ID. */
  executor: string;
  /** The launch of its first task. */
  start_ms: number;
  /** The end of its last task. */
  end_ms: number;
  /** How many task attempts it ran. */
  tasks: number;
}

/** One attempt of a stage. */
export interface StageReport extends TaskTotals {
  /** Spark's ID of the stage. */
  id: number;
  /** The attempt, from 0. */
  attempt: number;
  /** The line of code or the query that it came from. */
  call_site: string;
  /** How it ended, as far as the log goes. */
  status: "succeeded" | "failed" | "unfinished";
  /** When the stage was submitted. */
  start_ms: number;
  /** The time from its submission to its end. */
  duration_ms: number;
  /** The duration of its median task. */
  median_task_ms: number | null;
  /** The duration of its longest task. */
  longest_task_ms: number | null;
  /** Where it ran. */
  spans: StageSpan[];
}

/** One executor's life. */
export interface ExecutorReport {
  /** Spark's ID of the executor. */
  id: string;
  /** Its cores. */
  cores: number;
  /** When it joined. */
  start_ms: number;
  /** When it left, or the run ended. */
  end_ms: number;
  /** Why it left, if Spark did not ask it to. */
  lost: string | null;
}

/** The executors over time, in equal steps. Each list has one value for each step. */
export interface Timeline {
  /** The length of a step. */
  step_ms: number;
  /** The mean of the cores that executors had. */
  cores_held: number[];
  /** The mean of the cores that ran a task. */
  cores_busy: number[];
  /** The mean of the memory that executors requested. */
  memory_requested_mib: number[];
  /** The sum of the executors' latest resident peaks. */
  memory_used_mib: (number | null)[];
}

/** The time that a replay of the tasks gives for a number of cores. */
export interface ScalingPoint {
  /** The cores of all executors together. */
  cores: number;
  /** The whole run, as in {@link TimeSplit.total_ms}. */
  total_ms: number;
}

/** Something that made a run fail, or made it slow or wasteful. */
export interface PerformanceFinding {
  /** The kind. The codes are stable: scripts may branch on them. */
  code:
    | "failed"
    | "out_of_memory"
    | "lost_executors"
    | "skew"
    | "spill"
    | "gc"
    | "idle_executors"
    | "tiny_tasks";
  /** The stage where it was worst, if it is about one. */
  stage: number | null;
  /** What was measured. */
  evidence: string;
  /** What to change. */
  remedy: string;
}

/** What a run used, and why it took as long as it did. */
export interface UsageReport {
  /** Where the figures come from. Pods show only the driver's time and requests. */
  source: "event_log" | "recording" | "pods";
  /** Set if the run's pod is gone, and the figures were read from a history. */
  from_history?: "monitor" | "folder";
  /** The application. */
  application: {
    /** Spark's ID of it, or the run's. */
    id: string | null;
    /** Its name. */
    name: string | null;
    /** The version of Spark. */
    spark_version: string | null;
    /**
     * How it ended. From a log alone, `failed` means that its last Spark job failed. Otherwise it is
     * `ended`, because Spark also closes the log of a driver that crashed.
     */
    status: "succeeded" | "ended" | "failed" | "unfinished";
    /** The time from which all others count. */
    started_at: string;
  };
  /** Where the time went. */
  time: TimeSplit;
  /** The sums of its tasks. */
  totals: TaskTotals | null;
  /** Resources over time. */
  usage: { driver: RoleUsage; executors: RoleUsage };
  /** Memory at its peak; null for executors where there were none. */
  memory: { driver: MemoryUse; executor: MemoryUse | null };
  /** Every stage attempt, in the order of submission. */
  stages: StageReport[];
  /** Every executor. */
  executors: ExecutorReport[];
  /** Cores and memory over time. */
  timeline: Timeline | null;
  /** How long it would take with fewer or more cores. Empty if it failed or is unfinished. */
  scaling: ScalingPoint[];
  /** What to improve. */
  findings: PerformanceFinding[];
  /** What to ask for, going by this run alone and its own sizes. Only with the option `tune`. */
  tuning?: Tuning;
  /** What is missing from the figures, and why. */
  notes: string[];
}

/** The advice for one setting. */
export interface SettingAdvice {
  /** The setting, such as `executor_resources.memory`. */
  setting: string;
  /** Its value in the job; null if it has none. Sizes are in MiB. */
  current: number | null;
  /** The value to use, which may be the same. */
  advised: number | null;
  /** The reason for the advice. */
  reason: string;
  /** Whether the value stays as it is because too little was measured. */
  thin_evidence: boolean;
}

/** The time and the requests of a whole run. */
export interface RunEstimate {
  /** Its duration. */
  total_ms: number;
  /** Requested cores times hours. */
  core_hours: number;
  /** Requested GiB times hours. */
  gib_hours: number;
  /** The cost of the cores and the memory, at the prices given. */
  cost: number | null;
}

/** A fragment of a job's `spec`. */
export type TunedSettings = Record<string, Record<string, number | string>>;

/** How to run a job with no executors. */
export interface LocalModeAdvice {
  /** The fragment of `spec` that does it. */
  settings: {
    local_mode: true;
    driver_resources: { cpu: number; memory: number; memory_overhead: number };
  };
  /** The reason for the advice. */
  reason: string;
}

/** What a job should ask for. */
export interface Tuning {
  /** The settings to change, and no others. */
  settings: TunedSettings;
  /** Every setting that was weighed. */
  advice: SettingAdvice[];
  /** The longest successful run, with the job as it is and as advised; null without one. */
  prediction: { current: RunEstimate; advised: RunEstimate } | null;
  /** Set if the work is so small that the driver should do it alone. It is not in `settings`. */
  local_mode: LocalModeAdvice | null;
  /** The runs that the advice is based on, if none was named. */
  runs?: { app_id: string | null; from_history: UsageReport["from_history"] | null }[];
  /** What limits the advice. */
  notes: string[];
}
