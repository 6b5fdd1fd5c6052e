import { type Api, corePath } from "../kube/api.ts";
import { isMapping, parseJson } from "../support/data.ts";
import type { LiveConfigMap, LivePod, V1Pod } from "../pod/types.ts";
import { EXECUTOR_TEMPLATE, KEYS } from "../spark/keys.ts";
import { driverConf, driverConfUnder, runOf } from "../model/driver.ts";

const TEMPLATE_VOLUME = "spark-on-k8s-executor-template";

/**
 * The mounts, variables and security context that a run's executors had, for when Spark has deleted
 * them all. Undefined if their template cannot be read.
 */
export async function executorFromJob(
  api: Api,
  driver: LivePod,
  signal: AbortSignal,
): Promise<V1Pod | undefined> {
  const template = driverConf(driver, EXECUTOR_TEMPLATE)
    ? await readTemplate(api, driver, signal)
    : {};
  if (!template) return undefined;
  const { containers = [], securityContext } = template.spec ?? {};
  const chosen = driverConf(driver, "spark.kubernetes.executor.podTemplateContainerName");
  const own = containers.find(({ name }) => name === chosen) ?? containers.at(0);
  const { volumes, secrets, secretKeyRefs } = KEYS.executor;
  const mounts = [
    ...driverConfUnder(driver, volumes).filter(([key]) => key.endsWith(".mount.path")),
    ...driverConfUnder(driver, secrets),
  ].map(([name, mountPath]) => ({ name, mountPath }));
  const variables = ["spark.executorEnv.", secretKeyRefs]
    .flatMap((prefix) => driverConfUnder(driver, prefix)).map(([name]) => ({ name }));
  const container = {
    ...own,
    name: "executor",
    volumeMounts: [...own?.volumeMounts ?? [], ...mounts],
    env: [...own?.env ?? [], ...variables],
  };
  return { spec: { containers: [container], securityContext } };
}

async function readTemplate(
  api: Api,
  driver: LivePod,
  signal: AbortSignal,
): Promise<V1Pod | undefined> {
  const name = driver.spec?.volumes?.find(({ name }) => name === TEMPLATE_VOLUME)?.configMap?.name;
  if (!name) return undefined;
  const path = corePath(runOf(driver).namespace, "configmaps", name);
  const found = await api.request<LiveConfigMap>({ path, signal }).catch(() => undefined);
  const template = parseJson(Object.values(found?.data ?? {})[0] ?? "");
  return isMapping(template) ? template : undefined;
}
