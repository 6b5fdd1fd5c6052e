import { JobSpec, type Run, writeSettings } from "../../api/mod.ts";
import { UsageError } from "../output/failures.ts";
import type { Result } from "../output/terminal.ts";
import { defineCommand } from "../parsing/command.ts";
import { PRICE_FLAGS, SUCCEEDED_FLAG } from "./app-report.ts";
import { clientFor, READING_FLAGS, withFields } from "./cluster-flags.ts";
import { JOB_FLAGS, jobOptionsOf, ONE_JOB_FILE } from "./job-flags.ts";
import * as flag from "../parsing/flags.ts";

export const jobTune = defineCommand({
  brief: "Recommend memory and executors from earlier runs",
  description:
    "Recommends the heap, the memory overhead and the number of executors from earlier\n" +
    "runs of the job, and gives a reason for each. Unless you name runs, it takes the\n" +
    "latest ones, and the largest that the monitor has from the last 30 days. The run\n" +
    "that needed the most decides. With only --event-log, it contacts no cluster.",
  examples: [
    "spark-on-k8s job tune job.yaml",
    "spark-on-k8s job tune job.yaml --from etl-20270102030405-k3x7q",
    "spark-on-k8s job tune job.yaml --profile production --event-log events.zstd --succeeded",
  ],
  operation: "job_tune",
  emptyFields: { settings: null, written: false },
  flags: {
    from: flag.texts("ID", "Use this run, or the latest run of the job with this name"),
    event_log: flag.texts("PATH", "Use this event log: a file, a rolling folder or a zip file"),
    succeeded: SUCCEEDED_FLAG,
    write: flag.toggle(
      "Write the advice into the job file, under the last --profile if there is one",
    ),
    profile: JOB_FLAGS.profile,
    param: JOB_FLAGS.param,
    ...PRICE_FLAGS,
    ...READING_FLAGS,
  },
  positional: ONE_JOB_FILE,
  async run(terminal, flags, { args: [file] }): Promise<Result> {
    const { from = [], event_log: event_logs = [], succeeded, write } = flags;
    if (write && file === "-") throw new UsageError("--write needs a file, not standard input");
    if ([file, ...event_logs].filter((path) => path === "-").length > 1) {
      throw new UsageError("standard input can be read only once");
    }
    const variant = jobOptionsOf(terminal, { profile: flags.profile, param: flags.param });
    const job = JobSpec.fromFile(file, variant);
    const on_named = (run: Run): void => terminal.note(`The latest run is ${run.app_id}`);
    using client = clientFor(terminal, flags, {
      use_defaults: false,
      on_named,
      ...from.length === 0 && { on_recalled: undefined },
    });
    // Reading a log never yields, so a signal can stop it only if no handler is installed.
    const signal = event_logs.length === 0 ? terminal.signal : undefined;
    const prices = flag.valuesOf(PRICE_FLAGS, flags);
    const options = { ...prices, event_logs, succeeded, stdin: terminal.io.stdin, signal };
    const tuning = await client.tune(job, from, options);
    const { describeTuning } = await import("../output/tuning.ts");
    terminal.print(describeTuning(tuning, terminal.style));
    return await withFields(tuning, async () => {
      const changes = Object.keys(tuning.settings).length > 0;
      if (write && changes) await writeSettings(file, tuning.settings, variant);
      if (from.length === 0 && event_logs.length > 0 && !succeeded) {
        terminal.note(
          "No size was lowered, because a log does not show whether its run succeeded. " +
            "If it did, add --succeeded",
        );
      }
      if (!changes) terminal.note("There is nothing to change");
      else terminal.note(write ? `Changed ${file}` : "To change the job file, add --write");
      return { fields: { written: Boolean(write) && changes } };
    });
  },
});
