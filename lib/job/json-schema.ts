import { type JsonSchema, toJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import { UNITS } from "../support/units.ts";
import { paramsSchema } from "./params.ts";
import {
  DEFAULTS_KIND,
  jobFileSchema,
  KIND,
  kubernetesSchema,
  profileSchema,
  specSchema,
} from "./schema.ts";
import { filled, SETTINGS, template } from "./settings.ts";

function textLike({ source }: RegExp): JsonSchema {
  return { type: ["string"], pattern: source };
}

function fieldOf(parent: JsonSchema | undefined, key: string): JsonSchema | undefined {
  return ((parent?.anyOf?.[0] ?? parent) as JsonSchema)?.properties?.[key] as JsonSchema;
}

/** A JSON Schema of job files for editors, made from the schema that validates them. */
export function jobFileJsonSchema(): JsonSchema {
  const file = jobFileSchema({
    spec: specSchema,
    kubernetes: kubernetesSchema,
    profile: profileSchema(specSchema, kubernetesSchema),
    params: paramsSchema,
    parents: v.union([filled, v.array(filled)]),
  }, DEFAULTS_KIND);
  const schema = toJsonSchema(file, {
    definitions: { spec: specSchema, kubernetes: kubernetesSchema },
    ignoreActions: ["check"],
    overrideSchema({ valibotSchema, jsonSchema }): JsonSchema | undefined {
      if (valibotSchema === template) return { type: ["object", "string", "array"] };
      // A profile removes a key with null.
      if (valibotSchema.type !== "record") return undefined;
      const values = jsonSchema.additionalProperties as JsonSchema;
      return { ...jsonSchema, additionalProperties: { anyOf: [values, { type: "null" }] } };
    },
  });
  schema.properties = { ...schema.properties, kind: { enum: [KIND, DEFAULTS_KIND] } };
  schema.if = { properties: { kind: { const: KIND } } };
  schema.then = { required: ["metadata"], properties: { metadata: { type: "object" } } };
  const spec = schema.$defs!.spec as JsonSchema;
  for (const { name, schema: own, unit, shorthand } of SETTINGS) {
    const { anyOf } = name.split(".").reduce<JsonSchema | undefined>(fieldOf, spec) ?? {};
    if (shorthand) anyOf?.push({ type: "string" });
    if (unit) anyOf?.push(textLike(UNITS[unit].pattern));
    if (own && own.type !== "record" && own.type !== "array") anyOf?.push(textLike(/\$\{params\./));
  }
  // An editor reads unquoted text as a number or a boolean.
  function widen(key: string, value: JsonSchema): JsonSchema {
    const isText = value?.type === "string" && key !== "propertyNames";
    return isText ? { ...value, type: ["string", "number", "boolean"] } : value;
  }
  return { title: "spark-on-k8s job file", ...JSON.parse(JSON.stringify(schema, widen)) };
}
