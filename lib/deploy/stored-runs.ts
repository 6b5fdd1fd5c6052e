import type { WithHistories } from "../history/histories.ts";
import type { DeployedAnswer } from "../history/queries/schedules.ts";
import { millis } from "../kube/pod-status.ts";
import type { CallOptions } from "../kube/requests.ts";
import type { PastRuns } from "../model/schedule/due-times.ts";
import { MAX_TIMES } from "../model/schedule/schedule-record.ts";
import type { RunSummary } from "../model/types.ts";
import type { LiveCronJob } from "../pod/types.ts";

export const RECENT_RUNS = 10;

export interface StoredRuns extends PastRuns {
  /** The runs that ended last, oldest first. */
  recent: RunSummary[];
}

export function pastRunsIn({ times, watched }: DeployedAnswer): PastRuns {
  return { runs: times.map(([scheduled_time, status]) => ({ scheduled_time, status })), watched };
}

/** What a history knows of each deployed job, in the order given. */
export async function storedRunsOf(
  namespace: string | null,
  cronJobs: readonly LiveCronJob[],
  { histories, signal }: CallOptions & WithHistories,
): Promise<(StoredRuns | undefined)[]> {
  if (!histories || cronJobs.length === 0) return [];
  const jobs = cronJobs.map(({ metadata: { namespace, name, creationTimestamp } }) => (
    { namespace, name, since_ms: millis(creationTimestamp) ?? 0 }
  ));
  const question = { jobs, recent: RECENT_RUNS, times: MAX_TIMES };
  const found = new Map<string, StoredRuns>();
  for (const { history, answer } of await histories.ask(namespace, "deployed", question, signal)) {
    for (const job of answer) {
      found.set(`${job.namespace}/${job.name}`, {
        ...pastRunsIn(job),
        recent: job.recent.map((run) => ({ ...run, from_history: history.source.type })),
      });
    }
  }
  return jobs.map(({ namespace, name }) => found.get(`${namespace}/${name}`));
}
