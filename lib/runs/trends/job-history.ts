import { costOf } from "../../analysis/numbers.ts";
import { findSlowdowns } from "../../analysis/trend.ts";
import type { Prices } from "../../analysis/types.ts";
import { summaryFrom } from "../../history/from-history.ts";
import type { History } from "../../history/history.ts";
import type { Histories } from "../../history/histories.ts";
import { type MeasuredRun, oldestFirst, timingOf } from "../../history/queries/jobs.ts";
import { cleanName } from "../../job/run-identity.ts";
import { isError } from "../../model/finding.ts";
import { durationOf } from "../../model/outcome.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { suggest } from "../../support/suggest.ts";
import { timeOf } from "../list/filter.ts";
import type { JobHistory, JobHistoryOptions, PastRun, Slowdown } from "./types.ts";

const DEFAULT_LIMIT = 60;

export async function jobHistory(
  histories: Histories,
  { namespace, name }: { namespace: string; name: string },
  { since, limit = DEFAULT_LIMIT, signal, ...prices }: JobHistoryOptions,
): Promise<JobHistory> {
  const job = cleanName(name);
  const question = { job, since_ms: timeOf(since), limit: limit + 1 };
  const [{ history, answer }] = await histories.require(namespace, "job_runs", question, signal);
  const known = answer.length > 0 ? [job] : await history.ask("job_names", {}, signal);
  if (!known.includes(job)) {
    const message = `The history of namespace ${namespace} has no run of ${job}`;
    throw new SparkOnK8SError("not_found", message + suggest(job, known));
  }
  return {
    namespace,
    name: job,
    from_history: history.source.type,
    ...trendOf(history, answer.slice(0, limit), prices),
    is_cut: answer.length > limit,
  };
}

/** The slowdowns that the runs of the last day still show, for each job that ran then. */
export async function currentSlowdowns(
  histories: Histories,
  namespace: string | null,
  signal?: AbortSignal,
): Promise<Slowdown[]> {
  const replies = await histories.ask(namespace, "slower_jobs", { now_ms: Date.now() }, signal);
  return replies.flatMap(({ history, answer }) =>
    answer.flatMap((runs) => trendOf(history, runs, {}).slowdowns.slice(-1))
  );
}

function trendOf(
  history: History,
  measured: readonly MeasuredRun[],
  prices: Prices,
): Pick<JobHistory, "runs" | "slowdowns"> {
  const ordered = oldestFirst(measured);
  const deploys = ordered.map(({ run }) => run.origin?.deployed_at);
  const firstDeploy = deploys.find(Boolean);
  const runs = ordered.map(({ run, ...usage }, index): PastRun => ({
    ...summaryFrom(history, run),
    duration_seconds: durationOf(run.summary),
    attempts: run.attempts,
    cause: run.summary.status === "Failed" && run.diagnosis?.findings.find(isError)?.cause || null,
    ...usage,
    cost: costOf(usage.core_hours, usage.gib_hours, prices),
    origin: run.origin,
    is_first_of_deploy: run.origin !== null && deploys[index] !== firstDeploy &&
      deploys.indexOf(deploys[index]) === index,
  }));
  const slowdowns = findSlowdowns(ordered.map(timingOf)).map(({ index, before, after }) => {
    const { run } = ordered[index];
    const first = deploys.indexOf(deploys[index]);
    const earlier = deploys.slice(0, index).filter((time) => time === deploys[index]).length;
    return {
      job: run.job,
      run: summaryFrom(history, run),
      before_seconds: before,
      after_seconds: after,
      deploy: run.origin,
      runs_since_deploy: runs[first].is_first_of_deploy ? earlier : null,
    };
  });
  return { runs, slowdowns };
}
