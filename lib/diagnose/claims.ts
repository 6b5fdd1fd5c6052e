// Why a pod waits for a PersistentVolumeClaim.
import type { CoreV1Event, V1PersistentVolumeClaim } from "@kubernetes/client-node";
import { type Api, corePath, hasStatus } from "../kube/api.ts";
import { unlessAbsent } from "../kube/requests.ts";
import type { Role } from "../pod/template.ts";
import type { LivePod, V1Volume } from "../pod/types.ts";
import { KEYS } from "../spark/keys.ts";
import { driverConf } from "../model/driver.ts";
import { asFinding, type Finding } from "../model/finding.ts";
import type { Fix } from "./causes/fixes.ts";

const CLASS_NOT_FOUND = /storageclass\.storage\.k8s\.io "([^"]+)" not found/;

/** Whether Spark made this claim for one executor, as `claimName: OnDemand` asks. */
export function isOnDemand({ persistentVolumeClaim }: V1Volume): boolean {
  return /-exec-\d+-pvc-\d+$/.test(persistentVolumeClaim?.claimName ?? "");
}

/** The conf key with an option of a claim, if the job sets it. */
function optionKey(
  driver: LivePod,
  role: Role,
  volume: V1Volume,
  option: string,
): string | undefined {
  const key = `${KEYS[role].volumes}persistentVolumeClaim.${volume.name}.options.${option}`;
  return driverConf(driver, key) === undefined ? undefined : key;
}

/** Points at the place where the job asks for the claim that the scheduler's `words` are about. */
export function claimFix(pod: LivePod, role: Role, driver: LivePod, words: string): Fix {
  const claims = pod.spec?.volumes?.filter((it) => it.persistentVolumeClaim) ?? [];
  const volume = claims.find((it) => words.includes(`"${it.persistentVolumeClaim?.claimName}"`)) ??
    claims.find(isOnDemand) ?? claims.at(0);
  const made = volume && isOnDemand(volume);
  const key = volume && optionKey(driver, role, volume, made ? "storageClass" : "claimName");
  if (!key) {
    const setting = `${role}_pod_template`;
    return { setting, suggestion: `Create or bind the claim, or correct the volume in ${setting}` };
  }
  const now = `${key} (now ${driverConf(driver, key)})`;
  const suggestion = made
    ? `Spark creates this claim. Check that ${now} names a storage class that can provide it`
    : `Create or bind the claim, or correct ${now}`;
  return { setting: "spark_conf", suggestion };
}

/** Names the storage class of a pod's claim if that does not exist. Other findings stay as they are. */
export async function withMissingClass(
  api: Api,
  driver: LivePod,
  pods: readonly LivePod[],
  finding: Finding,
  signal: AbortSignal,
): Promise<Finding> {
  const pod = pods.find(({ metadata }) => metadata?.name === finding.pod);
  if (finding.code !== "pvc_missing" || finding.reason !== "Unschedulable" || !pod) return finding;
  const role = finding.origin;
  for (const volume of pod.spec?.volumes ?? []) {
    const name = await missingClass(api, pod, volume, signal).catch(() => undefined);
    if (!name) continue;
    const key = optionKey(driver, role, volume, "storageClass");
    const place = key ?? (volume.ephemeral ? `it in ${role}_pod_template` : "the claim");
    return asFinding(finding.pod, {
      ...finding,
      cause: "storage_class_missing",
      message: `The ${role} cannot be scheduled: the storage class ${name} of its volume ` +
        `${volume.name} does not exist`,
      setting: key ? "spark_conf" : finding.setting,
      suggestion: `Correct ${place}, or create that class`,
    });
  }
  return finding;
}

async function missingClass(
  api: Api,
  { metadata: { name: pod, namespace } }: LivePod,
  volume: V1Volume,
  signal: AbortSignal,
): Promise<string | undefined> {
  const claimName = volume.ephemeral
    ? `${pod}-${volume.name}`
    : volume.persistentVolumeClaim?.claimName;
  if (!claimName) return undefined;
  const { items } = await api.request<{ items: CoreV1Event[] }>({
    path: corePath(namespace, "events"),
    query: { fieldSelector: `involvedObject.name=${claimName}` },
    signal,
  });
  const told = items.map(({ message = "" }) => CLASS_NOT_FOUND.exec(message)?.[1]).find(Boolean);
  // An event outlives its cause, so the objects decide, for a caller who may read them.
  try {
    const path = corePath(namespace, "persistentvolumeclaims", claimName);
    const { spec, status } = await api.request<V1PersistentVolumeClaim>({ path, signal });
    const name = status?.phase === "Pending" && spec?.storageClassName;
    if (!name) return undefined;
    const classPath = `/apis/storage.k8s.io/v1/storageclasses/${encodeURIComponent(name)}`;
    return await unlessAbsent(api.request({ path: classPath, signal })) ? undefined : name;
  } catch (error) {
    return hasStatus(error, 403) ? told : undefined;
  }
}
