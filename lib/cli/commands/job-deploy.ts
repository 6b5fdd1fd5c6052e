import {
  DeployAllError,
  type DeployAllOptions,
  type DeployReport,
  JobSpec,
  type RunEvent,
  type SparkOnK8S,
} from "../../api/mod.ts";
import { paramPairs } from "../../display/format.ts";
import { STDIN, tryStat } from "../../support/read-file.ts";
import { isEmpty } from "../../support/data.ts";
import { printable } from "../../support/text.ts";
import { toYaml } from "../../yaml/output.ts";
import { describeChanges } from "../output/changes.ts";
import { EventPrinter } from "../output/event-printer.ts";
import { errorDocument } from "../output/failures.ts";
import { describeCluster } from "../output/format.ts";
import type { Result, Terminal } from "../output/terminal.ts";
import { defineCommand } from "../parsing/command.ts";
import { clientFor, CLUSTER_FLAGS, withFields } from "./cluster-flags.ts";
import {
  BUDGET_FLAGS,
  budgetOf,
  JOB_FLAGS,
  JOB_PATHS,
  jobOptionsOf,
  namesOneJob,
  ONE_JOB_FILE,
} from "./job-flags.ts";
import * as flag from "../parsing/flags.ts";

export const jobDeploy = defineCommand({
  brief: "Create or update scheduled and always-on jobs",
  description:
    "Deploys each job that has a schedule or restart: always, and shows what changed.\n" +
    "It is safe to repeat. If a folder no longer deploys a job that came from it, the\n" +
    "command changes nothing without --prune or --keep. Arguments after -- replace app_arguments.",
  examples: [
    "spark-on-k8s job deploy nightly.yaml --profile production",
    "spark-on-k8s job deploy jobs --prune --dry-run=server",
  ],
  operation: "job_deploy",
  flags: {
    ...JOB_FLAGS,
    ...BUDGET_FLAGS,
    ...CLUSTER_FLAGS,
    dry_run: flag.choice(["server"], "Show what would change, and change nothing"),
    prune: flag.toggle("Remove the jobs that a folder no longer deploys, and stop their runs"),
    keep: flag.toggle("Leave the jobs that a folder no longer deploys"),
    api_timeout: flag.number("SECONDS", "How long to retry a failing API; 15 at most"),
  },
  positional: JOB_PATHS,
  takesRest: true,
  async run(terminal, flags, { args: paths, rest }): Promise<Result> {
    const { dry_run, api_timeout, prune, keep } = flags;
    const loading = jobOptionsOf(terminal, flags, rest);
    // A path that does not exist may be a folder whose last job was deleted.
    const one = namesOneJob(paths) && !prune && (paths[0] === STDIN || tryStat(paths[0]));
    const job = one ? JobSpec.fromFile(paths[0], loading) : undefined;
    using client = clientFor(terminal, flags, { use_defaults: false });
    const options = { dry_run, api_timeout, budget: budgetOf(flags), signal: terminal.signal };
    if (!job) {
      return await deployMany(terminal, client, paths, { ...options, ...loading, prune, keep });
    }
    return await withFields(
      { namespace: job.namespace, name: job.name, action: null },
      async () => {
        const { print: on_event } = new EventPrinter(terminal);
        const report = await client.deploy(job, { ...options, on_event });
        terminal.print(describeDeploy(report, terminal));
        return { fields: report };
      },
    );
  },
});

