import { settingForInventedKey } from "../../../spark/check.ts";
import type { Conf } from "../../../spark/conf.ts";
import { K8S, KEYS } from "../../../spark/keys.ts";
import { suggest } from "../../../support/suggest.ts";
import type { BuildContext } from "../context.ts";

// The driver starts in client mode, where Spark builds no driver pod and skips every key about it.

const DRIVER = `${K8S}driver.`;

const APPLIED_FAMILIES = [
  "label.",
  "annotation.",
  "node.selector.",
  "secrets.",
  "secretKeyRef.",
  "volumes.",
  "service.label.",
  "service.annotation.",
];

const APPLIED = [
  "request.cores",
  "limit.cores",
  "container.image",
  "scheduler.name",
  "service.ipFamilyPolicy",
  "service.ipFamilies",
];

const READ_BY_SPARK = [
  "pod.name",
  "master",
  "ownPersistentVolumeClaim",
  "reusePersistentVolumeClaim",
  "waitToReusePersistentVolumeClaim",
  "service.deleteOnTermination",
  "connectionTimeout",
  "requestTimeout",
  "annotateExitException",
];

const KNOWN = [...APPLIED, ...READ_BY_SPARK];

const ALTERNATIVES: readonly [RegExp, string][] = [
  [/^driver\.podTemplateFile$/, "set driver_pod_template"],
  [/^driver\.podTemplateContainerName$/, "set driver_container_name"],
  [/^driver\.pod\.\w*[fF]eatureSteps$/, "put what the steps add in driver_pod_template"],
  [/^hadoop\.configMapName$/, "mount it in driver_pod_template and set HADOOP_CONF_DIR there"],
  [/^kerberos\./, "mount the Kerberos files or tokens in the pod templates"],
  [/^authenticate\.driver\.mounted\./, 'drop "driver.mounted." from the key'],
  [
    /^authenticate\.driver\.(?!serviceAccountName$)/,
    "set service_account, whose token the driver uses",
  ],
];

/** Refuses the driver keys that neither we nor Spark would act on. */
export function refuseUnappliedKeys({ conf }: BuildContext): void {
  checkAllocator(conf);
  for (const [name, { key, origin }] of conf.under(K8S)) {
    if (origin?.[0] !== "spark_conf") continue;
    const alternative = ALTERNATIVES.find(([pattern]) => pattern.test(name))?.[1];
    if (alternative) conf.fail(key, `cannot be applied to the driver; ${alternative}`);
    else if (key.startsWith(DRIVER) && settingForInventedKey(key)) {
      conf.fail(key, `is not a key of Spark; set ${settingForInventedKey(key)}`);
    } else if (key.startsWith(DRIVER)) {
      const rest = key.slice(DRIVER.length);
      if (KNOWN.includes(rest) || APPLIED_FAMILIES.some((start) => rest.startsWith(start))) {
        continue;
      }
      const likely = [...KNOWN, ...APPLIED_FAMILIES.map((start) => start + rest.split(".").at(-1))];
      const hint = suggest(rest, likely).replace('"', `"${DRIVER}`) || "; use driver_pod_template";
      conf.fail(key, `is not a driver key that can be applied${hint}`);
    }
  }
}

function checkAllocator(conf: Conf): void {
  const key = `${K8S}allocation.pods.allocator`;
  const resource = /^(?:statefulset|deployment)$/.exec(conf.get(key) ?? "")?.[0];
  if (!resource) return;
  const needs = `needs the right to create, get, scale and delete apps/${resource}s`;
  if (conf.has(KEYS.driver.serviceAccount)) {
    conf.warn(key, `${needs}; grant it to the driver's account`);
  } else {
    conf.fail(
      key,
      `${needs}, which the default account lacks; remove it, or set service_account to one that has it`,
    );
  }
}
