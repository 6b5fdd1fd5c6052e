// One job's past runs.
import type { JobHistory, PastRun } from "../../api/mod.ts";
import { describeSlowdown, ESTIMATE_NOTE, historyName } from "../../display/trends.ts";
import { duration, figure, formatBytes } from "../../support/amounts.ts";
import { legend, TIME_UNITS } from "../report/axis.ts";
import { type Bar, barChart } from "../report/bar-chart.ts";
import { layout } from "../views/layout.ts";
import {
  ago,
  amountColumns,
  card,
  chip,
  clockTime,
  type Content,
  count,
  dayOf,
  empty,
  type Html,
  html,
  loading,
  muted,
  region,
  runBadge,
  table,
} from "../views/parts.ts";
import { historyPath, jobPath, type JobPlace, runPath, type Site } from "../views/site.ts";

const BYTE_UNITS = ["TiB", "GiB", "MiB", "KiB", "B"]
  .map((unit, index) => [unit, 1024 ** (4 - index)] as const);

export function jobHistoryPage(site: Site, job: JobPlace): Html {
  const page = { title: job.name, section: "jobs", live: historyPath(site, job) } as const;
  return layout(site, page, [
    html`
      <div class="head">
        <div>
          <p class="muted">${job.namespace}</p>
          <h1>${job.name}</h1>
        </div>
        <div class="actions"><a class="button" href="${jobPath(site, job.name)}">Live runs</a></div>
      </div>
    `,
    region("content", loading("the job's history")),
  ]);
}

export function jobHistoryView(site: Site, history: JobHistory): Html {
  const { runs, slowdowns, is_cut } = history;
  const source = historyName(history.from_history);
  if (runs.length === 0) return empty("No past runs", `No run of this job is in ${source} yet.`);
  const notes = slowdowns.map((slowdown) =>
    html`
      <p class="note">
        <b>The job got slower at <a href="${runPath(site, slowdown.run)}">${slowdown.run
          .app_id}</a>.</b>
        ${describeSlowdown(slowdown)}.
      </p>
    `
  );
  const extent = muted(`${is_cut ? "the latest " : ""}${count(runs.length)}, from ${source}`);
  return html`
    ${notes} ${charts(site, history)}
    <div class="runs">${card("Runs", runTable(site, runs.toReversed()), extent)}</div>
    ${runs.some(({ is_estimate }) => is_estimate) && html`<p class="muted">${ESTIMATE_NOTE}</p>`}
  `;
}

function charts(site: Site, { runs, slowdowns }: JobHistory): Html {
  const slowerFrom = runs.findIndex((run) => run.driver_uid === slowdowns.at(-1)?.run.driver_uid);
  const barsOf = (
    valueOf: (run: PastRun) => number | null,
    format: (value: number) => string,
    isSlower = (_index: number): boolean => false,
  ): Bar[] =>
    runs.map((run, index) => ({
      value: valueOf(run) ?? 0,
      color: run.status !== "Succeeded" ? "color-failed" : isSlower(index) ? "color-1" : "used",
      title: `${format(valueOf(run) ?? 0)}, ${run.status}, ${clockTime(run.created_at)}`,
      day: dayOf(run.created_at),
      href: runPath(site, run),
      mark: run.is_first_of_deploy && "deploy",
    }));
  const isPriced = runs.some(({ cost }) => cost !== null);
  const spent = isPriced ? "Cost" : "Core-hours";
  const durations = barChart({
    label: "The duration of each run",
    units: TIME_UNITS.map(([unit, ms]) => [unit, ms / 1000]),
    bars: barsOf(
      (run) => run.duration_seconds,
      duration,
      (at) => slowerFrom >= 0 && at >= slowerFrom,
    ),
  });
  const inputs = runs.some(({ input_bytes }) => input_bytes) && barChart({
    label: "The input of each run",
    units: BYTE_UNITS,
    bars: barsOf((run) => run.input_bytes, formatBytes),
  });
  const costs = barChart({
    label: `${spent} of each run`,
    bars: barsOf((run) => isPriced ? run.cost : run.core_hours, figure),
  });
  const colors = legend([
    ["used", "Succeeded"],
    ["color-1", "Since it got slower"],
    ["color-failed", "Did not succeed"],
    ["deploy", "Deploy"],
  ]);
  return html`
    ${card("Duration", durations, colors)}
    <div class="side-by-side">${inputs && card("Input", inputs)} ${card(spent, costs)}</div>
  `;
}

function runTable(site: Site, runs: readonly PastRun[]): Html {
  const details = ({ cause, attempts, is_first_of_deploy, origin }: PastRun): Content => [
    cause && chip(cause),
    attempts > 1 && ` ${attempts} attempts`,
    is_first_of_deploy && [" New deploy ", origin?.commit && chip(origin.commit.slice(0, 7))],
  ];
  return table<PastRun>([
    { title: "Status", class: "status", cell: runBadge },
    {
      title: "Run",
      class: "name",
      cell: (run) => html`<a class="long" href="${runPath(site, run)}"><b>${run.app_id}</b></a>`,
    },
    { title: "Details", class: "wide", cell: details },
    {
      title: "Duration",
      class: "number",
      cell: ({ duration_seconds }) => duration_seconds !== null && duration(duration_seconds),
    },
    {
      title: "Input",
      class: "number",
      cell: ({ input_bytes }) => input_bytes !== null && formatBytes(input_bytes),
    },
    ...amountColumns(),
    { title: "Created", class: "number", cell: ({ created_at }) => ago(created_at) },
  ], runs);
}
