import { container, podTemplate } from "../../pod/schema.ts";
import type { Role } from "../../pod/template.ts";
import type { V1Container, V1Pod, V1PodSpec } from "../../pod/types.ts";
import { INSTANCES } from "../../spark/counts.ts";
import { DRIVER_MASTER, K8S, KEYS } from "../../spark/keys.ts";
import { canonicalJson, getOwn, isMapping, type Mapping, setOwn } from "../../support/data.ts";
import {
  containerPath,
  type Conversion,
  MERGE_THEM,
  overrule,
  podSpecPath,
  readPodPart,
  type Verdict,
} from "../conversion.ts";
import { ENV_PREFIX, takeVariable } from "../variables.ts";
import {
  entriesToConf,
  type Field,
  flagToConf,
  type Handler,
  type Handlers,
  toConf,
  unsupported,
} from "./field.ts";

/** The fields of `spec.driver` or `spec.executor`. `template` is first, since the others add to it. */
export function roleHandlers(role: Role): Handlers {
  return {
    template: ({ conversion, value, verdict }) =>
      conversion.setTemplate(role, value, `spark-kubernetes-${role}`, verdict),
    cores: toConf(KEYS[role].cores),
    coreRequest: toConf(KEYS[role].cpuRequest),
    coreLimit: toConf(KEYS[role].cpuLimit),
    memory: toConf(KEYS[role].memory),
    memoryOverhead: toConf(KEYS[role].overhead),
    memoryLimit: unsupported(
      "Spark's container always has a memory limit equal to its request.",
      `Raise ${role}_resources.memory_overhead until heap and overhead add up to this limit.`,
    ),
    image: toConf(KEYS[role].image),
    serviceAccount: toConf(KEYS[role].serviceAccount),
    javaOptions: toConf(`spark.${role}.extraJavaOptions`),
    labels: entriesToConf(KEYS[role].labels),
    annotations: entriesToConf(KEYS[role].annotations),
    nodeSelector: entriesToConf(KEYS[role].nodeSelector),
    envVars: entriesToConf(ENV_PREFIX[role]),
    envSecretKeyRefs: (field) =>
      field.eachEntry((entry, variable) => {
        const { name, key } = entry.record(["name", "key"]);
        entry.conversion.setConf(
          KEYS[role].secretKeyRefs + variable,
          `${name}:${key}`,
          entry.verdict,
        );
      }),
    secrets: (field) => field.eachItem((item) => mountSecret(item, role)),
    configMaps: (field) =>
      field.eachItem((item) => {
        const { name, path } = item.record(["name", "path"]);
        mountConfigMap(item.conversion, role, name, path);
        item.verdict.mapped(podSpecPath(role, "volumes"));
      }),
    gpu: (field) => addGpu(field, role),
    hostNetwork: (field) => useHostNetwork(field, role),
    podSecurityContext: toPod(role, "securityContext"),
    securityContext: (field) => addSecurityContext(field, role),
    env: (field) => addEnv(field, role),
    sidecars: (field) => addSidecars(field, role),
    ...each(CONTAINER_FIELDS, (name) => toContainer(role, name)),
    ...each(POD_FIELDS, (name) => toPod(role, name)),
    ...role === "driver" ? DRIVER_ONLY : EXECUTOR_ONLY,
  };
}

const CONTAINER_FIELDS = ["envFrom", "ports", "volumeMounts", "lifecycle"] as const;

const POD_FIELDS = [
  "initContainers",
  "tolerations",
  "hostAliases",
  "affinity",
  "dnsConfig",
  "priorityClassName",
  "runtimeClassName",
  "schedulerName",
  "shareProcessNamespace",
  "terminationGracePeriodSeconds",
] as const;

const DRIVER_ONLY: Handlers = {
  podName: toConf(`${K8S}driver.pod.name`),
  kubernetesMaster: toConf(DRIVER_MASTER),
  serviceLabels: entriesToConf(`${K8S}driver.service.label.`),
  serviceAnnotations: entriesToConf(`${K8S}driver.service.annotation.`),
};

const EXECUTOR_ONLY: Handlers = {
  instances: toConf(INSTANCES),
  deleteOnTermination: flagToConf(`${K8S}executor.deleteOnTermination`),
};

function each<const Name extends string>(
  names: readonly Name[],
  handler: (name: Name) => Handler,
): Handlers {
  return Object.fromEntries(names.map((name) => [name, handler(name)]));
}

