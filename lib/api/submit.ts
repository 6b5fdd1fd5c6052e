import { scheduledParamsOf } from "../job/scheduled-params.ts";
import { budgetError, type BudgetLimits, checkBudget } from "../plan/budget.ts";
import { buildRun } from "../plan/build.ts";
import type { SubmitOptions, SubmitReport, SubmitRequest, ValidJob } from "../runs/create/types.ts";
import { type EventHandler, submitWarning } from "../runs/events.ts";
import { asRunError } from "../support/abort.ts";
import { describeProblem, type Problem, SparkOnK8SError } from "../support/errors.ts";
import type { Connections } from "./connections.ts";
import { orThrow } from "./errors.ts";
import { HandlerGuard } from "./events.ts";
import { Images } from "./images.ts";
import { checkSubmitOptions, forResultFile, type SharedOptions } from "./submit-options.ts";

const DEFAULT_MAX_RUNNING = 4;

export function checkBudgetOf(
  { job, preview }: ValidJob,
  limits?: BudgetLimits,
): SparkOnK8SError | undefined {
  return limits && budgetError(checkBudget(preview.capacity, limits), job.place([]).file);
}

/** Submits one job, and throws unless all went well. */
export async function submitOne(
  valid: ValidJob,
  options: SubmitOptions,
  connections: Connections,
): Promise<SubmitReport> {
  const overBudget = checkBudgetOf(valid, options.budget);
  if (overBudget) throw overBudget;
  const [report] = await submitEach([{ valid, on_event: options.on_event }], options, connections)
    .catch((error: unknown) => Promise.reject(asRunError(error, options.signal)));
  if (!report) throw whyNotSubmitted(options.signal);
  return orThrow(report);
}

/**
 * Connects to every job's cluster before it creates anything. A run that fails has its error in its
 * report, and a job that was not submitted has no report.
 */
export async function submitEach(
  jobs: readonly { valid: ValidJob; on_event?: EventHandler }[],
  given: SharedOptions,
  connections: Connections,
): Promise<(SubmitReport | null)[]> {
  const { signal, each, dry_run } = given;
  const valids = jobs.map(({ valid }) => forResultFile(asSubmitted(valid), given));
  const detached = valids.every(({ job }) => job.settings.app_waiter === "no_wait");
  const usual = given.stop_on_failure ? 1 : each && !detached ? DEFAULT_MAX_RUNNING : undefined;
  const max_running = given.max_running ?? usual;
  const options = { ...given, max_running, on_event: undefined };
  checkSubmitOptions(valids, options);
  const guards = jobs.map(({ on_event }) => new HandlerGuard({ signal, on_event }));
  const warned = new Set<string>();
  const images = new Images(connections);
  const requests: SubmitRequest[] = [];
  for (const [index, valid] of valids.entries()) {
    for (const message of warningsOf(valid, max_running !== undefined).map(describeProblem)) {
      if (!(each && warned.has(message))) guards[index].on_event(submitWarning("Setting", message));
      warned.add(message);
    }
    const backfill = each && {
      param: each.param,
      run_key: given.run_key,
      profiles: [given.profile ?? []].flat(),
      given: { ...given.params, [each.param]: valid.job.params[each.param].value },
    };
    const rerun = given.rerun ?? (each && "failed");
    const own = { ...options, rerun, ...guards[index].options };
    requests.push({
      api: await connections.to(valid.job, signal),
      histories: await connections.histories(valid.job, signal),
      valid,
      backfill,
      options: own,
      built: () => images.ready(valid, own),
    });
  }
  const { submitJobs } = await import("./cluster.ts");
  const reports = await submitJobs(requests, {
    ...options,
    max_running: dry_run ? undefined : max_running,
  });
  return await Promise.all(
    guards.map((guard, index) => reports[index] ? guard.settle(reports[index]) : null),
  );
}

/** Outside a scheduled run, a param with `from_schedule` needs a value or a default. */
export function asSubmitted(valid: ValidJob): ValidJob {
  const job = scheduledParamsOf(valid.job) && valid.job.forSubmit?.();
  return job ? { job, preview: buildRun(job) } : valid;
}

export function whyNotSubmitted(signal?: AbortSignal): SparkOnK8SError {
  return signal?.aborted
    ? asRunError(signal.reason, signal)
    : new SparkOnK8SError("operation_error", "not submitted: earlier runs may still be alive");
}

function warningsOf({ job, preview }: ValidJob, waits: boolean): readonly Problem[] {
  const { app_waiter = "no_wait", startup_timeout } = job.settings;
  if (waits || app_waiter !== "no_wait" || !startup_timeout) return preview.warnings;
  return [...preview.warnings, {
    ...job.place(["startup_timeout"]),
    message: "has no effect, as this submit does not wait",
  }];
}
