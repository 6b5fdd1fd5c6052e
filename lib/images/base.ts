// Chooses among the platforms of a base image.
import type { V1Node } from "@kubernetes/client-node";
import { ARCHITECTURES } from "../job/settings.ts";
import type { Api } from "../kube/api.ts";
import type { Page } from "../kube/list.ts";
import { firstContact, send, unlessForbidden } from "../kube/requests.ts";
import { whyRefused } from "../pod/placement.ts";
import type { V1PodSpec } from "../pod/types.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { printable } from "../support/text.ts";
import { INDEX_TYPES, indexSchema, readDocument } from "./registry/format.ts";
import type { Repository } from "./registry/repository.ts";
import { readImage, type StoredImage } from "./stored-image.ts";
import type { ImageOptions } from "./types.ts";

/** Every submit asks, so a large cluster is not listed whole. */
const NODES_TO_SEE = 50;

/** The first architecture that has a node on which the pod may run, if nodes can be listed. */
export async function architectureOfNodes(
  cluster: () => Promise<Api>,
  pod: Partial<V1PodSpec>,
  options: ImageOptions,
): Promise<string | undefined> {
  let api: Api;
  try {
    api = await cluster();
  } catch (error) {
    // A machine that only builds may have no kubeconfig.
    if (error instanceof SparkOnK8SError) return undefined;
    throw error;
  }
  for (const architecture of ARCHITECTURES) {
    const labelSelector = Object.entries({
      ...pod.nodeSelector,
      "kubernetes.io/arch": architecture,
    })
      .map((label) => label.join("=")).join(",");
    const request = { path: "/api/v1/nodes", query: { labelSelector, limit: NODES_TO_SEE } };
    const nodes = await unlessForbidden(send<Page<V1Node>>(api, request, firstContact(options)));
    if (!nodes) return undefined;
    if (nodes.items?.some((node) => admits(node, pod))) return architecture;
  }
}

function admits({ metadata = {}, spec = {} }: V1Node, pod: Partial<V1PodSpec>): boolean {
  const { name = "", labels = {} } = metadata;
  return !whyRefused({ containers: [], ...pod }, { name, labels, spec });
}

/** Reads the base's image for this architecture, or else its only image for Linux. */
export async function readBase(
  from: Repository,
  digest: string,
  architecture: string | undefined,
): Promise<StoredImage> {
  const { name } = from.image;
  let manifest = await from.manifest(digest);
  if (INDEX_TYPES.includes(manifest.mediaType)) {
    // An index also lists attestations, whose system is "unknown".
    const images = readDocument(indexSchema, manifest.bytes, name).manifests
      .filter(({ platform }) => (platform?.os ?? "linux") === "linux");
    const chosen = images.find(({ platform }) => platform?.architecture === architecture) ??
      (images.length === 1 ? images[0] : undefined);
    if (!chosen) {
      throw lacks(name, architecture, images.map(({ platform }) => platform?.architecture));
    }
    manifest = await from.manifest(chosen.digest);
  }
  const image = await readImage(from, manifest);
  if (image.config.os !== "linux") throw lacks(name, architecture, []);
  return image;
}

export function lacks(
  base: string,
  wanted: string | undefined,
  offered: readonly (string | undefined)[],
): SparkOnK8SError {
  const message = offered.length === 0
    ? `The base image ${base} is not for Linux`
    : `The base image ${base} is for ${printable(offered.join(" and "))}, and not for ${wanted}. ` +
      "Name another image, or set build.architecture";
  return new SparkOnK8SError("operation_error", message);
}
