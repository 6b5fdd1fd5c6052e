// Stores each run when it ends. Its outcome and diagnosis come first, so that no alert waits for a log.
import { withPodFindings } from "../../diagnose/findings.ts";
import type { StoredLog, StoredRun } from "../../history/stored/types.ts";
import type { Api } from "../../kube/api.ts";
import type { Listed } from "../../kube/list.ts";
import { driverContainer, hasStarted, isJob } from "../../model/driver.ts";
import { fromJob } from "../../model/from-job.ts";
import { fromPod } from "../../model/from-pod.ts";
import { listPodsOf } from "../../model/jobs.ts";
import { isFinal, type Outcome } from "../../model/outcome.ts";
import type { LiveRun } from "../../model/run.ts";
import type { LiveJob, LivePod } from "../../pod/types.ts";
import { poll } from "../../support/poll.ts";
import type { Archive } from "./archive.ts";
import { readObservation, usageOf } from "./details.ts";
import { DELETED, diagnosed, VANISHED, withAttempts, withoutPod } from "./ending.ts";
import type { Executors } from "./executors.ts";
import { LiveRuns } from "./live-runs.ts";
import { throttle } from "./throttle.ts";
import { readLogToKeep } from "./read-log.ts";
import { storedRunOf } from "./stored-run.ts";

/** As much as a kubelet serves unless it is told otherwise. */
const LOG_MIB = 10;
/** Each takes up to twice its size, until it has been masked and compressed. */
const LOGS_IN_MEMORY = 12;
/** The pods of a deleted Job have their grace period to end. */
const ATTEMPTS_END = { firstMs: 20, everyMs: 500, limitMs: 40_000 };

/** What a watch holds of a driver pod or a Job. Thousands of whole pods would take too much memory. */
export interface Sighting extends Listed {
  metadata: { uid: string; resourceVersion?: string };
  /** Unset if there is nothing to store. */
  run?: StoredRun;
  /** The object, if the run has ended or is being stopped, until that has been dealt with. */
  ending?: LivePod | LiveJob;
  isHandled?: boolean;
}

type KeptLog = Pick<StoredLog, "gzip" | "gap"> | undefined;

export interface RecorderParts {
  api: Api;
  archive: Archive;
  executors: Executors;
  /** Stores a run that has ended. If the disk is full, it throws and is called again later. */
  save(run: StoredRun): void;
  signal: AbortSignal;
}

