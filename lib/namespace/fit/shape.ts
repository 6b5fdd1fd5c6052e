// Looks for an executor that packs better, and gives its tasks about the memory that they have.
import type { RunPlan } from "../../plan/build.ts";
import { parseQuantity } from "../../pod/quantity.ts";
import { driverConf } from "../../model/driver.ts";
import { KEYS } from "../../spark/keys.ts";
import { MIN_OVERHEAD, RESERVED_HEAP } from "../../spark/sizing.ts";
import { MIB } from "../../support/read-file.ts";
import type { Candidate } from "./filters.ts";
import type { BetterShape } from "./types.ts";

const MIN_HEAP_MIB = 512;
const MOST_CORES = 8;
const LEAST_GAIN = 1.05;
/** Nodes keep a little CPU for themselves, so a whole number of cores seldom divides the rest. */
const CPU_SHARES = [1, 0.95, 0.9];
const HEAP_CUTS = [0, 0.05, 0.1];

export function betterShape(
  run: RunPlan,
  executor: Candidate,
  count: (executor: Candidate) => number,
): BetterShape | null {
  if (executor.spec.resources) return null;
  const conf = (key: string): string | undefined => driverConf(run.pod, key);
  const { heap_mib, overhead_mib, off_heap_mib, pyspark_mib } = run.capacity.executor_requests;
  const [ownCores, perTask] = [KEYS.executor.cores, "spark.task.cpus"].map((key) =>
    +(conf(key) ?? 1)
  );
  const ownCpu = parseQuantity(conf(KEYS.executor.cpuRequest), "cpu") ?? ownCores * 1000;
  const ownLimit = parseQuantity(conf(KEYS.executor.cpuLimit), "cpu");
  const hasDevices = Object.keys(executor.requests).some((name) =>
    name.includes("/") && executor.requests[name]
  );
  // More tasks would have to share what is set for each executor.
  const mostCores = hasDevices || off_heap_mib || pyspark_mib
    ? ownCores
    : Math.max(ownCores, MOST_CORES);
  const cores_before = count(executor) * ownCores;

  let best = { merit: cores_before * LEAST_GAIN, shape: null as BetterShape | null };
  for (
    let cores = hasDevices ? ownCores : perTask;
    cores <= Math.min(mostCores, 64);
    cores += perTask
  ) {
    const scale = cores / ownCores;
    const overhead = Math.max(
      Math.ceil(overhead_mib * scale),
      Math.min(overhead_mib, MIN_OVERHEAD),
    );
    for (const share of CPU_SHARES) {
      for (const heap_cut of HEAP_CUTS) {
        const forTasks = Math.ceil((heap_mib - RESERVED_HEAP) * scale * (1 - heap_cut));
        const heap = Math.max(RESERVED_HEAP + forTasks, Math.min(heap_mib, MIN_HEAP_MIB));
        const ownRequest = Math.ceil(ownCpu * scale * share);
        const cpu = executor.requests.cpu - ownCpu + ownRequest;
        const memory = executor.requests.memory + (heap + overhead - heap_mib - overhead_mib) * MIB;
        const executors = count({ ...executor, requests: { ...executor.requests, cpu, memory } });
        // Asking for less is no gain in itself, and of equal shapes the nearest is the safest.
        const merit = executors * cores * share * (1 - heap_cut) *
          (1 - Math.abs(Math.log2(scale)) / 100);
        if (merit <= best.merit) continue;
        const setsRequest = ownRequest !== cores * 1000 || conf(KEYS.executor.cpuRequest);
        const spark_conf = {
          ...setsRequest && { [KEYS.executor.cpuRequest]: `${ownRequest}m` },
          ...ownLimit && { [KEYS.executor.cpuLimit]: `${Math.ceil(ownLimit * scale)}m` },
        };
        const executor_resources = { cpu: cores, memory: heap, memory_overhead: overhead };
        const shape = {
          settings: { executor_resources, ...Object.keys(spark_conf).length > 0 && { spark_conf } },
          requests: { cpu_cores: cpu / 1000, memory_mib: memory / MIB },
          executors_when_empty: executors,
          cores_when_empty: executors * cores,
          cores_before,
          heap_cut,
        };
        best = { merit, shape };
      }
    }
  }
  return best.shape;
}
