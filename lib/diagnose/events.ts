import type { CoreV1Event } from "@kubernetes/client-node";
import { latestEvents } from "../kube/events.ts";
import { allStatuses, isTerminal } from "../kube/pod-status.ts";
import type { Role } from "../pod/template.ts";
import type { LivePod } from "../pod/types.ts";
import type { Cause } from "../model/finding.ts";

export type PodEvent = CoreV1Event;

/** Trouble with volumes and networking shows in events alone. */
export function setupCauses(pod: LivePod, role: Role, events: PodEvent[]): Cause[] {
  const pastSetup = allStatuses(pod).some(({ state }) =>
    !/^(?:ContainerCreating|PodInitializing)$/.test(state?.waiting?.reason ?? "")
  );
  const recent = latestEvents(events);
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
