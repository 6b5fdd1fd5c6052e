// Watches a namespace's executors, drivers and Jobs, and hands each change to what stores it.
import type { StoredRun } from "../../history/stored/types.ts";
import { CONTROLLED_LABEL } from "../../job/run-identity.ts";
import { pathOf } from "../../kube/api.ts";
import type { Listed, Selection } from "../../kube/list.ts";
import { firstContact } from "../../kube/requests.ts";
import type { RetryOptions } from "../../kube/retry.ts";
import { watchAs } from "../../kube/watch.ts";
import { DRIVER_SELECTOR } from "../../model/driver.ts";
import type { LiveJob, LivePod } from "../../pod/types.ts";
import { anySignal, sleep } from "../../support/abort.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import type { Archive } from "./archive.ts";
import { EXECUTOR_SELECTOR, Executors, sightExecutor } from "./executors.ts";
import { Recorder, type RecorderParts, type Sighting } from "./recorder.ts";
import type { Trouble } from "./trouble.ts";
import { WatchedTimes } from "./watched-times.ts";

const RECONNECT_MS = 5000;
const PAGE_SIZE = 100;
const TIDY_MS = 10_000;
/** One cut connection is no outage. */
const FAILURES_OF_AN_OUTAGE = 3;

export interface WatcherOptions extends Omit<RecorderParts, "executors"> {
  namespace: string;
  /** Is told while the cluster cannot be read. */
  outage: Trouble;
  /** Is told of a run that could not be stored in full. */
  onWarning(message: string): void;
}

interface Feed<Whole, Item> {
  selection: Selection;
  reduce(object: Whole): Item;
  see(item: Item, isGone: boolean): Promise<void>;
  /** Whether this feed would report the run, if it still existed. */
  covers(run: StoredRun): boolean;
}

export class Watcher {
  readonly #options: WatcherOptions;
  readonly #executors: Executors;
  readonly #recorder: Recorder;
  readonly #work = new Set<Promise<void>>();
  readonly #watched: WatchedTimes;
  /** The feeds that have failed since they last listed, and those that have kept failing. */
  readonly #cut = new Set<Selection>();
  readonly #failing = new Set<Selection>();
  readonly #failed = new AbortController();
  readonly #signal: AbortSignal;

  constructor(options: WatcherOptions) {
    const signal = this.#signal = anySignal(options.signal, this.#failed.signal);
    this.#options = options;
    this.#watched = new WatchedTimes(options.archive);
    this.#executors = new Executors(options.api, options.archive, signal);
    this.#recorder = new Recorder({ ...options, executors: this.#executors, signal });
  }

  /** The runs and attempts that are not yet stored as ended. */
  liveRuns(): IteratorObject<StoredRun> {
    return this.#recorder.live.values();
  }

