import { MIB } from "../support/read-file.ts";
import type { Role } from "../pod/template.ts";
import type { Having, V1ResourceRequirements } from "../pod/types.ts";
import type { Conf } from "./conf.ts";
import { K8S, KEYS, RESOURCE_TYPE, SHARED_FACTOR } from "./keys.ts";
import { parseSize } from "./values.ts";

/** The parts of the memory of Spark's container, in MiB. */
export interface Memory {
  heap: number;
  overhead: number;
  offHeap: number;
  pyspark: number;
}

export type Resources = Having<V1ResourceRequirements, "requests" | "limits">;

export interface Sizing {
  memory: Memory;
  resources: Resources;
  /** Where Spark's versions differ. */
  notes: string[];
}

export const DEFAULT_HEAP = 1024;
export const MIN_OVERHEAD = 384;
/** What Spark keeps back from a heap before it takes `spark.memory.fraction` of the rest. */
export const RESERVED_HEAP = 300;
/** Spark's own floor. */
const MIN_HEAP = 450;
/** The serial collector, usual in small pods, leaves less than the floor usable below this. */
const SAFE_HEAP = 480;

/** The keys from which Spark derives an overhead that is not given outright. */
export function overheadKeys(role: Role): string[] {
  return [
    KEYS[role].overheadFactor,
    KEYS[role].minOverhead,
    SHARED_FACTOR,
  ];
}

/** The share of the heap that cluster mode adds as overhead, which is more outside the JVM. */
export function clusterModeFactor(resourceType = "java"): number {
  return resourceType === "java" ? 0.1 : 0.4;
}

/**
 * Sizes a driver as Spark's cluster mode does, but with a CPU limit unless a request is given. A
 * driver that runs the `tasks` also needs their memory outside the heap.
 */
export function sizeDriver(conf: Conf, tasks?: Memory): Sizing {
  const heap = mebibytes(conf, "spark.driver.memory") ?? DEFAULT_HEAP;
  if (heap < SAFE_HEAP) {
    conf.fail("spark.driver.memory", `Spark's driver needs at least ${SAFE_HEAP} MiB to start`);
  }
  const factor = clusterModeFactor(conf.get(RESOURCE_TYPE));
  const floor = mebibytes(conf, "spark.driver.minMemoryOverhead") ?? MIN_OVERHEAD;
  const overhead = overheadOf(conf, "driver", heap, factor, floor);
  const memory = { heap, overhead, offHeap: tasks?.offHeap ?? 0, pyspark: tasks?.pyspark ?? 0 };
  return { memory, resources: resourcesOf(conf, "driver", memory), notes: [] };
}

/** Sizes an executor as a driver in client mode does. */
export function sizeExecutor(conf: Conf): Sizing {
  const heap = executorHeap(conf);
  // Spark 3.5 does not know this key, so it may ask for more or less than 4.1.
  const floor = mebibytes(conf, "spark.executor.minMemoryOverhead") ?? MIN_OVERHEAD;
  const [spark35, spark41] = [MIN_OVERHEAD, floor]
    .map((least) => overheadOf(conf, "executor", heap, 0.1, least));
  const notes = spark35 === spark41 ? [] : [
    `An executor's overhead is ${spark35} MiB on Spark 3.5, which ignores ` +
    `spark.executor.minMemoryOverhead, and ${spark41} MiB on 4.1. The larger is counted.`,
  ];
  const overhead = Math.max(spark35, spark41);
  const memory = { heap, overhead, offHeap: offHeapOf(conf), pyspark: pysparkOf(conf) };
  if ((conf.number("spark.task.cpus") ?? 1) > (conf.number("spark.executor.cores") ?? Infinity)) {
    conf.fail("spark.task.cpus", "is more than an executor's cores; raise executor_resources.cpu");
  }
  checkTaskDevices(conf);
  return { memory, resources: resourcesOf(conf, "executor", memory), notes };
}

function mebibytes(conf: Conf, key: string): number | undefined {
  const bytes = conf.number(key);
  return bytes === undefined ? undefined : Math.floor(bytes / MIB);
}

