import type { Api } from "../../kube/api.ts";
import type { Connection } from "../../kube/connection/connection.ts";
import type { CallOptions } from "../../kube/requests.ts";
import type { RetryOptions } from "../../kube/retry.ts";
import type { LivePod } from "../../pod/types.ts";
import { UI_PORT } from "../../spark/check.ts";
import { anySignal, asRunError } from "../../support/abort.ts";
import { type Advice, SparkOnK8SError } from "../../support/errors.ts";
import { driverConf, runOf } from "../../model/driver.ts";
import { driverOf, findRun } from "../../model/lookup.ts";
import { outcomeOf } from "../../model/outcome.ts";
import type { RunSelector } from "../../model/types.ts";
import { watchDriver } from "../../model/watch.ts";

/** Options of forwarding a Spark UI. */
export interface UiOptions extends CallOptions {
  /** The local port; 0 takes any. By default the UI's own if that is free, or else any. */
  port?: number;
  /**
   * Keeps other users of this machine out. The URL then holds a key, which a browser trades for a
   * cookie, and a request without that cookie is refused. The port is any, unless given.
   */
  guarded?: boolean;
}

/** A run's Spark UI on loopback. Disposing of it stops the forwarding and leaves the run alone. */
export interface ForwardedUi extends Disposable {
  /** Where it is served. */
  url: string;
  /** Resolves when the run has ended or this is disposed of. Rejects if the API is lost. */
  closed: Promise<void>;
}

export async function forwardUi(
  api: Connection,
  selector: RunSelector,
  options: UiOptions,
  onWarning: (text: string) => void,
): Promise<ForwardedUi> {
  const pod = await driverOf(api, await findRun(api, selector, options), options);
  const { namespace, driver_pod: name } = runOf(pod);
  checkServesUi(pod);
  if (driverConf(pod, "spark.ui.proxyBase")) {
    onWarning("this run sets spark.ui.proxyBase, so its links lead to that proxy's path");
  }
  const port = Number(driverConf(pod, "spark.ui.port") ?? UI_PORT);
  const open = options.guarded
    ? (await import("../../kube/connection/guarded-tunnel.ts")).openGuardedTunnel
    : (await import("../../kube/connection/tunnel.ts")).openTunnel;
  const waiting = `The Spark UI of ${name} does not answer yet. It starts when the application ` +
    "has created its Spark session. This page tries again every 2 seconds.";
  const given = { ...options, onWarning, waiting };
  const tunnel = await open(api, { namespace, pod: name, port }, given);
  const { closed, stop } = whileRunning(api, pod, options, onWarning, tunnel[Symbol.dispose]);
  const url = `http://127.0.0.1:${tunnel.localPort}${"path" in tunnel ? tunnel.path : ""}`;
  return { url, closed, [Symbol.dispose]: stop };
}

/** `closed` settles, after `onClosed`, when the run has ended, the API is lost or `stop` is called. */
export function whileRunning(
  api: Api,
  driver: LivePod,
  options: CallOptions,
  onWarning: (text: string) => void,
  onClosed: () => void,
): { closed: Promise<void>; stop(): void } {
  const stopped = new AbortController();
  const signal = anySignal(stopped.signal, options.signal);
  const onRetry: RetryOptions["onRetry"] = ({ attempt, error }) =>
    attempt === 1 && onWarning(`${error.message}; retrying`);
  const closed = untilEnded(api, driver, { signal, onRetry })
    .catch((error: unknown) =>
      stopped.signal.aborted ? undefined : Promise.reject(asRunError(error, signal))
    )
    .finally(onClosed);
  // A caller that only wants the URL need not handle this.
  closed.catch(() => {});
  return { closed, stop: () => stopped.abort() };
}

async function untilEnded(api: Api, driver: LivePod, retries: RetryOptions): Promise<void> {
  for await (const { pod, gone } of watchDriver(api, driver, retries)) {
    if (gone || outcomeOf(pod).status !== "Running") return;
  }
}

function checkServesUi(pod: LivePod): void {
  const run = runOf(pod);
  const { status } = outcomeOf(pod);
  const reason = status !== "Running"
    ? `its status is ${status}`
    : driverConf(pod, "spark.ui.enabled")?.toLowerCase() === "false" && "spark.ui.enabled is false";
  if (!reason) return;
  const advice: Advice[] = status === "Running" ? [] : [{ action: "status", run }];
  throw new SparkOnK8SError("operation_error", `Run ${run.app_id} has no UI: ${reason}`, {
    advice,
  });
}
