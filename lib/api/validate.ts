import { resolve } from "pathe";
import { findJobFiles, shareParams } from "../job/discover.ts";
import type { Job } from "../job/job.ts";
import type { JobFile, JobSelection } from "../job/job-file.ts";
import type { Samples } from "../job/params.ts";
import { budgetError, type BudgetLimits, checkBudget } from "../plan/budget.ts";
import { checkRun } from "../plan/build.ts";
import { type ImagePlan, planImage } from "../plan/image-plan.ts";
import { canonicalJson, isEmpty } from "../support/data.ts";
import { orError, type Problem, SparkOnK8SError } from "../support/errors.ts";
import { OptionError } from "./errors.ts";
import { type JobOptions, layersOf } from "./sources.ts";
import { duplicateCheck } from "./duplicate-jobs.ts";
import { checkArgument, checkOptions } from "./option-check.ts";
import * as rule from "./option-rules.ts";

export const SAMPLES: Samples = {
  string: "sample",
  integer: "1",
  date: "2027-01-31",
  timestamp: "2027-01-31T00:00:00Z",
};
/** The second try, for a param that stands for memory or an upper bound. */
export const LARGE_SAMPLES: Samples = { ...SAMPLES, string: "2048m", integer: "2048" };

/** Options of validating job files. */
export interface ValidateOptions extends JobOptions {
  /** Checks the base definition and every profile, in place of `profile`. */
  all_profiles?: boolean;
  /** Fails a definition that could request more than this. */
  budget?: BudgetLimits;
}

/** The verdict on one profile of a job file. */
export interface ProfileResult {
  /** Null for the base definition. The names of merged profiles are joined by commas. */
  profile: string | null;
  /** Everything wrong with it; null if it is valid. */
  error: SparkOnK8SError | null;
  /** Settings that are valid but probably not what was meant. */
  warnings: readonly Problem[];
  /** For a valid job with `build`, what would be built. */
  image?: ImagePlan;
}

/** The verdict on one job file. */
export interface FileResult {
  /** Its path. */
  file: string;
  /** Empty if the file could not be read as a job file. */
  profiles: ProfileResult[];
  /** The file's own error, or else that of its first invalid profile. */
  error: SparkOnK8SError | null;
}

/** The verdict on job files. */
export interface Validation {
  /** Whether every file is valid. */
  valid: boolean;
  /** The files that were named, and the job files in the folders that were. */
  files: FileResult[];
  /** Whether any of the paths is a folder. */
  searched: boolean;
}

/**
 * Checks job files, and the job files below folders, without a cluster. What is wrong with them is
 * part of the result. Required params that are not given get sample values.
 *
 * @example
 * ```ts
 * import { validate } from "@spark-on-k8s/spark-on-k8s";
 *
 * const { valid, files } = validate(["examples"], { all_profiles: true, budget: { cpu_cores: 64 } });
 * console.log(valid, files.length);
 * ```
 */
export function validate(paths: readonly string[], options: ValidateOptions = {}): Validation {
  checkArgument("paths", paths, rule.PATHS);
  checkOptions(options, { ...rule.JOB, all_profiles: rule.BOOLEAN, budget: rule.BUDGET });
  if (options.all_profiles && options.profile !== undefined) {
    throw new OptionError((name) =>
      `${name("profile")} and ${name("all_profiles")} cannot be used together`
    );
  }
  const overrides = layersOf(options.overrides ?? [], options, "overrides");
  const found = findJobFiles(paths, { stdin: options.stdin, defaults: true });
  // Without params, one file at a time is held in memory.
  const all = isEmpty(options.params ?? {}) ? undefined : [...found];
  const paramsOf = shareParams(all ?? [], options.params);
  let searched = false;
  const [duplicateOf, seen] = [duplicateCheck(), new Set<string>()];
  const files = Array.from(all ?? found, ({ file, jobFile, error, named }): FileResult => {
    searched ||= !named;
    if (!jobFile) return { file, profiles: [], error };
    const selection = { params: paramsOf(jobFile), overrides, samples: SAMPLES };
    const refusal = options.all_profiles && orError(() => jobFile.refusalToCheckAll(selection));
    if (refusal) return { file, profiles: [], error: refusal };
    const names = options.all_profiles ? [undefined, ...jobFile.profiles] : [options.profile];
    // A file that is named and also found in a named folder is not a duplicate of itself.
    const path = resolve(Deno.cwd(), file);
    const isNew = !seen.has(path);
    seen.add(path);
    const profiles = names.map((profile) => {
      const { job, ...result } = checkWithSamples(
        jobFile,
        { ...selection, profile },
        options.budget,
      );
      const duplicate = job && isNew
        ? duplicateOf(job, file, [profile, canonicalJson(job.cluster)])
        : null;
      return { ...result, error: result.error ?? duplicate ?? null };
    });
    return { file, profiles, error: profiles.find(({ error }) => error)?.error ?? null };
  });
  return { valid: files.every(({ error }) => !error), files, searched };
}

/** `job` is set once it is known to make a run. */
type Checked = ProfileResult & { job?: Job };

/** Tries larger samples too, so that a sample that is too small does not fail a valid job. */
function checkWithSamples(
  file: JobFile,
  selection: JobSelection,
  budget?: BudgetLimits,
): Checked {
  const first = check(file, selection, budget);
  if (first.error?.code !== "invalid_job" || isEmpty(file.params)) return first;
  const second = check(file, { ...selection, samples: LARGE_SAMPLES }, budget);
  const left = second.error?.code === "budget_exceeded" ? 0 : second.error?.problems.length ?? 0;
  return left < first.error.problems.length ? second : first;
}

function check(file: JobFile, selection: JobSelection, budget?: BudgetLimits): Checked {
  const names = [selection.profile ?? []].flat();
  const profile = names.length > 0 ? names.join(",") : null;
  const checked = orError((): Checked => {
    const job = file.job(selection);
    if (file.isDefaults) {
      // Whether its settings make a run depends on the job that extends it.
      job.problems.throwIfFailed();
      return { profile, error: null, warnings: job.problems.warnings };
    }
    const { warnings, measure, recipe } = checkRun(job);
    const error = budget && budgetError(checkBudget(measure(), budget), job.place([]).file);
    return {
      profile,
      error: error ?? null,
      warnings,
      ...recipe && { image: planImage(recipe) },
      job,
    };
  });
  return checked instanceof SparkOnK8SError ? { profile, error: checked, warnings: [] } : checked;
}
