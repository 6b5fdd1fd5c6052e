import { driverPodName } from "../job/run-identity.ts";
import { SERVER_LABEL, serverId } from "../job/server.ts";
import { type Api, corePath } from "../kube/api.ts";
import { isOwnedBy } from "../kube/pod-status.ts";
import {
  briefRetries,
  type CallOptions,
  deleteObject,
  firstContact,
  readIfAllowed,
  readPod,
  rereadPod,
  unlessForbidden,
} from "../kube/requests.ts";
import type { LivePod, LiveSecret } from "../pod/types.ts";
import { poll } from "../support/poll.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { runOf } from "../model/driver.ts";
import { listExecutors } from "../model/executors.ts";
import { requireNamespace } from "../kube/namespace.ts";
import { gracePeriodMs } from "../model/outcome.ts";
import type { ServerName, StoppedServer } from "./types.ts";

/** The garbage collector gets this long, on top of the grace periods of the driver and executors. */
const MARGIN_MS = 30_000;

/** Reads the pod of the server with this ID, in any state. */
export async function readServer(
  api: Api,
  namespace: string,
  appId: string,
  options: CallOptions,
): Promise<LivePod | undefined> {
  const name = driverPodName(appId);
  const pod = await readPod(api, { metadata: { namespace, name } }, firstContact(options));
  if (!pod || pod.metadata.labels?.[SERVER_LABEL]) return pod;
  throw new SparkOnK8SError(
    "run_conflict",
    `The pod ${name} has the server's name, but is not a server`,
  );
}

export async function stopServer(
  api: Api,
  { name, namespace, owner, profiles }: ServerName,
  options: CallOptions,
): Promise<StoppedServer> {
  const { appId } = await serverId(name, owner, profiles);
  const pod = await readServer(api, namespace, appId, options);
  if (pod) await removeServer(api, pod, options);
  else await requireNamespace(api, namespace, options);
  return { app_id: appId, run: pod ? runOf(pod) : null };
}

/** Deletes this very server, and waits until its pods, its Secret and its Service have gone. */
export async function removeServer(api: Api, pod: LivePod, options: CallOptions): Promise<void> {
  const [run, retries] = [runOf(pod), briefRetries(options)];
  await deleteObject(api, "pods", pod, retries);
  const remains = async (kind: string): Promise<boolean> => {
    const path = corePath(run.namespace, kind, run.app_id);
    return isOwnedBy(await readIfAllowed<LiveSecret>(api, path, options) ?? {}, pod);
  };
  const limitMs = 2 * gracePeriodMs(pod) + MARGIN_MS;
  const hasGone = async (): Promise<boolean> =>
    !await rereadPod(api, pod, retries) && !await remains("secrets") &&
    !await remains("services") &&
    !(await unlessForbidden(listExecutors(api, pod, retries)))?.length;
  if (await poll({ everyMs: 200, limitMs, signal: options.signal }, hasGone)) return;
  const message = `Server ${run.app_id} was deleted, but has not gone: ` +
    "its node may not answer, or a finalizer may hold it";
  throw new SparkOnK8SError("timeout", message, { advice: [{ action: "status", run }] });
}
