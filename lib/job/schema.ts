import * as v from "valibot";
import { array, optional, record, strictObject } from "valibot";
import { DATA_KEY, DNS_LABEL, DNS_SUBDOMAIN, IMAGE, JOB_NAME } from "../pod/names.ts";
import * as pod from "../pod/schema.ts";
import { matching, wholeNumber } from "../pod/schema.ts";
import type { JobSettings, SubmitSettings } from "./settings.ts";

export const API_VERSION = "spark-on-k8s/v1";
export const KIND = "SparkJob";

const MAX_INT = 2 ** 31 - 1;
const THIRTY_DAYS = 30 * 24 * 3600;

const text = v.string();
const filled = v.pipe(text, v.nonEmpty("must not be empty"));
const objectName = matching(DNS_SUBDOMAIN);

/** Read by `readTemplate`, once its text or file is loaded. */
export const template = v.unknown();

/** An optional setting, with the description that editors show. */
function setting<S extends v.GenericSchema>(
  schema: S,
  description: string,
): v.NullishSchema<S, undefined> {
  return v.pipe(v.nullish(schema), v.description(description));
}

const PART_OF_A_CORE =
  "; to request part of one, set spark.kubernetes.ROLE.request.cores in spark_conf";
const NO_UNIT = ", with no unit: 2 GiB is 2048";
const ELSEWHERE =
  "; a variable goes in spark_conf, as spark.kubernetes.driverEnv.NAME or spark.executorEnv.NAME, and any other field of a pod in its template";

const resources = strictObject({
  cpu: setting(wholeNumber(1, MAX_INT, "cores", PART_OF_A_CORE), "Whole cores. Default: 1."),
  memory: setting(wholeNumber(1, MAX_INT, "MiB", NO_UNIT), "The JVM's heap in MiB. Default: 1024."),
  memory_overhead: setting(
    wholeNumber(0, MAX_INT, "MiB", NO_UNIT),
    "MiB beyond the heap. Default: 512.",
  ),
});

const RATIO = "must be a number above 0, at most 1";

const instances = strictObject({
  min: setting(wholeNumber(0, MAX_INT), "The fewest executors. Turns on dynamic allocation."),
  max: setting(wholeNumber(0, MAX_INT), "The most executors. Turns on dynamic allocation."),
  initial: setting(wholeNumber(0, MAX_INT), "Executors at the start. Default: 2, or the minimum."),
  executor_allocation_ratio: setting(
    v.pipe(v.number(RATIO), v.gtValue(0, RATIO), v.maxValue(1, RATIO)),
    "The share of waiting tasks to ask executors for.",
  ),
  scheduler_backlog_timeout: setting(text, "How long tasks wait before executors are added."),
  sustained_scheduler_backlog_timeout: setting(text, "The same for each further request."),
});

