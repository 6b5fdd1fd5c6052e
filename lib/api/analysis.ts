// Reports and tuning. Their code is in analyze.ts, which only they load.
import type { Prices, TunedSettings, Tuning, UsageReport } from "../analysis/types.ts";
import type { CallOptions } from "../kube/requests.ts";
import type { JobOptions, JobSpec } from "./job-spec.ts";
import type { InputOptions } from "./sources.ts";
import { checkArgument, checkOptions } from "./option-check.ts";
import * as rule from "./option-rules.ts";

/** The path of a file, a rolling folder or a zip file, `-` for standard input, or a file's bytes. */
export type EventLogSource = string | Uint8Array | AsyncIterable<Uint8Array>;

/** Options of reading event logs. */
export interface ReadLogOptions extends InputOptions, CallOptions {
  /** Says that the runs of the logs succeeded, which a log cannot show. Only then are sizes lowered. */
  succeeded?: boolean;
}

/** Options of a report. */
export interface ReportOptions extends Prices, ReadLogOptions {
  /** Counts of executor cores to predict the time for, besides some around the run's own. */
  cores?: readonly number[];
  /** Adds `tuning`, which needs no job file. */
  tune?: boolean;
}

/** Options of tuning. */
export interface TuneOptions extends Prices, ReadLogOptions {
  /** Logs of the job's runs. */
  event_logs?: readonly EventLogSource[];
}

/**
 * What a run used and why it took as long as it did, from its event log. It contacts no cluster.
 *
 * @example
 * ```ts ignore
 * import { reportEventLog } from "@spark-on-k8s/spark-on-k8s";
 *
 * const { totals, findings } = await reportEventLog("eventlog_v2_etl", { cpu_price: 0.04 });
 * ```
 */
export async function reportEventLog(
  source: EventLogSource,
  options: ReportOptions = {},
): Promise<UsageReport> {
  checkArgument("source", source, rule.EVENT_LOG);
  checkOptions(options, rule.REPORT);
  const { observeLog, report } = await import("./analyze.ts");
  return await report(() => observeLog(source, options), options);
}

/** What a job should ask for, going by event logs. It contacts no cluster. */
export async function tuneJob(job: JobSpec, options: TuneOptions): Promise<Tuning> {
  checkOptions(options, rule.TUNE);
  return await (await import("./analyze.ts")).advise(job, [], options);
}

/**
 * Writes settings into a job file's `spec`, or into that of the last profile given. It keeps the
 * comments and the layout, and changes nothing unless the result is a valid job.
 */
export async function writeSettings(
  file: string,
  settings: TunedSettings,
  options: Pick<JobOptions, "profile" | "params"> = {},
): Promise<void> {
  checkArgument("file", file, rule.TEXT);
  checkArgument("settings", settings, rule.TUNED);
  checkOptions(options, rule.JOB);
  (await import("./write-settings.ts")).editJobFile(file, settings, options);
}
