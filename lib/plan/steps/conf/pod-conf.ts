import {
  ANNOTATION_KEY,
  DATA_KEY,
  DNS_SUBDOMAIN,
  ENV_NAME,
  LABEL_VALUE,
  type NameRule,
  QUALIFIED_NAME,
} from "../../../pod/names.ts";
import { isReservedAnnotation, RESERVED_ANNOTATION, type Role } from "../../../pod/template.ts";
import type { V1EnvVar, V1PodSpec, V1Volume, V1VolumeMount } from "../../../pod/types.ts";
import { K8S, KEYS } from "../../../spark/keys.ts";
import { volumesFromConf } from "../../../spark/volumes.ts";
import { setOwn } from "../../../support/data.ts";
import type { BuildContext } from "../context.ts";
import { isMetadataCredential } from "../../../secrets/conf.ts";
import { LABELS } from "../../../job/run-identity.ts";
import { fromSecret } from "../../../pod/references.ts";

/** What the `spark.kubernetes.ROLE.*` keys add to a pod. */
export interface PodConf {
  labels: Record<string, string>;
  annotations: Record<string, string>;
  nodeSelector: Record<string, string>;
  env: V1EnvVar[];
  volumes: V1Volume[];
  mounts: V1VolumeMount[];
}

const RESERVED_LABELS: Record<Role, readonly string[]> = {
  driver: [LABELS.appId, LABELS.appName, LABELS.role, LABELS.uiProxy],
  executor: [
    LABELS.appName,
    LABELS.role,
    LABELS.appSelector,
    "spark-version",
    "spark-exec-id",
    "spark-exec-resourceprofile-id",
    "spark-exec-inactive",
  ],
};

const CREDENTIAL_IN_METADATA =
  "holds a credential, which anyone who may list pods can read; keep it in a Secret";

/** Reads and checks one role's keys. We apply the driver's, and Spark applies the executors'. */
export function readPodConf(context: BuildContext, role: Role): PodConf {
  const mounted = volumesFromConf(context.conf, role);
  return {
    labels: readLabels(context, KEYS[role].labels, role),
    annotations: readAnnotations(context, KEYS[role].annotations),
    nodeSelector: readNodeSelector(context, role),
    env: readSecretRefs(context, KEYS[role].secretKeyRefs),
    volumes: mounted.map(({ volume, origin }) => context.trace(volume, origin)),
    mounts: mounted.map(({ mount, origin }) => context.trace(mount, origin)),
  };
}

export function readNodeSelector(context: BuildContext, role: Role): Record<string, string> {
  return {
    ...readMap(context, `${K8S}node.selector.`, QUALIFIED_NAME, LABEL_VALUE),
    ...readMap(context, KEYS[role].nodeSelector, QUALIFIED_NAME, LABEL_VALUE),
  };
}

/** The kubelet cannot tell that a user's name is not root's, and then never starts the container. */
export function warnOfNamedUser(context: BuildContext, spec: V1PodSpec): void {
  const { securityContext: ofPod = {}, containers: [{ securityContext: own = {} }] } = spec;
  const { runAsNonRoot, runAsUser } = { ...ofPod, ...own };
  if (!runAsNonRoot || runAsUser !== undefined) return;
  context.problems.warn(
    [...context.pathOf(own.runAsNonRoot ? own : ofPod), "runAsNonRoot"],
    "never starts an image that names its user, as Spark's own do; add runAsUser: 185",
  );
}

export function readLabels(
  context: BuildContext,
  prefix: string,
  role: Role,
): Record<string, string> {
  const labels = readMap(context, prefix, QUALIFIED_NAME, LABEL_VALUE);
  for (const name of RESERVED_LABELS[role].filter((name) => name in labels)) {
    const advice = name === LABELS.uiProxy ? "set ui_reverse_proxy" : "use another key";
    context.conf.fail(prefix + name, `the label ${name} is set for each run; ${advice}`);
  }
  return labels;
}

export function readAnnotations(context: BuildContext, prefix: string): Record<string, string> {
  const annotations = readMap(context, prefix, ANNOTATION_KEY);
  for (const name of Object.keys(annotations).filter(isReservedAnnotation)) {
    context.conf.fail(prefix + name, RESERVED_ANNOTATION);
  }
  return annotations;
}

function readMap(
  { conf, id }: BuildContext,
  prefix: string,
  names: NameRule,
  values?: NameRule,
): Record<string, string> {
  const map: Record<string, string> = {};
  for (const [name, { key, value }] of conf.under(prefix)) {
    // These are Spark's placeholders. Spark itself fills in the executor's ID.
    const filled = value.replaceAll("{{APP_ID}}", id.sparkAppId);
    const sample = filled.replaceAll("{{EXECUTOR_ID}}", key.includes(".executor.") ? "1" : "$&");
    if (!names.pattern.test(name)) conf.fail(key, names.message);
    else if (values && !values.pattern.test(sample)) conf.fail(key, values.message);
    else if (isMetadataCredential(name, value)) conf.warn(key, CREDENTIAL_IN_METADATA);
    setOwn(map, name, filled);
  }
  return map;
}

function readSecretRefs(context: BuildContext, prefix: string): V1EnvVar[] {
  return context.conf.under(prefix).map(([variable, { key, value, origin = [] }]) => {
    const [name, item = "", extra] = value.split(":");
    if (!ENV_NAME.pattern.test(variable)) context.conf.fail(key, ENV_NAME.message);
    if (!DNS_SUBDOMAIN.pattern.test(name) || !DATA_KEY.pattern.test(item) || extra !== undefined) {
      context.conf.fail(key, "must be SECRET:KEY, the name of a Secret and one of its keys");
    }
    return context.trace(fromSecret(variable, name, item), origin);
  });
}

/** The scheduler that the conf names for the driver. */
export function driverScheduler({ conf }: BuildContext): string | undefined {
  return conf.get(`${K8S}driver.scheduler.name`) ?? conf.get(`${K8S}scheduler.name`);
}
