// What run keys, records and a rollback need of a run's root, whether that is a pod or a Job.
import { jobReference } from "../job/run-identity.ts";
import { type Api, pathOf } from "../kube/api.ts";
import { listItems } from "../kube/list.ts";
import { deleteObject, type Deletion, readPod, unlessForbidden } from "../kube/requests.ts";
import type { RetryOptions } from "../kube/retry.ts";
import type { LivePod } from "../pod/types.ts";
import { endOfJob, listJobs, readJob, summarizeJob } from "./attempts.ts";
import { isDriver, isJob, type Root } from "./driver.ts";
import { type Outcome, summarize } from "./outcome.ts";
import type { Run, RunSummary } from "./types.ts";

export function summarizeRoot(root: Root, outcome?: Outcome): RunSummary {
  return isJob(root) ? summarizeJob({ job: root, attempts: [] }) : summarize(root, outcome);
}

/** Reads whatever now has the name of this run's root. */
export function readRoot(
  api: Api,
  { namespace, app_id, driver_pod }: Omit<Run, "driver_uid">,
  retries: RetryOptions,
): Promise<Root | undefined> {
  return driver_pod === jobReference(app_id)
    ? readJob(api, namespace, app_id, retries)
    : readPod(api, { metadata: { namespace, name: driver_pod } }, retries);
}

/** The driver pods with these labels, and on request the Jobs. */
export async function listRoots(
  api: Api,
  { namespace, labelSelector, jobs }: { namespace: string; labelSelector: string; jobs: boolean },
  retries: RetryOptions,
): Promise<Root[]> {
  const selection = { path: pathOf("pods", namespace), labelSelector };
  const pods = await Array.fromAsync(listItems<LivePod>(api, selection, retries));
  const found = jobs && await unlessForbidden(listJobs(api, namespace, labelSelector, retries));
  return [...pods.filter(isDriver), ...found || []];
}

export function deleteRoot(
  api: Api,
  root: Root,
  retries: RetryOptions,
  deletion: Deletion = {},
): ReturnType<typeof deleteObject> {
  if (!isJob(root)) return deleteObject(api, "pods", root, retries, deletion);
  // While the Job exists, neither its key nor its schedule starts a second driver.
  const foreground = !root.spec?.suspend && !endOfJob(root);
  return deleteObject(api, "jobs", root, retries, { ...deletion, foreground });
}
