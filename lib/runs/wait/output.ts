import pLimit from "p-limit";
import { hasRun, isTerminal } from "../../kube/pod-status.ts";
import { CONCURRENT_REQUESTS } from "../../kube/requests.ts";
import type { LivePod } from "../../pod/types.ts";
import { anySignal, within } from "../../support/abort.ts";
import { lostOutput } from "../../diagnose/lost-output.ts";
import { saveFinding } from "../../diagnose/saved.ts";
import { executorContainer } from "../../model/executors.ts";
import type { DriverWait } from "./context.ts";

/** Following all logs would load the API server, and a few suffice, as most writes use most executors. */
const FOLLOWED = 2;
const LAST_LOOK_MS = 3000;

/**
 * Looks for output that goes to an executor's own disk. It follows the logs of a few executors, and
 * reads the end of the others' as they leave.
 */
export class OutputWatch {
  readonly #found = new AbortController();
  readonly #limit = pLimit(CONCURRENT_REQUESTS);
  readonly #looked = new Set<string | undefined>();
  #following = 0;

  constructor(readonly wait: DriverWait) {}

  /** Takes each version of an executor's pod. The signal aborts when the driver stops running. */
  observe(pod: LivePod, gone: boolean, signal: AbortSignal): void {
    const { uid, deletionTimestamp } = pod.metadata;
    if (gone) return void this.#looked.delete(uid);
    if (this.wait.lostOutput || this.#looked.has(uid)) return;
    if (!hasRun(pod, executorContainer(pod))) return;
    if (deletionTimestamp || isTerminal(pod)) {
      this.#looked.add(uid);
      const brief = within(LAST_LOOK_MS, this.wait.options.signal);
      const look = this.#limit(() => this.#look(pod, false, brief));
      this.wait.outputRead = this.wait.outputRead.then(() => look);
    } else if (this.#following < FOLLOWED) {
      this.#looked.add(uid);
      this.#following++;
      this.#look(pod, true, signal).finally(() => this.#following--);
    }
  }

  async #look(pod: LivePod, follow: boolean, until: AbortSignal): Promise<void> {
    const [wait, signal] = [this.wait, anySignal(this.#found.signal, until)];
    const finding = await lostOutput(wait.api, wait.pod, pod, { follow, signal });
    if (!finding || wait.lostOutput) return;
    this.#found.abort();
    wait.lostOutput = finding;
    const saved = saveFinding(wait.api, wait.pod, "output", finding);
    wait.outputRead = wait.outputRead.then(() => saved);
  }
}
