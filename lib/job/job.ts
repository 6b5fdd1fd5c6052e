import { resolve } from "pathe";
import * as v from "valibot";
import { ROLES } from "../pod/template.ts";
import type {
  V1Container,
  V1HostAlias,
  V1Pod,
  V1Toleration,
  V1Volume,
  V1VolumeMount,
} from "../pod/types.ts";
import { readWithSchema } from "../support/read-with-schema.ts";
import { compact, getOwn, isEmpty, mapValues, type Path, setOwn } from "../support/data.ts";
import { describePlace, type Place } from "../support/errors.ts";
import { Problems } from "../support/problems.ts";
import { Unquoted } from "../support/scalars.ts";
import { FileLoader, isOnThisMachine, nameOfMainFile, type Shipment } from "./files.ts";
import { type Layer, layerOf, mergeLayers, rankOf, type Section } from "./layers.ts";
import {
  type BoundParams,
  checkSpelling,
  type Fill,
  fillText,
  fillValues,
  type GivenParams,
  hasPlaceholder,
  refuseParamsInSql,
  usesIn,
} from "./params.ts";
import type { ParamUse } from "../secrets/params.ts";
import { type LoadedRequirements, loadRequirements } from "./load-requirements.ts";
import { kubernetesSchema, specSchema, submitSchema } from "./schema.ts";
import type { ClusterChoice, Schedule, SubmitSettings, Text } from "./setting-types.ts";
import { DEFAULT_NAME } from "./settings.ts";
import { loadSqlFile, paramsOfSql, placeInSql } from "./sql.ts";
import { type LoadedTemplate, TemplateLoader } from "./templates.ts";
import { Variables } from "./variables.ts";

/** A setting once it is read: text is a string, and null has removed what it stood for. */
type Checked<T> = [Text] extends [T] ? string
  : [number | string] extends [T] ? number
  : T extends object ? { [K in keyof T]: Checked<Exclude<T[K], null>> }
  : T;

interface PodParts {
  driver_pod_template?: V1Pod;
  executor_pod_template?: V1Pod;
  volumes?: V1Volume[];
  driver_volume_mounts?: V1VolumeMount[];
  executor_volume_mounts?: V1VolumeMount[];
  driver_tolerations?: V1Toleration[];
  driver_init_containers?: V1Container[];
  driver_host_aliases?: V1HostAlias[];
}

/**
 * Settings as the user gave them, merged and typed, with templates loaded and no defaults.
 * `env` and `env_from_secrets` have become conf keys.
 */
export type Settings = Omit<Checked<SubmitSettings>, keyof PodParts | "schedule"> & PodParts & {
  schedule?: Checked<Schedule>;
};

/** What the builder takes. It may be invalid: `buildRun` throws every problem at once. */
export interface Job {
  readonly name: string;
  readonly settings: Settings;
  /** Every param that its file declares, with the value for this run. */
  readonly params: BoundParams;
  readonly paramUses: readonly ParamUse[];
  readonly shipment: Shipment;
  /** Undefined if there is nothing to install. */
  readonly requirements?: LoadedRequirements;
  /** Whether `app_path` names no shipped file, but does name a file on this machine. */
  readonly mainFileIsHere: boolean;
  /** The template settings that named a file. */
  readonly templateFiles: readonly string[];
  /** It came through a pipe, but names other files, which were read from the working directory. */
  readonly isPipedWithFiles?: boolean;
  readonly cluster: ClusterChoice;
  /** Makes the driver of a SQL job offer the rows of its last query in this format. */
  readonly resultFormat?: "csv" | "exact_csv" | "jsonl";
  /** Makes the driver a Spark Connect server. The token is empty in a plan. */
  readonly server?: { readonly token: string };
  /** What was built for a job with `build`. A plan has none, and no fingerprint covers it. */
  readonly image?: { readonly reference: string; readonly architecture: string };
  /** The problems that were found while it was loaded. */
  readonly problems: Problems;
  /** Set if its schedule gives params. Loads the job again, with those as ordinary params. */
  forSubmit?(): Job;
  /** Where the setting at a path was written. */
  place(path: Path, section?: Section): Place;
  /** If two settings disagree, the one with the higher rank wins. */
  rank(path: Path): number;
}

interface JobSource {
  layers: readonly Layer[];
  /** The name that a job file gives. Without it, the settings are a program's. */
  name?: string;
  params?: GivenParams;
  templates?: TemplateLoader;
  files?: FileLoader;
  /** The text of each `sql_file` that was read before. */
  sqlFiles?: Map<string, string>;
  requirements?: Map<string, LoadedRequirements>;
}

const UNFILLED = /^sql$|_pod_template$/;

