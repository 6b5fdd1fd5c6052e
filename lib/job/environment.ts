import { formatPath, isMapping, type Mapping, type Path, setOwn } from "../support/data.ts";
import { type Problem, SparkOnK8SError } from "../support/errors.ts";
import { toBoolean } from "../support/scalars.ts";
import { parseDocument } from "../support/yaml.ts";
import { type Job, resolveJob } from "./job.ts";
import { type Layer, plainLayer } from "./layers.ts";
import type { ClusterChoice } from "./settings.ts";

export type Environment = (name: string) => string | undefined;

const PREFIX = "SPARK_ON_K8S_";

type Format = "text" | "list" | "json";

/** Each variable's setting and format. */
const VARIABLES: Record<string, [setting: string, format?: Format]> = {
  DOCKER_IMAGE: ["image"],
  APP_PATH: ["app_path"],
  APP_NAME: ["name"],
  CLASS_NAME: ["class_name"],
  NAMESPACE: ["namespace"],
  SERVICE_ACCOUNT: ["service_account"],
  IMAGE_PULL_POLICY: ["image_pull_policy"],
  UI_REVERSE_PROXY: ["ui_reverse_proxy"],
  SPARK_CONF: ["spark_conf", "json"],
  SECRET_ENV_VAR: ["secret_values", "json"],
  APP_ARGUMENTS: ["app_arguments", "json"],
  APP_WAITER: ["app_waiter"],
  PACKAGES: ["packages", "list"],
  STARTUP_TIMEOUT: ["startup_timeout"],
  DRIVER_ENV_VARS_FROM_SECRET: ["driver_env_vars_from_secrets", "list"],
  DRIVER_CPU: ["driver_resources.cpu"],
  DRIVER_MEMORY: ["driver_resources.memory"],
  DRIVER_MEMORY_OVERHEAD: ["driver_resources.memory_overhead"],
  EXECUTOR_CPU: ["executor_resources.cpu"],
  EXECUTOR_MEMORY: ["executor_resources.memory"],
  EXECUTOR_MEMORY_OVERHEAD: ["executor_resources.memory_overhead"],
  EXECUTOR_MIN_INSTANCES: ["executor_instances.min"],
  EXECUTOR_MAX_INSTANCES: ["executor_instances.max"],
  EXECUTOR_INITIAL_INSTANCES: ["executor_instances.initial"],
  EXECUTOR_ALLOCATION_RATIO: ["executor_instances.executor_allocation_ratio"],
  SCHEDULER_BACKLOG_TIMEOUT: ["executor_instances.scheduler_backlog_timeout"],
  SUSTAINED_SCHEDULER_BACKLOG_TIMEOUT: ["executor_instances.sustained_scheduler_backlog_timeout"],
  SPARK_DRIVER_NODE_SELECTOR: ["driver_node_selector", "json"],
  SPARK_DRIVER_LABELS: ["driver_labels", "json"],
  SPARK_DRIVER_ANNOTATIONS: ["driver_annotations", "json"],
  SPARK_EXECUTOR_NODE_SELECTOR: ["executor_node_selector", "json"],
  SPARK_EXECUTOR_LABELS: ["executor_labels", "json"],
  SPARK_EXECUTOR_ANNOTATIONS: ["executor_annotations", "json"],
  EXECUTOR_POD_TEMPLATE_PATH: ["executor_pod_template_path"],
  EXECUTOR_TEMPLATE: ["executor_pod_template"],
};

/** A job from a program's or a command's settings, over the `SPARK_ON_K8S_` defaults. */
export function jobFromSettings(layers: readonly Layer[], env: Environment): Job {
  // The given settings come first too, so that a missing one is named in their terms.
  const nothing = { ...layers[layers.length - 1], data: {} };
  return resolveJob({ layers: [nothing, defaultsLayer(env), ...layers] });
}

export function defaultNamespace(env: Environment): string | undefined {
  return env(`${PREFIX}NAMESPACE`) || undefined;
}

export function defaultCluster(env: Environment): ClusterChoice {
  const name = `${PREFIX}IN_CLUSTER`;
  const text = env(name) || "false";
  const inCluster = toBoolean(text) ?? { 0: false, 1: true }[text];
  if (inCluster === undefined) throw invalid({ path: name, message: "expected true or false" });
  return inCluster ? { in_cluster: true } : {
    config_file: env(`${PREFIX}CONFIG_FILE`) || undefined,
    context: env(`${PREFIX}CONTEXT`) || undefined,
  };
}

/** Puts a value at a path of nested mappings, which it makes as needed. */
export function setPath(target: Mapping, [key, ...rest]: readonly string[], value: unknown): void {
  if (rest.length === 0) return setOwn(target, key, value);
  if (!Object.hasOwn(target, key) || !isMapping(target[key])) setOwn(target, key, {});
  setPath(target[key] as Mapping, rest, value);
}

export function splitList(text: string): string[] {
  return text.split(",").map((item) => item.trim()).filter(Boolean);
}

function defaultsLayer(env: Environment): Layer {
  const data: Mapping = {};
  for (const [name, [setting, format = "text"]] of Object.entries(VARIABLES)) {
    const text = env(PREFIX + name);
    if (text) setPath(data, setting.split("."), readVariable(PREFIX + name, text, format));
  }
  return plainLayer(data, nameVariable);
}

function readVariable(name: string, text: string, format: Format): unknown {
  if (format !== "json") return format === "list" ? splitList(text) : text;
  try {
    // As YAML, of which JSON is a part, so that a number keeps its digits.
    return parseDocument(text).data;
  } catch {
    throw invalid({ path: name, message: "is not valid JSON" });
  }
}

function nameVariable(path: Path): string {
  const dotted = `${path.join(".")}.`;
  const found = Object.entries(VARIABLES).find(([, [setting]]) => dotted.startsWith(`${setting}.`));
  if (!found) return formatPath(path);
  const [name, [setting]] = found;
  return formatPath([PREFIX + name, ...path.slice(setting.split(".").length)]);
}

function invalid(problem: Problem): SparkOnK8SError {
  return new SparkOnK8SError("invalid_job", [problem]);
}
