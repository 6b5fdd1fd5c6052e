import type { LimitFunction } from "p-limit";
import { newRunId } from "../../job/run-identity.ts";
import { buildRun } from "../../plan/build.ts";
import type { LivePod } from "../../pod/types.ts";
import { asRunError } from "../../support/abort.ts";
import { identityOf, isJob, runOf } from "../../model/driver.ts";
import { isFinal } from "../../model/outcome.ts";
import { checkResultFile, waitForResult, withoutResult } from "../result/result.ts";
import { summarizeRoot } from "../../model/root.ts";
import { waitForAttempts } from "../wait/attempts.ts";
import { emptyReport, reportOnRecord } from "../wait/ending.ts";
import type { RunReport, WaitOptions } from "../wait/types.ts";
import { waitForDriver } from "../wait/wait.ts";
import { askAdmission } from "../create/dry-run.ts";
import { RunConflict } from "../keys/run-key.ts";
import { Submission } from "./submission.ts";
import type { SubmitReport, SubmitRequest } from "../create/types.ts";
/** Submits a job, and waits if its settings say so. A failure is part of the report. */
export async function submitJob(
  request: SubmitRequest,
  limit: LimitFunction,
  alwaysWait = false,
): Promise<SubmitReport> {
  const { api, valid: { job, preview }, options } = request;
  const submission = new Submission(request);
  const { context, server } = api;
  const soFar = (): SubmitReport => ({
    ...emptyReport(preview.namespace),
    run: submission.driver
      ? runOf(submission.driver)
      : submission.record
      ? identityOf(submission.record.summary)
      : null,
    ...{ context, server, submission_phase: submission.phase, attached: submission.attached },
    ...{ dry_run: options.dry_run !== undefined, conflicting_run: null },
  });
  const { result_file: file } = options;
  try {
    if (file) await checkResultFile(api, preview.namespace, file, options);
    await limit(() =>
      options.dry_run
        ? askAdmission(api, buildRun(job, newRunId(job.name)), options)
        : submission.create()
    );
  } catch (cause) {
    const conflicting_run = cause instanceof RunConflict ? cause.run : null;
    return { ...soFar(), conflicting_run, error: asRunError(cause, options.signal) };
  }
  const { driver, record, attached } = submission;
  if (options.dry_run) return soFar();
  if (record && !isFinal(record.summary)) return { ...soFar(), ...reportOnRecord(record) };
  const run = soFar().run!;
  await options.on_event?.({ type: "submitted", run, attached, context, server });
  const { status, reason } = driver ? summarizeRoot(driver) : record!.summary;
  if (status === "Failed") {
    const message = `That run has already failed (${reason})`;
    options.on_event?.({
      type: "warning",
      state: "ended",
      run,
      reason: "AlreadyFailed",
      message,
      advice: { action: "rerun", rerun: "failed" },
    });
  }
  const { app_waiter = "no_wait", startup_timeout } = job.settings;
  if (app_waiter === "no_wait" && !alwaysWait) return soFar();
  if (!driver) {
    const message = "Its driver pod is gone, and the log with it";
    if (app_waiter === "log") {
      options.on_event?.({ type: "warning", state: "ended", run, reason: "PodGone", message });
    }
    const report = reportOnRecord(record!);
    return { ...soFar(), ...file ? withoutResult(report, file) : report };
  }
  const waiting = { ...options, startup_timeout, logs: app_waiter === "log" };
  const onAbort = options.on_abort ?? "detach";
  const waitFor = (pod: LivePod, own: WaitOptions): Promise<RunReport> => {
    const wait = (signal = own.signal): Promise<RunReport> =>
      waitForDriver(api, pod, { ...own, signal }, onAbort);
    return file ? waitForResult(api, pod, file, own, wait) : wait();
  };
  const report = isJob(driver)
    ? await waitForAttempts(api, driver, waiting, waitFor, onAbort)
    : await waitFor(driver, waiting);
  const unsaved = file && (report as SubmitReport).result_rows === undefined;
  return { ...soFar(), ...unsaved ? withoutResult(report, file) : report };
}
