import type {
  MemoryUse,
  PerformanceFinding,
  RoleUsage,
  StageReport,
  Timeline,
  UsageReport,
  Use,
} from "../../api/mod.ts";
import { formatMib } from "../../display/format.ts";
import { figure, formatBytes, formatMs, formatShare } from "../../support/amounts.ts";
import {
  card,
  chip,
  type Content,
  count,
  facts,
  type Html,
  html,
  muted,
  table,
} from "../views/parts.ts";
import { adviceCard } from "./advice.ts";
import { areaChart } from "./area-chart.ts";
import { legend, percent } from "./axis.ts";
import { stageChart, stageColor, stageName } from "./stage-chart.ts";

const MAX_STAGES = 15;

const bytes = (amount?: number): Content => amount ? formatBytes(amount) : null;

export function reportView(report: UsageReport): Html {
  const { timeline, stages, executors, tuning, notes, findings } = report;
  const summary = [headline(report), timeSplit(report)];
  const lanes = legend([["life", "Executor held"], ["color-0", "A stage, by its number"]]);
  return html`
    ${notes.map((note) => html`<p class="note">${note}</p>`)}
    <section class="card padded" aria-label="Summary">${summary}</section>
    ${executors.length > 0 && card("Stages over executors", stageChart(report), lanes)}
    ${timeline && executors.length > 0 &&
      html`<div class="side-by-side">${usageCharts(timeline)}</div>`}
    ${findings.length > 0 && card("What to improve", findings.map(finding))}
    ${tuning && (report.source !== "pods" || Object.keys(tuning.settings).length > 0) &&
      adviceCard(tuning)}
    ${stages.length > 0 && slowestStages(stages)}
    ${resources(report)}
  `;
}

function headline(
  { time, totals, executors: lives, usage: { driver, executors } }: UsageReport,
): Html {
  const heldMs = lives.reduce((sum, it) => sum + it.cores * (it.end_ms - it.start_ms), 0);
  const busyHours = (driver.core_hours.used ?? 0) + (executors.core_hours.used ?? 0);
  const { used, requested } = executors.gib_hours;
  const cost = driver.cost.requested;
  return facts({
    "Total time": formatMs(time.total_ms),
    Tasks: totals && count(totals.tasks),
    "Failed tasks": totals?.failed_tasks ? count(totals.failed_tasks) : null,
    "Cores busy": heldMs > 0 && formatShare(busyHours * 3_600_000, heldMs),
    "Executor memory used": used && requested ? formatShare(used, requested) : null,
    Read: bytes(totals?.input_bytes),
    Shuffled: bytes(totals?.shuffle_write_bytes),
    Spilled: bytes(totals?.disk_spill_bytes),
    Cost: cost !== null && figure(cost + (executors.cost.requested ?? 0)),
  }, "facts large");
}

function timeSplit(
  { time: { total_ms, starting_ms, driver_ms, tasks_ms }, scaling }: UsageReport,
): Html {
  const parts: [color: string, name: string, ms: number][] = [
    ["held", "Waiting to start", starting_ms],
    [
      "color-1",
      tasks_ms === null ? "Running" : "Driver alone",
      driver_ms ?? total_ms - starting_ms,
    ],
  ];
  if (tasks_ms !== null) parts.push(["used", "Tasks", tasks_ms]);
  let end = 0;
  const bars = parts.map(([color, , ms]) =>
    html`<rect class="${color}" x="${percent((end += ms) - ms, total_ms)}" width="${
      percent(ms, total_ms)
    }" height="10"></rect>`
  );
  const share = (ms: number): string => `${formatMs(ms)} (${formatShare(ms, total_ms)})`;
  const replays = scaling.map(({ cores, total_ms }) =>
    `${formatMs(total_ms)} on ${count(cores, "core")}`
  );
  return html`
    <svg class="split" width="100%" height="10" aria-hidden="true">${bars}</svg>
    ${legend(parts.map(([color, name, ms]) => [color, `${name} ${share(ms)}`]))}
    ${replays.length > 0 &&
      html`<p class="replay muted">A replay of its tasks takes ${replays.join(", ")}.</p>`}
  `;
}

