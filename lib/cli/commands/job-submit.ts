import {
  BatchError,
  type BatchOptions,
  JobSpec,
  type LoadedJob,
  type RunEvent,
  type SparkOnK8S,
  SparkOnK8SError,
  type SubmitReport,
} from "../../api/mod.ts";
import { withReason } from "../../display/format.ts";
import { printable } from "../../support/text.ts";
import { EventPrinter } from "../output/event-printer.ts";
import { errorDocument, exitCodeOf } from "../output/failures.ts";
import { jobLabels } from "../output/format.ts";
import { table } from "../output/style.ts";
import type { Result, Terminal } from "../output/terminal.ts";
import { defineCommand, refuseTogether } from "../parsing/command.ts";
import { clientFor, resultOf, withFields } from "./cluster-flags.ts";
import {
  BUDGET_FLAGS,
  budgetOf,
  EACH_FLAG,
  eachOf,
  JOB_FLAGS,
  JOB_PATHS,
  jobOptionsOf,
  namesOneJob,
} from "./job-flags.ts";
import {
  RESULT_FLAG,
  SUBMIT_FLAGS,
  submitOne,
  submitOptionsOf,
  UNSUBMITTED,
  waiterOf,
} from "./submit.ts";
import * as flag from "../parsing/flags.ts";

export const jobSubmit = defineCommand({
  brief: "Run job files on a cluster",
  description:
    "Checks every file, and then creates a run for each job. It returns at once unless\n" +
    "the job or a flag says to wait. Arguments after -- replace app_arguments.",
  examples: [
    "spark-on-k8s job submit job.yaml --profile production --logs",
    'spark-on-k8s job submit job.yaml --wait --run-key "$CI_PIPELINE_ID" --rerun failed',
    "spark-on-k8s job submit job.yaml nightly.yaml --stop-on-failure",
    "spark-on-k8s job submit jobs --dry-run=server",
    "spark-on-k8s job submit daily.yaml --each date=2026-12-01..2026-12-30 --max-running 3",
  ],
  operation: "submit",
  flags: {
    ...JOB_FLAGS,
    ...EACH_FLAG,
    max_running: flag.number(
      "N",
      "Wait, and keep at most N runs alive; 4 by default with --each",
      flag.COUNT,
    ),
    stop_on_failure: flag.toggle("Wait for one job after another, and start none after a failure"),
    ...BUDGET_FLAGS,
    ...SUBMIT_FLAGS,
    ...RESULT_FLAG,
    concurrency: flag.number("N", "How many runs to create at a time; 16 by default", flag.COUNT),
  },
  positional: JOB_PATHS,
  takesRest: true,
  async run(terminal, flags, { args: files, rest }): Promise<Result> {
    refuseTogether(flags, "max_running", "no_wait");
    refuseTogether(flags, "stop_on_failure", "no_wait");
    const { concurrency, max_running, stop_on_failure } = flags;
    const one = namesOneJob(files, flags);
    return await withFields(one ? UNSUBMITTED : { results: [] }, async () => {
      const loading = jobOptionsOf(terminal, flags, rest, {
        app_waiter: waiterOf(flags) ??
          (one && (max_running || stop_on_failure) ? "wait" : undefined),
      });
      const job = one ? JobSpec.fromFile(files[0], loading) : undefined;
      using client = clientFor(terminal, flags, { use_defaults: false });
      const options = { ...submitOptionsOf(terminal, flags), budget: budgetOf(flags) };
      if (job) return await submitOne(terminal, client, job, options);
      return await submitMany(terminal, client, files, {
        ...options,
        ...loading,
        concurrency,
        max_running,
        stop_on_failure,
        each: eachOf(flags),
      });
    });
  },
});

async function submitMany(
  terminal: Terminal,
  client: SparkOnK8S,
  files: string[],
  options: BatchOptions,
): Promise<Result> {
  const printers = new Map<LoadedJob, EventPrinter>();
  const on_event = (event: RunEvent, about: LoadedJob & { job: JobSpec }): unknown => {
    const name = [
      ...options.each && namesOneJob(files) ? [] : [about.job.name],
      ...Object.values(about.params ?? {}),
    ];
    const printer = printers.get(about) ?? new EventPrinter(terminal, printable(name.join(" ")));
    printers.set(about, printer);
    return printer.print(event);
  };
  const { results, error } = await client.submitAll(files, { ...options, on_event }).then(
    (results) => ({ results, error: null }),
    (error: unknown) =>
      error instanceof BatchError ? { results: error.results, error } : Promise.reject(error),
  );
  for (const printer of printers.values()) printer.flush();
  const documents = results.map(({ file, params, report, error }) => (
    {
      schema_version: 1,
      operation: "submit",
      file,
      params,
      ...report ? resultOf(terminal, report).fields : UNSUBMITTED,
      error: errorDocument(error, terminal.withAdvice),
    }
  ));
  const fields = { results: documents };
  if (results.every(({ report }) => !report)) return { fields, error };
  const [heading, ...labels] = jobLabels(results);
  results.forEach(({ report }, index) =>
    report?.error &&
    terminal.showError(report.error, `${labels[index].join(" ")}: `, report.findings)
  );
  const rows = results.map((
    { report },
    index,
  ) => [...labels[index], report?.run?.app_id ?? "", describeResult(report)]);
  terminal.print(table([[...heading, "RUN", "RESULT"], ...rows], { heading: terminal.style.bold }));
  const [worst] = results.map(({ report, error }) => ({
    error,
    exitCode: exitCodeOf(error, report?.ending),
  }))
    .sort((left, right) => right.exitCode - left.exitCode);
  return {
    fields,
    error: error && worst.error && new SparkOnK8SError(worst.error.code, error.message),
    exitCode: worst.exitCode,
  };
}

function describeResult(report: SubmitReport | null): string {
  if (!report) return "Not submitted";
  const { status, reason, error, dry_run, attached } = report;
  if (status) return withReason(status, reason);
  if (error) return error.code;
  if (dry_run) return "Would be admitted";
  return `${attached ? "Attached" : "Submitted"}; outcome not checked`;
}
