// The one wait for a run. It follows each attempt's driver, and between attempts the run itself.
import type { WithHistories } from "../../history/histories.ts";
import { withKnownOutcome } from "../../history/recall.ts";
import { type Api, ApiError } from "../../kube/api.ts";
import { cleanUpRetries } from "../../kube/requests.ts";
import type { LivePod } from "../../pod/types.ts";
import { anySignal, asRunError, within } from "../../support/abort.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { tryRecordOutcome } from "../../model/key-record.ts";
import { findRun } from "../../model/lookup.ts";
import type { SparkRun } from "../../model/run.ts";
import type { RunSelector } from "../../model/types.ts";
import { waitForAttempt } from "./attempt.ts";
import { type EndingDetail, WaitContext } from "./context.ts";
import { emptyReport, reportWithoutPod, withNote } from "./ending.ts";
import { giveUp, type OnAbort } from "./give-up.ts";
import { isLastAttempt, nextAttempt, type RunWait } from "./next-attempt.ts";
import type { KnownRunReport, RunReport, WaitOptions } from "./types.ts";

/** What a submit adds to its wait. Only a submitter ends a run that it gives up on. */
interface Submitter {
  onAbort: OnAbort;
  /** Works alongside the wait for one attempt, which it can stop through the signal. */
  alongside?(
    driver: LivePod,
    wait: (signal?: AbortSignal) => Promise<KnownRunReport>,
  ): Promise<KnownRunReport>;
}

/** Finds a run and waits for it, and never stops it. */
export async function waitForRun(
  api: Api,
  selector: RunSelector,
  options: WaitOptions & WithHistories,
): Promise<RunReport> {
  const signal = within(options.timeout && options.timeout * 1000, options.signal);
  let run: SparkRun;
  try {
    const finding = { ...options, signal };
    run = await withKnownOutcome(api, await findRun(api, selector, finding), finding);
  } catch (cause) {
    const report = { ...emptyReport(selector.namespace), error: asRunError(cause, signal) };
    const unknown = cause instanceof ApiError && cause.transient;
    return unknown ? { ...report, ending: "unknown", status: "Unknown" } : report;
  }
  return await waitForEnd(api, run, options);
}

export async function waitForEnd(
  api: Api,
  run: SparkRun,
  options: WaitOptions,
  { onAbort, alongside = (_, wait) => wait() }: Partial<Submitter> = {},
): Promise<KnownRunReport> {
  const signal = within(options.timeout && options.timeout * 1000, options.signal);
  const context = new WaitContext(api, run.summary, options);
  const wait: RunWait = { context, run, reports: [], findings: run.retries ? [] : run.findings };
  let report: KnownRunReport;
  do {
    const next = await nextAttempt(wait, signal);
    if (!("driver" in next)) {
      report = await reportOnRun(wait, next, onAbort);
      break;
    }
    report = await alongside(next.driver, (stop) => {
      const own = { ...options, signal: anySignal(stop, options.signal) };
      return waitForAttempt(api, next.driver, own, anySignal(stop, signal), onAbort);
    });
    wait.reports.push(report);
  } while (run.retries && goesOnAfter(report));
  return run.retries ? await withAttempts(wait, report) : report;
}

/** Whether an attempt has ended in such a way that Kubernetes goes on with its run. */
function goesOnAfter(
  { status, ending, stopped, reason, exit_code, pod_phase }: RunReport,
): boolean {
  const hasEnded = status === "Succeeded" || status === "Failed" || ending === "vanished";
  // A sidecar that a webhook added keeps the pod, and so the run, from ending.
  const isHeld = exit_code !== null && pod_phase === "Running" &&
    !/^(?:Evicted|Deleted|Killed|DeadlineExceeded)$/.test(reason ?? "");
  return hasEnded && !stopped && !isHeld;
}

/** The report on a run that has no further attempt to follow. */
async function reportOnRun(
  wait: RunWait,
  detail: EndingDetail,
  onAbort?: OnAbort,
): Promise<KnownRunReport> {
  const { context, run, reports } = wait;
  const last = reports.at(-1);
  if (!last || !speaksForTheRun(last, wait, detail)) {
    const report = reportWithoutPod(run.summary, wait.findings, detail, context.options);
    return await giveUp(context, run, report, detail, onAbort);
  }
  if (run.killTarget) return last;
  const note = run.retries?.isComplete
    ? "The driver exited 0 as it was stopped, so Kubernetes takes the run for complete"
    : `That was attempt ${reports.length} of run ${run.summary.app_id}, and the last`;
  return last.status === "Succeeded" ? last : withNote(last, note);
}

/** Whether no attempt can have come and gone unseen after this one. */
function speaksForTheRun(last: RunReport, wait: RunWait, detail: EndingDetail): boolean {
  if (last.status === "Succeeded") return true;
  if (detail.kind === "ended") {
    const { status, reason } = detail.outcome;
    if (wait.run.killTarget) return last.reason === reason;
    return last.exit_code === 0 || (status === "Failed" && last.status === "Failed");
  }
  // A short ttl_after_finished removes the run as it ends.
  return detail.kind === "vanished" && isLastAttempt(wait);
}

/** Makes the report one on the run with all its attempts, and records the run's outcome. */
async function withAttempts(
  { context: { api, options, run }, run: { summary, keyId }, reports }: RunWait,
  report: KnownRunReport,
): Promise<KnownRunReport> {
  const { status, reason, findings, error } = report;
  if (status && report.stopped !== "deleted") {
    const finished_at = summary.finished_at ?? new Date().toISOString();
    const ended = { keyId, findings, summary: { ...summary, status, reason, finished_at } };
    await tryRecordOutcome(api, ended, { ...options, signal: cleanUpRetries(options).signal });
  }
  // A wait for one attempt would miss the next.
  const advice = error?.advice.map((each) => each.action === "wait" ? { ...each, run } : each);
  const restated = error &&
    new SparkOnK8SError(error.code, error.problems, { cause: error.cause, advice });
  return { ...report, run, attempts: reports.map(({ run }) => run), error: restated };
}
