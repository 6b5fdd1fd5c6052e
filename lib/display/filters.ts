// Reads the filters that a user types, as flags or into the console.
import type { RunStatus } from "../api/mod.ts";
import { parseWithUnit, UNITS } from "../support/units.ts";

/** Reads lists such as `failed,running`, and leaves it to the library to refuse a wrong word. */
export function parseStatuses(lists: readonly string[]): RunStatus[] {
  return lists.flatMap((text) => text.split(","))
    .map((word) => word.toLowerCase().replace(/^./, (first) => first.toUpperCase()) as RunStatus);
}

/** Reads seconds ago, a duration, or a date with an optional time. Its error names these forms. */
export function parseTime(text: string): number | Date {
  const seconds = /^\d+$/.test(text) ? Number(text) : parseWithUnit(text, "seconds");
  if (seconds !== undefined) return seconds;
  // Without its time, a date would start at midnight in UTC, and with one in the local zone.
  const date = new Date(text.length === 10 ? `${text}T00:00` : text);
  if (/^\d{4}-\d\d-\d\d/.test(text) && !Number.isNaN(date.getTime())) return date;
  throw new Error(`expected ${UNITS.seconds.examples}, or a time such as 2027-01-02T03:00Z`);
}
