import pLimit from "p-limit";
import { RUN_KEY_LABEL, runKeyId } from "../../job/run-identity.ts";
import { ApiError } from "../../kube/api.ts";
import { CONCURRENT_REQUESTS } from "../../kube/requests.ts";
import { isFinal } from "../../model/outcome.ts";
import { waitForRun } from "../wait/wait.ts";
import { withBackfillKeys } from "../keys/backfill.ts";
import { listKeyedRuns } from "../keys/run-key.ts";
import { submitJob } from "./submit.ts";
import type { SubmitReport, SubmitRequest } from "../create/types.ts";

interface Limits {
  concurrency?: number;
  max_running?: number;
  stop_on_failure?: boolean;
}

/** If a run that was given up on has not stopped after this long, no other run takes its place. */
const STOP_SECONDS = 120;

/** A report for each request, or nothing for one that `max_running` had no place for or a failure stopped. */
export async function submitJobs(
  given: readonly SubmitRequest[],
  { concurrency = CONCURRENT_REQUESTS, max_running, stop_on_failure }: Limits,
): Promise<(SubmitReport | undefined)[]> {
  const limit = pLimit(concurrency);
  const requests = await withBackfillKeys(given, limit);
  if (max_running === undefined) {
    return await Promise.all(requests.map((request) => submitJob(request, limit)));
  }

  const reports = new Map<SubmitRequest, SubmitReport>();
  const queue = (await aliveFirst(requests)).values();
  let hasFailed = false;
  async function work(): Promise<void> {
    for (const request of queue) {
      if (hasFailed && stop_on_failure) return;
      const report = await submitJob(request, limit, true);
      reports.set(request, report);
      hasFailed ||= report.error !== null;
      const { run, status, reason } = report;
      const message = `${status ?? "No outcome"}; ${reports.size} of ${requests.length} done`;
      request.options.on_event?.({
        type: "progress",
        state: "ended",
        run,
        reason: reason ?? "Done",
        message,
      });
      if (await mayBeAlive(request, report)) return;
    }
  }
  await Promise.all(Array.from({ length: Math.min(max_running, requests.length) }, work));
  return requests.map((request) => reports.get(request));
}

/** Runs that an earlier submit left alive take their places before any new one starts. */
async function aliveFirst(requests: readonly SubmitRequest[]): Promise<SubmitRequest[]> {
  const keysByPlace = new Map<string, Set<string | undefined>>();
  const alive = new Set<SubmitRequest>();
  for (const request of requests) {
    const { api, valid: { job, preview }, options, keyId } = request;
    if (options.run_key === undefined) continue;
    const place = `${api.context} ${api.server} ${preview.namespace} ${preview.root.kind}`;
    const keys = keysByPlace.get(place) ?? await liveKeys(request);
    keysByPlace.set(place, keys);
    if (keys.has(keyId ?? await runKeyId(job.name, options.run_key))) alive.add(request);
  }
  return [...alive, ...requests.filter((request) => !alive.has(request))];
}

async function liveKeys(request: SubmitRequest): Promise<Set<string | undefined>> {
  const runs = await listKeyedRuns(request, RUN_KEY_LABEL);
  return new Set(runs.filter(({ summary }) => !isFinal(summary)).map(({ keyId }) => keyId));
}

async function mayBeAlive(
  { api, options: { signal, api_timeout } }: SubmitRequest,
  report: SubmitReport,
): Promise<boolean> {
  const { run, ending, reason, stopped, error } = report;
  if (signal?.aborted) return true;
  // With the server out of reach, every later run would only fail as slowly.
  if (!run) return error instanceof ApiError && error.transient;
  if (stopped) {
    const after = await waitForRun(api, run, { signal, api_timeout, timeout: STOP_SECONDS });
    return after.ending === "timeout" || after.ending === "interrupted";
  }
  return reason !== "PodGone" && !["succeeded", "failed", "vanished"].some((it) => it === ending);
}
