import { type Api, pathOf } from "../kube/api.ts";
import type { RetryOptions } from "../kube/retry.ts";
import { watch } from "../kube/watch.ts";
import type { LivePod } from "../pod/types.ts";
import { DRIVER_SELECTOR, isDriver } from "./driver.ts";
import { fromPod } from "./from-pod.ts";
import type { SparkRun } from "./run.ts";

/** This very pod as it is now and after each change, until it is gone. */
export async function* watchDriver(
  api: Api,
  driver: LivePod,
  retries: RetryOptions,
): AsyncIterable<{ pod: LivePod; gone: boolean }> {
  const { namespace, name, uid } = driver.metadata;
  let seen = false;
  const selection = { path: pathOf("pods", namespace), name };
  for await (const event of watch<LivePod>(api, selection, retries)) {
    if (event.type === "synced") {
      // This also follows an outage in which nothing changed, which tells the caller that it is over.
      yield { pod: driver, gone: !seen };
    } else if (event.object.metadata.uid === uid) {
      [driver, seen] = [event.object, true];
      yield { pod: driver, gone: event.type === "deleted" };
    }
  }
}

/** Every attempt that has a driver pod, each by itself, and then every change to them. */
export async function* watchAttempts(
  api: Api,
  namespace: string | null,
  retries: RetryOptions,
): AsyncIterable<{ type: "synced" } | { type: "changed" | "deleted"; run: SparkRun }> {
  const selection = { path: pathOf("pods", namespace), labelSelector: DRIVER_SELECTOR };
  for await (const event of watch<LivePod>(api, selection, retries)) {
    if (event.type === "synced") yield event;
    else if (isDriver(event.object)) yield { type: event.type, run: fromPod(event.object) };
  }
}
