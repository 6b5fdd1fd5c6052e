import { CONFIG_MAP_LIMIT } from "../../../job/files.ts";
import { checkPod } from "../../../pod/check.ts";
import { mergePod } from "../../../pod/merge.ts";
import { isWithin, mountHolding } from "../../../pod/mounts.ts";
import type {
  PodWithSpec,
  V1Container,
  V1EnvVar,
  V1Pod,
  V1ResourceRequirements,
  V1VolumeMount,
} from "../../../pod/types.ts";
import { EXECUTOR_TEMPLATE, FILE_LISTS, K8S, KEYS } from "../../../spark/keys.ts";
import { LOCAL_DIRECTORY_PREFIX, volumesFromConf } from "../../../spark/volumes.ts";
import { mapValues } from "../../../support/data.ts";
import { suggest } from "../../../support/suggest.ts";
import { isLargerThan } from "../../../support/text.ts";
import type { BuildContext } from "../context.ts";
import { BLOCK_MANAGER_PORT } from "../conf/defaults.ts";
import { takeExecutorVariables } from "../conf/expansion.ts";
import { WORK_DIRECTORY } from "../application/files.ts";
import { hasFilesInImage } from "../application/image-files.ts";
import { needsTmpVolume, TMP_MOUNT } from "./tmp-volume.ts";
import { readPodConf, warnOfNamedUser } from "../conf/pod-conf.ts";
import { templateOf } from "../routing/templates.ts";

const DEFAULT_CONTAINER = "spark-kubernetes-executor";
const SETTING = ["executor_pod_template"];

const CONTAINER_KEY = `${K8S}executor.podTemplateContainerName`;
const CONF_MOUNT = { name: "spark-conf-volume-exec", mountPath: "/opt/spark/conf" };
const SPILL_MOUNT = { name: `${LOCAL_DIRECTORY_PREFIX}1`, mountPath: "/var/data/spark" };
const DIRECTORY = "/opt/spark/executor-template";
const FILE = "executor-template.yaml";

/**
 * Ships the executor template. Returns the parts of an executor pod that decide its requests, its
 * place and its validity, with Spark's container first. Undefined if only Spark can read the template.
 */
export function addExecutorPod(
  context: BuildContext,
  resources: V1ResourceRequirements,
): PodWithSpec | undefined {
  const { conf, job: { settings } } = context;
  let template = templateOf(context, "executor");
  const env = takeExecutorVariables(context);
  const onlySparkReadsIt = conf.has(EXECUTOR_TEMPLATE) &&
    (!template || context.wins(conf.origin(EXECUTOR_TEMPLATE), SETTING));
  if (onlySparkReadsIt) {
    const reason = "cannot be added to a template that only Spark reads; put them in it";
    if (settings.executor_volume_mounts?.length) {
      context.problems.error(["executor_volume_mounts"], reason);
    }
    for (const variable of env) context.blame(variable, `its variables ${reason}`);
    // The executors' conf must still be checked.
    predictPod(context, {}, resources);
    return undefined;
  }
  if (settings.executor_volume_mounts?.length || env.length > 0) {
    template = withAdditions(context, template ?? {}, env);
  }
  if (template) ship(context, template = withWritableFolders(context, template));
  return predictPod(context, template ?? {}, resources);
}

function withAdditions(context: BuildContext, template: V1Pod, env: V1EnvVar[]): V1Pod {
  const { volumes = [], executor_volume_mounts: volumeMounts = [] } = context.job.settings;
  const selected = selectContainer(context, template);
  const mounted = new Set(volumeMounts.map(({ name }) => name));
  return mergePod(template, selected, {
    spec: {
      containers: [{ name: selected?.name ?? DEFAULT_CONTAINER, volumeMounts, env }],
      volumes: volumes.filter(({ name }) => mounted.has(name)),
    },
  });
}

/** With a read-only root, executors need volumes for /tmp and for the files that they fetch. */
function withWritableFolders(context: BuildContext, template: V1Pod): V1Pod {
  const { conf } = context;
  const selected = selectContainer(context, template);
  if (!selected?.securityContext?.readOnlyRootFilesystem) return template;
  const fromConf = volumesFromConf(conf, "executor").map(({ mount }) => mount);
  const mounts = [...selected.volumeMounts ?? [], ...fromConf];
  const fetches = hasFilesInImage(context) ||
    Object.values(FILE_LISTS).some((key) => conf.get(key)?.includes(":///opt/spark/job-"));
  const work = { name: "spark-on-k8s-work", mountPath: selected.workingDir ?? WORK_DIRECTORY };
  const added = fetches && !mountHolding(work.mountPath, mounts) ? [work] : [];
  const tmp = [...mounts, ...added].find(({ mountPath }) =>
    isWithin(TMP_MOUNT.mountPath, mountPath)
  );
  if (needsTmpVolume(context, "executor", selected, tmp)) added.push({ ...TMP_MOUNT });
  if (added.length === 0) return template;
  const containers = [{ name: selected.name, volumeMounts: added }];
  const volumes = added.map(({ name }) => ({ name, emptyDir: {} }));
  return mergePod(template, selected, { spec: { containers, volumes } });
}

