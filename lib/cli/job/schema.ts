import { defineCommand } from "../command.ts";
import { toJson } from "../session.ts";

export const jobSchema = defineCommand({
  brief: "Print a JSON Schema of job files, for editors",
  examples: ["spark-on-k8s job schema > spark-job.schema.json"],
  flags: {},
  async run(session): Promise<void> {
    const { jobFileJsonSchema } = await import("../../job/json-schema.ts");
    session.print(toJson(jobFileJsonSchema()).trimEnd());
  },
});
