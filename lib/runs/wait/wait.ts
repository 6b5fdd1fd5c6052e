import { type Api, ApiError } from "../../kube/api.ts";
import { cleanUpRetries, unlessForbidden } from "../../kube/requests.ts";
import type { LivePod } from "../../pod/types.ts";
import { asRunError, failureText, within } from "../../support/abort.ts";
import { hasStarted, liveSidecars, runOf } from "../../model/driver.ts";
import { deleteOrphans } from "../../model/executors.ts";
import { findRun, type FoundRun } from "../../model/find.ts";
import { type Finding, isError } from "../../model/finding.ts";
import { recordEnd, type RunEnd } from "../../model/key-record.ts";
import type { RunSelector } from "../../model/types.ts";
import { waitForAttempts } from "./attempts.ts";
import { WaitContext } from "./context.ts";
import { endRun, leftAlone, type OnAbort } from "./give-up.ts";
import { LogRelay } from "./log-relay.ts";
import { followRun } from "./machine.ts";
import { emptyReport, reportOn, reportOnRecord } from "./ending.ts";
import type { RunReport, WaitOptions } from "./types.ts";

/** Waits for a run, and never stops it. */
export async function waitForRun(
  api: Api,
  selector: RunSelector,
  options: WaitOptions,
): Promise<RunReport> {
  const signal = within(options.timeout && options.timeout * 1000, options.signal);
  let found: FoundRun;
  try {
    found = await findRun(api, selector, { ...options, signal });
  } catch (cause) {
    const report = { ...emptyReport(selector.namespace), error: asRunError(cause, signal) };
    const unknown = cause instanceof ApiError && cause.transient;
    return unknown ? { ...report, ending: "unknown", status: "Unknown" } : report;
  }
  if (found.whole) {
    const waitFor = (pod: LivePod, own: WaitOptions): Promise<RunReport> =>
      waitForDriver(api, pod, own);
    return await waitForAttempts(api, found.whole.job, options, waitFor);
  }
  return found.driver
    ? await waitForDriver(api, found.driver, options)
    : reportOnRecord(found.record);
}

/** With `onAbort` the caller is the run's submitter, who ends a run that it gives up on. */
export async function waitForDriver(
  api: Api,
  driver: LivePod,
  options: WaitOptions,
  onAbort?: OnAbort,
): Promise<RunReport> {
  const wait = new WaitContext(api, driver, options);
  const signal = within(options.timeout && options.timeout * 1000, options.signal);
  using log = new LogRelay(wait);
  const conclusion = await followRun(wait, signal, (pod) => hasStarted(pod) && log.start());
  if (conclusion.kind === "ended") await log.drain(signal);
  else log[Symbol.dispose]();
  const report = await reportOn(wait, conclusion);
  switch (conclusion.kind) {
    case "ended":
      await cleanUp(wait, { outcome: conclusion.outcome, findings: report.findings });
      return report;
    case "vanished":
      return report;
    case "stalled":
    case "startup_timeout":
      if (onAbort) return await giveUp(wait, report, "kill", report.findings.find(isError));
      break;
    case "aborted":
    case "lingering":
      if (onAbort && onAbort !== "detach") return await giveUp(wait, report, onAbort);
  }
  return leftAlone(report);
}

/** Records the end of a keyed run, removes orphaned executors, and warns of what is left. */
async function cleanUp({ api, pod, options, say }: WaitContext, end: RunEnd): Promise<void> {
  const run = runOf(pod);
  const retries = cleanUpRetries(options);
  const attempt = (reason: string, what: string, work: Promise<unknown>): Promise<unknown> =>
    work.catch((error: unknown) =>
      say("warning", { reason, message: `Cannot ${what}: ${failureText(error)}` })
    );
  const deleted = pod.metadata.deletionTimestamp !== undefined;
  await Promise.all([
    attempt(
      "NotRecorded",
      "record the outcome",
      recordEnd(api, pod, end, { ...options, signal: retries.signal }),
    ),
    hasStarted(pod) && !deleted &&
    attempt(
      "OrphansLeft",
      "remove leftover executors",
      unlessForbidden(deleteOrphans(api, pod, retries)),
    ),
  ]);
  if (end.outcome.status === "Succeeded") {
    end.findings.forEach((finding) => say("warning", finding));
  }
  const sidecars = liveSidecars(pod);
  if (sidecars.length === 0 || deleted) return;
  const message = `The sidecar ${sidecars.join(", ")} keeps the pod running`;
  say("warning", { reason: "SidecarRunning", message, advice: { action: "kill", run } });
}

async function giveUp(
  wait: WaitContext,
  report: RunReport,
  how: "kill" | "delete",
  cause?: Finding,
): Promise<RunReport> {
  const ended = await endRun(wait.api, wait.pod, report, how, { ...wait.options, cause });
  if (ended.stopped === "killed" && cause) {
    await cleanUp(wait, { outcome: { status: "Failed", reason: "Killed" }, findings: [cause] });
  }
  return ended;
}
