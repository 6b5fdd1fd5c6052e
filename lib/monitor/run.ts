import { checkNamespaceOf } from "../history/folder.ts";
import { withDefaults } from "../history/limits.ts";
import { bytesUsed } from "../history/retention.ts";
import { HistoryStore } from "../history/store.ts";
import { NOTES } from "../history/stored/notes.ts";
import type { StoredRun } from "../history/stored/types.ts";
import type { Api } from "../kube/api.ts";
import { requireNamespace } from "../kube/namespace.ts";
import { isError } from "../model/finding.ts";
import { timestamp } from "../model/outcome.ts";
import { checkNamespace } from "../pod/names.ts";
import { anySignal } from "../support/abort.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { historyRoutes, serveRoutes } from "./server.ts";
import type { MonitorHealth, MonitorOptions } from "./types.ts";
import { Archive, freeReserve } from "./watch/archive.ts";
import { Trouble } from "./watch/trouble.ts";
import { Watcher } from "./watch/watcher.ts";

/** With `once`, it resolves when it has caught up. Otherwise it only ever throws. */
export async function runMonitor(
  api: Api,
  namespace: string,
  options: MonitorOptions,
): Promise<MonitorHealth> {
  const { history: folder, once = false, token_file, on_event = () => {} } = options;
  checkNamespace(namespace);
  await requireNamespace(api, namespace, options);
  using store = openStore(folder, namespace);
  const stop = new AbortController();
  const signal = anySignal(stop.signal, options.signal);
  const onWarning = (message: string): void => on_event({ type: "warning", message });
  const troubleWith = (work: string): Trouble =>
    new Trouble((problem) =>
      problem
        ? onWarning(`The monitor cannot ${work}, and keeps trying: ${problem.message}`)
        : on_event({ type: "note", message: `The monitor can ${work} again` })
    );
  const retention = withDefaults(options);
  const archive = new Archive(store, retention, troubleWith("write its history"));
  const outage = troubleWith("read the cluster");
  const save = (run: StoredRun): void => {
    store.saveRun(run);
    const cause = run.diagnosis?.findings.find(isError)?.cause ?? null;
    on_event({ type: "stored", run: run.summary, cause });
  };
  const watcher = new Watcher({ api, namespace, archive, outage, save, onWarning, signal });

  const started_at = new Date().toISOString();
  const countLive = (): number =>
    watcher.liveRuns().filter(({ kind, diagnosis }) => kind !== "attempt" && !diagnosis).toArray()
      .length;
  const health = (): MonitorHealth => {
    const { count, oldestMs } = store.extent();
    return {
      started_at,
      live_runs: countLive(),
      stored_runs: count,
      oldest_run_at: timestamp(oldestMs),
      size_bytes: bytesUsed(store.db),
      retention,
      cluster_problem: outage.problem,
      storage_problem: archive.trouble.problem,
    };
  };

  try {
    await watcher.start(once);
    const routes = { ...historyRoutes(store), health };
    await using _server = token_file === undefined ? undefined : serveRoutes(token_file, routes);
    if (!once) on_event({ type: "watching", live: countLive() });
    await watcher.finished();
  } finally {
    stop.abort();
    await watcher.finished().catch(() => {});
  }
  await archive.tidy(anySignal(options.signal));
  const { problem } = archive.trouble;
  if (problem) throw new SparkOnK8SError("operation_error", problem.message);
  return health();
}

function openStore(folder: string, namespace: string): HistoryStore {
  // SQLite needs a little room to open, which the reserve gives it on a full disk.
  const store = new HistoryStore(folder, () => freeReserve(folder));
  try {
    const known = store.note(NOTES.namespace);
    checkNamespaceOf(folder, known, namespace);
    if (!known) store.saveNotes([[NOTES.namespace, namespace]]);
    return store;
  } catch (error) {
    store[Symbol.dispose]();
    throw error;
  }
}
