/** A value that reaches Spark or Kubernetes as text. */
export type Text = string | number | boolean;

/** Text by key. In overrides, null removes a key. */
export type TextMap = Record<string, Text | null>;

/** A Pod manifest, YAML text of one, or the path of a file that holds one. */
export type PodTemplate = object | string;

/** A part of a Pod manifest: a plain object, whose shape is checked when it is used. */
export type PodPart = object;

/** The size of Spark's container in a driver or executor pod. */
export interface PodResources {
  /** Whole cores; 1 by default. */
  cpu?: number | null;
  /** The JVM's heap in MiB; 1024 by default. */
  memory?: number | null;
  /** MiB beyond the heap; 512 unless conf gives an overhead, a factor or a minimum. */
  memory_overhead?: number | null;
}

/** How many executors to run. `min` or `max` turns on dynamic allocation. */
export interface ExecutorInstances {
  /** The fewest executors to keep. */
  min?: number | null;
  /** The most executors to ask for. */
  max?: number | null;
  /** How many to start with: 2 by default, or the minimum under dynamic allocation. */
  initial?: number | null;
  /** The share of waiting tasks to ask executors for: above 0, at most 1. */
  executor_allocation_ratio?: number | null;
  /** How long tasks wait before more executors are asked for, such as `5s`. */
  scheduler_backlog_timeout?: Text | null;
  /** The same for each further request. */
  sustained_scheduler_backlog_timeout?: Text | null;
}

/** What may stand under `spec` in a job file. In overrides, null removes a setting. */
export interface JobSettings {
  /** The Spark image of driver and executors. Required. */
  image?: string | null;
  /** The main file as Spark sees it, such as `local:///opt/app/etl.py`. Required. */
  app_path?: string | null;
  /** `default` unless given. */
  namespace?: string | null;
  /** The driver's service account; `spark` unless given. */
  service_account?: string | null;
  /** The main class of a JVM application. */
  class_name?: string | null;
  /** Maven coordinates to fetch at start-up. */
  packages?: string[] | null;
  /** The application's arguments. */
  app_arguments?: Text[] | null;
  /** Spark conf. Credentials in it travel in the run's Secret. */
  spark_conf?: TextMap | null;
  /** Conf values to take from existing Secrets. */
  spark_conf_from_secrets?: Record<string, { name: string; key: string } | null> | null;
  /** Small local files to ship. The driver has them in `/opt/spark/job-files`. */
  files?: string[] | null;
  /** The size of the driver. */
  driver_resources?: PodResources | null;
  /** The size of each executor. */
  executor_resources?: PodResources | null;
  /** How many executors to run. */
  executor_instances?: ExecutorInstances | null;
  /** `IfNotPresent` unless given. */
  image_pull_policy?: "Always" | "IfNotPresent" | "Never" | null;
  /** Whether a submit returns at once (the default), waits, or waits and streams the log. */
  app_waiter?: "no_wait" | "wait" | "log" | null;
  /** Seconds that a waiting submit gives the driver to start; 0, the default, is no limit. */
  startup_timeout?: number | null;
  /** Seconds after which Kubernetes stops the driver; at most 30 days. */
  max_runtime?: number | null;
  /** Labels and configures the run for a reverse proxy in front of the Spark UI. */
  ui_reverse_proxy?: boolean | null;
  /** Node labels that the driver needs. */
  driver_node_selector?: TextMap | null;
  /** Node labels that executors need. */
  executor_node_selector?: TextMap | null;
  /** Labels of the driver pod. */
  driver_labels?: TextMap | null;
  /** Labels of executor pods. */
  executor_labels?: TextMap | null;
  /** Annotations of the driver pod. */
  driver_annotations?: TextMap | null;
  /** Annotations of executor pods. */
  executor_annotations?: TextMap | null;
  /** Existing Secrets whose keys become the driver's environment. */
  driver_env_vars_from_secrets?: string[] | null;
  /** The starting point of the driver pod. */
  driver_pod_template?: PodTemplate | null;
  /** The template's container that runs Spark. */
  driver_container_name?: string | null;
  /** The starting point of executor pods. */
  executor_pod_template?: PodTemplate | null;
  /** An executor template at a path that Spark can read, in place of `executor_pod_template`. */
  executor_pod_template_path?: string | null;
}

/** What a program can submit: a job file's settings and some that no job file holds. */
export interface SubmitSettings extends JobSettings {
  /** Any text; it is cleaned to name the run. `spark-app` unless given. */
  name?: string | null;
  /** Spark SQL statements to run, in place of `app_path`. */
  sql?: string | null;
  /** Variables for driver and executors, kept in the run's Secret. */
  secret_values?: TextMap | null;
  /** Volumes that the two lists of mounts refer to. */
  volumes?: PodPart[] | null;
  /** Mounts of the driver's container. */
  driver_volume_mounts?: PodPart[] | null;
  /** Mounts of each executor's container. */
  executor_volume_mounts?: PodPart[] | null;
  /** Tolerations of the driver pod. */
  driver_tolerations?: PodPart[] | null;
  /** Init containers of the driver pod. */
  driver_init_containers?: PodPart[] | null;
  /** Host aliases of the driver pod. */
  driver_host_aliases?: PodPart[] | null;
}

/** Which cluster to use: the `kubernetes` section of a job file. */
export interface ClusterChoice {
  /** A kubeconfig file. */
  config_file?: string;
  /** A context of the kubeconfig. */
  context?: string;
  /** Use the service account of the pod that this runs in. It excludes the other two. */
  in_cluster?: boolean;
}
