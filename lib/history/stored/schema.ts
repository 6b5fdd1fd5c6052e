import type { DatabaseSync } from "node:sqlite";
import { USAGE_SUMS } from "./usage-sums.ts";

/** Times are milliseconds since 1970. `record` is a `StoredRun`; the other columns serve queries. */
const RUNS = `
  CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    run_uid TEXT NOT NULL,
    app_id TEXT NOT NULL,
    job TEXT NOT NULL,
    key_id TEXT,
    status TEXT NOT NULL,
    cause TEXT,
    created_ms INTEGER NOT NULL,
    scheduled_time TEXT,
    -- For a run that vanished, when that was noticed.
    ended_ms INTEGER NOT NULL,
    -- A StoredUsage. A job has none, as its attempts do. It is written after the row.
    core_hours REAL,
    gib_hours REAL,
    is_estimate INTEGER,
    input_bytes INTEGER,
    saved_core_hours REAL,
    saved_gib_hours REAL,
    -- Whether its logs and its observation have been read.
    is_complete INTEGER NOT NULL DEFAULT 0,
    record TEXT NOT NULL
  ) STRICT;
  CREATE INDEX runs_by_app_id ON runs (app_id);
  CREATE INDEX runs_by_end ON runs (ended_ms);
  CREATE INDEX runs_by_job ON runs (job, ended_ms, status);
  CREATE INDEX runs_by_due_time ON runs (job, scheduled_time, ended_ms, status) WHERE kind = 'job';
  CREATE INDEX runs_by_status ON runs (status, ended_ms);
  CREATE INDEX runs_by_key ON runs (key_id) WHERE key_id IS NOT NULL;
  CREATE INDEX attempts_by_run ON runs (run_uid) WHERE kind = 'attempt';

  -- The runs that were seen and have not ended. One that has gone after a restart has vanished.
  CREATE TABLE live_runs (
    uid TEXT PRIMARY KEY,
    record TEXT NOT NULL
  ) STRICT;

  -- An executor fails before its run ends, so a log names its driver pod, and not a row of runs.
  CREATE TABLE logs (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL,
    source TEXT NOT NULL,
    ended_ms INTEGER NOT NULL,
    gap TEXT,
    exceptions TEXT,
    gzip BLOB NOT NULL,
    UNIQUE (uid, source)
  ) STRICT;
  CREATE INDEX logs_by_end ON logs (ended_ms);

  CREATE TABLE observations (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL UNIQUE,
    ended_ms INTEGER NOT NULL,
    observed TEXT NOT NULL,
    has_gaps INTEGER,
    recording BLOB
  ) STRICT;
  CREATE INDEX observations_by_end ON observations (ended_ms);

  CREATE TRIGGER drop_details AFTER DELETE ON runs BEGIN
    DELETE FROM logs WHERE uid = OLD.uid;
    DELETE FROM observations WHERE uid = OLD.uid;
  END;

  -- The monitor's own state, such as the alerts that it has yet to send. Retention leaves it alone.
  CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
`;

/** Each takes the database from the version of its index to the next. A released one never changes. */
export const MIGRATIONS: readonly string[] = [[RUNS, USAGE_SUMS].join("")];

export function versionOf(db: DatabaseSync): number {
  return Number(db.prepare("PRAGMA user_version").get()?.user_version);
}

/** Each step is one transaction, so a kill leaves the database at a whole version. */
export function migrate(db: DatabaseSync, migrations: readonly string[] = MIGRATIONS): void {
  for (let version = versionOf(db); version < migrations.length; version++) {
    transaction(db, () => db.exec(`${migrations[version]}; PRAGMA user_version = ${version + 1}`));
  }
}

/** Does all of `write` or none of it. Transactions may nest. */
export function transaction<Result>(db: DatabaseSync, write: () => Result): Result {
  const isOutermost = !db.isTransaction;
  db.exec(isOutermost ? "BEGIN IMMEDIATE" : "SAVEPOINT nested");
  try {
    const result = write();
    db.exec(isOutermost ? "COMMIT" : "RELEASE nested");
    return result;
  } catch (error) {
    // After some failures, such as a full disk, SQLite has already rolled back.
    if (db.isTransaction) db.exec(isOutermost ? "ROLLBACK" : "ROLLBACK TO nested; RELEASE nested");
    throw error;
  }
}
