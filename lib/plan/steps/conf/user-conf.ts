import { SETTINGS } from "../../../job/settings.ts";
import { sameValue } from "../../../spark/conf.ts";
import { INSTANCES } from "../../../spark/counts.ts";
import { GIVEN_SIZES, SIZE_KEYS } from "../../../spark/given-sizes.ts";
import { DYNAMIC, DYNAMIC_ENABLED } from "../../../spark/keys.ts";
import { getOwn, type Path } from "../../../support/data.ts";
import type { BuildContext } from "../context.ts";
import { confValue } from "./expansion.ts";

/** The settings that are another name for a conf key, or for a family of keys. */
export const CONF_SETTINGS: readonly { path: string[]; key: string; inMebibytes: boolean }[] =
  SETTINGS
    .flatMap(({ name, conf, unit }) =>
      conf ? { path: name.split("."), key: conf, inMebibytes: unit === "MiB" } : []
    );

/** Puts all that the user set into conf, so that later steps have one place to look. */
export function addUserConf(context: BuildContext): void {
  const { settings } = context.job;
  for (const [key, value] of Object.entries(settings.spark_conf ?? {})) {
    context.conf.set(key, confValue(context, key, value), ["spark_conf", key]);
  }
  for (const { path, key, inMebibytes } of CONF_SETTINGS) {
    const value = path.reduce(getOwn, settings);
    if (value === undefined) continue;
    if (key.endsWith(".")) {
      for (const [name, text] of Object.entries(value as object)) {
        claim(context, key + name, text, [...path, name]);
      }
    } else if (String(value)) claim(context, key, value + (inMebibytes ? "m" : ""), path);
  }
  addExecutorCounts(context);
  const given = givenSizes(settings);
  if (given) context.conf.set(GIVEN_SIZES, given);
}

/** The conf keys of the sizes that a job has in `spark_conf`, and any setting that repeats one. */
export function givenSizes(settings: BuildContext["job"]["settings"]): string {
  return Object.entries(SIZE_KEYS).flatMap(([setting, keys]) => {
    const given = keys.filter((key) => getOwn(settings.spark_conf, key) !== undefined);
    const isRepeated = setting.split(".").reduce<unknown>(getOwn, settings) !== undefined;
    return given.length > 0 && isRepeated ? [...given, setting] : given;
  }).join();
}

/** Sets a key from a setting, unless `spark_conf` has it and prevails. */
function claim(context: BuildContext, key: string, value: string, setting: Path): void {
  const { conf } = context;
  const rival = conf.get(key);
  const isKept = rival !== undefined &&
    (sameValue(key, rival, value) || context.wins(conf.origin(key), setting));
  if (!isKept) conf.set(key, value, setting);
}

function addExecutorCounts(context: BuildContext): void {
  const { conf, job, problems } = context;
  const { min, max, initial } = job.settings.executor_instances ?? {};
  const at = (field: string): Path => ["executor_instances", field];
  const bounds = [min !== undefined && at("min"), max !== undefined && at("max")];
  for (const bound of bounds.filter((path) => !!path).sort((a, b) => job.rank(b) - job.rank(a))) {
    claim(context, DYNAMIC_ENABLED, "true", bound);
  }
  if (initial === undefined) return;
  if (min !== undefined && initial < min) {
    problems.error(at("initial"), `is below the minimum of ${min}`);
  }
  // Under dynamic allocation Spark starts with the larger of the two keys, so neither may be missed.
  const dynamic = conf.flag(DYNAMIC_ENABLED);
  const keys = [`${DYNAMIC}initialExecutors`, INSTANCES];
  const given = keys.filter((key) => conf.has(key));
  const targets = !dynamic ? [INSTANCES] : given.length > 0 ? given : [keys[0]];
  for (const key of targets) claim(context, key, String(initial), at("initial"));
}
