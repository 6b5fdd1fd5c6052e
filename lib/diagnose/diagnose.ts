import type { RecalledRun } from "../history/from-history.ts";
import type { WithHistories } from "../history/histories.ts";
import { recallRun } from "../history/recall.ts";
import type { Api } from "../kube/api.ts";
import { phaseOf } from "../kube/pod-status.ts";
import type { LivePod } from "../pod/types.ts";
import { within } from "../support/abort.ts";
import { runOf } from "../model/driver.ts";
import { ExceptionMessage, type Finding, isError } from "../model/finding.ts";
import { isFinal, type Outcome, outcomeOf, summarize } from "../model/outcome.ts";
import { tryRecordOutcome } from "../model/key-record.ts";
import type { RunSelector, RunSummary } from "../model/types.ts";
import { withMissingClass } from "./claims.ts";
import { afterThePod } from "./without-pod.ts";
import {
  collect,
  COLLECTION_MS,
  type DiagnoseOptions,
  type Evidence,
  ownExitCode,
} from "./evidence.ts";
import { executorFailure } from "./executor-failure.ts";
import { executorFindings, findingAbout, podFindings } from "./findings.ts";
import { refusalIn } from "./refusals.ts";
import { lostExecutor, rootCause } from "./root-cause.ts";
import { savedFinding } from "./saved.ts";
import { sparkStopped } from "./spark-stopped.ts";

export type { DiagnoseOptions };

/** A run, and what is wrong with it. */
export interface Diagnosis extends RunSummary {
  /** Empty when nothing was seen to be wrong. */
  findings: Finding[];
  /** How many pods were looked at. */
  inspected_pods: number;
  /** How many events were looked at. */
  inspected_events: number;
  /** Whether some evidence could not be read. */
  incomplete: boolean;
}

/** Diagnoses the latest attempt of a run or, if no driver pod is left, gives what is known. */
export async function diagnoseRun(
  api: Api,
  selector: RunSelector,
  options: DiagnoseOptions & WithHistories = {},
): Promise<Diagnosis> {
  const run = await recallRun(api, selector, options);
  const { summary, findings, driver } = run;
  const stored = await storedDiagnosis(run, options);
  if (stored) return stored;
  if (!driver) {
    return {
      ...summary,
      findings: afterThePod(summary, findings),
      inspected_pods: 0,
      inspected_events: 0,
      incomplete: !isFinal(summary),
    };
  }
  const diagnosis = await diagnosePod(api, driver, outcomeOf(driver), options);
  options.signal?.throwIfAborted();
  await tryRecordOutcome(api, { ...run, findings: diagnosis.findings }, options);
  return diagnosis;
}

async function storedDiagnosis(
  { stored }: RecalledRun,
  { signal }: DiagnoseOptions,
): Promise<Diagnosis | undefined> {
  if (!stored?.pod.diagnosis) return undefined;
  const { history, pod: { summary, diagnosis } } = stored;
  const messages = await history.ask("exceptions", { uid: summary.driver_uid }, signal);
  const findings = diagnosis.findings.map((finding, index) => {
    const message = messages[index];
    return message ? { ...finding, exception: new ExceptionMessage(message) } : finding;
  });
  return { ...summary, from_history: history.source.type, ...diagnosis, findings };
}

/** `seen` is about an executor that the caller saw fail. */
export async function diagnosePod(
  api: Api,
  driver: LivePod,
  outcome: Outcome,
  options: DiagnoseOptions,
  seen: Finding | undefined = savedFinding(driver, "executor"),
): Promise<Diagnosis> {
  const evidence = await collect(api, driver, outcome, options, seen);
  const { executors, events, gaps, local, output, lingers } = evidence;
  const own = driverFindings(driver, outcome, evidence);
  const signal = within(COLLECTION_MS, options.signal);
  const findings = await Promise.all(
    [
      ...own,
      ...outcome.status === "Succeeded" ? [] : aboutExecutors(driver, own, evidence),
      local ?? [],
      output ?? [],
      lingers ? sparkStopped(driver) : [],
    ].flat().map((it) => withMissingClass(api, driver, [driver, ...executors], it, signal)),
  );
  if (outcome.status === "Failed" && !findings.some(isError)) findings.push(noCause(driver));
  findings.sort((left, right) => Number(isError(right)) - Number(isError(left)));
  return {
    ...summarize(driver, outcome),
    findings: [...findings, ...gaps.map((message) => gapFinding(driver, message))],
    inspected_pods: 1 + executors.length,
    inspected_events: [...events.values()].flat().length,
    incomplete: gaps.length > 0,
  };
}

function driverFindings(driver: LivePod, outcome: Outcome, evidence: Evidence): Finding[] {
  const exitCode = ownExitCode(driver, outcome);
  return podFindings(driver, "driver", evidence.events.get(driver)).map((finding) => {
    if (finding.cause !== "exit_code" || exitCode === undefined) return finding;
    // The waiter may have read more than is left of the log, or than this caller may.
    const saved = savedFinding(driver, "cause");
    const found = rootCause(driver, finding, exitCode, evidence);
    if (!saved || saved.cause === "exit_code") return found;
    if (evidence.scan.lines === 0) return { ...saved, advice: null };
    const { cause, exception } = found;
    return exception && cause === saved.cause ? { ...saved, exception } : saved;
  });
}

/** Spark replaces executors, so their trouble is an error only if nothing else explains the run. */
function aboutExecutors(driver: LivePod, own: Finding[], evidence: Evidence): Finding[] {
  const { executors, events, scan, seen } = evidence;
  const live = executors.filter((pod) => !executorFailure(driver, pod));
  const working = live.some((pod) => phaseOf(pod) === "Running");
  const refusal = refusalIn(scan.signs.refusal);
  const past = [
    lostExecutor(driver, scan, seen) ?? [],
    refusal ? findingAbout(driver, refusal) : [],
  ];
  const explained = own.some(({ severity, cause }) =>
    severity === "error" && cause !== "exit_code"
  );
  const asWarning = (finding: Finding): Finding => ({ ...finding, severity: "warning" });
  const recovered = working || scan.workedSinceTrouble;
  const findings = [
    ...executorFindings(driver, live, (pod) => events.get(pod)),
    ...past.flat().map((finding) => recovered ? asWarning(finding) : finding),
  ].filter(({ cause, origin }) => !own.some((it) => it.cause === cause && it.origin === origin));
  return explained ? findings.map(asWarning) : findings;
}

function noCause(driver: LivePod): Finding {
  return findingAbout(driver, {
    code: "cause_unknown",
    reason: driver.status?.reason ?? "Unknown",
    message: "The driver pod failed, and its status does not say why",
    suggestion: "Its log may say why",
    advice: { action: "logs", run: runOf(driver) },
  });
}

function gapFinding(driver: LivePod, message: string): Finding {
  return findingAbout(driver, {
    code: "collection_incomplete",
    reason: "Unreadable",
    severity: "warning",
    message,
    suggestion: "Try again, or check your permissions",
    advice: { action: "doctor", namespace: driver.metadata.namespace },
  });
}
