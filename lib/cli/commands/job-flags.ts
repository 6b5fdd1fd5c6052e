import type { BudgetLimits, JobOptions, LoadOptions } from "../../api/mod.ts";
import { formatPath } from "../../api/setting-table.ts";
import { setPath } from "../../support/data.ts";
import { tryStat } from "../../support/read-file.ts";
import { parseDocument } from "../../yaml/parse.ts";
import { UsageError } from "../output/failures.ts";
import type { Terminal } from "../output/terminal.ts";
import type { Positional } from "../parsing/command.ts";
import type { FlagValues } from "../parsing/flags.ts";
import * as flag from "../parsing/flags.ts";

export const ONE_JOB_FILE: Positional = {
  placeholder: "FILE",
  brief: "A job file, or - for standard input",
  minimum: 1,
  maximum: 1,
};

/** A command with these flags sets `takesRest`: what follows `--` replaces `app_arguments`. */
export const JOB_FLAGS = {
  profile: flag.texts("NAME", "Merge this profile over the base definition"),
  param: flag.pairs("Set a param that the job file declares", "NAME=VALUE"),
  image: flag.text("IMAGE", "Use this image"),
  namespace: flag.text("NAME", "Use this namespace"),
  conf: flag.pairs("Add or change a Spark conf value"),
  set: flag.pairs(
    "Change a setting under spec, such as executor_instances.max=20",
    "SETTING=VALUE",
  ),
};

export const BUDGET_FLAGS = {
  max_cpu: flag.number("CORES", "Fail if the run could request more CPU"),
  max_memory_mib: flag.number("MIB", "Fail if the run could request more memory"),
};

type JobFlags = Partial<FlagValues<typeof JOB_FLAGS>>;

/** Undefined without a budget flag. */
export function budgetOf(flags: FlagValues<typeof BUDGET_FLAGS>): BudgetLimits | undefined {
  const { max_cpu: cpu_cores, max_memory_mib: memory_mib } = flags;
  return (cpu_cores ?? memory_mib) === undefined ? undefined : { cpu_cores, memory_mib };
}

/** Reads the profile, params and overrides from the flags. The settings in `own` win. */
export function jobOptionsOf(
  { io: { stdin } }: Terminal,
  flags: JobFlags,
  rest?: readonly string[],
  own?: object,
): JobOptions {
  const { image, namespace, conf = [], set = [] } = flags;
  const data: Record<string, unknown> = {};
  for (const [setting, value] of set) setPath(data, ...readAssignment(setting, value));
  for (const [key, value] of conf) setPath(data, ["spark_conf", key], value);
  if (image !== undefined) data.image = image;
  if (namespace !== undefined) data.namespace = namespace;
  if (rest) data.app_arguments = rest;
  const nameFlag = (path: readonly (string | number)[]): string => {
    const [setting, key] = path;
    if (setting === "image" && image !== undefined) return "--image";
    if (setting === "namespace" && namespace !== undefined) return "--namespace";
    if (setting === "app_arguments" && rest) return `argument ${Number(key) + 1} after --`;
    const fromConf = setting === "spark_conf" && conf.some(([name]) => name === key);
    return fromConf ? `--conf ${key}` : `--set ${formatPath(path)}`;
  };
  const overrides = [{ settings: data, nameOf: nameFlag }, { settings: own ?? {} }];
  return {
    stdin,
    profile: flags.profile?.length ? flags.profile : undefined,
    params: Object.fromEntries(flags.param ?? []),
    overrides: overrides.filter(({ settings }) => Object.keys(settings).length > 0),
  };
}

/** The keys of these maps may contain dots, so the rest of a path is one key. */
const TEXT_MAP = /^(?:env|spark_conf|\w+_(?:labels|annotations|node_selector))$/;

function readAssignment(setting: string, value: string): [path: string[], value: unknown] {
  const [name, ...rest] = setting.replace(/^spec\./, "").split(".");
  if (name.endsWith("_pod_template") && rest.length > 0) {
    throw new UsageError(`--set ${name} takes a whole template: a file, or YAML in braces`);
  }
  const path = rest.length > 0 ? [name, rest.join(".")] : [name];
  if (/^(?:null|~|)$/.test(value)) return [path, null];
  const isText = (TEXT_MAP.test(name) && rest.length > 0) || !/^[[{]/.test(value);
  return [path, isText ? value : parseDocument(value, { file: `--set ${setting}` }).data];
}

export const EACH_FLAG = {
  each: flag.pair(
    "Make one run for each value of a param, such as region=eu,us or date=2027-01-01..2027-01-31",
    "PARAM=VALUES",
  ),
};

export const JOB_PATHS: Positional = {
  placeholder: "PATH",
  brief: "Job files, folders, or - for standard input",
  minimum: 1,
};

export function eachOf({ each }: FlagValues<typeof EACH_FLAG>): LoadOptions["each"] {
  return each && { param: each[0], values: each[1] };
}

/** Whether a command line stands for one job, which decides the form of its output. */
export function namesOneJob(
  paths: readonly string[],
  { each }: Partial<FlagValues<typeof EACH_FLAG>> = {},
): boolean {
  return paths.length === 1 && !each && !tryStat(paths[0])?.isDirectory;
}
