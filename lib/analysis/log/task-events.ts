// Task events are nearly all of a log, and most of each is accumulables that nothing here needs. So
// the usual line is searched, and only another is parsed as JSON.
import { mapValues } from "../../support/data.ts";

// deno-lint-ignore no-explicit-any
export type Json = any;

/** The path of each task metric, in the order in which Spark writes them. */
const TASK_METRICS = {
  deserializeMs: ["Executor Deserialize Time"],
  runMs: ["Executor Run Time"],
  peakExecution: ["Peak Execution Memory"],
  resultBytes: ["Result Size"],
  gcMs: ["JVM GC Time"],
  memorySpill: ["Memory Bytes Spilled"],
  diskSpill: ["Disk Bytes Spilled"],
  shuffleRecords: ["Shuffle Read Metrics", "Total Records Read"],
  shuffleWrite: ["Shuffle Write Metrics", "Shuffle Bytes Written"],
  input: ["Input Metrics", "Bytes Read"],
} as const;

/** The path of each peak metric of a process. Sizes are in bytes. */
const PROCESS_METRICS = {
  heap: "JVMHeapMemory",
  nonHeap: "JVMOffHeapMemory",
  execution: "OnHeapExecutionMemory",
  storage: "OnHeapStorageMemory",
  unified: "OnHeapUnifiedMemory",
  offHeapUnified: "OffHeapUnifiedMemory",
  direct: "DirectPoolMemory",
  jvmRss: "ProcessTreeJVMRSSMemory",
  pythonRss: "ProcessTreePythonRSSMemory",
  otherRss: "ProcessTreeOtherRSSMemory",
  minorGcs: "MinorGCCount",
  minorGcMs: "MinorGCTime",
  majorGcs: "MajorGCCount",
} as const;

export type TaskMetrics = Record<keyof typeof TASK_METRICS, number>;
export type Peaks = Record<keyof typeof PROCESS_METRICS, number>;

export interface TaskEvent {
  stage: number;
  attempt: number;
  id: number;
  executor: string;
  launch: number;
  finish: number;
  /** Spark's word for how it ended, such as `Success`. */
  reason?: string;
  /** The text of the task's failure. */
  failure?: string;
  /** In a large recording, how many tasks it sums up, and the sum of their durations. */
  folded?: { tasks: number; duration: number };
  metrics?: TaskMetrics;
  /** The peaks of the task's executor while the task ran, if they were polled. */
  peaks?: Peaks;
}

/** 0 for a field that this version of Spark does not write. */
export function numberOf(value: unknown): number {
  if (!Number.isFinite(value ?? 0)) throw new TypeError("no number");
  return (value ?? 0) as number;
}

function metricsBy(read: (path: readonly string[]) => number): TaskMetrics {
  const entries = Object.entries(TASK_METRICS).map(([name, path]) => [name, read(path)]);
  return Object.fromEntries(entries);
}

/** Spark writes zeros for a process that it did not poll. */
export function peaksOf(metrics: Json): Peaks | undefined {
  if (!(metrics?.JVMHeapMemory > 0)) return undefined;
  const entries = Object.entries(PROCESS_METRICS).map((
    [name, key],
  ) => [name, numberOf(metrics[key])]);
  return Object.fromEntries(entries);
}

export function parseTaskEvent(event: Json): TaskEvent {
  const { "Task Info": info, "Task End Reason": end, "Task Metrics": metrics } = event;
  return {
    stage: numberOf(event["Stage ID"]),
    attempt: numberOf(event["Stage Attempt ID"]),
    id: numberOf(info["Task ID"]),
    executor: String(info["Executor ID"]),
    launch: numberOf(info["Launch Time"]),
    finish: numberOf(info["Finish Time"]),
    reason: end?.Reason,
    failure: [end?.["Class Name"], end?.Description, end?.["Loss Reason"]].filter(Boolean).join(
      ": ",
    ),
    folded: event["Folded Tasks"] &&
      { tasks: numberOf(event["Folded Tasks"]), duration: numberOf(event["Folded Duration"]) },
    metrics: metrics && metricsBy((path) => numberOf(path.reduce((it, key) => it?.[key], metrics))),
    peaks: peaksOf(event["Task Executor Metrics"]),
  };
}

const USUAL_HEAD = new RegExp(
  '^\\{"Event":"SparkListenerTask(?:Start|End)","Stage ID":(\\d+),"Stage Attempt ID":(\\d+),' +
    '(?:"Task Type":"\\w+","Task End Reason":\\{"Reason":"(Success)"\\},)?' +
    '"Task Info":\\{"Task ID":(\\d+),"Index":\\d+,"Attempt":\\d+,(?:"Partition ID":-?\\d+,)?' +
    '"Launch Time":(\\d+),"Executor ID":"([\\w-]{1,12})","Host":"[^"]*","Locality":"\\w+",' +
    '"Speculative":\\w+,"Getting Result Time":\\d+,"Finish Time":(\\d+),',
);

/** Undefined unless the line is a start or a success, just as Spark writes it. */
export function scanTaskEvent(line: string): TaskEvent | undefined {
  const head = USUAL_HEAD.exec(line);
  if (!head || !line.endsWith("}}")) return undefined;
  const task: TaskEvent = {
    stage: +head[1],
    attempt: +head[2],
    id: +head[4],
    executor: head[6],
    launch: +head[5],
    finish: +head[7],
    reason: head[3],
    metrics: undefined,
    peaks: undefined,
  };
  if (!task.reason) return line.startsWith("Start", 27) ? task : undefined;
  const tail = line.indexOf(']},"Task ', head[0].length);
  const metrics = line.indexOf('},"Task Metrics":{', tail);
  if (tail < 0 || metrics < 0) return undefined;
  const wasPolled = metrics > tail + 1 &&
    !line.startsWith(']},"Task Executor Metrics":{"JVMHeapMemory":0,', tail);
  const fields = new Fields(line, tail);
  if (wasPolled) {
    task.peaks = {} as Peaks;
    for (const [name, key] of PROCESS_KEYS) task.peaks[name] = fields.next(key);
  } else fields.at = metrics;
  task.metrics = mapValues(
    TASK_KEYS,
    (key, name) => fields.next(key, name === "peakExecution"),
  ) as TaskMetrics;
  return fields.areUsual ? task : undefined;
}

/** The text before each field's value. A first letter is rarer than a quote, and so found sooner. */
const TASK_KEYS = mapValues(TASK_METRICS, (path) => `${path.at(-1)}":`);
const PROCESS_KEYS = Object.entries(PROCESS_METRICS)
  .map(([name, key]) => [name as keyof Peaks, `${key}":`] as const);

/** Reads whole numbers from a line, each after the one before. */
class Fields {
  at: number;
  areUsual = true;
  readonly #line: string;

  constructor(line: string, at: number) {
    this.#line = line;
    this.at = at;
  }

  /** `isNew` marks a field that Spark 2 lacks. */
  next(key: string, isNew = false): number {
    const line = this.#line;
    let at = line.indexOf(key, this.at);
    if (at < 0) {
      this.areUsual &&= isNew;
      return 0;
    }
    let value = 0;
    at += key.length;
    for (let digit; (digit = line.charCodeAt(at) - 48) >= 0 && digit <= 9; at++) {
      value = value * 10 + digit;
    }
    this.areUsual &&= line[at] === "," || line[at] === "}";
    this.at = at;
    return value;
  }
}