export class Recorder {
  readonly live: LiveRuns;
  readonly #parts: RecorderParts;
  /** The UIDs of the runs that are being stored. */
  readonly #busy = new Set<string>();
  /** The logs of drivers that are being deleted, which go as soon as they have ended. */
  readonly #lastWords = new Map<string, Promise<KeptLog>>();
  /** Failures have their own places, so that no crowd of successes holds up an alert. */
  readonly #throttle = {
    failures: throttle(16, 500),
    successes: throttle(8, 1000),
    jobs: throttle(8, 500),
    logs: throttle(4, 2000, LOGS_IN_MEMORY),
    reports: throttle(2, 5000),
  };

  constructor(parts: RecorderParts) {
    this.#parts = parts;
    this.live = new LiveRuns(parts.archive);
  }

  sight(root: LivePod | LiveJob): Sighting {
    const { archive } = this.#parts;
    const { uid, resourceVersion } = root.metadata;
    const metadata = { uid, resourceVersion };
    if (archive.stateOf(uid) === "complete") return { metadata };
    const run = isJob(root) ? fromJob(root) : fromPod(root);
    const { finished_at } = run.summary;
    const isDropped = finished_at && !this.live.has(uid) &&
      archive.isTooOld(Date.parse(finished_at));
    // A submit that is cut short at its gate has started nothing.
    if (run.isForeign || run.isGated || isDropped) return { metadata };
    const stored = this.live.unchanged(run.summary) ?? storedRunOf(run);
    return { metadata, run: stored, ending: run.asEnded() && root };
  }

  /** Resolves once all that follows from it is stored. */
  async see(sighting: Sighting, isGone: boolean): Promise<void> {
    const { run, ending, isHandled, metadata: { uid } } = sighting;
    Object.assign(sighting, { ending: undefined, isHandled: true });
    if (!run || this.#busy.has(uid)) return;
    const state = this.#parts.archive.stateOf(uid);
    if (ending && (isFinal(run.summary) || isGone) && state !== "complete") {
      await this.#alone(
        uid,
        () => isJob(ending) ? this.#endJob(run, ending) : this.#endPod(ending),
      );
    } else if (state) return;
    // What went while the watch was cut is reported as it was last seen.
    else if (isGone) await this.lose(run, isHandled ? VANISHED : DELETED);
    else {
      this.live.set(run);
      if (ending && !isJob(ending)) this.#followLog(ending);
    }
  }

  /** Stores a run that has gone without an end that was seen. */
  async lose(run: StoredRun, outcome: Outcome = VANISHED): Promise<void> {
    const uid = run.summary.driver_uid;
    if (this.#busy.has(uid)) return;
    if (run.kind === "job") await this.#alone(uid, () => this.#storeJob(run, outcome));
    else this.#store(withoutPod(run, outcome));
    this.#lastWords.delete(uid);
  }

  isWorkingOn(uid: string): boolean {
    return this.#busy.has(uid) || this.live.has(uid);
  }

  async #alone(uid: string, work: () => Promise<void>): Promise<void> {
    this.#busy.add(uid);
    await work().finally(() => this.#busy.delete(uid));
  }

  #store(run: StoredRun): void {
    const { archive, save } = this.#parts;
    if (!archive.stateOf(run.summary.driver_uid)) archive.saveRun(run, save);
    this.live.delete(run);
  }

  async #endPod(driver: LivePod): Promise<void> {
    const { api, archive, executors, signal } = this.#parts;
    const ended = withPodFindings(fromPod(driver).asEnded() ?? fromPod(driver, DELETED));
    const { driver_uid: uid, status, finished_at } = ended.summary;
    const { findings: shown } = ended;
    const diagnosis = { findings: shown, inspected_pods: 1, inspected_events: 0, incomplete: true };
    const run: StoredRun = { ...storedRunOf(ended), diagnosis };
    // From here on, the outcome survives a kill of the monitor, even if the pod does not.
    if (!archive.stateOf(uid)) this.live.set(run);
    const reading = this.#readLog(driver);
    reading.catch(() => {});
    try {
      const seen = await executors.failureUnder(uid);
      const inTurn = status === "Failed" ? this.#throttle.failures : this.#throttle.successes;
      Object.assign(run, await inTurn(() => diagnosed(api, ended, seen, signal)));
    } finally {
      if (!signal.aborted) this.#store(run);
    }
    const { findings } = run.diagnosis ?? diagnosis;
    const [log, endedMs] = [await reading, Date.parse(finished_at ?? "")];
    if (log) {
      const exceptions = findings.map(({ exception }) => exception?.message ?? null);
      const stored = { ...log, source: "driver", exceptions };
      archive.writeIfRoom(() => archive.store.saveLog(uid, stored, endedMs));
    }
    await this.#throttle.reports(() => this.#storeReport({ ...ended, findings }, endedMs));
  }

  async #storeReport(ended: LiveRun<LivePod>, endedMs: number): Promise<void> {
    const { api, archive, executors, signal } = this.#parts;
    const { root: driver, findings, summary: { driver_uid: uid } } = ended;
    const { run, stored } = await readObservation(api, ended, findings, signal);
    const usage = usageOf(driver, run, executors.hoursUnder(driver, run.end));
    archive.writeIfRoom(() => archive.store.saveObservation(uid, stored, endedMs));
    archive.writeInOrder(() => archive.store.saveUsage(uid, usage));
  }

  async #readLog(pod: LivePod): Promise<KeptLog> {
    const { api, signal } = this.#parts;
    const followed = this.#lastWords.get(pod.metadata.uid);
    this.#lastWords.delete(pod.metadata.uid);
    const target = { pod, container: driverContainer(pod), mib: LOG_MIB };
    return await followed ?? await this.#throttle.logs(() => readLogToKeep(api, target, signal));
  }

  #followLog(pod: LivePod): void {
    const { api, signal } = this.#parts;
    const { uid, deletionTimestamp } = pod.metadata;
    if (!deletionTimestamp || !hasStarted(pod) || this.#lastWords.has(uid)) return;
    const target = { pod, container: driverContainer(pod), mib: LOG_MIB, follow: true };
    const log = this.#throttle.logs(() => readLogToKeep(api, target, signal));
    this.#lastWords.set(uid, log.catch(() => undefined));
  }

  /** Jobs and pods have separate watches, so the Job's last pod may not have been seen yet. */
  async #endJob(run: StoredRun, job: LiveJob): Promise<void> {
    const { api, signal } = this.#parts;
    this.live.set(run);
    const pods = await this.#throttle.jobs(() => listPodsOf(api, job, { signal }).catch(() => []));
    const attempts = pods.map((pod) => this.see(this.sight(pod), false));
    await Promise.all([...attempts, this.#storeJob(run, DELETED)]);
  }

  async #storeJob(job: StoredRun, otherwise: Outcome): Promise<void> {
    const { archive, signal } = this.#parts;
    await poll({ ...ATTEMPTS_END, signal }, () => !this.live.hasAttemptOf(job));
    signal.throwIfAborted();
    this.#store(withAttempts(job, archive.attemptsOf(job.run_uid), otherwise));
  }
}
