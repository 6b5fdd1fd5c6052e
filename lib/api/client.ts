import type { Tuning, UsageReport } from "../analysis/types.ts";
import type { Concern } from "../deploy/concerns.ts";
import { namespaceOfFolder } from "../history/folder-namespace.ts";
import { defaultOf } from "../job/environment.ts";
import { cleanName } from "../job/run-identity.ts";
import type { SubmitSettings } from "../job/setting-types.ts";
import { DEFAULT_NAMESPACE } from "../job/settings.ts";
import type { CallOptions } from "../kube/requests.ts";
import type { AlertTest } from "../monitor/alerts/types.ts";
import type { InstallOptions, InstallReport, UninstallOptions } from "../monitor/install/types.ts";
import type {
  AlertTestOptions,
  Backup,
  MonitorHealth,
  MonitorOptions,
  MonitorStatus,
} from "../monitor/types.ts";
import type { Fit } from "../namespace/fit/types.ts";
import { type NamespaceSetup, setupObjects } from "../namespace/objects.ts";
import type { NameKind } from "../namespace/names.ts";
import type {
  DeployedJob,
  DeployOptions,
  DeployReport,
  JobRunReport,
  PauseOptions,
  PauseReport,
  RunJobOptions,
  RunMissedOptions,
} from "../deploy/types.ts";
import type { DiagnoseOptions, Diagnosis } from "../diagnose/diagnose.ts";
import type { RunEvent } from "../runs/events.ts";
import type { Lookup } from "../model/lookup.ts";
import type { RunFilter } from "../runs/list/filter.ts";
import type { ListedRun, ListLimits } from "../runs/list/list.ts";
import type { PruneOptions, PruneReport } from "../runs/stop/prune.ts";
import type { DeleteOptions, Stopped } from "../runs/stop/stop.ts";
import type { ForwardedUi, UiOptions } from "../runs/inspect/ui.ts";
import type { RunList } from "../runs/list/watch.ts";
import type { JobHistory, JobHistoryOptions, Usage, UsageOptions } from "../runs/trends/types.ts";
import { readReceipt } from "../runs/receipt.ts";
import type {
  ConnectServer,
  ServerName,
  ServerOptions,
  ServerRequest,
  ServerTunnel,
  StoppedServer,
  TunnelOptions,
} from "../connect/types.ts";
import type { SubmitOptions, SubmitReport } from "../runs/create/types.ts";
import type { Run, RunDetails } from "../model/types.ts";
import type { LogOptions } from "../runs/logs/logs.ts";
import type { RunReport, WaitOptions } from "../runs/wait/types.ts";
import { asRunError } from "../support/abort.ts";
import type { Advice } from "../support/errors.ts";
import { REPORT_RULES, TUNE_RULES } from "./analysis.ts";
import type { ReportOptions, TuneOptions } from "./analyze.ts";
import { type BatchOptions, type JobResult, submitBatch } from "./batch.ts";
import type { BuildAllOptions, JobImage } from "./build.ts";
import type {
  DoctorReport,
  ListOptions,
  NamespaceOptions,
  RunReference,
  SetupOptions,
  SetupReport,
} from "./client-types.ts";
import { type ClientOptions, Connections } from "./connections.ts";
import type { DeployAllOptions, DeployAllReport } from "./deploy.ts";
import { OptionError, orThrow } from "./errors.ts";
import { eventsOf, HandlerGuard } from "./events.ts";
import { Images } from "./images.ts";
import { JOB_HISTORY, LIMIT, USAGE } from "./history-rules.ts";
import { contentsOf, JobSpec } from "./job-spec.ts";
import type { MonitorCalls } from "./monitor.ts";
import { checkArgument, checkOptions, isObject } from "./option-check.ts";
import * as rule from "./option-rules.ts";
import { serverJobOf, ServerSpec } from "./server-spec.ts";
import { submitOne } from "./submit.ts";

