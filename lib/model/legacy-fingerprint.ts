import type { Job } from "../job/job.ts";
import { FINGERPRINT_ANNOTATION, MANAGER } from "../job/run-identity.ts";
import { type Api, corePath } from "../kube/api.ts";
import { briefRetries, type CallOptions, send, unlessAbsent } from "../kube/requests.ts";
import { secretValues } from "../kube/secrets.ts";
import type { RunPlan } from "../plan/build.ts";
import type {
  LiveConfigMap,
  LiveJob,
  LivePod,
  LiveSecret,
  V1ConfigMap,
  V1Pod,
} from "../pod/types.ts";
import { DRIVER_ENV, EXECUTOR_ENV, KEYS } from "../spark/keys.ts";
import { splitSql } from "../spark/sql.ts";
import { getOwn, isMapping, parseJson } from "../support/data.ts";
import { annotation, killTarget, runOf, sparkContainer } from "./driver.ts";
import { sha256 } from "./fingerprint.ts";
import { withoutCredential } from "../secrets/stored-format.ts";
import { unescapeText } from "../pod/references.ts";

// Version 0.1.0 marked a keyed driver with a hash of the objects that it generated, which no other
// version can compute. Such a run is compared with a job by what its objects hold.

/** A hash of each value that a driver was started with; null where its Secret is gone. */
export type Values = Record<string, string | null>;

/** Conf that differs between two builds of one job. */
const GENERATED = /^spark\.(?:app\.id|redaction\.regex)$/;
const SHIPPED_URL = /^file:(\/+opt\/spark\/job-files\/)/;
const OPTION_FILE = /@\/opt\/spark\/secrets\/[\w-]+\/(java-option-\d+)/g;
const FILE_LISTS = /^spark\.(?:files|jars|archives|submit\.pyFiles)$/;

/** What a record keeps of a driver's fingerprint, which must be of use once the pod has gone. */
export async function storedFingerprint(
  api: Api,
  driver: LivePod | LiveJob,
  options: CallOptions,
): Promise<string> {
  const marked = annotation(driver, FINGERPRINT_ANNOTATION) ?? "";
  if (marked.startsWith("{")) return marked;
  const { namespace, app_id } = runOf(driver);
  const path = corePath(namespace, "configmaps", `${app_id}-files`);
  const files = await unlessAbsent(send<LiveConfigMap>(api, { path }, briefRetries(options)));
  return JSON.stringify({
    legacy: { ...await valuesOf(driver as LivePod), shipped: await hashOfStored(files) },
  });
}

/** `stored` has the run's Secret and ConfigMaps that still exist. */
export async function isSameAsLegacy(
  job: Job,
  plan: RunPlan,
  legacy: { driver: LivePod; stored: LiveConfigMap[] } | { values: Values },
): Promise<boolean> {
  const secret = plan.dependents.find(({ kind }) => kind === "Secret") as LiveSecret | undefined;
  const wanted: Values = {
    ...await valuesOf(plan.pod, secret?.stringData),
    shipped: await hashOfJob(job),
  };
  const stored = (suffix: string, kind = "ConfigMap"): LiveConfigMap | undefined =>
    "stored" in legacy
      ? legacy.stored.find((it) => it.kind === kind && it.metadata.name === plan.appId + suffix)
      : undefined;
  const found: Values = "values" in legacy ? legacy.values : {
    ...await valuesOf(legacy.driver, secretValues(stored("", "Secret") ?? {})),
    shipped: await hashOfStored(stored("-files")),
  };
  const { spark_conf, spark_conf_from_secrets, secret_values = {} } = job.settings;
  const asked = [
    ...Object.keys({ ...spark_conf, ...spark_conf_from_secrets }),
    ...Object.keys(secret_values).map((name) => DRIVER_ENV + name),
    ...Object.keys(wanted).filter((key) =>
      /^spark\.kubernetes\.executor\.(?:label|annotation|node\.selector)\./.test(key)
    ),
  ];
  const agree = [...Object.keys(found), ...asked]
    .every((key) => found[key] === wanted[key] || (found[key] === null && key in wanted));
  if (!agree || "values" in legacy) return agree;
  const template = parseJson(Object.values(stored("-executor-template")?.data ?? {})[0] ?? "{}");
  return includes(template, { spec: job.settings.executor_pod_template?.spec }) &&
    hasSamePod(job, plan, legacy.driver);
}

