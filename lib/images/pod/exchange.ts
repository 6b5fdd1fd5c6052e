// Sends a build pod its inputs and fetches its layers, as its log asks for each.
import { join } from "pathe";
import type { Connection } from "../../kube/connection/connection.ts";
import type { PodPort } from "../../kube/connection/port-forward.ts";
import { download, endDownload, upload } from "../../kube/connection/transfer.ts";
import { containerLog } from "../../kube/logs.ts";
import type { RetryOptions } from "../../kube/retry.ts";
import type { LivePod } from "../../pod/types.ts";
import { BUILD_LINE_PREFIX, FAST_START_DIRECTORY } from "../../programs/contract.ts";
import { anySignal } from "../../support/abort.ts";
import { formatBytes } from "../../support/amounts.ts";
import { linesOf } from "../../support/lines.ts";
import { PartialFile } from "../../support/partial-file.ts";
import { LAYER_KINDS, type LayerKind } from "./inputs.ts";
import { BUILD_CONTAINER } from "./spec.ts";

export interface PodLayer {
  kind: LayerKind;
  /** A .tar.gz file on this machine. */
  path: string;
  digest: string;
  diffId: string;
  size: number;
  /** Variables for the image's config. */
  env: Record<string, string>;
  versions: string[];
}

export interface BuildPodOptions {
  signal?: AbortSignal;
  onStep(step: string): void;
  onWarning(message: string): void;
}

/** Does what the pod's log asks, until it has all the layers or the log ends. */
export async function exchangeFiles(
  api: Connection,
  { metadata: { namespace, name, uid } }: LivePod,
  inputs: () => AsyncIterable<Uint8Array>,
  folder: string,
  count: number,
  options: BuildPodOptions & RetryOptions,
): Promise<{ layers: PodLayer[]; complaint: string[] }> {
  const [layers, complaint]: [PodLayer[], string[]] = [[], []];
  let versions: string[] = [];
  const failed = new AbortController();
  let answered = new AbortController();
  const retries = { ...options, signal: anySignal(options.signal, failed.signal) };
  const at = (port: string): PodPort => ({ namespace, pod: name, port: Number(port) });
  // A request's last reply may be lost, so the pod's next line also counts as the reply.
  function untilNextLine(request: (retries: RetryOptions) => Promise<void>): void {
    const { signal } = answered = new AbortController();
    request({ ...retries, signal: anySignal(signal, retries.signal) })
      .catch((error: unknown) => signal.aborted || failed.abort(error));
  }
  using _ = { [Symbol.dispose]: () => answered.abort() };

  const target = { namespace, pod: name, uid, container: BUILD_CONTAINER, follow: true };
  for await (const line of linesOf(containerLog(api, target, retries))) {
    const [word, ...words] = line.startsWith(BUILD_LINE_PREFIX)
      ? line.slice(BUILD_LINE_PREFIX.length).split(" ")
      : [];
    const text = words.join(" ");
    if (word) answered.abort();
    if (word === "send") untilNextLine((retries) => upload(api, at(text), inputs, retries));
    else if (word === "step") options.onStep(text);
    else if (word === "warning") options.onWarning(text);
    else if (word === "version") versions.push(text);
    else if (word === "failed") complaint.splice(0, Infinity, `Cannot ${text}:`);
    else if (word === "layer") {
      const [kindName, port, bytes, digest, diffId] = words;
      const kind = LAYER_KINDS.find((kind) => kind === kindName);
      if (!kind) continue;
      const [path, size] = [join(folder, `${kind}.tar.gz`), Number(bytes)];
      options.onStep(`Fetching the ${kind} layer (${formatBytes(size)})`);
      using file = new PartialFile(path);
      await download(api, at(port), file, size, retries);
      file.commit(digest);
      const env: Record<string, string> = kind === "java"
        ? { JAVA_HOME: FAST_START_DIRECTORY }
        : {};
      const digests = { digest: `sha256:${digest}`, diffId: `sha256:${diffId}` };
      layers.push({ kind, path, size, ...digests, env, versions });
      if (layers.length === count) break;
      versions = [];
      untilNextLine((retries) => endDownload(api, at(port), size, retries));
    } else complaint.push(`  ${line}`);
  }
  return { layers, complaint };
}
