// Finds the jobs that someone should look at today.
import type { Histories } from "../history/histories.ts";
import type { Api } from "../kube/api.ts";
import { type CallOptions, unlessForbidden } from "../kube/requests.ts";
import { cannotStart } from "../model/schedule/job-health.ts";
import { wasStoppedOnPurpose } from "../model/outcome.ts";
import type { Run } from "../model/types.ts";
import type { ListedRun } from "../runs/list/list.ts";
import { currentSlowdowns } from "../runs/trends/job-history.ts";
import type { Slowdown } from "../runs/trends/types.ts";
import { listDeployedJobs } from "./deployed.ts";
import type { DeployedJob } from "./types.ts";

/** One reason to look at a job. */
export interface Concern {
  /**
   * `failed` is a failure of the last day that nothing has made good, or the failure of a deployed
   * job's latest run. `stuck` and `missed` are as in {@link JobProblem}. A `broken` job has lost an
   * object or was deployed only in part. A `slower` job has been so for less than a week.
   */
  kind: "failed" | "stuck" | "missed" | "broken" | "slower";
  /** The job's namespace. */
  namespace: string;
  /** The job's name. */
  job: string;
  /** The latest run that shows it, if there is one. */
  run: Run | null;
  /** How many of the listed runs show it. */
  runs: number;
  /** The cause of a failure, or Kubernetes' word for why a run waits. */
  cause: string | null;
  /** The scheduled time that it is about, if any. */
  scheduled_time: string | null;
  /** For `slower`, since when and by how much. */
  slowdown: Slowdown | null;
}

const DAY_MS = 86_400_000;
const ORDER: readonly Concern["kind"][] = ["failed", "stuck", "missed", "broken", "slower"];
const NO_DETAILS = { run: null, runs: 0, cause: null, scheduled_time: null, slowdown: null };

/** One concern of each kind for each job, the most pressing first. `runs` are oldest first. */
export async function findConcerns(
  api: Api,
  namespace: string | null,
  runs: readonly ListedRun[],
  options: CallOptions & { histories: Histories },
): Promise<Concern[]> {
  const [deployed = [], slowdowns] = await Promise.all([
    unlessForbidden(listDeployedJobs(api, namespace, options)),
    currentSlowdowns(options.histories, namespace, options.signal),
  ]);
  const byJob = Map.groupBy(runs, ({ namespace, job }) => `${namespace}/${job}`);
  const all = [
    ...[...byJob.values()].flatMap(ofRuns),
    ...deployed.flatMap((job) => ofDeployed(job, byJob.get(`${job.namespace}/${job.name}`) ?? [])),
    ...slowdowns.map((slowdown): Concern => {
      const { job, run } = slowdown;
      return { ...NO_DETAILS, kind: "slower", namespace: run.namespace, job, run, slowdown };
    }),
  ];
  const alike = Map.groupBy(all, ({ kind, namespace, job }) => [kind, namespace, job].join("/"));
  return Array.from(alike.values(), ([first]) => first)
    .sort((left, right) => ORDER.indexOf(left.kind) - ORDER.indexOf(right.kind));
}

function ofRuns(runs: readonly ListedRun[]): Concern[] {
  const now = Date.now();
  const lastSuccess = runs.findLastIndex(({ status }) => status === "Succeeded");
  const latestAttempts = new Map(runs.map((run) => [run.attempt_of ?? run.app_id, run]));
  const failed = runs.filter((run, index) =>
    run.status === "Failed" && !wasStoppedOnPurpose(run, run.cause) && run.made_good_by === null &&
    latestAttempts.get(run.attempt_of ?? run.app_id) === run &&
    now - Date.parse(run.finished_at ?? run.created_at) < DAY_MS &&
    // A success for one date of a backfill does not make good another date.
    (index > lastSuccess || run.key !== null)
  );
  const stuck = runs.filter((summary) =>
    summary.reason !== "WaitingToRetry" && cannotStart({ summary, attempts: [] }, now)
  );
  return ([["failed", failed], ["stuck", stuck]] as const).flatMap(([kind, found]) => {
    const run = found.at(-1);
    if (!run) return [];
    const { namespace, job, scheduled_time, cause_message, reason } = run;
    const cause = cause_message ?? reason;
    return { ...NO_DETAILS, kind, namespace, job, run, runs: found.length, cause, scheduled_time };
  });
}

function ofDeployed(deployed: DeployedJob, runs: readonly ListedRun[]): Concern[] {
  const { namespace, name: job, state, problem } = deployed;
  const about = { ...NO_DETAILS, namespace, job };
  if (state === "broken" || state === "incomplete") return [{ ...about, kind: "broken" }];
  if (!problem) return [];
  const { kind, scheduled_time } = problem;
  const run = problem.run ?? (kind === "failed" ? deployed.last_run : null);
  const listed = runs.findLast((it) => (it.attempt_of ?? it.app_id) === run?.app_id);
  if (run && wasStoppedOnPurpose(run, listed?.cause)) return [];
  const cause = listed?.cause_message ?? run?.reason ?? null;
  return [{ ...about, kind, run, runs: run ? 1 : 0, cause, scheduled_time }];
}
