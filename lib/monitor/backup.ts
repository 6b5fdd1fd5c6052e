import { readFromMonitor, requireInstalled } from "../history/installed.ts";
import { asStorageError, openToRead, unusable } from "../history/stored/database.ts";
import { databaseIn } from "../history/stored/file.ts";
import type { Connection } from "../kube/connection/connect.ts";
import { tryStat } from "../support/read-file.ts";
import { temporaryBeside, unwritable, writing } from "../support/write-file.ts";
import { openSqlite } from "../support/sqlite.ts";
import type { Backup } from "./types.ts";

/** Copies a history that a monitor may be writing meanwhile. */
export function backUpFolder(from: string, to: string): Promise<Backup> {
  using _ = openToRead(from);
  return writeBackup(to, (file) => {
    using db = openToRead(from);
    // A temporary store in memory would be as large as the history.
    db.exec("PRAGMA temp_store = DEFAULT");
    db.prepare("VACUUM INTO ?").run(file);
  });
}

export async function backUpMonitor(
  api: Connection,
  namespace: string,
  to: string,
  signal?: AbortSignal,
): Promise<Backup> {
  await requireInstalled(api, namespace, { action: "install_monitor", namespace }, signal);
  return await writeBackup(to, async (file) => {
    using output = writing(file, () => Deno.openSync(file, { createNew: true, write: true }));
    for await (const chunk of readFromMonitor(api, namespace, "backup", {}, signal)) {
      for (let done = 0; done < chunk.length;) {
        done += writing(file, () => output.writeSync(chunk.subarray(done)));
      }
    }
  });
}

/** The copy gets its name only once it has been checked, and never replaces another. */
async function writeBackup(folder: string, copy: (file: string) => unknown): Promise<Backup> {
  const file = databaseIn(folder);
  if (tryStat(file)) throw unwritable(file, new Deno.errors.AlreadyExists());
  const isNew = !tryStat(folder);
  if (isNew) writing(folder, () => Deno.mkdirSync(folder, { recursive: true, mode: 0o700 }));
  const partial = temporaryBeside(file);
  try {
    await copy(partial);
    check(partial);
    writing(file, () => Deno.renameSync(partial, file));
    return { folder, size_bytes: Deno.statSync(file).size };
  } catch (error) {
    await Deno.remove(partial).catch(() => {});
    if (isNew) await Deno.remove(folder).catch(() => {});
    throw asStorageError(file, error);
  }
}

function check(file: string): void {
  using db = openSqlite(file);
  // Without a write-ahead log, the copy also opens on a disk that cannot be written.
  db.exec("PRAGMA journal_mode = DELETE");
  const { quick_check } = db.prepare("PRAGMA quick_check(1)").get() ?? {};
  if (quick_check !== "ok") throw unusable(file, `is damaged: ${quick_check}`);
}
