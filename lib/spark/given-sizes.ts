// A size can be a setting or a key of spark_conf, and a job that has both with two values is invalid.
// So advice must use the job's own names, also where only a run or its event log is at hand.
import { INSTANCES } from "./counts.ts";
import { DYNAMIC, KEYS } from "./keys.ts";

/** Lists the names by which a job gives its sizes, if any of them is in `spark_conf`. */
export const GIVEN_SIZES = "spark.sparkOnK8s.sizesGivenAs";

/** Each setting that advice can change, with the conf keys that stand for it. */
export const SIZE_KEYS: Readonly<Record<string, readonly string[]>> = {
  "driver_resources.memory": [KEYS.driver.memory],
  "driver_resources.memory_overhead": [KEYS.driver.overhead],
  "executor_resources.memory": [KEYS.executor.memory],
  "executor_resources.memory_overhead": [KEYS.executor.overhead],
  "executor_instances.min": [`${DYNAMIC}minExecutors`],
  "executor_instances.max": [`${DYNAMIC}maxExecutors`],
  "executor_instances.initial": [INSTANCES, `${DYNAMIC}initialExecutors`],
};

/** The setting, the conf keys or both that must change, given the value of `GIVEN_SIZES`. */
export function namesOfSize(setting: string, given = ""): string[] {
  const names = [...SIZE_KEYS[setting] ?? [], setting]
    .filter((name) => given.split(",").includes(name));
  return names.length > 0 ? names : [setting];
}
