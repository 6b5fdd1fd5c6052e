import { isOwnedBy, phaseOf } from "../../kube/pod-status.ts";
import { watch } from "../../kube/watch.ts";
import type { LivePod } from "../../pod/types.ts";
import { within } from "../../support/abort.ts";
import { executorFailure, withExecutorLog } from "../../diagnose/executor-failure.ts";
import { failedAt, mostTelling, SPELL_MS } from "../../diagnose/first-failure.ts";
import { saveFinding } from "../../diagnose/saved.ts";
import { executorSelection } from "../../model/executors.ts";
import type { Finding } from "../../model/finding.ts";
import type { DriverWait, Say } from "./context.ts";
import { OutputWatch } from "./output.ts";

const READ_LOG_MS = 5000;
const MOST_WAITING = 2;

/** Watches a run's executors, and keeps the evidence of those that fail. */
export class Executors {
  /** The executors that have not failed and are not being deleted. */
  readonly pods: Map<string, LivePod> = new Map();
  /** False until the executors have been listed, and when they cannot be read. */
  known = false;
  anyRan = false;

  readonly #say: Say;
  /** The cause that each failed pod has been examined for. */
  readonly #examined = new Map<string, string>();
  /** When hundreds fail at once, one log is read at a time, and only the first and the latest wait. */
  readonly #waiting: [LivePod, Finding][] = [];
  /** When the latest executor failed. */
  #failedAt = 0;

  constructor(readonly wait: DriverWait) {
    this.#say = wait.reporter({ remind: true });
  }

  async track(signal: AbortSignal): Promise<void> {
    const wait = this.wait;
    const events = watch<LivePod>(wait.api, executorSelection(wait.pod), wait.retries(signal));
    const output = new OutputWatch(wait);
    try {
      for await (const event of events) {
        if (event.type === "synced") this.known = true;
        else if (isOwnedBy(event.object, wait.pod)) {
          this.#observe(event.object, event.type);
          output.observe(event.object, event.type === "deleted", signal);
        }
      }
    } finally {
      this.known = false;
    }
  }

  #observe(pod: LivePod, change: "changed" | "deleted"): void {
    const [wait, name] = [this.wait, pod.metadata.name];
    const failure = executorFailure(wait.pod, pod);
    if (change === "deleted" || pod.metadata.deletionTimestamp || failure) this.pods.delete(name);
    else this.pods.set(name, pod);
    wait.sawExecutors = true;
    this.anyRan ||= phaseOf(pod) === "Running";
    // The kubelet reports an exit first, and only then that it was an eviction.
    if (failure && this.#examined.get(name) !== failure.cause) {
      this.#examined.set(name, failure.cause);
      if (this.#waiting.length === MOST_WAITING) this.#waiting.pop();
      else wait.failureRead = wait.failureRead.then(() => this.#examine());
      this.#waiting.push([pod, failure]);
    }
    if (change === "deleted") this.#examined.delete(name);
  }

  /** This goes on after the driver's exit, which may follow the executor's within a moment. */
  async #examine(): Promise<void> {
    const [wait, [pod, failure]] = [this.wait, this.#waiting.splice(0, 1)[0]];
    const signal = within(READ_LOG_MS, wait.options.signal);
    const finding = await withExecutorLog(wait.api, wait.pod, pod, failure, signal);
    if (!finding) return;
    const [last, at] = [wait.failure, failedAt(pod)];
    // The kubelet's later report on a pod corrects its earlier one.
    const isNews = finding.pod === last?.pod || at - this.#failedAt > SPELL_MS;
    this.#failedAt = Math.max(at, this.#failedAt);
    const kept = wait.failure = isNews ? finding : mostTelling([last, finding]) ?? finding;
    if (wait.state === "running") this.#say("warning", kept);
    if (kept !== last) await saveFinding(wait.api, wait.pod, "executor", kept);
  }
}
