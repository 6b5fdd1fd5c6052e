import { condition } from "../kube/pod-status.ts";
import { EVICTION_CONDITIONS } from "../pod/eviction.ts";
import type { Role } from "../pod/template.ts";
import type { LivePod } from "../pod/types.ts";
import type { Cause } from "../model/finding.ts";
import { savedFinding } from "./saved.ts";

/** The condition which says that a pod is being stopped to make room. */
export function evictionOf(pod: LivePod): ReturnType<typeof condition> {
  return EVICTION_CONDITIONS.map((type) => condition(pod, type)).find((it) =>
    it?.status === "True"
  );
}

/** Explains what ended a pod from outside. */
export function stopCause(pod: LivePod, role: Role, reason: string): Cause {
  if (reason === "DeadlineExceeded") {
    return {
      code: "deadline_exceeded",
      reason,
      message: `The ${role} was stopped at its limit of ${pod.spec.activeDeadlineSeconds} s`,
      setting: role === "driver" ? "max_runtime" : "executor_pod_template",
      suggestion: "Raise max_runtime, or make sure that the application exits once it is done",
    };
  }
  const saved = reason === "Killed" && savedFinding(pod, "cause");
  if (saved) return { ...saved, message: `Its submit gave up. ${saved.message}` };
  if (reason === "Killed" || reason === "Deleted") {
    const cause = reason.toLowerCase();
    const suggestion = reason === "Killed"
      ? "It was stopped on request, so there is nothing to fix"
      : "If that was not meant, the cluster's audit log says who deleted the pod";
    const message = `The ${role} was ${cause} before it had finished`;
    return { cause, reason, message, suggestion };
  }
  const words = pod.status?.message ?? evictionOf(pod)?.message ?? reason;
  const message = `Kubernetes stopped the ${role} (${reason}): ${words.trim()}`;
  const setting = `${role}_pod_template`;
  const code = "insufficient_resources";
  if (/ephemeral|exceeds the limit/.test(words)) {
    const suggestion = `Raise ephemeral-storage or the volume's sizeLimit in ${setting}`;
    return { code, cause: "evicted_for_disk", reason, message, setting, suggestion };
  }
  if (reason.startsWith("OutOf") || words.includes("low on resource")) {
    const suggestion = `Request enough of that resource in ${role}_resources or ${setting}`;
    return { code, cause: "evicted", reason, message, setting, suggestion };
  }
  const suggestion = `Ask for an on-demand node or a higher priority in ${setting}`;
  return { cause: "evicted", reason, message, setting, suggestion };
}
