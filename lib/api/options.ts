import type { Job } from "../job/job.ts";
import type { ClusterChoice } from "../job/setting-types.ts";
import { buildRun } from "../plan/build.ts";
import { parseSelector } from "../pod/selector.ts";
import type { RunFilter } from "../runs/manage/filter.ts";
import type { PruneOptions } from "../runs/manage/prune.ts";
import type { ValidJob } from "../runs/submit/types.ts";
import type { RunStatus } from "../runs/types.ts";
import type { WaitOptions } from "../runs/wait/types.ts";
import { OptionError } from "./errors.ts";
import type { BatchOptions } from "./submit.ts";

const POSITIVE = [
  "timeout",
  "stall_timeout",
  "linger_timeout",
  "report_interval",
  "api_timeout",
] as const;
const ZERO_OR_MORE = ["startup_timeout", "sidecar_timeout"] as const;
const CHOICES = {
  rerun: ["failed", "finished"],
  on_abort: ["detach", "kill", "delete"],
  dry_run: ["server"],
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

export function checkWaitOptions(options: WaitOptions): void {
  for (const key of POSITIVE) {
    if (!((options[key] ?? 1) > 0)) refuse(key, "must be a number of seconds above 0");
  }
  for (const key of ZERO_OR_MORE) {
    if (!((options[key] ?? 0) >= 0)) refuse(key, "must be a number of seconds, 0 or more");
  }
}

export function checkSubmitOptions(
  jobs: readonly Job[],
  options: Omit<BatchOptions, "on_event">,
): void {
  for (const [key, choices] of Object.entries(CHOICES)) {
    const given = options[key as keyof typeof CHOICES];
    if (given !== undefined && !choices.includes(given)) {
      refuse(key, `must be ${choices.join(" or ")}`);
    }
  }
  // An unset variable in a CI script would otherwise give every build the same key.
  for (const key of ["run_key", "receipt_file"] as const) {
    if (options[key]?.trim() === "") refuse(key, "must not be empty");
  }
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
  for (const key of ["concurrency", "max_running"] as const) {
    const count = options[key] ?? 1;
    if (!Number.isInteger(count) || count < 1) refuse(key, "must be a whole number, 1 or more");
  }
  const waits = options.max_running ||
    jobs.some(({ settings }) => (settings.app_waiter ?? "no_wait") !== "no_wait");
  const idle = !waits && NEED_A_WAITER.find((key) => options[key] !== undefined);
  if (idle) refuse(idle, "needs a submit that waits; see", "app_waiter");
  checkWaitOptions(options);
}

/** The job as it runs for a result file: its driver offers the rows, and its submit waits. */
export function forResultFile(valid: ValidJob, options: BatchOptions): ValidJob {
  const { result_file: file, exact_csv } = options;
  if (file === undefined) return valid;
  const { settings } = valid.job;
  const format = (["csv", "jsonl"] as const)
    .find((format) => file.toLowerCase().endsWith(`.${format}`));
  if (!format) refuse("result_file", "must end in .csv or .jsonl");
  if (settings.sql === undefined) refuse("result_file", "needs a job with sql or sql_file");
  const result_format = format === "csv" && exact_csv ? "exact_csv" : format;
  const app_waiter = settings.app_waiter === "log" ? "log" : "wait";
  const job: Job = { ...valid.job, settings: { ...settings, result_format, app_waiter } };
  return { job, preview: buildRun(job) };
}

export const STATUSES: readonly RunStatus[] = [
  "Pending",
  "Running",
  "Succeeded",
  "Failed",
  "Unknown",
];

/** Reads lists such as `failed,running`, and leaves a wrong word for `checkFilter` to refuse. */
export function parseStatuses(lists: readonly string[]): RunStatus[] {
  return lists.flatMap((text) => text.split(","))
    .map((word) => word.toLowerCase().replace(/^./, (first) => first.toUpperCase()) as RunStatus);
}

/** An unset variable in a script must not select every run. */
export function checkFilter({ status = [], since = 0, name, selector }: RunFilter): void {
  if ([status].flat().some((each) => !STATUSES.includes(each))) {
    refuse("status", `must be ${STATUSES.join(", ")}`);
  }
  if (!(Number(since) >= 0)) refuse("since", "must be a time, or a number of seconds");
  if (name !== undefined && !/[a-z\d]/i.test(name)) refuse("name", "must be a job's name");
  if (selector !== undefined && !parseSelector(selector)) {
    refuse("selector", "must be a label selector, such as team=data,tier!=test");
  }
}

export function checkPruneOptions(options: PruneOptions): void {
  const { older_than = 0, include_active, keep_last = 0 } = options;
  checkFilter(options);
  if (!Number.isInteger(keep_last) || keep_last < 0) refuse("keep_last", "must be a whole number");
  if (!(older_than >= 0)) refuse("older_than", "must not be negative");
  if (include_active && older_than === 0) {
    refuse("include_active", "needs a value above 0 for", "older_than");
  }
}

export function checkPort(port = 0): void {
  if (!Number.isInteger(port) || port < 0 || port > 65535) refuse("port", "must be at most 65535");
}

/** An unset variable in a script must not fall through to whatever cluster is current. */
export function checkClusterChoice(choice: ClusterChoice): void {
  for (const key of ["config_file", "context"] as const) {
    if (choice[key] === "") refuse(key, "must not be empty");
  }
}
