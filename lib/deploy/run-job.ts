// Runs a scheduled job for one time, or for each time that it has missed.
import type { WithHistories } from "../history/histories.ts";
import type { Api } from "../kube/api.ts";
import { identityOf } from "../model/driver.ts";
import { jobHealth } from "../model/schedule/job-health.ts";
import { noteTimes, readEvidence } from "../model/schedule/cron-job.ts";
import type { LiveCronJob } from "../pod/types.ts";
import { submitWarning } from "../runs/events.ts";
import { emptyReport } from "../runs/wait/ending.ts";
import { waitForEnd } from "../runs/wait/wait.ts";
import { asRunError, within } from "../support/abort.ts";
import { joinErrors, SparkOnK8SError } from "../support/errors.ts";
import { isAlwaysOn, type JobPlace, requireCronJob } from "./deployed.ts";
import { missingObjects } from "./missing.ts";
import { type RunRequest, startRun } from "./run-now.ts";
import { readRunTime } from "./run-time.ts";
import { storedRunsOf } from "./stored-runs.ts";
import type { JobRunReport, RunJobOptions } from "./types.ts";

type Options = RunJobOptions & WithHistories;

export async function runJob(api: Api, place: JobPlace, options: Options): Promise<JobRunReport> {
  const { at, rerun, wait, logs } = options;
  const cronJob = await requireRunnable(api, place, options);
  const ms = at === undefined ? Date.now() : readRunTime(at, cronJob);
  const accepts = rerun || at === undefined ? "any" : "unfinished";
  const [past] = await storedRunsOf(place.namespace, [cronJob], options);
  const report = await runFor(api, { place, ms, accepts, past, queues: !!(wait || logs) }, options);
  if (!report) throw new TypeError("Only a missed time can be passed over");
  return report;
}

/** Each run ends before the next starts. A failed run does not stop the others. */
export async function* runMissed(
  api: Api,
  place: JobPlace,
  options: Options,
): AsyncGenerator<JobRunReport> {
  const cronJob = await requireRunnable(api, place, options);
  const [past] = await storedRunsOf(place.namespace, [cronJob], options);
  const evidence = { ...await readEvidence(api, cronJob, options), past };
  const { missed_times, unknown_until } = jobHealth(evidence);
  if (unknown_until) {
    const message = `The cluster cannot tell whether every time up to ${unknown_until} ran, ` +
      "because it keeps only the latest runs. Only times that are known to be missed will run";
    options.on_event?.(submitWarning("UnknownTimes", message));
  }
  if (missed_times.length > 0) await noteTimes(api, place, { ...options, past });
  const errors: SparkOnK8SError[] = [];
  for (const ms of missed_times.map(Date.parse)) {
    const report = await runFor(api, { place, ms, accepts: "missed", past, queues: true }, options);
    if (!report) continue;
    yield report;
    if (report.error) errors.push(report.error);
    // The next run would only wait behind one that has not ended.
    if (report.status !== "Succeeded" && report.status !== "Failed") break;
  }
  if (errors.length > 0) throw joinErrors(errors);
}

async function runFor(
  api: Api,
  request: RunRequest,
  options: Options,
): Promise<JobRunReport | undefined> {
  const signal = within(options.timeout && options.timeout * 1000, options.signal);
  const began = performance.now();
  const started = await startRun(api, request, { ...options, signal })
    .catch((error: unknown) => Promise.reject(asRunError(error, signal)));
  if (!started) return undefined;
  const { attached, scheduled_time, run: { summary } } = started;
  const [run, { context, server }] = [identityOf(summary), api];
  options.on_event?.({ type: "submitted", run, attached, context, server });
  const timeout = options.timeout &&
    Math.max(options.timeout - (performance.now() - began) / 1000, 0.001);
  const report = request.queues
    ? await waitForEnd(api, started.run, { ...options, timeout })
    : { ...emptyReport(run.namespace), run };
  return { ...report, name: request.place.name, scheduled_time, params: summary.params, attached };
}

async function requireRunnable(api: Api, place: JobPlace, options: Options): Promise<LiveCronJob> {
  const cronJob = await requireCronJob(api, place, options);
  if (isAlwaysOn(cronJob)) {
    const message = `Job ${place.name} is always on, so it has no scheduled times to run`;
    throw new SparkOnK8SError("operation_error", message);
  }
  const [missing] = await missingObjects(api, place.namespace, [cronJob], options);
  if (missing.length === 0) return cronJob;
  const message = `Job ${place.name} cannot run without its ${missing.join(" and ")}; ` +
    "deploy it again";
  throw new SparkOnK8SError("operation_error", message);
}
