import { findJobFiles, shareParams } from "../job/discover.ts";
import type { JobFile, JobSelection } from "../job/job-file.ts";
import { buildRun, type RunPlan } from "../plan/build.ts";
import type { Requests } from "../plan/capacity.ts";
import { type Change, diffRuns } from "../plan/diff.ts";
import {
  NO_REQUESTS,
  type RequestChange,
  requestChange,
  sumChanges,
  UNKNOWN_REQUESTS,
} from "../plan/request-change.ts";
import { joinErrors, orError, SparkOnK8SError } from "../support/errors.ts";
import { GitFiles } from "../support/git-files.ts";
import { readingFrom, tryStat } from "../support/read-file.ts";
import { type JobOptions, layersOf } from "./sources.ts";
import { LARGE_SAMPLES, SAMPLES } from "./validate.ts";
import { checkArgument, checkOptions } from "./option-check.ts";
import * as rule from "./option-rules.ts";

/** Options of comparing job files with an earlier commit. */
export interface DiffOptions extends Omit<JobOptions, "stdin"> {
  /** The commit to compare with, by any name that git knows, such as `origin/main`. */
  base: string;
}

/** How one profile of a job differs from the same profile in the base commit. */
export interface JobChange {
  /** The job's `metadata.name`. */
  name: string;
  /** Null for the base definition. Several profiles that were merged are joined by commas. */
  profile: string | null;
  /** The job's file today, or in the base commit if the job was removed. */
  file: string;
  /** `repaired` means that it was invalid in the base commit, so that no values are compared. */
  change: "added" | "removed" | "changed" | "repaired";
  /** The values that differ. Only a changed job has any. Credentials and files' contents are hidden. */
  changes: Change[];
  /** The most that one run could request, before and after. */
  requests: RequestChange;
}

/** The most that one run of every job with a profile could request, unchanged jobs included. */
export interface ProfileTotal extends RequestChange {
  /** Null for the base definition. */
  profile: string | null;
}

/** How today's jobs differ from those of an earlier commit. */
export interface JobsDiff {
  /** The full ID of the base commit. */
  commit: string;
  /** Whether any job differs. */
  changed: boolean;
  /** Each job and profile that differs. */
  jobs: JobChange[];
  /** A sum for each profile in which a job differs. */
  totals: ProfileTotal[];
  /** Files that git ignores or that are outside the repository. Both sides read today's copy. */
  not_in_git: string[];
}

/** One profile of a job on one side. A file that could not be read has no name. */
interface Variant {
  file: string;
  name?: string;
  profile: string | null;
  plan: RunPlan | SparkOnK8SError;
}

/**
 * Compares job files, and the job files below folders, with a git commit. The old side's parents,
 * templates, SQL and shipped files all come from that commit. Without `profile`, it compares the
 * base definition and every profile. Required params that are not given get samples.
 * It throws if one of today's jobs is invalid, and needs permission to run `git`.
 *
 * @example
 * ```ts ignore
 * import { diffJobs } from "@spark-on-k8s/spark-on-k8s";
 *
 * for (const { name, change } of diffJobs(["jobs"], { base: "origin/main" }).jobs) {
 *   console.log(name, change);
 * }
 * ```
 */
export function diffJobs(paths: readonly string[], options: DiffOptions): JobsDiff {
  checkArgument("paths", paths, rule.PATHS);
  checkOptions(options, { ...rule.VARIANT, overrides: rule.SETTINGS, base: rule.NOT_EMPTY });
  checkArgument("base", options.base, rule.NOT_EMPTY);
  const old = new GitFiles(options.base, paths[0] ?? ".");
  const oldFiles = readingFrom(old, () => paths.map(jobFilesIn));
  const newFiles = paths.map(jobFilesIn);
  // The search has also read YAML that no job uses.
  old.notInGit.clear();
  const before = readingFrom(old, () => variantsOf(oldFiles.flat(), options));
  const after = variantsOf(newFiles.flat(), options);
  // A file or a folder may exist on one side alone.
  const lacking = paths.filter((_, index) => oldFiles[index].length + newFiles[index].length === 0);
  const errors = lacking.map((file) =>
    new SparkOnK8SError("read_error", [{ file, message: "holds no job, today or in that commit" }])
  )
    .concat(after.flatMap(({ plan }) => plan instanceof SparkOnK8SError ? plan : []));
  if (errors.length > 0) throw joinErrors(errors);
  const all = compare(before, after);
  const jobs = all.filter(({ change, changes }) => change !== "changed" || changes.length > 0);
  const totals = Array.from(new Set(jobs.map(({ profile }) => profile)), (profile) => ({
    profile,
    ...sumChanges(all.flatMap((job) => job.profile === profile ? job.requests : [])),
  }));
  return {
    commit: old.commit,
    changed: jobs.length > 0,
    jobs,
    totals,
    not_in_git: [...old.notInGit],
  };
}