/** The operator's webhook adds these last, so they win. */
function addEnv(field: Field, role: Role): void {
  toContainer(role, "env")(field);
  for (const own of field.conversion.container(role).env ?? []) {
    const { variable, verdict } = takeVariable(field.conversion, role, own.name);
    overrule(verdict, field.verdict, canonicalJson(variable) === canonicalJson(own));
  }
}

/** Lists add to what the role's template has, and anything else replaces it. */
function extend(owner: object, part: object, verdict?: Verdict): void {
  for (const [name, value] of Object.entries(part)) {
    const current = getOwn(owner, name);
    const isList = Array.isArray(current) && Array.isArray(value);
    if (current !== undefined && !isList && canonicalJson(current) !== canonicalJson(value)) {
      verdict?.approximated(`It replaces the different ${name} of the template.`, MERGE_THEM);
    }
    Object.assign(owner, { [name]: isList ? [...current, ...value] : value });
  }
}

function toPod(role: Role, name: keyof V1PodSpec): Handler {
  return ({ conversion, value, verdict }) => {
    const { spec = {} } = readPodPart<V1Pod>(podTemplate, { spec: { [name]: value } }, verdict);
    extend(conversion.podSpec(role), spec, verdict);
    verdict.mapped(podSpecPath(role, name));
  };
}

function toContainer(role: Role, name: keyof V1Container): Handler {
  return ({ conversion, value, verdict }) => {
    extend(conversion.container(role), readPodPart(container, { [name]: value }, verdict), verdict);
    verdict.mapped(containerPath(role, name));
  };
}

function addSidecars(field: Field, role: Role): void {
  // Spark's own container must stand first.
  field.conversion.container(role);
  toPod(role, "containers")(field);
}

/** The variable that points at a mounted Secret of each special type, and the file that it names. */
const SECRET_TYPES = new Map([
  ["GCPServiceAccount", ["GOOGLE_APPLICATION_CREDENTIALS", "key.json"]],
  ["HadoopDelegationToken", ["HADOOP_TOKEN_FILE_LOCATION", "hadoop.token"]],
]);

function mountSecret(item: Field, role: Role): void {
  const { name, path, secretType } = item.record(["name", "path"], ["secretType"]);
  item.conversion.setConf(KEYS[role].secrets + name, path, item.verdict);
  const [variable, file] = SECRET_TYPES.get(secretType) ?? [];
  if (variable) item.conversion.setConf(ENV_PREFIX[role] + variable, `${path}/${file}`);
}

export function mountConfigMap(
  conversion: Conversion,
  role: Role,
  name: string,
  mountPath: string,
): void {
  const volume = `${name.replaceAll(".", "-").slice(0, 59)}-vol`;
  const volumes = conversion.podSpec(role).volumes ??= [];
  if (!volumes.some((other) => other.name === volume)) {
    volumes.push({ name: volume, configMap: { name } });
  }
  extend(conversion.container(role), {
    volumeMounts: [{ name: volume, mountPath, readOnly: true }],
  });
}

function addGpu(field: Field, role: Role): void {
  const { name, quantity } = field.record(["name", "quantity"]);
  if (Number(quantity) <= 0) return field.verdict.ignored("It asks for none.");
  setOwn((field.conversion.container(role).resources ??= {}).limits ??= {}, name, quantity);
  field.verdict.mapped(containerPath(role, "resources", "limits"));
}

function useHostNetwork(field: Field, role: Role): void {
  if (!field.flag()) return field.verdict.ignored("This is the default.");
  const hostNetwork = { hostNetwork: true, dnsPolicy: "ClusterFirstWithHostNet" };
  Object.assign(field.conversion.podSpec(role), hostNetwork);
  field.verdict.mapped(podSpecPath(role, "hostNetwork"));
}

const POD_LEVEL_SECURITY = /^(?:fsGroup|supplementalGroups|sysctls)/;

/** Early operators applied this field to the pod, so it may hold what no container can. */
function addSecurityContext(field: Field, role: Role): void {
  const { conversion } = field;
  field.eachEntry((entry, key) => {
    const forPod = POD_LEVEL_SECURITY.test(key);
    const owner = forPod ? conversion.podSpec(role) : conversion.container(role);
    if (!isMapping(owner.securityContext)) owner.securityContext = {};
    setOwn(owner.securityContext as Mapping, key, entry.podPart());
    entry.verdict.mapped((forPod ? podSpecPath : containerPath)(role, "securityContext", key));
  });
}
