import { GIVEN_SIZES, namesOfSize } from "../spark/given-sizes.ts";
import { type Size, sizeAfterShortage } from "../spark/run-size.ts";
import { formatBytes, formatMs, formatShare } from "../support/amounts.ts";
import { MIB } from "../support/read-file.ts";
import { plural } from "../support/text.ts";
import {
  type Application,
  executorsOf,
  isDynamic,
  isLocal,
  LONG_TASK_MS,
  type Process,
  type Stage,
} from "./log/application.ts";
import { most, sum } from "./numbers.ts";
import { coreTime } from "./occupancy.ts";
import type { ObservedRun, Shortage } from "./run.ts";
import type { PerformanceFinding, StageReport } from "./types.ts";

type Rule = (app: Application, stages: readonly StageReport[]) => PerformanceFinding | undefined;

const PLANNED_REMOVAL =
  /killed by driver|idle|requested by driver|^Executor killed by user|shutdown|decommission|^Command exited with code 0/i;

/** Why an executor left, unless Spark let it go. */
export function lossOf({ removal }: Process): string | null {
  if (removal === undefined || PLANNED_REMOVAL.test(removal)) return null;
  return removal.slice(0, 160) || "no reason given";
}

/** The share of task time that went to collecting garbage. */
export function gcShare({ stages }: Application): number {
  return sum(stages, ({ sums }) => sums.gcMs) / (sum(stages, ({ sums }) => sums.runMs) || 1);
}

export const HIGH_GC_SHARE = 0.1;

function worst<Item>(stages: readonly Item[], by: (stage: Item) => number): Item | undefined {
  return stages.toSorted((left, right) => by(right) - by(left))[0];
}

function andOthers({ length }: readonly unknown[]): string {
  return length > 1 ? `; likewise in ${plural(length - 1, "more stage")}` : "";
}

function heapSetting(app: Application): string {
  const setting = `${isLocal(app) ? "driver" : "executor"}_resources.memory`;
  return namesOfSize(setting, app.conf.get(GIVEN_SIZES))[0];
}

const lostExecutors: Rule = (app) => {
  const executors = executorsOf(app);
  const lost = executors.filter(lossOf);
  return lost[0] && {
    code: "lost_executors",
    stage: null,
    evidence: `${lost.length} of ${plural(executors.length, "executor")} ${
      lost.length === 1 ? "was" : "were"
    } lost; executor ${lost[0].id}: ${lossOf(lost[0])}`,
    remedy: "Raise the memory if that ran out. If nodes were taken away, use on-demand nodes or " +
      "set spark.decommission.enabled",
  };
};

/** The most that loading classes, starting Python or connecting is taken to add to a first task. */
const WARM_UP_MS = 60_000;

/** The longest that a task worked. A first task may be warming up, unless it had more data. */
function longestWork({ longTasks, sums, tasks }: Stage): number {
  return most(longTasks, ({ ms, isFirst, metrics }) => {
    const hadMore = metrics && (["input", "shuffleRecords", "shuffleWrite"] as const)
      .some((key) => metrics[key] > 2 * (sums[key] - metrics[key]) / (tasks.launch.length - 1));
    return isFirst && !hadMore && ms < WARM_UP_MS ? 0 : ms;
  });
}

const skew: Rule = (app, stages) => {
  const skewed = app.stages.filter(({ id }) => id >= 0).flatMap((stage, index) => {
    const { id, tasks, duration_ms, median_task_ms: median } = stages[index];
    const longest = longestWork(stage);
    const isSkewed = median !== null && tasks > 2 && longest > 4 * median &&
      longest - median > Math.max(LONG_TASK_MS, duration_ms / 4);
    return isSkewed ? [{ id, longest, median }] : [];
  });
  const stage = worst(skewed, ({ longest, median }) => longest - median);
  return stage && {
    code: "skew",
    stage: stage.id,
    evidence: `A task of stage ${stage.id} worked for ${formatMs(stage.longest)}, ` +
      `and the median task took ${formatMs(stage.median)}${andOthers(skewed)}`,
    remedy: "Spread the frequent keys: salt them, broadcast the small side of the join, or lower " +
      "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes",
  };
};

