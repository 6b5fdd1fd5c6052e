// Every client loads this file, so it loads SQLite only when it is called.
import { openSqlite } from "../support/sqlite.ts";
import { BUSY_MS, databaseIn } from "./stored/file.ts";
import { NOTES, readNote } from "./stored/notes.ts";

/** Undefined if the folder cannot tell. The call that then reads the folder says why. */
export function namespaceOfFolder(folder: string): string | undefined {
  try {
    using db = openSqlite(databaseIn(folder), true);
    db.exec(`PRAGMA busy_timeout = ${BUSY_MS}`);
    return readNote(db, NOTES.namespace);
  } catch {
    return undefined;
  }
}
