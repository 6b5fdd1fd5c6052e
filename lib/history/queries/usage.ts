import type { DatabaseSync } from "node:sqlite";
import { HOUR_MS } from "../../analysis/numbers.ts";
import { NOTES, readNote } from "../stored/notes.ts";
import { ALL_RUNS } from "../stored/usage-sums.ts";

const DAY_MS = 24 * HOUR_MS;

export interface Sums {
  runs: number;
  failed: number;
  core_hours: number;
  gib_hours: number;
  /** How many driver pods have an estimate for their executors, and how many have advice. */
  estimated: number;
  tuned: number;
  saved_core_hours: number;
  saved_gib_hours: number;
}

export const SUMS: readonly (keyof Sums)[] = [
  "runs",
  "failed",
  "core_hours",
  "gib_hours",
  "estimated",
  "tuned",
  "saved_core_hours",
  "saved_gib_hours",
];

interface UsageQuestion {
  label: string;
  /** A whole hour. */
  since_ms: number;
  /** How many of the label's values to give: those with the most core-hours. */
  limit: number;
}

/** The sums for each value of a label, and for each day. Hours make up the first day. */
export function usage(
  db: DatabaseSync,
  { label, since_ms, limit }: UsageQuestion,
): { namespace: string; values: (Sums & { key: string })[]; days: (Sums & { key: number })[] } {
  const midnight = Math.ceil(since_ms / DAY_MS) * DAY_MS;
  const sumsBy = <Key>(key: string, of: string, rest: string): (Sums & { key: Key })[] =>
    db.prepare(`
      SELECT ${key} AS key, ${SUMS.map((name) => `sum(${name}) AS ${name}`).join()} FROM (
        SELECT * FROM usage_sums WHERE label = :of AND span_ms = ${HOUR_MS}
          AND start_ms >= :since_ms AND start_ms < :midnight
        UNION ALL
        SELECT * FROM usage_sums WHERE label = :of AND span_ms = ${DAY_MS} AND start_ms >= :midnight
      ) GROUP BY 1 ${rest}
    `).all({ of, since_ms, midnight }) as unknown as (Sums & { key: Key })[];
  return {
    namespace: readNote(db, NOTES.namespace) ?? "",
    values: sumsBy("value", label, `ORDER BY core_hours DESC LIMIT ${Math.floor(limit)}`),
    days: sumsBy(`start_ms / ${DAY_MS} * ${DAY_MS}`, ALL_RUNS, "ORDER BY 1"),
  };
}
