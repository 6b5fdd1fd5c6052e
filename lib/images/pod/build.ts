// Runs the short-lived pod that makes an image's layers. The pod's log says what it wants next.
import { Buffer } from "node:buffer";
import { join } from "pathe";
import { tar } from "../../job/archives.ts";
import { type Api, ApiError, corePath, hasStatus, saving } from "../../kube/api.ts";
import type { Connection } from "../../kube/connection/connection.ts";
import type { PodPort } from "../../kube/connection/port-forward.ts";
import { download, endDownload, upload } from "../../kube/connection/transfer.ts";
import { listItems } from "../../kube/list.ts";
import { containerLog } from "../../kube/logs.ts";
import { allStatuses, isTerminal } from "../../kube/pod-status.ts";
import {
  cleanUpRetries,
  deleteObject,
  podPath,
  readPod,
  rereadPod,
  send,
  unlessAbsent,
  unlessForbidden,
} from "../../kube/requests.ts";
import type { RetryOptions } from "../../kube/retry.ts";
import type { LivePod, PlannedPod } from "../../pod/types.ts";
import { BUILD_LINE_PREFIX, FAST_START_DIRECTORY } from "../../programs/contract.ts";
import { hideEmbeddedSecrets } from "../../secrets/text.ts";
import { anySignal } from "../../support/abort.ts";
import { duration, formatBytes } from "../../support/amounts.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { linesOf } from "../../support/lines.ts";
import { printable } from "../../support/text.ts";
import { PartialFile } from "../../support/partial-file.ts";
import { sha256Of } from "../../support/sha256.ts";
import { inputFiles, LAYER_KINDS, type LayerKind } from "./inputs.ts";
import { BUILD_CONTAINER, BUILD_LABEL, type BuildPodRequest, buildPodSpec } from "./spec.ts";
import { untilStarted } from "./start.ts";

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

interface BuildRequest extends BuildPodRequest {
  kinds: readonly string[];
  /** Where the layers are saved. */
  folder: string;
}

interface BuildOptions {
  signal?: AbortSignal;
  onStep(step: string): void;
  onWarning(message: string): void;
}

const REMIND_MS = 15_000;
/** The pod waits five minutes for each transfer. */
const GIVE_UP_MS = 120_000;

export async function buildLayers(
  api: Connection,
  request: BuildRequest,
  options: BuildOptions,
): Promise<PodLayer[]> {
  const retries = { signal: options.signal, timings: { giveUpMs: GIVE_UP_MS } };
  // The layers that users' mistakes can fail come first.
  const kinds = LAYER_KINDS.filter((kind) => request.kinds.includes(kind)).reverse();
  const inputs = tar(
    kinds.flatMap((kind) => inputFiles(request.recipe, kind)).map((file) => [
      file.name,
      "text" in file ? new TextEncoder().encode(file.text) : Buffer.concat([...file.chunks()]),
    ]),
  );
  const sha256 = sha256Of(inputs);
  const planned = buildPodSpec(request, [String(inputs.length), sha256, ...kinds]);
  await removeAbandonedPods(api, request.plan.namespace, retries);

  await using cleanUp = new AsyncDisposableStack();
  const step = cleanUp.use(stepReporter(options));
  // By name, since an interrupted request may have created the pod.
  cleanUp.defer(() => removePod(api, planned, options));
  const pod = await create(api, planned, retries);
  await untilStarted(api, pod, retries, step);
  const { layers, complaint } = await follow(api, pod, inputs, request.folder, kinds.length, {
    ...options,
    ...retries,
    onStep: step,
  });
  if (layers.length === kinds.length) return layers.reverse();
  throw await explainFailure(api, pod, complaint, retries);
}

/** Reports each step once, and again with its age while it lasts. */
function stepReporter({ onStep }: BuildOptions): ((step: string) => void) & Disposable {
  let current: string | undefined;
  let timer: ReturnType<typeof setInterval> | undefined;
  function report(step: string): void {
    if (step === current) return;
    current = step;
    onStep(step);
    let ageMs = 0;
    clearInterval(timer);
    timer = setInterval(
      () => onStep(`${step} (${duration((ageMs += REMIND_MS) / 1000)})`),
      REMIND_MS,
    );
  }
  return Object.assign(report, { [Symbol.dispose]: () => clearInterval(timer) });
}

/** A pod whose command was killed ends by itself, and the next build removes it. */
async function removeAbandonedPods(
  api: Connection,
  namespace: string,
  retries: RetryOptions,
): Promise<void> {
  const selection = { path: corePath(namespace, "pods"), labelSelector: BUILD_LABEL };
  const pods = await unlessForbidden(Array.fromAsync(listItems<LivePod>(api, selection, retries)));
  for (const pod of pods ?? []) {
    // A command that is still there may be reading why its pod failed.
    const ageMs = Date.now() - new Date(pod.metadata.creationTimestamp ?? 0).getTime();
    if (isTerminal(pod) && ageMs > 300_000) await deleteObject(api, "pods", pod, retries);
  }
}

async function create(api: Connection, pod: PlannedPod, retries: RetryOptions): Promise<LivePod> {
  try {
    return await send<LivePod>(api, saving(pod), retries);
  } catch (error) {
    // The name is random, so a conflict means that an earlier try got through.
    const created = hasStatus(error, 409) && await readPod(api, pod, retries);
    if (created) return created;
    if (!(error instanceof ApiError)) throw error;
    throw new ApiError(`Cannot create the build pod: ${error.message}`, error.failure);
  }
}

export async function removePod(
  api: Api,
  pod: PlannedPod,
  options: Partial<Pick<BuildOptions, "onWarning">>,
): Promise<void> {
  const request = {
    method: "DELETE",
    path: podPath(pod),
    body: { gracePeriodSeconds: 0 },
  } as const;
  await unlessAbsent(send(api, request, cleanUpRetries({}))).catch(({ message }: Error) =>
    options.onWarning?.(`The build pod ${pod.metadata.name} was not removed: ${message}`)
  );
}

/** Does what the pod's log asks, until it has all the layers or the log ends. */
async function follow(
  api: Connection,
  { metadata: { namespace, name, uid } }: LivePod,
  inputs: Uint8Array,
  folder: string,
  count: number,
  options: BuildOptions & RetryOptions,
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

async function explainFailure(
  api: Connection,
  created: LivePod,
  complaint: string[],
  retries: RetryOptions,
): Promise<SparkOnK8SError> {
  const pod = await rereadPod(api, created, retries);
  const exit = pod &&
    allStatuses(pod).find(({ name }) => name === BUILD_CONTAINER)?.state?.terminated;
  const verdict = !pod || pod.metadata.deletionTimestamp
    ? "The build pod was deleted before it had finished"
    : exit?.reason === "OOMKilled"
    ? "The build pod ran out of memory. It is as large as the driver, so raise driver_resources"
    : pod.status?.reason
    ? `The build pod was stopped (${pod.status.reason}): ${pod.status.message}`
    : complaint[0]?.startsWith("Cannot ")
    ? undefined
    : `The build pod failed: ${exit?.message ?? `exit code ${exit?.exitCode}`}`;
  const lines = [...verdict ? [verdict] : [], ...complaint];
  return new SparkOnK8SError(
    "operation_error",
    hideEmbeddedSecrets(lines.map(printable).join("\n")),
  );
}
