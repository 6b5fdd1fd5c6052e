import type { Job } from "../job/job.ts";
import type { Connection } from "../kube/connection/connection.ts";
import { budgetError, type BudgetLimits, checkBudget } from "../plan/budget.ts";
import { type RunEvent, submitWarning } from "../runs/events.ts";
import type { SubmitOptions, SubmitRequest, ValidJob } from "../runs/create/types.ts";
import { asRunError } from "../support/abort.ts";
import { describeProblem, joinErrors, type Problem, SparkOnK8SError } from "../support/errors.ts";
import { BatchError, type JobResult } from "./errors.ts";
import { HandlerGuard } from "./events.ts";
import { contentsOf, type JobSpec } from "./job-spec.ts";
import { type LoadedJob, loadJobs, type LoadOptions } from "./load-jobs.ts";
import { checkSubmitOptions, forResultFile } from "./options.ts";
import { twinCheck } from "./twins.ts";

/** Options of a submit of several jobs. */
export interface BatchOptions extends Omit<SubmitOptions, "on_event">, LoadOptions {
  /** How many runs to create at a time; 16 unless given. */
  concurrency?: number;
  /** Waits for the runs, and keeps at most this many alive. With `each` it is 4 unless given. */
  max_running?: number;
  /** Takes each event, with the job that it is about. */
  on_event?: (event: RunEvent, about: LoadedJob) => unknown;
}

const DEFAULT_MAX_RUNNING = 4;

export function checkBudgetOf(
  { job, preview }: ValidJob,
  limits?: BudgetLimits,
): SparkOnK8SError | undefined {
  return limits && budgetError(checkBudget(preview.capacity, limits), job.place([]).file);
}

/** Every job, or else an error with every job's problems. */
export function loadForSubmit(
  sources: readonly (string | JobSpec)[],
  options: BatchOptions,
): LoadedJob[] {
  const twinOf = twinCheck();
  const { stdin, profile, params, overrides, each } = options;
  const found = loadJobs(sources, { stdin, profile, params, overrides, each });
  const loaded = Array.from(found, (each): LoadedJob => {
    const { file, params, job } = each;
    if (!job) return each;
    const twin = twinOf(contentsOf(job).job, file, params) ?? null;
    return { ...each, error: checkBudgetOf(contentsOf(job), options.budget) ?? twin };
  });
  const errors = loaded.flatMap(({ error }) => error ?? []);
  if (errors.length === 0) return loaded;
  const skipped = new SparkOnK8SError("operation_error", "not submitted: another job is invalid");
  const results = loaded.map(({ file, params, error }) => ({
    file,
    params,
    report: null,
    error: error ?? skipped,
  }));
  throw new BatchError(joinErrors(errors), results);
}

/** Finds every job's cluster before it creates anything. A failed run is part of its result. */
export async function submitLoaded(
  loaded: readonly LoadedJob[],
  given: BatchOptions,
  connect: (job: Job) => Promise<Connection>,
): Promise<JobResult[]> {
  const { signal, on_event, each, dry_run } = given;
  const valids = loaded.map(({ job }) => forResultFile(contentsOf(job!), given));
  const jobs = valids.map(({ job }) => job);
  const detached = jobs.every(({ settings }) => settings.app_waiter === "no_wait");
  const max_running = given.max_running ?? (each && !detached ? DEFAULT_MAX_RUNNING : undefined);
  const options = { ...given, max_running, on_event: undefined };
  checkSubmitOptions(jobs, options);
  const guards = loaded.map((about) =>
    new HandlerGuard({ signal, on_event: on_event && ((event) => on_event(event, about)) })
  );
  const warned = new Set<string>();
  const requests: SubmitRequest[] = [];
  for (const [index, valid] of valids.entries()) {
    for (const message of warningsOf(valid, max_running !== undefined).map(describeProblem)) {
      if (!(each && warned.has(message))) guards[index].on_event(submitWarning("Setting", message));
      warned.add(message);
    }
    const backfill = each && {
      param: each.param,
      run_key: given.run_key,
      profiles: [given.profile ?? []].flat(),
      given: { ...given.params, [each.param]: valid.job.params[each.param].value },
    };
    const rerun = given.rerun ?? (each && "failed");
    requests.push({
      api: await connect(valid.job),
      valid,
      backfill,
      options: { ...options, rerun, ...guards[index].options },
    });
  }
  const { submitJobs } = await import("./cluster.ts");
  const reports = await submitJobs(requests, {
    ...options,
    max_running: dry_run ? undefined : max_running,
  });
  const unsent = new SparkOnK8SError(
    "operation_error",
    "not submitted: earlier runs may still be alive",
  );
  return await Promise.all(loaded.map(async ({ file, params }, index) => {
    const report = reports[index] ? await guards[index].settle(reports[index]) : null;
    return {
      file,
      params,
      report,
      error: report ? report.error : signal?.aborted ? asRunError(signal.reason, signal) : unsent,
    };
  }));
}

function warningsOf({ job, preview }: ValidJob, waits: boolean): readonly Problem[] {
  const { app_waiter = "no_wait", startup_timeout } = job.settings;
  if (waits || app_waiter !== "no_wait" || !startup_timeout) return preview.warnings;
  return [...preview.warnings, {
    ...job.place(["startup_timeout"]),
    message: "has no effect, as this submit does not wait",
  }];
}
