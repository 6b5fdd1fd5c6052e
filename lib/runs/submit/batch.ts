import { RUN_KEY_LABEL, runKeyStem } from "../../job/run-identity.ts";
import { type Api, ApiError } from "../../kube/api.ts";
import { type CallOptions, CONCURRENT_REQUESTS, firstContact } from "../../kube/requests.ts";
import { isFinal } from "../../model/outcome.ts";
import { runKeyLabel } from "../../model/key-record.ts";
import { listRoots, summarizeRoot } from "../../model/root.ts";
import { waitForRun } from "../wait/wait.ts";
import { withBackfillKeys } from "./backfill.ts";
import { submitJob } from "./submit.ts";
import type { Order, SubmitReport } from "./types.ts";
import pLimit from "p-limit";

interface Limits {
  concurrency?: number;
  max_running?: number;
}

/** How long a run that was given up on may take to stop, before its place goes to no other. */
const STOP_SECONDS = 120;

/** A report for each order, or nothing for one that `max_running` had no place for. */
export async function submitJobs(
  given: readonly Order[],
  { concurrency = CONCURRENT_REQUESTS, max_running }: Limits,
): Promise<(SubmitReport | undefined)[]> {
  const limit = pLimit(concurrency);
  const orders = await withBackfillKeys(given, limit);
  if (max_running === undefined) {
    return await Promise.all(orders.map((order) => submitJob(order, limit)));
  }

  const reports = new Map<Order, SubmitReport>();
  const queue = (await aliveFirst(orders)).values();
  async function work(): Promise<void> {
    for (const order of queue) {
      const report = await submitJob(order, limit, true);
      reports.set(order, report);
      const { run, status, reason } = report;
      const message = `${status ?? "No outcome"}; ${reports.size} of ${orders.length} done`;
      order.options.on_event?.({
        type: "progress",
        state: "ended",
        run,
        reason: reason ?? "Done",
        message,
      });
      if (await mayBeAlive(order, report)) return;
    }
  }
  await Promise.all(Array.from({ length: Math.min(max_running, orders.length) }, work));
  return orders.map((order) => reports.get(order));
}

/** Runs that an earlier submit left alive take their places before any new one starts. */
async function aliveFirst(orders: readonly Order[]): Promise<Order[]> {
  const lists = new Map<string, Promise<Set<string | undefined>>>();
  const alive = await Promise.all(
    orders.map(
      async ({ api, valid: { job, preview: { namespace, root, pod } }, options, stem }) => {
        if (options.run_key === undefined) return false;
        const jobs = root !== pod;
        const place = `${api.context} ${api.server} ${namespace} ${jobs}`;
        if (!lists.has(place)) lists.set(place, liveKeys(api, namespace, jobs, options));
        return (await lists.get(place)!).has(stem ?? await runKeyStem(job.name, options.run_key));
      },
    ),
  );
  return [
    ...orders.filter((_, index) => alive[index]),
    ...orders.filter((_, index) => !alive[index]),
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
  { api, options: { signal, api_timeout } }: Order,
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
