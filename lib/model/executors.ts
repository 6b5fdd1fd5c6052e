import pLimit from "p-limit";
import { type Api, corePath } from "../kube/api.ts";
import { listItems, type Selection } from "../kube/list.ts";
import { allStatuses, isOwnedBy, isTerminal, phaseOf, waitingReason } from "../kube/pod-status.ts";
import { CONCURRENT_REQUESTS, deleteObject } from "../kube/requests.ts";
import type { RetryOptions } from "../kube/retry.ts";
import type { LivePod, V1Pod } from "../pod/types.ts";
import { driverConf, runOf } from "./driver.ts";
import type { Executor } from "./types.ts";

/** Selects by Spark's own labels, which the executors of the Python project's runs have too. */
export function executorSelection(driver: LivePod): Selection {
  const { namespace, app_id } = runOf(driver);
  const id = `spark-app-selector=${driverConf(driver, "spark.app.id") ?? app_id}`;
  return { path: corePath(namespace, "pods"), labelSelector: `${id},spark-role=executor` };
}

export async function listExecutors(
  api: Api,
  driver: LivePod,
  retries: RetryOptions,
): Promise<LivePod[]> {
  const pods = await Array.fromAsync(listItems<LivePod>(api, executorSelection(driver), retries));
  return pods.filter((pod) => isOwnedBy(pod, driver));
}

/**
 * Deletes the executors that a driver which has exited left behind, and resolves to their number.
 * A pending one would start later and hold capacity.
 */
export async function deleteOrphans(
  api: Api,
  driver: LivePod,
  retries: RetryOptions,
): Promise<number> {
  const keepsLogs = keepsExecutors(driver);
  const orphans = (await listExecutors(api, driver, retries)).filter((pod) =>
    !pod.metadata.deletionTimestamp && (keepsLogs ? phaseOf(pod) === "Pending" : !isTerminal(pod))
  );
  await pLimit(CONCURRENT_REQUESTS).map(orphans, (pod) => deleteObject(api, "pods", pod, retries));
  return orphans.length;
}

/** Whether Spark leaves the pods of executors that have ended, and so their logs. */
export function keepsExecutors(driver: LivePod): boolean {
  const key = "spark.kubernetes.executor.deleteOnTermination";
  return driverConf(driver, key)?.toLowerCase() === "false";
}

/** The number that Spark gave an executor, and uses for it in the driver's log. */
export function executorId({ metadata }: LivePod): string {
  return metadata.labels?.["spark-exec-id"] ?? metadata.name.replace(/.*-/, "");
}

export function executorContainer({ spec }: V1Pod): string {
  const { containers } = spec!;
  return (containers.find(({ args }) => args?.at(-1) === "executor") ?? containers[0]).name;
}

export function describeExecutor(pod: LivePod): Executor {
  const failure = allStatuses(pod).find(({ state }) => state?.terminated?.exitCode);
  return {
    id: executorId(pod),
    name: pod.metadata.name,
    phase: phaseOf(pod),
    reason: pod.status?.reason ?? failure?.state?.terminated?.reason ?? waitingReason(pod) ?? null,
    node: pod.spec?.nodeName ?? null,
  };
}

/** Whether the job itself asks for the driver to run all tasks. */
export function isLocal(driver: LivePod): boolean {
  return driverConf(driver, "spark.kubernetes.driver.master")?.startsWith("local") ?? false;
}

/** Whether the driver's conf asks for executors even while it has no tasks to run. */
export function startsWithExecutors(driver: LivePod): boolean {
  const conf = (key: string): string | undefined => driverConf(driver, key);
  if (isLocal(driver)) return false;
  if (conf("spark.dynamicAllocation.enabled")?.toLowerCase() !== "true") return true;
  return Number(conf("spark.dynamicAllocation.minExecutors")) > 0;
}
