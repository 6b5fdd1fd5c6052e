import { type Application, coresPerTask, executorsOf, isLocal } from "./log/application.ts";
import { residentOf } from "./memory.ts";
import { forEachTask } from "./occupancy.ts";
import type { ObservedRun } from "./run.ts";
import type { Timeline } from "./types.ts";

const STEPS = 120;

export function timelineOf(run: ObservedRun, app: Application): Timeline {
  const step = Math.max(1, Math.ceil((run.end - run.start) / STEPS));
  const length = Math.ceil((run.end - run.start) / step);
  const stepAt = (time: number): number => Math.max(0, Math.floor((time - run.start) / step));
  const [held, busy, requested] = [0, 0, 0].map(() => new Array<number>(length).fill(0));
  const used = new Array<number | null>(length).fill(null);
  function spread(series: number[], start: number, end: number, amount: number): void {
    for (let at = stepAt(start); at < length && at <= stepAt(end); at++) {
      const from = run.start + at * step;
      series[at] += amount * Math.max(0, Math.min(end, from + step) - Math.max(start, from)) / step;
    }
  }
  const perTask = coresPerTask(app);
  forEachTask(app, (start, end, tasks) => spread(busy, start, end, tasks * perTask));

  const shares = Map.groupBy(app.stages.flatMap(({ shares }) => [...shares]), ([id]) => id);
  const { memoryRequest } = run.sizes[isLocal(app) ? "driver" : "executor"];
  for (const { id, added, removed = app.end, cores } of executorsOf(app)) {
    spread(held, added, removed, cores);
    spread(requested, added, removed, memoryRequest);
    const own: number[] = [];
    for (const [, { start, end, peaks }] of shares.get(id) ?? []) {
      const resident = peaks && residentOf(peaks);
      for (let at = stepAt(start); resident && at <= stepAt(end); at++) {
        own[at] = Math.max(own[at] ?? 0, resident);
      }
    }
    for (let at = 0, latest; at < length && at <= stepAt(removed); at++) {
      if ((latest = own[at] ?? latest)) used[at] = (used[at] ?? 0) + Math.round(latest);
    }
  }
  const hundredths = (value: number): number => Math.round(value * 100) / 100;
  return {
    step_ms: step,
    cores_held: held.map(hundredths),
    cores_busy: busy.map((cores, at) => hundredths(Math.min(cores, held[at]))),
    memory_requested_mib: requested.map(Math.round),
    memory_used_mib: used,
  };
}
