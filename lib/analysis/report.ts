import { findProblems, lossOf } from "./findings.ts";
import { type Application, DRIVER, executorsOf, type Stage } from "./log/application.ts";
import { driverFootprint, executorFootprint, type Footprint, residentOf } from "./memory.ts";
import { costOf, HOUR_MS, most, quantile, rounded, sum } from "./numbers.ts";
import { coreTime, endOf, lifeOf, timeInTasks, timeWithoutExecutors } from "./occupancy.ts";
import { Replay } from "./replay.ts";
import { type ObservedRun, ranThrough } from "./run.ts";
import type { Size } from "../spark/run-size.ts";
import { timelineOf } from "./timeline.ts";
import type * as Report from "./types.ts";
import { notesOnUnmeasured } from "./unmeasured.ts";

/** `cores` are counts to predict the time for, besides some around the run's own. */
export function reportOn(
  run: ObservedRun,
  { cores = [], ...prices }: Report.Prices & { cores?: readonly number[] },
): Report.UsageReport {
  const { app, sizes } = run;
  const stages =
    app?.stages.filter(({ id }) => id >= 0).map((it) => stageReport(it, app, run.start)) ?? [];
  const memory = {
    driver: memoryUse(sizes.driver, app && driverFootprint(app, sizes.driver)),
    executor: run.local
      ? null
      : memoryUse(sizes.executor, app && executorFootprint(app, sizes.executor)),
  };
  return {
    source: run.source,
    ...run.fromHistory && { from_history: run.fromHistory },
    application: {
      id: run.id ?? null,
      name: run.name ?? null,
      spark_version: app?.version ?? null,
      status: run.status,
      started_at: new Date(run.start).toISOString(),
    },
    time: splitTime(run),
    totals: app ? totalsOf(app.stages) : null,
    usage: { driver: driverUsage(run, prices), executors: executorUsage(run, prices) },
    memory,
    stages,
    executors: !app ? [] : executorsOf(app).map((executor) => ({
      id: executor.id,
      cores: executor.cores,
      start_ms: executor.added - run.start,
      end_ms: (executor.removed ?? app.end) - run.start,
      lost: lossOf(executor),
    })),
    timeline: app ? timelineOf(run, app) : null,
    scaling: app && ranThrough(run) ? scalingOf(run, app, cores) : [],
    findings: findProblems(run, stages),
    notes: [...run.notes, ...notesOnUnmeasured(run)],
  };
}

function totalsOf(stages: readonly Stage[]): Report.TaskTotals {
  return {
    tasks: sum(stages, ({ succeeded }) => succeeded),
    failed_tasks: sum(stages, ({ failed }) => failed),
    run_time_ms: sum(stages, ({ sums }) => sums.runMs),
    input_bytes: sum(stages, ({ sums }) => sums.input),
    shuffle_write_bytes: sum(stages, ({ sums }) => sums.shuffleWrite),
    disk_spill_bytes: sum(stages, ({ sums }) => sums.diskSpill),
  };
}

function stageReport(stage: Stage, app: Application, start: number): Report.StageReport {
  const { duration } = stage.tasks;
  const isWhole = duration.length > 0 && stage.folds.length === 0;
  return {
    id: stage.id,
    attempt: stage.attempt,
    call_site: stage.callSite,
    status: stage.failure !== undefined ? "failed" : stage.completed ? "succeeded" : "unfinished",
    start_ms: stage.submitted - start,
    duration_ms: Math.max(0, endOf(stage, app) - stage.submitted),
    ...totalsOf([stage]),
    median_task_ms: isWhole ? quantile(duration, 0.5) : null,
    longest_task_ms: isWhole ? most(duration, (ms) => ms) : null,
    spans: Array.from(stage.shares, ([executor, share]) => ({
      executor,
      start_ms: share.start - start,
      end_ms: share.end - start,
      tasks: share.tasks,
    })),
  };
}

