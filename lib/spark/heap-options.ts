// The Java options that limit how small a heap may be.
import { MIB } from "../support/read-file.ts";
import { parseSize } from "./values.ts";

const HEAP_OPTION =
  /(?<![^\s"'])-X(ms|mn|X:(?:InitialHeapSize|MinHeapSize|NewSize)=)(\d+[kmgt]?)(?![^\s"'])/gi;

export interface HeapOption {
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
