// Prometheus' metrics. Those of runs are stored with the runs, so they go on after a restart.
import type { Notes, Table } from "../history/notes.ts";
import type { StoredRun } from "../history/stored/types.ts";
import { DEPLOYED_LABEL } from "../job/run-identity.ts";
import { isError } from "../model/finding.ts";
import { wasRetired } from "../model/outcome.ts";
import { listenError } from "../support/listen.ts";
import { REMEMBER_MS } from "./alerts/policy.ts";
import type { DestinationState } from "./alerts/types.ts";

/** Submitted jobs past this number share one label. Deployed jobs always have their own. */
const MOST_JOBS = 500;
const MOST_CAUSES = 20;
/** No job or cause can have this name. */
const OTHER = "_other";
const BUCKETS = [30, 60, 300, 900, 1800, 3600, 7200, 14_400, 43_200, Infinity];

interface JobCounts {
  succeeded: number;
  unknown: number;
  /** By cause. */
  failed: [cause: string, count: number][];
  /** Of successful runs: how many took at most each of `BUCKETS`, and all their seconds. */
  buckets: number[];
  seconds: number;
  /** In seconds since 1970. */
  lastSuccess?: number;
  lastFailure?: number;
  lastSeenMs: number;
}

/** What a scrape reads besides the counts. */
export interface Present {
  namespace: string;
  liveRuns: Iterable<StoredRun>;
  destinations: readonly DestinationState[];
  canRead: boolean;
  canWrite: boolean;
}

type Sample = [labels: Record<string, string>, value: number | undefined, suffix?: string];
type Family = [name: string, type: "counter" | "gauge" | "histogram", help: string, Sample[]];

export class Metrics {
  readonly #jobs: Table<JobCounts>;

  constructor(notes: Notes) {
    this.#jobs = notes.table("metrics/job");
  }

