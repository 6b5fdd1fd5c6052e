import { DEPLOYED_LABEL, KILLED_ANNOTATION, LABELS } from "../../job/run-identity.ts";
import { type Api, pathOf } from "../../kube/api.ts";
import { isTerminal } from "../../kube/pod-status.ts";
import {
  briefRetries,
  type CallOptions,
  deleteObject,
  patchObject,
  unlessAbsent,
} from "../../kube/requests.ts";
import type { RetryOptions } from "../../kube/retry.ts";
import type { LiveJob } from "../../pod/types.ts";
import { endOfJob, namingSetup, readJob, withAttempts } from "../../model/attempts.ts";
import {
  driverState,
  identityOf,
  isGated,
  isJob,
  jobOwning,
  type KillTarget,
  type Root,
  runOf,
} from "../../model/driver.ts";
import { deleteOrphans } from "../../model/executors.ts";
import { findRun } from "../../model/find.ts";
import { freeKey, recordOutcome, runKeyLabel } from "../../model/key-record.ts";
import { deleteRoot } from "../../model/root.ts";
import type { Run, RunSelector, StopAction } from "../../model/types.ts";
import { withPodFindings } from "../../diagnose/findings.ts";
import { parentOf } from "../../model/read.ts";
import { withSetupAdvice } from "../../model/rights.ts";
import type { SparkRun } from "../../model/run.ts";
import { killDriver, type KillOptions } from "./kill-driver.ts";

/** The reply to a request to stop a run. The pod may take its grace period to end. */
export interface Stopped {
  /** The run that was asked to stop. */
  run: Run;
  /** What was done to it. */
  action: StopAction;
  /** The deployed job with `restart: always` that will start another driver. */
  restarted_by?: string;
}

/** Options of a deletion. */
export interface DeleteOptions extends CallOptions {
  /** Skips the grace period. */
  force?: boolean;
}

export async function killRun(
  api: Api,
  selector: RunSelector,
  options: CallOptions = {},
): Promise<Stopped> {
  const { driver, record, whole } = await findRun(api, selector, options, "only");
  const named = whole?.job ?? driver;
  if (!named) return { run: identityOf(record!.summary), action: "none" };
  const action = await killWhole(api, named, options);
  if (driver && driverState(driver).terminated) {
    await deleteOrphans(api, driver, briefRetries(options));
  }
  return stopped(named, action);
}

export async function deleteRun(
  api: Api,
  selector: RunSelector,
  options: DeleteOptions = {},
): Promise<Stopped> {
  const { driver, record, whole } = await findRun(api, selector, options, "only");
  const named = whole?.job ?? driver;
  if (named) return stopped(named, await deleteWhole(api, named, options));
  const run = identityOf(record!.summary);
  await freeKey(api, run, runKeyLabel(record!)!, options);
  return { run, action: "deleted" };
}

/** Stops a run and its retries. One attempt stands for its run, as another would only follow it. */
export async function kill(api: Api, named: SparkRun, options: KillOptions): Promise<StopAction> {
  const run = await parentOf(api, named, briefRetries(options));
  const { action, deleted } = await run.kill(api, options);
  if (deleted) await recordOutcome(api, withPodFindings(deleted), options);
  return action;
}

/** Deletes a run with all its attempts, and frees its key. */
export async function remove(
  api: Api,
  named: SparkRun,
  options: DeleteOptions,
): Promise<StopAction> {
  const retries = briefRetries(options);
  const run = await parentOf(api, named, retries);
  // Whatever the reply, the run is going or gone: a conflict means that a later run has its name.
  await withSetupAdvice(run.summary.namespace, run.remove(api, retries, { force: options.force }));
  if (run.keyId) await freeKey(api, run.summary, run.keyId, options);
  return "deleted";
}

function stopped(named: Root, action: StopAction): Stopped {
  const { [DEPLOYED_LABEL]: kind, [LABELS.appName]: name } = named.metadata.labels!;
  return { run: runOf(named), action, ...kind === "always" && { restarted_by: name } };
}

/** Stopping one attempt would only start the next, so it stands for its Job. */
async function rootOf(api: Api, named: Root, options: CallOptions): Promise<Root> {
  const owner = !isJob(named) && jobOwning(named);
  if (!owner) return named;
  const job = await readJob(api, named.metadata.namespace, owner.name, briefRetries(options));
  return job?.metadata?.uid === owner.uid ? job : named;
}

/** Deletes a run with all its attempts, and frees its key. */
export async function deleteWhole(
  api: Api,
  named: Root,
  options: DeleteOptions,
): Promise<StopAction> {
  const [root, retries, { force }] = [
    await rootOf(api, named, options),
    briefRetries(options),
    options,
  ];
  // Whatever the reply, this object is going or gone: a conflict means that another has its name.
  await namingSetup(root.metadata.namespace, deleteRoot(api, root, retries, { force }));
  for (const pod of force && isJob(root) ? (await withAttempts(api, root, retries)).attempts : []) {
    await deleteObject(api, "pods", pod, retries, { force });
  }
  const stem = runKeyLabel(root);
  if (stem) await freeKey(api, runOf(root), stem, options);
  return "deleted";
}

/** Stops a run and its retries, and keeps its pods. */
export async function killWhole(api: Api, named: Root, options: KillOptions): Promise<StopAction> {
  const root = await rootOf(api, named, options);
  if (!isJob(root)) return await killDriver(api, root, options);
  if (endOfJob(root)) return "none";
  // A suspended Job has no clock running that a deadline could end.
  if (isGated(root)) return await deleteWhole(api, root, options);
  const retries = briefRetries(options);
  const { attempts } = await withAttempts(api, root, retries);
  const live = attempts.find((pod) => !isTerminal(pod) && !pod.metadata.deletionTimestamp);
  // A lower limit than this would end the Job at once, and delete the live pod with its log.
  const backoffLimit = root.status?.failed ?? 0;
  await stopJob(api, root, "driver", live ? { backoffLimit } : PAST_DEADLINE, retries);
  if (!live) return "killed";
  const action = await killDriver(api, live, options);
  if (action !== "deleted") return action === "none" ? "killed" : action;
  await stopJob(api, root, "driver", PAST_DEADLINE, retries);
  return "deleted";
}

const PAST_DEADLINE = { activeDeadlineSeconds: 1 };

/** Marks a Job with why it is stopped, in the same patch that stops it. */
export async function stopJob(
  api: Api,
  job: LiveJob,
  target: KillTarget,
  spec: object,
  retries: RetryOptions,
): Promise<void> {
  const { namespace, name } = job.metadata;
  const change = { metadata: { annotations: { [KILLED_ANNOTATION]: target } }, spec };
  const patched = patchObject(api, pathOf("jobs", namespace, name), job, change, retries);
  await namingSetup(namespace, unlessAbsent(patched));
}
