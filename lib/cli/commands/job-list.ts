import { type DeployedJob, type Problem, type RunSummary, SparkOnK8SError } from "../../api/mod.ts";
import {
  describeJobProblem,
  describeOrigin,
  paramPairs,
  someTimes,
  timeBetween,
  withReason,
} from "../../display/format.ts";
import { historyName } from "../../display/trends.ts";
import { shorten } from "../../support/text.ts";
import { table } from "../output/style.ts";
import type { Result } from "../output/terminal.ts";
import { defineCommand } from "../parsing/command.ts";
import { clientFor, noteEmpty, READING_FLAGS, withFields } from "./cluster-flags.ts";
import * as flag from "../parsing/flags.ts";

const HEADINGS = ["NAMESPACE", "JOB", "SCHEDULE", "NOW", "LAST", "NEXT", "MISSED", "FROM"];

export const jobList = defineCommand({
  brief: "List deployed jobs, with the last outcome, the next time and the missed times of each",
  description:
    "Lists deployed jobs, with the last outcome, the next time and the missed times of each.\n" +
    "The times of a pause are listed as missed, but do not make --check fail.",
  examples: ["spark-on-k8s job list -n spark", "spark-on-k8s job list -A --check"],
  operation: "job_list",
  flags: {
    ...READING_FLAGS,
    all_namespaces: flag.toggle("List the jobs of every namespace"),
    check: flag.toggle("Exit 1 if a job's latest run failed, is stuck or was missed"),
  },
  async run(terminal, flags): Promise<Result> {
    using client = clientFor(terminal, flags);
    const { all_namespaces, check } = flags;
    const namespace = all_namespaces ? null : client.namespace;
    return await withFields({ namespace, items: null }, async () => {
      const items = await client.listDeployed({ all_namespaces, signal: terminal.signal });
      const shown = [HEADINGS, ...items.map(jobRow)].map((row) =>
        row.slice(all_namespaces ? 0 : 1)
      );
      if (items.length > 0) terminal.print(table(shown, { heading: terminal.style.bold }));
      else await noteEmpty(terminal, client, namespace, "No job is deployed");
      const source = items.map(({ last_run }) => last_run?.from_history).find(Boolean);
      if (source) {
        terminal.note(`The runs that Kubernetes has removed are from ${historyName(source)}`);
      }
      const nameOf = ({ name, namespace }: DeployedJob): string =>
        all_namespaces ? `${name} in namespace ${namespace}` : name;
      const problemsOf = (job: DeployedJob): Problem[] =>
        troublesOf(job).map((trouble) => ({ message: `Job ${nameOf(job)} ${trouble}` }));
      for (const job of items) {
        const { namespace, name, missed_times } = job;
        if (missed_times.length === 0) continue;
        const missed = `Job ${nameOf(job)} never ran for ${someTimes(missed_times)}`;
        terminal.print([
          "",
          terminal.withAdvice(missed, { action: "run_missed", namespace, name }),
        ]);
      }
      const failures = check ? items.flatMap(problemsOf) : [];
      for (const job of items) {
        if (!check && job.state === "broken") terminal.warn(problemsOf(job)[0]);
        if (check && job.last_status === "Unknown" && !job.problem) {
          terminal.warn(
            `The latest run of job ${nameOf(job)} was deleted, so its outcome is unknown`,
          );
        }
      }
      const error = failures.length > 0 ? new SparkOnK8SError("operation_error", failures) : null;
      return { fields: { items }, error };
    });
  },
});

function troublesOf({ state, missing, problem }: DeployedJob): string[] {
  const troubles = [
    state === "broken" && `cannot run without its ${missing.join(" and ")}; deploy it again`,
    state === "incomplete" && "starts nothing, because its deploy was interrupted; deploy it again",
    problem && describeJobProblem(problem),
  ];
  return troubles.flatMap((trouble) => trouble || []);
}

function jobRow(job: DeployedJob): string[] {
  const { schedule, time_zone, state, next_time, last_status, last_run, active_runs } = job;
  const next = job.blocked_since ? `blocked since ${job.blocked_since}` : next_time ?? "";
  const ago = last_run?.finished_at ? `, ${timeBetween(last_run.finished_at)} ago` : "";
  const unknown = job.unknown_until && `unknown up to ${job.unknown_until.slice(0, 16)}`;
  return [
    job.namespace,
    job.name,
    schedule === null ? "always" : withReason(schedule, time_zone),
    active_runs.map((run) => withReason(run.status, run.reason) + valuesOf(run)).join(", "),
    last_status ? withReason(last_status, last_run?.reason ?? null) + valuesOf(last_run) + ago : "",
    state === "active" ? next : state,
    schedule === null ? "" : withReason(String(job.missed_times.length), unknown),
    job.origin ? describeOrigin(job.origin) : "",
  ];
}

function valuesOf(run: RunSummary | null): string {
  return run?.params ? ` ${shorten(paramPairs(run.params), 48)}` : "";
}