function ship(context: BuildContext, template: V1Pod): void {
  // Written as JSON, which every YAML parser reads the same way.
  const text = JSON.stringify({ apiVersion: "v1", kind: "Pod", ...template });
  if (isLargerThan(text, CONFIG_MAP_LIMIT)) {
    context.problems.error(SETTING, "is more than the 1 MiB that a ConfigMap holds");
  }
  context.mountConfigMap("executor-template", DIRECTORY, { data: { [FILE]: text } }, SETTING);
  context.conf.set(EXECUTOR_TEMPLATE, `${DIRECTORY}/${FILE}`);
  // Spark would otherwise put the driver's account in its place.
  const account = template.spec?.serviceAccountName;
  if (account) context.conf.setDefault(KEYS.executor.serviceAccount, account);
}

/** Spark takes the container that the conf names, or else the first. */
function selectContainer({ conf }: BuildContext, template: V1Pod): V1Container | undefined {
  const containers = template.spec?.containers ?? [];
  return containers.find(({ name }) => name === conf.get(CONTAINER_KEY)) ?? containers[0];
}

/** Builds and checks what Spark will make of a template. */
function predictPod(
  context: BuildContext,
  template: V1Pod,
  resources: V1ResourceRequirements,
): PodWithSpec {
  const { conf } = context;
  const selected = selectContainer(context, template);
  if (template.spec && selected) warnOfWrongContainer(context, template.spec.containers, selected);
  const name = selected?.name ?? DEFAULT_CONTAINER;
  const pod = mergePod(template, selected, { spec: { containers: [{ name, resources }] } });

  // Spark appends all these, so a name that the template has too is a clash and not a merge.
  const fromConf = readPodConf(context, "executor");
  const { spec, spec: { containers: [container] } } = pod;
  const mounts = [...container.volumeMounts ?? [], ...fromConf.mounts];
  const own = sparksOwnMounts(context, mounts);
  container.volumeMounts = [...own, ...mounts];
  spec.volumes = [...own.map(({ name }) => ({ name })), ...spec.volumes ?? [], ...fromConf.volumes];
  spec.nodeSelector = { ...spec.nodeSelector, ...fromConf.nodeSelector };
  const labels = mapValues(fromConf.labels, (value) => value.replaceAll("{{EXECUTOR_ID}}", "1"));
  pod.metadata = { ...pod.metadata, labels: { ...pod.metadata?.labels, ...labels } };
  const containerPort = conf.number("spark.blockManager.port") ?? BLOCK_MANAGER_PORT;
  if (containerPort) {
    container.ports = [{ name: "blockmanager", containerPort }, ...container.ports ?? []];
  }

  const limitKey = KEYS.executor.cpuLimit;
  context.trace(container, conf.has(limitKey) ? conf.origin(limitKey) : SETTING);
  warnOfNamedUser(context, spec);
  checkPod(pod, context.blame);
  return pod;
}

function sparksOwnMounts(
  { conf }: BuildContext,
  mounts: readonly V1VolumeMount[],
): V1VolumeMount[] {
  const spills = mounts.some(({ name }) => name.startsWith(LOCAL_DIRECTORY_PREFIX));
  return [
    ...conf.flag(`${K8S}executor.disableConfigMap`) ? [] : [CONF_MOUNT],
    ...spills ? [] : [SPILL_MOUNT],
  ];
}

function warnOfWrongContainer(
  context: BuildContext,
  containers: V1Container[],
  selected: V1Container,
): void {
  const wanted = context.conf.get(CONTAINER_KEY);
  const names = containers.map(({ name }) => name).filter(Boolean);
  const meant = names.find((name) => name === DEFAULT_CONTAINER || name === "executor");
  if (wanted !== undefined && wanted !== selected.name) {
    const hint = suggest(wanted, names);
    context.conf.warn(
      CONTAINER_KEY,
      `names no container of the template, so Spark takes the first${hint}`,
    );
  } else if (wanted === undefined && meant && meant !== selected.name) {
    const message = `Spark runs in the first container, not in "${meant}"; list that one first`;
    context.problems.warn(context.pathOf(selected), message);
  }
}
