import type { Resources, StoredRun } from "../../history/stored/types.ts";
import { LABELS } from "../../job/run-identity.ts";
import { alertWishesOn } from "../../model/alert-wishes.ts";
import { driverConf } from "../../model/driver.ts";
import { originOf } from "../../model/origin.ts";
import type { LiveRun } from "../../model/run.ts";
import { podRequest } from "../../pod/requests.ts";
import { podOf } from "../../pod/template.ts";
import type { V1Pod } from "../../pod/types.ts";
import { DEFAULT_EXECUTORS, INSTANCES } from "../../spark/counts.ts";
import { DRIVER_MASTER, DYNAMIC, DYNAMIC_ENABLED } from "../../spark/keys.ts";
import { sizeOf } from "../../spark/run-size.ts";
import { MIB } from "../../support/read-file.ts";

/** What is stored of a run before it has been diagnosed. It holds on to no pod. */
export function storedRunOf(run: LiveRun): StoredRun {
  const { root, summary, labels, parentUid } = run;
  const [driver, executors] = [requestOf(podOf(root)), firstExecutorsOf(podOf(root))];
  return {
    kind: run.retries ? "job" : parentUid ? "attempt" : "pod",
    summary,
    run_uid: parentUid ?? summary.driver_uid,
    job: labels[LABELS.appName] ?? summary.app_id,
    labels,
    key_id: run.keyId ?? null,
    server_of: run.serverOf ?? null,
    origin: originOf(root),
    alerts: alertWishesOn(root) ?? null,
    requested: { cores: driver.cores + executors.cores, gib: driver.gib + executors.gib },
    attempts: run.attempts.length,
    diagnosis: null,
    executors: [],
  };
}

export function requestOf({ spec = { containers: [] } }: V1Pod): Resources {
  return { cores: podRequest(spec, "cpu") / 1000, gib: podRequest(spec, "memory") / MIB / 1024 };
}

/** What the executors that a driver starts with request together. */
export function firstExecutorsOf(driver: V1Pod): Resources {
  const conf = (key: string): string | undefined => driverConf(driver, key);
  if (conf(DRIVER_MASTER)?.startsWith("local")) return { cores: 0, gib: 0 };
  const counts = [INSTANCES, `${DYNAMIC}minExecutors`, `${DYNAMIC}initialExecutors`]
    .map((key) => Number(conf(key)) || 0);
  const isDynamic = conf(DYNAMIC_ENABLED)?.toLowerCase() === "true";
  const count = isDynamic ? Math.max(...counts) : counts[0] || DEFAULT_EXECUTORS;
  const { cpuRequest, memoryRequest } = sizeOf("executor", conf);
  return { cores: count * cpuRequest, gib: count * memoryRequest / 1024 };
}
