import { JobSpec, type Run, writeSettings } from "../../api/mod.ts";
import { UsageError } from "../output/failures.ts";
import type { Result } from "../output/terminal.ts";
import { defineCommand } from "../parsing/command.ts";
import { PRICE_FLAGS, pricesOf, SUCCEEDED_FLAG } from "./app-report.ts";
import { clientFor, CLUSTER_FLAGS, withFields } from "./cluster-flags.ts";
import { JOB_FLAGS, jobOptionsOf, ONE_JOB_FILE } from "./job-flags.ts";
import * as flag from "../parsing/flags.ts";

export const jobTune = defineCommand({
  brief: "Advise memory and executors from earlier runs",
  description:
    "Advises heap, overhead and the number of executors from runs of the job, each with\n" +
    "its reason. Of several runs, the one that needed most decides. With only --event-log it\n" +
    "contacts no cluster.",
  examples: [
    "spark-on-k8s job tune job.yaml --from etl-20270102030405-k3x7q",
    "spark-on-k8s job tune job.yaml --profile production --event-log events.zstd --succeeded",
  ],
  operation: "job_tune",
  emptyFields: { settings: null, written: false },
  flags: {
    from: flag.texts("ID", "Go by this run, or by the latest of this job"),
    "event-log": flag.texts("PATH", "Go by this file, rolling folder or zip file"),
    succeeded: SUCCEEDED_FLAG,
    write: flag.toggle("Change the job file, or in it the last profile given"),
    profile: JOB_FLAGS.profile,
    param: JOB_FLAGS.param,
    ...PRICE_FLAGS,
    ...CLUSTER_FLAGS,
  },
  positional: ONE_JOB_FILE,
  async run(terminal, flags, { args: [file] }): Promise<Result> {
    const { from = [], "event-log": event_logs = [], succeeded, write } = flags;
    if (from.length + event_logs.length === 0) throw new UsageError("give --from or --event-log");
    if (write && file === "-") throw new UsageError("--write needs a file, not standard input");
    if ([file, ...event_logs].filter((path) => path === "-").length > 1) {
      throw new UsageError("standard input can be read only once");
    }
    const variant = jobOptionsOf(terminal, { profile: flags.profile, param: flags.param });
    const job = JobSpec.fromFile(file, variant);
    const on_named = (run: Run): void => terminal.note(`The latest run is ${run.app_id}`);
    using client = clientFor(terminal, flags, { use_defaults: false, on_named });
    // A log is read without a pause, and only a signal that nobody listens for can end that.
    const signal = event_logs.length === 0 ? terminal.signal : undefined;
    const options = { ...pricesOf(flags), event_logs, succeeded, stdin: terminal.io.stdin, signal };
    const tuning = await client.tune(job, from, options);
    const { describeTuning } = await import("../output/tuning.ts");
    terminal.print(describeTuning(tuning, terminal.style));
    return await withFields(tuning, async () => {
      const changes = Object.keys(tuning.settings).length > 0;
      if (write && changes) await writeSettings(file, tuning.settings, variant);
      if (from.length === 0 && !succeeded) {
        terminal.note(
          "A log alone lowers nothing. If you know that its run succeeded, add --succeeded",
        );
      }
      if (!changes) terminal.note("There is nothing to change");
      else terminal.note(write ? `Changed ${file}` : "To change the job file, add --write");
      return { fields: { written: Boolean(write) && changes } };
    });
  },
});
