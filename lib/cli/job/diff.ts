import { JobFile } from "../../job/job-file.ts";
import { buildRun } from "../../plan/build.ts";
import { type Change, diffRuns } from "../../plan/diff.ts";
import { printable } from "../../support/text.ts";
import { defineCommand } from "../command.ts";
import { EXIT, UsageError } from "../failures.ts";
import * as flag from "../flags.ts";
import type { Style } from "../style.ts";
import { JOB_FLAGS, perRunValues } from "./shared-flags.ts";

export const jobDiff = defineCommand({
  brief: "Show what differs between two profiles or two job files",
  description: "Shows what differs in objects and capacity between two profiles or two files.\n" +
    "Values are redacted as in a plan. --profile and per-run values apply to both sides.",
  examples: [
    "spark-on-k8s job diff job.yaml --to production",
    "git show main:job.yaml | spark-on-k8s job diff - job.yaml --profile production",
  ],
  operation: "job_diff",
  flags: {
    from: flag.text("PROFILE", "The first side's profile; the base by default"),
    to: flag.text("PROFILE", "The second side's profile; the base by default"),
    ...JOB_FLAGS,
    "exit-code": flag.toggle("Exit 1 if anything differs"),
  },
  positional: { placeholder: "FILE", brief: "One job file or two", minimum: 1, maximum: 2 },
  takesRest: true,
  run(session, flags, files): void {
    const profiles = [flags.from ?? flags.profile, flags.to ?? flags.profile];
    if (files.length === 1 && (flags.from ?? flags.to) === undefined) {
      throw new UsageError("give a second file, or a profile with --from or --to");
    }
    const overrides = perRunValues(session, flags);
    const [first, second = first] = files.map((file) => JobFile.read(file, session.io.stdin));
    const [from, to] = [first, second]
      .map((file, side) => buildRun(file.job({ profile: profiles[side], overrides })));
    const changes = diffRuns(from, to);
    Object.assign(session.document, {
      from: { file: files[0], profile: profiles[0] ?? null },
      to: { file: files.at(-1), profile: profiles[1] ?? null },
      changed: changes.length > 0,
      changes,
    });
    session.print(changes.length > 0 ? describe(changes, session.style) : "No differences.");
    if (changes.length > 0 && flags["exit-code"]) session.exitCode = EXIT.error;
  },
});

function describe(changes: readonly Change[], { bold, green, red, yellow }: Style): string[] {
  const show = (value: unknown): string => JSON.stringify(value);
  const line = ({ path, change, from, to, hidden }: Change): string => {
    if (change === "added") return green(printable(`  + ${path}: ${show(to)}`));
    if (change === "removed") return red(printable(`  - ${path}: ${show(from)}`));
    const what = hidden ? "a hidden value changed" : `${show(from)} -> ${show(to)}`;
    return yellow(printable(`  ~ ${path}: ${what}`));
  };
  return [...Map.groupBy(changes, ({ object }) => object)]
    .flatMap(([object, own]) => [bold(object), ...own.map(line)]);
}
