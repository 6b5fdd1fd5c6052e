// Written by `deno task generate` from settings.ts. Do not edit.
// deno-fmt-ignore-file

/** A value that reaches Spark or Kubernetes as text. */
export type Text = string | number | boolean;

/** Text by key. In overrides, null removes a key. */
export type TextMap = Record<string, Text | null>;

/** A Pod manifest, YAML text of one, the path of a file that holds one, or a list to merge. */
export type PodTemplate = object | string | readonly (object | string)[];

/** A part of a Pod manifest: a plain object, whose shape is checked when it is used. */
export type PodPart = object;

/** The fields of `build`. */
export interface Build {
  /** Where to push built images, such as registry.example.com/data/spark. */
  repository?: string | null;
  /** An existing Secret with the addresses and credentials of indexes and mirrors. */
  secret?: string | null;
  /** The processor to build for and to run on, if the base image has several. */
  architecture?: "amd64" | "arm64" | null;
}

/** The fields of `executor_resources` and of `driver_resources`. */
export interface PodResources {
  /** The number of cores. Default: 1. */
  cpu?: number | null;
  /** The JVM's heap, in MiB or as a size such as 4g. Default: 1024. */
  memory?: number | string | null;
  /** The memory outside the heap, in MiB or as a size such as 1g. Default: 512. */
  memory_overhead?: number | string | null;
}

/** The fields of `executor_instances`. */
export interface ExecutorInstances {
  /** The minimum number of executors. Turns on dynamic allocation. */
  min?: number | null;
  /** The maximum number of executors. Turns on dynamic allocation. */
  max?: number | null;
  /** The number of executors at the start. Default: 2, or the minimum. */
  initial?: number | null;
  /** The share of waiting tasks for which Spark requests executors. */
  executor_allocation_ratio?: number | null;
  /** How long tasks wait before executors are added. */
  scheduler_backlog_timeout?: Text | null;
  /** How long tasks wait before each further request for executors. */
  sustained_scheduler_backlog_timeout?: Text | null;
}

/** The fields of `schedule`. */
export interface Schedule {
  /** Five cron fields, or a word like @daily. */
  cron?: Text | null;
  /** The schedule's time zone, such as Europe/Paris. Default: Etc/UTC. */
  time_zone?: Text | null;
  /** What happens when a run is due and the previous run has not ended. Default: forbid. */
  concurrency?: "forbid" | "allow" | "replace" | null;
  /** Pauses the schedule. */
  suspend?: boolean | null;
  /** How many successful runs to keep. Default: 3. */
  keep_succeeded?: number | null;
  /** How many failed runs to keep. Default: 3. */
  keep_failed?: number | null;
}

/** The fields of `alerts`. */
export interface Alerts {
  /** The events to tell of. Without this list, only failures are told. */
  on?: ("failure" | "missed" | "stuck" | "recovery")[] | null;
  /** Tells of a run that takes longer than this, such as 2h. */
  slower_than?: number | string | null;
  /** The name of a destination in the monitor's config, in place of its default. */
  to?: string | null;
}

/** The fields of `queue`. */
export interface Queue {
  /** The batch scheduler, which the cluster must have. */
  scheduler?: "kueue" | "volcano" | "yunikorn" | null;
  /** The queue's name. Only Kueue requires it. */
  name?: string | null;
}

