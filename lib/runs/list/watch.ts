import type { Histories, WithHistories } from "../../history/histories.ts";
import { type Api, ApiError, pathOf } from "../../kube/api.ts";
import { requireNamespace } from "../../kube/namespace.ts";
import { type CallOptions, firstContact } from "../../kube/requests.ts";
import { checkNamespace } from "../../pod/names.ts";
import { anySignal, sleep, within } from "../../support/abort.ts";
import { Changes } from "../../support/changes.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { durationOf } from "../../model/outcome.ts";
import { runsBesidePods } from "../../model/read.ts";
import type { SparkRun } from "../../model/run.ts";
import { watchAttempts } from "../../model/watch.ts";
import type { RunFilter } from "./filter.ts";
import { findCause, isUnexplained } from "./list.ts";
import {
  beyondCluster,
  completeRows,
  type ListedCause,
  type ListedRun,
  mayHaveRelatedRows,
  type Row,
  rowOf,
} from "./rows.ts";
import { rowsOfUnseen, type StoredRows, storedRows } from "./stored-rows.ts";

/** A run in a live list. */
export interface WatchedRun extends ListedRun {
  /** Its driver's labels. */
  labels: Record<string, string>;
}

/** All runs at one moment. */
export interface RunList {
  /** Oldest first. */
  runs: WatchedRun[];
  /** Set while the cluster cannot be read. The runs are then as they were last seen. */
  lost: { since: string; message: string } | null;
  /**
   * Null unless there is a history. The runs then include its newest 500, and as many failures of the
   * last day. `cut_at` is the latest end of a run that is left out. `problem` says why it cannot be read.
   */
  history: { cut_at: string | null; problem: string | null } | null;
  /** The kubeconfig context that is used. */
  context: string;
  /** The API server that is used. */
  server: string;
}

/** A watch is silent both when nothing happens and when the network is gone, so the server is asked. */
const [PULSE_MS, PULSE_LIMIT_MS] = [3000, 7000];
/** A watch that has died unnoticed, or a listing that hangs, leaves the runs no older than this. */
const STALE_MS = 10_000;
/** One cut connection is no outage. */
const RETRY_MS = 500;
const RECONNECT_MS = 1000;
/** A submitter may list Jobs and records, but not watch them. */
const REREAD_MS = 5000;
/** The pause after reading them is this many times as long as the reading, up to `STALE_MS`. */
const REREAD_PAUSE_FACTOR = 10;
const [MAX_DIAGNOSED, DIAGNOSIS_MS] = [100, 20_000];
/** Changes that come closer together than this are given as one. */
const BATCH_MS = 50;
/** A history is read again after a pod has gone, but not too often, and otherwise now and then. */
const [HISTORY_PAUSE_MS, HISTORY_MS] = [2000, 30_000];
const [HISTORY_LIMIT, DAY_SECONDS] = [500, 86_400];

export function watchRuns(
  api: Api,
  namespace: string | null,
  options: CallOptions & WithHistories,
): AsyncIterable<RunList> {
  if (namespace !== null) checkNamespace(namespace);
  return new RunWatch(api, namespace).lists(options.signal, options.histories);
}

class RunWatch {
  readonly #api: Api;
  readonly #namespace: string | null;
  readonly #changes = new Changes();
  readonly #rereads = new Changes();
  /** By the UID of the pod, like the causes. */
  #pods = new Map<string, Row>();
  readonly #causes = new Map<string, ListedCause | undefined>();
  #others?: SparkRun[];
  readonly #deletions = new Changes();
  #stored: Row[] = [];
  #history: RunList["history"] = null;
  #lost: RunList["lost"] = null;

  constructor(api: Api, namespace: string | null) {
    this.#api = api;
    this.#namespace = namespace;
  }

  async *lists(callerSignal?: AbortSignal, histories?: Histories): AsyncGenerator<RunList> {
    const stop = new AbortController();
    const signal = anySignal(stop.signal, callerSignal);
    const work = Promise.all([
      this.#stayConnected(signal),
      this.#diagnose(signal),
      histories && this.#readHistory(histories, signal),
    ])
      .catch((error: unknown) => stop.abort(error));
    try {
      for await (const _ of this.#changes.follow(signal)) {
        if (!this.#others) continue;
        const { context, server } = this.#api;
        yield {
          runs: this.#runs(this.#others),
          lost: this.#lost,
          history: this.#history,
          context,
          server,
        };
        await sleep(BATCH_MS, signal);
      }
      throw signal.reason;
    } finally {
      stop.abort();
      await work;
    }
  }

  #runs(others: SparkRun[]): WatchedRun[] {
    const ofPods = Array.from(this.#pods, ([uid, row]): Row => {
      const cause = isUnexplained(row.run) && this.#causes.get(uid);
      return { ...row, run: { ...row.run, ...cause, duration_seconds: durationOf(row.run) } };
    });
    const recalled = beyondCluster(this.#stored, this.#pods, others)
      .map((row) => ({ ...row, run: { ...row.run } }));
    return completeRows([...ofPods, ...recalled], others)
      .map(({ run, labels }) => Object.assign(run, { labels }));
  }

