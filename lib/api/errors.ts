import { RunError } from "../runs/wait/run-error.ts";
import type { RunReport } from "../runs/wait/types.ts";
import { SparkOnK8SError } from "../support/errors.ts";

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

/** A caller that ignores the result must not mistake a failed run for a success. */
export function orThrow<Report extends RunReport>(report: Report): Report {
  if (report.error) throw new RunError(report.error, report);
  return report;
}