/** Merges layers of settings into a job, and reads the files that they name. */
export function resolveJob(source: JobSource): Job {
  const { layers, name, params = {}, templates = new TemplateLoader() } = source;
  let sqlFile: string | undefined = undefined;
  const loaded = new Map<unknown, LoadedTemplate | undefined>();
  const variables = new Variables();
  const rank = (path: Path): number => rankOf(layers, variables.asWritten(path));
  const place = (at: Path): Place => {
    const path = variables.asWritten(at);
    return path[0] === "sql"
      ? placeInSql(layers, sqlFile, Number(path[1]))
      : loaded.get(path[0])?.place(path.slice(1)) ?? layerOf(layers, path).place("spec", path);
  };
  const problems = new Problems(place);

  let merged = mergeLayers(layers);
  const expandsEnv = merged.expand_env !== undefined &&
    readWithSchema(v.boolean(), merged.expand_env, () => {}) === true;
  const paramUses: ParamUse[] = [];
  const fill: Fill | undefined = isEmpty(params) ? undefined : (text, path, isKey) => {
    if (!layerOf(layers, path).takesParams) return text;
    checkSpelling(text, path, params, problems);
    if (!hasPlaceholder(text)) return text;
    if (isKey) problems.error(path, "a param can fill a value, but not a key");
    const filled = fillText(text, path, params, problems.error, expandsEnv);
    paramUses.push(...usesIn(text, path, filled));
    return filled;
  };
  // Templates take params once they are parsed, and SQL never does.
  if (fill) {
    merged = mapValues(
      merged,
      (value, key) => UNFILLED.test(key) ? value : fillValues(value, [key], fill),
    );
  }
  const schema = name === undefined ? submitSchema : specSchema;
  const settings = readWithSchema(schema, merged, problems.error) as Settings;
  lowerCaseBooleans(settings.spark_conf ?? {}, merged.spark_conf);
  variables.writeOut(settings, layers, problems);
  const keepLater = (first: keyof Settings, second: keyof Settings): void => {
    if (settings[first] === undefined || settings[second] === undefined) return;
    const lead = rank([first]) - rank([second]);
    if (lead === 0) problems.error([second], `excludes ${describePlace(place([first]))}; keep one`);
    delete settings[lead < 0 ? first : second];
  };
  keepLater("executor_pod_template", "executor_pod_template_path");
  keepLater("sql", "sql_file");
  keepLater("sql", "app_path");
  keepLater("sql_file", "app_path");
  sqlFile = loadSqlFile(settings, layers, problems, source.sqlFiles);

  for (const role of ROLES) {
    const key = `${role}_pod_template` as const;
    if (settings[key] === undefined) continue;
    const template = templates.load(settings[key], role, layers, problems, fill);
    loaded.set(key, template);
    for (const [path, message] of template?.complaints ?? []) {
      problems.error([key, ...path], message);
    }
    settings[key] = template?.pod;
    // The template failed to load, so looking for this container would add a second error.
    if (role === "driver" && !template?.pod) delete settings.driver_container_name;
  }
  const { files = new FileLoader() } = source;
  const shipment = files.load(settings, layerOf(layers, ["files"]), problems);
  if (settings.app_path && settings.files) {
    settings.app_path = nameOfMainFile(settings.app_path, layerOf(layers, ["app_path"]), shipment);
  }
  const bound = compact(params) as BoundParams;
  if (fill && settings.sql) {
    refuseParamsInSql(settings.sql, params, problems.error);
    settings.sql_params = paramsOfSql(settings.sql, bound);
  }
  return {
    name: name ?? settings.name ?? DEFAULT_NAME,
    settings,
    params: bound,
    paramUses: paramUses.flatMap((use) => variables.follow(use)),
    shipment,
    requirements: loadRequirements(settings.requirements, layers, problems, source.requirements),
    mainFileIsHere: isOnThisMachine(settings.app_path, layerOf(layers, ["app_path"]), shipment),
    templateFiles: [...loaded.keys()].filter((key) => loaded.get(key)?.file) as string[],
    cluster: readCluster(layers, problems),
    problems,
    place: (path, section = "spec") =>
      section === "spec" ? place(path) : layerOf(layers, path, section).place(section, path),
    rank,
  };
}

function readCluster(layers: readonly Layer[], problems: Problems): ClusterChoice {
  const writer = (path: Path): Layer => layerOf(layers, path, "kubernetes");
  const complain = (path: Path, message: string): void =>
    problems.add({ ...writer(path).place("kubernetes", path), message });
  const merged = mergeLayers(layers, "kubernetes");
  const choice = readWithSchema(kubernetesSchema, merged, complain) as ClusterChoice;
  if (choice.in_cluster && (choice.context || choice.config_file)) {
    complain(["in_cluster"], "excludes context and config_file; a profile removes one with null");
  }
  choice.config_file &&= resolve(Deno.cwd(), writer(["config_file"]).directory, choice.config_file);
  return choice;
}

/** An unquoted `True` is YAML's boolean, and Hadoop and the JVM know only `true`. */
function lowerCaseBooleans(conf: Record<string, string>, written: unknown): void {
  for (const key of Object.keys(conf)) {
    const value = conf[key];
    if (getOwn(written, key) instanceof Unquoted && /^(?:true|false)$/i.test(value)) {
      setOwn(conf, key, value.toLowerCase());
    }
  }
}
