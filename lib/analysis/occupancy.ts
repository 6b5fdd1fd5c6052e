// When executors held cores, and when tasks used them.
import {
  type Application,
  coresPerTask,
  type ExecutorProcess,
  executorsOf,
  isDynamic,
  type Stage,
} from "./log/application.ts";
import { most, sum } from "./numbers.ts";

export function lifeOf({ added, removed }: ExecutorProcess, app: Application): number {
  return Math.max(0, (removed ?? app.end) - added);
}

export function endOf(
  { completed, submitted, size, succeeded, ...stage }: Stage,
  app: Application,
): number {
  if (completed !== undefined) return completed;
  if (!app.ended && succeeded < size) return app.end;
  return Math.max(submitted, most([...stage.shares.values(), ...stage.folds], ({ end }) => end));
}

/** The sum of the durations of a stage's tasks. */
function taskTimeOf({ tasks, folds }: Stage): number {
  return sum(tasks.duration, (ms) => ms) + sum(folds, ({ duration }) => duration);
}

/** Milliseconds times cores. Spark launches a task just before it notes the last one's end. */
export function coreTime(app: Application): { held: number; busy: number } {
  const held = sum(executorsOf(app), (executor) => executor.cores * lifeOf(executor, app));
  const unended = sum(app.unended, ({ start, end, tasks }) => (end - start) * tasks);
  const busy = coresPerTask(app) * (sum(app.stages, taskTimeOf) + unended);
  return { held, busy: Math.min(held, busy) };
}

/** Calls `take` with each stretch of work, and how many tasks ran in it at once. */
export function forEachTask(
  { stages, unended }: Application,
  take: (start: number, end: number, tasks: number) => void,
): void {
  for (const { tasks: { launch, duration }, folds } of stages) {
    launch.forEach((start, index) => take(start, start + duration[index], 1));
    for (const { start, end, duration } of folds) take(start, end, duration / (end - start || 1));
  }
  for (const { start, end, tasks } of unended) take(start, end, tasks);
}

/** For how long at least one task ran. */
export function timeInTasks(app: Application): number {
  const count = app.unended.length +
    sum(app.stages, ({ tasks, folds }) => tasks.launch.length + folds.length);
  const [starts, ends] = [new Float64Array(count), new Float64Array(count)];
  let next = 0;
  forEachTask(app, (start, end) => (starts[next] = start, ends[next++] = end));
  starts.sort();
  let [total, reached] = [0, 0];
  ends.sort().forEach((end, index) => {
    total += end - Math.max(starts[index], reached);
    reached = end;
  });
  return total;
}

/** How long the application waited for its first executor. Dynamic allocation asks only for a stage. */
export function timeWithoutExecutors(app: Application): number {
  const first = executorsOf(app).reduce((time, { added }) => Math.min(time, added), app.end);
  return Math.max(0, first - (isDynamic(app) ? app.stages[0]?.submitted ?? app.end : app.start));
}

/** For each count of cores from 1 to the most that were held at once, when it was first reached. */
export function coreArrivals(app: Application): number[] {
  const changes = executorsOf(app)
    .flatMap(({ added, removed, cores }) => [[added, cores], [removed ?? Infinity, -cores]])
    .sort((left, right) => left[0] - right[0] || left[1] - right[1]);
  const arrivals: number[] = [];
  let held = 0;
  for (const [time, cores] of changes) {
    for (held += cores; arrivals.length < held;) arrivals.push(time);
  }
  return arrivals;
}
