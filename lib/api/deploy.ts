import type { DeployOptions } from "../deploy/types.ts";
import type { ValidJob } from "../runs/create/types.ts";
import { joinErrors, SparkOnK8SError } from "../support/errors.ts";
import { contentsOf, type JobSpec } from "./job-spec.ts";
import { loadValidJobs } from "./batch.ts";
import type { LoadOptions } from "./sources.ts";
import { checkBudgetOf } from "./submit.ts";
import { checkArgument, checkOptions } from "./option-check.ts";
import * as rule from "./option-rules.ts";

export function checkDeploy(spec: JobSpec, { budget }: DeployOptions): ValidJob {
  const valid = contentsOf(spec);
  const refusal = spec.deployable ? checkBudgetOf(valid, budget) : notDeployable(spec);
  if (refusal) throw refusal;
  return valid;
}

function notDeployable(spec: JobSpec): SparkOnK8SError {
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
  const refused = loaded.filter(({ file, job }) =>
    !job.deployable && (paths.includes(file) || deployable.length === 0)
  );
  if (refused.length > 0) throw joinErrors(refused.map(({ job }) => notDeployable(job)));
  return deployable.map(({ job }) => job);
}
