// The Secret and ConfigMaps that the runs of one version of a deployed job share.
//
// Deploys take no lock. A version that is not in force gets a name that is never used again, and its
// deploy writes only over the CronJob that it read before it created that version. So once the
// CronJob has changed, no version that existed before the change can still come into force.
import { declaredId, randomPart } from "../job/run-identity.ts";
import { type Api, ApiError, corePath, objectPath } from "../kube/api.ts";
import { isOwnedBy } from "../kube/pod-status.ts";
import {
  briefRetries,
  type CallOptions,
  deleteObject,
  readIfAllowed,
  send,
  unlessAbsent,
} from "../kube/requests.ts";
import { secretValues } from "../kube/secrets.ts";
import { buildRun, type RunPlan } from "../plan/build.ts";
import { isOverdue } from "../plan/steps/pods/controllers.ts";
import { versionOf } from "../plan/version.ts";
import type { Having, LiveConfigMap, LiveCronJob, LiveSecret } from "../pod/types.ts";
import { canonicalJson } from "../support/data.ts";
import { allSettled, ensureObject } from "../runs/create/dependents.ts";
import type { Sendable } from "../runs/create/objects.ts";
import type { ValidJob } from "../runs/create/types.ts";
import {
  isIncomplete,
  type JobPlace,
  listConfigMaps,
  listDeployedRuns,
  readCronJob,
  versionIdOf,
} from "./deployed.ts";
import { awaitRemoval } from "./retire.ts";

/** What is in the cluster before a deploy. */
export interface Found {
  cronJob?: LiveCronJob;
  /** The ConfigMaps of every version. */
  configMaps: LiveConfigMap[];
  /** The Secret of the version in force. */
  secret?: LiveSecret;
}

export async function findDeployed(
  api: Api,
  place: JobPlace,
  options: CallOptions,
): Promise<Found> {
  let cronJob = await readCronJob(api, place, options);
  if (cronJob?.metadata.deletionTimestamp) cronJob = await awaitRemoval(api, cronJob, options);
  const configMaps = await listConfigMaps(api, place, options);
  const secret = cronJob && await readIfAllowed<LiveSecret>(
    api,
    corePath(place.namespace, "secrets", versionIdOf(cronJob)),
    options,
  );
  return { cronJob, configMaps, secret };
}

/** A new name has a random part, so versions that differ only in credentials get different names. */
export async function planVersion({ job, preview }: ValidJob, found: Found): Promise<RunPlan> {
  const id = declaredId(job.name, await versionOf(preview));
  const inForce = found.cronJob && !isIncomplete(found.cronJob) ? versionIdOf(found.cronJob) : "";
  const stays = inForce.startsWith(id.appId) && holdsTheSameSecret(found, preview);
  const appId = stays ? inForce : `${id.appId}-${randomPart()}`;
  return buildRun(job, { ...id, appId, sparkAppId: appId });
}

function holdsTheSameSecret({ secret, configMaps }: Found, { dependents }: RunPlan): boolean {
  const wanted = dependents.find(({ kind }) => kind === "Secret") as LiveSecret | undefined;
  if (!wanted) return true;
  // A Secret whose ConfigMap has gone is about to go too.
  return secret !== undefined && configMaps.some((each) => isOwnedBy(secret, each)) &&
    canonicalJson(secretValues(secret)) === canonicalJson(wanted.stringData);
}

/** Objects are named by their content. One that an earlier CronJob owns is about to go with it. */
export function missing(
  { dependents }: RunPlan,
  { cronJob, configMaps, secret }: Found,
): Sendable[] {
  const staying = configMaps.filter((each) =>
    !each.metadata.ownerReferences || (cronJob && isOwnedBy(each, cronJob))
  );
  const names = new Set([...staying, secret].map((each) => each?.metadata?.name));
  return dependents.filter(({ metadata }) => !names.has(metadata.name));
}

/** A ConfigMap owns the Secret, so that finding and removing it takes no right over all Secrets. */
export async function createVersion(
  api: Api,
  plan: RunPlan,
  found: Having<Found, "cronJob">,
  options: CallOptions,
): Promise<void> {
  const groups = Object.groupBy(
    missing(plan, found),
    ({ kind }) => kind === "Secret" ? "secret" : "open",
  );
  await allSettled(
    (groups.open ?? []).map((object) => ensureObject(api, found.cronJob, object, plan, options)),
  );
  if (!groups.secret) return;
  const anchor = plan.dependents.find(({ kind }) => kind === "ConfigMap")!;
  const path = objectPath(anchor);
  const owner = await unlessAbsent(send<LiveConfigMap>(api, { path }, briefRetries(options)));
  if (!owner) throw new ApiError("Another deploy has removed this version", { status: 409 });
  await ensureObject(api, owner, groups.secret[0], plan, options);
}

/** Removes the given versions, which can no longer come into force, unless a run needs them. */
export async function removeVersions(
  api: Api,
  cronJob: LiveCronJob,
  configMaps: readonly LiveConfigMap[],
  options: CallOptions,
): Promise<void> {
  const unwanted = configMaps.filter((each) => versionIdOf(each) !== versionIdOf(cronJob));
  // Kubernetes may be starting a run from a version that it read a few deploys ago.
  if (unwanted.length === 0 || isOverdue(cronJob)) return;
  const { namespace, name } = cronJob.metadata;
  const runs = await listDeployedRuns(api, { namespace, name }, options);
  const inUse = new Set(runs.flatMap(({ isOver, root }) => isOver ? [] : versionIdOf(root)));
  await allSettled(
    unwanted.filter((each) => !inUse.has(versionIdOf(each)))
      .map((each) => deleteObject(api, "configmaps", each, briefRetries(options))),
  );
}
