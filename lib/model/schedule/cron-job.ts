// Reads and saves the CronJob of a deployed job, with what is known of its times.
import { DEPLOYED_LABEL, LABELS } from "../../job/run-identity.ts";
import { type Api, hasStatus, pathOf, saving } from "../../kube/api.ts";
import { isOwnedBy } from "../../kube/pod-status.ts";
import { briefRetries, type CallOptions, send, unlessAbsent } from "../../kube/requests.ts";
import type { LiveCronJob } from "../../pod/types.ts";
import { canonicalJson } from "../../support/data.ts";
import { type ScheduleEvidence, updatedRecord } from "./due-times.ts";
import { byAge, fromJob } from "../from-job.ts";
import { listJobs } from "../jobs.ts";
import { withSetupAdvice } from "../rights.ts";
import { withRecord } from "./schedule-record.ts";

/** Kubernetes changes a CronJob as each run starts and ends, and so may another command. */
const MAX_CONFLICTS = 20;

/** Repeats work that reads a CronJob and writes it back, until nobody has written in between. */
export async function untilUncontested<Result>(work: () => Promise<Result>): Promise<Result> {
  for (let conflicts = 1;; conflicts++) {
    try {
      return await work();
    } catch (error) {
      if (!hasStatus(error, 409) || conflicts === MAX_CONFLICTS) throw error;
    }
  }
}

/** The runs are read after the CronJob, so they include every run that its status counts. */
export async function readEvidence(
  api: Api,
  cronJob: LiveCronJob,
  options: CallOptions,
): Promise<ScheduleEvidence> {
  const { namespace, name } = cronJob.metadata;
  const selector = `${DEPLOYED_LABEL},${LABELS.appName}=${name}`;
  const jobs = await listJobs(api, namespace, selector, briefRetries(options));
  const own = jobs.filter((job) => isOwnedBy(job, cronJob)).sort(byAge);
  return { cronJob, runs: own.map((job) => fromJob(job)) };
}

/** Replaces a CronJob, unless it has changed since it was read. */
export function saveCronJob(
  api: Api,
  cronJob: LiveCronJob,
  options: CallOptions,
): Promise<LiveCronJob> {
  const request = saving({ ...cronJob, apiVersion: "batch/v1", kind: "CronJob" });
  return withSetupAdvice(cronJob.metadata.namespace, send(api, request, briefRetries(options)));
}

/** Call it before a run is deleted or added, because either can destroy the evidence of a time. */
export function noteTimes(
  api: Api,
  { namespace, name }: { namespace: string; name: string },
  options: CallOptions & Pick<ScheduleEvidence, "past">,
): Promise<void> {
  return untilUncontested(async () => {
    const request = { path: pathOf("cronjobs", namespace, name) };
    const cronJob = await unlessAbsent(send<LiveCronJob>(api, request, briefRetries(options)));
    if (cronJob?.metadata.labels?.[DEPLOYED_LABEL] !== "scheduled") return;
    const evidence = { ...await readEvidence(api, cronJob, options), past: options.past };
    const noted = withRecord(cronJob, updatedRecord(evidence));
    if (canonicalJson(noted) !== canonicalJson(cronJob)) await saveCronJob(api, noted, options);
  });
}
