import type { StoredRun } from "../../history/stored/types.ts";
import type { RunSummary } from "../../model/types.ts";
import type { Archive } from "./archive.ts";

/** The runs that were seen and are not yet stored as ended. The history has a copy, for a restart. */
export class LiveRuns {
  readonly #archive: Archive;
  readonly #runs = new Map<string, StoredRun>();
  /** The UIDs of the attempts among them, by the UID of their run. */
  readonly #attempts = new Map<string, Set<string>>();
  readonly #unwritten = new Set<string>();

  constructor(archive: Archive) {
    this.#archive = archive;
    for (const run of archive.store.liveRuns()) this.#add(run);
  }

  values(): IteratorObject<StoredRun> {
    return this.#runs.values();
  }

  has(uid: string): boolean {
    return this.#runs.has(uid);
  }

  /** The run as it is already held, if its outcome is the same. */
  unchanged({ driver_uid, status, reason }: RunSummary): StoredRun | undefined {
    const run = this.#runs.get(driver_uid);
    return run?.summary.status === status && run.summary.reason === reason ? run : undefined;
  }

  hasAttemptOf({ run_uid }: StoredRun): boolean {
    return this.#attempts.has(run_uid);
  }

  set(run: StoredRun): void {
    if (this.unchanged(run.summary)) return;
    this.#add(run);
    // A listing brings thousands at once, which then share one write to the disk.
    if (this.#unwritten.size === 0) setTimeout(() => this.write());
    this.#unwritten.add(run.summary.driver_uid);
  }

  delete({ run_uid, summary: { driver_uid: uid } }: StoredRun): void {
    this.#runs.delete(uid);
    const attempts = this.#attempts.get(run_uid);
    if (attempts?.delete(uid) && attempts.size === 0) this.#attempts.delete(run_uid);
  }

  write(): void {
    if (this.#unwritten.size === 0) return;
    const runs = [...this.#unwritten].flatMap((uid) => this.#runs.get(uid) ?? []);
    if (this.#archive.attempt(() => this.#archive.store.saveLiveRuns(runs))) {
      this.#unwritten.clear();
    }
  }

  #add(run: StoredRun): void {
    const uid = run.summary.driver_uid;
    this.#runs.set(uid, run);
    if (run.kind === "attempt") this.#attempts.getOrInsert(run.run_uid, new Set()).add(uid);
  }
}
