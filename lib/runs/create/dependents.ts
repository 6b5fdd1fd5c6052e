import { type Api, hasStatus, objectPath } from "../../kube/api.ts";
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
import type { Live, RunResource, V1Secret } from "../../pod/types.ts";
import { poll } from "../../support/poll.ts";
import { canonicalJson } from "../../support/data.ts";
import type { LiveRun } from "../../model/run.ts";
import { ownedBy, type Owner, type Sendable, writeObject } from "./objects.ts";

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
  owner: Owner,
  object: Sendable,
  plan: RunPlan,
  options: CallOptions,
): Promise<Live<RunResource> | undefined> {
  const retries = briefRetries(options);
  const { name, uid } = owner.metadata;
  const { existing } = await poll({ everyMs: 250, signal: options.signal }, async (waitedMs) => {
    try {
      await writeObject(api, ownedBy(owner, object), plan, retries);
      return { existing: undefined };
    } catch (error) {
      // A full quota refuses before a taken name does.
      const overQuota = hasStatus(error, 403) && error.message.includes("exceeded quota");
      if (!hasStatus(error, 409) && !overQuota) throw error;
      const reply = send<Live<RunResource>>(api, { path: objectPath(object) }, retries);
      const existing = await unlessAbsent(reply).catch(() => Promise.reject(error));
      const [other] = existing?.metadata.ownerReferences ?? [];
      if (other?.uid === uid) return { existing };
      // An earlier owner of this name must be gone, since ours exists.
      const willGo = existing ? other?.name === name : !overQuota;
      if (!willGo || waitedMs >= COLLECTION_MS) throw error;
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
    const existing = await ensureObject(api, root, object, plan, options);
    if (!existing || object.kind !== "Secret") return true;
    const { stringData = {} } = object as V1Secret;
    if (canonicalJson(secretValues(existing)) === canonicalJson(stringData)) return true;
    const [path, retries] = [objectPath(object), briefRetries(options)];
    const patched = patchObject(api, path, existing, { stringData }, retries);
    return await unlessForbidden(patched) !== undefined;
  }));
  return current.every(Boolean);
}
