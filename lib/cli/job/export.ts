import { operatorKwargs } from "../../plan/operator-kwargs.ts";
import { defineCommand } from "../command.ts";
import { JOB_FLAGS, loadJob, ONE_JOB_FILE } from "./shared-flags.ts";

export const jobExport = defineCommand({
  brief: "Print a job as JSON settings for Airflow, with its templates inlined",
  description:
    "Prints a job as one JSON set of settings, with its templates inlined and nothing\n" +
    "redacted. The Python package uses it for JobSpec.to_operator_kwargs().",
  examples: ["spark-on-k8s job export job.yaml"],
  operation: "job_export",
  flags: JOB_FLAGS,
  positional: ONE_JOB_FILE,
  takesRest: true,
  run(session, flags, [file]): void {
    session.format = "json";
    const job = loadJob(session, file, flags);
    Object.assign(session.document, {
      settings: operatorKwargs(job),
      template_files: job.templateFiles,
    });
  },
});
