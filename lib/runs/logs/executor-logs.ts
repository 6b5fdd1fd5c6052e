import { type Api, hasStatus } from "../../kube/api.ts";
import { containerLog } from "../../kube/logs.ts";
import { hasRun, isOwnedBy, isTerminal } from "../../kube/pod-status.ts";
import type { RetryOptions } from "../../kube/retry.ts";
import { watch } from "../../kube/watch.ts";
import type { LivePod } from "../../pod/types.ts";
import { anySignal } from "../../support/abort.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { LineSplitter } from "../../support/lines.ts";
import { driverState, runOf } from "../../model/driver.ts";
import {
  executorContainer,
  executorId,
  executorSelection,
  isLocal,
  listExecutors,
} from "../../model/executors.ts";
import { watchDriver } from "../../model/watch.ts";
import { missingStart } from "../../diagnose/log-rotation.ts";

interface ExecutorLogOptions {
  executor: number | "all";
  follow?: boolean;
  tail?: number;
  container?: string;
  on_gap(message: string): void;
}

/** The log of one executor as it is, or the lines of all, each after its executor's number. */
export async function* executorLogs(
  api: Api,
  driver: LivePod,
  options: ExecutorLogOptions,
  retries: RetryOptions,
): AsyncGenerator<Uint8Array> {
  const { executor, follow, tail } = options;
  const stop = new AbortController();
  const reading = { ...retries, signal: anySignal(stop.signal, retries.signal) };
  // A write resolves once it has been read, so a slow reader slows every log.
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  const writer = writable.getWriter();
  const copies = new Map<string, Promise<void>>();
  const fail = (error: unknown): void => void writer.abort(error).catch(() => {});

  async function copy(pod: LivePod, container: string): Promise<void> {
    const { namespace, name, uid } = pod.metadata;
    const target = { namespace, pod: name, uid, container, follow, tail };
    const onWarning = (text: string): void =>
      options.on_gap(`Executor ${executorId(pod)}: ${text}`);
    const gap = await missingStart(api, pod, container, reading.signal);
    if (gap) onWarning(gap);
    const log = containerLog(api, target, { ...reading, onWarning });
    try {
      for await (const bytes of executor === "all" ? labelled(log, executorId(pod)) : log) {
        await writer.write(bytes);
      }
    } catch (error) {
      if (hasStatus(error, 404)) retries.onWarning?.(`Executor ${executorId(pod)} is gone`);
      else if (!stop.signal.aborted) fail(error);
    }
  }

  function begin(pod: LivePod): Promise<void> | undefined {
    const [uid, container] = [pod.metadata.uid, options.container ?? executorContainer(pod)];
    const wanted = executor === "all" || executorId(pod) === String(executor);
    if (wanted && !copies.has(uid) && hasRun(pod, container)) copies.set(uid, copy(pod, container));
    return copies.get(uid);
  }

  async function copyAll(): Promise<void> {
    const present = await listExecutors(api, driver, reading);
    // Spark numbers executors in order, so one that is missing below another will never come.
    const ids = present.map((pod) => Number(executorId(pod)));
    const passed = executor !== "all" && !ids.includes(executor) && ids.some((id) => id > executor);
    if (follow && !passed && !hasEnded(driver)) {
      if (present.length === 0) retries.onWarning?.("No executor is running; waiting for one");
      for await (const pod of untilDriverEnds(api, driver, reading)) {
        if (begin(pod) && executor !== "all") break;
      }
    } else for (const pod of present) await begin(pod);
    if (copies.size === 0) throw noLog(driver, options);
    await Promise.all(copies.values());
    await writer.close();
  }

  copyAll().catch(fail);
  try {
    yield* readable;
  } finally {
    stop.abort();
  }
}

function hasEnded(driver: LivePod): boolean {
  return isTerminal(driver) || driverState(driver).terminated !== undefined;
}

/** Each version of each of the driver's executors. */
async function* untilDriverEnds(
  api: Api,
  driver: LivePod,
  retries: RetryOptions,
): AsyncIterable<LivePod> {
  const ended = new AbortController();
  const watching = { ...retries, signal: anySignal(ended.signal, retries.signal) };
  const driverEnd = (async (): Promise<void> => {
    for await (const { pod, gone } of watchDriver(api, driver, watching)) {
      if (gone || hasEnded(pod)) return;
    }
  })();
  driverEnd.catch(() => {}).finally(() => ended.abort());
  try {
    for await (const event of watch<LivePod>(api, executorSelection(driver), watching)) {
      if (event.type === "changed" && isOwnedBy(event.object, driver)) yield event.object;
    }
  } catch (error) {
    if (!ended.signal.aborted) throw error;
    await driverEnd;
  } finally {
    ended.abort();
  }
}

export async function* labelled(
  log: AsyncIterable<Uint8Array>,
  id: string,
): AsyncIterable<Uint8Array> {
  const [splitter, encoder] = [new LineSplitter(), new TextEncoder()];
  const label = (lines: string[]): Uint8Array =>
    encoder.encode(lines.map((line) => `[executor ${id}] ${line}\n`).join(""));
  for await (const bytes of log) {
    const lines = splitter.add(bytes);
    if (lines.length > 0) yield label(lines);
  }
  if (splitter.unfinished) yield label([splitter.unfinished]);
}

function noLog(driver: LivePod, { executor, container }: ExecutorLogOptions): SparkOnK8SError {
  const run = runOf(driver);
  const why = isLocal(driver)
    ? "its driver runs the tasks"
    : "it has not started, or Spark has deleted its pod";
  const which = executor === "all" ? "any executor" : `executor ${executor}`;
  const message = `Run ${run.app_id} has no log of ${which}${
    container ? ` with a container ${container}` : ""
  }: ${why}`;
  return new SparkOnK8SError("not_found", message, { advice: [{ action: "diagnose", run }] });
}
