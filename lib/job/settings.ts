// Every setting is declared here, once. Validation, the JSON Schema, variables, flags, conf,
// migration and the manual all read this table, and `deno task generate` writes the public types.
import * as v from "valibot";
import { DATA_KEY, DNS_LABEL, DNS_SUBDOMAIN, IMAGE } from "../pod/names.ts";
import { isRepository } from "../pod/image-name.ts";
import * as pod from "../pod/schema.ts";
import { matching, wholeNumber } from "../pod/schema.ts";
import { type Role, ROLES } from "../pod/template.ts";
import {
  COMMON_IMAGE,
  DYNAMIC,
  EXECUTOR_TEMPLATE,
  KEYS,
  PACKAGES,
  PULL_POLICY,
} from "../spark/keys.ts";
import { type Unit, UNITS } from "../support/units.ts";
import { ALERT_EVENTS, DESTINATION_NAME } from "./alerts.ts";

export interface Declaration {
  /** Dotted for a field of a group, which is declared before it. */
  name: string;
  /** Absent for a group. */
  schema?: v.GenericSchema;
  description: string;
  /** As users read it. The builder applies it. */
  default?: string;
  /** Without `SPARK_ON_K8S_`. */
  variable?: string;
  /** The flag that gives it to a submit with no job file: its name, and any placeholder. */
  flag?: string;
  /** The conf key that it is another name for or, ending in a dot, the family of keys. */
  conf?: string;
  unit?: Unit;
  /** Whether its variable and flag list items with commas. */
  commas?: boolean;
  /** For a group, the field that a single value stands for. */
  shorthand?: string;
  /** Whether only programs and flags can give it, and no job file. */
  programOnly?: boolean;
}

export const DEFAULT_NAME = "spark-app";
export const DEFAULT_NAMESPACE = "default";
export const DEFAULT_SERVICE_ACCOUNT = "spark";
export const DEFAULT_TIME_ZONE = "Etc/UTC";
export const DEFAULT_HISTORY = 3;

/** Those that Spark's images are made for, the usual one first. */
export const ARCHITECTURES = ["amd64", "arm64"] as const;
export type Architecture = typeof ARCHITECTURES[number];

const MAX_INT = 2 ** 31 - 1;
const REPOSITORY =
  "must be a registry and a lower-case path, such as registry.example.com/data/spark, " +
  "with no https://, user, tag or digest";
const RATIO = "must be a number above 0, at most 1";

const text = v.string();
export const filled = v.pipe(text, v.nonEmpty("must not be empty"));
const objectName = matching(DNS_SUBDOMAIN);
const secretKey = v.strictObject({ name: objectName, key: matching(DATA_KEY) });
/** Spark passes over an executor's variable of any other name. */
const variableName = matching({
  pattern: /^[-._A-Za-z][-.\w]*$/,
  message: "is not a valid variable name: use letters, digits, -, _ and ., with no digit first",
});
const count = wholeNumber(0, MAX_INT);

/** A number of a unit, or text that names its own. */
export function amount(min: number, max: number, unit: Unit): v.GenericSchema<number> {
  return Object.assign(wholeNumber(min, max, unit, `, or ${UNITS[unit].examples}`), { unit });
}

/** Read by `readTemplate`, once its text or file is loaded. */
export const template = v.unknown();

const PODS = { driver: "the driver", executor: "each executor" };

