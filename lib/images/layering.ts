// What adding layers does to an image's config. Nothing here depends on the time or the machine.
import * as v from "valibot";
import { parseJson } from "../support/data.ts";
import type { Config } from "./registry/format.ts";
import type { Blob } from "./registry/digests.ts";
import type { Image } from "./stored-image.ts";

const BASE_LABEL = "org.opencontainers.image.base.name";
const BASE_DIGEST_LABEL = "org.opencontainers.image.base.digest";
const VERSIONS_LABEL = "spark-on-k8s.io/versions";

export interface AddedLayer extends Blob {
  kind: string;
  diffId: string;
  /** The variables that the image must set for it. */
  env: Record<string, string>;
  /** What it installs. */
  versions: string[];
}

export function withLayers(
  base: Image,
  added: readonly AddedLayer[],
  labels: Record<string, string> = {},
): Image {
  const { format, config: { config, rootfs, history } } = base;
  const env = Object.assign({}, ...added.map(({ env }) => env));
  const kept = (config?.Env ?? []).filter((line) => !Object.hasOwn(env, line.split("=", 1)[0]));
  const versions = versionsIn(base.config);
  for (const layer of added) if (layer.versions.length > 0) versions[layer.kind] = layer.versions;
  const steps = added.map(({ kind }) => ({ created_by: `spark-on-k8s: ${kind}` }));
  return {
    format,
    layers: [
      ...base.layers,
      ...added.map(({ digest, size }) => ({ mediaType: format.layer, digest, size })),
    ],
    config: {
      ...base.config,
      config: {
        ...config,
        Env: [...kept, ...Object.keys(env).sort().map((name) => `${name}=${env[name]}`)],
        Labels: { ...config?.Labels, ...labels, [VERSIONS_LABEL]: JSON.stringify(versions) },
      },
      rootfs: { ...rootfs, diff_ids: [...rootfs.diff_ids, ...added.map(({ diffId }) => diffId)] },
      // A history must name every layer or none.
      history: history?.length ? [...history, ...steps] : undefined,
    },
  };
}

export function baseLabels(name: string, digest: string): Record<string, string> {
  return { [BASE_LABEL]: name, [BASE_DIGEST_LABEL]: digest };
}

export function baseDigestIn({ config }: Config): string | undefined {
  return config?.Labels?.[BASE_DIGEST_LABEL];
}

export function versionsIn({ config }: Config): Record<string, string[]> {
  const schema = v.fallback(v.record(v.string(), v.array(v.string())), () => ({}));
  return v.parse(schema, parseJson(config?.Labels?.[VERSIONS_LABEL] ?? ""));
}

/** A layer is remembered as an image of its own, which every registry stores and keeps whole. */
export function imageOfLayer({ format, config }: Image, layer: AddedLayer): Image {
  const { os, architecture } = config;
  const empty = { os, architecture, rootfs: { type: "layers", diff_ids: [] } };
  return withLayers({ format, layers: [], config: empty }, [layer]);
}

export function layerOfImage(kind: string, { layers, config }: Image): AddedLayer {
  const [{ digest, size }] = layers;
  const variables = (config.config?.Env ?? []).map((line) => line.split(/=(.*)/s, 2));
  return {
    kind,
    digest,
    size,
    diffId: config.rootfs.diff_ids[0],
    env: Object.fromEntries(variables),
    versions: versionsIn(config)[kind] ?? [],
  };
}
