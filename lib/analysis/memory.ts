// Estimates the memory that was in use. A JVM fills whatever heap it has with garbage, so the peak is
// only an upper bound. Spark's own count is only a lower one, without the application's objects.
import { MIB } from "../support/read-file.ts";
import { type Application, coresPerTask, DRIVER, type Process } from "./log/application.ts";
import type { Peaks } from "./log/task-events.ts";
import { most, quantile, sum } from "./numbers.ts";
import type { Size } from "../spark/run-size.ts";

/** In MiB. */
export interface Footprint {
  peakHeap: number;
  /** Cached blocks. */
  storage: number;
  /** What Spark manages at one time: cached blocks, and the buffers of sorts, joins and aggregations. */
  managed: number;
  /** All that was live in the heap. */
  live: number;
  /** Outside the heap, and what part of that is Python's. Undefined without resident sizes. */
  outside?: number;
  python: number;
  resident?: number;
}

/** What an idle JVM with Spark in it keeps on the heap. */
const BASE_MIB = 100;
/** Thread stacks, the collector's tables and the allocator's slack. */
const UNCOUNTED_MIB = 150;
/** A young collection costs about this when nothing survives, and the rest is copying. */
const EMPTY_PAUSE_MS = 10;
const COPIED_MIB_PER_CORE_MS = 0.3;
/** With less memory the JVM takes the serial collector, whose young generation is smaller than G1's. */
const G1_FROM_MIB = 1792;
/** A result is compressed, and grows by about this much as rows in the JVM. */
const RESULT_GROWTH = 8;

export function residentOf({ jvmRss, pythonRss, otherRss }: Peaks): number | undefined {
  return jvmRss > 0 ? (jvmRss + pythonRss + otherRss) / MIB : undefined;
}

function measured(processes: readonly Process[], size: Size): Footprint | undefined {
  const peaks = processes.flatMap(({ peaks }) => peaks ?? []);
  if (peaks.length === 0) return undefined;
  const peak = (of: (peaks: Peaks) => number): number => most(peaks, of) / MIB;
  const resident = most(peaks, (each) => residentOf(each) ?? 0) || undefined;
  const python = peak(({ pythonRss }) => pythonRss);
  // Pages of the heap stay resident once touched, and G1 moves about in a large one.
  const touched = (heap: number): number =>
    Math.min(size.heap * MIB, 1.25 * heap + size.heap * MIB / 16);
  const jvm = peak(({ nonHeap, direct, jvmRss, heap, offHeapUnified }) =>
    Math.max(nonHeap + direct + UNCOUNTED_MIB * MIB, jvmRss - touched(heap) - offHeapUnified)
  );
  const peakHeap = peak(({ heap }) => heap);
  return {
    peakHeap,
    storage: peak(({ storage }) => storage),
    managed: peak(({ unified }) => unified),
    live: peakHeap,
    outside: resident &&
      jvm + peak(({ otherRss }) => otherRss) + Math.max(0, python - size.pyspark),
    python,
    resident,
  };
}

/** The results of one stage, which the driver holds all at once. */
export function largestResult({ stages }: Application): number {
  return most(stages, ({ sums, succeeded }) => sums.resultBytes - succeeded * 4096) / MIB;
}

/** The driver's heap starts small and grows with need, so its peak is near to what was live. */
export function driverFootprint(app: Application, size: Size): Footprint | undefined {
  const seen = measured([app.processes.get(DRIVER) ?? []].flat(), size);
  if (!seen) return undefined;
  // Samples can miss the moment at which a result is unpacked.
  const idle = Math.min(BASE_MIB, seen.peakHeap);
  const unpacked = Math.min(size.heap, idle + RESULT_GROWTH * largestResult(app));
  return { ...seen, live: Math.max(seen.peakHeap, unpacked) };
}

