import { JobSpec } from "../../api/mod.ts";
import type { Result } from "../output/terminal.ts";
import { defineCommand } from "../parsing/command.ts";
import { clientFor, CLUSTER_FLAGS, withFields } from "./cluster-flags.ts";
import { JOB_FLAGS, jobOptionsOf, ONE_JOB_FILE } from "./job-flags.ts";

export const jobFit = defineCommand({
  brief: "Show how many executors the cluster has room for",
  description:
    "Compares what the job requests with the nodes and the quota, both now and if the\n" +
    "cluster were empty. It also looks for an executor size that uses the nodes better.\n" +
    "It changes nothing.",
  examples: ["spark-on-k8s job fit job.yaml --profile production"],
  operation: "job_fit",
  flags: { ...CLUSTER_FLAGS, ...JOB_FLAGS },
  positional: ONE_JOB_FILE,
  async run(terminal, flags, { args: [file] }): Promise<Result> {
    const job = JobSpec.fromFile(file, jobOptionsOf(terminal, flags));
    for (const warning of job.plan().warnings) terminal.warn(warning);
    using client = clientFor(terminal, flags, { use_defaults: false });
    return await withFields({ namespace: job.namespace }, async () => {
      const fit = await client.fit(job, { signal: terminal.signal });
      const { describeFit } = await import("../output/fit.ts");
      terminal.print(describeFit(fit, terminal.style));
      return { fields: fit };
    });
  },
});
