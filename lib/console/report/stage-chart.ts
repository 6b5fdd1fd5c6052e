import type { ExecutorReport, StageReport, StageSpan, UsageReport } from "../../api/mod.ts";
import { formatMs } from "../../support/amounts.ts";
import { byNumericId, count, type Html, html } from "../views/parts.ts";
import { percent, timeAxis } from "./axis.ts";

// These limit the picture's size, however many executors and stages there were.
const MAX_LANES = 32;
const SLOTS_IN_LANE = 120;
const COLORS = 6;

/** One stage's work in a lane, or the work of several stages that are too short to tell apart. */
interface Bar extends Omit<StageSpan, "executor"> {
  stage: StageReport;
  isMixed?: boolean;
}

export function stageColor({ id, status }: StageReport): string {
  return status === "failed" ? "color-failed" : `color-${id % COLORS}`;
}

export function stageName({ id, attempt }: StageReport): string {
  return attempt > 0 ? `${id}.${attempt}` : String(id);
}

/** A lane for each executor, or for each group of them, with the stages that it worked on. */
export function stageChart({ executors, stages, time: { total_ms } }: UsageReport): Html {
  const perLane = Math.ceil(executors.length / MAX_LANES);
  const ordered = executors.toSorted(byNumericId);
  const lanes = [...Map.groupBy(ordered, (_, index) => Math.floor(index / perLane)).values()];
  const laneOf = new Map(lanes.flatMap((group, lane) => group.map(({ id }) => [id, lane])));
  const bars = lanes.map((): Bar[] => []);
  for (const stage of stages) {
    for (const span of stage.spans) {
      const lane = laneOf.get(span.executor);
      if (lane !== undefined) addBar(bars[lane], { ...span, stage }, total_ms / SLOTS_IN_LANE);
    }
  }

  const pitch = lanes.length > 12 ? 16 : 30;
  const box = (lane: number, start: number, end: number): Html =>
    html`x="${percent(start, total_ms)}" y="${lane * pitch + 2}" width="${
      percent(Math.max(end - start, total_ms / 500), total_ms)
    }" height="${pitch - 4}"`;
  const rows = lanes.map((group, lane) => {
    const baseline = lane * pitch + pitch / 2 + 4;
    const start = Math.min(...group.map(({ start_ms }) => start_ms));
    const end = Math.max(...group.map(({ end_ms }) => end_ms));
    const lost = group.find((executor) => executor.lost);
    const work = bars[lane].map((bar) => {
      const isLabelled = !bar.isMixed && bar.end_ms - bar.start_ms > total_ms / 30;
      return html`
        <rect class="bar ${stageColor(bar.stage)}" rx="3" ${box(lane, bar.start_ms, bar.end_ms)}>
          <title>${describe(bar)}</title>
        </rect>${isLabelled &&
          html`<text class="on-bar" x="${percent(bar.start_ms, total_ms)}" dx="5" y="${baseline}">${
            stageName(bar.stage)
          }</text>`}
      `;
    });
    return html`
      <text x="-8" y="${baseline}" text-anchor="end">${laneName(group)}</text>
      <rect class="life" rx="3" ${box(lane, start, end)}></rect>
      ${work}
      ${lost && html`
        <text class="loss" x="${percent(lost.end_ms, total_ms)}"
          y="${baseline}">✕<title>Executor ${lost.id} was lost: ${lost.lost}</title></text>
      `}
    `;
  });
  const height = lanes.length * pitch;
  const label = `${count(stages.length, "stage")} over ${count(executors.length, "executor")}`;
  return html`
    <div class="chart">
      <svg role="img" aria-label="${label}" width="100%"
        height="${height + 20}">${timeAxis(total_ms, height)}${rows}</svg>
    </div>
  `;
}

function addBar(lane: Bar[], bar: Bar, slotMs: number): void {
  const last = lane.at(-1);
  const isCrowded = lane.length > 2 * SLOTS_IN_LANE;
  const sharesSlot = last && Math.abs(bar.end_ms - last.start_ms) < slotMs;
  if (!last || !(last.stage === bar.stage || sharesSlot || isCrowded)) return void lane.push(bar);
  last.start_ms = Math.min(last.start_ms, bar.start_ms);
  last.end_ms = Math.max(last.end_ms, bar.end_ms);
  last.tasks += bar.tasks;
  last.isMixed ||= last.stage !== bar.stage;
}

function describe({ stage, isMixed, tasks, start_ms, end_ms }: Bar): string {
  const what = isMixed ? " and later ones" : `, ${stage.call_site.slice(0, 80)}`;
  const time = formatMs(end_ms - start_ms);
  return `Stage ${stageName(stage)}${what}: ${count(tasks, "task")} in ${time}`;
}

function laneName([first, ...others]: ExecutorReport[]): string {
  const last = others.at(-1);
  if (last) return `${first.id}–${last.id}`;
  return first.id === "driver" ? first.id : `exec ${first.id}`;
}
