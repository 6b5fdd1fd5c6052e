// The size of a pod that has run, from conf that is taken as it is and not checked.
import { parseQuantity } from "../pod/quantity.ts";
import type { Role } from "../pod/template.ts";
import { MIB } from "../support/read-file.ts";
import { KEYS, RESOURCE_TYPE, SHARED_FACTOR } from "./keys.ts";
import { clusterModeFactor, DEFAULT_HEAP, MIN_OVERHEAD } from "./sizing.ts";
import { parseSize } from "./values.ts";

/** The size of one pod. Memory is in MiB. */
export interface Size {
  cores: number;
  heap: number;
  overhead: number;
  /** Whether the overhead is a share of the heap, and not given outright. */
  hasOverheadFactor: boolean;
  pyspark: number;
  /** What the whole pod requests. */
  cpuRequest: number;
  memoryRequest: number;
}

/** Sizes a pod from this conf, as Spark does. */
export function sizeOf(role: Role, conf: (key: string) => string | undefined): Size {
  const mebibytes = (key: string, unit = MIB): number | undefined => {
    const bytes = parseSize(conf(key) ?? "", unit);
    return bytes === undefined ? undefined : Math.floor(bytes / MIB);
  };
  const keys = KEYS[role];
  const heap = mebibytes(keys.memory) ?? DEFAULT_HEAP;
  const given = Number(conf(keys.overheadFactor) ?? conf(SHARED_FACTOR));
  const factor = given >= 0
    ? given
    : clusterModeFactor(role === "driver" ? conf(RESOURCE_TYPE) : "java");
  const overhead = mebibytes(keys.overhead) ?? mebibytes(`spark.yarn.${role}.memoryOverhead`) ??
    Math.max(Math.trunc(factor * heap), mebibytes(keys.minOverhead) ?? MIN_OVERHEAD);
  const hasOffHeap = conf("spark.memory.offHeap.enabled")?.toLowerCase() === "true";
  const [offHeap = 0, pyspark = 0] = role === "driver" ? [] : [
    hasOffHeap ? mebibytes("spark.memory.offHeap.size", 1) : 0,
    mebibytes("spark.executor.pyspark.memory"),
  ];
  const cores = Math.max(1, Number(conf(keys.cores)) || 1);
  const cpuRequest = (parseQuantity(conf(keys.cpuRequest), "cpu") ?? 1000 * cores) / 1000;
  const memoryRequest = heap + overhead + offHeap + pyspark;
  const hasOverheadFactor = conf(keys.overhead) === undefined;
  return { cores, heap, overhead, hasOverheadFactor, pyspark, cpuRequest, memoryRequest };
}

/**
 * What to ask for, in MiB, after a part of the memory ran out. A run that died does not show how
 * much it lacked, so the step is large. The size can be trimmed once a run succeeds.
 */
export function sizeAfterShortage(size: Size, part: "heap" | "overhead" | "pyspark"): number {
  // Python may also have been using what the heap left free.
  const spare = part === "overhead" ? Math.max(size.overhead, size.heap) : size[part];
  return roundUp(2 * size[part] + spare);
}

/** Advised sizes are multiples of 64 MiB. */
export function roundUp(mib: number): number {
  return Math.ceil(mib / 64) * 64;
}
