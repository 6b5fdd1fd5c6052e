import type { MemoryUse, RoleUsage, UsageReport, Use } from "../../api/mod.ts";
import { formatMib } from "../../display/format.ts";
import { figure, formatBytes, formatMs, formatShare } from "../../support/amounts.ts";
import { plural, printable } from "../../support/text.ts";
import { paragraphs } from "./format.ts";
import { type Style, table } from "./style.ts";

const UNKNOWN = "unknown";
const SLOWEST = 5;
const CALL_SITE_WIDTH = 60;

export function describeReport(report: UsageReport, { bold }: Style): string[] {
  const { id, name, status, spark_version } = report.application;
  const title = `${id ?? name ?? "The application"}: ${status}, ${formatMs(report.time.total_ms)}`;
  return paragraphs([
    [
      bold(printable(title + (spark_version ? `, Spark ${spark_version}` : ""))),
      ...table(facts(report)),
    ],
    table(usageRows(report), { heading: bold }),
    table(memoryRows(report), { heading: bold }),
    report.stages.length > 0 ? table(stageRows(report), { heading: bold }) : [],
    report.findings.flatMap(({ code, evidence, remedy }) => [
      `${bold(`${code}:`)} ${printable(evidence)}`,
      `  ${remedy}`,
    ]),
    report.notes.map(printable),
  ]);
}

function facts({ time, totals, scaling }: UsageReport): string[][] {
  const part = (what: string, ms: number | null): string =>
    `${what} ${ms === null ? UNKNOWN : `${formatMs(ms)} (${formatShare(ms, time.total_ms)})`}`;
  const parts = [
    part("waiting to start", time.starting_ms),
    part("driver alone", time.driver_ms),
    part("tasks", time.tasks_ms),
  ];
  const tasks = totals &&
    `${totals.tasks} succeeded, ${totals.failed_tasks} failed, ${
        formatMs(totals.run_time_ms)
      } in all; ` +
      `read ${formatBytes(totals.input_bytes)}, shuffled ${
        formatBytes(totals.shuffle_write_bytes)
      }, ` +
      `spilled ${formatBytes(totals.disk_spill_bytes)}`;
  const replays = scaling.map(({ cores, total_ms }) =>
    `${plural(cores, "core")} ${formatMs(total_ms)}`
  );
  return [
    ["Time", parts.join(", ")],
    ["Tasks", tasks ?? UNKNOWN],
    ...replays.length > 0 ? [["Replay", replays.join(", ")]] : [],
  ];
}

function usageRows({ usage }: UsageReport): string[][] {
  const isPriced = usage.driver.cost.requested !== null;
  const cell = ({ used, requested }: Use): string =>
    requested === null ? UNKNOWN : `${figure(used)} of ${figure(requested)}`;
  const cells = ({ core_hours, gib_hours, cost }: RoleUsage): string[] =>
    [core_hours, gib_hours, ...isPriced ? [cost] : []].map(cell);
  return [
    ["USED OF REQUESTED", "CORE-HOURS", "GIB-HOURS", ...isPriced ? ["COST"] : []],
    ["driver", ...cells(usage.driver)],
    ["executors", ...cells(usage.executors)],
  ];
}

function memoryRows({ memory }: UsageReport): string[][] {
  const cells = (use: MemoryUse): string[] =>
    [use.heap_mib, use.peak_heap_mib, use.live_heap_mib, use.overhead_mib, use.outside_heap_mib]
      .map(formatMib);
  return [
    ["MEMORY", "HEAP", "PEAK", "LIVE", "OVERHEAD", "USED"],
    ...Object.entries(memory).flatMap(([role, use]) => use ? [[role, ...cells(use)]] : []),
  ];
}

function stageRows({ stages }: UsageReport): string[][] {
  const time = (ms: number | null): string => ms === null ? UNKNOWN : formatMs(ms);
  const slowest = stages.toSorted((a, b) => b.duration_ms - a.duration_ms).slice(0, SLOWEST);
  return [
    ["SLOWEST STAGES", "TIME", "TASKS", "MEDIAN", "LONGEST", "CALL SITE"],
    ...slowest.map(({ id, attempt, status, call_site, ...stage }) => [
      `${id}${attempt > 0 ? `.${attempt}` : ""}${status === "succeeded" ? "" : ` (${status})`}`,
      time(stage.duration_ms),
      String(stage.tasks),
      time(stage.median_task_ms),
      time(stage.longest_task_ms),
      shortened(call_site),
    ]),
  ];
}

/** A call site ends in its file and line, and a query starts with what it does. */
function shortened(text: string): string {
  const half = CALL_SITE_WIDTH / 2;
  return text.length > CALL_SITE_WIDTH ? `${text.slice(0, half - 3)}...${text.slice(-half)}` : text;
}
