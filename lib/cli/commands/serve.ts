import type { Result } from "../output/terminal.ts";
import { defineCommand } from "../parsing/command.ts";
import { PRICE_FLAGS } from "./app-report.ts";
import { clientFor, READING_FLAGS } from "./cluster-flags.ts";
import * as flag from "../parsing/flags.ts";

export const serve = defineCommand({
  brief: "Show runs, logs and reports in a browser",
  description:
    "Prints a loopback URL, and serves the console there until you stop it. Anyone on\n" +
    "this machine who has the URL can see, kill and delete runs with your permissions.",
  examples: ["spark-on-k8s console -n spark", "spark-on-k8s console -A --port 8080"],
  flags: {
    ...READING_FLAGS,
    ...PRICE_FLAGS,
    all_namespaces: flag.toggle("Show every namespace"),
    port: flag.port("The local port; any free one by default"),
  },
  async run(terminal, flags): Promise<Result> {
    const [{ port, all_namespaces }, { signal }] = [flags, terminal];
    // Pages ask again and again, and say themselves where an answer is from.
    const warned = new Set<string>();
    const on_warning = (message: string): void => {
      if (!warned.has(message)) terminal.warn(message);
      warned.add(message);
    };
    using client = clientFor(terminal, flags, { on_warning, on_recalled: undefined });
    const prices = flag.valuesOf(PRICE_FLAGS, flags);
    const { startServer } = await import("../../console/server.ts");
    const { url, closed } = await startServer(client, {
      all_namespaces,
      prices,
      port,
      signal,
      withAdvice: terminal.withAdvice,
      commandLine: terminal.commandLine,
    });
    terminal.print(url);
    terminal.note("Open this URL in a browser, and do not share it. Ctrl-C stops the console");
    await closed;
    return { error: signal.reason, shown: signal.reason.code === "interrupted" };
  },
});
