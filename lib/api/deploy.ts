import type { DeployOptions, DeployReport, FoundJob } from "../deploy/types.ts";
import type { RunEvent } from "../runs/events.ts";
import { refuseFixedTimes } from "../plan/steps/pods/params.ts";
import type { ValidJob } from "../runs/create/types.ts";
import { joinErrors, orError, SparkOnK8SError } from "../support/errors.ts";
import { contentsOf, type JobSpec } from "./job-spec.ts";
import { loadValidJobs } from "./batch.ts";
import type { JobOptions, LoadOptions } from "./sources.ts";
import { checkBudgetOf } from "./submit.ts";
import { checkArgument, checkOptions } from "./option-check.ts";
import * as rule from "./option-rules.ts";

/** Options of a deploy of files and folders. */
export interface DeployAllOptions extends Omit<DeployOptions, "on_event">, JobOptions {
  /** Removes the stale jobs, with their runs, before it deploys the others. */
  prune?: boolean;
  /** Leaves the stale jobs, and deploys the others. */
  keep?: boolean;
  /** Receives each event, with the job that it is about, if it is about one. */
  on_event?: (event: RunEvent, job: JobSpec | null) => unknown;
}

/** What became of one job of such a deploy. */
export interface DeployResult {
  /** The job. */
  job: JobSpec;
  /** Null if its deploy failed. */
  report: DeployReport | null;
  /** Why it failed. */
  error: SparkOnK8SError | null;
}

/** A deployed job that came from one of the folders, and that the folder no longer deploys. */
export interface StaleJob extends FoundJob {
  /** Whether this deploy has removed it. */
  removed: boolean;
}

/** What a deploy of files and folders did. */
export interface DeployAllReport {
  /** A result for each job, in their order. It is empty if the deploy stopped before the first. */
  results: DeployResult[];
  /** The stale jobs that it found. */
  stale: StaleJob[];
  /** Null if it looked for them wherever they could be. Otherwise, the namespaces that it searched. */
  searched_namespaces: string[] | null;
}

/** A deploy of files and folders that was refused for what the cluster holds, or that failed there. */
export class DeployAllError extends SparkOnK8SError {
  /** What it found, and what it had done. */
  readonly report: DeployAllReport;

  /** Makes the error of such a deploy. */
  constructor(error: SparkOnK8SError, report: DeployAllReport) {
    super(error.code, error.problems, { advice: error.advice });
    this.report = report;
  }
}

export function checkDeploy(spec: JobSpec, { budget }: DeployOptions): ValidJob {
  const valid = contentsOf(spec);
  const refusal = spec.deployable ? checkBudgetOf(valid, budget) : notDeployable(spec);
  if (refusal) throw refusal;
  refuseFixedTimes(valid.job);
  return valid;
}

/** Throws the refusals of all the jobs as one error. */
export function checkDeploys(specs: readonly JobSpec[]): void {
  const refusals = specs.map((spec) => orError(() => checkDeploy(spec, {})))
    .filter((result) => result instanceof SparkOnK8SError);
  if (refusals.length > 0) throw joinErrors(refusals);
}

export function notDeployable(spec: JobSpec): SparkOnK8SError {
  const message = "has neither schedule nor restart: always, so there is nothing to deploy; " +
    "submit it to run it once";
  const { file } = contentsOf(spec).job.place([]);
  return new SparkOnK8SError("invalid_job", [{ file, message }]);
}

/**
 * Loads the deployable jobs in files and folders. It throws if a job is invalid, if two jobs have
 * the same name, or if a file that `paths` names directly has nothing to deploy.
 *
 * @example
 * ```ts
 * import { loadDeployable, SparkOnK8S } from "@spark-on-k8s/spark-on-k8s";
 *
 * using spark = new SparkOnK8S();
 * for (const job of loadDeployable(["examples/nightly.yaml"])) await spark.deploy(job);
 * ```
 */
export function loadDeployable(
  paths: readonly string[],
  options: Omit<LoadOptions, "each"> & Pick<DeployOptions, "budget"> = {},
): JobSpec[] {
  checkArgument("paths", paths, rule.PATHS);
  checkOptions(options, { ...rule.JOB, budget: rule.BUDGET });
  const loaded = loadValidJobs(paths, options);
  const deployable = loaded.filter(({ job }) => job.deployable);
  const wanted = loaded.filter(({ file, job }) =>
    job.deployable || paths.includes(file) || deployable.length === 0
  );
  checkDeploys(wanted.map(({ job }) => job));
  return deployable.map(({ job }) => job);
}
