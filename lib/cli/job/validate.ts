import { findJobFiles, type FoundFile } from "../../job/discover.ts";
import type { Layer } from "../../job/layers.ts";
import { budgetError } from "../../plan/budget.ts";
import { buildRun } from "../../plan/build.ts";
import { describeProblem, type Problem, type SparkOnK8SError } from "../../support/errors.ts";
import { plural, printable } from "../../support/text.ts";
import { defineCommand, refuseTogether } from "../command.ts";
import { asFailure, errorDocument } from "../failures.ts";
import * as flag from "../flags.ts";
import type { FlagValues } from "../flags.ts";
import type { Session } from "../session.ts";
import { BUDGET_FLAGS, budgetOf, JOB_FLAGS, perRunValues } from "./shared-flags.ts";

const FLAGS = {
  ...JOB_FLAGS,
  "all-profiles": flag.toggle("Check the base definition and every profile"),
  ...BUDGET_FLAGS,
};

type Flags = FlagValues<typeof FLAGS>;

interface ProfileResult {
  profile: string | null;
  error?: SparkOnK8SError;
  warnings: readonly Problem[];
}

interface FileResult {
  file: string;
  profiles: ProfileResult[];
  /** The file's own error, or else that of its first invalid profile. */
  error?: SparkOnK8SError;
}

export const jobValidate = defineCommand({
  brief: "Check job files, their templates and their budgets, without a cluster",
  description: "Checks job files without a cluster, and shows every error with its place.\n" +
    "In a folder it checks each job file below it, and skips YAML of other kinds.",
  examples: [
    "spark-on-k8s job validate job.yaml --profile production",
    "spark-on-k8s job validate . --all-profiles --max-cpu 64 --output github",
  ],
  operation: "job_validate",
  formats: ["github"],
  flags: FLAGS,
  positional: {
    placeholder: "PATH",
    brief: "Job files, folders, or - for standard input",
    minimum: 1,
  },
  takesRest: true,
  run(session, flags, paths): void {
    refuseTogether(flags, "profile", "all-profiles");
    session.document.valid = false;
    const overrides = perRunValues(session, flags);
    const results: FileResult[] = [];
    let oneFile = false;
    const onSkipped = (problem: Problem): void => session.warn(problem);
    for (const found of findJobFiles(paths, { stdin: session.io.stdin, onSkipped })) {
      const result = checkFile(found, flags, overrides);
      oneFile = paths.length === 1 && found.named === true;
      results.push(result);
      showProblems(session, result);
    }
    if (!session.writesDocument) summarize(session, results, oneFile);
    else if (oneFile) session.document.profiles = results[0].profiles.map(profileDocument);
    else session.document.files = results.map(fileDocument);
    const failure = results.find(({ error }) => error)?.error;
    if (failure) throw session.alreadyShown(failure);
    session.document.valid = true;
  },
});

function checkFile(
  { file, jobFile, error }: FoundFile,
  flags: Flags,
  overrides: Layer[],
): FileResult {
  if (!jobFile) return { file, profiles: [], error };
  const names = flags["all-profiles"] ? [undefined, ...jobFile.profiles] : [flags.profile];
  const profiles = names.map((profile): ProfileResult => {
    try {
      const run = buildRun(jobFile.job({ profile, overrides }));
      const error = budgetError(budgetOf(run, flags), file);
      return { profile: profile ?? null, error, warnings: run.warnings };
    } catch (error) {
      return { profile: profile ?? null, error: asFailure(error), warnings: [] };
    }
  });
  return { file, profiles, error: profiles.find(({ error }) => error)?.error };
}

/** Shows each problem once, and names its profiles unless all of them have it. */
function showProblems(session: Session, { profiles, error }: FileResult): void {
  if (profiles.length === 0) error?.problems.forEach((problem) => session.show("error", problem));
  for (const level of ["error", "warning"] as const) {
    const found = profiles.flatMap(({ profile, error, warnings }) =>
      (level === "error" ? error?.problems ?? [] : warnings).map((problem) => ({
        profile,
        problem,
      }))
    );
    for (const same of Map.groupBy(found, ({ problem }) => describeProblem(problem)).values()) {
      const [{ problem }] = same;
      const scope = same.length < profiles.length ? ` (in ${namesOf(same)})` : "";
      session.show(level, { ...problem, message: problem.message + scope });
    }
  }
}

function namesOf(results: readonly { profile: string | null }[]): string {
  return results.map(({ profile }) => profile === null ? "the base" : `profile ${profile}`).join(
    ", ",
  );
}

function summarize(session: Session, results: readonly FileResult[], oneFile: boolean): void {
  const { green, red } = session.style;
  const failed = results.filter(({ error }) => error).length;
  const checked = results.reduce((sum, { profiles }) => sum + profiles.length, 0);
  if (!oneFile) {
    const counts = `${plural(results.length, "file")}, ${plural(checked, "definition")}`;
    session.print(
      failed
        ? `${red("Invalid:")} ${failed} of ${plural(results.length, "file")}`
        : `${green("Valid:")} ${counts}`,
    );
  } else if (!failed) {
    const [{ file, profiles }] = results;
    const scope = profiles.some(({ profile }) => profile !== null) ? ` (${namesOf(profiles)})` : "";
    session.print(`${green("Valid:")} ${printable(file + scope)}`);
  }
}

function profileDocument({ profile, error, warnings }: ProfileResult): object {
  return {
    profile,
    valid: !error,
    error: errorDocument(error),
    ...(warnings.length > 0 && { warnings }),
  };
}

function fileDocument({ file, profiles, error }: FileResult): object {
  return {
    file,
    valid: !error,
    profiles: profiles.map(profileDocument),
    error: errorDocument(error),
  };
}
