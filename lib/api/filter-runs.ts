import { matcherFor, type RunFilter } from "../runs/list/filter.ts";
import type { WatchedRun } from "../runs/list/watch.ts";
import { checkArgument, checkOptions } from "./option-check.ts";
import * as rule from "./option-rules.ts";

/**
 * Applies the filters of `list` to the runs from `watchRuns`.
 *
 * @example
 * ```ts ignore
 * import { filterRuns, SparkOnK8S } from "@spark-on-k8s/spark-on-k8s";
 *
 * using spark = new SparkOnK8S({ namespace: "spark" });
 * for await (const { runs, lost } of spark.watchRuns()) {
 *   console.log(lost ?? filterRuns(runs, { status: "Failed", since: 3600 }).length);
 * }
 * ```
 */
export function filterRuns(runs: readonly WatchedRun[], filter: RunFilter): WatchedRun[] {
  checkArgument("runs", runs, rule.listOf(rule.OBJECT, "a list of runs"));
  checkOptions(filter, rule.FILTER);
  const matches = matcherFor(filter);
  return runs.filter((run) => matches(run, run.labels));
}
