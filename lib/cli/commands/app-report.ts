import { reportEventLog, type ReportOptions, type UsageReport } from "../../api/mod.ts";
import { UsageError } from "../output/failures.ts";
import type { Result, Terminal } from "../output/terminal.ts";
import type { Command } from "../parsing/command.ts";
import type { FlagValues } from "../parsing/flags.ts";
import { HISTORY_FLAG } from "./cluster-flags.ts";
import { defineRunCommand } from "./run-command.ts";
import * as flag from "../parsing/flags.ts";

export const PRICE_FLAGS = {
  cpu_price: flag.number("PRICE", "What one core costs for an hour"),
  memory_price: flag.number("PRICE", "What one GiB costs for an hour"),
};

export const SUCCEEDED_FLAG = flag.toggle(
  "Assume that the event log's run succeeded, which allows advice to lower sizes",
);

const FLAGS = {
  event_log: flag.text(
    "PATH",
    "Read this event log: a file, a rolling folder, a zip file, or - for standard input",
  ),
  succeeded: SUCCEEDED_FLAG,
  ...PRICE_FLAGS,
  cores: flag.texts("N", "Also predict the time on this many executor cores"),
  ...HISTORY_FLAG,
};

function optionsOf({ format }: Terminal, flags: FlagValues<typeof FLAGS>): ReportOptions {
  return {
    ...flag.valuesOf(PRICE_FLAGS, flags),
    cores: flags.cores?.map(Number),
    tune: format === "html",
  };
}

async function present(terminal: Terminal, report: UsageReport): Promise<Result> {
  if (terminal.format === "html") {
    const { reportFile } = await import("../../console/report-file.ts");
    terminal.print(await reportFile(report));
    return {};
  }
  const { describeReport } = await import("../output/usage.ts");
  terminal.print(describeReport(report, terminal.style));
  return { fields: report };
}

const onRun = defineRunCommand({
  brief: "Show what a run used, and why it took as long as it did",
  description:
    "Shows where a run's time went, what it requested and used, its slowest stages and\n" +
    "what to improve. Most of this needs a job with record_metrics. With --event-log,\n" +
    "it reads Spark's event log and contacts no cluster. --output html prints one page\n" +
    "with charts and advice.",
  examples: [
    "spark-on-k8s app report etl-20270102030405-k3x7q -n spark",
    "spark-on-k8s app report --event-log events.zstd --cpu-price 0.04 --memory-price 0.005",
    "spark-on-k8s app report etl -n spark --output html",
  ],
  operation: "report",
  formats: ["text", "json", "html"],
  emptyFields: { totals: null },
  flags: FLAGS,
  async run(terminal, flags, client, target): Promise<Result> {
    const options = { ...optionsOf(terminal, flags), signal: terminal.signal };
    return await present(terminal, await client.report(target, options));
  },
});

export const appReport: Command = {
  ...onRun,
  async run(terminal, given, line): Promise<Result | void> {
    const flags = given as FlagValues<typeof FLAGS>;
    if (flags.event_log === undefined) return await onRun.run(terminal, given, line);
    if ((line.args[0] ?? given.app_id ?? given.receipt) !== undefined) {
      throw new UsageError("give either a run or --event-log");
    }
    const { succeeded } = flags;
    const options = { ...optionsOf(terminal, flags), succeeded, stdin: terminal.io.stdin };
    return await present(terminal, await reportEventLog(flags.event_log, options));
  },
};
