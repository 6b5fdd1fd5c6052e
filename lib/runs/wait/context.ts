import type { Api } from "../../kube/api.ts";
import type { RetryOptions } from "../../kube/retry.ts";
import type { LivePod } from "../../pod/types.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { identityOf, runOf } from "../../model/driver.ts";
import type { Notice, RunState } from "../events.ts";
import { type Finding, isError } from "../../model/finding.ts";
import type { Outcome } from "../../model/outcome.ts";
import type { Run } from "../../model/types.ts";
import type { WaitOptions } from "./types.ts";

/**
 * A wait's `Ending` in more detail. A `lingering` driver has outlived Spark, an `unseen` run lost
 * its pod before anyone saw its outcome, and `unobservable` means that the API cannot be asked.
 */
export type EndingDetail =
  | { kind: "ended"; outcome: Outcome }
  | { kind: "vanished" | "stalled" | "lingering" | "unseen" | "startup_timeout" }
  | { kind: "aborted" | "unobservable"; error: SparkOnK8SError };

/** What a wait does while the run is in one state. */
export interface Activity {
  /** Takes each version of the driver pod in this state. */
  observe?(pod: LivePod): EndingDetail | void;
  /** Resolves if the wait should end. The signal aborts when the state changes. */
  run(signal: AbortSignal): Promise<EndingDetail>;
}

const DEFAULT_SECONDS = {
  stall_timeout: 120,
  sidecar_timeout: 300,
  linger_timeout: 300,
  report_interval: 60,
  api_timeout: 900,
};

export type Say = (
  type: Notice["type"],
  what: Pick<Notice, "reason" | "message" | "advice">,
) => void;

/** The limits of a wait, and how it reports on its run. */
export class WaitContext {
  readonly run: Run;
  /** Only the state machine changes it. */
  state: RunState = "starting";

  constructor(readonly api: Api, run: Run, readonly options: WaitOptions) {
    this.run = identityOf(run);
  }

  limitMs(limit: keyof typeof DEFAULT_SECONDS): number {
    return (this.options[limit] ?? DEFAULT_SECONDS[limit]) * 1000;
  }

  retries(signal: AbortSignal): RetryOptions {
    return { signal, timings: { giveUpMs: this.limitMs("api_timeout") } };
  }

  readonly say: Say = (type, { reason, message, advice }) => {
    const { state, run } = this;
    this.options.on_event?.({ type, state, run, reason, message, ...advice && { advice } });
  };

  /** Like `say`, but it skips a repeated message. With `remind`, it repeats it at an interval. */
  reporter({ remind = false } = {}): Say {
    let last: { message: string; at: number } | undefined;
    return (type, what) => {
      const due = remind && last && performance.now() - last.at >= this.limitMs("report_interval");
      if (last?.message === what.message && !due) return;
      last = { message: what.message, at: performance.now() };
      this.say(type, what);
    };
  }

  readonly #unreadable = new Set<string>();

  /** For evidence that the outcome does not depend on: a failure to get it is one warning. */
  async optional<T>(what: string, read: Promise<T>, signal: AbortSignal): Promise<T | undefined> {
    try {
      return await read;
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof SparkOnK8SError)) throw error;
      if (!this.#unreadable.has(what)) {
        this.say("warning", {
          reason: "Unreadable",
          message: `Cannot read ${what}: ${error.message}`,
        });
      }
      this.#unreadable.add(what);
    }
  }
}

/** The wait for one driver, with the evidence that it has gathered. */
export class DriverWait extends WaitContext {
  /** The driver pod as last seen. */
  pod: LivePod;
  /** Whether the run was seen to have an executor pod. */
  sawExecutors = false;
  /** Spark deletes a failed executor at once, so the most telling failure is kept here. */
  failure?: Finding;
  /** Resolves once `failure` has all that the executor's log can add. */
  failureRead: Promise<void> = Promise.resolve();
  /** Why no executor can start, while none does. */
  obstacle?: Finding;
  /** The warning about output on an executor's own disk. */
  lostOutput?: Finding;
  /** Resolves once the logs of the executors that have left have been searched for such output. */
  outputRead: Promise<void> = Promise.resolve();

  constructor(api: Api, pod: LivePod, options: WaitOptions) {
    super(api, runOf(pod), options);
    this.pod = pod;
  }
}

/** Returns a function that takes the current obstacle, and tells how long it has been the same. */
export function stallTimer(): (obstacle: string | undefined) => number {
  let last: { obstacle?: string; since: number } = { since: 0 };
  return (obstacle) => {
    if (obstacle !== last.obstacle) last = { obstacle, since: performance.now() };
    return obstacle === undefined ? 0 : performance.now() - last.since;
  };
}

/** Whether a problem lasts until someone acts. A full cluster frees up or grows by itself. */
export function needsFixing(finding: Finding): boolean {
  if (finding.reason !== "Unschedulable") return isError(finding);
  if (finding.cause === "storage_class_missing") return true;
  return finding.code === "pvc_missing" && /not found|being deleted/.test(finding.message);
}
