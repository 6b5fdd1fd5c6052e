import { isTerminal } from "../kube/pod-status.ts";
import type { Role } from "../pod/template.ts";
import type { LivePod } from "../pod/types.ts";
import { KEYS } from "../spark/keys.ts";
import { driverConf } from "../model/driver.ts";
import { asFinding, type Cause, type Finding } from "../model/finding.ts";
import { isFinal, stopReason } from "../model/outcome.ts";
import type { SparkRun } from "../model/run.ts";
import { exitCauses, waitingCauses } from "./containers.ts";
import { type PodEvent, setupCauses } from "./events.ts";
import { savedFinding } from "./saved.ts";
import { schedulingCauses } from "./scheduling.ts";
import { stopCause } from "./stops.ts";

/** All that one pod and its events show to be wrong. */
export function podFindings(
  pod: LivePod,
  role: Role,
  events: PodEvent[] = [],
  driver: LivePod = pod,
): Finding[] {
  const stopped = role === "driver" ? stopReason(pod) : isTerminal(pod) && pod.status?.reason;
  // Once it is known what stopped the pod, the signal's exit code adds nothing.
  const ending = stopped ? [stopCause(pod, role, stopped)] : exitCauses(pod, role, driver);
  const causes = [
    ...ending,
    ...schedulingCauses(pod, role, driver),
    ...waitingCauses(pod, role),
    ...setupCauses(pod, role, events),
  ];
  const findings = causes.map((cause) => findingAbout(pod, { origin: role, ...cause }));
  return role === "driver" ? findings.map((finding) => withImageKey(finding, pod, role)) : findings;
}

export function findingAbout(pod: LivePod, seen: Cause): Finding {
  return asFinding(pod.metadata.name, seen);
}

/** Executors that share a problem get one finding. */
export function executorFindings(
  driver: LivePod,
  executors: LivePod[],
  eventsOf: (pod: LivePod) => PodEvent[] | undefined = () => [],
): Finding[] {
  const findings = executors.filter(({ metadata }) => !metadata.deletionTimestamp)
    .flatMap((pod) => podFindings(pod, "executor", eventsOf(pod), driver))
    .map((finding) => withImageKey(finding, driver, "executor"));
  const kinds = Map.groupBy(findings, (each) => [each.cause, each.setting, each.container].join());
  return [...kinds.values()].map(([first, ...rest]) =>
    rest.length === 0 ? first : { ...first, message: `${first.message} (and ${rest.length} more)` }
  );
}

/** A role's own image key wins over the setting `image`, so it is the one to change. */
function withImageKey(finding: Finding, driver: LivePod, role: Role): Finding {
  const key = KEYS[role].image;
  if (finding.setting !== "image" || !driverConf(driver, key)) return finding;
  return {
    ...finding,
    setting: "spark_conf",
    suggestion: finding.suggestion.replace(/\bimage\b/, key),
  };
}

/** Gives a run that has ended the findings that its driver pod shows. It sends no request. */
export function withPodFindings<Known extends SparkRun>(run: Known): Known {
  const { summary, driver, attempts } = run;
  // A run can have succeeded although the last attempt that still has a pod has failed.
  const isAboutRun = summary.status === "Failed" || attempts.at(-1)?.summary.status !== "Failed";
  if (!driver || !isFinal(summary) || !isAboutRun) return run;
  const saved = stopReason(driver) ? undefined : savedFinding(driver, "cause");
  return { ...run, findings: saved ? [saved] : podFindings(driver, "driver") };
}
