// A recording has only the ends of tasks, so those that were still running must be inferred.
import { type Application, coresPerTask, executorsOf, type Stretch } from "./log/application.ts";
import { forEachTask } from "./occupancy.ts";

/** Completes what a recording says, given when its run ended and whether it lost detail. */
export function endRecording(app: Application, end: number, hasGaps: boolean): void {
  if (!app.ended) app.end = end;
  app.unended = inferUnendedTasks(app);
  app.hasGaps ||= hasGaps;
}

/**
 * Spark leaves no core free while a task waits. So while a stage had tasks that are not seen to end,
 * they held the cores that no other task did, one each.
 */
function inferUnendedTasks(app: Application): Stretch[] {
  // Where a recording leaves out further stages, it also leaves out the ends of open ones.
  const last = app.stages.find(({ id }) => id < 0)?.submitted ?? app.end;
  const open = app.stages.filter(({ size, succeeded }) => succeeded < size);
  if (open.length === 0) return [];
  const changes: [time: number, freeSlots: number, unended: number][] = [];
  const add = (start: number, end: number, slots: number, tasks: number): void => {
    if (end > open[0].submitted) changes.push([start, slots, tasks], [end, -slots, -tasks]);
  };
  for (const { submitted, completed = last, size, succeeded } of open) {
    add(submitted, Math.max(submitted, completed), 0, size - succeeded);
  }
  for (const { added = app.start, removed = app.end, cores } of executorsOf(app)) {
    add(added, removed, Math.floor(cores / coresPerTask(app)), 0);
  }
  forEachTask(app, (start, end, tasks) => add(start, end, -tasks, 0));

  const stretches: Stretch[] = [];
  let [start, free, unended] = [0, 0, 0];
  for (const [end, slots, tasks] of changes.sort((left, right) => left[0] - right[0])) {
    const running = Math.round(Math.min(free, unended));
    if (running > 0 && end > start) stretches.push({ start, end, tasks: running });
    [start, free, unended] = [end, free + slots, unended + tasks];
  }
  return stretches;
}
