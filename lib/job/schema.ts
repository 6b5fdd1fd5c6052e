import * as v from "valibot";
import { JOB_NAME } from "../pod/names.ts";
import { matching } from "../pod/schema.ts";
import type { Path } from "../support/data.ts";
import { CLUSTER_SETTINGS, type Declaration, filled, SETTINGS } from "./settings.ts";

export const API_VERSION = "spark-on-k8s/v1";
export const KIND = "SparkJob";
export const DEFAULTS_KIND = "SparkDefaults";
const VARIABLE_PREFIX = "SPARK_ON_K8S_";

/** Hints for keys that people try under `spec`, but that belong elsewhere. */
const ELSEWHERE: [RegExp, string][] = [
  [
    /(?:^|_|driver|executor)env(?:ironment|_?var(?:iable)?s?)?$/i,
    "a variable goes in env, or in env_from_secrets",
  ],
  [
    /volume|mount|toleration|affinity|containers|sidecar|security_?context|host_?alias|priority_?class/i,
    "a field of a pod goes in driver_pod_template or executor_pod_template",
  ],
  [/^spark\./, "a conf key goes in spark_conf"],
  [/^(?:extends|params|profiles|kubernetes|metadata)$/, "it goes at the top of the file"],
];

function hintFor({ input }: { input: unknown }): string {
  const found = ELSEWHERE.find(([pattern]) => pattern.test(String(input)));
  return found ? `; ${found[1]}` : "";
}

/** A declaration as plain data, for front ends and the manual. */
export interface SettingInfo extends Omit<Declaration, "schema" | "flag" | "programOnly"> {
  type:
    | "group"
    | "text"
    | "choice"
    | "integer"
    | "number"
    | "boolean"
    | "list"
    | "text or list"
    | "map"
    | "template";
  choices?: readonly string[];
  /** The variable's name, with its prefix. */
  variable?: string;
  /** Its name has no dashes in front. */
  flag?: { name: string; placeholder?: string };
  inJobFiles: boolean;
}

const TYPES: Record<string, SettingInfo["type"]> = {
  string: "text",
  picklist: "choice",
  number: "number",
  boolean: "boolean",
  array: "list",
  union: "text or list",
  record: "map",
  unknown: "template",
};

export function describeSettings(declarations: readonly Declaration[] = SETTINGS): SettingInfo[] {
  return declarations.map(({ schema, flag, variable, programOnly, ...rest }) => {
    const { options, pipe } = (schema ?? {}) as { options?: string[]; pipe?: { type: string }[] };
    const isInteger = pipe?.some(({ type }) => type === "integer");
    const [name, placeholder] = flag?.split(" ") ?? [];
    return {
      ...rest,
      type: !schema ? "group" : isInteger ? "integer" : TYPES[schema.type] ?? "group",
      choices: schema?.type === "picklist" ? options : undefined,
      variable: variable && VARIABLE_PREFIX + variable,
      flag: name ? { name, placeholder } : undefined,
      inJobFiles: !programOnly,
    };
  });
}

/** The setting that a path starts with, and the rest of the path. */
export function settingAt<Setting extends SettingInfo>(
  settings: readonly Setting[],
  path: Path,
): [Setting | undefined, Path] {
  const dotted = `${path.join(".")}.`;
  const setting = settings.find(({ name }) => dotted.startsWith(`${name}.`));
  return [setting, path.slice(setting?.name.split(".").length)];
}

/** A setting's description with its default, as editors and help show it. */
export function explainSetting(
  { description, default: value }: Pick<Declaration, "description" | "default">,
): string {
  return value === undefined ? description : `${description} Default: ${value}.`;
}

function optional(schema: v.GenericSchema, description: string): v.GenericSchema {
  return v.pipe(v.nullish(schema), v.description(description));
}

function entriesOf(declarations: readonly Declaration[], prefix = ""): v.ObjectEntries {
  const entries: v.ObjectEntries = {};
  for (const each of declarations) {
    const key = each.name.slice(prefix.length);
    if (!each.name.startsWith(prefix) || key.includes(".")) continue;
    const schema = each.schema ?? v.strictObject(entriesOf(declarations, `${each.name}.`));
    entries[key] = optional(schema, explainSetting(each));
  }
  return entries;
}

const jobSettings = entriesOf(SETTINGS.filter(({ programOnly }) => !programOnly));
const programSettings = entriesOf(SETTINGS.filter(({ programOnly }) => programOnly));

export const specSchema = v.strictObject(jobSettings, hintFor);
export const submitSchema = v.strictObject({ ...jobSettings, ...programSettings });
export const kubernetesSchema = v.strictObject(entriesOf(CLUSTER_SETTINGS));

/** The hint for a setting that stands outside its section. */
function sectionFor({ input }: { input: unknown }): string {
  const key = String(input);
  if (Object.hasOwn(jobSettings, key)) return "; it belongs under spec";
  return Object.hasOwn(kubernetesSchema.entries, key) ? "; it belongs under kubernetes" : "";
}

/** The frame of a job file. Its sections are checked only after a profile is merged into them. */
export function jobFileSchema(
  parts: Record<"spec" | "kubernetes" | "profile" | "params" | "parents", v.GenericSchema>,
  kind: string = KIND,
): v.GenericSchema {
  const metadata = v.strictObject({ name: matching(JOB_NAME) }, sectionFor);
  return v.strictObject({
    apiVersion: v.picklist([API_VERSION]),
    kind: v.picklist([kind]),
    metadata: kind === KIND ? metadata : v.nullish(metadata),
    extends: optional(parts.parents, "A job or defaults file to inherit from, or a list of them."),
    params: optional(parts.params, "Values that each run gives, for ${params.NAME} under spec."),
    spec: optional(parts.spec, "The job's settings."),
    kubernetes: optional(parts.kubernetes, "Which cluster to submit to."),
    profiles: optional(
      v.record(filled, parts.profile),
      "Named changes, merged over the sections above.",
    ),
  }, sectionFor);
}

export function profileSchema(spec: v.GenericSchema, kubernetes: v.GenericSchema): v.GenericSchema {
  return v.strictObject({ spec: v.nullish(spec), kubernetes: v.nullish(kubernetes) }, sectionFor);
}
