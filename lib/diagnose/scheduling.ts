import { condition } from "../kube/pod-status.ts";
import type { Role } from "../pod/template.ts";
import type { LivePod } from "../pod/types.ts";
import { isGated, runOf } from "../model/driver.ts";
import type { Cause } from "../model/finding.ts";
import { claimFix } from "./claims.ts";

type Remedy = Pick<Cause, "code" | "setting" | "suggestion">;

/** The scheduler has only prose, and names one obstacle for each group of nodes. */
const OBSTACLES: [RegExp, (role: Role) => Remedy][] = [
  [/Insufficient cpu/, (role) => ({
    code: "insufficient_resources",
    setting: `${role}_resources.cpu`,
    suggestion:
      `Lower ${role}_resources.cpu or spark.kubernetes.${role}.request.cores, or free a node`,
  })],
  [/Insufficient memory/, (role) => ({
    code: "insufficient_resources",
    setting: `${role}_resources.memory`,
    suggestion: `Lower ${role}_resources.memory or its memory_overhead, or free a node`,
  })],
  [/Insufficient (?!cpu|memory)|Too many pods/, (role) => ({
    code: "insufficient_resources",
    setting: `${role}_pod_template`,
    suggestion: `Ask for less in ${role}_pod_template, or free a node`,
  })],
  [/untolerated taint|had taint/, (role) => ({
    code: "taint_mismatch",
    setting: `${role}_pod_template`,
    suggestion: `Add a toleration to ${role}_pod_template if it may run on those nodes`,
  })],
  [/node affinity\/selector/, (role) => ({
    code: "unschedulable",
    setting: `${role}_node_selector`,
    suggestion: `Correct ${role}_node_selector, or the affinity in ${role}_pod_template`,
  })],
];

export function schedulingCauses(pod: LivePod, role: Role, driver: LivePod): Cause[] {
  if (isGated(pod)) return [leftGated(pod)];
  const scheduled = condition(pod, "PodScheduled");
  if (scheduled?.status !== "False" || scheduled.reason === "SchedulingGated") return [];
  const words = (scheduled.message ?? "").replace(/\.? ?(?:no new claims|preemption:).*/s, "");
  const remedies = OBSTACLES.filter(([pattern]) => pattern.test(words)).map(([, of]) => of(role));
  if (/persistentvolumeclaim|volume node affinity/i.test(words)) {
    remedies.unshift({ code: "pvc_missing", ...claimFix(pod, role, driver, words) });
  }
  if (remedies.length === 0) {
    const setting = `${role}_pod_template`;
    remedies.push({ code: "unschedulable", setting, suggestion: `Check the nodes and ${setting}` });
  }
  const message = `The ${role} cannot be scheduled: ${words}`;
  return remedies.map((each) => ({ ...each, reason: "Unschedulable", message }));
}

function leftGated(pod: LivePod): Cause {
  return {
    code: "unschedulable",
    cause: "submission_incomplete",
    reason: "SubmissionIncomplete",
    message: "The driver is held back because its submission has not finished",
    suggestion: "Submit again with the same run key, or delete the run",
    advice: { action: "delete", run: runOf(pod) },
  };
}
