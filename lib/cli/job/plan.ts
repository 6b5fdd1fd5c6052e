import { planDocument } from "../../plan/application-plan.ts";
import { budgetError } from "../../plan/budget.ts";
import { buildRun } from "../../plan/build.ts";
import { resourcesOf } from "../../plan/redact.ts";
import { defineCommand } from "../command.ts";
import { UsageError } from "../failures.ts";
import * as flag from "../flags.ts";
import { planSummary } from "./plan-summary.ts";
import { BUDGET_FLAGS, budgetOf, JOB_FLAGS, loadJob, ONE_JOB_FILE } from "./shared-flags.ts";

export const jobPlan = defineCommand({
  brief: "Show the objects that a submit would create, and what they request",
  description: "Shows what a submit would create and request, without a cluster. The text is a\n" +
    "summary; JSON and YAML hold every object, redacted. What follows -- replaces app_arguments.",
  examples: [
    "spark-on-k8s job plan job.yaml --profile production",
    "spark-on-k8s job plan job.yaml --output yaml --max-cpu 12 --max-memory-mib 32768",
  ],
  operation: "job_plan",
  formats: ["yaml"],
  flags: {
    ...JOB_FLAGS,
    ...BUDGET_FLAGS,
    "show-secrets": flag.toggle("Do not redact the objects in JSON or YAML"),
  },
  positional: ONE_JOB_FILE,
  takesRest: true,
  run(session, flags, [file]): void {
    if (flags["show-secrets"] && !session.writesDocument) {
      throw new UsageError("--show-secrets needs --output json or --output yaml");
    }
    const job = loadJob(session, file, flags);
    const run = buildRun(job);
    const budget = budgetOf(run, flags);
    const plan = planDocument(run);
    const unredacted = flags["show-secrets"] && { resources: resourcesOf(run) };
    Object.assign(session.document, plan, unredacted, budget && { budget });
    for (const warning of run.warnings) session.warn(warning);
    const title = flags.profile === undefined ? job.name : `${job.name}, profile ${flags.profile}`;
    if (!session.writesDocument) session.print(planSummary(title, plan, budget, session.style));
    const failure = budgetError(budget, file);
    if (failure) throw failure;
  },
});