function splitTime({ start, end, app, driverStart }: ObservedRun): Report.TimeSplit {
  const total_ms = end - start;
  if (!app) {
    return {
      total_ms,
      starting_ms: Math.max(0, driverStart - start),
      driver_ms: null,
      tasks_ms: null,
    };
  }
  const tasks_ms = timeInTasks(app);
  const starting_ms = Math.min(total_ms - tasks_ms, app.start - start + timeWithoutExecutors(app));
  return { total_ms, starting_ms, driver_ms: total_ms - starting_ms - tasks_ms, tasks_ms };
}

/** Requested and used, in cores times milliseconds and in MiB times milliseconds. */
type Amounts = [requested: number | undefined, used: number | undefined];

function usageOf(cpu: Amounts, memory: Amounts, prices: Report.Prices): Report.RoleUsage {
  const use = (amounts: Amounts, unit: number): Report.Use => {
    const [requested, used] = amounts.map((it) => it === undefined ? null : rounded(it / unit));
    return { requested, used };
  };
  const [core_hours, gib_hours] = [use(cpu, HOUR_MS), use(memory, 1024 * HOUR_MS)];
  const cost = (key: keyof Report.Use): number | null =>
    costOf(core_hours[key], gib_hours[key], prices);
  return { core_hours, gib_hours, cost: { requested: cost("requested"), used: cost("used") } };
}

/** Spark does not count the driver's CPU, unless the tasks ran there. */
function driverUsage(run: ObservedRun, prices: Report.Prices): Report.RoleUsage {
  const { app, sizes: { driver } } = run;
  const life = run.end - run.driverStart;
  const peaks = app?.processes.get(DRIVER)?.peaks;
  const resident = peaks && residentOf(peaks);
  const tasks = app && run.local ? coreTime(app) : undefined;
  const cpu = run.source === "event_log" && tasks ? tasks.held : driver.cpuRequest * life;
  return usageOf(
    [cpu, tasks?.busy],
    [driver.memoryRequest * life, resident && resident * life],
    prices,
  );
}

function executorUsage(
  { app, sizes, local }: ObservedRun,
  prices: Report.Prices,
): Report.RoleUsage {
  if (local) return usageOf([0, 0], [0, 0], prices);
  if (!app) return usageOf([undefined, undefined], [undefined, undefined], prices);
  const executors = executorsOf(app);
  const { held, busy } = coreTime(app);
  const { cores, cpuRequest, memoryRequest } = sizes.executor;
  const life = sum(executors, (executor) => lifeOf(executor, app));
  // Executors that were never polled, such as idle ones, count as the mean of the others.
  const polled = executors.flatMap((it) => {
    const size = it.peaks && residentOf(it.peaks);
    return size ? { size, ms: lifeOf(it, app) } : [];
  });
  const resident = sum(polled, ({ size, ms }) => size * ms) / sum(polled, ({ ms }) => ms);
  const used = resident > 0 ? resident * life : undefined;
  return usageOf([held * cpuRequest / cores, busy], [memoryRequest * life, used], prices);
}

function memoryUse({ heap, overhead }: Size, seen?: Footprint): Report.MemoryUse {
  const whole = (mib?: number): number | null => mib === undefined ? null : Math.round(mib);
  return {
    heap_mib: heap,
    overhead_mib: overhead,
    peak_heap_mib: whole(seen?.peakHeap),
    live_heap_mib: whole(seen?.live),
    outside_heap_mib: whole(seen?.outside),
    peak_resident_mib: whole(seen?.resident),
  };
}

function scalingOf(
  { start, end }: ObservedRun,
  app: Application,
  wanted: readonly number[],
): Report.ScalingPoint[] {
  const replay = new Replay(app);
  if (!replay.isPossible) return [];
  const near = [0.25, 0.5, 1, 2, 4].map((factor) => Math.ceil(replay.cores * factor));
  return [...new Set([...near, ...wanted])].sort((left, right) => left - right)
    .map((cores) => ({ cores, total_ms: end - start + replay.change(cores) }));
}
