// Stops what a deploy replaces, and removes a deployed job.
import { KILLED_ANNOTATION } from "../job/run-identity.ts";
import type { Api } from "../kube/api.ts";
import { isTerminal } from "../kube/pod-status.ts";
import {
  briefRetries,
  deleteObject,
  patchObject,
  podPath,
  rereadPod,
  unlessAbsent,
} from "../kube/requests.ts";
import { checkNamespace, JOB_NAME } from "../pod/names.ts";
import { podOf } from "../pod/template.ts";
import type { LiveCronJob, LiveJob } from "../pod/types.ts";
import { poll } from "../support/poll.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { driverState, identityOf, type KillTarget, liveSidecars } from "../model/driver.ts";
import { stopJob } from "../model/jobs.ts";
import { gracePeriodMs } from "../model/outcome.ts";
import { withSetupAdvice } from "../model/rights.ts";
import type { Run } from "../model/types.ts";
import {
  type DeployedRun,
  isAlwaysOn,
  type JobPlace,
  listConfigMaps,
  listDeployedRuns,
  notDeployed,
  readCronJob,
  versionIdOf,
} from "./deployed.ts";
import type { DeployOptions } from "./types.ts";

const STOP_MARGIN_MS = 60_000;

/**
 * Stops the drivers of other versions, if they or the version in force are always on. Between
 * scheduled versions, a run in flight goes on to its end.
 */
export async function retireEarlierRuns(
  api: Api,
  place: JobPlace,
  options: DeployOptions,
): Promise<Run[]> {
  const retired = new Map<string, Run>();
  while (true) {
    const live = (await listDeployedRuns(api, place, options)).filter((run) => !run.isOver);
    // Read second, so that the run of a later deploy is never taken for an earlier one.
    const cronJob = live.length > 0 && await readCronJob(api, place, options);
    if (!cronJob) return [...retired.values()];
    const earlier = live.filter(({ root, summary }) =>
      versionIdOf(root) !== versionIdOf(cronJob) && !retired.has(summary.driver_uid)
    );
    const next = earlier.find(({ root }) => isAlwaysOn(root) || isAlwaysOn(cronJob));
    if (!next) {
      for (const run of earlier) warnIfWaiting(run, options);
      return [...retired.values()];
    }
    // A scheduled run has an end to reach, so it must not read as a success.
    await retire(api, next, isAlwaysOn(next.root) ? "version" : "driver", options);
    retired.set(next.summary.driver_uid, identityOf(next.summary));
  }
}

/** Stops the driver of an always-on job that was paused, unless someone resumes it first. */
export async function retireAllRuns(
  api: Api,
  place: JobPlace,
  options: DeployOptions,
): Promise<Run[]> {
  const retired: Run[] = [];
  while (true) {
    const next = (await listDeployedRuns(api, place, options)).find(({ isOver, summary }) =>
      !isOver && !retired.some(({ driver_uid }) => driver_uid === summary.driver_uid)
    );
    if (!next || !(await readCronJob(api, place, options))?.spec.suspend) return retired;
    await retire(api, next, "pause", options);
    retired.push(identityOf(next.summary));
  }
}

/** A run that can never start or end holds up every later one, whatever the new version has fixed. */
function warnIfWaiting({ summary, attempts }: DeployedRun, { on_event }: DeployOptions): void {
  const [run, { status, reason }] = [identityOf(summary), summary];
  const [sidecar] = attempts.flatMap(({ driver }) =>
    driverState(driver).terminated ? liveSidecars(driver) : []
  );
  if (status !== "Pending" && !sidecar) return;
  const why = sidecar ? `for its sidecar ${sidecar}` : `(${reason ?? "no pod"})`;
  const message = `Run ${run.app_id} of an earlier version is waiting ${why}, ` +
    "and may hold up the schedule";
  const advice = { action: "kill", run } as const;
  on_event?.({ type: "warning", state: "starting", run, reason: "EarlierRun", message, advice });
}

/** The driver stops first, while it has its executors. Its Job goes last, and frees the schedule. */
async function retire(
  api: Api,
  earlier: DeployedRun,
  target: KillTarget,
  options: DeployOptions,
): Promise<void> {
  const { root: job, summary, attempts } = earlier;
  const [run, retries] = [identityOf(summary), briefRetries(options)];
  const [reason, whose] = target === "pause"
    ? ["Paused", ""]
    : ["Redeployed", ", of the earlier version"];
  const message = `Stopping run ${run.app_id}${whose}`;
  options.on_event?.({ type: "progress", state: "stopping", run, reason, message });
  await stopJob(api, job, target, { backoffLimit: job.status?.failed ?? 0 }, retries);
  for (const { driver: pod } of attempts.filter(({ driver }) => !isTerminal(driver))) {
    const metadata = { annotations: { [KILLED_ANNOTATION]: target } };
    await unlessAbsent(patchObject(api, podPath(pod), pod, { metadata }, retries));
    await deleteObject(api, "pods", pod, retries);
    await untilStopped(job, options, async () => {
      const current = await rereadPod(api, pod, retries);
      return !current || isTerminal(current);
    });
  }
  await earlier.remove(api, retries);
}

/** Resolves once the CronJob has gone, with its runs. */
export async function awaitRemoval(
  api: Api,
  cronJob: LiveCronJob,
  options: DeployOptions,
): Promise<undefined> {
  const { namespace, name, uid } = cronJob.metadata;
  await untilStopped(cronJob, options, async () => {
    const current = await readCronJob(api, { namespace, name }, options);
    return current?.metadata.uid !== uid;
  });
}

async function untilStopped(
  controller: LiveJob | LiveCronJob,
  { signal }: DeployOptions,
  hasStopped: () => Promise<boolean>,
): Promise<void> {
  const limitMs = gracePeriodMs(podOf(controller)) + STOP_MARGIN_MS;
  if (await poll({ everyMs: 250, limitMs, signal }, hasStopped)) return;
  const message = `${controller.metadata.name} is still stopping after ${limitMs / 1000} s: ` +
    "its node may be out of reach, or a finalizer may hold it";
  throw new SparkOnK8SError("timeout", message);
}

/** Removes a deployed job with its runs and all its versions, and resolves once they have gone. */
export async function undeployJob(
  api: Api,
  place: JobPlace,
  options: DeployOptions,
): Promise<void> {
  const { namespace, name } = place;
  checkNamespace(namespace);
  const isName = JOB_NAME.pattern.test(name);
  const cronJob = isName ? await readCronJob(api, place, options) : undefined;
  const retries = briefRetries(options);
  if (cronJob) {
    const deletion = deleteObject(api, "cronjobs", cronJob, retries, { foreground: true });
    await withSetupAdvice(namespace, deletion);
    await awaitRemoval(api, cronJob, options);
  }
  // ConfigMaps that were applied as manifests have no owner, so no garbage collection finds them.
  const configMaps = isName ? await listConfigMaps(api, place, options) : [];
  for (const each of configMaps) await deleteObject(api, "configmaps", each, retries);
  if (cronJob || configMaps.length > 0) return;
  throw await notDeployed(api, place, options);
}
