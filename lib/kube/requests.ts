import type { Live, LivePod } from "../pod/types.ts";
import { type Api, type ApiRequest, type Collection, corePath, hasStatus, pathOf } from "./api.ts";
import { retrying, type RetryOptions } from "./retry.ts";

/** Long enough to outlast a brief outage, and short enough for someone at a terminal. */
const BRIEF_RETRY_SECONDS = 15;
const CLEAN_UP_MS = 20_000;

/** Keeps an API server busy, and stays well inside one user's share of it. */
export const CONCURRENT_REQUESTS = 16;

export const STRATEGIC_MERGE = { "content-type": "application/strategic-merge-patch+json" };

export function briefRetries({ signal, api_timeout = Infinity }: CallOptions): RetryOptions {
  return { signal, timings: { giveUpMs: Math.min(api_timeout, BRIEF_RETRY_SECONDS) * 1000 } };
}

/** For undoing work, which goes on after an abort, but not for long. */
export function cleanUpRetries({ api_timeout }: CallOptions): RetryOptions {
  return briefRetries({ api_timeout, signal: AbortSignal.timeout(CLEAN_UP_MS) });
}

/** The retries for a command's first request, which fails at once if no server answers. */
export function firstContact(options: CallOptions): RetryOptions {
  let reached = false;
  const onRetry: RetryOptions["onRetry"] = ({ error }) => {
    reached ||= !error.failure.unsent && !error.failure.silent;
    if (!reached) throw error;
  };
  return { ...briefRetries(options), onRetry };
}

/** Sends a request that is safe to repeat. */
export function send<Reply>(api: Api, request: ApiRequest, retries: RetryOptions): Promise<Reply> {
  return retrying(() => api.request<Reply>({ signal: retries.signal, ...request }), retries);
}

/** Resolves to nothing if the server answers with one of these statuses. */
export async function unlessStatus<Reply>(
  statuses: readonly number[],
  reply: Promise<Reply>,
): Promise<Reply | undefined> {
  try {
    return await reply;
  } catch (error) {
    if (!statuses.some((status) => hasStatus(error, status))) throw error;
  }
}

export function unlessAbsent<Reply>(reply: Promise<Reply>): Promise<Reply | undefined> {
  return unlessStatus([404], reply);
}

/** For a request that the caller may lack the right to make, and can do without. */
export function unlessForbidden<Reply>(reply: Promise<Reply>): Promise<Reply | undefined> {
  return unlessStatus([403], reply);
}

/** An object, unless it is absent or the caller may not read it. */
export function readIfAllowed<Reply>(
  api: Api,
  path: string,
  options: CallOptions,
): Promise<Reply | undefined> {
  return unlessStatus([403, 404], send<Reply>(api, { path }, briefRetries(options)));
}

/** Anything with the name of an object. */
type Named = { metadata: { namespace: string; name: string } };

export function podPath({ metadata }: Named, ...subresource: string[]): string {
  return corePath(metadata.namespace, "pods", metadata.name, ...subresource);
}

/** Reads the pod that has this name now, whatever its UID. */
export function readPod(api: Api, pod: Named, retries: RetryOptions): Promise<LivePod | undefined> {
  return unlessAbsent(send<LivePod>(api, { path: podPath(pod) }, retries));
}

/** Reads the pod again. A pod with the same name and another UID does not count. */
export async function rereadPod(
  api: Api,
  pod: LivePod,
  retries: RetryOptions,
): Promise<LivePod | undefined> {
  const current = await readPod(api, pod, retries);
  return current?.metadata.uid === pod.metadata.uid ? current : undefined;
}

/** Merges a change into the object. It fails if the name now belongs to another UID. */
export function patchObject<Reply>(
  api: Api,
  path: string,
  { metadata }: Live<object>,
  change: { metadata?: object; spec?: object; status?: object; stringData?: object },
  retries: RetryOptions,
): Promise<Reply> {
  const body = { ...change, metadata: { uid: metadata.uid, ...change.metadata } };
  return send(api, { method: "PATCH", path, headers: STRATEGIC_MERGE, body }, retries);
}

export interface Deletion {
  /** No grace period. */
  force?: boolean;
  /** Only if the object has not changed since it was read. */
  unchanged?: boolean;
  /** The object stays until its pods have gone. */
  foreground?: boolean;
}

/** Deletes the object with this UID. The garbage collector then removes all that it owns. */
export async function deleteObject(
  api: Api,
  collection: Collection,
  { metadata }: Live<object>,
  retries: RetryOptions,
  { force, unchanged, foreground }: Deletion = {},
): Promise<"deleted" | "absent" | "changed"> {
  const { namespace, name, uid, resourceVersion } = metadata;
  const path = pathOf(collection, namespace, name);
  const body = {
    preconditions: unchanged ? { uid, resourceVersion } : { uid },
    propagationPolicy: foreground ? "Foreground" : "Background",
    gracePeriodSeconds: force ? 0 : undefined,
  };
  try {
    await send(api, { method: "DELETE", path, body }, retries);
    return "deleted";
  } catch (error) {
    if (hasStatus(error, 404)) return "absent";
    if (hasStatus(error, 409)) return "changed";
    throw error;
  }
}

/** What every call to a cluster takes. */
export interface CallOptions {
  /** Stops the call, which then fails with the code `interrupted`. */
  signal?: AbortSignal;
  /** Seconds for which a failing API is retried. A wait's default is 900. Other calls retry for 15 at most. */
  api_timeout?: number;
}
