// Which options of a submit go together.
import type { Job } from "../job/job.ts";
import { buildRun } from "../plan/build.ts";
import type { SubmitOptions, ValidJob } from "../runs/create/types.ts";
import { OptionError } from "./errors.ts";
import type { LoadOptions } from "./sources.ts";

/** The options that all jobs of one submit share. */
export type SharedOptions = Omit<SubmitOptions, "on_event"> & LoadOptions & {
  max_running?: number;
  stop_on_failure?: boolean;
};

const NEED_A_WAITER = [
  "timeout",
  "stall_timeout",
  "sidecar_timeout",
  "linger_timeout",
  "report_interval",
  "on_abort",
] as const;

function refuse(option: string, problem: string, other?: string): never {
  throw new OptionError((name) =>
    [name(option), problem, other && name(other)].filter(Boolean).join(" ")
  );
}

export function checkSubmitOptions(jobs: readonly ValidJob[], options: SharedOptions): void {
  if (options.rerun && options.run_key === undefined && !options.each) {
    refuse("rerun", "needs", "run_key");
  }
  if (options.receipt_file !== undefined && (jobs.length > 1 || options.dry_run)) {
    refuse("receipt_file", "needs exactly one run to be created");
  }
  if (options.result_file !== undefined && (jobs.length > 1 || options.each || options.dry_run)) {
    refuse("result_file", "needs exactly one run to be created");
  }
  if (options.exact_csv && options.result_file === undefined) {
    refuse("exact_csv", "needs", "result_file");
  }
  const waits = options.max_running ||
    jobs.some(({ job }) => (job.settings.app_waiter ?? "no_wait") !== "no_wait");
  const idle = !waits && NEED_A_WAITER.find((key) => options[key] !== undefined);
  if (idle) refuse(idle, "needs a submit that waits; see", "app_waiter");
}

/** The job as it runs for a result file: its driver offers the rows, and its submit waits. */
export function forResultFile(valid: ValidJob, options: SharedOptions): ValidJob {
  const { result_file: file, exact_csv } = options;
  if (file === undefined) return valid;
  const { settings } = valid.job;
  const format = (["csv", "jsonl"] as const)
    .find((format) => file.toLowerCase().endsWith(`.${format}`));
  if (!format) refuse("result_file", "must end in .csv or .jsonl");
  if (settings.sql === undefined) refuse("result_file", "needs a job with sql or sql_file");
  const resultFormat = format === "csv" && exact_csv ? "exact_csv" : format;
  const app_waiter = settings.app_waiter === "log" ? "log" : "wait";
  const job: Job = { ...valid.job, settings: { ...settings, app_waiter }, resultFormat };
  return { job, preview: buildRun(job) };
}
