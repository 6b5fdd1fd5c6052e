// Writes the public types of settings from their table. JSR publishes only types that are spelled out.
import type * as v from "valibot";
import { explainSetting } from "../lib/job/schema.ts";
import { CLUSTER_SETTINGS, type Declaration, SETTINGS } from "../lib/job/settings.ts";

export const TYPES_FILE = new URL("../lib/job/setting-types.ts", import.meta.url);

const HEAD = `// Written by \`deno task generate\` from settings.ts. Do not edit.
// deno-fmt-ignore-file

/** A value that reaches Spark or Kubernetes as text. */
export type Text = string | number | boolean;

/** Text by key. In overrides, null removes a key. */
export type TextMap = Record<string, Text | null>;

/** A Pod manifest, YAML text of one, the path of a file that holds one, or a list to merge. */
export type PodTemplate = object | string | readonly (object | string)[];

/** A part of a Pod manifest: a plain object, whose shape is checked when it is used. */
export type PodPart = object;
`;

interface Schema extends v.GenericSchema {
  item?: Schema;
  value?: Schema;
  entries?: Record<string, Schema>;
  options?: string[];
  pipe?: unknown[];
}

function typeOf({ type, item, value, entries, options, pipe }: Schema): string {
  if (item) return item.options ? `(${typeOf(item)})[]` : `${typeOf(item)}[]`;
  if (value) return value.type === "string" ? "TextMap" : `Record<string, ${typeOf(value)} | null>`;
  if (type === "union") return "string | string[]";
  if (options) return options.map((option) => `"${option}"`).join(" | ");
  if (type === "loose_object") return "PodPart";
  if (entries) {
    return `{ ${Object.keys(entries).map((key) => `${key}: ${typeOf(entries[key])}`).join("; ")} }`;
  }
  // Text that follows no rule may be given as a number or a boolean.
  if (type === "string" && !pipe) return "Text";
  return type === "unknown" ? "PodTemplate" : type;
}

/** Both roles' resources have one type. */
function groupName(group: string): string {
  return group.replace(/^\w+_resources$/, "pod_resources")
    .replace(/(?:^|_)(\w)/g, (_, letter) => letter.toUpperCase());
}

function declare(
  comment: string,
  head: string,
  fields: readonly Declaration[],
  or = " | null",
): string {
  const lines = fields.map((field) => {
    const type = field.unit
      ? "number | string"
      : field.schema
      ? typeOf(field.schema)
      : groupName(field.name) + (field.shorthand ? " | string" : "");
    return `  /** ${explainSetting(field)} */\n  ${field.name.split(".").at(-1)}?: ${type}${or};\n`;
  });
  return `/** ${comment} */\nexport interface ${head} {\n${lines.join("")}}\n`;
}

export function settingTypes(): string {
  const groups = new Map(
    SETTINGS.filter(({ schema }) => !schema).map(({ name }) => [groupName(name), name]),
  );
  const top = SETTINGS.filter(({ name }) => !name.includes("."));
  return [
    HEAD,
    ...[...groups].map(([type, group]) =>
      declare(
        `The fields of \`${group}\`${type === "PodResources" ? " and of `driver_resources`" : ""}.`,
        type,
        SETTINGS.filter(({ name }) => name.startsWith(`${group}.`)),
      )
    ),
    declare(
      "What may stand under `spec` in a job file. In overrides, null removes a setting.",
      "JobSettings",
      top.filter(({ programOnly }) => !programOnly),
    ),
    declare(
      "What a program can submit: a job file's settings and some that no job file holds.",
      "SubmitSettings extends JobSettings",
      top.filter(({ programOnly }) => programOnly),
    ),
    declare(
      "Which cluster to use: the `kubernetes` section of a job file.",
      "ClusterChoice",
      CLUSTER_SETTINGS,
      "",
    ),
  ].join("\n");
}

if (import.meta.main) Deno.writeTextFileSync(TYPES_FILE, settingTypes());