function resources(role: Role): Declaration[] {
  const [name, variable] = [`${role}_resources`, role.toUpperCase()];
  const partOfACore =
    "; to request part of one, set spark.kubernetes.ROLE.request.cores in spark_conf";
  return [{ name, description: `The size of ${PODS[role]}.` }, {
    name: `${name}.cpu`,
    schema: wholeNumber(1, MAX_INT, "cores", partOfACore),
    description: "The number of cores.",
    default: "1",
    variable: `${variable}_CPU`,
    flag: `${role}-cpu CORES`,
    conf: KEYS[role].cores,
  }, {
    name: `${name}.memory`,
    schema: amount(1, MAX_INT, "MiB"),
    description: "The JVM's heap, in MiB or as a size such as 4g.",
    default: "1024",
    variable: `${variable}_MEMORY`,
    flag: `${role}-memory MIB`,
    conf: KEYS[role].memory,
    unit: "MiB",
  }, {
    name: `${name}.memory_overhead`,
    schema: amount(0, MAX_INT, "MiB"),
    description: "The memory outside the heap, in MiB or as a size such as 1g.",
    default: "512",
    variable: `${variable}_MEMORY_OVERHEAD`,
    flag: `${role}-memory-overhead MIB`,
    conf: KEYS[role].overhead,
    unit: "MiB",
  }];
}

function podMaps(
  kind: string,
  schema: v.GenericSchema,
  description: string,
  family: "labels" | "annotations" | "nodeSelector",
): Declaration[] {
  return ROLES.map((role) => ({
    name: `${role}_${kind}`,
    schema,
    description: `${description} ${PODS[role]}.`,
    variable: `SPARK_${role}_${kind}`.toUpperCase(),
    flag: `${role}-${kind.replace("_", "-").replace(/s$/, "")}`,
    conf: KEYS[role][family],
  }));
}

function podParts(name: string, part: v.GenericSchema, description: string): Declaration {
  return { name, schema: v.array(part), description, programOnly: true };
}

