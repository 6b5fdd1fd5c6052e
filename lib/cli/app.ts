import project from "../../deno.json" with { type: "json" };
import { completions } from "./completions.ts";
import { jobDiff } from "./job/diff.ts";
import { jobExport } from "./job/export.ts";
import { jobInit } from "./job/init.ts";
import { jobPlan } from "./job/plan.ts";
import { jobSchema } from "./job/schema.ts";
import { jobValidate } from "./job/validate.ts";
import type { Program } from "./parser.ts";

export const PROGRAM: Program = {
  name: "spark-on-k8s",
  version: project.version,
  brief: "Check Apache Spark jobs offline and run them on Kubernetes",
  commands: {
    job: {
      brief: "Write, check and submit job files",
      commands: {
        init: jobInit,
        validate: jobValidate,
        plan: jobPlan,
        diff: jobDiff,
        schema: jobSchema,
        export: jobExport,
      },
    },
    completions: completions(() => PROGRAM),
  },
};
