import type { Api } from "../kube/api.ts";
import type { LivePod } from "../pod/types.ts";
import { isLocal } from "../model/executors.ts";
import type { Finding } from "../model/finding.ts";
import { findingAbout } from "./findings.ts";
import { LogScan } from "./log-scan.ts";
import { LOG_START, readLogPart } from "./read-log.ts";

/** A warning if the driver runs its tasks itself although the job did not ask for that. */
export function localMaster(driver: LivePod, { signs }: LogScan): Finding | undefined {
  if (!signs.localMaster || signs.clusterMaster || isLocal(driver)) return undefined;
  return findingAbout(driver, {
    cause: "master_in_code",
    reason: "LocalMaster",
    severity: "warning",
    message: "The code sets a local master, so the driver does all the work, with no executors",
    suggestion: "Remove the call of master() or setMaster(). " +
      "If one pod is meant to do it all, also set local_mode: true",
  });
}

/** The same warning, read from the start of the log unless the scan of its `end` names the master. */
export async function localMasterAtStart(
  api: Api,
  driver: LivePod,
  signal: AbortSignal,
  end?: LogScan,
): Promise<Finding | undefined> {
  if (isLocal(driver)) return undefined;
  if (end?.signs.localMaster || end?.signs.clusterMaster) return localMaster(driver, end);
  const start = await readLogPart(api, driver, signal, LOG_START).catch(() => "");
  return localMaster(driver, LogScan.of(start));
}
