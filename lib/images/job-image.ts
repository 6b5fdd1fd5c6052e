// The image of a job with `build`.
import type { Connection } from "../kube/connection/connect.ts";
import type { RunPlan } from "../plan/build.ts";
import type { ImageRecipe } from "../job/image-recipe.ts";
import { ensureLayeredImage, findLayeredImage, type ImageRequest } from "./ensure.ts";
import { LAYER_KINDS, layerInputs } from "./pod/inputs.ts";
import { Repository } from "./registry/repository.ts";
import type { BuiltImage, ImageOptions } from "./types.ts";

/** Calls `cluster` only to start a build pod, or to choose among the platforms of the base. */
export function ensureImage(
  recipe: ImageRecipe,
  plan: RunPlan,
  cluster: () => Promise<Connection>,
  options: ImageOptions,
): Promise<BuiltImage> {
  const request = { ...requestFor(recipe), pod: plan.pod.spec };
  return ensureLayeredImage(request, cluster, options, async (order, signal) => {
    const { buildLayers } = await import("./pod/build.ts");
    return buildLayers(await cluster(), { ...order, plan, recipe }, {
      signal,
      onStep: (message) => options.onProgress?.({ reason: "Installing", message }),
      onWarning: (message) => options.onWarning?.(message),
    });
  });
}

export function findImage(
  recipe: ImageRecipe,
  options: ImageOptions,
): Promise<BuiltImage | undefined> {
  return findLayeredImage(requestFor(recipe), options);
}

/** Throws unless the user may push to the repository. It leaves nothing there. */
export async function checkPush(repository: string, options: ImageOptions): Promise<void> {
  using to = new Repository(repository, options);
  await to.checkPush();
}

function requestFor(recipe: ImageRecipe): ImageRequest {
  const { base, repository, architecture, files } = recipe;
  const installed = LAYER_KINDS.flatMap((kind) => {
    const inputs = layerInputs(recipe, kind);
    return inputs ? [{ kind, inputs }] : [];
  });
  return { base, repository, architecture, files, installed };
}