/** What may stand under `spec` in a job file. In overrides, null removes a setting. */
export interface JobSettings {
  /** The Spark image for the driver and the executors. Required. */
  image?: string | null;
  /** Builds files and dependencies into an image, on top of image. */
  build?: Build | null;
  /** The main file as Spark sees it, such as local:///opt/app/etl.py. */
  app_path?: string | null;
  /** Spark SQL statements to run, in place of app_path. */
  sql?: Text | null;
  /** A local file of SQL statements, in place of sql. */
  sql_file?: string | null;
  /** The namespace of the run. Default: default. */
  namespace?: string | null;
  /** The driver's service account. Default: spark. */
  service_account?: string | null;
  /** The main class of a JVM application. */
  class_name?: string | null;
  /** Maven coordinates to fetch at start-up. */
  packages?: string[] | null;
  /** Python packages for build: a requirements file, a pyproject.toml or a list. */
  requirements?: string | string[] | null;
  /** The application's arguments. */
  app_arguments?: Text[] | null;
  /** Variables of the driver and the executors. Credentials travel in the run's Secret. */
  env?: TextMap | null;
  /** Variables of the driver and the executors, to take from existing Secrets. */
  env_from_secrets?: Record<string, { name: string; key: string } | null> | null;
  /** Spark conf. Credentials travel in the run's Secret. */
  spark_conf?: TextMap | null;
  /** Conf values to take from existing Secrets. */
  spark_conf_from_secrets?: Record<string, { name: string; key: string } | null> | null;
  /** Lets Kubernetes expand $(NAME) in arguments, env and conf. */
  expand_env?: boolean | null;
  /** Local files, folders and globs to ship to /opt/spark/job-files. */
  files?: string[] | null;
  /** The size of the driver. */
  driver_resources?: PodResources | null;
  /** The size of each executor. */
  executor_resources?: PodResources | null;
  /** Runs the tasks in the driver pod, on its cores, with no executors. */
  local_mode?: boolean | null;
  /** Starts sooner but computes more slowly. Use it for a few seconds of work. */
  short_job?: boolean | null;
  /** How many executors to run. */
  executor_instances?: ExecutorInstances | null;
  /** When a node pulls the image. Default: IfNotPresent. */
  image_pull_policy?: "Always" | "IfNotPresent" | "Never" | null;
  /** Whether a submit returns at once, waits, or waits and streams the log. Default: no_wait. */
  app_waiter?: "no_wait" | "wait" | "log" | null;
  /** How long a submit waits for the driver to start, such as 300 or 5m. Default: 0, no limit. */
  startup_timeout?: number | string | null;
  /** How long the driver may run, such as 3600 or 12h. At most 30 days. */
  max_runtime?: number | string | null;
  /** How many times Kubernetes retries a failed driver. Evictions do not count. */
  retries?: number | null;
  /** How long Kubernetes keeps a finished run and its logs, such as 3600 or 7d. */
  ttl_after_finished?: number | string | null;
  /** When the deployed job runs, as a cron expression or a mapping. */
  schedule?: Schedule | string | null;
  /** Whether the deployed job's driver restarts after every exit. Default: never. */
  restart?: "never" | "always" | null;
  /** What a monitor tells the team about this job. */
  alerts?: Alerts | null;
  /** Prepares the run for a proxy in front of its UI. */
  ui_reverse_proxy?: boolean | null;
  /** Keeps the run's metrics with its driver pod, for reports and tuning. */
  record_metrics?: boolean | null;
  /** The queue of a batch scheduler to run in. */
  queue?: Queue | null;
  /** Labels that a node must have to run the driver. */
  driver_node_selector?: TextMap | null;
  /** Labels that a node must have to run each executor. */
  executor_node_selector?: TextMap | null;
  /** Labels of the driver. */
  driver_labels?: TextMap | null;
  /** Labels of each executor. */
  executor_labels?: TextMap | null;
  /** Annotations of the driver. */
  driver_annotations?: TextMap | null;
  /** Annotations of each executor. */
  executor_annotations?: TextMap | null;
  /** Existing Secrets whose keys become the driver's environment variables. */
  driver_env_vars_from_secrets?: string[] | null;
  /** The base of the driver pod: a Pod mapping, YAML text, a file, or a list to merge. */
  driver_pod_template?: PodTemplate | null;
  /** The driver template's container that runs Spark. */
  driver_container_name?: string | null;
  /** The base of executor pods: a Pod mapping, YAML text, a file, or a list to merge. */
  executor_pod_template?: PodTemplate | null;
  /** An executor template at a path that Spark reads. */
  executor_pod_template_path?: string | null;
}

/** What a program can submit: a job file's settings and some that no job file holds. */
export interface SubmitSettings extends JobSettings {
  /** The application's name, from which the run's ID is made. Default: spark-app. */
  name?: Text | null;
  /** The values of the SQL's named markers, such as :date. */
  sql_params?: Record<string, { type: "string" | "integer" | "date" | "timestamp"; value: Text } | null> | null;
  /** Environment variables for all pods, kept in the run's Secret. */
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
  /** Uses the pod's service account, in place of config_file and context. */
  in_cluster?: boolean;
}
