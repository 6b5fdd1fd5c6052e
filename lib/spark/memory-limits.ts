// What limits how small the memory of a pod may be made.
import type { Role } from "../pod/template.ts";
import type { V1PodSpec } from "../pod/types.ts";
import { MIB } from "../support/read-file.ts";
import { parseSize } from "./values.ts";

const HEAP_OPTION =
  /(?<![^\s"'])-X(ms|mn|X:(?:InitialHeapSize|MinHeapSize|NewSize)=)(\d+[kmgt]?)(?![^\s"'])/gi;

interface HeapOption {
  text: string;
  mib: number;
  /** Whether it sizes the young generation, and not the whole heap. */
  isYoung: boolean;
}

export function heapOptionsIn(options: string): HeapOption[] {
  return [...options.matchAll(HEAP_OPTION)].map(([text, name, size]) => ({
    text,
    mib: Math.ceil((parseSize(size, 1) ?? 0) / MIB),
    isYoung: /mn|New/.test(name),
  }));
}

export interface MemoryLimits {
  /** The smallest heap that suits the Java options, in MiB. */
  leastHeap: number;
  /** Whether the pod keeps files in memory, where they count against its limit unmeasured. */
  hasTmpfs: boolean;
}

const TMPFS_KEY =
  /^spark\.kubernetes\.(?:local\.dirs\.tmpfs|(driver|executor)\.volumes\.emptyDir\..+\.medium)$/;
const OPTIONS_KEY = /^spark\.(?:kubernetes\.)?(driver|executor)(?:Env\.\w+|\.\w+JavaOptions)$/;

/** As much of a conf value as `memoryLimitsOf` reads. The rest may hold secrets. */
export function limitingPartOf(key: string, value: string): string | undefined {
  if (TMPFS_KEY.test(key)) return /^\s*(?:true|memory)\s*$/i.test(value) ? value : undefined;
  if (OPTIONS_KEY.test(key)) {
    return heapOptionsIn(value).map(({ text }) => text).join(" ") || undefined;
  }
}

export function memoryLimitsOf(
  role: Role,
  conf: Iterable<readonly [key: string, value: string]>,
  pod?: V1PodSpec,
): MemoryLimits {
  const texts = pod?.containers[0].env?.map(({ value = "" }) => value) ?? [];
  let hasTmpfs = pod?.volumes?.some(({ emptyDir }) => emptyDir?.medium === "Memory") ?? false;
  for (const [key, value] of conf) {
    const [, owner = role] = TMPFS_KEY.exec(key) ?? OPTIONS_KEY.exec(key) ?? [];
    if (owner !== role || !limitingPartOf(key, value)) continue;
    if (TMPFS_KEY.test(key)) hasTmpfs = true;
    else texts.push(value);
  }
  // A young generation of a fixed size must leave room for the old one.
  const heaps = texts.flatMap(heapOptionsIn).map(({ mib, isYoung }) => isYoung ? 2 * mib : mib);
  return { leastHeap: Math.max(0, ...heaps), hasTmpfs };
}
