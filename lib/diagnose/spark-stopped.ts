import type { Api } from "../kube/api.ts";
import type { LivePod } from "../pod/types.ts";
import { driverConf } from "../model/driver.ts";
import type { Finding } from "../model/finding.ts";
import { findingAbout } from "./findings.ts";
import { LOG_START, readLogPart } from "./read-log.ts";

const EXIT_WITH_MAIN = "spark.submit.callSystemExitOnMainExit";

function asksToExit(driver: LivePod): boolean {
  return driverConf(driver, EXIT_WITH_MAIN)?.toLowerCase() === "true";
}

/** Whether the JVM exits when main returns, so that a live driver is still in its main. */
export async function exitsWithMain(
  api: Api,
  driver: LivePod,
  signal?: AbortSignal,
): Promise<boolean> {
  if (!asksToExit(driver)) return false;
  const start = await readLogPart(api, driver, signal, LOG_START);
  // The key is new in Spark 4.1.
  return !/Running Spark version (?:[23]\.|4\.0)/.test(start);
}

export function sparkStopped(driver: LivePod): Finding {
  const isSet = asksToExit(driver);
  return findingAbout(driver, {
    cause: "jvm_lingers",
    reason: "SparkStopped",
    severity: "warning",
    message:
      "Spark has stopped, but the driver's JVM lives on. If its main has returned, a non-daemon thread is keeping it alive",
    setting: isSet ? null : "spark_conf",
    suggestion: isSet
      ? `End main with System.exit, since Spark before 4.1 ignores ${EXIT_WITH_MAIN}`
      : `Set ${EXIT_WITH_MAIN}=true (Spark 4.1 or later), or end main with System.exit`,
  });
}