  /**
   * Resolves once it has listed the namespace, and throws if it cannot. Unless told to look only
   * once, it then watches until its signal aborts, through any outage.
   */
  async start(once: boolean): Promise<void> {
    const [{ namespace, archive }, recorder] = [this.#options, this.#recorder];
    const [pods, jobs] = [pathOf("pods", namespace), pathOf("jobs", namespace)];
    const see = (item: Sighting, isGone: boolean): Promise<void> => recorder.see(item, isGone);
    await archive.makeRoom(this.#signal);
    // In this order, since a driver's diagnosis needs its executors, and a Job needs its attempts.
    await this.#open(once, {
      selection: { path: pods, labelSelector: EXECUTOR_SELECTOR },
      reduce: sightExecutor,
      see: (item, isGone) => this.#executors.see(item, isGone),
      covers: () => false,
    });
    await this.#open(once, {
      selection: { path: pods, labelSelector: DRIVER_SELECTOR },
      reduce: (pod: LivePod) => recorder.sight(pod),
      see,
      covers: ({ kind }) => kind !== "job",
    });
    await this.#open(once, {
      selection: { path: jobs, labelSelector: CONTROLLED_LABEL },
      // The items of a list do not say their kind.
      reduce: (job: LiveJob) => recorder.sight({ ...job, kind: "Job" }),
      see,
      covers: ({ kind }) => kind === "job",
    });
    if (!once) this.#track(this.#keepTidy(archive).catch((error) => this.#failed.abort(error)));
  }

  /** Resolves once nothing is left to do, which while it watches means that it was stopped. */
  async finished(): Promise<void> {
    while (this.#work.size > 0) await Promise.all(this.#work);
    this.#recorder.live.write();
    this.#signal.throwIfAborted();
  }

  #track(work: Promise<void>): void {
    // One run that cannot be stored must not keep the monitor from all others.
    const tracked = work.catch((error: unknown) => {
      if (!this.#signal.aborted) this.#options.onWarning(`A run was not stored in full: ${error}`);
    }).finally(() => this.#work.delete(tracked));
    this.#work.add(tracked);
  }

  async #keepTidy(archive: Archive): Promise<void> {
    while (true) {
      if (this.#cut.size === 0) this.#watched.extend();
      await sleep(TIDY_MS, this.#signal);
      await archive.tidy(this.#signal);
      this.#recorder.live.write();
      this.#executors.keepOnly((uid) => this.#recorder.isWorkingOn(uid));
    }
  }

  /** Resolves after the first listing. */
  #open<Whole extends Listed, Item extends Listed>(
    once: boolean,
    feed: Feed<Whole, Item>,
  ): Promise<void> {
    const signal = this.#signal;
    const listed = Promise.withResolvers<void>();
    let hasListed = false;
    const atFirst = firstContact({ signal }).onRetry;
    const onRetry: RetryOptions["onRetry"] = (notice) => {
      if (!hasListed) atFirst?.(notice);
      this.#cut.add(feed.selection);
      if (notice.attempt >= FAILURES_OF_AN_OUTAGE) this.#markFailing(feed.selection, notice.error);
    };
    const retries = { signal, onRetry, timings: once ? { giveUpMs: 15_000 } : {} };
    const stayOpen = async (): Promise<void> => {
      while (true) {
        try {
          for await (const _ of this.#follow(feed, retries)) {
            hasListed = true;
            listed.resolve();
            if (once) return;
          }
        } catch (error) {
          if (!hasListed || signal.aborted || !(error instanceof SparkOnK8SError)) throw error;
          this.#markFailing(feed.selection, error);
          await sleep(RECONNECT_MS, signal);
        }
      }
    };
    this.#track(
      stayOpen().catch((error: unknown) => {
        this.#failed.abort(error);
        listed.reject(error);
      }),
    );
    return listed.promise;
  }

  /** Yields after each listing. */
  async *#follow<Whole extends Listed, Item extends Listed>(
    { selection, reduce, see, covers }: Feed<Whole, Item>,
    retries: RetryOptions,
  ): AsyncIterable<void> {
    // A watch tells of what has gone only if that same watch has seen it.
    const unseen = new Map(this.liveRuns().filter(covers).map((it) => [it.summary.driver_uid, it]));
    const paged = { ...selection, pageSize: PAGE_SIZE };
    for await (const event of watchAs(this.#options.api, paged, retries, reduce)) {
      if (event.type !== "synced") {
        unseen.delete(event.object.metadata?.uid ?? "");
        this.#track(see(event.object, event.type === "deleted"));
        continue;
      }
      for (const run of unseen.values()) this.#track(this.#recorder.lose(run));
      unseen.clear();
      // A list does not show a run that came and went before it.
      this.#watched.end();
      this.#cut.delete(selection);
      this.#failing.delete(selection);
      if (this.#failing.size === 0) this.#options.outage.end();
      yield;
    }
  }

  #markFailing(selection: Selection, { message }: Error): void {
    this.#cut.add(selection);
    this.#failing.add(selection);
    this.#options.outage.begin(message);
  }
}