async function valuesOf(pod: V1Pod, secret?: Record<string, string>): Promise<Values> {
  const { app_id } = runOf(pod as LivePod);
  const { args = [], env = [] } = sparkContainer(pod);
  const values = new Map<string, string | undefined>();
  // A key of the run's Secret that was made for conf starts so; any other is one of secret_values.
  const fromSecret = (name: string, key: string): string | undefined =>
    name !== app_id ? `${name}:${key}` : key.startsWith("SECRET_") ? secret?.[key] : "";
  const variables = new Map(env.map(({ name, value, valueFrom: { secretKeyRef: ref } = {} }) => [
    name,
    ref ? fromSecret(ref.name!, ref.key) : unescapeText(value ?? ""),
  ]));
  const expand = (text: string): string | undefined => {
    const name = /^\$\((SECRET_\w+)\)$/.exec(text)?.[1];
    const inline = (_: string, file: string): string => secret?.[file]?.slice(1, -2) ?? "";
    return name ? variables.get(name) : unescapeText(text).replace(OPTION_FILE, inline);
  };
  const command: (string | undefined)[] = [];
  for (let index = 0; index < args.length; index++) {
    const [, key, value] = args[index] === "--conf" && /^([^=]*)=(.*)$/s.exec(args[++index]) || [];
    const variable = key?.split(KEYS.executor.secretKeyRefs)[1];
    if (key === undefined) command.push(expand(args[index])?.replace(SHIPPED_URL, "local:$1"));
    else if (variable && value.startsWith(`${app_id}:`)) {
      values.set(EXECUTOR_ENV + variable, fromSecret(app_id, value.split(":")[1]));
    } else if (FILE_LISTS.test(key)) {
      const own = value.split(",").map((uri) => uri.trim())
        .filter((uri) =>
          !/\/opt\/spark\/job-(?:files|wheels)\//.test(uri) && !args.includes(uri, index + 1)
        );
      values.set(key, own.join(","));
    } else if (!GENERATED.test(key)) values.set(key, expand(value));
  }
  values.set("command", command.includes(undefined) ? undefined : command.join("\0"));
  for (const [name, value] of variables) {
    if (!name.startsWith("SECRET_SPARK_")) values.set(DRIVER_ENV + name, value);
  }
  const hashed: Values = {};
  for (const [key, value] of values) {
    if (value === "" && FILE_LISTS.test(key)) continue;
    hashed[key] = value === undefined
      ? null
      : (await sha256(withoutCredential(key, value))).slice(0, 16);
  }
  return hashed;
}

function hashOfStored(files: V1ConfigMap = {}): Promise<string> {
  return hashOfShipped(
    files.binaryData ?? {},
    parseJson(files.data?.["spark_on_k8s_sql.json"] ?? "[]") as string[],
  );
}

function hashOfJob({ shipment: { files }, settings: { sql = "" } }: Job): Promise<string> {
  const contents = Object.fromEntries(files.map(({ name, identity }) => [name, identity]));
  return hashOfShipped(contents, splitSql(sql).statements.flat().map(({ text }) => text));
}

function hashOfShipped(files: Record<string, string>, sql: string[]): Promise<string> {
  return sha256([files, withoutCredential("", sql.join("")).replace(/[\s;]/g, "")]);
}

/** The server adds to a pod, and a kill changes its deadline. The rest was compared as values. */
function hasSamePod({ settings }: Job, { pod }: RunPlan, driver: LivePod): boolean {
  const { containers: [, ...sidecars], volumes = [], activeDeadlineSeconds, ...spec } = pod.spec!;
  const own = volumes.filter(({ name }) => !name.startsWith(MANAGER));
  return includes(driver.spec, {
    ...spec,
    schedulingGates: [],
    containers: sidecars,
    volumes: own,
  }) &&
    includes(driver.metadata, {
      labels: settings.driver_labels,
      annotations: settings.driver_annotations,
    }) &&
    (killTarget(driver) !== undefined ||
      activeDeadlineSeconds === driver.spec.activeDeadlineSeconds);
}

function includes(whole: unknown, part: unknown): boolean {
  if (Array.isArray(part)) {
    return part.every((item) => Array.isArray(whole) && whole.some((each) => includes(each, item)));
  }
  if (!isMapping(part)) return !part || part === whole;
  // The server respells quantities.
  return Object.keys(part).every((key) =>
    /^(?:resources|sizeLimit)$/.test(key) || includes(getOwn(whole, key), part[key])
  );
}
