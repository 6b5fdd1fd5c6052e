import { RUN_KEY_LABEL, runKeyId } from "../../job/run-identity.ts";
import { type Api, ApiError } from "../../kube/api.ts";
import { type CallOptions, CONCURRENT_REQUESTS, firstContact } from "../../kube/requests.ts";
import { isFinal } from "../../model/outcome.ts";
import { runKeyLabel } from "../../model/key-record.ts";
import { listRoots, summarizeRoot } from "../../model/root.ts";
import { waitForRun } from "../wait/wait.ts";
import { withBackfillKeys } from "../keys/backfill.ts";
import { submitJob } from "./submit.ts";
import type { SubmitReport, SubmitRequest } from "../create/types.ts";
import pLimit from "p-limit";

interface Limits {
  concurrency?: number;
  max_running?: number;
}

/** How long a run that was given up on may take to stop, before its place goes to no other. */
const STOP_SECONDS = 120;

/** A report for each request, or nothing for one that `max_running` had no place for. */
export async function submitJobs(
  given: readonly SubmitRequest[],
  { concurrency = CONCURRENT_REQUESTS, max_running }: Limits,
): Promise<(SubmitReport | undefined)[]> {
  const limit = pLimit(concurrency);
  const requests = await withBackfillKeys(given, limit);
  if (max_running === undefined) {
    return await Promise.all(requests.map((request) => submitJob(request, limit)));
  }

  const reports = new Map<SubmitRequest, SubmitReport>();
  const queue = (await aliveFirst(requests)).values();
  async function work(): Promise<void> {
    for (const request of queue) {
      const report = await submitJob(request, limit, true);
      reports.set(request, report);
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
  const lists = new Map<string, Promise<Set<string | undefined>>>();
  const alive = await Promise.all(
    requests.map(
      async ({ api, valid: { job, preview: { namespace, root, pod } }, options, keyId }) => {
        if (options.run_key === undefined) return false;
        const jobs = root !== pod;
        const place = `${api.context} ${api.server} ${namespace} ${jobs}`;
        if (!lists.has(place)) lists.set(place, liveKeys(api, namespace, jobs, options));
        return (await lists.get(place)!).has(keyId ?? await runKeyId(job.name, options.run_key));
      },
    ),
  );
  return [
    ...requests.filter((_, index) => alive[index]),
    ...requests.filter((_, index) => !alive[index]),
  ];
}

async function liveKeys(
  api: Api,
  namespace: string,
  jobs: boolean,
  options: CallOptions,
): Promise<Set<string | undefined>> {
  const selection = { namespace, labelSelector: RUN_KEY_LABEL, jobs };
  const roots = await listRoots(api, selection, firstContact(options));
  return new Set(roots.filter((root) => !isFinal(summarizeRoot(root))).map(runKeyLabel));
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
  return reason !== "PodGone" && !["succeeded", "failed", "vanished"].includes(ending!);
}
