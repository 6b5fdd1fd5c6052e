import type { Api } from "../../kube/api.ts";
import { latestEvents, listEvents, pullUnderWay } from "../../kube/events.ts";
import { allStatuses, condition, hasRun, isTerminal } from "../../kube/pod-status.ts";
import { rereadPod, unlessForbidden } from "../../kube/requests.ts";
import type { RetryOptions } from "../../kube/retry.ts";
import type { LivePod } from "../../pod/types.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { poll } from "../../support/poll.ts";

/** An autoscaler or a queue may take minutes to find room. Other trouble seldom passes. */
const PATIENCE_MS = { node: 600_000, start: 20_000 };
const ORDINARY_WAIT = /^(?:ContainerCreating|PodInitializing)$/;

interface Wait {
  message: string;
  limitMs: number;
}

/** Waits until the container has run or the pod has ended, and gives up on a pod that is stuck. */
export async function untilStarted(
  api: Api,
  created: LivePod,
  retries: RetryOptions,
  onWait: (message: string) => void,
): Promise<void> {
  const [{ name: container }] = created.spec.containers;
  let [limitMs, sinceMs] = [Infinity, 0];
  await poll({ firstMs: 250, everyMs: 1000, signal: retries.signal }, async (waitedMs) => {
    const pod = await rereadPod(api, created, retries);
    if (!pod || hasRun(pod, container) || isTerminal(pod)) return true;
    const wait = await whatHoldsBack(api, pod, retries);
    if (wait.limitMs !== limitMs) [limitMs, sinceMs] = [wait.limitMs, waitedMs];
    if (waitedMs - sinceMs >= limitMs) throw new SparkOnK8SError("operation_error", wait.message);
    onWait(wait.message);
  });
}

async function whatHoldsBack(api: Api, pod: LivePod, retries: RetryOptions): Promise<Wait> {
  if (!pod.spec.nodeName) {
    const why = condition(pod, "PodScheduled")?.message;
    const message = `The build pod is waiting for a node${why ? `: ${why}` : ""}`;
    return { message, limitMs: PATIENCE_MS.node };
  }
  const events = await unlessForbidden(listEvents(api, pod, retries)) ?? [];
  const pull = pullUnderWay(events);
  const waiting = allStatuses(pod).map(({ state }) => state?.waiting)
    .find((state) => state?.reason && !ORDINARY_WAIT.test(state.reason));
  const trouble = waiting ?? latestEvents(events).find(({ type }) => type === "Warning");
  // The kubelet tries a failed pull again, which must not start the count anew.
  if (!trouble || (pull && !waiting)) {
    return { message: pull ?? "The build pod is starting", limitMs: Infinity };
  }
  const message = `The build pod cannot start (${trouble.reason}): ${trouble.message}`;
  return {
    message,
    limitMs: waiting || /not found/.test(message) ? PATIENCE_MS.start : PATIENCE_MS.node,
  };
}
