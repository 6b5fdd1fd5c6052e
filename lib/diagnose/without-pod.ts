import { asFinding, type Cause, type Finding, isError, withoutPod } from "../model/finding.ts";
import { REDEPLOYED } from "../model/outcome.ts";
import type { RunSummary } from "../model/types.ts";

/** The findings of a run that has no pod. If the run has failed, they always include an error. */
export function afterThePod(summary: RunSummary, kept: readonly Finding[]): Finding[] {
  const findings = kept.map(withoutPod);
  if (summary.status !== "Failed" || findings.some(isError)) return findings;
  return [asFinding(summary.driver_pod, whyUnseen(summary.reason ?? "Unknown")), ...findings];
}

function whyUnseen(reason: string): Cause {
  if (reason === "Killed" || reason === REDEPLOYED.reason) {
    const message = `The run was ${reason === "Killed" ? "killed" : "replaced by a deploy"}`;
    const suggestion = "It was stopped on request, so there is nothing to fix";
    return { cause: "killed", reason, message, suggestion };
  }
  return {
    code: "cause_unknown",
    cause: "pod_gone",
    reason,
    message: `The run failed (${reason}), and its driver pod is gone, with the log that says why`,
    suggestion: "Look for that log wherever the cluster collects logs, or run the job again and " +
      "diagnose it while its pod is there",
  };
}
