// Spark deletes a failed executor's pod within about a second, so its log is read when it fails.
import pLimit, { type LimitFunction } from "p-limit";
import { HOUR_MS, sum } from "../../analysis/numbers.ts";
import { executorFailure, withExecutorLog } from "../../diagnose/executor-failure.ts";
import { failedAt, mostTelling, SPELL_MS } from "../../diagnose/first-failure.ts";
import { evictionOf } from "../../diagnose/stops.ts";
import type { Resources } from "../../history/stored/types.ts";
import type { Api } from "../../kube/api.ts";
import type { Listed } from "../../kube/list.ts";
import { allStatuses, isTerminal, millis, phaseOf } from "../../kube/pod-status.ts";
import { briefRetries, readPod } from "../../kube/requests.ts";
import { isDriver } from "../../model/driver.ts";
import { executorContainer, executorId } from "../../model/executors.ts";
import type { Finding } from "../../model/finding.ts";
import type { LivePod } from "../../pod/types.ts";
import { abortable, within } from "../../support/abort.ts";
import type { Archive } from "./archive.ts";
import { throttle } from "./throttle.ts";
import { readLogToKeep } from "./read-log.ts";
import { requestOf } from "./stored-run.ts";

export const EXECUTOR_SELECTOR = "spark-role=executor";
/** When hundreds fail one after another, the first ones mostly hold the cause. */
const LOGS_IN_A_SPELL = 5;
const LOG_MIB = 1;
const LOGS_IN_MEMORY = 64;
const EXAMINE_MS = 3000;

/** What the watch holds of an executor's pod. */
export interface ExecutorSighting extends Resources, Listed {
  metadata: { uid: string; resourceVersion?: string };
  driver?: { name: string; uid: string };
  startMs?: number;
  endMs?: number;
  /** The pod, if it may have failed, until it has been examined. */
  failed?: LivePod;
}

export function sightExecutor(pod: LivePod): ExecutorSighting {
  const { uid, resourceVersion, ownerReferences, deletionTimestamp } = pod.metadata;
  const owner = ownerReferences?.find(({ kind }) => kind === "Pod");
  const exits = allStatuses(pod).flatMap(({ state }) => state?.terminated ?? []);
  const hasFailed = deletionTimestamp
    ? evictionOf(pod)
    : phaseOf(pod) === "Failed" || exits.some(({ exitCode }) => exitCode);
  const finishes = exits.map(({ finishedAt }) => millis(finishedAt) ?? 0);
  return {
    metadata: { uid, resourceVersion },
    driver: owner && { name: owner.name, uid: owner.uid },
    ...requestOf(pod),
    startMs: millis(pod.status?.startTime),
    endMs: isTerminal(pod) ? Math.max(0, ...finishes) || Date.now() : undefined,
    failed: hasFailed ? pod : undefined,
  };
}

/** What is known of one driver's executors. */
interface DriverExecutors {
  pods: Map<string, ExecutorSighting>;
  /** The latest series of failures: when the last one was, and what each pod's log said. */
  failedMs: number;
  failures: Map<string, Promise<Finding | undefined>>;
}

export class Executors {
  readonly #api: Api;
  readonly #archive: Archive;
  readonly #signal: AbortSignal;
  readonly #byDriver = new Map<string, DriverExecutors>();
  readonly #throttle = throttle(16, 250);
  /** Apart from the throttle, so that no finding waits for logs that hang. */
  readonly #logLimit: LimitFunction = pLimit(LOGS_IN_MEMORY);
  readonly #watchedSinceMs = Date.now();

  constructor(api: Api, archive: Archive, signal: AbortSignal) {
    this.#api = api;
    this.#archive = archive;
    this.#signal = signal;
  }

  /** Resolves once a failed executor's log is stored. */
  async see(sighting: ExecutorSighting, isGone: boolean): Promise<void> {
    const { driver, failed, metadata: { uid } } = sighting;
    sighting.failed = undefined;
    if (isGone) sighting.endMs ??= Date.now();
    if (!driver || this.#archive.stateOf(driver.uid) === "complete") return;
    const known = this.#byDriver.getOrInsert(driver.uid, {
      pods: new Map(),
      failedMs: 0,
      failures: new Map(),
    });
    known.pods.set(uid, sighting);
    if (!failed) return;
    if (failedAt(failed) - known.failedMs > SPELL_MS) known.failures.clear();
    known.failedMs = Math.max(known.failedMs, failedAt(failed));
    if (known.failures.has(uid) || known.failures.size === LOGS_IN_A_SPELL) return;
    const finding = Promise.withResolvers<Finding | undefined>();
    known.failures.set(uid, finding.promise);
    await this.#throttle(() => this.#examine(failed, driver, finding.resolve))
      .finally(() => finding.resolve(undefined));
  }

  /** The failure that best explains the latest series, as far as that is soon known. */
  async failureUnder(driverUid: string): Promise<Finding | undefined> {
    const failures = this.#byDriver.get(driverUid)?.failures.values() ?? [];
    const signal = within(EXAMINE_MS, this.#signal);
    return mostTelling(
      await Promise.all(Array.from(failures, (it) => abortable(it, signal).catch(() => undefined))),
    );
  }

  /** Core-hours and GiB-hours, if the driver began after the monitor did. */
  hoursUnder({ metadata }: LivePod, endMs: number): Resources | undefined {
    if (Number(millis(metadata.creationTimestamp)) < this.#watchedSinceMs) return undefined;
    const pods = [...this.#byDriver.get(metadata.uid)?.pods.values() ?? []];
    const hours = (pod: ExecutorSighting): number =>
      Math.max(0, Math.min(pod.endMs ?? endMs, endMs) - (pod.startMs ?? endMs)) / HOUR_MS;
    return {
      cores: sum(pods, (pod) => pod.cores * hours(pod)),
      gib: sum(pods, (pod) => pod.gib * hours(pod)),
    };
  }

  /** Forgets the executors of every other driver, such as those of other tools. */
  keepOnly(isWanted: (driverUid: string) => boolean): void {
    for (const [uid, { pods }] of this.#byDriver) {
      if (isWanted(uid)) continue;
      const isOver = this.#archive.stateOf(uid) || pods.values().every(({ endMs }) => endMs);
      if (isOver) this.#byDriver.delete(uid);
    }
  }

  async #examine(
    pod: LivePod,
    owner: { name: string; uid: string },
    onFinding: (finding?: Finding) => void,
  ): Promise<void> {
    const [api, signal] = [this.#api, this.#signal];
    const metadata = { namespace: pod.metadata.namespace, name: owner.name };
    const driver = await readPod(api, { metadata }, briefRetries({ signal }));
    const failure = driver?.metadata.uid === owner.uid && isDriver(driver) &&
      executorFailure(driver, pod);
    if (!failure) return;
    const container = failure.container ?? executorContainer(pod);
    const [finding, log] = await Promise.all([
      withExecutorLog(api, driver, pod, failure, within(EXAMINE_MS, signal))
        .then((finding) => (onFinding(finding), finding)),
      this.#logLimit(() => readLogToKeep(api, { pod, container, driver, mib: LOG_MIB }, signal)),
    ]);
    if (!finding || !log) return;
    const stored = { ...log, source: executorId(pod) };
    const endedMs = failedAt(pod) || Date.now();
    this.#archive.writeIfRoom(() => this.#archive.store.saveLog(owner.uid, stored, endedMs));
  }
}
