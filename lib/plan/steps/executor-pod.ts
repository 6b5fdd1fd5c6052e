import { CONFIG_MAP_LIMIT } from "../../job/files.ts";
import { checkPod } from "../../pod/check.ts";
import { mergePod } from "../../pod/merge.ts";
import type { V1Container, V1Pod, V1ResourceRequirements } from "../../pod/types.ts";
import { K8S, KEYS } from "../../spark/keys.ts";
import { suggest } from "../../support/suggest.ts";
import { byteLength } from "../../support/text.ts";
import type { Draft } from "../draft.ts";
import { readPodConf } from "./pod-conf.ts";
import { EXECUTOR_TEMPLATE_KEY } from "./user-conf.ts";

const DIRECTORY = "/opt/spark/executor-template";
const FILE = "executor-template.yaml";
const CONTAINER_KEY = `${K8S}executor.podTemplateContainerName`;
const DEFAULT_CONTAINER = "spark-kubernetes-executor";
const SETTING = ["executor_pod_template"];

/**
 * Ships the executor template. Returns the parts of an executor pod that decide its requests and
 * its validity, with Spark's container first, or undefined if only Spark can read the template.
 */
export function addExecutorPod(draft: Draft, resources: V1ResourceRequirements): V1Pod | undefined {
  const { conf, job: { settings } } = draft;
  let template = settings.executor_pod_template;
  if (conf.has(EXECUTOR_TEMPLATE_KEY)) {
    if (!template || draft.wins(conf.origin(EXECUTOR_TEMPLATE_KEY), SETTING)) {
      if (settings.executor_volume_mounts?.length) {
        const reason = "cannot be added to a template that only Spark reads; put them in it";
        draft.report.error(["executor_volume_mounts"], reason);
      }
      // The conf is checked all the same.
      predictPod(draft, {}, resources);
      return undefined;
    }
  }
  if (settings.executor_volume_mounts?.length) template = withMounts(draft, template ?? {});
  if (template) ship(draft, template);
  return predictPod(draft, template ?? {}, resources);
}

/** Spark takes the container that the conf names, or else the first. */
function selectContainer({ conf }: Draft, template: V1Pod): V1Container | undefined {
  const containers = template.spec?.containers ?? [];
  return containers.find(({ name }) => name === conf.get(CONTAINER_KEY)) ?? containers[0];
}

function withMounts(draft: Draft, template: V1Pod): V1Pod {
  const { volumes = [], executor_volume_mounts: volumeMounts = [] } = draft.job.settings;
  const selected = selectContainer(draft, template);
  const mounted = new Set(volumeMounts.map(({ name }) => name));
  return mergePod(template, selected, {
    spec: {
      containers: [{ name: selected?.name ?? DEFAULT_CONTAINER, volumeMounts }],
      volumes: volumes.filter(({ name }) => mounted.has(name)),
    },
  });
}

function ship(draft: Draft, template: V1Pod): void {
  // JSON is YAML that no parser can misread.
  const text = JSON.stringify({ apiVersion: "v1", kind: "Pod", ...template });
  if (text.length * 3 > CONFIG_MAP_LIMIT && byteLength(text) > CONFIG_MAP_LIMIT) {
    draft.report.error(SETTING, "is more than the 1 MiB that a ConfigMap holds");
  }
  draft.mountConfigMap("executor-template", DIRECTORY, { data: { [FILE]: text } }, SETTING);
  draft.conf.set(EXECUTOR_TEMPLATE_KEY, `${DIRECTORY}/${FILE}`);
}

function predictPod(draft: Draft, template: V1Pod, resources: V1ResourceRequirements): V1Pod {
  const { conf } = draft;
  const selected = selectContainer(draft, template);
  const wanted = conf.get(CONTAINER_KEY);
  if (selected && wanted !== undefined && selected.name !== wanted) {
    const hint = suggest(wanted, template.spec!.containers.map(({ name }) => name).filter(Boolean));
    conf.warn(CONTAINER_KEY, `names no container of the template, so Spark takes the first${hint}`);
  }
  const name = selected?.name ?? DEFAULT_CONTAINER;
  const pod = mergePod(template, selected, { spec: { containers: [{ name, resources }] } });
  // Spark appends these, so a name that the template has too is a clash and not a merge.
  const { volumes, mounts } = readPodConf(draft, "executor");
  const [container] = pod.spec!.containers;
  pod.spec!.volumes = [...pod.spec!.volumes ?? [], ...volumes];
  container.volumeMounts = [...container.volumeMounts ?? [], ...mounts];
  const limitKey = KEYS.executor.cpuLimit;
  draft.trace(container, conf.has(limitKey) ? conf.origin(limitKey) : SETTING);
  checkPod(pod, draft.blame);
  return pod;
}
