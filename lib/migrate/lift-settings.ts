import { CONF_SETTINGS } from "../plan/steps/conf/user-conf.ts";
import { INSTANCES } from "../spark/counts.ts";
import {
  COMMON_IMAGE,
  DYNAMIC,
  DYNAMIC_ENABLED,
  K8S,
  KEY_TYPES,
  KEYS,
  PACKAGES,
} from "../spark/keys.ts";
import { type Path, setPath } from "../support/data.ts";
import { MIB } from "../support/read-file.ts";
import { splitList } from "../support/text.ts";
import type { Conversion } from "./conversion.ts";

/** Moves the conf that has a setting of its own there, and the rest to `spark_conf`. */
export function liftSettings(conversion: Conversion): void {
  const { conf, settings } = conversion;
  const lift = (key: string, setting: Path, value: unknown): void => {
    conversion.moveConf(key, setting);
    setPath(settings, setting as string[], value);
  };
  chooseImage(conversion);
  liftCounts(conversion);
  const namespace = conf.get(`${K8S}namespace`);
  if (namespace) lift(`${K8S}namespace`, ["namespace"], namespace.value);
  const families = CONF_SETTINGS.filter(({ key }) => key.endsWith("."));
  for (const { path, key, inMebibytes } of CONF_SETTINGS) {
    const given = key.endsWith(".") ? undefined : conf.get(key);
    const value = given && settingValue(key, given.value, inMebibytes);
    if (value !== undefined) lift(key, path, value);
  }
  for (const [key, { value }] of [...conf]) {
    const family = families.find((each) => key.startsWith(each.key));
    lift(key, family ? [...family.path, key.slice(family.key.length)] : ["spark_conf", key], value);
  }
}

/** Undefined if the value does not fit a setting, and so stays in conf. */
function settingValue(key: string, text: string, inMebibytes: boolean): unknown {
  if (key === PACKAGES) return splitList(text);
  const type = KEY_TYPES.get(key);
  if (!type || key.endsWith("Timeout") || key.endsWith(".image")) return text;
  const value = type.parse(text);
  return inMebibytes && value !== undefined ? Math.floor(value as number / MIB) : value;
}

/** A job needs a common image, though each role may have named its own. */
function chooseImage(conversion: Conversion): void {
  for (const key of [KEYS.driver.image, KEYS.executor.image]) {
    const own = conversion.conf.get(key);
    if (!own) continue;
    conversion.setDefaultConf(COMMON_IMAGE, own.value);
    if (own.value === conversion.conf.get(COMMON_IMAGE)?.value) conversion.moveConf(key, ["image"]);
  }
}

function liftCounts(conversion: Conversion): void {
  const { conf, settings } = conversion;
  const read = (key: string): unknown => KEY_TYPES.get(key)!.parse(conf.get(key)?.value ?? "");
  const dynamic = read(DYNAMIC_ENABLED);
  const initial = ["executor_instances", "initial"];
  if (dynamic) {
    conversion.moveConf(DYNAMIC_ENABLED, ["executor_instances"]);
    if (!conf.has(`${DYNAMIC}maxExecutors`)) {
      conversion.setDefaultConf(`${DYNAMIC}minExecutors`, "0");
    }
    const tracking = `${DYNAMIC}shuffleTracking.enabled`;
    if (read(tracking)) {
      conversion.moveConf(tracking, ["executor_instances"], "Dynamic allocation turns it on.");
    }
  } else if (dynamic === false || !conf.has(DYNAMIC_ENABLED)) {
    for (const [key, { verdict }] of [...conf].filter(([key]) => key.startsWith(DYNAMIC))) {
      conf.delete(key);
      verdict?.ignored("Dynamic allocation is off.");
    }
  }
  const keys = [INSTANCES, `${DYNAMIC}initialExecutors`].filter((key) => read(key) !== undefined);
  if (keys.length === 0) return;
  // Spark starts with the largest of the three.
  const counts = [...keys, `${DYNAMIC}minExecutors`].map((key) => read(key) as number ?? 0);
  setPath(settings, initial, Math.max(...counts));
  for (const key of keys) conversion.moveConf(key, initial);
}
