import type { BuiltImage, ImageOptions } from "../images/types.ts";
import type { ImageRecipe } from "../job/image-recipe.ts";
import type { CallOptions } from "../kube/requests.ts";
import { buildRun } from "../plan/build.ts";
import { recipeValues } from "../plan/image-plan.ts";
import type { ValidJob } from "../runs/create/types.ts";
import { type EventHandler, submitWarning } from "../runs/events.ts";
import { canonicalJson } from "../support/data.ts";
import type { Connections } from "./connections.ts";

/** Options of a call that may build an image. */
export interface BuildOptions extends CallOptions {
  /** Takes progress and warnings. If it throws or rejects, the call stops as for an abort. */
  on_event?: EventHandler;
}

/** The images of one call. Jobs with the same recipe share one build, and its failure too. */
export class Images {
  readonly #connections: Connections;
  readonly #known = new Map<string, Promise<BuiltImage | undefined>>();

  constructor(connections: Connections) {
    this.#connections = connections;
  }

  /** Builds the image unless its repository has it. Undefined for a job without `build`. */
  async ensure({ job, preview }: ValidJob, options: BuildOptions): Promise<BuiltImage | undefined> {
    const { recipe, pod } = preview;
    if (!recipe) return undefined;
    // The nodes of a job's cluster may decide the architecture.
    const { nodeSelector, affinity, tolerations } = pod.spec;
    return await this.#once(
      recipe,
      [job.cluster, nodeSelector, affinity, tolerations],
      async () => {
        const { ensureImage } = await import("../images/job-image.ts");
        const cluster = (): ReturnType<Connections["to"]> =>
          this.#connections.to(job, options.signal);
        const image = await ensureImage(recipe, preview, cluster, this.#optionsOf(options));
        if (image.built) progress(options, "ImageBuilt", `Built ${image.reference}`);
        return image;
      },
    );
  }

  /** Only reads the registry. */
  async find(
    { preview: { recipe } }: ValidJob,
    options: BuildOptions,
  ): Promise<BuiltImage | undefined> {
    if (!recipe) return undefined;
    return await this.#once(recipe, "find", async () => {
      const { findImage } = await import("../images/job-image.ts");
      return await findImage(recipe, this.#optionsOf(options));
    });
  }

  /** The job as it is sent to the cluster. A dry run builds nothing. */
  async ready(valid: ValidJob, options: BuildOptions & { dry_run?: string }): Promise<ValidJob> {
    if (!valid.preview.recipe) return valid;
    const image = await (options.dry_run ? this.find(valid, options) : this.ensure(valid, options));
    if (image) return withImage(valid, image);
    progress(options, "NotBuilt", "The image would be built first, so its digest is not known yet");
    return valid;
  }

  #once(
    recipe: ImageRecipe,
    scope: unknown,
    get: () => Promise<BuiltImage | undefined>,
  ): Promise<BuiltImage | undefined> {
    const key = canonicalJson([recipeValues(recipe), scope]);
    const image = this.#known.get(key) ?? get();
    this.#known.set(key, image);
    return image;
  }

  #optionsOf(options: BuildOptions): ImageOptions {
    const { signal, api_timeout, on_event } = options;
    return {
      signal,
      api_timeout,
      env: this.#connections.env,
      onProgress: ({ reason, message }) => progress(options, reason, message),
      onWarning: (message) => on_event?.(submitWarning("Image", message)),
    };
  }
}

export function withImage({ job: unbuilt }: ValidJob, image: BuiltImage): ValidJob {
  const job = { ...unbuilt, image };
  return { job, preview: buildRun(job) };
}

function progress({ on_event }: BuildOptions, reason: string, message: string): void {
  on_event?.({ ...submitWarning(reason, message), type: "progress" });
}
