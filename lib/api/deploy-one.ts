import type { DeployOptions, DeployReport } from "../deploy/types.ts";
import { submitWarning } from "../runs/events.ts";
import { describeProblem } from "../support/errors.ts";
import type { Connections } from "./connections.ts";
import { checkDeploy } from "./deploy.ts";
import { HandlerGuard } from "./events.ts";
import { Images } from "./images.ts";
import type { JobSpec } from "./job-spec.ts";
import { Origins } from "./origins.ts";

/** The jobs of a folder share `origins` and `images`, so that git and a build run only once. */
export async function deployOne(
  job: JobSpec,
  options: DeployOptions,
  connections: Connections,
  { origins = new Origins(), images = new Images(connections) } = {},
): Promise<DeployReport> {
  const valid = checkDeploy(job, options);
  const guard = new HandlerGuard(options);
  const guarded = guard.options;
  for (const warning of valid.preview.warnings) {
    guard.on_event(submitWarning("Setting", describeProblem(warning)));
  }
  const source = origins.sourceOf(job);
  return await connections.call(
    guarded,
    async (it, api) => it.deployJob(api, await images.ready(valid, guarded), source, guarded),
    valid.job,
  );
}
