// Pauses and resumes a deployed job. A deploy keeps a pause.
import type { Api } from "../kube/api.ts";
import { jobHealth } from "../model/schedule/job-health.ts";
import { readEvidence, saveCronJob, untilUncontested } from "../model/schedule/cron-job.ts";
import { isPaused } from "../model/schedule/schedule-record.ts";
import { dueTimes } from "../plan/steps/pods/controllers.ts";
import { submitWarning } from "../runs/events.ts";
import { isAlwaysOn, type JobPlace, requireCronJob } from "./deployed.ts";
import { handOver } from "./hand-over.ts";
import { retireAllRuns } from "./retire.ts";
import type { PauseOptions, PauseReport } from "./types.ts";

export async function setPaused(
  api: Api,
  place: JobPlace,
  paused: boolean,
  options: PauseOptions,
): Promise<PauseReport> {
  const [before, cronJob] = await untilUncontested(async () => {
    const current = await requireCronJob(api, place, options);
    if (paused ? isPaused(current) : !current.spec.suspend) return [current, current];
    const next = { ...current, spec: { ...current.spec, suspend: paused } };
    const metadata = await handOver(api, current, next, paused ? "person" : undefined, options);
    return [current, await saveCronJob(api, { ...next, metadata }, options)];
  });
  if (!paused && before.spec.suspend && !isPaused(before)) {
    const message = "The job's file has schedule.suspend, so its next deploy suspends it again";
    options.on_event?.(submitWarning("Suspended", message));
  }
  const stopped_runs = paused && isAlwaysOn(cronJob)
    ? await retireAllRuns(api, place, options)
    : [];
  const evidence = await readEvidence(api, cronJob, options);
  return {
    ...place,
    action: before === cronJob ? "unchanged" : paused ? "paused" : "resumed",
    stopped_runs,
    active_runs: evidence.runs.filter(({ isOver }) => !isOver).map(({ summary }) => summary),
    missed_times: jobHealth(evidence).missed_times,
    next_time: dueTimes(cronJob, 1)?.[0] ?? null,
  };
}
