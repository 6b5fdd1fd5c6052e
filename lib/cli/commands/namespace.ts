import { JobSpec, SparkOnK8SError } from "../../api/mod.ts";
import { plural } from "../../support/text.ts";
import { toYaml } from "../../yaml/output.ts";
import { UsageError } from "../output/failures.ts";
import { describeCluster } from "../output/format.ts";
import { table } from "../output/style.ts";
import type { Result } from "../output/terminal.ts";
import { defineCommand } from "../parsing/command.ts";
import { clientFor, CLUSTER_FLAGS, withFields } from "./cluster-flags.ts";
import { JOB_FLAGS, jobOptionsOf, ONE_JOB_FILE } from "./job-flags.ts";
import * as flag from "../parsing/flags.ts";

const SERVICE_ACCOUNT_FLAG = {
  service_account: flag.text("NAME", "The drivers' service account; spark by default"),
};

export const namespaceSetup = defineCommand({
  brief: "Prepare a namespace for Spark drivers",
  description: "Creates the namespace, a service account, and a Role with only the permissions\n" +
    "that a driver needs. It is safe to repeat: it adds what is missing and removes\n" +
    "nothing.",
  examples: [
    "spark-on-k8s namespace setup -n spark",
    "spark-on-k8s namespace setup -n spark --submitter ci:runner --dry-run",
  ],
  operation: "namespace_setup",
  flags: {
    ...CLUSTER_FLAGS,
    ...SERVICE_ACCOUNT_FLAG,
    submitter: flag.texts("NAMESPACE:ACCOUNT", "Let this service account submit and manage runs"),
    dry_run: flag.toggle("Print the objects as YAML, and contact no cluster"),
  },
  async run(terminal, flags): Promise<Result> {
    const { dry_run = false, service_account, submitter: submitters } = flags;
    using client = clientFor(terminal, flags);
    const options = { service_account, submitters };
    const planned = await client.setup({ ...options, dry_run: true });
    if (dry_run) {
      terminal.print(planned.resources.map(toYaml).join("---\n").trimEnd());
      return { fields: planned };
    }
    return await withFields({ ...planned, dry_run }, async () => {
      const report = await client.setup({ ...options, signal: terminal.signal });
      terminal.note(`Set up ${describeCluster(report)}`);
      terminal.print(table(report.changes!.map(({ kind, name, action }) => [kind, name, action])));
      return { fields: report };
    });
  },
});

const COLORS = { passed: "green", warning: "yellow", failed: "red", skipped: "dim" } as const;

export const doctor = defineCommand({
  brief: "Check that a cluster is ready for a job",
  description:
    "Checks the connection, your permissions and the driver's. With a job file, it also\n" +
    "checks the objects that the job refers to, the quota and the nodes. It changes nothing,\n" +
    "except that for a job with build it briefly creates a pod, to see whether a node can pull.",
  examples: ["spark-on-k8s doctor -n spark", "spark-on-k8s doctor job.yaml --profile production"],
  operation: "doctor",
  emptyFields: { passed: false, checks: [] },
  flags: { ...CLUSTER_FLAGS, ...SERVICE_ACCOUNT_FLAG, ...JOB_FLAGS },
  positional: { ...ONE_JOB_FILE, minimum: 0 },
  async run(terminal, flags, { args: [file] }): Promise<Result> {
    const stray = Object.keys(JOB_FLAGS).find((name) =>
      name !== "namespace" && Reflect.get(flags, name)?.length
    );
    if (file === undefined && stray) throw new UsageError(`--${stray} needs a job file`);
    const { service_account } = flags;
    const job = file === undefined
      ? undefined
      : JobSpec.fromFile(file, jobOptionsOf(terminal, flags, undefined, { service_account }));
    for (const warning of job?.plan().warnings ?? []) terminal.warn(warning);
    using client = clientFor(terminal, flags, { use_defaults: !job });
    return await withFields({ namespace: (job ?? client).namespace }, async () => {
      const report = await client.doctor({ job, service_account, signal: terminal.signal });
      const checks = report.checks.map((check) => ({
        ...check,
        message: terminal.withAdvice(check.message, check.advice),
      }));
      const lines = table(
        checks.map(({ status, name, message }) => [status, name.replace("_", " "), message]),
      );
      terminal.print(
        lines.map((line, index) =>
          line.replace(/^\w+/, terminal.style[COLORS[checks[index].status]])
        ),
      );
      const failures = checks.filter(({ status }) => status === "failed").length;
      const error = report.passed
        ? null
        : new SparkOnK8SError("operation_error", `${plural(failures, "check")} failed`);
      return { fields: { ...report, checks }, error };
    });
  },
});
