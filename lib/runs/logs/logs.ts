import type { WithHistories } from "../../history/histories.ts";
import { recallRun } from "../../history/recall.ts";
import { type Api, ApiError } from "../../kube/api.ts";
import { hasRun, isTerminal } from "../../kube/pod-status.ts";
import { briefRetries } from "../../kube/requests.ts";
import type { RetryOptions } from "../../kube/retry.ts";
import { allContainers } from "../../pod/requests.ts";
import type { Having, LivePod } from "../../pod/types.ts";
import { anySignal } from "../../support/abort.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { diagnosePod } from "../../diagnose/diagnose.ts";
import { podFindings } from "../../diagnose/findings.ts";
import { driverContainer, driverLog, identityOf, runOf } from "../../model/driver.ts";
import type { EventHandler } from "../events.ts";
import { driverOf } from "../../model/lookup.ts";
import { describeCause, type Finding } from "../../model/finding.ts";
import { outcomeOf } from "../../model/outcome.ts";
import type { RunSelector } from "../../model/types.ts";
import { DriverWait } from "../wait/context.ts";
import { executorLogs } from "./executor-logs.ts";
import { notStored, storedLog } from "./stored-log.ts";
import { followDriver } from "../wait/machine.ts";
import { missingStart } from "../../diagnose/log-rotation.ts";
import type { WaitOptions } from "../wait/types.ts";

/** Which part of which log to read. */
export interface LogOptions extends Pick<WaitOptions, "signal" | "api_timeout" | "stall_timeout"> {
  /** Goes on until the container has ended, and waits for it to start. */
  follow?: boolean;
  /** Starts this many lines from the end. */
  tail?: number;
  /** Another container of the pod than Spark's. */
  container?: string;
  /**
   * An executor's number, for its log in place of the driver's. With `all`, each line starts with
   * `[executor N] `, and following takes in new executors until the driver ends.
   */
  executor?: number | "all";
  /**
   * Is told that lines are missing, as after the kubelet has rotated the log, before the lines that
   * follow them. Without it, the client's `on_warning` is told.
   */
  on_gap?: (message: string) => void;
}

export async function* runLog(
  api: Api,
  selector: RunSelector,
  options: LogOptions & WithHistories,
  onWarning: (text: string) => void = () => {},
): AsyncGenerator<Uint8Array> {
  const run = await recallRun(api, selector, options);
  const reading = { ...options, on_gap: options.on_gap ?? onWarning };
  const { summary } = run.stored?.pod ?? run.attempts.at(-1) ?? run;
  let absence = run.stored && notStored(identityOf(summary), reading);
  if (!absence) {
    try {
      return yield* liveLog(api, await driverOf(api, run, options), reading, onWarning);
    } catch (error) {
      // Spark deletes an executor's pod long before the driver's pod goes.
      const isGone = error instanceof SparkOnK8SError && error.code === "not_found";
      if (!isGone || options.executor === undefined) throw error;
      absence = error;
    }
  }
  const log = await storedLog(summary, reading, run.stored?.history);
  if (!log) throw absence;
  yield* log;
}

async function* liveLog(
  api: Api,
  driver: LivePod,
  options: Having<LogOptions, "on_gap">,
  onWarning: (text: string) => void,
): AsyncGenerator<Uint8Array> {
  const { follow, signal, container = driverContainer(driver), api_timeout } = options;
  const patient = { signal, timings: api_timeout ? { giveUpMs: api_timeout * 1000 } : {} };
  const onRetry: RetryOptions["onRetry"] = ({ error, attempt }) => {
    if (attempt === 3) onWarning(`${error.message}; retrying`);
  };
  const retries = { ...follow ? patient : briefRetries(options), onWarning, onRetry };
  const { executor, on_gap } = options;
  if (executor !== undefined) {
    return yield* executorLogs(api, driver, { ...options, executor }, retries);
  }
  checkContainer(driver, container);
  if (!hasRun(driver, container)) {
    const absence = noLog(driver, container, podFindings(driver, "driver"));
    if (!follow || isTerminal(driver)) throw absence;
    onWarning(`${absence.message}; waiting for it to start`);
    await awaitStart(api, driver, container, options, onWarning);
  }
  const gap = await missingStart(api, driver, container, signal);
  if (gap) on_gap(gap);
  yield* driverLog(api, driver, options, { ...retries, onWarning: on_gap });
}

function checkContainer({ spec }: LivePod, container: string): void {
  const names = allContainers(spec).map(({ name }) => name);
  if (names.includes(container)) return;
  const message = `The driver pod has no container ${container}, only ${names.join(", ")}`;
  throw new SparkOnK8SError("not_found", message);
}

/** Waits as a wait for the run does, with its reports and its limits. */
async function awaitStart(
  api: Api,
  driver: LivePod,
  container: string,
  options: LogOptions,
  onWarning: (text: string) => void,
): Promise<void> {
  const on_event: EventHandler = (event) => event.type === "warning" && onWarning(event.message);
  const wait = new DriverWait(api, driver, { ...options, on_event });
  const started = new AbortController();
  const signal = anySignal(started.signal, options.signal);
  const detail = await followDriver(
    wait,
    signal,
    (pod) => hasRun(pod, container) && started.abort(),
  );
  if (started.signal.aborted) return;
  if ("error" in detail) throw detail.error;
  const { findings } = await diagnosePod(api, wait.pod, outcomeOf(wait.pod), options);
  throw noLog(wait.pod, container, findings);
}

function noLog(driver: LivePod, container: string, [finding]: Finding[]): SparkOnK8SError {
  const why = finding ? `. ${describeCause(finding)}` : "";
  const advice = finding?.advice ?? { action: "status", run: runOf(driver) };
  return new ApiError(`There is no log, as the container ${container} has not started${why}`, {}, [
    advice,
  ]);
}
