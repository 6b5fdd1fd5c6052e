import { ALERTS_ANNOTATION } from "../../../job/alerts.ts";
import { checkPod } from "../../../pod/check.ts";
import { MERGE_KEYS, mergePod } from "../../../pod/merge.ts";
import { DNS_SUBDOMAIN } from "../../../pod/names.ts";
import { escapeForKubelet, referencesIn } from "../../../pod/references.ts";
import {
  duplicateEntry,
  forEachDuplicate,
  refuseDuplicateEntries,
  selectDriverContainer,
} from "../../../pod/template.ts";
import type { PlannedPod, V1Container, V1EnvVar, V1Pod, V1PodSpec } from "../../../pod/types.ts";
import { DRIVER_PORT, UI_PORT } from "../../../spark/check.ts";
import { COMMON_IMAGE, K8S, KEYS, PULL_POLICY } from "../../../spark/keys.ts";
import type { Resources } from "../../../spark/sizing.ts";
import { LOCAL_DIRECTORY_PREFIX } from "../../../spark/volumes.ts";
import { compact } from "../../../support/data.ts";
import type { BuildContext } from "../context.ts";
import {
  APP_ID_VARIABLE,
  DEFAULT_CONTAINER_ANNOTATION,
  driverPodName,
  LABELS,
  MANAGER,
} from "../../../job/run-identity.ts";
import { addAttemptVariables, NATIVE_PROXY } from "./attempts.ts";
import { controllerLabels } from "./controllers.ts";
import { driverScheduler, type PodConf, readPodConf, warnOfNamedUser } from "../conf/pod-conf.ts";
import { addRecordingContainers } from "./recording.ts";
import { BIND_ADDRESS, setDriverVariable } from "../routing/route-secrets.ts";
import { templateOf } from "../routing/templates.ts";
import { addUnpackContainer } from "../application/unpack.ts";

const TEMPLATE = ["driver_pod_template"];

/** Spark puts this on the driver's class path, and on Kubernetes nothing else has a use for it. */
const CLASS_PATH_VARIABLE = "YARN_CONF_DIR";

/** Selects Spot Pods on GKE. */
const SPOT_LABEL = "cloud.google.com/gke-spot";

/** The labels that every object of the run has. */
export function runLabels(context: BuildContext): Record<string, string> {
  const { name, id } = context;
  const labels = { [LABELS.appName]: name, [LABELS.appId]: id.appId, [LABELS.role]: "driver" };
  return context.controlledFor ? { ...labels, ...controllerLabels(context) } : labels;
}

export function driverPorts({ conf }: BuildContext): { name: string; port: number }[] {
  return [
    { name: "driver-port", port: conf.number("spark.driver.port") ?? DRIVER_PORT },
    { name: "ui-port", port: conf.number("spark.ui.port") ?? UI_PORT },
  ];
}

/** Lays all that the run generates over the user's template. */
export function buildDriverPod(
  context: BuildContext,
  resources: Resources,
): PlannedPod {
  const template = templateOf(context, "driver") ?? {};
  const selected = selectContainer(context, template);
  const fromConf = readPodConf(context, "driver");
  const container = driverContainer(context, fromConf);
  // The rest of the arguments are written last, from the command.
  container.args = ["driver"];
  container.resources = resources;
  container.name = selected?.name ?? container.name;
  const overlay = {
    metadata: driverMetadata(context, fromConf, container.name),
    spec: driverSpec(context, fromConf, container),
  };
  refuseRepeats(context, overlay.spec);

  const merged = mergePod(template, selected, overlay);
  const { spec } = merged;
  const labels = { ...merged.metadata?.labels };
  labels[LABELS.managedBy] ??= MANAGER;
  // Schedulers such as YuniKorn group the driver with its executors by this label.
  labels[LABELS.appSelector] ??= context.id.sparkAppId;
  const annotations = {
    ...againstEviction(context, spec),
    ...context.controlledFor && NATIVE_PROXY,
    ...merged.metadata?.annotations,
  };
  const metadata = { ...merged.metadata, ...overlay.metadata, labels, annotations };
  const pod = { ...merged, kind: "Pod", metadata };
  if (!context.job.settings.ui_reverse_proxy) delete labels[LABELS.uiProxy];
  // Each finished run's Service would otherwise add variables to every later pod.
  spec.enableServiceLinks ??= false;
  delete spec.serviceAccount;
  delete spec.containers[0].command;
  // A CPU limit in the template must not outlast the job's decision to have none.
  if (!resources.limits.cpu) delete spec.containers[0].resources?.limits?.cpu;
  if (context.controlledFor) addAttemptVariables(context, spec);
  addClusterModeVariables(context, spec.containers[0]);
  warnOfNamedUser(context, spec);
  extendClassPath(context, spec.containers[0]);
  addRecordingContainers(context, spec);

  const limitKey = KEYS.driver.cpuLimit;
  context.trace(
    spec.containers[0],
    context.conf.has(limitKey) ? context.conf.origin(limitKey) : TEMPLATE,
  );
  checkPod(pod, context.blame);
  addUnpackContainer(context, spec);
  return pod;
}

/**
 * Keeps autoscalers from ending a run to save a node. The cluster autoscaler spares a pod with no
 * controller anyway, and GKE Autopilot limits pods with its annotation and gives them no Spot node.
 */
function againstEviction({ controlledFor }: BuildContext, spec: V1PodSpec): Record<string, string> {
  const { nodeSelectorTerms = [] } =
    spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? {};
  const needsSpot = spec.nodeSelector?.[SPOT_LABEL] === "true" ||
    nodeSelectorTerms.flatMap(({ matchExpressions = [] }) => matchExpressions)
      .some(({ key, operator }) => key === SPOT_LABEL && /^(?:In|Exists)$/.test(operator));
  return {
    "karpenter.sh/do-not-disrupt": "true",
    ...controlledFor && !needsSpot && { "cluster-autoscaler.kubernetes.io/safe-to-evict": "false" },
  };
}

