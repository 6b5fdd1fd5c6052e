import type { Api } from "../kube/api.ts";
import { containerLog, type LogTarget } from "../kube/logs.ts";
import { isTerminal } from "../kube/pod-status.ts";
import type { RetryOptions } from "../kube/retry.ts";
import {
  APP_ID_VARIABLE,
  appIdOf,
  CONTROLLED_LABEL,
  DEFAULT_CONTAINER_ANNOTATION,
  driverPodName,
  jobReference,
  KILLED_ANNOTATION,
  LABELS,
  SUBMITTING_GATE,
} from "../job/run-identity.ts";
import type { LiveJob, LivePod, V1Container, V1ContainerState, V1Pod } from "../pod/types.ts";
import type { Run } from "./types.ts";

export const DRIVER_SELECTOR = `${LABELS.role}=driver,${LABELS.appId}`;

export function isJob(root: LivePod | LiveJob): root is LiveJob {
  return root.kind === "Job";
}

/** The Job that this pod is an attempt of. */
export function jobOwning({ metadata }: V1Pod): { name: string; uid: string } | undefined {
  if (!metadata?.labels?.[CONTROLLED_LABEL]) return undefined;
  return metadata.ownerReferences?.find(({ kind }) => kind === "Job");
}

/** A driver of ours or of the Python tool has both labels, and a Job or the name that they imply. */
export function isDriver(pod: LivePod): boolean {
  const { [LABELS.role]: role, [LABELS.appId]: appId } = pod.metadata?.labels ?? {};
  if (role !== "driver" || appId === undefined) return false;
  return pod.metadata.name === driverPodName(appId) || jobOwning(pod) !== undefined;
}

export function runOf(root: LivePod | LiveJob): Run {
  const { namespace, name, uid, labels } = root.metadata;
  const namedByKubernetes = isJob(root) || jobOwning(root);
  return {
    namespace,
    app_id: namedByKubernetes ? name : labels?.[LABELS.appId] ?? appIdOf(name),
    driver_pod: isJob(root) ? jobReference(name) : name,
    driver_uid: uid,
  };
}

/** Only the identity of something that also says more of a run. */
export function identityOf({ namespace, app_id, driver_pod, driver_uid }: Run): Run {
  return { namespace, app_id, driver_pod, driver_uid };
}

/** The container that runs Spark. A webhook may have put a sidecar before it. */
export function sparkContainer({ metadata, spec }: V1Pod): V1Container {
  const { containers } = spec!;
  const marked = metadata?.annotations?.[DEFAULT_CONTAINER_ANNOTATION];
  const selected = containers.find(({ name, args }) => name === marked && args?.[0] === "driver") ??
    containers.find(({ args }) => args?.[0] === "driver") ??
    containers.find(({ name }) => name === marked);
  return selected ?? containers[0];
}

export function driverContainer(driver: LivePod): string {
  return sparkContainer(driver).name;
}

/** The value of a `--conf` argument that the driver was started with. */
export function driverConf(driver: V1Pod, key: string): string | undefined {
  const { args = [] } = sparkContainer(driver);
  const value = args.find((arg, index) => args[index - 1] === "--conf" && arg.startsWith(`${key}=`))
    ?.slice(key.length + 1);
  return value === `$(${APP_ID_VARIABLE})` && jobOwning(driver) ? driver.metadata!.name : value;
}

/** The `--conf` arguments whose keys have a prefix, each as the rest of its key and its value. */
export function driverConfUnder(driver: V1Pod, prefix: string): [string, string][] {
  const { args = [] } = sparkContainer(driver);
  return args.filter((arg, index) => args[index - 1] === "--conf" && arg.startsWith(prefix))
    .map((arg) => [arg.slice(prefix.length, arg.indexOf("=")), arg.slice(arg.indexOf("=") + 1)]);
}

/**
 * `sidecars` when the driver had already ended, so that its outcome stands, `version` when a
 * deploy replaced it, and `pause` when its job was paused.
 */
export type KillTarget = "driver" | "sidecars" | "version" | "pause";

/** Whether the pod is held back until all that it owns exists. */
export function isGated({ spec }: LivePod): boolean {
  return spec.schedulingGates?.some(({ name }) => name === SUBMITTING_GATE) ?? false;
}

export function annotation({ metadata }: Pick<V1Pod, "metadata">, key: string): string | undefined {
  return metadata?.annotations?.[key];
}

export function killTarget(root: LivePod | LiveJob): KillTarget | undefined {
  return annotation(root, KILLED_ANNOTATION) as KillTarget | undefined;
}

export function driverState(pod: LivePod): V1ContainerState {
  const driver = driverContainer(pod);
  return pod.status?.containerStatuses?.find(({ name }) => name === driver)?.state ?? {};
}

export function hasStarted(pod: LivePod): boolean {
  const { running, terminated } = driverState(pod);
  return Boolean(running ?? terminated?.startedAt);
}

/** The ordinary sidecars that keep the pod from ending. */
export function liveSidecars(pod: LivePod): string[] {
  const driver = driverContainer(pod);
  return (isTerminal(pod) ? [] : pod.status?.containerStatuses ?? [])
    .filter(({ name, state }) => name !== driver && !state?.terminated)
    .map(({ name }) => name);
}

export function driverLog(
  api: Api,
  driver: LivePod,
  { follow, tail, container = driverContainer(driver) }: Partial<LogTarget>,
  retries: RetryOptions,
): AsyncIterable<Uint8Array> {
  const { namespace, name: pod, uid } = driver.metadata;
  return containerLog(api, { namespace, pod, uid, container, follow, tail }, retries);
}
