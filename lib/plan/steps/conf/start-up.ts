// What shortens the time to a run's first task. docs/performance.md has the measurements.
import type { ExecutorCounts } from "../../../spark/counts.ts";
import { EXECUTOR_ENV, K8S, KEYS } from "../../../spark/keys.ts";
import type { BuildContext } from "../context.ts";
import { mayBeGiven } from "./indirect-conf.ts";

const SETTING = ["short_job"];
const BATCH_SIZE = `${K8S}allocation.batch.size`;
const PARALLELISM = "spark.default.parallelism";
const WAIT_KEYS = ["minRegisteredResourcesRatio", "maxRegisteredResourcesWaitingTime"]
  .map((name) => `spark.scheduler.${name}`);

/** Spark 3.5 asks for 5 executors a second. It creates a batch's pods one at a time. */
const BATCH = { least: 5, most: 100 };
/** Spark's default parallelism is the cores that have registered, but at least this. */
const LEAST_PARALLELISM = 2;

/** Level 1 uses only the quick compiler. The optimizing compiler pays off only in longer runs. */
const COMPILER_LEVEL = "-XX:TieredStopAtLevel=";
const QUICK_JVM = `${COMPILER_LEVEL}1`;
const DRIVER_OPTIONS = ["spark.driver.defaultJavaOptions", "spark.driver.extraJavaOptions"];
/** An image passes on each variable with this prefix. Spark's own numbers have no leading zero. */
const EXECUTOR_OPTION = `${EXECUTOR_ENV}SPARK_JAVA_OPT_00`;

export function speedUpStart(context: BuildContext, counts: ExecutorCounts): void {
  const batch = Math.min(counts.maximum ?? Infinity, BATCH.most);
  if (batch > BATCH.least && !mayBeGiven(context, BATCH_SIZE)) {
    context.conf.set(BATCH_SIZE, String(batch));
  }
  skipWaitForExecutors(context, counts);
  if (context.job.settings.short_job) useQuickJvm(context, counts);
}

/**
 * Spark holds the application back until most executors are there, for up to 30 s. Without that,
 * early work is split for too few cores, which changes files and random samples. So the wait goes
 * only where the split is settled.
 */
function skipWaitForExecutors(context: BuildContext, { initial, maximum }: ExecutorCounts): void {
  const { conf, kind, job } = context;
  // An application's own code may count its executors.
  if (initial === 0 || (kind !== "sql" && !job.settings.short_job)) return;
  if (WAIT_KEYS.some((key) => mayBeGiven(context, key))) return;
  const cores = initial * (conf.number(KEYS.executor.cores) ?? 1);
  if (cores > LEAST_PARALLELISM && !conf.has(PARALLELISM)) {
    // For RDDs this key would also decide how a shuffle is split.
    if (kind !== "sql" || maximum !== initial || mayBeGiven(context, PARALLELISM)) return;
    conf.set(PARALLELISM, String(cores));
  }
  conf.set(WAIT_KEYS[0], "0");
}

/** It avoids JDK_JAVA_OPTIONS, because a pod's variable would replace the image's own value. */
function useQuickJvm(context: BuildContext, { maximum }: ExecutorCounts): void {
  const { conf, job, problems } = context;
  if (JSON.stringify(job.settings).includes(COMPILER_LEVEL)) return;
  if (maximum !== 0) conf.setDefault(EXECUTOR_OPTION, QUICK_JVM);
  const key = DRIVER_OPTIONS.find((key) => conf.has(key)) ??
    DRIVER_OPTIONS.find((key) => !mayBeGiven(context, key));
  if (key === undefined) {
    const unknown = "the driver's Java options cannot be read offline";
    return problems.warn(SETTING, `${unknown}; add ${QUICK_JVM} to them`);
  }
  const own = conf.entry(key);
  conf.set(key, own ? `${QUICK_JVM} ${own.value}` : QUICK_JVM, own?.origin);
}
