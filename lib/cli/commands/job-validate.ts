import { type FileResult, type ProfileResult, validate } from "../../api/mod.ts";
import { describeProblem } from "../../support/errors.ts";
import { plural, printable } from "../../support/text.ts";
import { wordError } from "../output/advice.ts";
import { errorDocument } from "../output/failures.ts";
import { describeImage } from "../output/format.ts";
import type { Result, Terminal } from "../output/terminal.ts";
import { defineCommand } from "../parsing/command.ts";
import { BUDGET_FLAGS, budgetOf, JOB_FLAGS, JOB_PATHS, jobOptionsOf } from "./job-flags.ts";
import * as flag from "../parsing/flags.ts";

export const jobValidate = defineCommand({
  brief: "Check job files, their templates and their budgets, without a cluster",
  description: "Checks job files without a cluster, and shows every error with its place.\n" +
    "In a folder it checks each job file below it, and skips YAML of other kinds.",
  examples: [
    "spark-on-k8s job validate job.yaml --profile production",
    "spark-on-k8s job validate . --all-profiles --max-cpu 64 --output github",
  ],
  operation: "job_validate",
  formats: ["text", "json", "github"],
  emptyFields: { valid: false },
  flags: {
    ...JOB_FLAGS,
    all_profiles: flag.toggle("Check the base definition and every profile"),
    ...BUDGET_FLAGS,
  },
  positional: JOB_PATHS,
  takesRest: true,
  run(terminal, flags, { args: paths, rest }): Result {
    const options = {
      ...jobOptionsOf(terminal, flags, rest),
      all_profiles: flags.all_profiles,
      budget: budgetOf(flags),
    };
    const { valid, files, searched } = validate(paths, options);
    const oneFile = paths.length === 1 && !searched;
    const shown = new Set<string>();
    for (const file of files) showProblems(terminal, file, shown);
    summarize(terminal, files, oneFile);
    const fields = oneFile
      ? { profiles: files[0].profiles.map(profileDocument) }
      : { files: files.map(fileDocument) };
    return {
      fields: { valid, ...fields },
      error: files.find(({ error }) => error)?.error,
      shown: true,
    };
  },
});

/** Shows each problem once, even if files share it. If only some profiles have it, names them. */
function showProblems(
  terminal: Terminal,
  { profiles, error }: FileResult,
  shown: Set<string>,
): void {
  const isNew = (text: string): boolean => shown.size < shown.add(text).size;
  if (error && profiles.length === 0 && isNew(error.message)) terminal.showError(error);
  for (const level of ["error", "warning"] as const) {
    const found = profiles.flatMap(({ profile, error, warnings }) =>
      (level === "error" ? error ? wordError(error).problems : [] : warnings).map((problem) => ({
        profile,
        problem,
      }))
    );
    for (const same of Map.groupBy(found, ({ problem }) => describeProblem(problem)).values()) {
      const [{ problem }] = same;
      const scope = same.length < profiles.length ? ` (in ${namesOf(same)})` : "";
      if (!isNew(describeProblem(problem) + scope)) continue;
      terminal.show(level, { ...problem, message: problem.message + scope });
    }
  }
}

function namesOf(results: readonly { profile: string | null }[]): string {
  return results.map(({ profile }) => profile === null ? "the base" : `profile ${profile}`).join(
    ", ",
  );
}

function summarize(terminal: Terminal, results: readonly FileResult[], oneFile: boolean): void {
  const { green, red } = terminal.style;
  const failed = results.filter(({ error }) => error).length;
  const checked = results.reduce((sum, { profiles }) => sum + profiles.length, 0);
  if (!oneFile) {
    const counts = `${plural(results.length, "file")}, ${plural(checked, "definition")}`;
    terminal.print(
      failed
        ? `${red("Invalid:")} ${failed} of ${plural(results.length, "file")}`
        : `${green("Valid:")} ${counts}`,
    );
  } else if (!failed) {
    const [{ file, profiles }] = results;
    const scope = profiles.some(({ profile }) => profile !== null) ? ` (${namesOf(profiles)})` : "";
    terminal.print(`${green("Valid:")} ${printable(file + scope)}`);
    const images = new Set(profiles.flatMap(({ image }) => image ? describeImage(image) : []));
    for (const text of images) terminal.print(printable(`It builds ${text}`));
  }
}

function profileDocument({ profile, error, warnings, image }: ProfileResult): object {
  return {
    profile,
    valid: !error,
    error: errorDocument(error),
    ...(warnings.length > 0 && { warnings }),
    ...image && { image },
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