/** What stands under `spec`, in the order of drafts and of the manual. */
export const SETTINGS: readonly Declaration[] = [
  {
    name: "image",
    schema: matching(IMAGE),
    description: "The Spark image for the driver and the executors. Required.",
    variable: "DOCKER_IMAGE",
    flag: "image IMAGE",
    conf: COMMON_IMAGE,
  },
  { name: "build", description: "Builds files and dependencies into an image, on top of image." },
  {
    name: "build.repository",
    schema: v.pipe(text, v.check(isRepository, REPOSITORY)),
    description: "Where to push built images, such as registry.example.com/data/spark.",
    flag: "build-repository REPOSITORY",
  },
  {
    name: "build.secret",
    schema: objectName,
    description: "An existing Secret with the addresses and credentials of indexes and mirrors.",
    flag: "build-secret NAME",
  },
  {
    name: "build.architecture",
    schema: v.picklist(ARCHITECTURES),
    description: "The processor to build for and to run on, if the base image has several.",
    flag: "build-architecture",
  },
  {
    name: "app_path",
    schema: matching({
      pattern: /^[^-\s]/,
      message: "must be a path or URL, such as local:///opt/app.py",
    }),
    description: "The main file as Spark sees it, such as local:///opt/app/etl.py.",
    variable: "APP_PATH",
    flag: "path PATH",
  },
  { name: "sql", schema: text, description: "Spark SQL statements to run, in place of app_path." },
  {
    name: "sql_file",
    schema: filled,
    description: "A local file of SQL statements, in place of sql.",
  },
  {
    name: "namespace",
    schema: matching(DNS_LABEL),
    description: "The namespace of the run.",
    default: DEFAULT_NAMESPACE,
    variable: "NAMESPACE",
    flag: "namespace NAME",
  },
  {
    name: "service_account",
    schema: objectName,
    description: "The driver's service account.",
    default: DEFAULT_SERVICE_ACCOUNT,
    variable: "SERVICE_ACCOUNT",
    flag: "service-account NAME",
    conf: KEYS.driver.serviceAccount,
  },
  {
    name: "class_name",
    schema: filled,
    description: "The main class of a JVM application.",
    variable: "CLASS_NAME",
    flag: "class CLASS",
  },
  {
    name: "packages",
    schema: v.array(matching({
      pattern: /^[^\s:,]+:[^\s:,]+:[^\s:,]+(?:,[^\s:,]+:[^\s:,]+:[^\s:,]+)*$/,
      message: "must be Maven coordinates: group:artifact:version",
    })),
    description: "Maven coordinates to fetch at start-up.",
    variable: "PACKAGES",
    flag: "packages A,B",
    conf: PACKAGES,
    commas: true,
  },
  {
    name: "requirements",
    schema: v.union([text, v.array(text)]),
    description: "Python packages for build: a requirements file, a pyproject.toml or a list.",
    flag: "requirements FILE",
  },
  {
    name: "app_arguments",
    schema: v.array(text),
    description: "The application's arguments.",
    variable: "APP_ARGUMENTS",
  },
  {
    name: "env",
    schema: v.record(variableName, text),
    description:
      "Variables of the driver and the executors. Credentials travel in the run's Secret.",
    flag: "env",
  },
  {
    name: "env_from_secrets",
    schema: v.record(variableName, secretKey),
    description: "Variables of the driver and the executors, to take from existing Secrets.",
  },
  {
    name: "spark_conf",
    schema: v.record(text, text),
    description: "Spark conf. Credentials travel in the run's Secret.",
    variable: "SPARK_CONF",
    flag: "conf",
  },
  {
    name: "spark_conf_from_secrets",
    schema: v.record(text, secretKey),
    description: "Conf values to take from existing Secrets.",
  },
  {
    name: "expand_env",
    schema: v.boolean(),
    description: "Lets Kubernetes expand $(NAME) in arguments, env and conf.",
    flag: "expand-env",
  },
  {
    name: "files",
    schema: v.array(filled),
    description: "Local files, folders and globs to ship to /opt/spark/job-files.",
    flag: "local-file FILE",
  },
  ...resources("driver"),
  ...resources("executor"),
  {
    name: "local_mode",
    schema: v.boolean(),
    description: "Runs the tasks in the driver pod, on its cores, with no executors.",
    flag: "local-mode",
  },
  {
    name: "short_job",
    schema: v.boolean(),
    description: "Starts sooner but computes more slowly. Use it for a few seconds of work.",
    flag: "short-job",
  },
  { name: "executor_instances", description: "How many executors to run." },
  {
    name: "executor_instances.min",
    schema: count,
    description: "The minimum number of executors. Turns on dynamic allocation.",
    variable: "EXECUTOR_MIN_INSTANCES",
    flag: "executor-min-instances N",
    conf: `${DYNAMIC}minExecutors`,
  },
  {
    name: "executor_instances.max",
    schema: count,
    description: "The maximum number of executors. Turns on dynamic allocation.",
    variable: "EXECUTOR_MAX_INSTANCES",
    flag: "executor-max-instances N",
    conf: `${DYNAMIC}maxExecutors`,
  },
  {
    name: "executor_instances.initial",
    schema: count,
    description: "The number of executors at the start.",
    default: "2, or the minimum",
    variable: "EXECUTOR_INITIAL_INSTANCES",
    flag: "executor-initial-instances N",
  },
  {
    name: "executor_instances.executor_allocation_ratio",
    schema: v.pipe(v.number(RATIO), v.gtValue(0, RATIO), v.maxValue(1, RATIO)),
    description: "The share of waiting tasks for which Spark requests executors.",
    variable: "EXECUTOR_ALLOCATION_RATIO",
    flag: "executor-allocation-ratio RATIO",
    conf: `${DYNAMIC}executorAllocationRatio`,
  },
  {
    name: "executor_instances.scheduler_backlog_timeout",
    schema: text,
    description: "How long tasks wait before executors are added.",
    variable: "SCHEDULER_BACKLOG_TIMEOUT",
    flag: "scheduler-backlog-timeout TIME",
    conf: `${DYNAMIC}schedulerBacklogTimeout`,
  },
  {
    name: "executor_instances.sustained_scheduler_backlog_timeout",
    schema: text,
    description: "How long tasks wait before each further request for executors.",
    variable: "SUSTAINED_SCHEDULER_BACKLOG_TIMEOUT",
    flag: "sustained-scheduler-backlog-timeout TIME",
    conf: `${DYNAMIC}sustainedSchedulerBacklogTimeout`,
  },
  {
    name: "image_pull_policy",
    schema: v.picklist(["Always", "IfNotPresent", "Never"]),
    description: "When a node pulls the image.",
    default: "IfNotPresent",
    variable: "IMAGE_PULL_POLICY",
    flag: "image-pull-policy",
    conf: PULL_POLICY,
  },
  {
    name: "app_waiter",
    schema: v.picklist(["no_wait", "wait", "log"]),
    description: "Whether a submit returns at once, waits, or waits and streams the log.",
    default: "no_wait",
    variable: "APP_WAITER",
  },
  {
    name: "startup_timeout",
    schema: amount(0, MAX_INT, "seconds"),
    description: "How long a submit waits for the driver to start, such as 300 or 5m.",
    default: "0, no limit",
    variable: "STARTUP_TIMEOUT",
    flag: "startup-timeout SECONDS",
    unit: "seconds",
  },
  {
    name: "max_runtime",
    schema: amount(1, 30 * 24 * 3600, "seconds"),
    description: "How long the driver may run, such as 3600 or 12h. At most 30 days.",
    flag: "max-runtime SECONDS",
    unit: "seconds",
  },
  {
    name: "retries",
    schema: wholeNumber(0, 1000),
    description: "How many times Kubernetes retries a failed driver. Evictions do not count.",
    flag: "retries N",
  },
  {
    name: "ttl_after_finished",
    schema: amount(0, MAX_INT, "seconds"),
    description: "How long Kubernetes keeps a finished run and its logs, such as 3600 or 7d.",
    flag: "ttl-after-finished SECONDS",
    unit: "seconds",
  },
  {
    name: "schedule",
    description: "When the deployed job runs, as a cron expression or a mapping.",
    shorthand: "cron",
  },
  { name: "schedule.cron", schema: text, description: "Five cron fields, or a word like @daily." },
  {
    name: "schedule.time_zone",
    schema: text,
    description: "The schedule's time zone, such as Europe/Paris.",
    default: DEFAULT_TIME_ZONE,
  },
  {
    name: "schedule.concurrency",
    schema: v.picklist(["forbid", "allow", "replace"]),
    description: "What happens when a run is due and the previous run has not ended.",
    default: "forbid",
  },
  { name: "schedule.suspend", schema: v.boolean(), description: "Pauses the schedule." },
  {
    name: "schedule.keep_succeeded",
    schema: count,
    description: "How many successful runs to keep.",
    default: String(DEFAULT_HISTORY),
  },
  {
    name: "schedule.keep_failed",
    schema: count,
    description: "How many failed runs to keep.",
    default: String(DEFAULT_HISTORY),
  },
  {
    name: "restart",
    schema: v.picklist(["never", "always"]),
    description: "Whether the deployed job's driver restarts after every exit.",
    default: "never",
  },
  { name: "alerts", description: "What a monitor tells the team about this job." },
  {
    name: "alerts.on",
    schema: v.array(v.picklist(ALERT_EVENTS)),
    description: "The events to tell of. Without this list, only failures are told.",
  },
  {
    name: "alerts.slower_than",
    schema: amount(1, MAX_INT, "seconds"),
    description: "Tells of a run that takes longer than this, such as 2h.",
    unit: "seconds",
  },
  {
    name: "alerts.to",
    schema: matching(DESTINATION_NAME),
    description: "The name of a destination in the monitor's config, in place of its default.",
  },
  {
    name: "ui_reverse_proxy",
    schema: v.boolean(),
    description: "Prepares the run for a proxy in front of its UI.",
    variable: "UI_REVERSE_PROXY",
    flag: "ui-reverse-proxy",
  },
  {
    name: "record_metrics",
    schema: v.boolean(),
    description: "Keeps the run's metrics with its driver pod, for reports and tuning.",
    flag: "record-metrics",
  },
  { name: "queue", description: "The queue of a batch scheduler to run in." },
  {
    name: "queue.scheduler",
    schema: v.picklist(["kueue", "volcano", "yunikorn"]),
    description: "The batch scheduler, which the cluster must have.",
  },
  {
    name: "queue.name",
    schema: filled,
    description: "The queue's name. Only Kueue requires it.",
  },
  ...podMaps("node_selector", pod.labels, "Labels that a node must have to run", "nodeSelector"),
  ...podMaps("labels", pod.labels, "Labels of", "labels"),
  ...podMaps("annotations", pod.annotations, "Annotations of", "annotations"),
  {
    name: "driver_env_vars_from_secrets",
    schema: v.array(objectName),
    description: "Existing Secrets whose keys become the driver's environment variables.",
    variable: "DRIVER_ENV_VARS_FROM_SECRET",
    flag: "driver-env-vars-from-secrets A,B",
    commas: true,
  },
  {
    name: "driver_pod_template",
    schema: template,
    description:
      "The base of the driver pod: a Pod mapping, YAML text, a file, or a list to merge.",
    flag: "driver-pod-template FILE|YAML",
  },
  {
    name: "driver_container_name",
    schema: filled,
    description: "The driver template's container that runs Spark.",
    flag: "driver-container-name NAME",
  },
  {
    name: "executor_pod_template",
    schema: template,
    description: "The base of executor pods: a Pod mapping, YAML text, a file, or a list to merge.",
    variable: "EXECUTOR_TEMPLATE",
    flag: "executor-template FILE|YAML",
  },
  {
    name: "executor_pod_template_path",
    schema: filled,
    description: "An executor template at a path that Spark reads.",
    variable: "EXECUTOR_POD_TEMPLATE_PATH",
    flag: "executor-pod-template-path PATH",
    conf: EXECUTOR_TEMPLATE,
  },
  {
    name: "name",
    schema: text,
    description: "The application's name, from which the run's ID is made.",
    default: DEFAULT_NAME,
    variable: "APP_NAME",
    flag: "name NAME",
    programOnly: true,
  },
  {
    name: "sql_params",
    schema: v.record(
      text,
      v.strictObject({ type: v.picklist(["string", "integer", "date", "timestamp"]), value: text }),
    ),
    description: "The values of the SQL's named markers, such as :date.",
    programOnly: true,
  },
  {
    name: "secret_values",
    schema: v.record(matching(DATA_KEY), text),
    description: "Environment variables for all pods, kept in the run's Secret.",
    variable: "SECRET_ENV_VAR",
    flag: "secret-env-var",
    programOnly: true,
  },
  podParts("volumes", pod.volume, "Volumes that the two lists of mounts refer to."),
  podParts("driver_volume_mounts", pod.volumeMount, "Mounts of the driver's container."),
  podParts("executor_volume_mounts", pod.volumeMount, "Mounts of each executor's container."),
  podParts("driver_tolerations", pod.toleration, "Tolerations of the driver pod."),
  podParts("driver_init_containers", pod.container, "Init containers of the driver pod."),
  podParts("driver_host_aliases", pod.hostAlias, "Host aliases of the driver pod."),
];

/** What stands under `kubernetes`. */
export const CLUSTER_SETTINGS: readonly Declaration[] = [
  {
    name: "config_file",
    schema: filled,
    description: "A kubeconfig file.",
    variable: "CONFIG_FILE",
  },
  {
    name: "context",
    schema: filled,
    description: "A context of the kubeconfig.",
    variable: "CONTEXT",
  },
  {
    name: "in_cluster",
    schema: v.boolean(),
    description: "Uses the pod's service account, in place of config_file and context.",
    variable: "IN_CLUSTER",
  },
];
