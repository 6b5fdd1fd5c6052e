import { isTerminal, millis } from "../../kube/pod-status.ts";
import type { RetryOptions } from "../../kube/retry.ts";
import type { LivePod } from "../../pod/types.ts";
import { abortable, asRunError, sleep } from "../../support/abort.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { driverState, hasStarted, liveSidecars } from "../../model/driver.ts";
import type { RunState } from "../events.ts";
import { watchDriver } from "../../model/watch.ts";
import {
  gracePeriodMs,
  isFinal,
  type Outcome,
  outcomeOf,
  stopReason,
  verdict,
} from "../../model/outcome.ts";
import type { Activity, DriverWait, EndingDetail, Say } from "./context.ts";
import { running } from "./running.ts";
import { starting } from "./starting.ts";

// starting -> running -> finishing -> ended, with stopping for a kill or a delete on the way.
// The driver pod alone decides the state. Each state has one activity, which may end the wait.

/** The pod's state, and how to start its activity. `end` gives the outcome that is known by then. */
function stateOf(wait: DriverWait, end: () => EndingDetail): [RunState, (() => Activity)?] {
  const { pod } = wait;
  const [exit, reason] = [driverState(pod).terminated, stopReason(pod)];
  const endAfter = (ms: number): Activity => ({ run: (signal) => sleep(ms, signal).then(end) });
  if (isTerminal(pod)) return ["ended"];
  if (exit) return ["finishing", () => endAfter(timeToFinish(wait, exit))];
  if (reason) return ["stopping", () => endAfter(timeToStop(wait, reason))];
  return hasStarted(pod) ? ["running", () => running(wait)] : ["starting", () => starting(wait)];
}

/** Follows the driver pod until the wait ends. `onPod` sees each version of it. */
export async function followDriver(
  wait: DriverWait,
  signal: AbortSignal,
  onPod: (pod: LivePod) => void,
): Promise<EndingDetail> {
  const { promise, resolve, reject } = Promise.withResolvers<EndingDetail>();
  const over = new AbortController();
  let current: { activity: Activity; stop: AbortController } | undefined;
  /** The first final outcome. Later changes to the pod have no bearing on it. */
  let outcome: Outcome | undefined;
  const end = (): EndingDetail => ({ kind: "ended", outcome: outcome ?? verdict(wait.pod) });

  function conclude(detail: EndingDetail): void {
    resolve(detail);
    over.abort();
    current?.stop.abort();
  }

  function spawn(task: Promise<EndingDetail>, own: AbortSignal): void {
    task.then((detail) => own.aborted || conclude(detail), (error: unknown) => {
      if (own.aborted) return;
      if (error instanceof SparkOnK8SError) conclude({ kind: "unobservable", error });
      else reject(error);
    });
  }

  function observe(pod: LivePod): void {
    wait.pod = pod;
    const [state, start] = stateOf(wait, end);
    const changed = state !== wait.state;
    wait.state = state;
    if (isFinal(outcomeOf(pod))) outcome ??= outcomeOf(pod);
    onPod(pod);
    if (!start) return conclude(end());
    if (!current || changed) {
      current?.stop.abort();
      current = { activity: start(), stop: new AbortController() };
      spawn(current.activity.run(current.stop.signal), current.stop.signal);
    }
    const detail = current.activity.observe?.(pod);
    if (detail) conclude(detail);
  }

  async function watchPod(): Promise<EndingDetail> {
    const outage = outageReporter(wait);
    const retries = { ...wait.retries(over.signal), onRetry: outage.onRetry };
    for await (const { pod, gone } of watchDriver(wait.api, wait.pod, retries)) {
      over.signal.throwIfAborted();
      outage.onReply();
      if (gone) {
        wait.pod = pod;
        break;
      }
      observe(pod);
    }
    const known = outcome || isFinal(outcomeOf(wait.pod)) || stopReason(wait.pod);
    return known ? end() : { kind: "vanished" };
  }

  observe(wait.pod);
  if (over.signal.aborted) return await promise;
  spawn(watchPod(), over.signal);
  try {
    return await abortable(promise, signal);
  } catch (error) {
    return { kind: "aborted", error: asRunError(error, signal) };
  } finally {
    over.abort();
    current?.stop.abort();
  }
}

function outageReporter(
  wait: DriverWait,
): Required<Pick<RetryOptions, "onRetry">> & { onReply(): void } {
  let say: Say | undefined;
  return {
    onRetry({ error, attempt }): void {
      // One cut connection is routine.
      if (attempt < 2) return;
      const limit = `retrying for up to ${wait.limitMs("api_timeout") / 1000} s`;
      say ??= wait.reporter({ remind: true });
      say("warning", {
        reason: "ApiUnreachable",
        message: `Lost sight of the run, ${limit}: ${error.message}`,
      });
    },
    onReply(): void {
      say?.("progress", { reason: "ApiReachable", message: "The API server answers again" });
      say = undefined;
    },
  };
}

/** A node that is gone never confirms that it has stopped a pod. */
const STOP_MARGIN_MS = 30_000;

function timeToStop(wait: DriverWait, reason: string): number {
  wait.say("progress", { reason, message: `The driver is being stopped (${reason})` });
  return gracePeriodMs(wait.pod) + STOP_MARGIN_MS;
}

function timeToFinish(wait: DriverWait, exit: { exitCode: number; finishedAt?: Date }): number {
  const sidecars = liveSidecars(wait.pod).join(", ");
  if (!sidecars) return gracePeriodMs(wait.pod) + STOP_MARGIN_MS;
  const limitMs = wait.limitMs("sidecar_timeout");
  const message = `The driver exited with code ${exit.exitCode}; ` +
    `giving its sidecar ${sidecars} up to ${limitMs / 1000} s to end`;
  wait.say("progress", { reason: "WaitingForSidecars", message });
  // Someone who comes to wait an hour later need not give the sidecar its time again.
  return limitMs - Math.max(0, Date.now() - (millis(exit.finishedAt) ?? Infinity));
}
