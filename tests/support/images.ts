// Builds images against a loopback registry, with a function where the build pod would be.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { ensureLayeredImage, type ImageRequest, type Install } from "../../lib/images/ensure.ts";
import type { ImageOptions } from "../../lib/images/types.ts";
import type { Api } from "../../lib/kube/api.ts";
import type { ImageFile } from "../../lib/job/image-recipe.ts";
import { SparkOnK8SError } from "../../lib/support/errors.ts";
import { BASIC, digestOf, type FakeRegistry } from "./fake-registry.ts";
import { folder } from "./files.ts";
import { envOf, QUICK } from "./loopback.ts";

/** `reads` counts how often it was packed. */
export function imageFile(name: string, content: string | Uint8Array) {
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  const sha256 = digestOf(bytes).replace("sha256:", "");
  const file = {
    path: `/opt/spark/job-files/${name}`,
    size: bytes.length,
    reads: 0,
    sha256: () => sha256,
    chunks: () => (file.reads++, [bytes]),
  };
  return file satisfies ImageFile;
}

/** Like a real pod, it makes other bytes each time. */
export function standInPod() {
  const orders: Parameters<Install>[0][] = [];
  const install: Install = (order) => {
    orders.push(order);
    return Promise.resolve(order.kinds.map((kind) => {
      const [tar, path] = [randomBytes(1024), `${order.folder}/${kind}.tar.gz`];
      const packed = gzipSync(tar);
      Deno.writeFileSync(path, packed);
      const env: Record<string, string> = kind === "java" ? { JAVA_HOME: "/fast=java" } : {};
      const versions = kind === "python" ? ["numpy==2.3.1"] : [];
      const [digest, diffId] = [packed, tar].map(digestOf);
      return { kind, path, digest, diffId, size: packed.length, env, versions };
    }));
  };
  return { orders, install };
}

export const INSTALLED = [{ kind: "java", inputs: "a" }, { kind: "python", inputs: "b" }];

const noCluster = () => Promise.reject(new SparkOnK8SError("operation_error", "no kubeconfig"));

export function build(
  request: Omit<ImageRequest, "files"> & Partial<ImageRequest>,
  { install = standInPod().install, cluster = noCluster, ...options }:
    & Partial<ImageOptions>
    & { install?: Install; cluster?: () => Promise<Api> } = {},
) {
  const whole = { files: [imageFile("main.py", "print(1)")], ...request };
  return ensureLayeredImage(
    whole,
    cluster,
    { env: envOf({}), timings: QUICK, ...options },
    install,
  );
}

/** A request for an image on a new base in the same registry. */
export function requestIn(registry: FakeRegistry) {
  return { base: registry.addBase(), repository: `${registry.host}/data/etl` };
}

/** A Docker config of the test's own, with the user's login to these hosts. */
export function loginTo(...hosts: string[]) {
  const auths = Object.fromEntries(hosts.map((host) => [host, { auth: BASIC }]));
  const files = folder({ "config.json": { auths } });
  return { ...files, env: envOf({ DOCKER_CONFIG: files.path }) };
}

/** Checks what a container runtime would, and returns the image with its layers unpacked. */
export function pullWhole(registry: FakeRegistry, reference: string) {
  const { manifest, config, layers } = registry.pull(reference);
  const tars = layers.map((layer) => gunzipSync(layer));
  assert.deepEqual(tars.map(digestOf), config.rootfs.diff_ids);
  const steps = config.history?.filter((step: { empty_layer?: boolean }) => !step.empty_layer);
  assert.equal((steps ?? layers).length, layers.length);
  return { manifest, config, tars };
}
