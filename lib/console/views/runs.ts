// The list of runs.
import {
  filterRuns,
  OptionError,
  RUN_STATUSES,
  type RunList,
  type RunStatus,
  type WatchedRun,
} from "../../api/mod.ts";
import { parseStatuses, parseTime } from "../../display/filters.ts";
import { historyName } from "../../display/trends.ts";
import { duration } from "../../support/amounts.ts";
import { layout } from "./layout.ts";
import {
  ago,
  chip,
  clockTime,
  type Column,
  type Content,
  count,
  empty,
  failure,
  type Html,
  html,
  loading,
  longName,
  pairs,
  region,
  runBadge,
  table,
} from "./parts.ts";
import { commandFor, queryWith, runPath, type Site } from "./site.ts";

const PAGE_SIZE = 100;
const FIELDS = {
  name: ["Job", "any"],
  since: ["Since", "12h, a date"],
  selector: ["Labels", "team=data"],
};

export function runsPage(site: Site, query: URLSearchParams): Html {
  const search = query.get("q");
  const chosen = parseStatuses(query.getAll("status"));
  const statuses = RUN_STATUSES.map((status) =>
    html`
      <label class="toggle">
        <input type="checkbox" name="status" value="${status.toLowerCase()}"
          ${chosen.includes(status) && "checked"}>
        ${status} ${statusCount(status)}
      </label>
    `
  );
  const fields = Object.entries(FIELDS).map(([name, [label, hint]]) =>
    html`
      <label class="field">${label}
        <input name="${name}" value="${query.get(name)}" placeholder="${hint}" spellcheck="false">
      </label>
    `
  );
  return layout(
    site,
    { title: "Runs", section: "runs", live: `${site.base}/` },
    html`
      ${region("concerns")}
      <h1>Runs</h1>
      <form class="filters" role="search" autocomplete="off">
        <label class="field grows">Search
          <input type="search" name="q" value="${search}"
            placeholder="Run, key, param, label or cause" aria-keyshortcuts="/">
        </label>
        ${fields}
        <fieldset aria-label="Status">${statuses}</fieldset>
      </form>
      ${region("content", loading("the runs"))}
    `,
  );
}

function statusCount(status: RunStatus, runs?: readonly WatchedRun[]): Html {
  const total = runs && count(runs.filter((run) => run.status === status).length);
  return html`<span class="muted" id="count-${status}">${total}</span>`;
}

export function runsView(
  site: Site,
  { runs: all, history }: RunList,
  query: URLSearchParams,
): Html[] {
  try {
    const ofAnyStatus = select(all, query);
    const runs = filterRuns(ofAnyStatus, { status: parseStatuses(query.getAll("status")) });
    const content = runs.length > 0 ? runList(site, runs.reverse(), query) : noRuns(site, all);
    const cut = history?.cut_at && html`
      <p class="muted cut">
        Of the stored runs that ended before ${clockTime(
          history.cut_at,
        )}, only the last day's failures are here. For more, open a job's history from <a href="${site
          .base}/usage">Usage</a>.
      </p>
    `;
    const counts = RUN_STATUSES.map((it) => statusCount(it, ofAnyStatus));
    return [...counts, region("content", [content, cut])];
  } catch (error) {
    if (!(error instanceof OptionError)) throw error;
    const message = error.describe((name) => FIELDS[name as keyof typeof FIELDS]?.[0] ?? "Status");
    return [region("content", failure("Check the filters", message))];
  }
}

function select(runs: readonly WatchedRun[], query: URLSearchParams): WatchedRun[] {
  const [name, since, selector, search] = ["name", "since", "selector", "q"]
    .map((key) => query.get(key)?.trim() || undefined);
  const filtered = filterRuns(runs, { name, selector, since: timeIn(since) });
  const words = search?.toLowerCase().split(/\s+/);
  return !words ? filtered : filtered.filter((run) => {
    const text = searchableText(run);
    return words.every((word) => text.includes(word));
  });
}

export function timeIn(text?: string): number | Date | undefined {
  try {
    return text === undefined ? undefined : parseTime(text);
  } catch (error) {
    throw new OptionError((name) => `${name("since")}: ${(error as Error).message}`);
  }
}

