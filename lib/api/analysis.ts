// Reports and tuning. Their code is in analyze.ts, which only they load.
import type { TunedSettings, Tuning, UsageReport } from "../analysis/types.ts";
import type { ReportOptions, TuneOptions } from "./analyze.ts";
import type { EventLogSource } from "./event-log.ts";
import type { JobSpec } from "./job-spec.ts";
import type { JobOptions } from "./sources.ts";
import { checkArgument, checkOptions, isObject, type Rule, type Rules } from "./option-check.ts";
import * as rule from "./option-rules.ts";

const EVENT_LOG: Rule = [
  (log) =>
    typeof log === "string" || log instanceof Uint8Array ||
    (isObject(log) && Symbol.asyncIterator in log),
  "be a path, bytes or a stream of bytes",
];
const SHARED_RULES = {
  ...rule.CALL,
  ...rule.INPUT,
  cpu_price: rule.AMOUNT,
  memory_price: rule.AMOUNT,
  succeeded: rule.BOOLEAN,
};
export const REPORT_RULES: Rules<ReportOptions> = {
  ...SHARED_RULES,
  cores: rule.listOf(rule.COUNT, "whole numbers, 1 or more"),
  tune: rule.BOOLEAN,
};
export const TUNE_RULES: Rules<TuneOptions> = {
  ...SHARED_RULES,
  event_logs: rule.listOf(EVENT_LOG, "a list of paths, bytes or streams"),
};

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
  checkArgument("source", source, EVENT_LOG);
  checkOptions(options, REPORT_RULES);
  const { observeLog, report } = await import("./analyze.ts");
  return await report(() => observeLog(source, options), options);
}

/** Recommends sizes for a job from its event logs. It contacts no cluster. */
export async function tuneJob(job: JobSpec, options: TuneOptions): Promise<Tuning> {
  checkOptions(options, TUNE_RULES);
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
  checkArgument("settings", settings, [
    (groups) => isObject(groups) && Object.values(groups).every(isObject),
    "be the settings of a tuning",
  ]);
  checkOptions(options, rule.JOB);
  (await import("./write-settings.ts")).editJobFile(file, settings, options);
}
