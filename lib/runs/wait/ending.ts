import type { LivePod } from "../../pod/types.ts";
import { within } from "../../support/abort.ts";
import { type Advice, type ErrorCode, SparkOnK8SError, withLine } from "../../support/errors.ts";
import { diagnosePod } from "../../diagnose/diagnose.ts";
import { afterThePod } from "../../diagnose/ends.ts";
import { podFindings } from "../../diagnose/findings.ts";
import { localMasterAtStart } from "../../diagnose/local-master.ts";
import { savedFinding, saveFinding } from "../../diagnose/saved.ts";
import { sparkStopped } from "../../diagnose/spark-stopped.ts";
import { hasStarted, identityOf } from "../../model/driver.ts";
import { describeCause, type Finding, isError } from "../../model/finding.ts";
import { isFinal, type Outcome, outcomeOf, summarize } from "../../model/outcome.ts";
import type { RunRecord } from "../../model/key-record.ts";
import type { RunStatus, RunSummary } from "../../model/types.ts";
import type { Conclusion, WaitContext } from "./context.ts";
import type { Ending, RunReport, WaitOptions } from "./types.ts";

interface Reading {
  ending: Ending;
  status: RunStatus | null;
  /** Follows the run's ID. */
  headline: string;
  /** Where the ending does not decide it. */
  code?: ErrorCode;
}

const CODES: Record<Exclude<Ending, "succeeded">, ErrorCode> = {
  failed: "operation_error",
  vanished: "not_found",
  timeout: "timeout",
  interrupted: "interrupted",
  unknown: "api_error",
};

export function emptyReport(namespace: string): RunReport {
  return {
    ...{ namespace, run: null, ending: null, status: null, pod_phase: null, reason: null },
    ...{ exit_code: null, findings: [], stopped: null, error: null },
  };
}

export async function reportOn(wait: WaitContext, conclusion: Conclusion): Promise<RunReport> {
  const outcome = conclusion.kind === "ended" ? conclusion.outcome : outcomeOf(wait.pod);
  const findings = await findingsFor(wait, conclusion, outcome);
  const cause = conclusion.kind === "stalled"
    ? findings.find(isError)
    : conclusion.kind === "lingering"
    ? findings[0]
    : undefined;
  const summary = { ...summarize(wait.pod, outcome), reason: cause?.reason ?? outcome.reason };
  const options = "error" in conclusion ? { cause: conclusion.error.cause } : {};
  return report(summary, findings, read(wait, conclusion), options);
}

/** The report on a Job that has no attempt to speak for it. */
export function reportOnJob(
  summary: RunSummary,
  conclusion: Conclusion,
  options: WaitOptions,
  findings: Finding[] = [],
): RunReport {
  return report(summary, afterThePod(summary, findings), read({ options }, conclusion));
}

/** The report on a keyed run whose pod has gone. */
export function reportOnRecord({ summary, findings: recorded }: RunRecord): RunReport {
  const findings = afterThePod(summary, recorded);
  if (isFinal(summary)) return report(summary, findings, readOutcome(summary));
  const headline = "has an unknown outcome: its driver pod is gone, and nobody saw it end";
  const reading = {
    ending: "unknown",
    status: "Unknown",
    headline,
    code: "operation_error",
  } as const;
  return withNote(report(summary, findings, reading), "It may have done its work", {
    action: "rerun",
    rerun: "finished",
  });
}

function report(
  summary: RunSummary,
  findings: Finding[],
  { ending, status, headline, code }: Reading,
  options?: ErrorOptions,
): RunReport {
  const { namespace, app_id, pod_phase, reason, exit_code } = summary;
  const lines = [`Run ${app_id} ${headline}`, ...findings.flatMap(describeFinding)];
  const advice = findings.flatMap((finding) => finding.advice ?? []);
  const error = ending === "succeeded"
    ? null
    : new SparkOnK8SError(code ?? CODES[ending], lines.join("\n"), { ...options, advice });
  return {
    namespace,
    run: identityOf(summary),
    ending,
    status,
    pod_phase,
    reason,
    exit_code,
    findings,
    stopped: null,
    error,
  };
}

/** The advice is added to the last line, which is therefore never one of a log. */
function describeFinding(finding: Finding): string[] {
  const { message, log_tail, suggestion } = finding;
  if (log_tail.length === 0) return [describeCause(finding)];
  return [`${message}. The executor's log ends:`, ...log_tail.map((it) => `| ${it}`), suggestion];
}

function readOutcome({ status, reason }: Outcome): Reading {
  if (status === "Succeeded") return { ending: "succeeded", status, headline: "succeeded" };
  if (reason === "Deleted") return { ending: "vanished", status, headline: "was deleted" };
  return { ending: "failed", status, headline: reason === "Killed" ? "was killed" : "failed" };
}

function read(
  { options, pod }: { options: WaitOptions; pod?: LivePod },
  conclusion: Conclusion,
): Reading {
  switch (conclusion.kind) {
    case "ended":
      return readOutcome(conclusion.outcome);
    case "vanished":
      return { ending: "vanished", status: null, headline: "vanished before it had an outcome" };
    case "stalled": {
      const headline = pod && hasStarted(pod) ? "cannot start any executor" : "cannot start";
      return { ending: "failed", status: pod ? outcomeOf(pod).status : "Pending", headline };
    }
    case "lingering": {
      const headline = "has an unknown outcome: its driver does not exit";
      return { ending: "unknown", status: "Unknown", headline, code: "operation_error" };
    }
    case "startup_timeout": {
      const headline = `has not started within its startup_timeout of ${options.startup_timeout} s`;
      return { ending: "timeout", status: null, headline };
    }
    case "aborted": {
      const { code, message } = conclusion.error;
      if (code !== "timeout") {
        return {
          ending: "interrupted",
          status: null,
          headline: `is no longer watched: ${message}`,
          code,
        };
      }
      const limit = options.timeout ? `${options.timeout} s` : "the time allowed";
      return { ending: "timeout", status: null, headline: `has not ended within ${limit}` };
    }
    case "unobservable": {
      const headline = `has an unknown outcome: ${conclusion.error.message}`;
      return { ending: "unknown", status: "Unknown", headline };
    }
  }
}

/** A run that has succeeded is not kept waiting for a warning. */
const LOG_START_MS = 3000;

/** Asks the server for more only when the run went wrong, or may have had no executors. */
async function findingsFor(
  wait: WaitContext,
  { kind }: Conclusion,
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
export function withNote(report: RunReport, note: string, ...advice: Advice[]): RunReport {
  return { ...report, error: withLine(report.error!, note, ...advice) };
}
