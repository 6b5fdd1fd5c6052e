// Reports and tuning for runs that a cluster or a history has. Load it with `await import()`.
import type { ObservedRun } from "../analysis/run.ts";
import type { Tuning, UsageReport } from "../analysis/types.ts";
import type { Job } from "../job/job.ts";
import type { CallOptions } from "../kube/requests.ts";
import type { Lookup } from "../model/lookup.ts";
import { advise, report, type ReportOptions, type TuneOptions } from "./analyze.ts";
import type { Connections } from "./connections.ts";
import { contentsOf, type JobSpec } from "./job-spec.ts";

export function reportRun(
  run: Lookup,
  options: ReportOptions,
  connections: Connections,
): Promise<UsageReport> {
  return report(() => observe(run, options, connections), options);
}

/** With neither runs nor event logs, it finds the job's recent runs in `namespace`. */
export async function tuneFromRuns(
  spec: JobSpec,
  namespace: string,
  runs: readonly Lookup[],
  options: TuneOptions,
  connections: Connections,
): Promise<Tuning> {
  const { job } = contentsOf(spec);
  if (runs.length > 0 || options.event_logs?.length) {
    const observers = runs.map((run) => () => observe(run, options, connections, job));
    return await advise(spec, observers, options);
  }
  const recent = await connections.call(options, async (_, api, histories) => {
    const { observeRecentRuns } = await import("../runs/inspect/recent.ts");
    return await observeRecentRuns(api, { namespace, name: spec.name }, { ...options, histories });
  }, job);
  return {
    ...await advise(spec, recent.map((run) => () => Promise.resolve(run)), options),
    runs: recent.map(({ id = null, fromHistory = null }) => ({
      app_id: id,
      from_history: fromHistory,
    })),
  };
}

function observe(
  run: Lookup,
  options: CallOptions,
  connections: Connections,
  job?: Job,
): Promise<ObservedRun> {
  return connections.call(options, async (_, api, histories) => {
    const { observeRun } = await import("../runs/inspect/observe.ts");
    return await observeRun(api, run, { ...options, histories });
  }, job);
}
