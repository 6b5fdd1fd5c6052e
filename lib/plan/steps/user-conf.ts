import type { Settings } from "../../job/job.ts";
import { sameValue } from "../../spark/conf.ts";
import { INSTANCES } from "../../spark/counts.ts";
import { COMMON_IMAGE, DYNAMIC, K8S, KEYS } from "../../spark/keys.ts";
import { getOwn, type Path } from "../../support/data.ts";
import type { Draft } from "../draft.ts";

export const EXECUTOR_TEMPLATE_KEY = `${K8S}executor.podTemplateFile`;
export const SERVICE_ACCOUNT_KEY = `${K8S}authenticate.driver.serviceAccountName`;
export const PACKAGES_KEY = "spark.jars.packages";

/** The settings that are another name for one conf key, with the unit that Spark needs. */
export const SETTING_KEYS: readonly [setting: Path, key: string, unit?: string][] = [
  [["image"], COMMON_IMAGE],
  [["image_pull_policy"], `${K8S}container.image.pullPolicy`],
  [["service_account"], SERVICE_ACCOUNT_KEY],
  [["packages"], PACKAGES_KEY],
  [["executor_pod_template_path"], EXECUTOR_TEMPLATE_KEY],
  [["driver_resources", "cpu"], "spark.driver.cores"],
  [["driver_resources", "memory"], "spark.driver.memory", "m"],
  [["driver_resources", "memory_overhead"], "spark.driver.memoryOverhead", "m"],
  [["executor_resources", "cpu"], "spark.executor.cores"],
  [["executor_resources", "memory"], "spark.executor.memory", "m"],
  [["executor_resources", "memory_overhead"], "spark.executor.memoryOverhead", "m"],
  [["executor_instances", "min"], `${DYNAMIC}minExecutors`],
  [["executor_instances", "max"], `${DYNAMIC}maxExecutors`],
  [["executor_instances", "executor_allocation_ratio"], `${DYNAMIC}executorAllocationRatio`],
  [["executor_instances", "scheduler_backlog_timeout"], `${DYNAMIC}schedulerBacklogTimeout`],
  [
    ["executor_instances", "sustained_scheduler_backlog_timeout"],
    `${DYNAMIC}sustainedSchedulerBacklogTimeout`,
  ],
];

/** The settings that are another name for a family of conf keys. */
export const SETTING_PREFIXES = [
  ["driver_labels", KEYS.driver.labels],
  ["driver_annotations", KEYS.driver.annotations],
  ["driver_node_selector", KEYS.driver.nodeSelector],
  ["executor_labels", KEYS.executor.labels],
  ["executor_annotations", KEYS.executor.annotations],
  ["executor_node_selector", KEYS.executor.nodeSelector],
] as const satisfies readonly [keyof Settings, string][];

/** Puts all that the user set into conf, so that later steps have one place to look. */
export function addUserConf(draft: Draft): void {
  const { settings } = draft.job;
  for (const [key, value] of Object.entries(settings.spark_conf ?? {})) {
    draft.conf.set(key, value, ["spark_conf", key]);
  }
  for (const [setting, key, unit = ""] of SETTING_KEYS) {
    const text = String(setting.reduce(getOwn, settings) ?? "");
    if (text) claim(draft, key, text + unit, setting);
  }
  for (const [setting, prefix] of SETTING_PREFIXES) {
    for (const [name, value] of Object.entries(settings[setting] ?? {})) {
      claim(draft, prefix + name, value, [setting, name]);
    }
  }
  addExecutorCounts(draft);
}

/** Sets a key from a setting, unless `spark_conf` has it and prevails. */
function claim(draft: Draft, key: string, value: string, setting: Path): void {
  const rival = draft.conf.entry(key);
  if (rival && (sameValue(key, rival.value, value) || draft.wins(rival.origin!, setting))) return;
  draft.conf.set(key, value, setting);
}

function addExecutorCounts(draft: Draft): void {
  const { conf, job, report } = draft;
  const { min, max, initial } = job.settings.executor_instances ?? {};
  const at = (field: string): Path => ["executor_instances", field];
  const bounds = [min !== undefined && at("min"), max !== undefined && at("max")];
  for (const bound of bounds.filter((path) => !!path).sort((a, b) => job.rank(b) - job.rank(a))) {
    claim(draft, `${DYNAMIC}enabled`, "true", bound);
  }
  if (initial === undefined) return;
  if (initial < min!) report.error(at("initial"), `is below the minimum of ${min}`);
  // Under dynamic allocation Spark starts with the larger of the two keys, so neither may be missed.
  const dynamic = conf.flag(`${DYNAMIC}enabled`);
  const keys = [`${DYNAMIC}initialExecutors`, INSTANCES];
  const given = keys.filter((key) => conf.has(key));
  const targets = !dynamic ? [INSTANCES] : given.length > 0 ? given : [keys[0]];
  for (const key of targets) claim(draft, key, String(initial), at("initial"));
}
