import { clientFor } from "../cluster-flags.ts";
import { defineCommand, refuseTogether } from "../command.ts";
import * as flag from "../flags.ts";
import { type Output, writeBytes } from "../io.ts";
import { logOutput } from "../runs/narrator.ts";
import { RUN_ID, TARGET_FLAGS, targetOf } from "../runs/target.ts";

export const appLogs = defineCommand({
  brief: "Stream a driver's log",
  description:
    "Streams the log until the driver ends, through any number of broken connections.\n" +
    "With --tail or --no-follow it prints what is there now. It says nothing of the outcome.",
  examples: [
    "spark-on-k8s app logs etl-20270102030405-k3x7q -n spark",
    "spark-on-k8s app logs --receipt run.json --tail 100 --follow",
  ],
  operation: "logs",
  flags: {
    ...TARGET_FLAGS,
    follow: flag.toggle("Go on until the driver ends; the default without --tail"),
    "no-follow": flag.toggle("Print what is there now, and end"),
    tail: flag.number("LINES", "Start this many lines from the end", { whole: true }),
    container: flag.text("NAME", "A sidecar or an init container, in place of Spark's"),
  },
  positional: RUN_ID,
  async run(session, flags, args): Promise<void> {
    refuseTogether(flags, "follow", "no-follow");
    using client = clientFor(session, flags);
    const target = targetOf(session, client, flags, args);
    const { tail, container, follow = tail === undefined && !flags["no-follow"] } = flags;
    const { signal } = session;
    // A reader that has stopped reading must not keep a signal from ending this.
    const aborted = new Promise((_, reject) => signal.onabort = () => reject(signal.reason));
    const log = client.logs(target, { tail, container, follow, signal });
    await Promise.race([copy(log, logOutput(session)), aborted]);
  },
});

async function copy(log: AsyncIterable<Uint8Array>, output: Output): Promise<void> {
  for await (const bytes of log) if (!await writeBytes(output, bytes)) return;
}
