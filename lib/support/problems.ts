import type { Path } from "./data.ts";
import {
  type Advice,
  describeProblem,
  type Place,
  type Problem,
  SparkOnK8SError,
} from "./errors.ts";

/** Takes a problem with the value at a path. */
export type Complain = (path: Path, message: string) => void;

/** Keeps the output and the time for a badly broken file small. */
export const MAX_PROBLEMS = 100;

/** Collects everything wrong with one job, so that it can all be shown at once. */
export class Problems {
  readonly warnings: Problem[] = [];
  readonly #problems: Problem[] = [];
  readonly #failedPaths = new Set<string>();
  readonly #place: (path: Path) => Place;
  readonly #redacted: (problem: Problem) => Problem;
  #unreadable = false;

  /** `hide` takes secrets out of each message, as one may quote a value. */
  constructor(
    place: (path: Path) => Place,
    earlier?: Problems,
    hide = (text: string): string => text,
  ) {
    this.#place = place;
    this.#redacted = (problem) => ({ ...problem, message: hide(problem.message) });
    if (!earlier) return;
    this.warnings.push(...earlier.warnings.map(this.#redacted));
    this.#problems.push(...earlier.#problems);
    this.#failedPaths = new Set(earlier.#failedPaths);
    this.#unreadable = earlier.#unreadable;
  }

  /** Only the first error at a path is kept: later ones follow from it. */
  readonly error: Complain = (path, message) => {
    const key = path.join("\0");
    if (this.#problems.length > MAX_PROBLEMS || this.#failedPaths.has(key)) return;
    this.#failedPaths.add(key);
    this.add({ ...this.#place(path), message });
  };

  readonly warn: Complain = (path, message) => {
    if (this.warnings.length >= MAX_PROBLEMS) return;
    addOnce(this.warnings, this.#redacted({ ...this.#place(path), message }));
  };

  /** Takes a problem that already has its place. */
  add(problem: Problem, { unreadable = false } = {}): void {
    if (this.#problems.length <= MAX_PROBLEMS) addOnce(this.#problems, problem);
    this.#unreadable ||= unreadable;
  }

  throwIfFailed(advice?: readonly Advice[]): void {
    if (this.#problems.length === 0) return;
    const problems = this.#problems.slice(0, MAX_PROBLEMS).map(this.#redacted).sort(inReadingOrder);
    if (this.#problems.length > MAX_PROBLEMS) {
      problems.push({ file: problems[0].file, message: `stopped after ${MAX_PROBLEMS} errors` });
    }
    throw new SparkOnK8SError(this.#unreadable ? "read_error" : "invalid_job", problems, {
      advice,
    });
  }
}

/** A setting that stands for two conf keys has the same problem twice. */
function addOnce(known: Problem[], problem: Problem): void {
  const text = describeProblem(problem);
  if (!known.some((each) => describeProblem(each) === text)) known.push(problem);
}

function inReadingOrder(left: Problem, right: Problem): number {
  const [first, second] = [left.file ?? "", right.file ?? ""];
  if (first !== second) return first < second ? -1 : 1;
  return (left.line ?? 0) - (right.line ?? 0) || (left.column ?? 0) - (right.column ?? 0);
}
