import { EventPrinter } from "../output/event-printer.ts";
import { asFailure, EXIT } from "../output/failures.ts";
import type { Result } from "../output/terminal.ts";
import { refuseTogether } from "../parsing/command.ts";
import { reportOf, resultOf, STARTUP_TIMEOUT, WAIT_FLAGS, waitOptionsOf } from "./cluster-flags.ts";
import { defineRunCommand } from "./run-command.ts";
import * as flag from "../parsing/flags.ts";

export const appWait = defineRunCommand({
  brief: "Wait for a run's outcome, which decides the exit code",
  description: "Waits until a run has succeeded (0) or failed (3). It never stops the run.",
  examples: [
    "spark-on-k8s app wait etl-20270102030405-k3x7q -n spark --timeout 3600",
    "spark-on-k8s app wait --receipt run.json --logs",
  ],
  operation: "wait",
  flags: {
    logs: flag.toggle("Stream the driver's log meanwhile"),
    "startup-timeout": STARTUP_TIMEOUT,
    ...WAIT_FLAGS,
  },
  emptyFields: { status: null },
  async run(terminal, flags, client, target): Promise<Result> {
    const { logs, "startup-timeout": startup_timeout } = flags;
    const listening = { signal: terminal.signal, on_event: new EventPrinter(terminal).print };
    const report = await reportOf(
      client.wait(target, { ...waitOptionsOf(flags), logs, startup_timeout, ...listening }),
    );
    const success = `Run ${report.run?.app_id} succeeded`;
    if (!report.error && logs) terminal.note(success, "green");
    else if (!report.error) terminal.print(terminal.style.green(success));
    return resultOf(report);
  },
});

export const appLogs = defineRunCommand({
  brief: "Stream the log of a driver or of its executors",
  description:
    "Streams the log until the driver ends, through any number of broken connections.\n" +
    "With --tail or --no-follow it prints what is there now. It says nothing of the outcome.",
  examples: [
    "spark-on-k8s app logs etl-20270102030405-k3x7q -n spark",
    "spark-on-k8s app logs --receipt run.json --tail 100 --follow",
    "spark-on-k8s app logs etl-20270102030405-k3x7q -n spark --executor all",
  ],
  operation: "logs",
  flags: {
    follow: flag.toggle("Go on until the driver ends; the default without --tail"),
    "no-follow": flag.toggle("Print what is there now, and end"),
    tail: flag.number("LINES", "Start this many lines from the end", { whole: true }),
    executor: flag.numberOrAll("One executor's log, or those of all as they come and go"),
    container: flag.text("NAME", "A sidecar or an init container, in place of Spark's"),
    "stall-timeout": WAIT_FLAGS["stall-timeout"],
  },
  async run(terminal, flags, client, target): Promise<void> {
    refuseTogether(flags, "follow", "no-follow");
    const { tail, container, follow = tail === undefined && !flags["no-follow"] } = flags;
    const { signal } = terminal;
    const log = client.logs(target, {
      tail,
      container,
      executor: flags.executor,
      follow,
      signal,
      stall_timeout: flags["stall-timeout"],
    });
    const copy = async (): Promise<void> => {
      for await (const bytes of log) if (!await terminal.writeLog(bytes)) return;
    };
    // A reader that has stopped reading must not keep a signal from ending this.
    await Promise.race([
      copy(),
      new Promise((_, reject) => signal.onabort = () => reject(signal.reason)),
    ]);
  },
});

export const appUi = defineRunCommand({
  brief: "Forward a run's Spark UI to this machine",
  description: "Prints a loopback URL, and serves the UI there until the run ends or you stop it.",
  examples: ["spark-on-k8s app ui etl-20270102030405-k3x7q -n spark"],
  flags: {
    port: flag.port("The local port; 4040 if that is free, or else any"),
  },
  async run(terminal, { port }, client, target): Promise<Result | void> {
    using ui = await client.forwardUi(target, { port, signal: terminal.signal });
    terminal.print(ui.url);
    terminal.note("Forwarding the Spark UI until the run ends; Ctrl-C stops only this command");
    const error = await ui.closed.catch(asFailure);
    if (error) return { error, exitCode: error.code === "api_error" ? EXIT.unknown : undefined };
    terminal.note(`Run ${target.app_id} has ended, and its UI with it`);
  },
});
