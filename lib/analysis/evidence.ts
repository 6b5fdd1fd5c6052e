import { ROLES } from "../pod/template.ts";
import { INSTANCES } from "../spark/counts.ts";
import { DYNAMIC } from "../spark/keys.ts";
import { plural } from "../support/text.ts";
import { isDynamic } from "./log/application.ts";
import { coreArrivals } from "./occupancy.ts";
import type { ObservedRun, Shape } from "./run.ts";

/** Why this run cannot justify a smaller size. Only a complete, successful run of the job can. */
export function doubtAbout(run: ObservedRun, job: Shape): string | undefined {
  const { app, status, sizes } = run;
  if (status === "ended") return "An event log does not show whether the driver succeeded";
  if (status !== "succeeded") return "No run succeeded, so it is not known how much is enough";
  if (!app) return "No run that succeeded was recorded";
  if (app.hasGaps || !app.ended) return "Part of the run is missing from what was recorded";
  const worker = run.local ? "driver" : "executor";
  if (sizes[worker].cores !== job.sizes[worker].cores) {
    return `The run had ${plural(sizes[worker].cores, "core")} in each ${worker}, ` +
      `and the job has ${job.sizes[worker].cores}`;
  }
  // Such a run is of another profile, or from before the job was given more.
  const smaller = (run.local ? [worker] as const : ROLES)
    .find((role) => sizes[role].heap < job.sizes[role].heap);
  if (smaller) return `The run had a smaller ${smaller} heap than the job has`;
  const asked = Number(app.conf.get(isDynamic(app) ? `${DYNAMIC}maxExecutors` : INSTANCES));
  const held = coreArrivals(app).length / sizes.executor.cores;
  if (Math.max(asked, held) < (job.counts.maximum ?? Infinity)) {
    return "The run asked for fewer executors than the job does";
  }
}
