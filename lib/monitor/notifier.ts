// All that a monitor tells the outside: alerts and metrics.
import { Notes, type Table } from "../history/notes.ts";
import type { HistoryStore } from "../history/store.ts";
import type { StoredRun } from "../history/stored/types.ts";
import type { Api } from "../kube/api.ts";
import { sleep } from "../support/abort.ts";
import { orError, SparkOnK8SError } from "../support/errors.ts";
import type { MonitorConfig } from "./alerts/config.ts";
import { Outbox } from "./alerts/outbox.ts";
import { Patrol } from "./alerts/patrol.ts";
import { AlertPolicy } from "./alerts/policy.ts";
import type { UrlSources } from "./alerts/post.ts";
import { Metrics } from "./metrics.ts";

const LONGEST_ROUND_SECONDS = 30;

export interface NotifierParts {
  api: Api;
  namespace: string;
  store: HistoryStore;
  /** The folder of the store, unless the monitor is installed. */
  folder?: string;
  config: MonitorConfig;
  sources: UrlSources;
  onWarning(message: string): void;
}

export class Notifier {
  readonly outbox: Outbox;
  readonly metrics: Metrics;
  readonly #parts: NotifierParts;
  readonly #notes: Notes;
  readonly #policy: AlertPolicy;
  readonly #patrol: Patrol;
  /** The runs that were told and counted, but that the history had no room for. */
  readonly #unstored: Table<true>;
  #patrolFailure?: string;

  constructor(parts: NotifierParts) {
    const { api, namespace, store, folder, config, sources, onWarning: warn } = this.#parts = parts;
    const notes = this.#notes = new Notes(store);
    this.outbox = new Outbox({ ...sources, config, notes, folder, warn, save: () => this.#save() });
    this.metrics = new Metrics(notes);
    this.#policy = new AlertPolicy(notes, this.outbox);
    this.#patrol = new Patrol(api, namespace, store.db, notes, this.#policy);
    this.#unstored = notes.table("alerts/unstored");
    this.#save();
  }

  /**
   * Stores a run's alerts and counts in one transaction with `write`, which stores the run. If that
   * throws, the alerts go all the same, and a second call for the run adds none.
   */
  runEnded(run: StoredRun, write: () => void): void {
    if (run.kind === "attempt") return write();
    const uid = run.summary.driver_uid;
    if (!this.#unstored.get(uid)) {
      this.#policy.runEnded(run);
      this.metrics.runEnded(run);
    }
    try {
      this.#unstored.delete(uid);
      this.#notes.save(write);
    } catch (error) {
      this.#unstored.set(uid, true);
      throw error;
    }
  }

  /** Looks for missed, stuck and slow runs, until the signal aborts. */
  async keepPatrolling(liveRuns: () => StoredRun[], signal: AbortSignal): Promise<void> {
    const pauseMs = Math.min(this.#parts.config.group_interval, LONGEST_ROUND_SECONDS) * 1000;
    while (!signal.aborted) {
      await this.patrol(liveRuns(), signal);
      await sleep(pauseMs, signal).catch(() => {});
    }
  }

  async patrol(liveRuns: StoredRun[], signal: AbortSignal): Promise<void> {
    try {
      const deployedJobs = await this.#patrol.round(liveRuns, signal);
      this.#policy.forgetAllBut(deployedJobs);
      this.metrics.forgetAllBut(deployedJobs);
      this.#patrolFailure = undefined;
    } catch (error) {
      if (signal.aborted) return;
      const why = error instanceof SparkOnK8SError ? error.message : String(error);
      if (!this.#patrolFailure) this.#parts.onWarning(`Missed and stuck runs go unseen: ${why}`);
      this.#patrolFailure = why;
    } finally {
      this.#save();
    }
  }

  /** The history reports a full disk itself. */
  #save(): void {
    orError(() => this.#notes.save());
  }
}
