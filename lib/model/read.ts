// Reads runs from the cluster: one by its identity, or many by their labels.
import { CONTROLLED_LABEL, jobReference } from "../job/run-identity.ts";
import { type Api, pathOf } from "../kube/api.ts";
import { listItems } from "../kube/list.ts";
import { requireNamespace } from "../kube/namespace.ts";
import {
  briefRetries,
  type CallOptions,
  firstContact,
  readPod,
  unlessForbidden,
} from "../kube/requests.ts";
import type { RetryOptions } from "../kube/retry.ts";
import { checkNamespace } from "../pod/names.ts";
import type { LiveJob, LivePod } from "../pod/types.ts";
import { DRIVER_SELECTOR, isDriver, isJob } from "./driver.ts";
import { fromJob, fromJobs } from "./from-job.ts";
import { fromPod } from "./from-pod.ts";
import { fromRecord } from "./from-record.ts";
import { listJobs, readJob } from "./jobs.ts";
import { listRecords } from "./key-record.ts";
import type { LiveRun, SparkRun } from "./run.ts";
import type { Run } from "./types.ts";

/** The run of a pod or Job that was just created or read. It sends no request. */
export function fromRoot(root: LivePod | LiveJob): LiveRun {
  return isJob(root) ? fromJob(root) : fromPod(root);
}

/** Reads whichever run now has this one's name. It does not list the attempts of a run's retries. */
export async function readLiveRun(
  api: Api,
  { namespace, app_id, driver_pod }: Omit<Run, "driver_uid">,
  retries: RetryOptions,
): Promise<LiveRun | undefined> {
  const root = driver_pod === jobReference(app_id)
    ? await readJob(api, namespace, app_id, retries)
    : await readPod(api, { metadata: { namespace, name: driver_pod } }, retries);
  return root && fromRoot(root);
}

/** The run that this attempt belongs to. Anything else, and an attempt whose run is gone, is itself. */
export async function parentOf(api: Api, run: SparkRun, retries: RetryOptions): Promise<SparkRun> {
  const { namespace, attempt_of } = run.summary;
  const job = attempt_of ? await readJob(api, namespace, attempt_of, retries) : undefined;
  return job && job.metadata.uid === run.parentUid ? fromJob(job) : run;
}

/**
 * The runs with these labels. Each attempt of a run with retries comes by itself, and with `jobs`
 * that run comes too, without its attempts.
 */
export async function listLiveRuns(
  api: Api,
  { namespace, labelSelector, jobs }: { namespace: string; labelSelector: string; jobs: boolean },
  retries: RetryOptions,
): Promise<LiveRun[]> {
  const selection = { path: pathOf("pods", namespace), labelSelector };
  const pods = await Array.fromAsync(listItems<LivePod>(api, selection, retries));
  const found = jobs && await unlessForbidden(listJobs(api, namespace, labelSelector, retries));
  return [...pods.filter(isDriver), ...found || []].map(fromRoot);
}

/** Each pod with a driver's labels by itself, also those of other tools. Null is all namespaces. */
export async function* allAttempts(
  api: Api,
  namespace: string | null,
  selectors: string[],
  options: CallOptions,
): AsyncIterable<LiveRun<LivePod>> {
  if (namespace !== null) checkNamespace(namespace);
  const labelSelector = [DRIVER_SELECTOR, ...selectors].join();
  const selection = { path: pathOf("pods", namespace), labelSelector };
  let isEmpty = true;
  for await (const pod of listItems<LivePod>(api, selection, firstContact(options))) {
    isEmpty = false;
    yield fromPod(pod);
  }
  if (isEmpty && namespace !== null) await requireNamespace(api, namespace, options);
}

/** What every source other than driver pods knows. One run may come from several sources. */
export async function runsBesidePods(
  api: Api,
  namespace: string | null,
  options: CallOptions,
): Promise<SparkRun[]> {
  const [jobs = [], records = []] = await Promise.all([
    unlessForbidden(listJobs(api, namespace, CONTROLLED_LABEL, briefRetries(options))),
    listRecords(api, namespace, undefined, options),
  ]);
  return [...jobs.map((job) => fromJob(job)), ...records.map(fromRecord)];
}

/**
 * Every run in the cluster with its attempts, and the drivers of other tools. A caller who may not
 * list Jobs gets their attempts by themselves.
 */
export async function* allLiveRuns(
  api: Api,
  namespace: string | null,
  selectors: string[],
  options: CallOptions,
): AsyncIterable<LiveRun> {
  const attempts: LivePod[] = [];
  for await (const run of allAttempts(api, namespace, selectors, options)) {
    if (run.parentUid) attempts.push(run.root);
    else yield run;
  }
  const listing = listJobs(api, namespace, CONTROLLED_LABEL, briefRetries(options));
  const jobs = await unlessForbidden(listing);
  yield* jobs ? fromJobs(jobs, attempts) : attempts.map((pod) => fromPod(pod));
}