const LIST_RULES = { ...rule.CALL, namespace: rule.TEXT, all_namespaces: rule.BOOLEAN };
const NAMESPACE_RULES = { ...rule.CALL, namespace: rule.TEXT, service_account: rule.TEXT };

/**
 * Submits Spark applications, and looks after their runs.
 *
 * @example
 * ```ts
 * import { SparkOnK8S } from "@spark-on-k8s/spark-on-k8s";
 *
 * using spark = new SparkOnK8S({ namespace: "spark" });
 * const { run } = await spark.submit({
 *   image: "spark:4.1.2",
 *   app_path: "local:///opt/spark/examples/src/main/python/pi.py",
 * });
 * for await (const event of spark.watch(run!, { logs: true })) {
 *   if (event.type === "log") await Deno.stdout.write(event.bytes);
 * }
 * ```
 */
export class SparkOnK8S implements Disposable {
  readonly #options: ClientOptions;
  readonly #connections: Connections;
  #folderNamespace?: string;

  /** Connects on first use. */
  constructor(options: ClientOptions = {}) {
    checkOptions(options, {
      config_file: rule.NOT_EMPTY,
      context: rule.NOT_EMPTY,
      in_cluster: rule.BOOLEAN,
      namespace: rule.TEXT,
      env: rule.FUNCTION,
      use_defaults: rule.BOOLEAN,
      on_warning: rule.FUNCTION,
      on_named: rule.FUNCTION,
      history: rule.NOT_EMPTY,
      on_recalled: rule.FUNCTION,
    });
    this.#options = options;
    this.#connections = new Connections(options);
  }