const jobSettings = {
  image: setting(matching(IMAGE), "The Spark image of driver and executors."),
  app_path: setting(
    matching({ pattern: /^[^-\s]/, message: "must be a path or URL, such as local:///opt/app.py" }),
    "The main file as Spark sees it, such as local:///opt/app/etl.py.",
  ),
  namespace: setting(matching(DNS_LABEL), "Default: default."),
  service_account: setting(objectName, "The driver's service account. Default: spark."),
  class_name: setting(filled, "The main class of a JVM application."),
  packages: setting(
    array(matching({
      pattern: /^[^\s:,]+:[^\s:,]+:[^\s:,]+(?:,[^\s:,]+:[^\s:,]+:[^\s:,]+)*$/,
      message: "must be Maven coordinates: group:artifact:version",
    })),
    "Maven coordinates to fetch at start-up.",
  ),
  app_arguments: setting(array(text), "The application's arguments."),
  spark_conf: setting(record(text, text), "Spark conf. Credentials travel in the run's Secret."),
  spark_conf_from_secrets: setting(
    record(text, strictObject({ name: objectName, key: matching(DATA_KEY) })),
    "Conf values to take from existing Secrets.",
  ),
  files: setting(array(filled), "Small files, relative to this one, for /opt/spark/job-files."),
  driver_resources: setting(resources, "The size of the driver."),
  executor_resources: setting(resources, "The size of each executor."),
  executor_instances: setting(instances, "How many executors to run."),
  image_pull_policy: setting(
    v.picklist(["Always", "IfNotPresent", "Never"]),
    "Default: IfNotPresent.",
  ),
  app_waiter: setting(
    v.picklist(["no_wait", "wait", "log"]),
    "Whether a submit returns at once (the default), waits, or streams the log.",
  ),
  startup_timeout: setting(
    wholeNumber(0, MAX_INT, "seconds"),
    "Seconds that a waiting submit gives the driver to start. Default: 0, no limit.",
  ),
  max_runtime: setting(
    wholeNumber(1, THIRTY_DAYS, "seconds"),
    "Seconds after which Kubernetes stops the driver.",
  ),
  ui_reverse_proxy: setting(v.boolean(), "Prepares the run for a proxy in front of its UI."),
  driver_node_selector: setting(pod.labels, "Node labels that the driver needs."),
  executor_node_selector: setting(pod.labels, "Node labels that executors need."),
  driver_labels: setting(pod.labels, "Labels of the driver pod."),
  executor_labels: setting(pod.labels, "Labels of executor pods."),
  driver_annotations: setting(pod.annotations, "Annotations of the driver pod."),
  executor_annotations: setting(pod.annotations, "Annotations of executor pods."),
  driver_env_vars_from_secrets: setting(
    array(objectName),
    "Existing Secrets whose keys become the driver's environment.",
  ),
  driver_pod_template: setting(template, "A Pod mapping, YAML text, or a file beside this one."),
  driver_container_name: setting(filled, "The template's container that runs Spark."),
  executor_pod_template: setting(template, "A Pod mapping, YAML text, or a file beside this one."),
  executor_pod_template_path: setting(filled, "An executor template at a path that Spark reads."),
} satisfies Record<keyof JobSettings, v.GenericSchema>;

const programSettings = {
  name: optional(text),
  sql: optional(text),
  secret_values: optional(record(matching(DATA_KEY), text)),
  volumes: optional(array(pod.volume)),
  driver_volume_mounts: optional(array(pod.volumeMount)),
  executor_volume_mounts: optional(array(pod.volumeMount)),
  driver_tolerations: optional(array(pod.toleration)),
  driver_init_containers: optional(array(pod.container)),
  driver_host_aliases: optional(array(pod.hostAlias)),
} satisfies Record<Exclude<keyof SubmitSettings, keyof JobSettings>, v.GenericSchema>;

export const specSchema = strictObject(jobSettings, ELSEWHERE);
export const submitSchema = strictObject({ ...jobSettings, ...programSettings });

export const kubernetesSchema = strictObject({
  config_file: setting(filled, "A kubeconfig file, relative to this one."),
  context: setting(filled, "A context of the kubeconfig."),
  in_cluster: setting(v.boolean(), "Use the pod's service account. Excludes the other two."),
});

/** The frame of a job file. Its sections are checked only after a profile is merged into them. */
export function jobFileSchema(
  spec: v.GenericSchema,
  kubernetes: v.GenericSchema,
  profile: v.GenericSchema,
): v.GenericSchema {
  return strictObject({
    apiVersion: v.picklist([API_VERSION]),
    kind: v.picklist([KIND]),
    metadata: strictObject({ name: matching(JOB_NAME) }),
    spec: setting(spec, "The job's settings."),
    kubernetes: setting(kubernetes, "Which cluster to submit to."),
    profiles: setting(record(filled, profile), "Named changes, merged over the sections above."),
  });
}

export function profileSchema(spec: v.GenericSchema, kubernetes: v.GenericSchema): v.GenericSchema {
  return strictObject({ spec: v.nullish(spec), kubernetes: v.nullish(kubernetes) });
}
