import { isFolder, yamlFilesIn } from "../../job/discover.ts";
import type { Application, Skipped } from "../../migrate/mod.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { plural, printable } from "../../support/text.ts";
import { defineCommand } from "../command.ts";
import * as flag from "../flags.ts";
import type { Session } from "../session.ts";
import { findingLines, verdictLine } from "./assessment-report.ts";

type Drafted = Application & { draft_file: string | null };

export const jobAssessOperator = defineCommand({
  brief: "Report how SparkApplication manifests translate, and draft job files",
  description:
    "Reports what becomes of each field of the Kubeflow operator's manifests, without a\n" +
    "cluster. The text shows what needs attention; JSON has every field and the drafts.",
  examples: [
    "spark-on-k8s job assess-operator spark-application.yaml --draft-dir jobs",
    "kubectl get sparkapplications -A -o yaml | spark-on-k8s job assess-operator -",
  ],
  operation: "assess_operator",
  flags: { "draft-dir": flag.text("FOLDER", "Write a job file for each application here") },
  positional: {
    placeholder: "FILE",
    brief: "Manifests, folders, or - for standard input",
    minimum: 1,
  },
  async run(session, { "draft-dir": directory }, paths): Promise<void> {
    const { assessManifests, DraftFolder } = await import("../../migrate/mod.ts");
    const folder = directory === undefined ? undefined : new DraftFolder(directory);
    const applications: Drafted[] = [];
    const skipped: Skipped[] = [];
    const failures: SparkOnK8SError[] = [];
    // One bad file or one existing draft does not stop the others.
    function attempt<Result>(action: () => Result): Result | undefined {
      try {
        return action();
      } catch (error) {
        if (!(error instanceof SparkOnK8SError)) throw error;
        failures.push(error);
      }
    }
    for (const file of paths.flatMap((path) => isFolder(path) ? [...yamlFilesIn(path)] : path)) {
      for (const result of attempt(() => assessManifests(file, session.io.stdin)) ?? []) {
        if ("reason" in result) skipped.push(result);
        else {applications.push({
            ...result,
            draft_file: attempt(() => folder?.write(result)) ?? null,
          });}
      }
    }
    if (applications.length + failures.length === 0) {
      const problem = { file: paths.join(", "), message: "holds no SparkApplication" };
      failures.push(new SparkOnK8SError("invalid_job", [problem]));
    }
    const ready = failures.length === 0 && applications.every((each) => each.migration_ready);
    Object.assign(session.document, { migration_ready: ready, applications, skipped });
    if (!session.writesDocument) report(session, applications, skipped);
    if (failures.length === 0) return;
    throw new SparkOnK8SError(failures[0].code, failures.flatMap(({ problems }) => problems));
  },
});

function report(session: Session, applications: Drafted[], skipped: Skipped[]): void {
  const worstFirst = applications.toSorted((a, b) =>
    Number(a.migration_ready) - Number(b.migration_ready) ||
    b.counts.unsupported - a.counts.unsupported
  );
  for (const application of worstFirst) {
    const { file, draft_file } = application;
    const files = printable(draft_file ? `${file} -> ${draft_file}` : file);
    session.print([
      `${verdictLine(application, session.style)} ${session.style.dim(files)}`,
      ...findingLines(application, session.style),
    ]);
  }
  for (const { file, document, reason } of skipped) {
    session.print(printable(`Skipped document ${document} of ${file}. ${reason}`));
  }
  if (applications.length < 2) return;
  const ready = applications.filter(({ migration_ready }) => migration_ready).length;
  session.print(["", `Ready: ${ready} of ${plural(applications.length, "application")}`]);
}
