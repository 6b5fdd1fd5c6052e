import { shortHash } from "../job/run-identity.ts";
import type { V1CronJob } from "../pod/types.ts";
import { canonicalJson } from "../support/data.ts";
import type { RunPlan } from "./build.ts";

/**
 * A hash of what a job's runs are made from, without their schedule. Pods show it, so it covers no
 * value of the Secret: a hash of a password gives the password away.
 */
export function versionOf({ root, dependents }: RunPlan): Promise<string> {
  const open = dependents.filter(({ kind }) => kind !== "Secret");
  return shortHash(canonicalJson([(root as V1CronJob).spec.jobTemplate ?? root, open]));
}