function serverText({ server_of }: WatchedRun): string {
  return server_of === null ? "" : `Spark Connect server of ${server_of}`;
}

function searchableText(run: WatchedRun): string {
  const { namespace, app_id, job, status, reason, key, cause, cause_message } = run;
  const fields = [namespace, app_id, job, status, reason, key, cause, cause_message];
  // Every run has Spark's labels and ours, so a search for their words would match every run.
  const own = Object.entries({ ...run.labels, ...run.params })
    .filter(([name]) => !/^spark-|kubernetes\.io\//.test(name))
    .map((pair) => pair.join("="));
  return [...fields, serverText(run), ...own].join("\n").toLowerCase();
}

function noRuns(site: Site, all: readonly WatchedRun[]): Html {
  const { base, namespace } = site;
  return all.length > 0
    ? empty(
      "No run matches",
      html`<a href="${base}/">Clear the filters</a> to see ${count(all.length, "run")}.`,
    )
    : empty(
      `No runs in ${namespace ?? "any namespace"} yet`,
      html`Start one with <code>${
        commandFor(site, "job submit job.yaml")
      }</code>, and it appears here.`,
    );
}

function runList(site: Site, runs: readonly WatchedRun[], query: URLSearchParams): Html {
  const pages = Math.ceil(runs.length / PAGE_SIZE);
  const page = Math.min(pages, Math.max(1, Math.floor(Number(query.get("page"))) || 1));
  const first = (page - 1) * PAGE_SIZE;
  const shown = runs.slice(first, first + PAGE_SIZE);
  const turn = (title: string, to: number): Content =>
    to >= 1 && to <= pages &&
    html`<a class="button" href="${queryWith(query, { page: to })}">${title}</a>`;
  const range = pages > 1 && `${count(first + 1)}–${count(first + shown.length)} of `;
  return html`
    <div class="card runs">${runTable(site, shown, site.namespace === null)}</div>
    <nav class="pager" aria-label="Pages">
      <span class="muted">${range}${count(runs.length, "run")}</span>
      ${turn("Newer", page - 1)} ${turn("Older", page + 1)}
    </nav>
  `;
}

export function runTable(site: Site, runs: readonly WatchedRun[], withNamespace = false): Html {
  const columns: (Column<WatchedRun> | false)[] = [
    { title: "Status", class: "status", cell: runBadge },
    withNamespace && { title: "Namespace", cell: ({ namespace }) => longName(namespace) },
    { title: "Run", class: "name", cell: (run) => runName(site, run) },
    { title: "Details", class: "wide", cell: (run) => details(site, run) },
    {
      title: "Duration",
      class: "number",
      cell: ({ duration_seconds }) => duration_seconds !== null && duration(duration_seconds),
    },
    { title: "Created", class: "number", cell: ({ created_at }) => ago(created_at) },
  ];
  return table(columns, runs, ({ driver_uid }) => driver_uid);
}

function runName(site: Site, run: WatchedRun): Html {
  const { app_id, job } = run;
  const [prefix, rest] = app_id.startsWith(job) ? [job, app_id.slice(job.length)] : [app_id, ""];
  return html`<a class="long" href="${runPath(site, run)}"><b>${prefix}</b>${rest}</a>`;
}

function details(site: Site, run: WatchedRun): Html {
  const { namespace, cause, cause_message, made_good_by: app_id, attempt, key, has_pod } = run;
  const notes = [
    serverText(run),
    key === null ? pairs(run.params) : chip(key),
    attempt !== null && (attempt > 1 || cause) &&
    (run.attempt_of ? `Attempt ${attempt}` : `Run ${attempt} of its key`),
    app_id &&
    html`<a href="${runPath(site, { namespace, app_id })}">A later attempt or rerun succeeded</a>`,
    run.reason === "WaitingToRetry"
      ? "Another attempt will start"
      : run.from_history
      ? `From ${historyName(run.from_history)}`
      : !has_pod && run.reason !== "PodGone" && "No pod",
  ].filter(Boolean).map((note) => html`<span>${note}</span>`);
  return html`${cause && html`<p class="cause" title="${cause}">${cause_message}</p>`}${
    notes.length > 0 && html`<p class="notes">${notes}</p>`
  }`;
}
