import type { SubmitReport } from "../runs/create/types.ts";
import { RunError } from "../runs/wait/run-error.ts";
import type { RunReport } from "../runs/wait/types.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import type { LoadedJob } from "./load-jobs.ts";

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

/** An option with a wrong value, or options that do not go together. */
export class OptionError extends SparkOnK8SError {
  /** The message, given a front end's own name for each option. */
  readonly describe: (nameOf: (option: string) => string) => string;

  /** Makes the error from its wording. */
  constructor(describe: OptionError["describe"]) {
    super("operation_error", describe((option) => option));
    this.describe = describe;
  }
}

/** A caller that ignores the result must not take a failed run for a success. */
export function orThrow<Report extends RunReport>(report: Report): Report {
  if (report.error) throw new RunError(report.error, report);
  return report;
}
