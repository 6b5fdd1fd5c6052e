// One run: its head, and what the overview shows above the log.
import type {
  Executor,
  Finding,
  RunDetails,
  RunList,
  RunSelector,
  RunSummary,
  StopAction,
  Stopped,
  WatchedRun,
} from "../../api/mod.ts";
import { driverObject, timeBetween } from "../../display/format.ts";
import { historyName } from "../../display/trends.ts";
import { layout, tab } from "./layout.ts";
import { logPanel } from "./log.ts";
import {
  badge,
  byNumericId,
  card,
  chip,
  clockTime,
  confirmation,
  type Content,
  facts,
  failure,
  type Html,
  html,
  loading,
  longName,
  muted,
  pairs,
  prose,
  region,
  runBadge,
  table,
} from "./parts.ts";
import { runTable } from "./runs.ts";
import { historyPath, jobPath, needsCommand, runPath, type Site } from "./site.ts";

const MAX_ROWS = 200;

/** A run's overview if the `query` of its log is given, and otherwise its report. */
export function runPage(site: Site, run: RunSelector, query?: URLSearchParams): Html {
  const [overview, report] = [runPath(site, run), runPath(site, run, "/report")];
  return layout(
    site,
    { title: run.app_id, section: "runs", live: query ? overview : report },
    html`
      ${runHead(site, run)}
      <p id="notice" role="status"></p>
      <nav class="tabs" aria-label="Views of the run">
        ${tab("Overview", overview, Boolean(query))} ${tab("Report", report, !query)}
        ${!query && html`<a class="aside" href="${report}.html">Download as one file</a>`}
      </nav>
      ${region("content", loading(query ? "this run" : "the report"))}
      ${query && logPanel(site, run, query)}
    `,
  );
}

export function runHead(
  site: Site,
  run: RunSelector,
  details?: RunDetails,
  listed?: WatchedRun,
  list?: RunList,
): Html {
  const later = details && successorOf(details, list?.runs ?? []);
  const trend = listed && list?.history &&
    html`<a class="button" href="${
      historyPath(site, { ...run, name: listed.job })
    }">Job history</a>`;
  // A key record may be left to delete.
  const isKept = details && (!details.from_history || Boolean(listed?.key));
  const head = html`
    <div class="head">
      <div>
        <p class="muted">${run.namespace}${listed && html`
          / <a href="${jobPath(site, listed.job)}">${listed.job}</a>
        `}</p>
        <h1>${details?.app_id ?? run.app_id}</h1>
      </div>
      <span id="state">${details && runBadge(details)}</span>
      <div class="actions">${trend}${isKept && actions(site, details, later ?? details)}</div>
    </div>
    ${details?.from_history && html`
      <p class="note" id="source">Its pod is gone. This is from ${historyName(
        details.from_history,
      )}.</p>
    `}
    ${details && retryNote(site, details, later)}
  `;
  return region("head", head);
}

/** What followed a failed attempt: the run's latest attempt, or the run while it waits to retry. */
function successorOf(run: RunDetails, runs: readonly WatchedRun[]): WatchedRun | undefined {
  const latest = runs.findLast(({ namespace, attempt_of, app_id }) =>
    namespace === run.namespace && (attempt_of ?? app_id) === run.attempt_of
  );
  return run.status === "Failed" && latest?.app_id !== run.app_id ? latest : undefined;
}

function retryNote(site: Site, run: RunDetails, later?: WatchedRun): Content {
  const note = later
    ? html`This is one attempt. <a href="${
      runPath(site, { ...run, app_id: later.attempt_of ?? later.app_id })
    }">The whole run</a> is ${runBadge(later)}`
    : run.reason === "WaitingToRetry" &&
      "The cause and the log below are those of an attempt that failed. Another will start.";
  return note && html`<p class="note" id="retry">${note}</p>`;
}

/** What a kill does depends on how far the run has come. */
function killEffect({ status, reason }: RunSummary): string {
  if (reason === "WaitingToRetry") return "The pods and logs of its attempts are kept.";
  return status === "Running"
    ? "The driver is stopped gracefully. Its pod and log are kept, unless a quota refuses that."
    : "The driver has not started. If it has no node, or still waits for an image or a volume, " +
      "its pod is deleted, and its diagnosis is lost.";
}

/** A kill acts on the whole run, so it goes by `current`, which may be a later attempt. */
function actions(site: Site, run: RunDetails, current: RunSummary): Content {
  // With the UID, a later run that has taken the same ID is never stopped by mistake.
  const path = (action: string): string => runPath(site, run, `/${action}?uid=${run.driver_uid}`);
  const withRetries = run.attempt_of ?? run.attempts;
  const ask = (verb: string, effect: string, next?: string): Html =>
    confirmation({
      id: verb,
      verb,
      noun: "run",
      name: run.app_id,
      effect: effect +
        (withRetries ? " This applies to all of its attempts, and no other will start." : ""),
      path: path(verb.toLowerCase()),
      next,
    });
  const isLive = current.status === "Running" || current.status === "Pending";
  return [
    run.status === "Running" &&
    html`<a class="button" href="${path("ui")}" target="_blank" rel="noreferrer">Spark UI</a>`,
    isLive && ask("Kill", killEffect(current)),
    ask(
      "Delete",
      "Its pods, logs and metrics are removed for good, and its run key is freed.",
      `${site.base}/`,
    ),
  ];
}

