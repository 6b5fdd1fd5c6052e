// Reads and writes whole images.
import { ApiError } from "../kube/api.ts";
import { unlessAbsent } from "../kube/requests.ts";
import { canonicalJson } from "../support/data.ts";
import {
  type Config,
  configSchema,
  type Descriptor,
  type Format,
  formatOf,
  manifestSchema,
  readDocument,
} from "./registry/format.ts";
import { blobOf } from "./registry/digests.ts";
import type { Repository, StoredManifest } from "./registry/repository.ts";
import { contentOf } from "./registry/transport.ts";

export interface Image {
  format: Format;
  config: Config;
  layers: Descriptor[];
}

export interface StoredImage extends Image {
  digest: string;
}

export async function readImage(from: Repository, manifest: StoredManifest): Promise<StoredImage> {
  const { digest, bytes } = manifest;
  const name = `${from.image.name}@${digest}`;
  const { config, layers } = readDocument(manifestSchema, bytes, name);
  const content = readDocument(configSchema, await from.blob(config), name);
  return { digest, format: formatOf(config), config: content, layers };
}

export async function findTagged(from: Repository, tag: string): Promise<StoredImage | undefined> {
  const manifest = await unlessAbsent(from.manifest(tag));
  return manifest && await readImage(from, manifest);
}

/** Uploads the config of an image whose layers are there, and returns the manifest to tag. */
export async function prepare(to: Repository, image: Image): Promise<StoredManifest> {
  const encode = (data: unknown): Uint8Array => new TextEncoder().encode(canonicalJson(data));
  const { format: { manifest: mediaType, config: configType }, layers } = image;
  const content = encode(image.config);
  const config = { mediaType: configType, ...blobOf(content) };
  await to.upload(config, contentOf(content));
  const bytes = encode({ schemaVersion: 2, mediaType, config, layers });
  return { digest: blobOf(bytes).digest, mediaType, bytes };
}

/**
 * A tag here is a hash of inputs, so whoever wrote it first made the same thing. A registry whose
 * tags cannot move refuses the second writer, each with a status of its own.
 */
export async function claimTag(
  to: Repository,
  tag: string,
  manifest: StoredManifest,
): Promise<void> {
  try {
    await to.putManifest(tag, manifest);
  } catch (error) {
    const isRefusal = error instanceof ApiError && error.failure.status !== undefined;
    if (!isRefusal || !await to.manifest(tag).catch(() => false)) throw error;
  }
}