  runEnded(run: StoredRun): void {
    if (isServer(run)) return;
    const { status, started_at, finished_at } = run.summary;
    const job = this.#labelOf(run, this.#jobs.entries().length);
    const empty = {
      succeeded: 0,
      unknown: 0,
      failed: [],
      buckets: BUCKETS.map(() => 0),
      seconds: 0,
    };
    const counts: JobCounts = { ...empty, ...this.#jobs.get(job), lastSeenMs: Date.now() };
    const ended = Date.parse(finished_at ?? "") / 1000 || 0;
    if (status === "Failed") {
      counts.failed = withOneMore(counts.failed, run.diagnosis?.findings.find(isError)?.cause);
      counts.lastFailure = Math.max(counts.lastFailure ?? 0, ended);
    } else if (wasRetired(run.summary)) counts.succeeded++;
    else if (status === "Succeeded") {
      counts.succeeded++;
      counts.lastSuccess = Math.max(counts.lastSuccess ?? 0, ended);
      const seconds = ended - Date.parse(started_at ?? "") / 1000;
      if (seconds >= 0) {
        counts.seconds += seconds;
        counts.buckets = counts.buckets.map((count, at) => count + Number(seconds <= BUCKETS[at]));
      }
    } else counts.unknown++;
    this.#jobs.set(job, counts);
  }

  /** Drops the series of jobs that have gone. */
  forgetAllBut(deployedJobs: ReadonlySet<string>): void {
    for (const [job, { lastSeenMs }] of this.#jobs.entries()) {
      if (!deployedJobs.has(job) && Date.now() - lastSeenMs > REMEMBER_MS) this.#jobs.delete(job);
    }
  }

  /** In Prometheus' text format. */
  text(present: Present): string {
    const families = [
      ...endedRunFamilies(this.#jobs.entries()),
      ...liveRunFamilies(this.#byLabel(present.liveRuns)),
      ...monitorFamilies(present),
    ];
    return families.map((family) => write(family, present.namespace)).join("");
  }

  #labelOf({ job, labels }: StoredRun, taken: number): string {
    return taken < MOST_JOBS || DEPLOYED_LABEL in labels || this.#jobs.get(job) ? job : OTHER;
  }

  #byLabel(runs: Iterable<StoredRun>): [string, StoredRun[]][] {
    const jobs = new Map<string, StoredRun[]>(this.#jobs.entries().map(([job]) => [job, []]));
    for (const run of runs) {
      if (isServer(run)) continue;
      const job = jobs.has(run.job) ? run.job : this.#labelOf(run, jobs.size);
      jobs.getOrInsert(job, []).push(run);
    }
    return [...jobs];
  }
}

/** A Spark Connect server has its job's name, but does none of that job's work. */
function isServer({ server_of }: StoredRun): boolean {
  return server_of !== null;
}

/** Anyone who may patch a pod can give it a cause. */
function withOneMore(failed: JobCounts["failed"], cause = "cause_unknown"): JobCounts["failed"] {
  const counts = new Map(failed);
  const fits = /^[a-z][a-z\d_]{0,40}$/.test(cause) &&
    (counts.has(cause) || counts.size < MOST_CAUSES);
  const label = fits ? cause : OTHER;
  return [...counts.set(label, (counts.get(label) ?? 0) + 1)];
}

function perJob<Value>(jobs: [string, Value][], samplesOf: (value: Value) => Sample[]): Sample[] {
  return jobs.flatMap(([spark_job, value]) =>
    samplesOf(value).map(([labels, ...rest]): Sample => [{ spark_job, ...labels }, ...rest])
  );
}

function endedRunFamilies(jobs: [string, JobCounts][]): Family[] {
  const outcomes = perJob(jobs, ({ succeeded, unknown, failed }) => [
    [{ outcome: "succeeded" }, succeeded],
    [{ outcome: "unknown" }, unknown],
    ...failed.map(([cause, count]): Sample => [{ outcome: "failed", cause }, count]),
  ]);
  const durations = perJob(jobs, ({ buckets, seconds }) => [
    ...buckets.map((count, at): Sample => [{ le: number(BUCKETS[at]) }, count, "_bucket"]),
    [{}, seconds, "_sum"],
    [{}, buckets.at(-1), "_count"],
  ]);
  const [successes, failures] = (["lastSuccess", "lastFailure"] as const)
    .map((field) => perJob(jobs, (counts) => [[{}, counts[field]]]));
  return [
    ["runs_total", "counter", "Runs that have ended, after their last retry.", outcomes],
    ["run_duration_seconds", "histogram", "How long successful runs took.", durations],
    ["last_success_timestamp_seconds", "gauge", "When a run last succeeded.", successes],
    ["last_failure_timestamp_seconds", "gauge", "When a run last failed.", failures],
  ];
}

function liveRunFamilies(jobs: [string, StoredRun[]][]): Family[] {
  const running = (runs: StoredRun[]): StoredRun[] =>
    runs.filter(({ summary }) => summary.status === "Running");
  const requested = (amount: (run: StoredRun) => number): Sample[] =>
    perJob(jobs, (runs) => [[{}, running(runs).reduce((sum, run) => sum + amount(run), 0)]]);
  const states = perJob(jobs, (runs) => [
    [{ status: "running" }, running(runs).length],
    [{ status: "pending" }, runs.length - running(runs).length],
  ]);
  const cores = requested((run) => run.requested.cores);
  const bytes = requested((run) => Math.round(run.requested.gib * 2 ** 30));
  return [
    ["live_runs", "gauge", "Runs that have not ended.", states],
    ["requested_cpu_cores", "gauge", "The cores that running runs request at their start.", cores],
    ["requested_memory_bytes", "gauge", "The memory that they request at their start.", bytes],
  ];
}

function monitorFamilies({ destinations, canRead, canWrite }: Present): Family[] {
  const each = (field: "sent" | "failed" | "waiting"): Sample[] =>
    destinations.map((it) => [{ destination: it.name }, it[field]]);
  const [readable, writable] = [canRead, canWrite].map((it): Sample[] => [[{}, Number(it)]]);
  return [
    ["monitor_cluster_readable", "gauge", "Whether it can read the cluster.", readable],
    [
      "monitor_history_writable",
      "gauge",
      "Whether it can write its history.",
      writable,
    ],
    ["monitor_messages_sent_total", "counter", "Messages that a destination took.", each("sent")],
    ["monitor_send_failures_total", "counter", "Tries that a destination failed.", each("failed")],
    ["monitor_waiting_alerts", "gauge", "Alerts that are still to be sent.", each("waiting")],
  ];
}

function number(value: number): string {
  return value === Infinity ? "+Inf" : String(value);
}

/** Each label's value is a Kubernetes name or has been checked, so none needs an escape. */
function write([family, type, help, samples]: Family, spark_namespace: string): string {
  const name = `spark_on_k8s_${family}`;
  const lines = samples.flatMap(([labels, value, suffix = ""]) => {
    const pairs = Object.entries({ spark_namespace, ...labels }).map(([key, it]) =>
      `${key}="${it}"`
    );
    return value === undefined ? [] : `${name}${suffix}{${pairs.join(",")}} ${value}\n`;
  });
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join("")}`;
}

/** Serves nothing but the metrics, which need no token. */
export function serveMetrics(address: string, text: () => string): AsyncDisposable {
  const colon = address.lastIndexOf(":");
  const hostname = address.slice(0, colon).replace(/^\[|\]$/g, "");
  const port = Number(address.slice(colon + 1));
  const headers = { "content-type": "text/plain; version=0.0.4; charset=utf-8" };
  const answer = ({ url }: Request): Response =>
    URL.parse(url)?.pathname === "/metrics"
      ? new Response(text(), { headers })
      : new Response("The metrics are at /metrics\n", { status: 404 });
  try {
    return Deno.serve({ hostname, port, onListen() {} }, answer);
  } catch (cause) {
    throw listenError(port, cause);
  }
}
