import { type MonitorEvent, SparkOnK8SError } from "../../api/mod.ts";
import { plural } from "../../support/text.ts";
import { UsageError } from "../output/failures.ts";
import type { Result, Terminal } from "../output/terminal.ts";
import { defineCommand } from "../parsing/command.ts";
import * as flag from "../parsing/flags.ts";
import { clientFor, CLUSTER_FLAGS } from "./cluster-flags.ts";

export const RETENTION_FLAGS = {
  keep_for: flag.number("SECONDS", "Keep a run this long; 90d by default", flag.COUNT),
  keep_logs_for: flag.number("SECONDS", "Keep its logs this long; 30d by default", flag.COUNT),
  max_size: flag.number("MIB", "Keep the history below this size; 4g by default", flag.COUNT),
};

function show(terminal: Terminal, namespace: string, event: MonitorEvent): void {
  if (event.type === "watching") {
    terminal.note(`Watching namespace ${namespace}, which has ${plural(event.live, "live run")}`);
  } else if (event.type === "stored") {
    const { app_id, status, reason } = event.run;
    const why = event.cause ?? reason;
    terminal.note(`Stored ${app_id}: ${status}${why ? ` (${why})` : ""}`);
  } else if (event.type === "warning") terminal.warn(event.message);
  else terminal.note(event.message);
}

export const monitorRun = defineCommand({
  brief: "Watch a namespace, and store every run that ends",
  description:
    "Stores each run's outcome, diagnosis, logs and report in a folder, until you stop\n" +
    "it. It only reads from the cluster, and no run depends on it.",
  examples: [
    "spark-on-k8s monitor run -n spark --history history",
    "spark-on-k8s monitor run -n spark --history history --once",
  ],
  operation: "monitor_run",
  flags: {
    ...CLUSTER_FLAGS,
    history: flag.text("FOLDER", "Store the history in this folder"),
    once: flag.toggle("Store what has ended since the last time, and exit"),
    config: flag.text("FILE", "Send alerts to the destinations in this file"),
    metrics_address: flag.text("HOST:PORT", "Serve Prometheus' metrics at this address"),
    ...RETENTION_FLAGS,
    token_file: flag.text("FILE", "Serve the history on loopback, as an installed monitor does"),
  },
  async run(terminal, flags): Promise<Result> {
    const { history, once, config, metrics_address, token_file } = flags;
    if (history === undefined) throw new UsageError("--history FOLDER is required");
    using client = clientFor(terminal, flags);
    const health = await client.runMonitor({
      ...{ history, once, config, metrics_address, token_file },
      ...flag.valuesOf(RETENTION_FLAGS, flags),
      signal: terminal.signal,
      on_event: (event) => show(terminal, client.namespace, event),
    });
    terminal.note(`The history has ${plural(health.stored_runs, "run")}`);
    for (const { name, waiting } of health.destinations.filter(({ waiting }) => waiting > 0)) {
      terminal.note(`The next start has ${plural(waiting, "alert")} to send to ${name}`);
    }
    const exitCode = health.destinations.some(({ failure }) => failure) ? 1 : 0;
    return { fields: { namespace: client.namespace, ...health }, exitCode };
  },
});

export const monitorTest = defineCommand({
  brief: "Send a test alert",
  description: "Has the installed monitor send one alert to each of its destinations.",
  examples: [
    "spark-on-k8s monitor test -n spark",
    "spark-on-k8s monitor test -n spark --config monitor.yaml --to data-oncall",
  ],
  operation: "monitor_test",
  flags: {
    ...CLUSTER_FLAGS,
    config: flag.text("FILE", "Send from this machine, to the destinations in this file"),
    to: flag.text("NAME", "Send to this destination alone"),
  },
  async run(terminal, flags): Promise<Result> {
    const { config, to } = flags;
    using client = clientFor(terminal, flags);
    const items = await client.testAlerts({ config, to, signal: terminal.signal });
    const sent = items.filter(({ failure }) => !failure);
    terminal.print(sent.map(({ destination, type }) => `Sent to ${destination} (${type})`));
    const problems = items.filter(({ failure }) => failure).map(({ destination, failure }) => (
      { message: `Cannot send to ${destination}: ${failure}` }
    ));
    const error = problems.length > 0 ? new SparkOnK8SError("operation_error", problems) : null;
    return { fields: { items }, error };
  },
});
