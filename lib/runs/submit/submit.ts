import type { LimitFunction } from "p-limit";
import { newRunId } from "../../job/run-identity.ts";
import { buildRun } from "../../plan/build.ts";
import { asRunError } from "../../support/abort.ts";
import type { Advice } from "../../support/errors.ts";
import { identityOf } from "../../model/driver.ts";
import { isFinal } from "../../model/outcome.ts";
import { checkResultFile, requireResult, waitForResult } from "../result/result.ts";
import { emptyReport } from "../wait/ending.ts";
import { waitForEnd } from "../wait/wait.ts";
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
    run: submission.run ? identityOf(submission.run.summary) : null,
    ...{ context, server, submission_phase: submission.phase, attached: submission.attached },
    ...{ dry_run: options.dry_run !== undefined, conflicting_run: null },
  });
  const { result_file: file } = options;
  try {
    if (file) await checkResultFile(api, preview.namespace, file, options);
    await limit(async () =>
      options.dry_run
        ? await askAdmission(
          api,
          buildRun((await request.built()).job, newRunId(job.name)),
          options,
        )
        : await submission.create()
    );
  } catch (cause) {
    const conflicting_run = cause instanceof RunConflict ? cause.run : null;
    return { ...soFar(), conflicting_run, error: asRunError(cause, options.signal) };
  }
  const { run: submitted, attached } = submission;
  if (!submitted) return soFar();
  const { summary, isOver, driver, retries } = submitted;
  // Nobody knows how this run ended, which is an error even for a submit that does not wait.
  if (isOver && !isFinal(summary)) {
    return { ...soFar(), ...await waitForEnd(api, submitted, options) };
  }
  const run = identityOf(summary);
  const warn = (reason: string, message: string, advice?: Advice): unknown =>
    options.on_event?.({ type: "warning", state: "ended", run, reason, message, advice });
  await options.on_event?.({ type: "submitted", run, attached, context, server });
  if (summary.status === "Failed") {
    const message = `That run has already failed (${summary.reason})`;
    warn("AlreadyFailed", message, { action: "rerun", rerun: "failed" });
  }
  const { app_waiter = "no_wait", startup_timeout } = job.settings;
  if (app_waiter === "no_wait" && !alwaysWait) return soFar();
  const logs = app_waiter === "log";
  if (logs && !driver && !retries) warn("PodGone", "Its driver pod is gone, and the log with it");
  const report = await waitForEnd(api, submitted, { ...options, startup_timeout, logs }, {
    onAbort: options.on_abort ?? "detach",
    alongside: file ? (pod, wait) => waitForResult(api, pod, file, options, wait) : undefined,
  });
  return { ...soFar(), ...file ? requireResult(report, file) : report };
}
