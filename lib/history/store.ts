import type { DatabaseSync, SQLInputValue, StatementSync } from "node:sqlite";
import { join } from "pathe";
import { isError } from "../model/finding.ts";
import { writing } from "../support/write-file.ts";
import { asStorageError, databaseIn, openToWrite, recordIn, unusable } from "./stored/database.ts";
import { transaction } from "./stored/schema.ts";
import type { StoredLog, StoredObservation, StoredRun, StoredUsage } from "./stored/types.ts";

/** Writes one folder's history. Only one process at a time can have a folder open. */
export class HistoryStore implements Disposable {
  readonly db: DatabaseSync;
  readonly folder: string;
  readonly #lock: Deno.FsFile;
  readonly #statements = new Map<string, StatementSync>();

  constructor(folder: string) {
    this.folder = folder;
    this.#lock = writing(folder, () => {
      Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
      return Deno.openSync(join(folder, "monitor.lock"), { create: true, write: true });
    });
    try {
      // The system frees this lock when the process ends, however it ends.
      if (!this.#lock.tryLockSync(true)) throw unusable(folder, "is in use by another monitor");
      this.db = openToWrite(folder);
    } catch (error) {
      this.#lock.close();
      throw error;
    }
  }

  /** Does all of `write` or none of it, and may nest. A full disk throws a `SparkOnK8SError`. */
  transaction<Result>(write: () => Result): Result {
    try {
      return transaction(this.db, write);
    } catch (error) {
      throw asStorageError(databaseIn(this.folder), error);
    }
  }

  /** Keeps a run that has ended. One that is already there stays as it is. */
  saveRun(run: StoredRun, lastSeenMs: number = Date.now()): void {
    const { driver_uid: uid, app_id, status, created_at, finished_at } = run.summary;
    const cause = status === "Failed" ? run.diagnosis?.findings.find(isError)?.cause : undefined;
    this.transaction(() => {
      this.#write(
        `INSERT INTO runs
           (uid, kind, run_uid, app_id, job, key_id, status, cause, created_ms, ended_ms, record)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
        ...[uid, run.kind, run.run_uid, app_id, run.job, run.key_id, status, cause ?? null],
        ...[Date.parse(created_at), finished_at ? Date.parse(finished_at) : lastSeenMs],
        JSON.stringify(run),
      );
      this.#write("DELETE FROM live_runs WHERE uid = ?", uid);
    });
  }

  /** Adds what takes long to read, and marks the run as complete. */
  saveDetails(uid: string, usage: StoredUsage, observation?: StoredObservation): void {
    this.transaction(() => {
      this.#write(
        `UPDATE runs SET core_hours = ?, gib_hours = ?, is_estimate = ?, input_bytes = ?,
           saved_core_hours = ?, saved_gib_hours = ?, is_complete = 1 WHERE uid = ?`,
        ...[usage.core_hours, usage.gib_hours, Number(usage.is_estimate), usage.input_bytes],
        ...[usage.saved_core_hours, usage.saved_gib_hours, uid],
      );
      if (!observation) return;
      const { observed, recording } = observation;
      this.#write(
        "REPLACE INTO observations (uid, observed, has_gaps, recording) VALUES (?, ?, ?, ?)",
        ...[uid, JSON.stringify(observed), Number(recording?.has_gaps ?? 0)],
        recording?.gzip ?? null,
      );
    });
  }

  /** `uid` is that of the driver pod. */
  saveLog(uid: string, { source, gap, exceptions, gzip }: StoredLog): void {
    this.#write(
      "REPLACE INTO logs (uid, source, gap, exceptions, gzip) VALUES (?, ?, ?, ?, ?)",
      ...[uid, source, gap, exceptions ? JSON.stringify(exceptions) : null, gzip],
    );
  }

  saveLiveRun(run: StoredRun): void {
    this.#write(
      "REPLACE INTO live_runs VALUES (?, ?)",
      run.summary.driver_uid,
      JSON.stringify(run),
    );
  }

  liveRuns(): StoredRun[] {
    return this.#prepared("SELECT record FROM live_runs").all().map(recordIn);
  }

  /** Whether the run is stored as ended, and if so, whether its details are too. */
  stateOf(uid: string): "complete" | "ended" | undefined {
    const row = this.#prepared("SELECT is_complete FROM runs WHERE uid = ?").get(uid);
    return row && (row.is_complete ? "complete" : "ended");
  }

  /** The stored attempts of a run with retries, oldest first. */
  attemptsOf(runUid: string): StoredRun[] {
    return this.#prepared(
      "SELECT record FROM runs WHERE kind = 'attempt' AND run_uid = ? ORDER BY created_ms, ended_ms",
    ).all(runUid).map(recordIn);
  }

  readNotes(): Map<string, string> {
    const rows = this.#prepared("SELECT key, value FROM notes").all();
    return new Map(rows.map(({ key, value }) => [String(key), String(value)]));
  }

  /** A note without a value is deleted. */
  saveNotes(changes: Iterable<[key: string, value: string | undefined]>): void {
    this.transaction(() => {
      for (const [key, value] of changes) {
        if (value === undefined) this.#write("DELETE FROM notes WHERE key = ?", key);
        else this.#write("REPLACE INTO notes VALUES (?, ?)", key, value);
      }
    });
  }

  #write(sql: string, ...values: SQLInputValue[]): void {
    this.transaction(() => this.#prepared(sql).run(...values));
  }

  #prepared(sql: string): StatementSync {
    return this.#statements.getOrInsertComputed(sql, () => this.db.prepare(sql));
  }

  [Symbol.dispose](): void {
    this.db.close();
    this.#lock.close();
  }
}
