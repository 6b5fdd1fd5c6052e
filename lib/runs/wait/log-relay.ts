import { abortable } from "../../support/abort.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { driverContainer, driverLog } from "../../model/driver.ts";
import type { DriverWait } from "./context.ts";
import { missingStart } from "../../diagnose/log-rotation.ts";

/** Once the outcome is known, a log that has gone quiet for this long is not waited for. */
const DRAIN_IDLE_MS = 30_000;

/** Passes the driver's log on. A failure to read the log does not change the run's outcome. */
export class LogRelay implements Disposable {
  readonly #stop = new AbortController();
  #copied?: Promise<void>;
  #lastActive = 0;

  constructor(readonly wait: DriverWait) {}

  start(): void {
    const { logs, on_event } = this.wait.options;
    if (logs && on_event) this.#copied ??= this.#copy();
  }

  /** Waits for the rest of the log, unless the signal cuts that short. */
  async drain(signal: AbortSignal): Promise<void> {
    if (!this.#copied) return;
    const cut = (why: string): void => this.#stop.abort(new SparkOnK8SError("timeout", why));
    this.#lastActive = Math.max(this.#lastActive, performance.now());
    const watchdog = setInterval(() => {
      if (performance.now() - this.#lastActive > DRAIN_IDLE_MS) cut("its end did not come");
    }, 1000);
    await abortable(this.#copied, signal).catch(() => cut("the wait was stopped"));
    clearInterval(watchdog);
  }

  [Symbol.dispose](): void {
    this.#stop.abort();
  }

  async #copy(): Promise<void> {
    const { api, pod, run, options, say } = this.wait;
    const onWarning = (message: string): void => say("warning", { reason: "LogRotated", message });
    const reading = { ...this.wait.retries(this.#stop.signal), onWarning };
    try {
      const gap = await missingStart(api, pod, driverContainer(pod), reading.signal);
      if (gap) onWarning(gap);
      for await (const bytes of driverLog(api, pod, { follow: true }, reading)) {
        // A slow reader is not a stalled log.
        this.#lastActive = Infinity;
        if (await options.on_event?.({ type: "log", bytes }) === false) return;
        this.#lastActive = performance.now();
      }
    } catch (error) {
      if (this.#stop.signal.aborted && !(error instanceof SparkOnK8SError)) return;
      const message = `The log is incomplete: ${(error as Error).message}`;
      const { deletionTimestamp } = this.wait.pod.metadata;
      const advice = deletionTimestamp ? null : { action: "logs", run } as const;
      say("warning", { reason: "LogIncomplete", message, advice });
    }
  }
}
