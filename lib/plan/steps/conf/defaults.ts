import { DEFAULT_SERVICE_ACCOUNT } from "../../../job/settings.ts";
import { ROLES } from "../../../pod/template.ts";
import { DRIVER_PORT } from "../../../spark/check.ts";
import { DEFAULT_EXECUTORS, INSTANCES } from "../../../spark/counts.ts";
import {
  DYNAMIC,
  DYNAMIC_ENABLED,
  K8S,
  KEYS,
  PACKAGES,
  PULL_POLICY,
  RESOURCE_TYPE,
} from "../../../spark/keys.ts";
import { overheadKeys } from "../../../spark/sizing.ts";
import type { BuildContext } from "../context.ts";

export const BLOCK_MANAGER_PORT = 7079;

/** Fills in what the user left open. A default never defeats an explicit setting. */
export function addDefaults(context: BuildContext): void {
  const { conf, job, id } = context;
  conf.setDefault("spark.app.name", context.name);
  conf.setDefault(KEYS.driver.serviceAccount, DEFAULT_SERVICE_ACCOUNT);
  conf.setDefault(PULL_POLICY, "IfNotPresent");
  conf.setDefault(`${K8S}executor.podNamePrefix`, id.appId);
  conf.setDefault("spark.driver.port", String(DRIVER_PORT));
  if (!conf.has("spark.blockManager.port")) {
    conf.setDefault("spark.driver.blockManager.port", String(BLOCK_MANAGER_PORT));
  }
  // Any pod can reach these ports. A shuffle service cannot learn the secret that Spark makes up.
  if (!conf.flag("spark.shuffle.service.enabled")) conf.setDefault("spark.authenticate", "true");
  conf.setDefault("spark.executor.cores", "1");
  for (const role of ROLES) {
    conf.setDefault(KEYS[role].memory, "1024m");
    if (!overheadKeys(role).some((key) => conf.has(key))) {
      conf.setDefault(KEYS[role].overhead, "512m");
    }
  }
  if (conf.flag(DYNAMIC_ENABLED)) conf.setDefault(`${DYNAMIC}shuffleTracking.enabled`, "true");
  else conf.setDefault(INSTANCES, String(DEFAULT_EXECUTORS));
  if (context.kind === "python" || context.kind === "sql") {
    // Only cluster mode sets this key, and without it PySpark's memory is never requested.
    conf.setDefault(RESOURCE_TYPE, "python");
    // Spark stops its context when Python exits, so a JVM thread left behind only blocks the end.
    conf.setDefault("spark.submit.callSystemExitOnMainExit", "true");
  }
  // The results are printed in the log, where Spark's progress would bury them.
  if (context.kind === "sql") conf.setDefault("spark.log.level", "WARN");
  // Ivy's cache is under the home directory, which most Spark images cannot write.
  if (conf.has(PACKAGES)) conf.setDefault("spark.jars.ivy", "/tmp/.ivy2");
  if (job.settings.ui_reverse_proxy) {
    conf.setDefault("spark.ui.proxyBase", `/webserver/ui/${context.namespace}/${id.appId}`);
    conf.setDefault("spark.ui.proxyRedirectUri", "/");
  }
}