  async #readHistory(given: Histories, signal: AbortSignal): Promise<void> {
    for await (const _ of this.#deletions.follow(signal, HISTORY_MS)) {
      let problem: string | null = null;
      const histories = given.anew((message) => problem = message);
      const read = (filter: RunFilter): Promise<StoredRows> =>
        storedRows(histories, this.#namespace, { ...filter, limit: HISTORY_LIMIT }, signal);
      const newest = await read({});
      const all = newest.cutAt
        ? [newest, await read({ status: "Failed", since: DAY_SECONDS })]
        : [newest];
      const unseen = await rowsOfUnseen(histories, this.#namespace, this.#others ?? [], signal);
      const isThere = newest.hasHistory || histories.hasUnreachable;
      // A cluster that does not answer tells nothing about its monitor.
      if (isThere || (this.#history && !problem)) {
        this.#stored = [...all.flatMap(({ rows, related }) => [...rows, ...related]), ...unseen];
        this.#history = isThere ? { cut_at: newest.cutAt, problem } : null;
        this.#changes.notify();
      }
      await sleep(HISTORY_PAUSE_MS, signal);
    }
  }

  async #stayConnected(outer: AbortSignal): Promise<void> {
    while (true) {
      const failed = new AbortController();
      const signal = anySignal(failed.signal, outer);
      try {
        const synced = Promise.withResolvers<void>();
        await Promise.all([
          this.#watchPods(signal, synced.resolve),
          synced.promise.then(() => Promise.all([this.#pulse(signal), this.#reread(signal)])),
        ]);
      } catch (error) {
        if (!this.#others || outer.aborted || !(error instanceof SparkOnK8SError)) throw error;
        this.#markLost(error.message.replace(/; gave up after .*/, ""));
      } finally {
        failed.abort();
      }
      await sleep(RECONNECT_MS, outer);
    }
  }

  #markLost(message: string): void {
    this.#lost = { since: this.#lost?.since ?? new Date().toISOString(), message };
    this.#changes.notify();
  }

  async #watchPods(signal: AbortSignal, onSynced: () => void): Promise<void> {
    const retries = { signal, timings: { giveUpMs: RETRY_MS, stallMs: STALE_MS } };
    const pods = new Map<string, Row>();
    for await (const event of watchAttempts(this.#api, this.#namespace, retries)) {
      if (event.type === "synced") {
        if (!this.#others && pods.size === 0 && this.#namespace !== null) {
          await requireNamespace(this.#api, this.#namespace, firstContact({ signal }));
        }
        this.#pods = pods;
        onSynced();
      } else {
        if (event.type === "deleted") pods.delete(event.run.summary.driver_uid);
        else pods.set(event.run.summary.driver_uid, rowOf(event.run));
        if (event.type === "deleted") this.#deletions.notify();
        if (mayHaveRelatedRows(event.run)) this.#rereads.notify();
      }
      if (this.#pods === pods) this.#changes.notify();
    }
  }

  async #pulse(signal: AbortSignal): Promise<void> {
    const request = { path: pathOf("pods", this.#namespace), query: { limit: 1 } };
    const ask = (): Promise<unknown> =>
      this.#api.request({ ...request, signal: within(PULSE_LIMIT_MS, signal) });
    while (true) {
      await sleep(PULSE_MS, signal);
      await ask().catch((error: unknown) => {
        if (error instanceof SparkOnK8SError) return ask();
        throw error;
      }).catch((error: unknown) => {
        throw error instanceof SparkOnK8SError
          ? error
          : new ApiError(`${this.#api.server} has not answered for ${PULSE_LIMIT_MS / 1000} s`);
      });
    }
  }

  async #reread(signal: AbortSignal): Promise<void> {
    for await (const _ of this.#rereads.follow(signal, REREAD_MS)) {
      const began = performance.now();
      const overdue = setTimeout(
        () => this.#markLost(`${this.#api.server} has not answered for ${STALE_MS / 1000} s`),
        STALE_MS,
      );
      this.#others = await runsBesidePods(this.#api, this.#namespace, { signal })
        .finally(() => clearTimeout(overdue));
      this.#lost = null;
      this.#changes.notify();
      await sleep(Math.min(STALE_MS, (performance.now() - began) * REREAD_PAUSE_FACTOR), signal);
    }
  }

  /** Reads the logs of the newest failures that only have an exit code, one at a time. */
  async #diagnose(signal: AbortSignal): Promise<void> {
    for await (const _ of this.#changes.follow(signal)) {
      for (const uid of this.#causes.keys()) if (!this.#pods.has(uid)) this.#causes.delete(uid);
      const next = !this.#lost && Array.from(this.#pods.values(), ({ run }) => run)
        .filter(isUnexplained)
        .sort((left, right) => Date.parse(right.created_at) - Date.parse(left.created_at))
        .slice(0, MAX_DIAGNOSED)
        .find(({ driver_uid }) => !this.#causes.has(driver_uid));
      if (!next) {
        await sleep(BATCH_MS, signal);
        continue;
      }
      const cause = await findCause(this.#api, next, within(DIAGNOSIS_MS, signal))
        .catch(() => undefined);
      // A diagnosis that an outage has cut short is tried again.
      if (!this.#lost) this.#causes.set(next.driver_uid, cause);
      this.#changes.notify();
    }
  }
}
