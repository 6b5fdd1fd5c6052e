// Finds and removes stale jobs: those that came from a folder, and that the folder no longer deploys.
import type { Api } from "../kube/api.ts";
import { type CallOptions, unlessForbidden } from "../kube/requests.ts";
import { originOf } from "../model/origin.ts";
import { isPaused } from "../model/schedule/schedule-record.ts";
import type { LiveCronJob } from "../pod/types.ts";
import { canonicalJson } from "../support/data.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { listCronJobs, readCronJob } from "./deployed.ts";
import { undeployJob } from "./retire.ts";
import type { FoundJob } from "./types.ts";

/** A deployed job whose origin is known. */
export interface TracedJob extends FoundJob {
  uid: string;
  paused: boolean;
}

function traced(cronJob: LiveCronJob): TracedJob[] {
  const { namespace, name, uid } = cronJob.metadata;
  const origin = originOf(cronJob);
  return origin?.repository ? [{ namespace, name, uid, origin, paused: isPaused(cronJob) }] : [];
}

/** Looks in one namespace, or with null in all. Resolves to nothing if the caller may not. */
export async function traceJobs(
  api: Api,
  namespace: string | null,
  options: CallOptions,
): Promise<TracedJob[] | undefined> {
  return (await unlessForbidden(listCronJobs(api, namespace, options)))?.flatMap(traced);
}

/** Removes a job, unless someone has claimed it since it was found. */
export async function pruneJob(api: Api, job: TracedJob, options: CallOptions): Promise<void> {
  const current = await readCronJob(api, job, options);
  if (!current) return;
  if (canonicalJson(traced(current)) !== canonicalJson([job])) {
    const message =
      `Job ${job.name} was paused, resumed or deployed again meanwhile, and was left alone`;
    throw new SparkOnK8SError("run_conflict", message);
  }
  await undeployJob(api, job, options).catch((error: unknown) => {
    if (!(error instanceof SparkOnK8SError) || error.code !== "not_found") throw error;
  });
}
