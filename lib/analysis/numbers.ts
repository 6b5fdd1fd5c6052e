import type { Prices } from "./types.ts";

export const HOUR_MS = 3_600_000;

export function sum<Item>(items: Iterable<Item>, of: (item: Item) => number): number {
  let total = 0;
  for (const item of items) total += of(item);
  return total;
}

/** 0 for no items. */
export function most<Item>(items: Iterable<Item>, of: (item: Item) => number): number {
  let largest = 0;
  for (const item of items) largest = Math.max(largest, of(item));
  return largest;
}

/** The value that this share of the values is below. */
export function quantile(values: readonly number[], share: number): number {
  return new Float64Array(values).sort()[Math.floor((values.length - 1) * share)];
}

export function rounded(value: number): number {
  return Number(value.toPrecision(6));
}

/** Null without a price, or if an amount that has one is unknown. */
export function costOf(
  coreHours: number | null,
  gibHours: number | null,
  { cpu_price, memory_price }: Prices,
): number | null {
  if ((cpu_price ?? memory_price) === undefined) return null;
  const [cpu, memory] = [[coreHours, cpu_price] as const, [gibHours, memory_price] as const]
    .map(([amount, price]) => price === undefined ? 0 : amount && amount * price);
  return cpu === null || memory === null ? null : rounded(cpu + memory);
}
