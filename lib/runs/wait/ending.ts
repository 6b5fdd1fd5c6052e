// Turns the ending of a wait into its report: the status, the findings and the error.
import { within } from "../../support/abort.ts";
import { type Advice, type ErrorCode, SparkOnK8SError, withLine } from "../../support/errors.ts";
import { diagnosePod } from "../../diagnose/diagnose.ts";
import { afterThePod } from "../../diagnose/without-pod.ts";
import { podFindings } from "../../diagnose/findings.ts";
import { localMasterAtStart } from "../../diagnose/local-master.ts";
import { savedFinding, saveFinding } from "../../diagnose/saved.ts";
import { sparkStopped } from "../../diagnose/spark-stopped.ts";
import { hasStarted, identityOf } from "../../model/driver.ts";
import { describeCause, type Finding, isError } from "../../model/finding.ts";
import { type Outcome, outcomeOf, summarize } from "../../model/outcome.ts";
import type { RunSummary } from "../../model/types.ts";
import type { DriverWait, EndingDetail } from "./context.ts";
import type { Ending, KnownRunReport, RunReport, WaitOptions } from "./types.ts";

const CODES: Record<Exclude<Ending, "succeeded">, ErrorCode> = {
  failed: "operation_error",
  vanished: "not_found",
  timeout: "timeout",
  interrupted: "interrupted",
  unknown: "operation_error",
};

export function emptyReport(namespace: string): RunReport {
  return {
    ...{ namespace, run: null, ending: null, status: null, pod_phase: null, reason: null },
    ...{ exit_code: null, findings: [], stopped: null, error: null },
  };
}

export async function reportOnDriver(
  wait: DriverWait,
  detail: EndingDetail,
): Promise<KnownRunReport> {
  const outcome = detail.kind === "ended" ? detail.outcome : outcomeOf(wait.pod);
  const findings = await findingsFor(wait, detail, outcome);
  const cause = detail.kind === "stalled"
    ? findings.find(isError)
    : detail.kind === "lingering"
    ? findings[0]
    : undefined;
  const summary = { ...summarize(wait.pod, outcome), reason: cause?.reason ?? outcome.reason };
  return report(summary, findings, detail, wait.options);
}

/** The report on a run that has no driver pod to speak for it. */
export function reportWithoutPod(
  summary: RunSummary,
  findings: Finding[],
  detail: EndingDetail,
  options: WaitOptions,
): KnownRunReport {
  const bare = report(summary, afterThePod(summary, findings), detail, options);
  if (detail.kind !== "unseen") return bare;
  return withNote(bare, "It may have done its work", { action: "rerun", rerun: "finished" });
}

function report(
  summary: RunSummary,
  findings: Finding[],
  detail: EndingDetail,
  options: WaitOptions,
): KnownRunReport {
  const { namespace, app_id, pod_phase, reason, exit_code } = summary;
  const [ending, headline] = describeEnding(detail, summary, options);
  const hasStatus = detail.kind === "ended" || detail.kind === "stalled";
  const status: RunReport["status"] = hasStatus
    ? summary.status
    : ending === "unknown"
    ? "Unknown"
    : null;
  const run = identityOf(summary);
  const known = { namespace, run, ending, status, pod_phase, reason, exit_code, findings };
  if (ending === "succeeded") return { ...known, stopped: null, error: null };
  const failure = "error" in detail ? detail.error : undefined;
  const code = detail.kind === "unobservable" ? "api_error" : failure?.code ?? CODES[ending];
  const lines = [`Run ${app_id} ${headline}`, ...findings.flatMap(describeFinding)];
  const advice = findings.flatMap((finding) => finding.advice ?? []);
  const error = new SparkOnK8SError(code, lines.join("\n"), { cause: failure?.cause, advice });
  return { ...known, stopped: null, error };
}

/** Advice is later appended to the last line, so a log's lines never come last. */
function describeFinding(finding: Finding): string[] {
  const { message, log_tail, suggestion } = finding;
  if (log_tail.length === 0) return [describeCause(finding)];
  return [`${message}. The executor's log ends:`, ...log_tail.map((it) => `| ${it}`), suggestion];
}

/** The public ending, and the words that follow the run's ID in the error. */
function describeEnding(
  detail: EndingDetail,
  { status, reason }: Outcome,
  { timeout, startup_timeout }: WaitOptions,
): [Ending, string] {
  switch (detail.kind) {
    case "ended":
      if (status === "Succeeded") return ["succeeded", "succeeded"];
      if (reason === "Deleted") return ["vanished", "was deleted"];
      return ["failed", reason === "Killed" ? "was killed" : "failed"];
    case "vanished":
      return ["vanished", "vanished before it had an outcome"];
    case "stalled":
      return ["failed", status === "Pending" ? "cannot start" : "cannot start any executor"];
    case "startup_timeout":
      return ["timeout", `has not started within its startup_timeout of ${startup_timeout} s`];
    case "aborted":
      return detail.error.code === "timeout"
        ? ["timeout", `has not ended within ${timeout ? `${timeout} s` : "the time allowed"}`]
        : ["interrupted", `is no longer watched: ${detail.error.message}`];
    case "lingering":
      return ["unknown", "has an unknown outcome: its driver does not exit"];
    case "unseen":
      return ["unknown", "has an unknown outcome: its driver pod is gone, and nobody saw it end"];
    case "unobservable":
      return ["unknown", `has an unknown outcome: ${detail.error.message}`];
  }
}

/** A run that has succeeded is not kept waiting for a warning. */
const LOG_START_MS = 3000;

/** Asks the server for more only when the run went wrong, or may have had no executors. */
async function findingsFor(
  wait: DriverWait,
  { kind }: EndingDetail,
  outcome: Outcome,
): Promise<Finding[]> {
  const { api, pod, options: { signal } } = wait;
  if (kind === "lingering") return [sparkStopped(pod)];
  if (outcome.status === "Succeeded") {
    const local = !wait.sawExecutors && hasStarted(pod) &&
      await localMasterAtStart(api, pod, within(LOG_START_MS, signal));
    await wait.outputRead;
    const output = wait.lostOutput ?? savedFinding(pod, "output");
    const own = podFindings(pod, "driver").filter((it) => !isError(it));
    return [own, local || [], output ?? []].flat();
  }
  const stopped = outcome.reason === "Killed" || outcome.reason === "Deleted";
  const ask = ["ended", "stalled", "startup_timeout"].includes(kind) && !stopped;
  if (!ask) {
    const lost = kind === "aborted" && wait.failure;
    return [
      ...podFindings(pod, "driver"),
      ...kind === "aborted" && wait.obstacle ? [wait.obstacle] : [],
      ...lost ? [{ ...lost, severity: "warning" as const }] : [],
    ];
  }
  await wait.failureRead;
  const seen = wait.failure;
  const { findings } = await diagnosePod(api, pod, outcome, { signal }, seen);
  if (kind === "ended") await saveFinding(api, pod, "cause", findings[0]);
  return findings;
}

/** The same report, with a last line on what has become of the run. */
export function withNote(
  report: KnownRunReport,
  note: string,
  ...advice: Advice[]
): KnownRunReport {
  return { ...report, error: report.error && withLine(report.error, note, ...advice) };
}
