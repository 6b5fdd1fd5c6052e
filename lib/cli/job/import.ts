import { printable } from "../../support/text.ts";
import { defineCommand } from "../command.ts";
import { UsageError } from "../failures.ts";
import * as flag from "../flags.ts";
import { writeText } from "../io.ts";
import { findingLines, verdictLine } from "./assessment-report.ts";

export const jobImport = defineCommand({
  brief: "Draft a job file from a spark-submit command line",
  description:
    "Drafts a job file from the spark-submit command that follows --, without running it.\n" +
    "The draft goes to standard output unless --draft-dir is given, and the findings to standard error.",
  examples: [
    "spark-on-k8s job import -- spark-submit --deploy-mode cluster --conf spark.kubernetes.container.image=etl:1 local:///app/etl.py",
  ],
  operation: "job_import",
  flags: { "draft-dir": flag.text("FOLDER", "Write the job file here") },
  takesRest: true,
  async run(session, { "draft-dir": directory }): Promise<void> {
    if (!session.rest?.length) throw new UsageError("give the spark-submit command after --");
    const { DraftFolder, importSubmitCommand, renderDraft } = await import("../../migrate/mod.ts");
    const assessment = importSubmitCommand(session.rest, directory ?? ".");
    const file = directory === undefined ? null : new DraftFolder(directory).write(assessment);
    Object.assign(session.document, {
      migration_ready: assessment.migration_ready,
      applications: [{ ...assessment, draft_file: file }],
    });
    if (session.writesDocument) return;
    session.print(file ? printable(`Wrote ${file}`) : renderDraft(assessment).trimEnd());
    const { noteStyle } = session;
    const lines = [verdictLine(assessment, noteStyle), ...findingLines(assessment, noteStyle)];
    writeText(session.io.stderr, `${lines.join("\n")}\n`);
  },
});
