import pLimit from "p-limit";
import type { BuiltImage } from "../images/types.ts";
import { ADD_BUILD } from "../job/files.ts";
import { type RunEvent, submitWarning } from "../runs/events.ts";
import { asRunError } from "../support/abort.ts";
import { describeProblem, joinErrors, SparkOnK8SError } from "../support/errors.ts";
import type { Connections } from "./connections.ts";
import { HandlerGuard } from "./events.ts";
import { type BuildOptions, Images } from "./images.ts";
import { contentsOf, type JobSpec } from "./job-spec.ts";
import { loadJobs } from "./load-jobs.ts";
import type { JobOptions } from "./sources.ts";

/** Options of building the images of several jobs. */
export interface BuildAllOptions extends Omit<BuildOptions, "on_event">, JobOptions {
  /** Receives progress and warnings, with the job that they are about. */
  on_event?: (event: RunEvent, job: JobSpec) => unknown;
}

/** The image of one job. */
export interface JobImage extends BuiltImage {
  /** The job's file, or its name if it has none. */
  file: string;
  /** The job's `metadata.name`. */
  name: string;
}

/** Each build may run a pod, and packs files on this machine's disk. */
const CONCURRENT_BUILDS = 4;

export async function buildAll(
  sources: readonly (string | JobSpec)[],
  { on_event, signal, api_timeout, ...loading }: BuildAllOptions,
  connections: Connections,
): Promise<JobImage[]> {
  const loaded = [...loadJobs(sources, loading)];
  throwIfAny(loaded.flatMap(({ error }) => error ?? []));
  const jobs = loaded.flatMap(({ file, job }) => job ? { file, job } : []);
  const { wanted = [], others = [] } = Object.groupBy(
    jobs,
    ({ job }) => contentsOf(job).preview.recipe ? "wanted" : "others",
  );
  // A folder may hold jobs of both kinds.
  const refused = others.filter(({ file, job }) =>
    wanted.length === 0 || sources.includes(file) || sources.includes(job)
  );
  const message = `has nothing to build; ${ADD_BUILD}`;
  throwIfAny(refused.map(({ file }) => new SparkOnK8SError("invalid_job", [{ file, message }])));

  const images = new Images(connections);
  const errors = new Set<SparkOnK8SError>();
  const built = await pLimit(CONCURRENT_BUILDS).map(wanted, async ({ file, job }) => {
    const valid = contentsOf(job);
    const guard = new HandlerGuard({
      signal,
      api_timeout,
      on_event: (event: RunEvent) => on_event?.(event, job),
    });
    for (const warning of valid.preview.warnings) {
      guard.on_event(submitWarning("Setting", describeProblem(warning)));
    }
    const image = await images.ensure(valid, guard.options)
      .catch((why) => void errors.add(asRunError(why, guard.options.signal)));
    return image ? [{ file, name: job.name, ...image }] : [];
  });
  if (signal?.aborted) throw asRunError(signal.reason, signal);
  throwIfAny([...errors]);
  return built.flat();
}

function throwIfAny(errors: SparkOnK8SError[]): void {
  if (errors.length > 0) throw joinErrors(errors);
}
