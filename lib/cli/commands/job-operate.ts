import type { JobRunReport, PauseReport, SparkOnK8S } from "../../api/mod.ts";
import { paramPairs } from "../../display/format.ts";
import { plural, printable } from "../../support/text.ts";
import { EventPrinter } from "../output/event-printer.ts";
import { asFailure, errorDocument, exitCodeOf } from "../output/failures.ts";
import type { Result, Terminal } from "../output/terminal.ts";
import {
  type Command,
  defineCommand,
  type Positional,
  refuseTogether,
} from "../parsing/command.ts";
import {
  clientFor,
  CLUSTER_FLAGS,
  READING_FLAGS,
  reportOf,
  resultOf,
  WAIT_FLAGS,
  withFields,
} from "./cluster-flags.ts";
import * as flag from "../parsing/flags.ts";

const DEPLOYED_JOB: Positional = {
  placeholder: "JOB",
  brief: "The name of a deployed job",
  minimum: 1,
  maximum: 1,
  offers: "jobs",
};

export const jobRun = defineCommand({
  brief: "Run a deployed job now, for a past time, or for the times that it missed",
  description:
    "Runs the deployed version, and obeys the job's concurrency. If that forbids a second\n" +
    "run, the command fails, or with --wait or --logs takes its turn. A run that has started\n" +
    "goes on if you interrupt the command.",
  examples: [
    "spark-on-k8s job run nightly -n spark --logs",
    "spark-on-k8s job run nightly -n spark --at 2026-12-29 --rerun",
    "spark-on-k8s job run nightly -n spark --missed",
  ],
  operation: "job_run",
  flags: {
    at: flag.text("TIME", "Run as if due at this time, or at the one scheduled time of this day"),
    rerun: flag.toggle("Run a time that has succeeded, or may have"),
    missed: flag.toggle("Run each time that never ran, in order, and wait for each"),
    wait: flag.toggle("Wait for the run's turn and for its end"),
    logs: flag.toggle("Wait, and stream the driver's log"),
    ...WAIT_FLAGS,
    ...READING_FLAGS,
  },
  absentFlags: { "dry-run": "`spark-on-k8s job list` shows the times that --missed would run" },
  positional: DEPLOYED_JOB,
  async run(terminal, flags, { args: [name] }): Promise<Result> {
    refuseTogether(flags, "missed", "at");
    refuseTogether(flags, "missed", "rerun");
    using client = clientFor(terminal, flags);
    const { at, rerun, wait, logs } = flags;
    const listening = { signal: terminal.signal, on_event: new EventPrinter(terminal).print };
    const options = { ...flag.valuesOf(WAIT_FLAGS, flags), logs, ...listening };
    return await withFields({ namespace: client.namespace, name }, async () => {
      if (flags.missed) return await showEach(terminal, client.runMissed(name, options), logs);
      const report = await reportOf(client.run(name, { ...options, at, rerun, wait }));
      show(terminal, report, logs);
      return resultOf(terminal, report);
    });
  },
});

/** With a log on standard output, the line goes to standard error. */
function show(terminal: Terminal, report: JobRunReport, logs?: boolean): void {
  const { run, scheduled_time, params, ending, attached } = report;
  const how = ending === "succeeded" || ending === "failed"
    ? ending
    : attached
    ? "had already started"
    : "was started";
  const values = params ? ` (${paramPairs(params)})` : "";
  const line = printable(`Run ${run?.app_id} for ${scheduled_time}${values} ${how}`);
  if (logs) terminal.note(line);
  else terminal.print(line);
}

async function showEach(
  terminal: Terminal,
  runs: AsyncIterable<JobRunReport>,
  logs?: boolean,
): Promise<Result> {
  const reports: JobRunReport[] = [];
  const error = await (async () => {
    for await (const report of runs) {
      reports.push(report);
      show(terminal, report, logs);
    }
  })().catch(asFailure) ?? null;
  if (!error && reports.length === 0) terminal.note("No time is known to be missed");
  const results = reports.map((it) => ({
    ...resultOf(terminal, it).fields,
    error: errorDocument(it.error, terminal.withAdvice),
  }));
  const last = reports.findLast((report) => report.error);
  const ending = last?.error?.code === error?.code ? last?.ending : null;
  const findings = reports.flatMap((report) => report.error ? report.findings : []);
  return { fields: { results }, error, findings, exitCode: exitCodeOf(error, ending) };
}

function defineSwitch(
  method: keyof SparkOnK8S & ("pause" | "resume"),
  text: { brief: string; description: string },
): Command {
  return defineCommand({
    ...text,
    examples: [`spark-on-k8s job ${method} nightly -n spark`],
    operation: `job_${method}`,
    flags: CLUSTER_FLAGS,
    positional: DEPLOYED_JOB,
    async run(terminal, flags, { args: [name] }): Promise<Result> {
      using client = clientFor(terminal, flags);
      const listening = { signal: terminal.signal, on_event: new EventPrinter(terminal).print };
      return await withFields({ namespace: client.namespace, name }, async () => {
        const report = await client[method](name, listening);
        terminal.print(describeSwitch(terminal, report, method === "pause"));
        return { fields: report };
      });
    },
  });
}

function describeSwitch({ withAdvice }: Terminal, report: PauseReport, pauses: boolean): string[] {
  const { namespace, name, action, stopped_runs, active_runs, missed_times, next_time } = report;
  const unchanged = pauses ? "is already paused" : "is not paused";
  const missed = `${plural(missed_times.length, "scheduled time")} never ran`;
  return [
    `Job ${name} ${action === "unchanged" ? unchanged : `was ${action}`}`,
    ...stopped_runs.map(({ app_id }) => `Run ${app_id} was stopped`),
    ...(pauses ? active_runs : []).map((run) =>
      withAdvice(`Run ${run.app_id} goes on`, { action: "kill", run })
    ),
    ...next_time ? [`Next time: ${next_time}`] : [],
    ...!pauses && missed_times.length > 0
      ? [withAdvice(missed, { action: "run_missed", namespace, name })]
      : [],
  ];
}

export const jobPause = defineSwitch("pause", {
  brief: "Pause a deployed job until you resume it",
  description:
    "No further run starts, even after a deploy. A scheduled run that has started goes on.\n" +
    "The driver of an always-on job gets SIGTERM, and its grace period to stop.",
});

export const jobResume = defineSwitch("resume", {
  brief: "Resume a paused job",
  description:
    "A scheduled job starts at its next time. The times of the pause count as missed, and\n" +
    "run only with `job run --missed`.",
});
