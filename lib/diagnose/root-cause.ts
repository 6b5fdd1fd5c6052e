import type { LivePod, V1Pod } from "../pod/types.ts";
import { runOf } from "../model/driver.ts";
import { keepsExecutors } from "../model/executors.ts";
import type { Cause, Finding } from "../model/finding.ts";
import { NOT_FOR_MEMORY } from "./causes/losses.ts";
import { KEEP_EXECUTORS } from "./executor-failure.ts";
import { explainExit, explainLoss, fatalExceptionOf, signalOf } from "./explain.ts";
import { findingAbout } from "./findings.ts";
import { mostTelling } from "./first-failure.ts";
import { type LogScan, lostExecutorId } from "./log-scan.ts";
import type { Redact } from "./redaction.ts";

/** Spark's exit code for too many failed executors. */
const TOO_MANY_FAILURES = 11;
const SIGKILL = 9;

/** Why a driver exited with an error. `seen` is about an executor that was seen to fail. */
export function rootCause(
  driver: LivePod,
  exit: Finding,
  exitCode: number,
  evidence: { scan: LogScan; redact: Redact; seen?: Finding; executor?: V1Pod },
): Finding {
  const { scan, redact, seen, executor } = evidence;
  const text = fatalExceptionOf(scan, exitCode)?.text ?? "";
  const lost = lostExecutor(driver, scan, seen);
  const because = (effect: string): Finding => {
    const finding = lost ?? unseenExecutor(driver);
    const cause = finding.cause === "exit_code" ? "executor_failed" : finding.cause;
    return { ...finding, cause, severity: "error", message: `${finding.message}. ${effect}` };
  };
  if (scan.signs.tooManyFailures || (exitCode === TOO_MANY_FAILURES && lost)) {
    return because(`Executors kept failing, so the driver gave up with code ${exitCode}`);
  }
  if (text.includes("ExecutorLostFailure")) {
    return because("A task lost its executor too often, so the job failed");
  }
  if (text.includes("FetchFailedException") && lost) {
    return because("Its shuffle data could not be fetched, so the job failed");
  }
  const cause = explainExit({ driver, executor, role: "driver" }, exitCode, scan, redact);
  const signalled = cause.cause === "exit_code" && signalOf(exitCode) !== undefined;
  const advice = cause.advice ?? { action: "logs", run: runOf(driver) } as const;
  return findingAbout(driver, {
    ...cause,
    ...signalled && bySignal(exitCode),
    container: exit.container,
    advice,
  });
}

/** The best account of why executors have been failing: that of one of them, or the driver's. */
export function lostExecutor(driver: LivePod, scan: LogScan, seen?: Finding): Finding | undefined {
  const accounts = scan.losses.map(({ text }) => {
    const cause = explainLoss({ driver }, text);
    const finding = cause ? findingAbout(driver, cause) : unseenExecutor(driver, text);
    return { finding, isSeen: seen?.pod.endsWith(`-exec-${lostExecutorId(text)}`) };
  });
  const logged = mostTelling(accounts.map(({ finding }) => finding));
  if (!seen || !logged) return seen ?? logged;
  if (logged.cause === "executor_failed" || logged.cause === seen.cause) return seen;
  // What was seen may be of an executor that failed long before, and had no bearing on these.
  const isCurrent = scan.signs.tooManyFailures || accounts.some(({ isSeen }) => isSeen);
  return isCurrent ? mostTelling([seen, logged]) : logged;
}

function unseenExecutor(driver: LivePod, account = ""): Finding {
  const code = /exit code (\d+)/.exec(account)?.[1];
  const failed = `An executor ${code ? `exited with code ${code}` : "failed"}`;
  const kept = keepsExecutors(driver);
  return findingAbout(driver, {
    cause: "executor_failed",
    reason: "Error",
    origin: "executor",
    message: kept ? failed : `${failed}, and its log is gone`,
    setting: kept ? null : "spark_conf",
    suggestion: kept
      ? "The job keeps its executors, so their logs say why for as long as their pods are there"
      : `A submit that waits keeps the end of that log. ${KEEP_EXECUTORS}`,
  });
}

function bySignal(exitCode: number): Partial<Cause> {
  const signal = signalOf(exitCode);
  return {
    cause: "abrupt_exit",
    message: `The driver ended abruptly with code ${exitCode}, that of signal ${signal}, and not ` +
      "by an exception",
    suggestion: signal === SIGKILL
      ? NOT_FOR_MEMORY
      : `Look in the application for a halt or an exit with ${exitCode}. Otherwise native code ` +
        "crashed, or something signalled the JVM",
  };
}
