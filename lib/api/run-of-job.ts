import type { ObservedRun } from "../analysis/run.ts";
import { cleanName, declaredId } from "../job/run-identity.ts";

/** Matches the ID of a submitted, keyed or scheduled run, or of one of its attempts. */
const RUN_ID = /^(.+)-(?:\d{14}-[a-z2-7]{5}|[a-z2-7]{12}-\d+|\d{8})(?:-[a-z\d]{5})?$/;

/** Undefined if the run is of this job, whose `spark.app.name` is `appName`. */
export function whyNotOfJob(run: ObservedRun, job: string, appName = job): string | undefined {
  const id = run.app?.run ?? run.id ?? "";
  const owner = run.job ?? RUN_ID.exec(id)?.[1];
  if (owner !== undefined) {
    // An ID has only the start of a long name.
    const spell = run.job ? cleanName : (name: string): string => declaredId(name).appId;
    if (spell(owner) === spell(job)) return undefined;
    return `Run ${id} is of the job ${owner}, not of ${job}; give a run of this job`;
  }
  const name = run.name ?? "";
  if ([job, appName].some((own) => cleanName(own) === cleanName(name))) return undefined;
  return `The log is of the application "${name}", not of the job ${job}; ` +
    "if the job runs under that name, set spark.app.name to it in spark_conf";
}
