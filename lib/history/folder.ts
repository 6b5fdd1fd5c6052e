import { asStorageError, openToRead, unusable } from "./stored/database.ts";
import { databaseIn } from "./stored/file.ts";
import type { History } from "./history.ts";
import { runQuery } from "./queries/table.ts";
import { NOTES, readNote } from "./stored/notes.ts";

/** A monitor may be writing the folder meanwhile. It throws at once if the folder is of no use. */
export function historyInFolder(folder: string, namespace: string | null): History {
  using db = openToRead(folder);
  if (namespace !== null) checkNamespaceOf(folder, readNote(db, NOTES.namespace), namespace);
  return {
    source: { type: "folder", folder },
    ask: (name, question) =>
      Promise.try(() => {
        using db = openToRead(folder);
        // All statements of a query see the same moment.
        db.exec("BEGIN");
        return runQuery(db, name, question);
      }).catch((error: unknown) => Promise.reject(asStorageError(databaseIn(folder), error))),
  };
}

export function checkNamespaceOf(folder: string, stored: string | undefined, wanted: string): void {
  if (stored === undefined || stored === wanted) return;
  throw unusable(folder, `holds the history of namespace ${stored}, and not of ${wanted}`);
}