const STOPS: Record<StopAction, string> = {
  killed: "The run was asked to stop. Its pod and log are kept",
  sidecars_killed: "The run had ended. Its sidecars were asked to stop",
  deleted: "The driver pod was deleted",
  none: "The run had already ended",
};

export function describeStop(site: Site, { action, run, restarted_by: name }: Stopped): string {
  if (name === undefined) return `${STOPS[action]}.`;
  const advice = { action: "undeploy", namespace: run.namespace, name } as const;
  return site.withAdvice(`${STOPS[action]}. Job ${name} will start another driver`, advice);
}

interface Overview {
  details: RunDetails;
  listed?: WatchedRun;
  /** Absent until the diagnosis has arrived. */
  findings?: Finding[];
  diagnosisError?: string;
  /** All listed runs, which include this run's other attempts. */
  runs: readonly WatchedRun[];
}

export function runOverview(
  site: Site,
  { details, listed, findings, diagnosisError, runs }: Overview,
): Html {
  const diagnosis = findings?.map((it) => finding(site, it)) ??
    (details.status === "Failed" &&
      (diagnosisError
        ? failure("Cannot diagnose this run", diagnosisError)
        : loading("the diagnosis")));
  const related = listed ? runs.filter((run) => isSameWork(run, listed)) : [];
  return html`
    ${region("diagnosis", diagnosis)}
    ${summary(details, listed)}
    ${related.length > 1 &&
      html`<div class="runs">${
        card(
          listed?.key ? "Runs of this key" : "Attempts",
          runTable(site, related.slice(-MAX_ROWS).reverse()),
        )
      }</div>`}
    ${details.executors.length > 0 && executors(details.executors)}
  `;
}

function isSameWork(run: WatchedRun, { namespace, attempt_of, job, key }: WatchedRun): boolean {
  if (run.namespace !== namespace) return false;
  return key === null
    ? attempt_of !== undefined && (run.attempt_of ?? run.app_id) === attempt_of
    : run.job === job && run.key === key;
}

function finding(
  site: Site,
  { severity, cause, origin, message, suggestion, advice, log_tail, exception }: Finding,
): Html {
  return html`
    <section class="card finding ${severity}">
      <p class="muted">${severity === "error" ? "Cause" : "Warning"} in the ${origin} ${chip(
        cause,
      )}</p>
      <h2>${message}</h2>
      ${exception && html`<p>The exception says: <code>${exception.message}</code></p>`}
      <p>${prose(site.withAdvice(suggestion, needsCommand(advice) ? advice : null))}</p>
      ${log_tail.length > 0 && html`<pre>${log_tail.join("\n")}</pre>`}
    </section>
  `;
}

function summary(run: RunDetails, listed?: WatchedRun): Html {
  const { started_at, finished_at, status } = run;
  const all = facts({
    Created: clockTime(run.created_at),
    Ended: finished_at && clockTime(finished_at),
    Duration: started_at && (finished_at || status === "Running") &&
      timeBetween(started_at, finished_at),
    "Exit code": run.exit_code,
    Executors: status === "Running" && (run.executors.length || "None"),
    "Spark Connect server of": listed?.server_of,
    "Run key": listed?.key,
    "Due at": run.scheduled_time && clockTime(run.scheduled_time),
    Params: pairs(run.params ?? listed?.params),
    ...listed?.has_pod === false ? { Driver: "No pod" } : Object.fromEntries([driverObject(run)]),
  });
  const labels = listed && html`
    <details>
      <summary>Labels</summary>
      <p>${pairs(listed.labels)}</p>
    </details>
  `;
  return html`<section class="card padded" id="summary" aria-label="Summary">${all}${labels}</section>`;
}

function executors(all: readonly Executor[]): Html {
  const shown = all.toSorted(byNumericId).slice(0, MAX_ROWS);
  const rows = table<Executor>([
    { title: "ID", cell: ({ id }) => id },
    { title: "State", cell: ({ phase, reason }) => badge(phase, reason) },
    { title: "Pod", class: "wide", cell: ({ name }) => name },
    { title: "Node", cell: ({ node }) => node && longName(node) },
    {
      title: "Log",
      class: "number",
      cell: ({ id }) =>
        html`<a href="?executor=${
          encodeURIComponent(id)
        }#log" aria-label="Log of executor ${id}">Show</a>`,
    },
  ], shown);
  const total = muted([all.length > MAX_ROWS && `the first ${MAX_ROWS} of `, all.length]);
  return html`<div id="executors">${card("Executors", rows, total)}</div>`;
}
