import type { Result } from "../output/terminal.ts";
import { defineCommand } from "../parsing/command.ts";
import { PRICE_FLAGS } from "./app-report.ts";
import { clientFor, READING_FLAGS, withFields } from "./cluster-flags.ts";
import * as flag from "../parsing/flags.ts";

export const jobHistory = defineCommand({
  brief: "Show a job's past runs, and where it got slower",
  description: "Shows the duration, input and cost of a job's latest runs, from the monitor's\n" +
    "history. It marks each deploy, and each point from which the job was slower.",
  examples: [
    "spark-on-k8s job history nightly -n spark",
    "spark-on-k8s job history nightly -n spark --since 14d --cpu-price 0.04 --memory-price 0.005",
  ],
  operation: "job_history",
  flags: {
    ...READING_FLAGS,
    since: flag.time("Show runs that ended since this time, such as 14d or 2027-01-02"),
    limit: flag.number("N", "Show the latest N runs; 60 by default", flag.COUNT),
    ...PRICE_FLAGS,
  },
  positional: {
    placeholder: "NAME",
    brief: "The job's name",
    minimum: 1,
    maximum: 1,
    offers: "jobs",
  },
  async run(terminal, flags, { args: [name] }): Promise<Result> {
    using client = clientFor(terminal, flags);
    const { since, limit } = flags;
    const options = { since, limit, ...flag.valuesOf(PRICE_FLAGS, flags), signal: terminal.signal };
    return await withFields({ namespace: client.namespace, name, runs: null }, async () => {
      const history = await client.jobHistory(name, options);
      (await import("../output/trends.ts")).printJobHistory(terminal, history);
      return { fields: history };
    });
  },
});

export const appsUsage = defineCommand({
  brief: "Sum up what runs requested, and what tuning would save",
  description: "Shows core-hours, GiB-hours and cost for each job, from the monitor's history.\n" +
    "The jobs that tuning would save the most on come first.",
  examples: [
    "spark-on-k8s apps usage -n spark --since 30d --cpu-price 0.04 --memory-price 0.005",
    "spark-on-k8s apps usage -A --since 7d --by-label team",
  ],
  operation: "usage",
  flags: {
    ...READING_FLAGS,
    all_namespaces: flag.toggle("Sum up every namespace that has a monitor"),
    since: flag.time("Count runs that ended since this time; 30d by default"),
    by_label: flag.text("KEY", "Group runs by this label of their drivers, and not by job"),
    ...PRICE_FLAGS,
  },
  async run(terminal, flags): Promise<Result> {
    using client = clientFor(terminal, flags);
    const { all_namespaces, since, by_label } = flags;
    const options = { all_namespaces, since, by_label, ...flag.valuesOf(PRICE_FLAGS, flags) };
    const namespace = all_namespaces ? null : client.namespace;
    return await withFields({ namespace, groups: null }, async () => {
      const usage = await client.usage({ ...options, signal: terminal.signal });
      (await import("../output/trends.ts")).printUsage(terminal, usage, namespace === null);
      return { fields: usage };
    });
  },
});