export function executorFootprint(app: Application, size: Size): Footprint | undefined {
  const executors = [...app.processes.values()].filter(({ id }) => id !== DRIVER);
  const seen = measured(executors, size);
  if (!seen) return undefined;
  const slots = Math.max(1, Math.floor(size.cores / coresPerTask(app)));
  // A poll can miss a peak that a task's own count has.
  const buffers = most(
    app.stages,
    ({ largest, succeeded }) => largest.peakExecution * Math.min(slots, succeeded),
  ) / MIB;
  const managed = Math.min(seen.peakHeap, Math.max(seen.managed, buffers));
  const working = Math.max(workingSet(app, size, slots), survivors(app, executors, size));
  const live = Math.max(BASE_MIB + managed, seen.storage + working);
  return { ...seen, managed, live: Math.min(seen.peakHeap, live) };
}

/** What collections had to copy during one task, going by the time that they took. */
function survivors(app: Application, executors: readonly Process[], size: Size): number {
  const total = (of: (peaks: Peaks) => number): number =>
    sum(executors, ({ peaks }) => peaks ? of(peaks) : 0);
  const pause = total(({ minorGcMs }) => minorGcMs) / (total(({ minorGcs }) => minorGcs) || 1);
  const copying = most(app.stages, ({ largest }) => largest.gcMs) *
    Math.max(0, 1 - EMPTY_PAUSE_MS / (pause || EMPTY_PAUSE_MS));
  return BASE_MIB + copying * COPIED_MIB_PER_CORE_MS * Math.max(2, size.cores);
}

/** The most that running tasks held besides cached blocks, going by the heap's rises and troughs. */
function workingSet({ stages }: Application, size: Size, slots: number): number {
  const before = new Map<string, { heap: number; collections: number }>();
  let largest = 0;
  for (const { tasks, shares } of stages) {
    const byExecutor = Map.groupBy(tasks.heap.keys(), (index) => tasks.executor[index]);
    for (const [executor, indexes] of byExecutor) {
      const peaks = shares.get(executor)?.peaks;
      if (!peaks) continue;
      const polled = indexes.map((index) => tasks.heap[index] / MIB).filter((heap) => heap > 0);
      // Tasks can be too short for a poll of their own.
      const heaps = polled.length > 0 ? polled : [(peaks.heap - peaks.storage) / MIB];
      const last = before.get(executor) ?? { heap: 0, collections: 0 };
      const collections = peaks.minorGcs + peaks.majorGcs;
      const durations = indexes.map((index) => tasks.duration[index]);
      const longest = most(durations, (ms) => ms);
      // How many of the longest task would fill the time that the executor spent on the stage.
      const waves = Math.max(1, sum(durations, (ms) => ms) / slots / (longest || 1));
      const during = Math.max(0, collections - last.collections);
      largest = Math.max(largest, heldBy(heaps, last.heap, during, waves, size.heap));
      before.set(executor, { heap: heaps.at(-1)!, collections });
    }
  }
  return largest;
}

/** From the heap's peak in each task of one stage, in the order in which they ended. */
function heldBy(
  heaps: readonly number[],
  before: number,
  collections: number,
  waves: number,
  heapSize: number,
): number {
  if (2 * collections <= waves) {
    // Tasks hold no more than they allocate, and between collections the rises show all of that.
    const rises = sum(heaps.keys(), (at) => Math.max(0, heaps[at] - (heaps[at - 1] ?? before)));
    return BASE_MIB + rises / waves;
  }
  // Even the low peaks may be mostly garbage. But no pause tells of a large array, which is never
  // copied, so a part of the heap always counts, and a larger one after a single collection.
  const low = quantile(heaps, 0.25);
  const young = heapSize * (heapSize < G1_FROM_MIB ? 1 / 3 : 0.6);
  const unseen = Math.max(heapSize / 8, collections === 1 ? low / 2 : 0);
  return Math.max(Math.min(low, unseen), most(heaps, (heap) => heap) - young);
}
