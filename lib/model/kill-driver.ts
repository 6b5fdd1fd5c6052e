import { CAUSE_ANNOTATION, KILLED_ANNOTATION } from "../job/run-identity.ts";
import { type Api, hasStatus } from "../kube/api.ts";
import { allStatuses, isTerminal } from "../kube/pod-status.ts";
import {
  briefRetries,
  type CallOptions,
  deleteObject,
  podPath,
  rereadPod,
  send,
  STRATEGIC_MERGE,
} from "../kube/requests.ts";
import type { LivePod } from "../pod/types.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { poll } from "../support/poll.ts";
import { driverState, hasStarted, killTarget, liveSidecars, runOf } from "./driver.ts";
import { stopReason } from "./outcome.ts";
import type { Killed, KillOptions } from "./run.ts";

/** A pod changes a few times as it starts; more conflicts than this have another cause. */
const MAX_CONFLICTS = 20;

/** A kubelet that is free to act ends a pod that has not started in a second or two. */
const [KUBELET_MS, POLL_MS] = [5000, 200];

/** Decides by the pod as it was read, and decides again if it has changed since. */
export async function killDriver(
  api: Api,
  driver: LivePod,
  options: KillOptions,
): Promise<Killed<LivePod>> {
  let pod: LivePod | undefined = driver;
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    if (!pod) return { action: "deleted" };
    try {
      return await killAsRead(api, pod, options);
    } catch (error) {
      if (!hasStatus(error, 409) && !hasStatus(error, 404)) throw error;
      pod = await rereadPod(api, pod, briefRetries(options));
      // The conflict was with this very patch, whose reply was lost.
      if (pod && isTerminal(pod) && killTarget(pod) === "driver") return { action: "killed" };
    }
  }
  const message = `Run ${runOf(driver).app_id} was not killed: its driver pod keeps changing`;
  throw new SparkOnK8SError("api_error", message);
}

async function killAsRead(api: Api, pod: LivePod, options: KillOptions): Promise<Killed<LivePod>> {
  const exited = driverState(pod).terminated !== undefined;
  if (isTerminal(pod) || (exited && (stopReason(pod) || liveSidecars(pod).length === 0))) {
    return { action: "none" };
  }
  const annotations = {
    [KILLED_ANNOTATION]: exited ? "sidecars" : "driver",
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
    const action = exited ? "sidecars_killed" : "killed";
    if (await deadlineTakesHold(api, pod, options)) return { action };
  } catch (error) {
    // A deadline moves the pod into the scope of a Terminating quota, which may refuse it.
    if (!hasStatus(error, 403) || !error.message.includes("quota")) throw error;
    marked = await patch({ metadata });
  }
  await deleteObject(api, "pods", pod, briefRetries(options));
  return { action: "deleted", deleted: marked };
}

/**
 * Only a kubelet enforces a deadline, and not while it waits for a volume or an image: it would
 * start the driver first, minutes later.
 */
async function deadlineTakesHold(api: Api, pod: LivePod, options: CallOptions): Promise<boolean> {
  if (!pod.spec.nodeName) return false;
  if (isPastSetup(pod)) return true;
  const pace = { everyMs: POLL_MS, limitMs: KUBELET_MS, signal: options.signal };
  const state = await poll(pace, async () => {
    const current = await rereadPod(api, pod, briefRetries(options));
    return current ? isPastSetup(current) && "enforced" : "gone";
  });
  return state === "enforced";
}

function isPastSetup(pod: LivePod): boolean {
  return allStatuses(pod).some(({ state }) => state?.running) || hasStarted(pod) || isTerminal(pod);
}
