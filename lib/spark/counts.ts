import type { Conf } from "./conf.ts";
import { DRIVER_MASTER, DYNAMIC, DYNAMIC_ENABLED } from "./keys.ts";

/** How many executors a run has. */
export interface ExecutorCounts {
  /** The fewest that it keeps. */
  minimum: number;
  /** How many it starts with. */
  initial: number;
  /** The most that it asks for; null when dynamic allocation has no maximum. */
  maximum: number | null;
}

export const INSTANCES = "spark.executor.instances";
export const STREAMING_DYNAMIC = "spark.streaming.dynamicAllocation.";
export const DEFAULT_EXECUTORS = 2;

const [MIN, INITIAL, MAX] = ["min", "initial", "max"].map((bound) => `${DYNAMIC}${bound}Executors`);

export function isLocalMaster(conf: Conf): boolean {
  return /^local(?:\[(?:\d+|\*)(?:,\s*\d+)?\])?$/.test(conf.get(DRIVER_MASTER) ?? "");
}

export function countExecutors(conf: Conf): ExecutorCounts {
  if (isLocalMaster(conf)) return { minimum: 0, initial: 0, maximum: 0 };
  if (conf.flag(DYNAMIC_ENABLED)) return countDynamic(conf);
  const count = conf.number(INSTANCES) ?? DEFAULT_EXECUTORS;
  if (conf.flag(`${STREAMING_DYNAMIC}enabled`)) {
    const [least, most] = ["min", "max"].map((bound) =>
      conf.number(`${STREAMING_DYNAMIC}${bound}Executors`)
    );
    const maximum = most === undefined ? null : Math.max(most, count);
    return { minimum: Math.min(least ?? 1, count), initial: count, maximum };
  }
  if (count < 1) conf.fail(INSTANCES, "must be 1 or more unless dynamic allocation is on");
  return { minimum: count, initial: count, maximum: count };
}

function countDynamic(conf: Conf): ExecutorCounts {
  const maximum = conf.number(MAX) ?? null;
  const starts = [MIN, INITIAL, INSTANCES].map((key) => ({ key, count: conf.number(key) ?? 0 }));
  const { key, count: initial } = starts.reduce((most, it) => it.count > most.count ? it : most);
  if (maximum !== null && initial > maximum) {
    conf.fail(
      [key, MAX],
      `${initial} executors at the start are more than the maximum of ${maximum}`,
    );
  }
  for (const key of ["schedulerBacklogTimeout", "sustainedSchedulerBacklogTimeout"]) {
    const timeout = conf.number(DYNAMIC + key);
    if (timeout !== undefined && timeout < 1000) conf.fail(DYNAMIC + key, "must be 1s or more");
  }
  if (!keepsShuffleData(conf)) {
    conf.fail(
      `${DYNAMIC}shuffleTracking.enabled`,
      "dynamic allocation needs shuffle tracking, shuffle decommissioning or a remote shuffle plugin",
    );
  }
  return { minimum: starts[0].count, initial, maximum };
}

function keepsShuffleData(conf: Conf): boolean {
  return conf.flag(`${DYNAMIC}shuffleTracking.enabled`) !== false ||
    conf.flag("spark.shuffle.service.enabled") === true ||
    conf.has("spark.shuffle.sort.io.plugin.class") ||
    (conf.flag("spark.decommission.enabled") === true &&
      conf.flag("spark.storage.decommission.shuffleBlocks.enabled") === true);
}