async function deployMany(
  terminal: Terminal,
  client: SparkOnK8S,
  paths: string[],
  options: DeployAllOptions,
): Promise<Result> {
  const printers = new Map<JobSpec | null, EventPrinter>();
  const on_event = (event: RunEvent, job: JobSpec | null): unknown => {
    const printer = printers.get(job) ?? new EventPrinter(terminal, job?.name);
    printers.set(job, printer);
    return printer.print(event);
  };
  const { report, error } = await client.deployAll(paths, { ...options, on_event }).then(
    (report) => ({ report, error: null }),
    (error: unknown) =>
      error instanceof DeployAllError ? { report: error.report, error } : Promise.reject(error),
  );
  const { keep, prune, dry_run } = options;
  for (const { namespace, name, origin, removed } of report.stale) {
    const fate = removed
      ? "was removed"
      : keep
      ? "was kept"
      : prune && dry_run && "would be removed";
    const about = `(namespace ${namespace}, from ${origin.path})`;
    if (fate) terminal.print(printable(`Job ${name} ${fate} ${about}`));
  }
  const results = report.results.map(({ job: { namespace, name }, report, error }) => {
    if (report) terminal.print(describeDeploy(report, terminal));
    return {
      ...report ?? { namespace, name, action: null },
      error: errorDocument(error, terminal.withAdvice),
    };
  });
  const searched = report.searched_namespaces?.join(", ");
  if (searched && results.some(({ action }) => action === "created")) {
    terminal.note(
      `Only ${searched} could be searched for stale jobs. ` +
        "If a job has moved from another namespace, undeploy it there",
    );
  }
  return { fields: { ...report, results }, error };
}

function describeDeploy(report: DeployReport, { style, withAdvice }: Terminal): string[] {
  const { name, action, changes, dry_run, next_time, replaced_runs } = report;
  const { namespace, paused, fixed_params } = report;
  const done = action === "unchanged" ? "is" : dry_run ? "would be" : "was";
  return [
    printable(`Job ${name} ${done} ${action} (${describeCluster(report)})`),
    ...describeChanges(changes, style),
    ...replaced_runs.length > 0 && !paused
      ? ["The new version's driver starts within a minute."]
      : [],
    ...isEmpty(fixed_params) ? [] : [printable(`Every run gets ${paramPairs(fixed_params)}`)],
    ...paused
      ? [withAdvice("It was paused, and stays paused", { action: "resume", namespace, name })]
      : [],
    ...next_time ? [`Next time: ${next_time}`] : [],
  ];
}

export const jobUndeploy = defineCommand({
  brief: "Remove a deployed job, and stop its runs",
  examples: [
    "spark-on-k8s job undeploy nightly -n spark",
    "spark-on-k8s job undeploy nightly.yaml --profile production",
  ],
  operation: "job_undeploy",
  flags: { profile: JOB_FLAGS.profile, param: JOB_FLAGS.param, ...CLUSTER_FLAGS },
  positional: {
    placeholder: "JOB",
    brief: "A job's name, or its file",
    minimum: 1,
    maximum: 1,
    offers: "jobs",
  },
  async run(terminal, flags, { args: [given] }): Promise<Result> {
    // No job's name has a dot or a slash.
    const isFile = /[./]|^-$/.test(given) || Boolean(flags.profile?.length);
    const file = isFile ? JobSpec.fromFile(given, jobOptionsOf(terminal, flags)) : undefined;
    using client = clientFor(terminal, flags, { use_defaults: !file });
    const { namespace, name } = file ?? { namespace: client.namespace, name: given };
    return await withFields({ namespace, name }, async () => {
      await client.undeploy(file ?? given, { signal: terminal.signal });
      terminal.print(`Job ${name} was removed from namespace ${namespace}, with its runs`);
    });
  },
});

export const jobRender = defineCommand({
  brief: "Print a job's manifests, for kubectl, Argo CD or Flux",
  description: "Prints the same manifests for the same input, and fails if they would contain a\n" +
    "credential. For a job with build, run job build first. Arguments after -- replace app_arguments.",
  examples: ["spark-on-k8s job render nightly.yaml | kubectl apply --server-side -f -"],
  operation: "job_render",
  flags: JOB_FLAGS,
  positional: ONE_JOB_FILE,
  takesRest: true,
  async run(terminal, flags, { args: [file], rest }): Promise<Result> {
    const job = JobSpec.fromFile(file, jobOptionsOf(terminal, flags, rest));
    const resources = await job.render({ signal: terminal.signal, env: terminal.io.env });
    for (const warning of job.plan().warnings) terminal.warn(warning);
    terminal.print(resources.map((object) => `---\n${toYaml(object).trimEnd()}`));
    return { fields: { resources } };
  },
});
