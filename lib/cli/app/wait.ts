import { waitMisuse } from "../../api/options.ts";
import { RunError } from "../../api/run-error.ts";
import { clientFor } from "../cluster-flags.ts";
import { defineCommand } from "../command.ts";
import * as flag from "../flags.ts";
import { Narrator } from "../runs/narrator.ts";
import { conclude } from "../runs/reports.ts";
import { RUN_ID, TARGET_FLAGS, targetOf } from "../runs/target.ts";
import { refuseAsUsage, STARTUP_TIMEOUT, WAIT_FLAGS, waitOptionsOf } from "../runs/wait-flags.ts";

export const appWait = defineCommand({
  brief: "Wait for a run's outcome, which decides the exit code",
  description: "Waits until a run has succeeded (0) or failed (3). It never changes the run.",
  examples: [
    "spark-on-k8s app wait etl-20270102030405-k3x7q -n spark --timeout 3600",
    "spark-on-k8s app wait --receipt run.json --logs",
  ],
  operation: "wait",
  flags: {
    ...TARGET_FLAGS,
    logs: flag.toggle("Stream the driver's log meanwhile"),
    "startup-timeout": STARTUP_TIMEOUT,
    ...WAIT_FLAGS,
  },
  positional: RUN_ID,
  async run(session, flags, args): Promise<void> {
    session.document.status = null;
    const { logs, "startup-timeout": startup_timeout } = flags;
    const options = { ...waitOptionsOf(flags), logs, startup_timeout };
    refuseAsUsage(waitMisuse(options));
    using client = clientFor(session, flags);
    const target = targetOf(session, client, flags, args);
    const listening = { signal: session.signal, on_event: new Narrator(session).tell };
    const report = await client.wait(target, { ...options, ...listening })
      .catch((error: unknown) => error instanceof RunError ? error.report : Promise.reject(error));
    conclude(session, report);
    const success = `Run ${report.run!.app_id} succeeded`;
    if (logs) session.note(success, "green");
    else session.print(session.style.green(success));
  },
});
