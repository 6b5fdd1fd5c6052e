import type { JobSpec, RunEvent } from "../../api/mod.ts";
import { printable } from "../../support/text.ts";
import { EventPrinter } from "../output/event-printer.ts";
import type { Result } from "../output/terminal.ts";
import { defineCommand } from "../parsing/command.ts";
import * as flag from "../parsing/flags.ts";
import { clientFor, CLUSTER_FLAGS, withFields } from "./cluster-flags.ts";
import { JOB_FLAGS, JOB_PATHS, jobOptionsOf, namesOneJob } from "./job-flags.ts";

export const jobBuild = defineCommand({
  brief: "Build the images of jobs with build, and print them by digest",
  description:
    "Builds each job's image unless its repository already has it, and starts no run.\n" +
    "For several jobs, each line has the image and then the job's file.",
  examples: ["spark-on-k8s job build job.yaml --versions", "spark-on-k8s job build jobs"],
  operation: "job_build",
  flags: {
    ...JOB_FLAGS,
    ...CLUSTER_FLAGS,
    versions: flag.toggle("Also print the version of each package that was installed"),
  },
  positional: JOB_PATHS,
  async run(terminal, flags, { args: paths }): Promise<Result> {
    const isOne = namesOneJob(paths);
    const printers = new Map<JobSpec, EventPrinter>();
    const on_event = (event: RunEvent, job: JobSpec): unknown => {
      const printer = printers.get(job) ?? new EventPrinter(terminal, isOne ? undefined : job.name);
      printers.set(job, printer);
      return printer.print(event);
    };
    const options = { ...jobOptionsOf(terminal, flags), signal: terminal.signal, on_event };
    using client = clientFor(terminal, flags, { use_defaults: false });
    return await withFields({ images: null }, async () => {
      const images = await client.build(paths, options);
      terminal.print(
        images.flatMap(({ reference, file, versions }) => [
          isOne ? reference : `${reference} ${file}`,
          ...flags.versions ? Object.values(versions).flat().map((version) => `  ${version}`) : [],
        ]).map(printable),
      );
      return { fields: { images } };
    });
  },
});
