import type { DatabaseSync } from "node:sqlite";
import { exceptions, logs, observation } from "./details.ts";
import { job_names, job_runs, largest_runs, slower_jobs } from "./jobs.ts";
import { list, list_of, run } from "./runs.ts";
import { deployed } from "./schedules.ts";
import { usage } from "./usage.ts";

/**
 * All that can be asked of a history. A query takes JSON and gives JSON, so that it works alike on a
 * folder and in an installed monitor. That monitor may be of another version, so a query that changes
 * its meaning takes a new name.
 */
const QUERIES = {
  deployed,
  exceptions,
  job_names,
  job_runs,
  largest_runs,
  list,
  list_of,
  logs,
  observation,
  run,
  slower_jobs,
  usage,
};

export type QueryName = keyof typeof QUERIES;
export type Question<Name extends QueryName> = Parameters<typeof QUERIES[Name]>[1];
export type Answer<Name extends QueryName> = ReturnType<typeof QUERIES[Name]>;

export const QUERY_NAMES = Object.keys(QUERIES) as QueryName[];

export function runQuery<Name extends QueryName>(
  db: DatabaseSync,
  name: Name,
  question: Question<Name>,
): Answer<Name> {
  const query = QUERIES[name] as (db: DatabaseSync, question: unknown) => Answer<Name>;
  return query(db, question);
}