function selectContainer(
  { job, problems }: BuildContext,
  template: V1Pod,
): V1Container | undefined {
  const containers = template.spec?.containers ?? [];
  const wanted = job.settings.driver_container_name;
  const path = [...TEMPLATE, "spec", "containers"];
  const selected = selectDriverContainer(containers, wanted);
  if (selected && "refusal" in selected) {
    problems.error(wanted === undefined ? path : ["driver_container_name"], selected.refusal);
    // Go on with a container that has no image, which would otherwise be a second error.
    return containers.find(({ image }) => !image);
  }
  if (selected) {
    refuseDuplicateEntries(selected, [...path, containers.indexOf(selected)], problems.error);
  }
  return selected;
}

function driverMetadata(
  context: BuildContext,
  fromConf: PodConf,
  container: string,
): PlannedPod["metadata"] {
  const { alerts } = context.job.settings;
  return {
    name: driverPodName(context.id.appId),
    namespace: context.namespace,
    labels: { ...fromConf.labels, ...runLabels(context), [LABELS.uiProxy]: "true" },
    annotations: {
      ...fromConf.annotations,
      ...alerts && { [ALERTS_ANNOTATION]: JSON.stringify(alerts) },
      [DEFAULT_CONTAINER_ANNOTATION]: container,
    },
  };
}

function driverSpec(context: BuildContext, fromConf: PodConf, container: V1Container): V1PodSpec {
  const { conf, job: { settings } } = context;
  const pullSecretsKey = `${K8S}container.image.pullSecrets`;
  const pullSecrets = conf.list(pullSecretsKey);
  if (!pullSecrets.every((name) => DNS_SUBDOMAIN.pattern.test(name))) {
    conf.fail(pullSecretsKey, "must be names of Secrets, with commas between them");
  }
  return compact({
    serviceAccountName: conf.get(KEYS.driver.serviceAccount),
    restartPolicy: "Never",
    activeDeadlineSeconds: settings.max_runtime,
    schedulerName: driverScheduler(context),
    containers: [container],
    initContainers: settings.driver_init_containers,
    volumes: [...settings.volumes ?? [], ...fromConf.volumes, ...context.volumes],
    nodeSelector: fromConf.nodeSelector,
    tolerations: settings.driver_tolerations,
    hostAliases: settings.driver_host_aliases,
    imagePullSecrets: pullSecrets.map((name) => ({ name })),
  });
}

function driverContainer(context: BuildContext, fromConf: PodConf): V1Container {
  const { conf, job: { settings } } = context;
  for (const variable of fromConf.env) {
    setDriverVariable(context, variable, context.pathOf(variable));
  }
  return {
    name: "driver",
    image: conf.get(KEYS.driver.image) ?? conf.get(COMMON_IMAGE),
    imagePullPolicy: conf.get(PULL_POLICY),
    env: [
      { name: BIND_ADDRESS, valueFrom: { fieldRef: { fieldPath: "status.podIP" } } },
      // A variable sees only earlier ones.
      ...[...context.env.values()].sort((a, b) => refers(a) - refers(b)),
    ],
    envFrom: settings.driver_env_vars_from_secrets?.map((name) => ({ secretRef: { name } })),
    ports: driverPorts(context).map(({ name, port }) => ({ name, containerPort: port })),
    volumeMounts: [...settings.driver_volume_mounts ?? [], ...fromConf.mounts, ...context.mounts],
  };
}

function refers({ value }: V1EnvVar): number {
  return Math.sign(referencesIn(value).length);
}

/** A setting's entry replaces the template's, but two settings must not give the same entry. */
function refuseRepeats(context: BuildContext, spec: V1PodSpec): void {
  const repeated = (entry: object, key: string): void => context.blame(entry, duplicateEntry(key));
  forEachDuplicate(spec.volumes, MERGE_KEYS.name, repeated);
  forEachDuplicate(spec.initContainers, MERGE_KEYS.name, repeated);
  forEachDuplicate(spec.hostAliases, MERGE_KEYS.ip, repeated);
  forEachDuplicate(spec.containers[0].volumeMounts, MERGE_KEYS.mountPath, repeated);
}

function extendClassPath({ classPath, blame, job }: BuildContext, container: V1Container): void {
  if (classPath.length === 0) return;
  const { env = [] } = container;
  const given = env.find(({ name }) => name === CLASS_PATH_VARIABLE);
  const setting = job.settings.record_metrics ? "record_metrics" : "build";
  if (given?.valueFrom) blame(given, `with ${setting}, give this variable as a value`);
  const value = [given?.value, ...classPath].filter(Boolean).join(":");
  container.env = [...env.filter((it) => it !== given), { name: CLASS_PATH_VARIABLE, value }];
}

/** Sets cluster mode's variables, except SPARK_USER: it would change who owns the job's data. */
function addClusterModeVariables({ id }: BuildContext, container: V1Container): void {
  const { env = [], volumeMounts = [] } = container;
  const spills = volumeMounts.filter(({ name }) => name.startsWith(LOCAL_DIRECTORY_PREFIX));
  const variables = [
    { name: APP_ID_VARIABLE, value: id.sparkAppId },
    { name: "SPARK_LOCAL_DIRS", value: escapeForKubelet(spills.map((m) => m.mountPath).join(",")) },
  ];
  env.push(
    ...variables.filter(({ name, value }) => value && !env.some((set) => set.name === name)),
  );
}