function jobFilesIn(path: string): string[] {
  return Array.from(findJobFiles([path], {}), ({ file }) => file)
    .filter((file) => tryStat(file)?.isFile);
}

function variantsOf(files: readonly string[], options: DiffOptions): Variant[] {
  const found = [...findJobFiles([...new Set(files)], {})];
  const paramsOf = shareParams(found, options.params);
  const overrides = layersOf(options.overrides ?? [], {}, "overrides");
  const chosen = [options.profile ?? []].flat();
  return found.flatMap(({ file, jobFile, error }): Variant[] => {
    if (!jobFile) return [{ file, profile: null, plan: error }];
    const profiles = chosen.length > 0 ? [chosen] : [[], ...jobFile.profiles.map((it) => [it])];
    return profiles.map((profile) => ({
      file,
      name: jobFile.name,
      profile: profile.join(",") || null,
      plan: planOf(jobFile, { profile, params: paramsOf(jobFile), overrides }),
    }));
  });
}

function planOf(file: JobFile, selection: JobSelection): Variant["plan"] {
  const build = (samples: JobSelection["samples"]): Variant["plan"] =>
    orError(() => buildRun(file.job({ ...selection, samples })));
  // Without samples, a defaults file gets the error that says what it is.
  if (file.isDefaults) return build(undefined);
  const first = build(SAMPLES);
  const second = first instanceof SparkOnK8SError ? build(LARGE_SAMPLES) : first;
  return second instanceof SparkOnK8SError ? first : second;
}

/**
 * Jobs are matched by name, so moving a file is not a change, but renaming a job is. A job that is
 * the same on both sides comes back as changed, with no changes.
 */
function compare(before: readonly Variant[], after: readonly Variant[]): JobChange[] {
  const pairs = new Map<Variant, Variant>();
  const unpaired = new Set(before);
  for (const parts of [["file", "name", "profile"], ["name", "profile"]] as const) {
    const keyOf = (variant: Variant): string => JSON.stringify(parts.map((part) => variant[part]));
    const candidates = Map.groupBy(unpaired, keyOf);
    for (const variant of after.filter((it) => !pairs.has(it))) {
      const match = candidates.get(keyOf(variant))?.shift();
      if (match && unpaired.delete(match)) pairs.set(variant, match);
    }
  }
  const unreadable = new Set(before.flatMap(({ file, name }) => name === undefined ? file : []));
  const entry = (
    { file, name = file, profile }: Variant,
    change: JobChange["change"],
    [from, to]: Requests[],
    changes: Change[] = [],
  ): JobChange => {
    const isSame = change === "changed" && !changes.some(({ object }) => object === "capacity");
    return { name, profile, file, change, changes, requests: requestChange(from, to, isSame) };
  };
  const present = after.map((variant) => {
    const [old, to] = [pairs.get(variant), mostOf(variant)];
    if (!old && !unreadable.has(variant.file)) return entry(variant, "added", [NO_REQUESTS, to]);
    if (!old || old.plan instanceof SparkOnK8SError || variant.plan instanceof SparkOnK8SError) {
      return entry(variant, "repaired", [UNKNOWN_REQUESTS, to]);
    }
    const changes = diffRuns(old.plan, variant.plan, { forReview: true });
    return entry(variant, "changed", [mostOf(old), to], changes);
  });
  const files = new Set(after.map(({ file }) => file));
  const removed = [...unpaired].filter(({ file, name }) => name !== undefined || !files.has(file));
  return [
    ...present,
    ...removed.map((variant) => entry(variant, "removed", [mostOf(variant), NO_REQUESTS])),
  ];
}

function mostOf({ plan }: Variant): Requests {
  return plan instanceof SparkOnK8SError ? UNKNOWN_REQUESTS : plan.capacity.total_requests.maximum;
}
