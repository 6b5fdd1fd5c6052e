import type { Job } from "../job/job.ts";
import { cleanName } from "../job/run-identity.ts";
import { DEFAULT_NAMESPACE } from "../job/settings.ts";
import { SparkOnK8SError } from "../support/errors.ts";

/**
 * Makes a check that refuses a job with the name, namespace and `variant` of an earlier one. Two
 * such jobs would share their run keys, and deploying one would replace the other.
 */
export function duplicateCheck(): (
  job: Job,
  file: string,
  variant: unknown,
) => SparkOnK8SError | undefined {
  const files = new Map<string, string>();
  return ({ name, settings: { namespace = DEFAULT_NAMESPACE } }, file, variant) => {
    const key = JSON.stringify([cleanName(name), namespace, variant]);
    const rival = files.get(key);
    if (rival === undefined) return void files.set(key, file);
    const message = `${rival} also names a job ${name} in namespace ${namespace}; rename one`;
    return new SparkOnK8SError("invalid_job", [{ file, path: "metadata.name", message }]);
  };
}
