import type { SubmitOptions, SubmitReport } from "../runs/create/types.ts";
import type { RunEvent } from "../runs/events.ts";
import { asRunError } from "../support/abort.ts";
import { joinErrors, SparkOnK8SError } from "../support/errors.ts";
import { plural } from "../support/text.ts";
import type { Connections } from "./connections.ts";
import { contentsOf, type JobSpec } from "./job-spec.ts";
import { type LoadedJob, loadJobs } from "./load-jobs.ts";
import type { LoadOptions } from "./sources.ts";
import { checkBudgetOf, submitEach, whyNotSubmitted } from "./submit.ts";
import { duplicateCheck } from "./duplicate-jobs.ts";

/** Options of a submit of several jobs. */
export interface BatchOptions extends Omit<SubmitOptions, "on_event">, LoadOptions {
  /** How many runs to create at a time; 16 unless given. */
  concurrency?: number;
  /** Waits for the runs, and keeps at most this many alive. With `each` it is 4 unless given. */
  max_running?: number;
  /** Starts no job once one has failed. It waits, and `max_running` is 1 unless given. */
  stop_on_failure?: boolean;
  /** Receives each event, with the job that it is about. */
  on_event?: (event: RunEvent, about: LoadedJob & { job: JobSpec }) => unknown;
}

/** What became of one of several jobs. */
export interface JobResult extends Pick<LoadedJob, "file" | "params"> {
  /** Null if it was not submitted. */
  report: SubmitReport | null;
  /** Null exactly when all went well. */
  error: SparkOnK8SError | null;
}

/** A submit of several jobs of which at least one did not go well. */
export class BatchError extends SparkOnK8SError {
  /** A result for each job, in their order. */
  readonly results: JobResult[];

  /** Makes the error of a batch. */
  constructor(error: SparkOnK8SError, results: JobResult[]) {
    super(error.code, error.problems, { advice: error.advice });
    this.results = results;
  }
}

/** Returns every job, or throws one error with the problems of all of them. */
export function loadValidJobs(
  sources: readonly (string | JobSpec)[],
  { stdin, profile, params, overrides, each, budget }: BatchOptions,
): (LoadedJob & { job: JobSpec })[] {
  const duplicateOf = duplicateCheck();
  const loaded = Array.from(
    loadJobs(sources, { stdin, profile, params, overrides, each }),
    (it) => {
      if (!it.job) return it;
      const valid = contentsOf(it.job);
      const duplicate = duplicateOf(valid.job, it.file, it.params);
      return { ...it, error: checkBudgetOf(valid, budget) ?? duplicate ?? null };
    },
  );
  const errors = loaded.flatMap(({ error }) => error ?? []);
  if (errors.length === 0) return loaded.flatMap(({ job, ...rest }) => job ? { ...rest, job } : []);
  const skipped = new SparkOnK8SError("operation_error", "not submitted: another job is invalid");
  const results = loaded.map(({ file, params, error }) => ({
    file,
    params,
    report: null,
    error: error ?? skipped,
  }));
  throw new BatchError(joinErrors(errors), results);
}

export async function submitBatch(
  sources: readonly (string | JobSpec)[],
  options: BatchOptions,
  connections: Connections,
): Promise<JobResult[]> {
  const { on_event, signal } = options;
  const loaded = loadValidJobs(sources, options);
  const jobs = loaded.map((about) => ({
    valid: contentsOf(about.job),
    on_event: on_event && ((event: RunEvent) => on_event(event, about)),
  }));
  const reports = await submitEach(jobs, options, connections)
    .catch((error: unknown) => Promise.reject(asRunError(error, signal)));
  const skipped = options.stop_on_failure && !signal?.aborted
    ? new SparkOnK8SError("operation_error", "not submitted: an earlier job did not succeed")
    : whyNotSubmitted(signal);
  const results = loaded.map(({ file, params }, index) => {
    const report = reports[index];
    return { file, params, report, error: report ? report.error : skipped };
  });
  const errors = results.flatMap(({ error }) => error ?? []);
  if (errors.length === 0) return results;
  const message = `${errors.length} of ${plural(results.length, "job")} did not succeed`;
  throw new BatchError(new SparkOnK8SError(errors[0].code, message), results);
}
