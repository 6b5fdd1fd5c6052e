import { resolve } from "pathe";
import { checkNamespaceOf } from "../history/folder.ts";
import { withDefaults } from "../history/limits.ts";
import { bytesUsed } from "../history/retention.ts";
import { HistoryStore } from "../history/store.ts";
import { NOTES } from "../history/stored/notes.ts";
import type { StoredRun } from "../history/stored/types.ts";
import type { Environment } from "../job/environment.ts";
import type { Api } from "../kube/api.ts";
import { requireNamespace } from "../kube/namespace.ts";
import { isError } from "../model/finding.ts";
import { timestamp } from "../model/outcome.ts";
import { checkNamespace } from "../pod/names.ts";
import { anySignal } from "../support/abort.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { NO_CONFIG, readMonitorConfig } from "./alerts/config.ts";
import { urlSources } from "./alerts/post.ts";
import { sendTestAlert } from "./alerts/test-alert.ts";
import type { AlertTest } from "./alerts/types.ts";
import { serveMetrics } from "./metrics.ts";
import { Notifier } from "./notifier.ts";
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
  env: Environment,
): Promise<MonitorHealth> {
  const { history: folder, once = false, token_file, metrics_address, on_event = () => {} } =
    options;
  checkNamespace(namespace);
  const config = options.config === undefined ? NO_CONFIG : readMonitorConfig(options.config);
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
  const sources = urlSources(api, namespace, env);
  const named = token_file === undefined ? resolve(Deno.cwd(), folder) : undefined;
  const notifier = new Notifier({
    api,
    namespace,
    store,
    folder: named,
    config,
    sources,
    onWarning,
  });
  const save = (run: StoredRun): void => {
    notifier.runEnded(run, () => store.saveRun(run));
    const cause = run.diagnosis?.findings.find(isError)?.cause ?? null;
    on_event({ type: "stored", run: run.summary, cause });
  };
  const watcher = new Watcher({ api, namespace, archive, outage, save, onWarning, signal });

  const started_at = new Date().toISOString();
  const liveRuns = (): StoredRun[] => wholeRuns(watcher.liveRuns().toArray());
  const health = (): MonitorHealth => {
    const { count, oldestMs } = store.extent();
    return {
      started_at,
      live_runs: liveRuns().length,
      stored_runs: count,
      oldest_run_at: timestamp(oldestMs),
      size_bytes: bytesUsed(store.db),
      retention,
      cluster_problem: outage.problem,
      storage_problem: archive.trouble.problem,
      destinations: notifier.outbox.states(),
    };
  };
  const metrics = (): string =>
    notifier.metrics.text({
      namespace,
      liveRuns: liveRuns(),
      destinations: notifier.outbox.states(),
      canRead: !outage.problem,
      canWrite: !archive.trouble.problem,
    });
  const test = ({ to }: { to?: string }): Promise<AlertTest[]> =>
    sendTestAlert(config, { namespace, to, signal, isInstalled: true }, sources);
  await using _metrics = metrics_address ? serveMetrics(metrics_address, metrics) : undefined;

  const loops: Promise<void>[] = [];
  const alongside = (loop: Promise<void>): number => loops.push(loop.catch((it) => stop.abort(it)));
  try {
    // Alerts that waited from before need no cluster.
    if (!once) alongside(notifier.outbox.deliver(signal));
    await watcher.start(once);
    if (!once) alongside(notifier.keepPatrolling(liveRuns, signal));
    const routes = { ...historyRoutes(store), health, test };
    await using _server = token_file === undefined ? undefined : serveRoutes(token_file, routes);
    if (!once) on_event({ type: "watching", live: liveRuns().length });
    await watcher.finished();
    await notifier.patrol(liveRuns(), signal);
    await notifier.outbox.deliver(signal, true);
    signal.throwIfAborted();
  } finally {
    stop.abort();
    await Promise.allSettled([watcher.finished(), ...loops]);
  }
  await archive.tidy(anySignal(options.signal));
  const { problem } = archive.trouble;
  if (problem) throw new SparkOnK8SError("operation_error", problem.message);
  return health();
}

/** The runs that have not ended. One with retries is in the state of its present attempt. */
function wholeRuns(live: StoredRun[]): StoredRun[] {
  const attempts = new Map(live.flatMap((it) => it.kind === "attempt" ? [[it.run_uid, it]] : []));
  return live.filter(({ kind, diagnosis }) => kind !== "attempt" && !diagnosis).map((run) => {
    const attempt = attempts.get(run.run_uid);
    if (!attempt || attempt.diagnosis) return run;
    const { status, reason, started_at } = attempt.summary;
    return { ...run, summary: { ...run.summary, status, reason, started_at } };
  });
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
