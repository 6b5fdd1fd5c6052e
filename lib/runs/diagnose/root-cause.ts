import type { V1Pod } from "../../pod/types.ts";
import { runOf } from "../driver.ts";
import type { Cause, Finding } from "../finding.ts";
import { KEEP_EXECUTORS } from "./executor-failure.ts";
import { endingOf, explainExit, explainLoss, signalOf } from "./explain.ts";
import { findingAbout } from "./findings.ts";
import { raiseOverhead } from "./causes/fixes.ts";
import type { LogScan } from "./log-scan.ts";
import type { Redact } from "./redaction.ts";

/** Spark's exit code for too many failed executors. */
const TOO_MANY_FAILURES = 11;
const SIGKILL = 9;

/** Why a driver exited with an error. `seen` is the last executor that was seen to fail. */
export function rootCause(
  driver: V1Pod,
  exit: Finding,
  exitCode: number,
  evidence: { scan: LogScan; redact: Redact; seen?: Finding },
): Finding {
  const { scan, redact, seen } = evidence;
  const text = endingOf(scan, exitCode)?.trace.text ?? "";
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
  const cause = explainExit({ driver, role: "driver" }, exitCode, scan, redact);
  const signalled = cause.cause === "exit_code" && signalOf(exitCode) !== undefined;
  const advice = cause.advice ?? { action: "logs", run: runOf(driver) } as const;
  return findingAbout(driver, {
    ...cause,
    ...signalled && bySignal(driver, exitCode),
    container: exit.container,
    advice,
  });
}

/** The best account of the last executor that failed: its own, or else the driver's. */
export function lostExecutor(driver: V1Pod, scan: LogScan, seen?: Finding): Finding | undefined {
  if (!scan.loss) return seen;
  const logged = explainLoss({ driver }, scan.loss.text);
  const id = /executor (?:with id )?(\d+)/.exec(scan.loss.text)?.[1];
  const sameExecutor = seen?.pod.endsWith(`-exec-${id}`) && seen.cause !== "exit_code";
  if (seen && (!logged || sameExecutor || logged.cause === seen.cause)) return seen;
  return logged ? findingAbout(driver, logged) : unseenExecutor(driver, scan.loss.text);
}

function unseenExecutor(driver: V1Pod, account = ""): Finding {
  const code = /exit code (\d+)/.exec(account)?.[1];
  return findingAbout(driver, {
    code: "container_failed",
    cause: "executor_failed",
    reason: "Error",
    origin: "executor",
    message: `An executor ${code ? `exited with code ${code}` : "failed"}, and its log is gone`,
    setting: "spark_conf",
    suggestion: `A submit that waits keeps the end of that log. ${KEEP_EXECUTORS}`,
  });
}

function bySignal(driver: V1Pod, exitCode: number): Partial<Cause> {
  const message = `The driver ended abruptly with code ${exitCode}, that of signal ${
    signalOf(exitCode)
  }, and not by an exception`;
  const inCode = `Look in the application for a halt or an exit with ${exitCode}`;
  if (signalOf(exitCode) !== SIGKILL) {
    const suggestion = `${inCode}. Otherwise native code crashed, or something signalled the JVM`;
    return { cause: "abrupt_exit", message, suggestion };
  }
  const { setting, suggestion } = raiseOverhead({ driver, role: "driver" });
  return {
    cause: "abrupt_exit",
    message,
    setting,
    suggestion: `${inCode}. Otherwise it was killed, most often for its memory. ${suggestion}`,
  };
}
