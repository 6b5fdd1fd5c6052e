import { type JsonSchema, toJsonSchema } from "@valibot/to-json-schema";
import { jobFileSchema, kubernetesSchema, profileSchema, specSchema, template } from "./schema.ts";

/** A JSON Schema of job files for editors, made from the schema that validates them. */
export function jobFileJsonSchema(): JsonSchema {
  const profile = profileSchema(specSchema, kubernetesSchema);
  const schema = toJsonSchema(jobFileSchema(specSchema, kubernetesSchema, profile), {
    definitions: { spec: specSchema, kubernetes: kubernetesSchema },
    overrideSchema({ valibotSchema, jsonSchema }): JsonSchema | undefined {
      if (valibotSchema === template) return { type: ["object", "string"] };
      // An editor reads unquoted text as a number or a boolean, and a profile removes with null.
      if (valibotSchema.type === "string") {
        return { ...jsonSchema, type: ["string", "number", "boolean"] };
      }
      if (valibotSchema.type !== "record") return undefined;
      const values = jsonSchema.additionalProperties as JsonSchema;
      return { ...jsonSchema, additionalProperties: { anyOf: [values, { type: "null" }] } };
    },
  });
  return { title: "spark-on-k8s job file", ...schema };
}
