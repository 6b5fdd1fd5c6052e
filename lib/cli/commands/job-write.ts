import { assessOperator, importSparkSubmit, initJob, jobSchema } from "../../api/mod.ts";
import { printable } from "../../support/text.ts";
import { findingLines, printAssessment, verdictLine } from "../output/assessment.ts";
import { UsageError } from "../output/failures.ts";
import { type Result, toJson } from "../output/terminal.ts";
import { defineCommand } from "../parsing/command.ts";
import * as flag from "../parsing/flags.ts";

export const jobInit = defineCommand({
  brief: "Write a starter job file",
  description: "Writes a job file that runs Spark's own Pi example. It never overwrites a file.",
  examples: ["spark-on-k8s job init daily-etl.yaml --image registry.example.com/etl:1.0"],
  flags: {
    name: flag.text("NAME", "The job's name; the file's name by default"),
    image: flag.text("IMAGE", "The Spark image"),
    path: flag.text("PATH", "The application's main file, such as local:///app/etl.py"),
    namespace: flag.text("NAME", "The namespace; spark by default"),
  },
  positional: {
    placeholder: "FILE",
    brief: "The file to write, or - for standard output; job.yaml by default",
    maximum: 1,
  },
  run(terminal, { path: app_path, name, image, namespace }, { args: [file = "job.yaml"] }): void {
    const starter = { name, image, namespace, app_path };
    if (file === "-") return terminal.print(initJob(starter).trimEnd());
    initJob({ ...starter, file });
    terminal.print(printable(`Wrote ${file}. Next: spark-on-k8s job plan ${file}`));
  },
});

export const jobSchemaCommand = defineCommand({
  brief: "Print a JSON Schema of job files, for editors",
  examples: ["spark-on-k8s job schema > spark-job.schema.json"],
  flags: {},
  run: async (terminal) => terminal.print(toJson(await jobSchema()).trimEnd()),
});

export const jobImport = defineCommand({
  brief: "Draft a job file from a spark-submit command line",
  description:
    "Drafts a job file from the spark-submit command that follows --, without running it.\n" +
    "The draft goes to standard output unless --draft-dir is given, and the findings to standard error.",
  examples: [
    "spark-on-k8s job import -- spark-submit --deploy-mode cluster --conf spark.kubernetes.container.image=etl:1 local:///app/etl.py",
  ],
  operation: "job_import",
  flags: { draft_dir: flag.text("FOLDER", "Write the job file into this folder") },
  takesRest: true,
  async run(terminal, { draft_dir }, { rest }): Promise<Result> {
    if (!rest?.length) throw new UsageError("give the spark-submit command after --");
    const { text, ...application } = await importSparkSubmit(rest, { draft_dir });
    const { draft_file, migration_ready } = application;
    terminal.print(draft_file ? printable(`Wrote ${draft_file}`) : text.trimEnd());
    const lines = [
      verdictLine(application, terminal.noteStyle),
      ...findingLines(application, terminal.noteStyle),
    ];
    if (!terminal.writesDocument) terminal.write("stderr", `${lines.join("\n")}\n`);
    return { fields: { migration_ready, applications: [application] } };
  },
});

export const jobAssessOperator = defineCommand({
  brief: "Report how SparkApplication manifests translate, and draft job files",
  description:
    "Reports how each field in manifests of the Kubeflow or Apache operator translates,\n" +
    "without a cluster. The text output shows the fields that need attention. JSON\n" +
    "contains every field, and the drafts.",
  examples: [
    "spark-on-k8s job assess-operator spark-application.yaml --draft-dir jobs",
    "kubectl get sparkapplications -A -o yaml | spark-on-k8s job assess-operator -",
  ],
  operation: "assess_operator",
  flags: {
    draft_dir: flag.text("FOLDER", "Write a job file for each application into this folder"),
  },
  positional: {
    placeholder: "FILE",
    brief: "Manifests, folders, or - for standard input",
    minimum: 1,
  },
  async run(terminal, { draft_dir }, { args }): Promise<Result> {
    const { stdin } = terminal.io;
    const { error, ...fields } = await assessOperator(args, { draft_dir, stdin });
    if (!terminal.writesDocument) printAssessment(terminal, fields);
    return { fields, error };
  },
});
