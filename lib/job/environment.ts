import type { Having } from "../pod/types.ts";
import { getOwn, type Mapping, setPath } from "../support/data.ts";
import { formatPath } from "../secrets/path.ts";
import { type Problem, SparkOnK8SError } from "../support/errors.ts";
import { toBoolean } from "../support/scalars.ts";
import { splitList } from "../support/text.ts";
import { parseDocument } from "../yaml/parse.ts";
import { type Job, resolveJob } from "./job.ts";
import { type Layer, plainLayer } from "./layers.ts";
import { describeSettings, settingAt, type SettingInfo } from "./schema.ts";
import type { ClusterChoice } from "./setting-types.ts";
import { CLUSTER_SETTINGS, type Declaration } from "./settings.ts";

export type Environment = (name: string) => string | undefined;

/** A job from a program's or a command's settings, over the `SPARK_ON_K8S_` defaults. */
export function jobFromSettings(layers: readonly Layer[], env: Environment): Job {
  // The first layer names a missing setting, so it must be the caller's and not the variables'.
  const nothing = { ...layers[layers.length - 1], spec: {} };
  return resolveJob({ layers: [nothing, defaultsLayer(env), ...layers] });
}

/** The settings that a variable can give a default. */
function withVariables(declarations?: readonly Declaration[]): Having<SettingInfo, "variable">[] {
  return describeSettings(declarations).flatMap(({ variable, ...rest }) =>
    variable ? { ...rest, variable } : []
  );
}

/** The text of a setting's variable. */
export function defaultOf(setting: string, env: Environment): string | undefined {
  const found = withVariables().find(({ name }) => name === setting);
  return found && env(found.variable) || undefined;
}

export function defaultCluster(env: Environment): ClusterChoice {
  const choice: Mapping = {};
  for (const { name, type, variable } of withVariables(CLUSTER_SETTINGS)) {
    const text = env(variable);
    if (!text) continue;
    choice[name] = type === "boolean"
      ? toBoolean(text) ?? getOwn({ 0: false, 1: true }, text)
      : text;
    if (choice[name] === undefined) {
      throw invalid({ path: variable, message: "expected true or false" });
    }
  }
  const { in_cluster, ...kubeconfig } = choice;
  return in_cluster ? { in_cluster: true } : kubeconfig;
}

function defaultsLayer(env: Environment): Layer {
  const data: Mapping = {};
  const settings = withVariables();
  for (const setting of settings) {
    const text = env(setting.variable);
    if (text) setPath(data, setting.name.split("."), readVariable(setting, text));
  }
  return plainLayer(data, (path) => {
    const [setting, rest] = settingAt(settings, path);
    return formatPath(setting ? [setting.variable, ...rest] : path);
  });
}

function readVariable({ variable, type, commas }: SettingInfo, text: string): unknown {
  if (commas) return splitList(text);
  try {
    // As YAML, of which JSON is a part, so that a number keeps its digits.
    return type === "list" || type === "map" ? parseDocument(text).data : text;
  } catch {
    throw invalid({ path: variable, message: "is not valid JSON" });
  }
}

function invalid(problem: Problem): SparkOnK8SError {
  return new SparkOnK8SError("invalid_job", [problem]);
}
