import { EventPrinter } from "../output/event-printer.ts";
import type { Result } from "../output/terminal.ts";
import { refuseTogether } from "../parsing/command.ts";
import { HISTORY_FLAG, reportOf, resultOf, untilClosed, WAIT_FLAGS } from "./cluster-flags.ts";
import { defineRunCommand } from "./run-command.ts";
import * as flag from "../parsing/flags.ts";

export const appWait = defineRunCommand({
  brief: "Wait for a run to end, and fail if it failed",
  description: "Waits until a run has succeeded (exit code 0) or failed (exit code 3). It never\n" +
    "stops the run.",
  examples: [
    "spark-on-k8s app wait etl-20270102030405-k3x7q -n spark --timeout 3600",
    "spark-on-k8s app wait --receipt run.json --logs",
  ],
  operation: "wait",
  flags: {
    logs: flag.toggle("Stream the driver's log while waiting"),
    startup_timeout: flag.number("SECONDS", "How long the driver may take to start", flag.WHOLE),
    ...WAIT_FLAGS,
    ...HISTORY_FLAG,
  },
  emptyFields: { status: null },
  async run(terminal, flags, client, target): Promise<Result> {
    const { logs, startup_timeout } = flags;
    const listening = { signal: terminal.signal, on_event: new EventPrinter(terminal).print };
    const report = await reportOf(
      client.wait(target, {
        ...flag.valuesOf(WAIT_FLAGS, flags),
        logs,
        startup_timeout,
        ...listening,
      }),
    );
    const success = `Run ${report.run?.app_id} succeeded`;
    if (!report.error && logs) terminal.note(success, "green");
    else if (!report.error) terminal.print(terminal.style.green(success));
    return resultOf(terminal, report);
  },
});

export const appLogs = defineRunCommand({
  brief: "Stream the log of a driver or of its executors",
  description: "Streams the log until the driver ends, and reconnects if the connection breaks.\n" +
    "With --tail or --no-follow, it prints the log so far and exits. The exit code does\n" +
    "not depend on whether the run succeeded.",
  examples: [
    "spark-on-k8s app logs etl-20270102030405-k3x7q -n spark",
    "spark-on-k8s app logs --receipt run.json --tail 100 --follow",
    "spark-on-k8s app logs etl-20270102030405-k3x7q -n spark --executor all",
  ],
  operation: "logs",
  flags: {
    follow: flag.toggle("Stream until the driver ends; this is the default without --tail"),
    no_follow: flag.toggle("Print the log so far, and exit"),
    tail: flag.number("LINES", "Start this many lines from the end", flag.WHOLE),
    executor: flag.numberOrAll("Read the log of this executor, or of all executors"),
    container: flag.text("NAME", "Read the log of this sidecar or init container"),
    stall_timeout: WAIT_FLAGS.stall_timeout,
    ...HISTORY_FLAG,
  },
  async run(terminal, flags, client, target): Promise<void> {
    refuseTogether(flags, "follow", "no_follow");
    const { tail, container, executor, stall_timeout } = flags;
    const follow = flags.follow ?? (tail === undefined && !flags.no_follow);
    const { signal } = terminal;
    const log = client.logs(target, { tail, container, executor, follow, stall_timeout, signal });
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
    port: flag.port("The local port; 4040 by default, or any port if that is taken"),
  },
  async run(terminal, { port }, client, target): Promise<Result | void> {
    using ui = await client.forwardUi(target, { port, signal: terminal.signal });
    terminal.print(ui.url);
    terminal.note("Forwarding the Spark UI until the run ends; Ctrl-C stops only this command");
    return await untilClosed(terminal, ui, `Run ${target.app_id} has ended, so its UI is gone`);
  },
});