const spill: Rule = (app, stages) => {
  const spilled = stages.filter(({ disk_spill_bytes }) => disk_spill_bytes >= MIB);
  const stage = worst(spilled, ({ disk_spill_bytes }) => disk_spill_bytes);
  return stage && {
    code: "spill",
    stage: stage.id,
    evidence: `Stage ${stage.id} spilled ${formatBytes(stage.disk_spill_bytes)} to disk in ` +
      `${plural(stage.tasks, "task")}${andOthers(spilled)}`,
    remedy: "Use more partitions (spark.sql.shuffle.partitions), or raise " + heapSetting(app),
  };
};

const gc: Rule = (app) => {
  const ms = sum(app.stages, ({ sums }) => sums.gcMs);
  if (gcShare(app) < HIGH_GC_SHARE || ms < 2000) return undefined;
  return {
    code: "gc",
    stage: null,
    evidence: `Garbage collection took ${formatShare(gcShare(app), 1)} of task time, ${
      formatMs(ms)
    }`,
    remedy: "Keep fewer objects, as with DataFrames in place of RDDs, or raise " +
      `${heapSetting(app)} if the heap is full`,
  };
};

const idleExecutors: Rule = (app) => {
  const { held, busy } = coreTime(app);
  if (isLocal(app) || busy > held / 2 || held - busy < 30_000) return undefined;
  return {
    code: "idle_executors",
    stage: null,
    evidence: `Executor cores were busy for ${formatShare(busy, held)} of the time they were held`,
    remedy: isDynamic(app)
      ? "Lower executor_instances.max or spark.dynamicAllocation.executorIdleTimeout"
      : "Use fewer executors or more partitions, or set executor_instances.min and max",
  };
};

const tinyTasks: Rule = (_, stages) => {
  const tiny = stages.filter(({ tasks, median_task_ms: ms }) => tasks >= 1000 && (ms ?? 100) < 100);
  const stage = worst(tiny, ({ tasks }) => tasks);
  return stage && {
    code: "tiny_tasks",
    stage: stage.id,
    evidence: `Stage ${stage.id} ran ${stage.tasks} tasks with a median of ` +
      `${formatMs(stage.median_task_ms!)}${andOthers(tiny)}`,
    remedy:
      "Use fewer partitions: coalesce, lower spark.sql.shuffle.partitions, or merge small files",
  };
};

export function describeShortage({ role, part }: Shortage): string {
  const what = { heap: "heap", overhead: "memory outside the heap", python: "memory for Python" };
  return `${role === "driver" ? "The driver" : "An executor"} ran out of ${what[part]}`;
}

/** The size to raise. Python without a limit of its own has the overhead. */
export function partToRaise({ part }: Shortage, size: Size): "heap" | "overhead" | "pyspark" {
  return part !== "python" ? part : size.pyspark > 0 ? "pyspark" : "overhead";
}

function remedyFor(shortage: Shortage, { sizes, givenSizes }: ObservedRun): string {
  const size = sizes[shortage.role];
  const part = partToRaise(shortage, size);
  const setting = part === "pyspark"
    ? "spark.executor.pyspark.memory"
    : `${shortage.role}_resources.memory${part === "heap" ? "" : "_overhead"}`;
  const [name] = namesOfSize(setting, givenSizes);
  return `Raise ${name} from ${size[part]} to ${sizeAfterShortage(size, part)} MiB`;
}

export function findProblems(
  run: ObservedRun,
  stages: readonly StageReport[],
): PerformanceFinding[] {
  const rules = [lostExecutors, skew, spill, gc, idleExecutors, tinyTasks];
  return [
    ...run.failure ? [{ code: "failed", stage: null, ...run.failure } as const] : [],
    ...run.shortages.map((shortage): PerformanceFinding => ({
      code: "out_of_memory",
      stage: null,
      evidence: describeShortage(shortage),
      remedy: remedyFor(shortage, run),
    })),
    ...rules.flatMap((rule) => (run.app && rule(run.app, stages)) ?? []),
  ];
}
