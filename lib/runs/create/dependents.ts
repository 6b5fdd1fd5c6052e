import { type Api, hasStatus } from "../../kube/api.ts";
import {
  briefRetries,
  type CallOptions,
  patchObject,
  send,
  unlessAbsent,
  unlessForbidden,
} from "../../kube/requests.ts";
import { secretValues } from "../../kube/secrets.ts";
import type { RunPlan } from "../../plan/build.ts";
import type { RunResource, V1Secret } from "../../pod/types.ts";
import { poll } from "../../support/poll.ts";
import { canonicalJson } from "../../support/data.ts";
import type { LiveRun } from "../../model/run.ts";
import { collectionPath, explainRefusal, objectPath, ownedBy } from "./objects.ts";

/** The garbage collector usually takes a few seconds over the objects of a deleted run. */
const COLLECTION_MS = 30_000;

/** Like `Promise.all`, but it waits for all, so that no request is under way when one has failed. */
export async function allSettled<Work extends readonly unknown[] | []>(
  work: Work,
): Promise<{ -readonly [Index in keyof Work]: Awaited<Work[Index]> }> {
  await Promise.allSettled(work);
  return await Promise.all(work);
}

/**
 * Creates an object. If its owner has it already, from a lost reply or an earlier submit, this
 * resolves to the object that exists.
 */
export async function ensureObject(
  api: Api,
  body: RunResource,
  plan: RunPlan,
  options: CallOptions,
): Promise<RunResource | undefined> {
  const retries = briefRetries(options);
  const [owner] = body.metadata!.ownerReferences!;
  const { existing } = await poll({ everyMs: 250, signal: options.signal }, async (waitedMs) => {
    try {
      await send(api, { method: "POST", path: collectionPath(body), body }, retries);
      return { existing: undefined };
    } catch (error) {
      const refusal = explainRefusal(error, body, plan);
      // A full quota refuses before a taken name does.
      const overQuota = hasStatus(error, 403) && error.message.includes("exceeded quota");
      if (!hasStatus(error, 409) && !overQuota) throw refusal;
      const existing = await unlessAbsent(
        send<RunResource>(api, { path: objectPath(body) }, retries),
      )
        .catch(() => Promise.reject(refusal));
      const [other] = existing?.metadata?.ownerReferences ?? [];
      if (other?.uid === owner.uid) return { existing };
      // An earlier owner of this name must be gone, since ours exists.
      const willGo = existing ? other?.name === owner.name : !overQuota;
      if (!willGo || waitedMs >= COLLECTION_MS) throw refusal;
    }
  });
  return existing;
}

/** Resolves to false if the Secret has an earlier submit's credentials, and cannot be changed. */
export async function createDependents(
  api: Api,
  plan: RunPlan,
  { root }: LiveRun,
  options: CallOptions,
): Promise<boolean> {
  const current = await allSettled(plan.dependents.map(async (object) => {
    const existing = await ensureObject(api, ownedBy(root, object), plan, options);
    if (!existing || object.kind !== "Secret") return true;
    const { stringData = {} } = object as V1Secret;
    if (canonicalJson(secretValues(existing)) === canonicalJson(stringData)) return true;
    const patched = patchObject(
      api,
      objectPath(object),
      existing,
      { stringData },
      briefRetries(options),
    );
    return await unlessForbidden(patched) !== undefined;
  }));
  return current.every(Boolean);
}
