// Finds where a job's runs became slower and stayed so. Noise, one slow run and more input do not count.
// It works on logarithms, in which a ratio is a difference.
import { quantile, sum } from "./numbers.ts";

/** One run that succeeded. */
export interface Timing {
  seconds: number;
  /** Null if it was not recorded. */
  input_bytes: number | null;
}

export interface Step {
  /** The first of the slower runs. */
  index: number;
  /** The median durations on either side. */
  before: number;
  after: number;
}

/** How many runs are compared on each side of a step: at most, and at least. */
const [WINDOW, LEAST_BEFORE, LEAST_AFTER] = [12, 5, 3];
/** A step must be this large, both as a ratio and in seconds. A pod's times are whole seconds. */
const [LEAST_STEP, LEAST_SECONDS] = [Math.log(1.2), 5];
/** A step must also be this many standard errors. */
const CERTAINTY = 5;
/** The median difference between two draws of normal noise, in standard deviations. */
const MEDIAN_DIFFERENCE = 0.954;

function median(values: readonly number[]): number {
  return quantile(values, 0.5);
}

function differences(values: readonly number[], lag = 1): number[] {
  return values.slice(lag).map((value, index) => value - values[index]);
}

/** The runs are given oldest first. One without a timing is passed over. */
export function findSlowdowns(all: readonly (Timing | undefined)[]): Step[] {
  const indexes = all.flatMap((run, index) => run ? index : []);
  const runs = all.filter((run) => run !== undefined);
  const seconds = runs.map((run) => Math.max(1, run.seconds));
  const [times, inputs] = [seconds.map(Math.log), inputsOf(runs)];
  const weight = weightOfInput(times, inputs);
  const paces = times.map((time, index) => time - weight * inputs[index]);
  const perByte = times.map((time, index) => time - inputs[index]);
  // Neighbors are often slow together, and a daily job is most like itself a week before.
  const changes = [1, 2, 7].flatMap((lag) => differences(paces, lag)).map(Math.abs);
  const noise = median(changes) / MEDIAN_DIFFERENCE;
  const steps: Step[] = [];
  let first = 0;
  const sides = (values: readonly number[], index: number): number[][] => [
    values.slice(Math.max(first, index - WINDOW), index),
    values.slice(index, index + WINDOW),
  ];
  const rise = (values: readonly number[], index: number): number => {
    const [before, after] = sides(values, index).map(median);
    return after - before;
  };
  const isStep = (index: number): boolean => {
    const [before, after] = sides(paces, index);
    if (before.length < LEAST_BEFORE || after.length < LEAST_AFTER) return false;
    const error = noise * Math.sqrt(1 / before.length + 1 / after.length);
    // Time that grows no faster than the input is no slowdown, whatever the weight of the input.
    const unexplained = Math.min(rise(times, index), rise(perByte, index));
    return rise(paces, index) >= Math.max(LEAST_STEP, CERTAINTY * error) &&
      unexplained >= LEAST_STEP && rise(seconds, index) >= LEAST_SECONDS &&
      // A few slow runs, such as those of a weekend, move neither of these.
      quantile(after, 0.4) >= quantile(before, 0.75) + LEAST_STEP / 2;
  };
  for (let index = 0; index < runs.length; index++) {
    if (!isStep(index)) continue;
    if (comesLater(paces.slice(index, index + WINDOW), sides(paces, index).map(median))) continue;
    const [before, after] = sides(seconds, index).map(median);
    steps.push({ index: indexes[index], before, after });
    first = index;
  }
  return steps;
}

/** A run whose input is unknown counts as having read as much as the known one before it. */
function inputsOf(runs: readonly Timing[]): number[] {
  let latest = runs.find(({ input_bytes }) => input_bytes)?.input_bytes ?? 1;
  return runs.map(({ input_bytes }) => Math.log(latest = input_bytes || latest));
}

/** How closely the time follows the input, from 0 to 1, going by the changes between runs. */
function weightOfInput(times: readonly number[], inputs: readonly number[]): number {
  const slower = differences(times);
  const slopes = differences(inputs)
    .flatMap((more, index) => Math.abs(more) >= LEAST_STEP ? slower[index] / more : []);
  return slopes.length < LEAST_BEFORE ? 0 : Math.min(1, Math.max(0, median(slopes)));
}

/** Whether a step between two levels fits better after the first value. A window sees a step early. */
function comesLater(near: readonly number[], [low, high]: number[]): boolean {
  const misfits = near.map((_, split) =>
    sum(near.entries(), ([index, value]) => Math.abs(value - (index < split ? low : high)))
  );
  return Math.min(...misfits) < misfits[0];
}