  /** The namespace for runs and jobs that do not name one. */
  get namespace(): string {
    const { namespace = defaultOf("namespace", this.#connections.defaults), history } =
      this.#options;
    if (namespace !== undefined || history === undefined) return namespace ?? DEFAULT_NAMESPACE;
    return this.#folderNamespace ??= namespaceOfFolder(history) ?? DEFAULT_NAMESPACE;
  }

  /**
   * Creates a run and, if `app_waiter` says so, waits. Throws unless all went well. A job's own
   * `kubernetes` section counts only where the client's options name no cluster.
   */
  async submit(job: JobSpec | SubmitSettings, options: SubmitOptions = {}): Promise<SubmitReport> {
    checkArgument("job", job, rule.OBJECT);
    checkOptions(options, rule.SUBMIT);
    const sources = [{ settings: { namespace: this.#options.namespace } }, { settings: job }];
    const spec = job instanceof JobSpec
      ? job
      : JobSpec.fromSettings(sources, { env: this.#connections.defaults });
    return await submitOne(contentsOf(spec), options, this.#connections);
  }

  /**
   * Checks every job, job file and folder, and then submits them all. One failed run does not stop the
   * others, except with `stop_on_failure`. Throws a `BatchError` unless all went well.
   */
  async submitAll(
    jobs: readonly (JobSpec | string)[],
    options: BatchOptions = {},
  ): Promise<JobResult[]> {
    checkArgument("jobs", jobs, rule.SOURCES);
    const limits = {
      concurrency: rule.COUNT,
      max_running: rule.COUNT,
      stop_on_failure: rule.BOOLEAN,
    };
    checkOptions(options, { ...rule.SUBMIT, ...rule.LOAD, ...limits });
    return await submitBatch(jobs, options, this.#connections);
  }

  /**
   * Builds the image of each job with `build`, unless its repository already has it. Jobs in a folder
   * that have no `build` are passed over. The cluster is contacted only if a build needs it.
   */
  async build(
    jobs: readonly (JobSpec | string)[],
    options: BuildAllOptions = {},
  ): Promise<JobImage[]> {
    checkArgument("jobs", jobs, rule.SOURCES);
    checkOptions(options, { ...rule.CALL, ...rule.JOB, on_event: rule.FUNCTION });
    return await (await import("./build.ts")).buildAll(jobs, options, this.#connections);
  }

  /**
   * Creates or updates a job with `schedule` or `restart: always`. It is safe to repeat, and leaves
   * an unchanged job alone.
   */
  async deploy(job: JobSpec, options: DeployOptions = {}): Promise<DeployReport> {
    checkOptions(options, rule.DEPLOY);
    return await (await import("./deploy-one.ts")).deployOne(job, options, this.#connections);
  }

  /**
   * Checks the jobs in files and folders, and then deploys those with `schedule` or `restart: always`.
   * If a folder no longer deploys a job that came from it, the call changes nothing and throws a
   * `DeployAllError`, unless it has `prune` or `keep`. Finding such stale jobs needs permission to
   * run `git`. One failed deploy does not stop the others.
   */
  async deployAll(
    paths: readonly string[],
    options: DeployAllOptions = {},
  ): Promise<DeployAllReport> {
    checkArgument("paths", paths, rule.PATHS);
    checkOptions(options, { ...rule.DEPLOY, ...rule.JOB, prune: rule.BOOLEAN, keep: rule.BOOLEAN });
    if (options.prune && options.keep) {
      throw new OptionError((name) =>
        `${name("prune")} and ${name("keep")} cannot be used together`
      );
    }
    const { deployAll } = await import("./deploy-all.ts");
    return await deployAll(paths, options, this.#connections)
      .catch((error: unknown) => Promise.reject(asRunError(error, options.signal)));
  }

  /** Removes a deployed job, given as itself or by its name, and stops its runs. */
  async undeploy(job: JobSpec | string, options: CallOptions = {}): Promise<void> {
    checkOptions(options, rule.CALL);
    const own = typeof job === "string" ? undefined : contentsOf(job).job;
    const { namespace, name } = typeof job === "string"
      ? { namespace: this.namespace, name: job }
      : { namespace: job.namespace, name: cleanName(job.name) };
    await this.#connections.call(
      options,
      (it, api) => it.undeployJob(api, { namespace, name }, options),
      own,
    );
  }

  /**
   * Runs the deployed version of a scheduled job, now or for a past time. It obeys the job's
   * `concurrency`, and a time runs once however many ask for it. Throws unless all went well.
   */
  async run(name: string, options: RunJobOptions = {}): Promise<JobRunReport> {
    checkOptions(options, {
      ...rule.WAIT,
      namespace: rule.TEXT,
      at: rule.TEXT,
      rerun: rule.BOOLEAN,
      wait: rule.BOOLEAN,
    });
    const [place, guard] = [this.#place(name, options), new HandlerGuard(options)];
    const report = await this.#connections.call(
      options,
      (it, api, histories) => it.runJob(api, place, { ...guard.options, histories }),
    );
    return orThrow(await guard.settle(report));
  }

  /**
   * Runs the times that a scheduled job has missed, one after another, and yields each run as it
   * ends. It throws after the last one unless all succeeded. `timeout` is for each run.
   */
  runMissed(name: string, options: RunMissedOptions = {}): AsyncIterable<JobRunReport> {
    checkOptions(options, { ...rule.WAIT, namespace: rule.TEXT });
    const [place, guarded] = [this.#place(name, options), new HandlerGuard(options).options];
    return this.#connections.stream(
      guarded,
      (it, api, histories) => it.runMissed(api, place, { ...guarded, histories }),
    );
  }

  /** Starts no further run until `resume`, even after a deploy, and stops an always-on driver. */
  pause(name: string, options: PauseOptions = {}): Promise<PauseReport> {
    return this.#setPaused(name, true, options);
  }

  /** Ends a pause. The times of the pause count as missed, and none of them starts by itself. */
  resume(name: string, options: PauseOptions = {}): Promise<PauseReport> {
    return this.#setPaused(name, false, options);
  }

  /** The deployed jobs, each with its last outcome and its next time. */
  async listDeployed(options: ListOptions = {}): Promise<DeployedJob[]> {
    checkOptions(options, LIST_RULES);
    return await this.#connections.call(
      options,
      (it, api, histories) =>
        it.listDeployedJobs(api, this.#scope(options), { ...options, histories }),
    );
  }

  /** Only names, in order, for completing a word. What the caller may not list is left out. */
  async listNames(kind: NameKind, options: CallOptions = {}): Promise<string[]> {
    checkArgument("kind", kind, rule.oneOf("jobs", "runs", "namespaces"));
    checkOptions(options, rule.CALL);
    return await this.#connections.call(
      options,
      (it, api) => it.listNames(api, kind, this.namespace, options),
    );
  }

  /** For an empty listing, suggests the context's namespace if it is not the one searched. */
  async adviseNamespace(options: ListOptions = {}): Promise<Advice[]> {
    checkOptions(options, LIST_RULES);
    const searched = this.#scope(options);
    return await this.#connections.call(
      options,
      (it, api) => searched ? it.adviseContextNamespace(api, searched) : [],
    );
  }

  /** How a run and its executors are doing. */
  async status(run: RunReference, options: CallOptions = {}): Promise<RunDetails> {
    checkOptions(options, rule.CALL);
    return await this.#connections.call(
      options,
      (it, api, histories) => it.runStatus(api, this.#select(run), { ...options, histories }),
    );
  }

  /** Waits until a run has an outcome, and throws unless it succeeded. Never stops the run. */
  async wait(run: RunReference, options: WaitOptions = {}): Promise<RunReport> {
    checkOptions(options, rule.WAIT);
    const guard = new HandlerGuard(options);
    const report = await this.#connections.call(
      options,
      (it, api, histories) =>
        it.waitForRun(api, this.#select(run), { ...guard.options, histories }),
    );
    return orThrow(await guard.settle(report));
  }

  /** Like `wait`, as a stream of events. The stream ends if the run succeeds, and throws otherwise. */
  watch(run: RunReference, options: Omit<WaitOptions, "on_event"> = {}): AsyncIterable<RunEvent> {
    checkOptions(options, rule.WATCH);
    return eventsOf((listening) => this.wait(run, { ...options, ...listening }), options.signal);
  }

  /** The driver's log, byte for byte. Chunks are not cut at line ends. */
  logs(run: RunReference, options: LogOptions = {}): AsyncIterable<Uint8Array> {
    checkOptions(options, rule.LOGS);
    const warn = this.#options.on_warning;
    return this.#connections.stream(
      options,
      (it, api, histories) => it.runLog(api, this.#select(run), { ...options, histories }, warn),
    );
  }

  /** What is wrong with a run, and the settings to change. */
  async diagnose(run: RunReference, options: DiagnoseOptions = {}): Promise<Diagnosis> {
    checkOptions(options, { ...rule.CALL, pod_limit: rule.COUNT, event_limit: rule.COUNT });
    return await this.#connections.call(
      options,
      (it, api, histories) => it.diagnoseRun(api, this.#select(run), { ...options, histories }),
    );
  }

  /** What a run used, and why it took as long as it did. Most of it needs `record_metrics`. */
  async report(run: RunReference, options: ReportOptions = {}): Promise<UsageReport> {
    checkOptions(options, REPORT_RULES);
    const { reportRun } = await import("./analyze-runs.ts");
    return await reportRun(this.#select(run), options, this.#connections);
  }

  /**
   * Recommends sizes for a job from these runs and any event logs or, with neither, from its latest
   * and largest runs. Runs are looked up in the job's namespace and cluster, unless the client's
   * options name others.
   */
  async tune(
    job: JobSpec,
    runs: readonly RunReference[],
    options: TuneOptions = {},
  ): Promise<Tuning> {
    checkArgument("runs", runs, rule.listOf(rule.RUN, "a list of runs"));
    checkOptions(options, TUNE_RULES);
    const namespace = this.#options.namespace ?? contentsOf(job).preview.namespace;
    const lookups = runs.map((run) => this.#select(run, namespace));
    const { tuneFromRuns } = await import("./analyze-runs.ts");
    return await tuneFromRuns(job, namespace, lookups, options, this.#connections);
  }

  /** Stops a run gracefully, and keeps its pod and log. */
  async kill(run: RunReference, options: CallOptions = {}): Promise<Stopped> {
    checkOptions(options, rule.CALL);
    return await this.#connections.call(
      options,
      (it, api) => it.killRun(api, this.#select(run), options),
    );
  }

  /** Deletes a run and all of its objects, which frees the run's key. */
  async delete(run: RunReference, options: DeleteOptions = {}): Promise<Stopped> {
    checkOptions(options, rule.DELETE);
    return await this.#connections.call(
      options,
      (it, api) => it.deleteRun(api, this.#select(run), options),
    );
  }

  /** Deletes exactly the run of a receipt, given as its file or as its `run`. */
  async cancel(receipt: string | Run, options: DeleteOptions = {}): Promise<Stopped> {
    checkArgument("receipt", receipt, rule.RUN);
    checkOptions(options, rule.DELETE);
    const run = typeof receipt === "string" ? readReceipt(receipt) : receipt;
    if (!run.driver_uid) throw new OptionError(() => "cancel needs the run's driver_uid");
    return await this.delete(run, options);
  }

  /** The runs that pass the filters, oldest first. */
  list(options: ListOptions & RunFilter & ListLimits = {}): AsyncIterable<ListedRun> {
    checkOptions(options, { ...LIST_RULES, ...rule.FILTER, limit: LIMIT, on_cut: rule.FUNCTION });
    const warn = (time: string): void =>
      this.#options.on_warning?.(`Stored runs that ended at ${time} or before are left out`);
    const { on_cut = warn } = options;
    return this.#connections.stream(
      options,
      (it, api, histories) =>
        it.listRuns(api, this.#scope(options), { ...options, on_cut, histories }),
    );
  }

  /** A job's latest runs with their duration, input and cost, and where it got slower. */
  async jobHistory(name: string, options: JobHistoryOptions = {}): Promise<JobHistory> {
    const [isName] = rule.FILTER.name;
    if (!isName(name)) throw new OptionError(() => "a job's name needs a letter or a digit");
    checkOptions(options, JOB_HISTORY);
    const { namespace = this.namespace } = options;
    const { jobHistory } = await import("../runs/trends/job-history.ts");
    return await this.#connections.readHistory(
      options,
      (it) => jobHistory(it, { namespace, name }, options),
    );
  }

  /** What runs requested and cost, by job or by label, and what tuning would save. */
  async usage(options: UsageOptions & ListOptions = {}): Promise<Usage> {
    checkOptions(options, { ...LIST_RULES, ...USAGE });
    const { sumUsage } = await import("../runs/trends/usage.ts");
    return await this.#connections.readHistory(
      options,
      (it) => sumUsage(it, this.#scope(options), options),
    );
  }

  /**
   * The jobs that someone should look at today, going by the runs from `list` or `watchRuns`, the
   * deployed jobs and the history.
   */
  async concerns(runs: readonly ListedRun[], options: ListOptions = {}): Promise<Concern[]> {
    checkArgument("runs", runs, rule.listOf(rule.OBJECT, "a list of runs"));
    checkOptions(options, LIST_RULES);
    const { findConcerns } = await import("../deploy/concerns.ts");
    return await this.#connections.call(
      options,
      (_, api, histories) =>
        findConcerns(api, this.#scope(options), runs, { ...options, histories }),
    );
  }

  /**
   * Yields all runs now and after each change. It throws if the first listing fails, and reports a
   * later outage in `lost`. A slow reader gets only the latest list.
   */
  watchRuns(options: ListOptions = {}): AsyncIterable<RunList> {
    checkOptions(options, LIST_RULES);
    return this.#connections.stream(
      options,
      (it, api, histories) => it.watchRuns(api, this.#scope(options), { ...options, histories }),
    );
  }

  /** Finds finished and abandoned runs, and deletes them only if told to. */
  async prune(options: PruneOptions & ListOptions = {}): Promise<PruneReport> {
    checkOptions(options, {
      ...LIST_RULES,
      ...rule.FILTER,
      older_than: rule.SECONDS_OR_ZERO,
      include_active: rule.BOOLEAN,
      keep_last: rule.WHOLE,
      delete: rule.BOOLEAN,
    });
    if (options.include_active && !options.older_than) {
      throw new OptionError((name) =>
        `${name("include_active")} needs a value above 0 for ${name("older_than")}`
      );
    }
    return await this.#connections.call(
      options,
      (it, api) => it.pruneRuns(api, this.#scope(options), options),
    );
  }

  /** Serves a running driver's Spark UI on loopback. */
  async forwardUi(run: RunReference, options: UiOptions = {}): Promise<ForwardedUi> {
    checkOptions(options, { ...rule.CALL, port: rule.PORT, guarded: rule.BOOLEAN });
    const { on_warning = () => {} } = this.#options;
    return await this.#connections.call(
      options,
      (it, api) => it.forwardUi(api, this.#select(run), options, on_warning),
    );
  }

  /**
   * Starts a job's Spark Connect server unless it is running, and resolves once it answers. If a new
   * server never answers, it is removed, and a `RunError` says why.
   */
  async startServer(server: ServerSpec, options: ServerOptions = {}): Promise<ConnectServer> {
    checkOptions(options, rule.SERVER);
    const guarded = new HandlerGuard(options).options;
    const served = this.#serverRequest(server, guarded);
    return await this.#connections.call(
      guarded,
      (it, api) => it.startServer(api, served, guarded),
      served.job,
    );
  }

  /** Like `startServer`, and also serves the server on a loopback port. Clients may reconnect. */
  async openServer(server: ServerSpec, options: TunnelOptions = {}): Promise<ServerTunnel> {
    checkOptions(options, { ...rule.SERVER, port: rule.PORT });
    const { on_warning = () => {} } = this.#options;
    const guarded = new HandlerGuard(options).options;
    const served = this.#serverRequest(server, guarded);
    return await this.#connections.call(
      guarded,
      (it, api) => it.openServer(api, served, guarded, on_warning),
      served.job,
    );
  }

  /** Removes a job's server, if it has one, and resolves once its objects are gone. */
  async stopServer(
    server: ServerSpec | ServerName,
    options: CallOptions = {},
  ): Promise<StoppedServer> {
    checkArgument("server", server, [
      (given) => isObject(given) && "owner" in given,
      "be a ServerSpec, or what ServerSpec.locate gives",
    ]);
    checkOptions(options, rule.CALL);
    const name = server instanceof ServerSpec ? serverJobOf(server) : server;
    return await this.#connections.call(
      options,
      (it, api) => it.stopServer(api, name, options),
      name,
    );
  }

  /** Gives a namespace what drivers need. It adds what is missing, and removes nothing. */
  async setup(options: SetupOptions = {}): Promise<SetupReport> {
    checkOptions(options, { ...NAMESPACE_RULES, submitters: rule.TEXTS, dry_run: rule.BOOLEAN });
    const { dry_run = false, submitters } = options;
    const place = this.#driversPlace(options);
    const resources = setupObjects({ ...place, submitters });
    const report = { namespace: place.namespace, dry_run, resources };
    if (dry_run) return report;
    return await this.#connections.call(options, async (it, api) => {
      const changes = await it.applySetup(api, resources, options);
      return { ...report, changes, context: api.context, server: api.server };
    });
  }

  /** Checks that a namespace is ready, or with `job` that this job could run. It leaves nothing. */
  async doctor(options: NamespaceOptions & { job?: JobSpec } = {}): Promise<DoctorReport> {
    checkOptions(options, { ...NAMESPACE_RULES, job: rule.OBJECT });
    const valid = options.job && contentsOf(options.job);
    const subject = valid ? { run: valid.preview } : this.#driversPlace(options);
    const checks = await this.#connections.call(
      options,
      (it, api) => it.doctor(api, subject, { ...options, env: this.#connections.env }),
      valid?.job,
    );
    const { namespace } = "run" in subject ? subject.run : subject;
    return { namespace, passed: checks.every(({ status }) => status !== "failed"), checks };
  }

  /** How many of a job's executors the nodes and the quota have room for. It changes nothing. */
  async fit(job: JobSpec, options: CallOptions = {}): Promise<Fit> {
    checkOptions(options, rule.CALL);
    const valid = contentsOf(job);
    return await this.#connections.call(
      options,
      (it, api) => it.fitRun(api, valid.preview, options),
      valid.job,
    );
  }

  /**
   * Watches the client's namespace, and stores each run that ends in a history. It only reads from
   * the cluster. With `once` it resolves when it has caught up, and otherwise it runs until stopped.
   */
  async runMonitor(options: MonitorOptions): Promise<MonitorHealth> {
    return await (await this.#monitor()).run(options);
  }

  /** Sends a test alert to each destination of a monitor, and says which of them took it. */
  async testAlerts(options: AlertTestOptions = {}): Promise<AlertTest[]> {
    return await (await this.#monitor()).sendTestAlerts(options);
  }

  /**
   * Puts a monitor in the client's namespace, or brings the one there up to date, and resolves once it
   * answers. It is safe to repeat.
   */
  async installMonitor(options: InstallOptions = {}): Promise<InstallReport> {
    return await (await this.#monitor()).install(options);
  }

  /** Whether the client's namespace has a monitor, and how it is doing. */
  async monitorStatus(options: CallOptions = {}): Promise<MonitorStatus> {
    return await (await this.#monitor()).status(options);
  }

  /** Copies the client's `history`, or else the installed monitor's, into a new folder. */
  async backUpHistory(folder: string, options: Pick<CallOptions, "signal"> = {}): Promise<Backup> {
    return await (await this.#monitor()).backUp(folder, options, this.#options.history);
  }

  /** Removes the monitor of the client's namespace. Its history stays, unless told otherwise. */
  async uninstallMonitor(options: UninstallOptions = {}): Promise<InstallReport> {
    return await (await this.#monitor()).uninstall(options);
  }

  /** Closes the connection, which ends every call under way. */
  [Symbol.dispose](): void {
    this.#connections[Symbol.dispose]();
  }

  async #monitor(): Promise<MonitorCalls> {
    return new (await import("./monitor.ts")).MonitorCalls(this.#connections, this.namespace);
  }

  #serverRequest(server: ServerSpec, options: ServerOptions): ServerRequest {
    const served = serverJobOf(server);
    return { ...served, built: () => new Images(this.#connections).ready(served, options) };
  }

  #driversPlace({ namespace = this.namespace, service_account }: NamespaceOptions): NamespaceSetup {
    service_account ??= defaultOf("service_account", this.#connections.defaults);
    return { namespace, service_account };
  }

  #scope({ all_namespaces, namespace = this.namespace }: ListOptions): string | null {
    return all_namespaces ? null : namespace;
  }

  async #setPaused(name: string, paused: boolean, options: PauseOptions): Promise<PauseReport> {
    checkOptions(options, { ...rule.CALL, namespace: rule.TEXT, on_event: rule.FUNCTION });
    const [place, guarded] = [this.#place(name, options), new HandlerGuard(options).options];
    return await this.#connections.call(
      guarded,
      (it, api) => it.setPaused(api, place, paused, guarded),
    );
  }

  #place(
    name: string,
    { namespace = this.namespace }: PauseOptions,
  ): { namespace: string; name: string } {
    checkArgument("name", name, rule.TEXT);
    return { namespace, name };
  }

  #select(run: RunReference, namespace?: string): Lookup {
    checkArgument("run", run, rule.RUN);
    const selector = typeof run === "string"
      ? { namespace: namespace ?? this.namespace, app_id: run }
      : run;
    return { ...selector, onNamed: this.#options.on_named };
  }
}
