// Predicts a run's time on another number of cores, by scheduling its tasks again.
import { type Application, coresPerTask, type Stage } from "./log/application.ts";
import { quantile } from "./numbers.ts";
import { coreArrivals, endOf, timeInTasks } from "./occupancy.ts";

interface Work {
  submitted: number;
  ended: number;
  /** The tasks' durations, without the warm-up. */
  durations: Float64Array;
  /** What each core loses at the start of the stage, to loading classes and starting workers. */
  warmUp: number;
}

export class Replay {
  /** The most cores that the run held at once. */
  readonly cores: number;
  readonly #app: Application;
  readonly #arrivals: number[];
  readonly #work: Work[];
  /** The stages' indexes, in the order in which they ended. */
  readonly #byEnd: number[];
  readonly #tasks: number;
  readonly #withoutTasks: number;
  readonly #times = new Map<number, number>();

  constructor(app: Application) {
    this.#app = app;
    this.#arrivals = coreArrivals(app);
    this.cores = this.#arrivals.length;
    this.#work = app.stages.map((stage) => workOf(stage, app, this.#slots(this.cores)));
    this.#byEnd = [...this.#work.keys()].sort((a, b) => this.#work[a].ended - this.#work[b].ended);
    this.#tasks = this.#work.reduce((count, { durations }) => count + durations.length, 0);
    this.#withoutTasks = app.end - app.start - timeInTasks(app);
  }

  get isPossible(): boolean {
    return this.cores > 0 && this.#tasks > 0;
  }

  /** How much longer the run would take. It is scaled so that the run's own cores give 0. */
  change(cores: number): number {
    const real = this.#app.end - this.#app.start - this.#withoutTasks;
    const own = this.#duration(this.cores);
    const scale = Math.min(2, Math.max(0.5, real / Math.max(1, own - this.#withoutTasks)));
    return Math.round(Math.max(-real, (this.#duration(cores) - own) * scale));
  }

  #slots(cores: number): number {
    return Math.max(1, Math.floor(cores / coresPerTask(this.#app)));
  }

  #duration(cores: number): number {
    const slots = Math.min(this.#slots(cores), this.#tasks);
    const time = this.#times.get(slots) ?? this.#schedule(slots);
    this.#times.set(slots, time);
    return time;
  }

  /**
   * First in, first out, as Spark does. A stage waits for all that had ended before it was
   * submitted, and then for as long as the driver took.
   */
  #schedule(slots: number): number {
    const [app, work, perTask] = [this.#app, this.#work, coresPerTask(this.#app)];
    // A heap of the times at which each slot is free. Further cores come with the run's last.
    const free = Float64Array.from(
      { length: slots },
      (_, slot) => this.#arrivals[Math.min(slot * perTask, this.cores - 1)],
    );
    const ends: number[] = [];
    let [passed, realEnd, replayedEnd] = [0, app.start, app.start];
    const pass = (until: number): void => {
      for (let next; (next = this.#byEnd[passed]) < ends.length && work[next].ended <= until;) {
        [realEnd, replayedEnd] = [work[next].ended, Math.max(replayedEnd, ends[next])];
        passed++;
      }
    };
    for (const { submitted, durations, warmUp } of work) {
      pass(submitted);
      const start = replayedEnd + submitted - realEnd;
      let end = start;
      for (let index = 0; index < durations.length; index++) {
        const finish = Math.max(free[0], start) + durations[index] + (index < slots ? warmUp : 0);
        replaceLeast(free, finish);
        end = Math.max(end, finish);
      }
      ends.push(end);
    }
    pass(Infinity);
    return replayedEnd + app.end - realEnd - app.start;
  }
}

function workOf(stage: Stage, app: Application, slots: number): Work {
  const { launch, duration } = stage.tasks;
  const all = Array.from(launch, (_, index) => index).sort((a, b) => launch[a] - launch[b])
    .map((index) => duration[index]);
  for (const fold of stage.folds) {
    // Beyond this many, pieces of equal length schedule just as the tasks would.
    const pieces = Math.min(fold.tasks, 100_000);
    for (let piece = 0; piece < pieces; piece++) all.push(fold.duration / pieces);
  }
  const warmUp = all.length > slots
    ? Math.max(0, quantile(all.slice(0, slots), 0.5) - quantile(all.slice(slots), 0.5))
    : 0;
  const durations = new Float64Array(all);
  for (let first = 0; warmUp > 0 && first < slots; first++) {
    durations[first] = Math.max(0, all[first] - warmUp);
  }
  return { submitted: stage.submitted, ended: endOf(stage, app), durations, warmUp };
}

function replaceLeast(heap: Float64Array, value: number): void {
  let at = 0;
  for (let child; (child = 2 * at + 1) < heap.length; at = child) {
    if (child + 1 < heap.length && heap[child + 1] < heap[child]) child++;
    if (heap[child] >= value) break;
    heap[at] = heap[child];
  }
  heap[at] = value;
}