function executorHeap(conf: Conf): number {
  const key = "spark.executor.memory";
  const heap = mebibytes(conf, key) ?? DEFAULT_HEAP;
  // Spark checks a bare number as bytes, and then requests it as MiB.
  const bare = /^\s*\d+\s*$/.test(conf.get(key) ?? "");
  const bytes = parseSize(conf.get(key) ?? "", 1);
  if (bytes !== undefined && bytes < MIN_HEAP * MIB) {
    const tooSmall = `Spark's executors need at least ${MIN_HEAP} MiB to start`;
    conf.fail(key, bare && heap >= MIN_HEAP ? `needs a unit; write ${heap}m for MiB` : tooSmall);
  } else if (bare) conf.warn(key, `has no unit, so Spark requests ${heap} MiB`);
  else if (heap < SAFE_HEAP) conf.warn(key, `some JVMs cannot start Spark below ${SAFE_HEAP} MiB`);
  return heap;
}

function overheadOf(conf: Conf, role: Role, heap: number, factor: number, floor: number): number {
  const given = mebibytes(conf, KEYS[role].overhead);
  if (given !== undefined) return given;
  const share = conf.number(KEYS[role].overheadFactor) ??
    conf.number(SHARED_FACTOR) ?? factor;
  return Math.max(Math.trunc(share * heap), floor);
}

function offHeapOf(conf: Conf): number {
  const [enabled, size] = ["spark.memory.offHeap.enabled", "spark.memory.offHeap.size"];
  const offHeap = mebibytes(conf, size) ?? 0;
  if (!conf.flag(enabled)) {
    if (offHeap > 0) conf.warn(size, `has no effect unless ${enabled} is true`);
    return 0;
  }
  if (offHeap === 0) {
    conf.fail(
      [size, enabled],
      `off-heap memory needs ${size} of at least 1m; a bare number is bytes`,
    );
  }
  return offHeap;
}

function pysparkOf(conf: Conf): number {
  const key = "spark.executor.pyspark.memory";
  if (conf.get(RESOURCE_TYPE) === "python") return mebibytes(conf, key) ?? 0;
  if (conf.has(key)) conf.warn(key, `is not requested unless ${K8S}resource.type is python`);
  return 0;
}

function resourcesOf(conf: Conf, role: Role, parts: Memory): Resources {
  warnOfUnusedOverheadKeys(conf, role);
  const memory = `${parts.heap + parts.overhead + parts.offHeap + parts.pyspark}Mi`;
  const cores = String(conf.number(KEYS[role].cores) ?? 1);
  const request = conf.get(KEYS[role].cpuRequest);
  const limit = conf.get(KEYS[role].cpuLimit) ??
    (role === "driver" && request === undefined ? cores : undefined);
  const devices = devicesOf(conf, role);
  return {
    requests: { cpu: request ?? cores, memory },
    limits: { ...limit !== undefined && { cpu: limit }, memory, ...devices },
  };
}

function warnOfUnusedOverheadKeys(conf: Conf, role: Role): void {
  if (!conf.has(KEYS[role].overhead)) return;
  const [factor, minimum, shared] = overheadKeys(role);
  const sharedIsUnused = role === "executor" && conf.has("spark.driver.memoryOverhead");
  for (const key of sharedIsUnused ? [factor, minimum, shared] : [factor, minimum]) {
    if (conf.has(key)) conf.warn(key, "has no effect where the overhead is given outright");
  }
}

const DISCOVERY_KEYS = ["spark.resources.discoveryPlugin", "spark.driver.resourcesFile"];

function checkTaskDevices(conf: Conf): void {
  for (const [name, { key, value }] of conf.under("spark.task.resource.")) {
    const supply = KEYS.executor.devices + name;
    if (name.endsWith(".amount") && Number(value) > Number(conf.get(supply) ?? 0)) {
      conf.fail(key, `is more than ${supply} gives an executor`);
    }
  }
}

/** Extended resources, such as GPUs. */
function devicesOf(conf: Conf, role: Role): Record<string, string> {
  const prefix = KEYS[role].devices;
  const devices: Record<string, string> = {};
  for (const [name, { key, value }] of conf.under(prefix)) {
    if (!name.endsWith(".amount")) continue;
    const device = name.slice(0, -".amount".length);
    const vendor = conf.get(`${prefix}${device}.vendor`);
    if (!/^\d+$/.test(value)) conf.fail(key, "must be a whole number");
    else if (Number(value) === 0) continue;
    else if (!vendor) conf.fail(key, `needs ${prefix}${device}.vendor, such as nvidia.com`);
    else if (
      !DISCOVERY_KEYS.concat(`${prefix}${device}.discoveryScript`).some((k) => conf.has(k))
    ) {
      conf.fail(key, `needs ${prefix}${device}.discoveryScript, or Spark cannot find the devices`);
    } else devices[`${vendor}/${device}`] = value;
  }
  return devices;
}
