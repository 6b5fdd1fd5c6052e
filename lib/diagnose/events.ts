import type { CoreV1Event } from "@kubernetes/client-node";
import { allStatuses, isTerminal, millis } from "../kube/pod-status.ts";
import type { Role } from "../pod/template.ts";
import type { LivePod } from "../pod/types.ts";
import type { Cause } from "../model/finding.ts";

export type PodEvent = CoreV1Event;

/** The kubelet's events of its latest second. Older ones may have been overcome since. */
function latest(events: PodEvent[]): PodEvent[] {
  const timeOf = (event: PodEvent): number =>
    millis(event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime) ?? 0;
  const onNode = events.filter(({ reason }) => !/Schedul/.test(reason ?? ""));
  const last = Math.max(...onNode.map(timeOf));
  return onNode.filter((event) => timeOf(event) === last);
}

/** A pull under way is progress, whatever the container's status still says of the last one. */
export function pullUnderWay(events: PodEvent[]): string | undefined {
  const recent = latest(events);
  const settled = recent.some(({ reason }) => /^(?:Failed|BackOff|Pulled)$/.test(reason ?? ""));
  return settled ? undefined : recent.find(({ reason }) => reason === "Pulling")?.message;
}

/** Trouble with volumes and networking shows in events alone. */
export function setupCauses(pod: LivePod, role: Role, events: PodEvent[]): Cause[] {
  const pastSetup = allStatuses(pod).some(({ state }) =>
    !/^(?:ContainerCreating|PodInitializing)$/.test(state?.waiting?.reason ?? "")
  );
  const recent = latest(events);
  if (pastSetup || isTerminal(pod) || recent.some(({ reason }) => reason === "Pulling")) return [];
  return recent.filter(({ type }) => type === "Warning").map((event) => setupCause(event, role));
}

function setupCause({ reason = "", message: words = "" }: PodEvent, role: Role): Cause {
  const setting = `${role}_pod_template`;
  const message = `The ${role} cannot start (${reason}): ${words}`;
  const missing = reason === "FailedMount" &&
    /not found|non-existent|type check failed/.test(words);
  // Spark creates an executor's ConfigMap a moment after the pod.
  if (missing && !/-conf-map" not found/.test(words)) {
    const code = /persistentvolumeclaim|\bPVC\b/i.test(words) ? "pvc_missing" : "container_failed";
    const suggestion = `Create what is missing, or correct the volume in ${setting}`;
    return { code, cause: "volume_missing", reason, message, setting, suggestion };
  }
  const suggestion = "This often passes; if it does not, check the node";
  return {
    cause: "cannot_start",
    reason,
    severity: "warning",
    message,
    suggestion,
  };
}
