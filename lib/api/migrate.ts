import { isFolder, yamlFilesIn } from "../job/discover.ts";
import type { Assessment } from "../migrate/assessment.ts";
import type { Application, Skipped } from "../migrate/operator/manifests.ts";
import { joinErrors, orError, SparkOnK8SError } from "../support/errors.ts";
import type { InputOptions } from "./sources.ts";
import { checkArgument, checkOptions } from "./option-check.ts";
import * as rule from "./option-rules.ts";

/** Options of drafting job files. */
export interface DraftOptions extends InputOptions {
  /** Writes each draft into this folder, and never overwrites a file. */
  draft_dir?: string;
}

const DRAFT_RULES = { ...rule.INPUT, draft_dir: rule.TEXT };

/** Where a draft was written. */
export interface DraftFile {
  /** Null if the draft was not written to a file. */
  draft_file: string | null;
}

/** How a set of operator manifests translates. */
export interface OperatorAssessment {
  /** Whether there is no error, and every application is ready. */
  migration_ready: boolean;
  /** Each application, with its draft. */
  applications: (Application & DraftFile)[];
  /** The documents that are not applications. */
  skipped: Skipped[];
  /** The files that could not be read or written. The other files are still assessed. */
  error: SparkOnK8SError | null;
}

/** Reports how the manifests of the Kubeflow and Apache operators translate, from files and folders. */
export async function assessOperator(
  paths: readonly string[],
  options: DraftOptions = {},
): Promise<OperatorAssessment> {
  checkArgument("paths", paths, rule.PATHS);
  checkOptions(options, DRAFT_RULES);
  const { draft_dir, stdin } = options;
  const { assessManifests } = await import("../migrate/operator/manifests.ts");
  const { DraftFolder } = await import("../migrate/draft-files.ts");
  const folder = draft_dir === undefined ? undefined : new DraftFolder(draft_dir);
  const applications: OperatorAssessment["applications"] = [];
  const skipped: Skipped[] = [];
  const errors: SparkOnK8SError[] = [];
  function collectError<Result>(action: () => Result): Result | undefined {
    const result = orError(action);
    if (!(result instanceof SparkOnK8SError)) return result;
    errors.push(result);
  }
  const named = new Set(paths);
  for (const file of paths.flatMap((path) => isFolder(path) ? [...yamlFilesIn(path)] : path)) {
    const inFolder = !named.has(file);
    for (const result of collectError(() => assessManifests(file, { stdin, inFolder })) ?? []) {
      if ("reason" in result) skipped.push(result);
      else {
        const draft_file = collectError(() => folder?.write(result)) ?? null;
        applications.push({ ...result, draft_file });
      }
    }
  }
  if (applications.length + errors.length === 0) {
    const near = skipped.find(({ kind }) => kind?.endsWith("SparkApplication"));
    const problem = near
      ? { file: near.file, message: `its ${near.kind} cannot be assessed. ${near.reason}` }
      : { file: paths.join(", "), message: "holds no SparkApplication" };
    errors.push(new SparkOnK8SError("invalid_job", [problem]));
  }
  const migration_ready = errors.length === 0 && applications.every((each) => each.migration_ready);
  return {
    migration_ready,
    applications,
    skipped,
    error: errors.length > 0 ? joinErrors(errors) : null,
  };
}

/** Drafts a job file from the words of a spark-submit command line. `text` is that file. */
export async function importSparkSubmit(
  words: readonly string[],
  options: DraftOptions = {},
): Promise<Assessment & DraftFile & { text: string }> {
  checkArgument("words", words, rule.TEXTS);
  checkOptions(options, DRAFT_RULES);
  const { draft_dir } = options;
  const { DraftFolder, renderDraft } = await import("../migrate/draft-files.ts");
  const { importSubmitCommand } = await import("../migrate/spark-submit/import.ts");
  const assessment = importSubmitCommand(words, draft_dir ?? ".");
  const draft_file = draft_dir === undefined ? null : new DraftFolder(draft_dir).write(assessment);
  return { ...assessment, draft_file, text: renderDraft(assessment) };
}
