// Creates and removes a build pod, and says why one has ended too soon.
import { type Api, ApiError, corePath, hasStatus, saving } from "../../kube/api.ts";
import { listItems } from "../../kube/list.ts";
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
import { hideEmbeddedSecrets } from "../../secrets/text.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { printable } from "../../support/text.ts";
import { BUILD_CONTAINER, BUILD_LABEL } from "./spec.ts";

const ABANDONED_MS = 300_000;

/** A pod whose command was killed ends by itself, and the next build removes it. */
export async function removeAbandonedPods(
  api: Api,
  namespace: string,
  retries: RetryOptions,
): Promise<void> {
  const selection = { path: corePath(namespace, "pods"), labelSelector: BUILD_LABEL };
  const pods = await unlessForbidden(Array.fromAsync(listItems<LivePod>(api, selection, retries)));
  for (const pod of pods ?? []) {
    // A command that is still there may be reading why its pod failed.
    const ageMs = Date.now() - new Date(pod.metadata.creationTimestamp ?? 0).getTime();
    if (isTerminal(pod) && ageMs > ABANDONED_MS) await deleteObject(api, "pods", pod, retries);
  }
}

export async function createPod(
  api: Api,
  pod: PlannedPod,
  retries: RetryOptions,
): Promise<LivePod> {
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
  options: { onWarning?(message: string): void },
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

/** `complaint` is what the pod's log said. */
export async function explainFailure(
  api: Api,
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