function usageCharts(timeline: Timeline): Html[] {
  const { step_ms: stepMs, cores_held, cores_busy, memory_requested_mib, memory_used_mib } =
    timeline;
  const [unit, size] = Math.max(...memory_requested_mib) >= 2048 ? ["GiB", 1024] : ["MiB", 1];
  const [held, used] = [memory_requested_mib, memory_used_mib].map((series) =>
    series.map((mib) => mib && mib / size)
  );
  const isMeasured = used.some((value) => value !== null);
  return [
    card(
      "Cores",
      areaChart({
        label: "Cores busy against cores held",
        unit: "",
        stepMs,
        held: cores_held,
        used: cores_busy,
      }),
      legend([["used", "Busy"], ["held", "Held"]]),
    ),
    card(
      "Memory",
      areaChart({ label: "Memory used against memory requested", unit, stepMs, held, used }),
      legend([["used", isMeasured ? "Used" : "Used (not measured)"], ["held", "Requested"]]),
    ),
  ];
}

function finding({ code, evidence, remedy }: PerformanceFinding): Html {
  return html`
    <div class="remedy">
      <p>${chip(code)} <b>${evidence}</b></p>
      <p class="muted">${remedy}</p>
    </div>
  `;
}

function slowestStages(stages: readonly StageReport[]): Html {
  const slowest = stages.toSorted((left, right) => right.duration_ms - left.duration_ms)
    .slice(0, MAX_STAGES);
  const time = (ms: number | null): Content => ms !== null && formatMs(ms);
  const rows = table<StageReport>([
    {
      title: "Stage",
      cell: (it) =>
        html`<span class="swatch ${stageColor(it)}">${stageName(it)}</span> ${
          it.status !== "succeeded" && it.status
        }`,
    },
    { title: "Call site", class: "wide", cell: ({ call_site }) => call_site },
    { title: "Time", class: "number", cell: (it) => time(it.duration_ms) },
    { title: "Tasks", class: "number", cell: (it) => count(it.tasks) },
    { title: "Median task", class: "number", cell: (it) => time(it.median_task_ms) },
    { title: "Longest task", class: "number", cell: (it) => time(it.longest_task_ms) },
    { title: "Shuffled", class: "number", cell: (it) => bytes(it.shuffle_write_bytes) },
    { title: "Spilled", class: "number", cell: (it) => bytes(it.disk_spill_bytes) },
  ], slowest);
  return card("Slowest stages", rows, muted(`${slowest.length} of ${count(stages.length)}`));
}

function resources({ usage, memory }: UsageReport): Html {
  type Row = RoleUsage & MemoryUse & { role: string };
  const of = (used: number | null, all: number | null, format = figure): Content =>
    all !== null && html`${format(used)} <span class="muted">of ${format(all)}</span>`;
  const use = ({ used, requested }: Use): Content => of(used, requested);
  const rows = table<Row>([
    { title: "Role", class: "wide name", cell: ({ role }) => role },
    { title: "Core-hours", class: "number", cell: (it) => use(it.core_hours) },
    { title: "GiB-hours", class: "number", cell: (it) => use(it.gib_hours) },
    { title: "Cost", class: "number", cell: (it) => use(it.cost) },
    {
      title: "Live heap",
      class: "number",
      cell: (it) => of(it.live_heap_mib, it.heap_mib, formatMib),
    },
    {
      title: "Overhead",
      class: "number",
      cell: (it) => of(it.outside_heap_mib, it.overhead_mib, formatMib),
    },
  ], [
    { role: "Driver", ...usage.driver, ...memory.driver },
    ...memory.executor ? [{ role: "Executors", ...usage.executors, ...memory.executor }] : [],
  ]);
  return card("Resources used and requested", rows);
}
