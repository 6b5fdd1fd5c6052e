import { diffJobs, JobSpec } from "../../api/mod.ts";
import { DESCRIPTOR_PATH, STDIN, tryStat } from "../../support/read-file.ts";
import { describeChanges } from "../output/changes.ts";
import { EXIT, UsageError } from "../output/failures.ts";
import { describeDiff, diffAsMarkdown } from "../output/job-changes.ts";
import type { Result } from "../output/terminal.ts";
import { defineCommand } from "../parsing/command.ts";
import * as flag from "../parsing/flags.ts";
import { JOB_FLAGS, jobOptionsOf } from "./job-flags.ts";

export const jobDiff = defineCommand({
  brief: "Show what differs from a git commit, or between two profiles or two job files",
  description:
    "Shows what differs in objects and capacity. With --base, it compares every profile\n" +
    "of the jobs in each PATH with a git commit, and adds up their cores and memory.\n" +
    "Otherwise it compares two profiles or two files. Credentials and files' contents\n" +
    "are hidden, and without --base so are arguments and variables. --profile, --set\n" +
    "and the other values for a run apply to both sides.",
  examples: [
    "spark-on-k8s job diff --base main",
    "spark-on-k8s job diff --base main --output markdown",
    "spark-on-k8s job diff job.yaml --to production",
  ],
  operation: "job_diff",
  formats: ["text", "json", "markdown"],
  flags: {
    base: flag.text("REF", "Read the first side, with all of its files, from this git commit"),
    from: flag.text("PROFILE", "The first side's profile; the base definition by default"),
    to: flag.text("PROFILE", "The second side's profile; the base definition by default"),
    ...JOB_FLAGS,
    exit_code: flag.toggle("Exit 1 if anything differs"),
  },
  positional: {
    placeholder: "PATH",
    brief:
      "One or two job files. With --base, any job files and folders; the current folder by default",
    minimum: 0,
  },
  takesRest: true,
  run(terminal, flags, { args: paths, rest }): Result {
    const { base } = flags;
    const { stdin, ...options } = jobOptionsOf(terminal, flags, rest);
    const namesProfile = (flags.from ?? flags.to) !== undefined;
    const result = <Fields extends { changed: boolean }>(fields: Fields): Result => ({
      fields,
      exitCode: fields.changed && flags.exit_code ? EXIT.error : EXIT.ok,
    });
    if (base !== undefined) {
      if (namesProfile) throw new UsageError("--base takes --profile, and not --from or --to");
      const diff = diffJobs(paths.length > 0 ? paths : ["."], { ...options, base });
      for (const file of diff.not_in_git) {
        terminal.warn({ file, message: "is not in git, so a change to it is not shown" });
      }
      const asMarkdown = terminal.format === "markdown";
      terminal.print(asMarkdown ? diffAsMarkdown(diff) : describeDiff(diff, terminal.style));
      return result({ base, ...diff });
    }
    if (terminal.format === "markdown") throw new UsageError("--output markdown needs --base");
    const notFile = paths.find(isFolderOrCommit);
    if (notFile !== undefined) {
      throw new UsageError(
        `${notFile} is not a job file; to compare with a git commit, pass it to --base, ` +
          "as in `spark-on-k8s job diff jobs --base main`",
      );
    }
    if (paths.length === 0 || paths.length > 2) {
      throw new UsageError("give one job file or two, or a git commit with --base");
    }
    if (paths.length === 1 && !namesProfile) {
      throw new UsageError("give a second file, a profile with --from or --to, or --base");
    }
    const profiles = [flags.from ?? flags.profile, flags.to ?? flags.profile];
    const [first, second] = paths.map((file, side) =>
      JobSpec.fromFile(file, { ...options, stdin, profile: profiles[side] })
    );
    const changes = first.diff(second ?? first.withProfile(profiles[1]));
    const changed = changes.length > 0;
    terminal.print(changed ? describeChanges(changes, terminal.style) : "No differences.");
    const [from, to] = [paths[0], paths.at(-1)].map((file, side) => ({
      file,
      profile: String(profiles[side] ?? "") || null,
    }));
    return result({ from, to, changed, changes });
  },
});

function isFolderOrCommit(path: string): boolean {
  if (path === STDIN || DESCRIPTOR_PATH.test(path)) return false;
  return tryStat(path)?.isDirectory ?? !/\.(?:ya?ml|json)$/i.test(path);
}
