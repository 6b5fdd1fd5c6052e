import type { DatabaseSync } from "node:sqlite";
import { SparkOnK8SError } from "../../support/errors.ts";
import { tryStat } from "../../support/read-file.ts";
import { openSqlite } from "../../support/sqlite.ts";
import { BUSY_MS, databaseIn } from "./file.ts";
import { migrate, MIGRATIONS, versionOf } from "./schema.ts";
import type { StoredRun } from "./types.ts";

const WAL_LIMIT_BYTES = 8 << 20;

export function openToRead(folder: string): DatabaseSync {
  const file = databaseIn(folder);
  if (!tryStat(file)) throw unusable(folder, "holds no history: no monitor has run with it");
  return open(file, true, (db) => {
    if (versionOf(db) === MIGRATIONS.length) return;
    throw unusable(
      file,
      "is from an earlier version; start the monitor once to bring it up to date",
    );
  });
}

/** The caller must hold the folder's lock. */
export function openToWrite(folder: string): DatabaseSync {
  return open(databaseIn(folder), false, (db) => {
    // With FULL, a run that was stored also survives the loss of the machine.
    db.exec(`
      PRAGMA auto_vacuum = INCREMENTAL;
      PRAGMA journal_mode = WAL;
      PRAGMA synchronous = FULL;
      PRAGMA journal_size_limit = ${WAL_LIMIT_BYTES};
    `);
    migrate(db);
  });
}

function open(file: string, readOnly: boolean, prepare: (db: DatabaseSync) => void): DatabaseSync {
  let db: DatabaseSync | undefined;
  try {
    db = openSqlite(file, readOnly);
    db.exec(`PRAGMA busy_timeout = ${BUSY_MS}; PRAGMA temp_store = MEMORY`);
    if (versionOf(db) > MIGRATIONS.length) {
      throw unusable(file, "is from a later version of this tool, which alone can open it");
    }
    prepare(db);
    return db;
  } catch (error) {
    db?.close();
    throw asStorageError(file, error);
  }
}

/** Turns a failure of SQLite into an error that names the file. */
export function asStorageError(file: string, error: unknown): unknown {
  const isSqlite = error instanceof Error && "code" in error && error.code === "ERR_SQLITE_ERROR";
  return isSqlite ? unusable(file, `cannot be used: ${error.message}`) : error;
}

export function unusable(file: string, message: string): SparkOnK8SError {
  return new SparkOnK8SError("operation_error", [{ file, message }]);
}

/** The run in a row that has the column `record`. */
export function recordIn({ record }: Record<string, unknown>): StoredRun {
  return JSON.parse(String(record));
}
