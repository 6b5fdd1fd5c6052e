import { CAUSE_ANNOTATION, KILLED_ANNOTATION } from "../../job/run-identity.ts";
import { type Api, hasStatus } from "../../kube/api.ts";
import { allStatuses, isTerminal } from "../../kube/pod-status.ts";
import {
  briefRetries,
  type CallOptions,
  deleteObject,
  podPath,
  rereadPod,
  send,
  STRATEGIC_MERGE,
} from "../../kube/requests.ts";
import type { LivePod } from "../../pod/types.ts";
import { sleep } from "../../support/abort.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { endOf } from "../../diagnose/findings.ts";
import {
  driverState,
  hasStarted,
  type KillTarget,
  killTarget,
  liveSidecars,
  runOf,
} from "../../model/driver.ts";
import type { Finding } from "../../model/finding.ts";
import { stopReason } from "../../model/outcome.ts";
import { recordEnd } from "../../model/key-record.ts";
import type { StopAction } from "../../model/types.ts";

export interface KillOptions extends CallOptions {
  cause?: Finding;
}

/** A pod changes a few times as it starts; more conflicts than this are not that. */
const MAX_CONFLICTS = 20;

/** A kubelet that is free to act ends a pod that has not started in a second or two. */
const KUBELET_POLLS = 25;
const POLL_MS = 200;

/** Decides by the pod as it was read, and decides again if it has changed since. */
export async function killDriver(
  api: Api,
  driver: LivePod,
  options: KillOptions,
): Promise<StopAction> {
  let pod: LivePod | undefined = driver;
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    if (!pod) return "deleted";
    try {
      return await killAsRead(api, pod, options);
    } catch (error) {
      if (!hasStatus(error, 409) && !hasStatus(error, 404)) throw error;
      pod = await rereadPod(api, pod, briefRetries(options));
      // The conflict was with this very patch, whose reply was lost.
      if (pod && isTerminal(pod) && killTarget(pod) === "driver") return "killed";
    }
  }
  const message = `Run ${runOf(driver).app_id} was not killed: its driver pod keeps changing`;
  throw new SparkOnK8SError("api_error", message);
}

async function killAsRead(api: Api, pod: LivePod, options: KillOptions): Promise<StopAction> {
  const exited = driverState(pod).terminated !== undefined;
  if (isTerminal(pod) || (exited && (stopReason(pod) || liveSidecars(pod).length === 0))) {
    return "none";
  }
  const target: KillTarget = exited ? "sidecars" : "driver";
  const annotations = {
    [KILLED_ANNOTATION]: target,
    [CAUSE_ANNOTATION]: JSON.stringify(options.cause),
  };
  const metadata = { resourceVersion: pod.metadata.resourceVersion, annotations };
  const patch = (body: object): Promise<LivePod> =>
    send(
      api,
      { method: "PATCH", path: podPath(pod), headers: STRATEGIC_MERGE, body },
      briefRetries(options),
    );
  let marked: LivePod;
  try {
    // One patch, so that the deadline is never seen without the annotation.
    marked = await patch({ metadata, spec: { activeDeadlineSeconds: 1 } });
    if (await deadlineTakesHold(api, pod, options)) return exited ? "sidecars_killed" : "killed";
  } catch (error) {
    // A deadline moves the pod into the scope of a Terminating quota, which may refuse it.
    if (!hasStatus(error, 403) || !error.message.includes("quota")) throw error;
    marked = await patch({ metadata });
  }
  await deleteObject(api, "pods", pod, briefRetries(options));
  await recordEnd(api, marked, endOf(marked), options);
  return "deleted";
}

/**
 * Only a kubelet enforces a deadline, and not while it waits for a volume or an image: it would
 * start the driver first, minutes later.
 */
async function deadlineTakesHold(api: Api, pod: LivePod, options: CallOptions): Promise<boolean> {
  if (!pod.spec.nodeName) return false;
  let current: LivePod | undefined = pod;
  for (let polls = 0; current && polls < KUBELET_POLLS; polls++) {
    const pastSetup = allStatuses(current).some(({ state }) => state?.running);
    if (pastSetup || hasStarted(current) || isTerminal(current)) return true;
    await sleep(POLL_MS, options.signal);
    current = await rereadPod(api, pod, briefRetries(options));
  }
  return false;
}
