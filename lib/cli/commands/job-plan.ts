import {
  type ApplicationPlan,
  type Budget,
  budgetError,
  type BudgetLimits,
  JobSpec,
  type LoadedJob,
  loadJobs,
  type PlanDocument,
} from "../../api/mod.ts";
import { describeProblem, joinErrors } from "../../support/errors.ts";
import { errorDocument, UsageError } from "../output/failures.ts";
import { originTable, planSummary, planTable } from "../output/plan.ts";
import type { Result, Terminal } from "../output/terminal.ts";
import { defineCommand } from "../parsing/command.ts";
import {
  BUDGET_FLAGS,
  budgetOf,
  EACH_FLAG,
  eachOf,
  JOB_FLAGS,
  JOB_PATHS,
  jobOptionsOf,
  namesOneJob,
  ONE_JOB_FILE,
} from "./job-flags.ts";
import * as flag from "../parsing/flags.ts";

export const jobPlan = defineCommand({
  brief: "Show the objects that a submit would create, and what they request",
  description:
    "Shows what a submit would create and request, without a cluster. The text output\n" +
    "is a summary. JSON and YAML contain every object, with credentials redacted.\n" +
    "Arguments after -- replace app_arguments.",
  examples: [
    "spark-on-k8s job plan job.yaml --profile production",
    "spark-on-k8s job plan jobs",
    "spark-on-k8s job plan job.yaml --output yaml --max-cpu 12 --max-memory-mib 32768",
  ],
  operation: "job_plan",
  formats: ["text", "json", "yaml"],
  flags: {
    ...JOB_FLAGS,
    ...EACH_FLAG,
    ...BUDGET_FLAGS,
    explain: flag.toggle("Also show the file and line that set each value"),
    show_secrets: flag.toggle("Do not redact the objects in JSON or YAML"),
  },
  positional: JOB_PATHS,
  takesRest: true,
  run(terminal, flags, { args: paths, rest }): Result {
    if (flags.show_secrets && !terminal.writesDocument) {
      throw new UsageError("--show-secrets needs --output json or --output yaml");
    }
    if (flags.explain && !namesOneJob(paths, flags)) {
      throw new UsageError("--explain needs one job file, and no --each");
    }
    const options = { ...jobOptionsOf(terminal, flags, rest), each: eachOf(flags) };
    const request = { limits: budgetOf(flags), raw: flags.show_secrets };
    if (!namesOneJob(paths, flags)) return planMany(terminal, loadJobs(paths, options), request);
    const job = JobSpec.fromFile(paths[0], options);
    const plan = job.plan();
    const fields = planFields(plan, request);
    for (const warning of plan.warnings) terminal.warn(warning);
    const title = flags.profile?.length ? `${job.name}, profile ${flags.profile}` : job.name;
    terminal.print(planSummary(job, title, fields, terminal.style));
    const explain = flags.explain ? job.explain() : undefined;
    if (explain) terminal.print(["", ...originTable(explain, terminal.style)]);
    return {
      fields: { ...fields, ...explain && { explain } },
      error: budgetError(fields.budget, paths[0]),
    };
  },
});

interface PlanRequest {
  limits?: BudgetLimits;
  raw?: boolean;
}

function planFields(
  plan: ApplicationPlan,
  { limits, raw }: PlanRequest,
): PlanDocument & { budget?: Budget } {
  return {
    ...plan.toDict(),
    ...raw && { resources: plan.resources },
    ...limits && { budget: plan.checkBudget(limits) },
  };
}

function planMany(terminal: Terminal, jobs: Iterable<LoadedJob>, request: PlanRequest): Result {
  const results = Array.from(jobs, ({ file, params, job, error }) => {
    const plan = job && planFields(job.plan(), request);
    return { file, params, plan, error: error ?? budgetError(plan?.budget, file) };
  });
  const plans = results.flatMap(({ file, params, plan }) =>
    plan ? [{ file, params, ...plan }] : []
  );
  const warnings = new Map(
    plans.flatMap(({ warnings }) => warnings).map((it) => [describeProblem(it), it]),
  );
  for (const warning of warnings.values()) terminal.warn(warning);
  if (plans.length > 0 && !terminal.writesDocument) {
    terminal.print(planTable(plans, terminal.style));
  }
  const errors = results.flatMap(({ error }) => error ?? []);
  const documents = results.map(({ file, params, plan, error }) => ({
    file,
    params,
    ...plan,
    error: errorDocument(error),
  }));
  return { fields: { results: documents }, error: errors.length > 0 ? joinErrors(errors) : null };
}

export const jobExport = defineCommand({
  brief: "Print a job as JSON settings for Airflow, with its templates inlined",
  description:
    "Prints a job as one JSON set of settings, with its templates inlined and nothing\n" +
    "redacted. The Python package uses it for JobSpec.to_operator_kwargs().",
  examples: ["spark-on-k8s job export job.yaml"],
  operation: "job_export",
  formats: ["json"],
  flags: JOB_FLAGS,
  positional: ONE_JOB_FILE,
  takesRest: true,
  run: (terminal, flags, { args: [file], rest }) => ({
    fields: JobSpec.fromFile(file, jobOptionsOf(terminal, flags, rest)).export(),
  }),
});
