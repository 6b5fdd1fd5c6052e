// What a deploy, a pause and a resume must carry from a CronJob to its next state.
import { type Api, ApiError, pathOf } from "../kube/api.ts";
import { millis } from "../kube/pod-status.ts";
import { briefRetries, type CallOptions, patchObject, unlessForbidden } from "../kube/requests.ts";
import { judgeTimes, updatedRecord, withoutMissed } from "../model/schedule/due-times.ts";
import { readEvidence } from "../model/schedule/cron-job.ts";
import { submitterSetup } from "../model/rights.ts";
import {
  isPaused,
  minuteOf,
  retentionOf,
  type ScheduleRecord,
  SKIPPED_UNTIL,
  timingOf,
  withRecord,
} from "../model/schedule/schedule-record.ts";
import { isOverdue } from "../plan/steps/pods/controllers.ts";
import type { LiveCronJob, V1CronJob } from "../pod/types.ts";
import { isAlwaysOn, isIncomplete } from "./deployed.ts";

/** The metadata to write with `next`'s spec, so that no past time is run, lost or newly missed. */
export async function handOver(
  api: Api,
  current: LiveCronJob,
  next: V1CronJob,
  suspended_by: ScheduleRecord["suspended_by"],
  options: CallOptions,
): Promise<LiveCronJob["metadata"]> {
  const hasRuns = !isIncomplete(current) && !isAlwaysOn(current);
  const evidence = hasRuns && await unlessForbidden(readEvidence(api, current, options)) ||
    { cronJob: current, runs: [] };
  const [timing, retention] = [timingOf(next), retentionOf(next)];
  const record = { ...updatedRecord(evidence), timing, retention, suspended_by };
  const wasOff = current.spec.suspend && !isPaused(current);
  const latest = judgeTimes(evidence).at(-1);
  if (timing !== timingOf(current) || (wasOff && suspended_by !== "file")) {
    record.since = Math.max(Date.now(), millis(current.metadata.creationTimestamp) ?? 0);
    record.checked_until = record.since;
    record.times = withoutMissed(record.times);
  } else if (latest?.fate === "paused" && !next.spec?.suspend) {
    record.times[minuteOf(latest.ms)] = "paused";
  }
  const changesTimes = timing !== timingOf(current) || !!current.spec.suspend;
  const startsAtOnce = changesTimes && !isIncomplete(current) &&
    isOverdue({ ...next, status: current.status });
  return withRecord(startsAtOnce ? await skipPastTimes(api, current, options) : current, record)
    .metadata;
}

/** Kubernetes would at once make up for the last time that a new or resumed schedule has missed. */
async function skipPastTimes(
  api: Api,
  current: LiveCronJob,
  options: CallOptions,
): Promise<LiveCronJob> {
  const lastScheduleTime = new Date().toISOString().replace(/\.\d+/, "");
  const patched = await unlessForbidden(patchStatus(api, current, { lastScheduleTime }, options));
  if (!patched) {
    const message =
      "Kubernetes would start a run at once, for a past time of this schedule, and you " +
      "may not patch cronjobs/status to prevent that. Undeploy the job first, or get that right";
    throw new ApiError(message, { status: 403 }, [submitterSetup(current.metadata.namespace)]);
  }
  const annotations = { ...patched.metadata.annotations, [SKIPPED_UNTIL]: lastScheduleTime };
  return { ...patched, metadata: { ...patched.metadata, annotations } };
}

/** Fails with a conflict if the CronJob has changed since it was read. */
export function patchStatus(
  api: Api,
  cronJob: LiveCronJob,
  status: object,
  options: CallOptions,
): Promise<LiveCronJob> {
  const { namespace, name, resourceVersion } = cronJob.metadata;
  const path = pathOf("cronjobs", namespace, name, "status");
  const change = { metadata: { resourceVersion }, status };
  return patchObject(api, path, cronJob, change, briefRetries(options));
}
