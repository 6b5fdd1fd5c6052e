// Kubernetes keeps only the last few runs of a CronJob. So each command that changes a deployed job
// first notes what is known of its past times, in one annotation of the CronJob.
import * as v from "valibot";
import { DEPLOYED_LABEL, SUBMITTING_GATE } from "../../job/run-identity.ts";
import { DEFAULT_TIME_ZONE } from "../../job/settings.ts";
import type { V1CronJob } from "../../pod/types.ts";
import { parseJson } from "../../support/data.ts";
import { annotation } from "../driver.ts";

export const SCHEDULE_RECORD = "spark-on-k8s.io/schedule-record";

/** The time that a command wrote as the CronJob's last, although no run started then. */
export const SKIPPED_UNTIL = "spark-on-k8s.io/skipped-until";

/** How many of a schedule's latest times are examined and remembered. */
export const MAX_TIMES = 1000;

const FATE = v.picklist(["succeeded", "failed", "started", "missed", "paused", "unknown"]);
/** What became of a time. `paused` is a time that was missed on purpose. */
export type Fate = v.InferOutput<typeof FATE>;

const RECORD = v.object({
  /** The schedule and the retention that the rest is about, to notice an edit by another tool. */
  timing: v.string(),
  retention: v.string(),
  /** When that schedule came into force, in milliseconds. */
  since: v.number(),
  /** If another tool wrote the schedule, the latest moment at which it can have done so. */
  edited_at: v.optional(v.number()),
  /** Up to this moment, the absence of a Job proves nothing. */
  checked_until: v.number(),
  /** By the time in minutes since 1970. */
  times: v.record(v.string(), FATE),
  /** Whether `suspend` came from the job's file, or from a person. */
  suspended_by: v.optional(v.picklist(["file", "person"])),
});
export type ScheduleRecord = v.InferOutput<typeof RECORD>;

export function recordOn(cronJob: V1CronJob): ScheduleRecord | undefined {
  const read = v.safeParse(RECORD, parseJson(annotation(cronJob, SCHEDULE_RECORD) ?? ""));
  return read.success ? read.output : undefined;
}

export function withRecord<Noted extends V1CronJob>(cronJob: Noted, record: ScheduleRecord): Noted {
  // Keys that are numbers come in rising order.
  const times = Object.fromEntries(Object.entries(record.times).slice(-MAX_TIMES));
  const text = JSON.stringify({ ...record, times });
  const annotations = { ...cronJob.metadata?.annotations, [SCHEDULE_RECORD]: text };
  return { ...cronJob, metadata: { ...cronJob.metadata, annotations } };
}

export function minuteOf(ms: number): number {
  return Math.floor(ms / 60_000);
}

export function zoneOf({ spec }: V1CronJob): string {
  return spec?.timeZone ?? DEFAULT_TIME_ZONE;
}

export function timingOf(cronJob: V1CronJob): string {
  const kind = cronJob.metadata?.labels?.[DEPLOYED_LABEL];
  return `${kind} ${cronJob.spec?.schedule} ${zoneOf(cronJob)}`;
}

/** The settings by which Kubernetes deletes runs. */
export function retentionOf({ spec }: V1CronJob): string {
  return [
    spec?.concurrencyPolicy,
    spec?.successfulJobsHistoryLimit,
    spec?.failedJobsHistoryLimit,
    spec?.jobTemplate.spec?.ttlSecondsAfterFinished,
  ].join();
}

/** Whether someone has paused the job, with `job pause` or with kubectl. */
export function isPaused(cronJob: V1CronJob): boolean {
  if (!cronJob.spec?.suspend || annotation(cronJob, SUBMITTING_GATE)) return false;
  const noted = recordOn(cronJob)?.suspended_by;
  if (noted) return noted === "person";
  // Whoever wrote the whole CronJob had `suspend` from a file. A person changes that field alone.
  return !cronJob.metadata?.managedFields?.some(({ fieldsV1 }) =>
    /"f:jobTemplate".*"f:schedule".*"f:suspend"/.test(JSON.stringify(fieldsV1))
  );
}
