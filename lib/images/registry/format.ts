// The documents that make up an image. Fields that are not named here are kept as they are.
import * as v from "valibot";
import { parseJson } from "../../support/data.ts";
import { SparkOnK8SError } from "../../support/errors.ts";

export const DIGEST = /^sha256:[a-f\d]{64}$/;

/** The media types of one family. Some registries refuse a manifest that mixes the two. */
export interface Format {
  index: string;
  manifest: string;
  config: string;
  layer: string;
}

const DOCKER: Format = {
  index: "application/vnd.docker.distribution.manifest.list.v2+json",
  manifest: "application/vnd.docker.distribution.manifest.v2+json",
  config: "application/vnd.docker.container.image.v1+json",
  layer: "application/vnd.docker.image.rootfs.diff.tar.gzip",
};

const OCI: Format = {
  index: "application/vnd.oci.image.index.v1+json",
  manifest: "application/vnd.oci.image.manifest.v1+json",
  config: "application/vnd.oci.image.config.v1+json",
  layer: "application/vnd.oci.image.layer.v1.tar+gzip",
};

export const INDEX_TYPES = [OCI.index, DOCKER.index];
export const MANIFEST_TYPES = [...INDEX_TYPES, OCI.manifest, DOCKER.manifest];

const digest = v.pipe(v.string(), v.regex(DIGEST));
const descriptor = v.looseObject({ mediaType: v.string(), digest, size: v.number() });

export const indexSchema = v.object({
  manifests: v.array(v.object({
    digest,
    platform: v.optional(v.object({ os: v.string(), architecture: v.string() })),
  })),
});

export const manifestSchema = v.object({ config: descriptor, layers: v.array(descriptor) });

export const configSchema = v.looseObject({
  os: v.string(),
  architecture: v.string(),
  rootfs: v.looseObject({ diff_ids: v.array(digest) }),
  history: v.nullish(v.array(v.unknown())),
  config: v.nullish(v.looseObject({
    Env: v.nullish(v.array(v.string())),
    Labels: v.nullish(v.record(v.string(), v.string())),
  })),
});

export type Descriptor = v.InferOutput<typeof descriptor>;
export type Config = v.InferOutput<typeof configSchema>;

export function formatOf(config: Descriptor): Format {
  return config.mediaType === DOCKER.config ? DOCKER : OCI;
}

export function readDocument<Schema extends v.GenericSchema>(
  schema: Schema,
  bytes: Uint8Array,
  image: string,
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, parseJson(new TextDecoder().decode(bytes)));
  if (result.success) return result.output;
  const message = `${image} is not an image in OCI's format or in Docker's current one`;
  throw new SparkOnK8SError("operation_error", message);
}
