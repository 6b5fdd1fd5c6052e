import { join } from "pathe";
import type { Retention } from "../../history/limits.ts";
import { dropFiles, dropSome } from "../../history/retention.ts";
import type { HistoryStore } from "../../history/store.ts";
import { NOTES } from "../../history/stored/notes.ts";
import type { StoredRun } from "../../history/stored/types.ts";
import { sleep } from "../../support/abort.ts";
import { orError, SparkOnK8SError } from "../../support/errors.ts";
import { MIB, systemReason } from "../../support/read-file.ts";
import type { Trouble } from "./trouble.ts";

/** A file that is deleted when the disk fills, which leaves room for outcomes and alerts. */
const RESERVE_FILE = "reserve";
const RESERVE_BYTES = 4 * MIB;
/** A disk counts as full until it has this much more, so that the next log does not fill it again. */
const ROOM_BYTES = 8 * MIB;

/** Writes a history within its limits. While the disk is full, runs wait in memory, and logs are lost. */
export class Archive {
  readonly store: HistoryStore;
  readonly trouble: Trouble;
  readonly #retention: Required<Retention>;
  readonly #unsaved = new Map<string, StoredRun>();
  readonly #waiting: (() => void)[] = [];
  #hasReserve = false;

  constructor(store: HistoryStore, retention: Required<Retention>, trouble: Trouble) {
    this.store = store;
    this.#retention = retention;
    this.trouble = trouble;
  }

  /** `save` stores the run. It is called at once, and again until it has worked. */
  saveRun(run: StoredRun, save: (run: StoredRun) => void): void {
    const uid = run.summary.driver_uid;
    this.#unsaved.set(uid, run);
    const write = (): void => {
      save(run);
      this.#unsaved.delete(uid);
    };
    if (!this.attempt(write)) this.#waiting.push(write);
  }

  /** For a small write that must come after those before it. */
  writeInOrder(write: () => void): void {
    if (this.#waiting.length > 0 || !this.attempt(write)) this.#waiting.push(write);
  }

  /** For a log or a recording, which is lost if there is no room for it. */
  writeIfRoom(write: () => void): void {
    if (this.#hasReserve) this.attempt(write);
  }

  /** Returns whether it was written. */
  attempt(write: () => void): boolean {
    const failure = orError(write);
    if (!(failure instanceof SparkOnK8SError)) return true;
    this.trouble.begin(failure.message);
    if (!this.#hasReserve) return false;
    this.#hasReserve = false;
    freeReserve(this.store.folder);
    return this.attempt(write);
  }

  stateOf(uid: string): "complete" | "ended" | undefined {
    return this.#unsaved.has(uid) ? "ended" : this.store.stateOf(uid);
  }

  /** Whether retention has dropped a run that ended then, or would drop it at once. */
  isTooOld(endedMs: number): boolean {
    return endedMs < Date.now() - this.#retention.keep_for * 1000 ||
      endedMs <= Number(this.store.note(NOTES.droppedUntil) ?? 0);
  }

  /** Oldest first. */
  attemptsOf(runUid: string): StoredRun[] {
    const unsaved = this.#unsaved.values().filter(({ run_uid }) => run_uid === runUid);
    return [...this.store.attemptsOf(runUid), ...unsaved];
  }

  /** Applies the retention, and catches up once there is room again. */
  async tidy(signal: AbortSignal): Promise<void> {
    let hasMore = true;
    const drop = (): void => void (hasMore = dropSome(this.store, this.#retention));
    while (this.attempt(drop) && hasMore) await sleep(1, signal);
    await this.makeRoom(signal);
    while (this.#waiting.length > 0 && this.attempt(this.#waiting[0])) this.#waiting.shift();
    if (this.#hasReserve && this.#waiting.length === 0) this.trouble.end();
  }

  /** Takes the reserve. On a disk that is too small for the retention, old logs make way for it. */
  async makeRoom(signal: AbortSignal): Promise<void> {
    let hasMore = true;
    const drop = (): void => {
      hasMore = this.store.transaction(() => dropFiles(this.store, "logs"));
      this.store.shrink();
    };
    while (this.#takeReserve() === "full" && this.attempt(drop) && hasMore) await sleep(1, signal);
  }

  #takeReserve(): "taken" | "full" | "failed" {
    if (this.#hasReserve) return "taken";
    const { folder } = this.store;
    try {
      Deno.writeFileSync(join(folder, RESERVE_FILE), new Uint8Array(RESERVE_BYTES + ROOM_BYTES));
      Deno.truncateSync(join(folder, RESERVE_FILE), RESERVE_BYTES);
      this.#hasReserve = true;
      return "taken";
    } catch (error) {
      freeReserve(folder);
      const isFull = /os error (?:28|69|112|122)\b/.test(String(error));
      this.trouble.begin(`${folder}: ${isFull ? "the disk is full" : systemReason(error)}`);
      return isFull ? "full" : "failed";
    }
  }
}

export function freeReserve(folder: string): void {
  try {
    Deno.removeSync(join(folder, RESERVE_FILE));
  } catch {
    // There is none. Whatever else is wrong with the folder shows when it is written.
  }
}
