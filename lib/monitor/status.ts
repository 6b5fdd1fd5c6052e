// How an installed monitor is doing, as seen from outside.
import type { V1StatefulSet } from "@kubernetes/client-node";
import { callMonitor, MonitorUnreachable } from "../history/installed.ts";
import { MONITOR_NAME, MONITOR_POD } from "../history/names.ts";
import { type Api, objectPath } from "../kube/api.ts";
import type { Connection } from "../kube/connection/connect.ts";
import { latestEvents, listEvents } from "../kube/events.ts";
import { allStatuses, condition } from "../kube/pod-status.ts";
import {
  briefRetries,
  type CallOptions,
  firstContact,
  readPod,
  send,
  unlessAbsent,
  unlessForbidden,
} from "../kube/requests.ts";
import { annotation } from "../model/driver.ts";
import { checkNamespace } from "../pod/names.ts";
import type { Live, LivePod } from "../pod/types.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { poll } from "../support/poll.ts";
import { REVISION_ANNOTATION } from "./install/objects.ts";
import type { InstallOptions } from "./install/types.ts";
import type { MonitorHealth, MonitorStatus } from "./types.ts";

/** Waiting does not mend these. */
const HOPELESS = new Set(["ImagePullBackOff", "InvalidImageName", "CrashLoopBackOff"]);

interface Obstacle {
  problem: string;
  isHopeless?: boolean;
}

export async function monitorStatus(
  api: Connection,
  namespace: string,
  options: CallOptions,
): Promise<MonitorStatus> {
  const { isHopeless: _, ...status } = await examine(api, namespace, options);
  return status;
}

async function examine(
  api: Connection,
  namespace: string,
  options: CallOptions,
): Promise<MonitorStatus & Pick<Obstacle, "isHopeless">> {
  checkNamespace(namespace);
  const status = { namespace, installed: true, image: null, restarts: 0, health: null };
  const metadata = { namespace, name: MONITOR_NAME };
  const path = objectPath({ apiVersion: "apps/v1", kind: "StatefulSet", metadata });
  // Those who may read the history need no right to StatefulSets.
  const set = await unlessForbidden(
    unlessAbsent(send<Live<V1StatefulSet>>(api, { path }, firstContact(options))),
  );
  const pod = await readPod(
    api,
    { metadata: { namespace, name: MONITOR_POD } },
    briefRetries(options),
  );
  if (!pod && !set) return { ...status, installed: false, problem: "it is not installed" };
  if (!pod) return { ...status, problem: await lastWarning(api, set, options) ?? "it has no pod" };

  const [{ name, image = null }] = pod.spec.containers.filter(({ name }) => name === "monitor");
  const { restartCount: restarts = 0 } = allStatuses(pod).find((it) => it.name === name) ?? {};
  const isOld = set && annotation(set.spec?.template ?? {}, REVISION_ANNOTATION) !==
      annotation(pod, REVISION_ANNOTATION);
  const obstacle = isOld || pod.metadata.deletionTimestamp
    ? { problem: "its pod is being replaced" }
    : await whyNotRunning(api, pod, options);
  if (obstacle) return { ...status, image, restarts, ...obstacle };
  try {
    const health = await callMonitor<MonitorHealth>(api, namespace, "health", {}, options.signal);
    const failing = health.destinations.find(({ failure }) => failure);
    const trouble = (health.storage_problem ?? health.cluster_problem)?.message ??
      (failing && `alerts do not reach ${failing.name}: ${failing.failure}`);
    return { ...status, image, restarts, health, problem: trouble ?? null };
  } catch (error) {
    if (options.signal?.aborted || !(error instanceof MonitorUnreachable)) throw error;
    return { ...status, image, restarts, problem: error.why };
  }
}

async function whyNotRunning(
  api: Api,
  pod: LivePod,
  options: CallOptions,
): Promise<Obstacle | undefined> {
  const scheduled = condition(pod, "PodScheduled");
  if (scheduled?.status === "False") {
    return { problem: `its pod has no node: ${scheduled.message}` };
  }
  const { state, lastState } = allStatuses(pod).find(({ name }) => name === "monitor") ?? {};
  if (state?.running) return undefined;
  const exit = state?.terminated ?? lastState?.terminated;
  const why = exit
    ? exit.message?.trim().split("\n").at(-1) ?? exit.reason
    : state?.waiting?.message ?? await lastWarning(api, pod, options);
  const reason = state?.waiting?.reason ?? "Starting";
  const problem = `its pod waits (${reason})${why ? `: ${why}` : ""}`;
  return { problem, isHopeless: HOPELESS.has(reason) };
}

async function lastWarning(
  api: Api,
  object: Live<object> | undefined,
  options: CallOptions,
): Promise<string | undefined> {
  const events = object && await unlessForbidden(listEvents(api, object, briefRetries(options)));
  return latestEvents(events ?? []).findLast(({ type }) => type === "Warning")?.message;
}

/** Resolves once the monitor that was just installed answers. */
export async function awaitMonitor(
  api: Connection,
  namespace: string,
  options: InstallOptions,
): Promise<void> {
  const { timeout = 300, signal, on_progress } = options;
  let told: string | null = null;
  const limits = { firstMs: 250, everyMs: 1000, limitMs: timeout * 1000, signal };
  const answers = await poll(limits, async () => {
    const { health, problem, isHopeless } = await examine(api, namespace, options);
    if (health) return "yes";
    if (problem !== told) on_progress?.(`Waiting for the monitor: ${told = problem}`);
    return isHopeless && "never";
  });
  if (answers === "yes") return;
  const message = `The monitor is installed, but does not answer: ${told}`;
  throw new SparkOnK8SError(answers ? "operation_error" : "timeout", message);
}
