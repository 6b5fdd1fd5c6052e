import type { Api } from "../kube/api.ts";
import type { LivePod } from "../pod/types.ts";
import { executorContainer, executorId, keepsExecutors } from "../model/executors.ts";
import { runOf } from "../model/driver.ts";
import { type Cause, type Finding, isError } from "../model/finding.ts";
import { explainExit, explainLoss } from "./explain.ts";
import { findingAbout, podFindings } from "./findings.ts";
import type { LogScan } from "./log-scan.ts";
import { scanLog } from "./read-log.ts";
import { type Redact, redactorFor } from "./redaction.ts";
import { evictionOf, stopCause } from "./stops.ts";

const TAIL = { read: 400, kept: 6, width: 240 };

/** What an executor's pod alone says of its failure, if it has failed. */
export function executorFailure(driver: LivePod, pod: LivePod): Finding | undefined {
  if (!pod.metadata.deletionTimestamp) {
    return podFindings(pod, "executor", [], driver).find((finding) =>
      isError(finding) && (pod.status?.phase === "Failed" || exitCodeOf(pod, finding.container))
    );
  }
  // Spark deletes the executors that it no longer needs, and their exit codes mean nothing.
  if (!evictionOf(pod)) return undefined;
  return findingAbout(pod, { origin: "executor", ...stopCause(pod, "executor", "Evicted") });
}

function exitCodeOf(pod: LivePod, container: string | null): number | undefined {
  const status = pod.status?.containerStatuses?.find(({ name }) => name === container);
  return status?.state?.terminated?.exitCode;
}

/**
 * Adds what the executor's log says, if that can still be read. It gives nothing for an executor
 * that only followed its driver, or that Spark had decommissioned.
 */
export async function withExecutorLog(
  api: Api,
  driver: LivePod,
  pod: LivePod,
  failure: Finding,
  signal: AbortSignal,
): Promise<Finding | undefined> {
  const container = failure.container ?? executorContainer(pod);
  const [scan, redact] = await Promise.all([
    scanLog(api, pod, { container, tailLines: TAIL.read }, signal).catch(() => undefined),
    redactorFor(api, [driver, pod], signal),
  ]);
  if (scan?.signs.released) return undefined;
  const exitCode = failure.cause === "exit_code" && exitCodeOf(pod, container);
  const side = { driver, executor: pod, role: "executor" } as const;
  const logged = exitCode && scan ? explainExit(side, exitCode, scan, redact) : undefined;
  const coded = exitCode ? explainLoss(side, `exit code ${exitCode}`) : undefined;
  const cause = { ...failure, ...logged && !isVague(logged) ? logged : coded ?? logged };
  const kept = keepsExecutors(driver) && !pod.metadata.deletionTimestamp;
  return findingAbout(pod, {
    ...cause,
    origin: "executor",
    suggestion: isVague(cause) && !kept ? KEEP_EXECUTORS : cause.suggestion,
    advice: kept ? { action: "logs", run: runOf(driver), executor: executorId(pod) } : null,
    log_tail: scan ? tailOf(scan, redact) : [],
  });
}

function isVague({ cause }: Cause): boolean {
  return cause === "exit_code" || cause === "exception";
}

export const KEEP_EXECUTORS = "To keep failed executors and their whole logs, set " +
  "spark.kubernetes.executor.deleteOnTermination to false";

/** What stands before an exception's message, which may hold anything. */
const BEFORE_MESSAGE =
  /(?:\w(?:Exception|Error)|\.Throwable|\(TID \d+\)|(?:in thread "[^"]{0,200}"|^Caused by:) [\w.$]+)(?=:)|\bdue to\b|"exception"/;

function tailOf({ tail }: LogScan, redact: Redact): string[] {
  return tail.slice(-TAIL.kept).flatMap((line) => redact(line) ?? []).map((line) => {
    const lead = BEFORE_MESSAGE.exec(line);
    return line.slice(0, Math.min(lead ? lead.index + lead[0].length : Infinity, TAIL.width));
  });
}
