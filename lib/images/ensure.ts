// Finds the image that a base and some layers make, or else builds it.
import type { ImageFile } from "../job/image-recipe.ts";
import { type Api, hasStatus } from "../kube/api.ts";
import { ARCHITECTURES } from "../job/settings.ts";
import type { V1PodSpec } from "../pod/types.ts";
import { anySignal } from "../support/abort.ts";
import { architectureOfNodes, lacks, readBase } from "./base.ts";
import { cannotWrite, divide, inputsOf } from "./file-layers.ts";
import { INDEX_TYPES } from "./registry/format.ts";
import { type InstalledLayer, LayerStore, tagOf } from "./layer-store.ts";
import { type AddedLayer, baseDigestIn, baseLabels, versionsIn, withLayers } from "./layering.ts";
import { Repository } from "./registry/repository.ts";
import { claimTag, findTagged, prepare, type StoredImage } from "./stored-image.ts";
import type { BuiltImage, ImageOptions } from "./types.ts";

export interface ImageRequest {
  base: string;
  repository: string;
  /** Without it, the base decides, or the nodes if the base is for several. */
  architecture?: string;
  /** A pod that will run the image, for its choice of nodes. */
  pod?: Partial<V1PodSpec>;
  files: readonly ImageFile[];
  /** The layers that a pod must make, in order, each with a hash of its inputs. */
  installed?: readonly { kind: string; inputs: string }[];
}

/** Makes the layers of these kinds, in a pod of the base image, and leaves them in the folder. */
export type Install = (
  order: { image: string; architecture: string; kinds: string[]; folder: string },
  signal: AbortSignal,
) => Promise<InstalledLayer[]>;

/** Read only. For a base with several platforms, it finds the image for any of them. */
export async function findLayeredImage(
  request: ImageRequest,
  options: ImageOptions,
): Promise<BuiltImage | undefined> {
  using from = new Repository(request.base, options);
  using to = new Repository(request.repository, options);
  const { digest, isIndex } = await resolveBase(from);
  const { architecture } = request;
  for (const wanted of !isIndex ? [undefined] : architecture ? [architecture] : ARCHITECTURES) {
    const image = await findTagged(to, imageTag(request, digest, wanted));
    if (image) return describe(from, to, checked(image, from, architecture), false);
  }
}

export async function ensureLayeredImage(
  request: ImageRequest,
  cluster: () => Promise<Api>,
  given: ImageOptions,
  install?: Install,
): Promise<BuiltImage> {
  const failed = new AbortController();
  const options = { ...given, signal: anySignal(given.signal, failed.signal) };
  using from = new Repository(request.base, options);
  using to = new Repository(request.repository, options);
  const { digest, isIndex } = await resolveBase(from);
  const required = request.architecture ??
    (isIndex ? await architectureOfNodes(cluster, request.pod ?? {}, options) : undefined);
  const wanted = isIndex ? required ?? ARCHITECTURES[0] : undefined;
  const tag = imageTag(request, digest, wanted);
  const found = await findTagged(to, tag).catch(async (error) => {
    if (!hasStatus(error, 401) && !hasStatus(error, 403)) throw error;
    // Some registries deny that a new repository may be read, until someone asks to push to it.
    await to.checkPush();
    return await findTagged(to, tag);
  });
  if (found) return describe(from, to, checked(found, from, required), false);

  const base = checked(await readBase(from, digest, wanted), from, required);
  const { architecture } = base.config;
  const guess = isIndex && !required
    ? ", since no node for it could be seen. For another architecture, set build.architecture"
    : "";
  const message = `Building on ${request.base} for ${architecture}${guess}`;
  options.onProgress?.({ reason: "BuildingImage", message });
  const added = await pushLayers({ request, from, to, base, install, options, failed });

  const image = withLayers(base, added, baseLabels(request.base, base.digest));
  const manifest = await prepare(to, image);
  // A build at the same time may move the other tag, and registries delete images that have none.
  await claimTag(to, `image-${manifest.digest.replace("sha256:", "")}`, manifest);
  await claimTag(to, tag, manifest);
  return describe(from, to, { ...image, digest: manifest.digest }, true);
}

async function resolveBase(from: Repository): Promise<{ digest: string; isIndex: boolean }> {
  const { digest, mediaType } = await from.resolve(from.image.digest ?? from.image.tag ?? "latest");
  return { digest, isIndex: INDEX_TYPES.includes(mediaType) };
}

function imageTag(request: ImageRequest, base: string, architecture?: string): string {
  const { files, installed = [] } = request;
  return tagOf("inputs", { base, architecture, installed, files: divide(files).map(inputsOf) });
}

function checked(image: StoredImage, from: Repository, required?: string): StoredImage {
  const { architecture } = image.config;
  if (required && required !== architecture) throw lacks(from.image.name, required, [architecture]);
  return image;
}

function describe(
  from: Repository,
  to: Repository,
  { digest, config }: StoredImage,
  built: boolean,
): BuiltImage {
  return {
    reference: `${to.image.name}@${digest}`,
    base: `${from.image.name}@${baseDigestIn(config)}`,
    architecture: config.architecture,
    built,
    versions: versionsIn(config),
  };
}

interface Build {
  request: ImageRequest;
  from: Repository;
  to: Repository;
  base: StoredImage;
  install?: Install;
  options: ImageOptions & { signal: AbortSignal };
  /** Stops the rest of the build. */
  failed: AbortController;
}

/** Leaves every layer of the image in the repository, and returns those that the base lacks. */
async function pushLayers(build: Build): Promise<AddedLayer[]> {
  const { request, from, to, base, options, failed } = build;
  const folder = await Deno.makeTempDir({ prefix: "spark-on-k8s-" }).catch((cause) => {
    throw cannotWrite(cause);
  });
  const store = new LayerStore(to, base, folder, options);
  const work = [
    ...base.layers.map((layer) => store.copy(from, layer).then(() => [])),
    installedLayers(build, store, folder),
    ...divide(request.files).map((files) => store.addFiles(files)),
  ];
  try {
    return (await Promise.all(work)).flat();
  } catch (error) {
    failed.abort();
    // The pod must have gone before the caller hears of the failure.
    await Promise.allSettled(work);
    throw error;
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}

async function installedLayers(
  { request: { installed = [] }, from, to, base, install, options }: Build,
  store: LayerStore,
  folder: string,
): Promise<AddedLayer[]> {
  const tags = new Map(
    installed.map(({ kind, inputs }) => [kind, tagOf(kind, [base.digest, inputs])]),
  );
  const layers = new Map<string, AddedLayer>();
  const missing = (): [string, string][] => [...tags].filter(([kind]) => !layers.has(kind));
  const recall = (): Promise<unknown> =>
    Promise.all(
      missing().map(async ([kind, tag]) => {
        const layer = await store.recall(tag);
        if (layer) layers.set(kind, layer);
      }),
    );

  await recall();
  if (install && missing().length > 0) {
    await store.inTurn(`pod of ${base.digest}`, async () => {
      await recall();
      const kinds = missing().map(([kind]) => kind);
      if (kinds.length === 0) return;
      await to.checkPush();
      const image = `${from.image.name}@${base.digest}`;
      const { architecture } = base.config;
      const made = await install({ image, architecture, kinds, folder }, options.signal);
      for (const [kind, tag] of missing()) {
        const layer = made.find((layer) => layer.kind === kind);
        if (layer) layers.set(kind, await store.addInstalled(tag, layer));
      }
    });
  }
  return installed.flatMap(({ kind }) => layers.get(kind) ?? []);
}
