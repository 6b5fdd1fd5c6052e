// Runs the short-lived pod that makes an image's layers.
import type { Connection } from "../../kube/connection/connection.ts";
import { duration } from "../../support/amounts.ts";
import { newSha256 } from "../../support/sha256.ts";
import { type BuildPodOptions, exchangeFiles, type PodLayer } from "./exchange.ts";
import { createPod, explainFailure, removeAbandonedPods, removePod } from "./lifecycle.ts";
import { archiveOf, inputFiles, LAYER_KINDS } from "./inputs.ts";
import { type BuildPodRequest, buildPodSpec } from "./spec.ts";
import { untilStarted } from "./start.ts";

interface BuildRequest extends BuildPodRequest {
  kinds: readonly string[];
  /** Where the layers are saved. */
  folder: string;
}

const REMIND_MS = 15_000;
/** The pod waits five minutes for each transfer. */
const GIVE_UP_MS = 120_000;

export async function buildLayers(
  api: Connection,
  request: BuildRequest,
  options: BuildPodOptions,
): Promise<PodLayer[]> {
  const retries = { signal: options.signal, timings: { giveUpMs: GIVE_UP_MS } };
  // The layers that users' mistakes can fail come first.
  const kinds = LAYER_KINDS.filter((kind) => request.kinds.includes(kind)).reverse();
  const files = kinds.flatMap((kind) => inputFiles(request.recipe, kind));
  const inputs = (): AsyncIterable<Uint8Array> => archiveOf(files);
  const { size, sha256 } = await measure(inputs(), options.signal);
  const planned = buildPodSpec(request, [String(size), sha256, ...kinds]);
  await removeAbandonedPods(api, request.plan.namespace, retries);

  await using cleanUp = new AsyncDisposableStack();
  const step = cleanUp.use(stepReporter(options));
  // By name, since an interrupted request may have created the pod.
  cleanUp.defer(() => removePod(api, planned, options));
  const pod = await createPod(api, planned, retries);
  await untilStarted(api, pod, retries, step);
  const { layers, complaint } = await exchangeFiles(
    api,
    pod,
    inputs,
    request.folder,
    kinds.length,
    {
      ...options,
      ...retries,
      onStep: step,
    },
  );
  if (layers.length === kinds.length) return layers.reverse();
  throw await explainFailure(api, pod, complaint, retries);
}

async function measure(
  chunks: AsyncIterable<Uint8Array>,
  signal?: AbortSignal,
): Promise<{ size: number; sha256: string }> {
  const hash = newSha256();
  let size = 0;
  for await (const chunk of chunks) {
    signal?.throwIfAborted();
    hash.update(chunk);
    size += chunk.length;
  }
  return { size, sha256: hash.digest("hex") };
}

/** Reports each step once, and again with its age while it lasts. */
function stepReporter({ onStep }: BuildPodOptions): ((step: string) => void) & Disposable {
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
