import assert from "node:assert/strict";
import * as fc from "fast-check";
import { findSlowdowns, type Timing } from "../../lib/analysis/trend.ts";

const [SERIES, RUNS, STEP_AT] = [200, 60, 36];
const DRAWS = await fc.sample(fc.noBias(fc.integer({ min: 1, max: 999_999 })), {
  seed: 1,
  numRuns: 50_000,
});

/** `noise(0.1)` is a factor of about 10% either way, and `chance` is uniform. */
type Model = (run: number, noise: (size: number) => number, chance: number) => [number, number?];

function slowdownsOf(model: Model): number[][] {
  let drawn = 0;
  const uniform = () => DRAWS[drawn++ % DRAWS.length] / 1e6;
  const noise = (size: number) =>
    Math.exp(size * Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform()));
  return Array.from({ length: SERIES }, () => {
    const runs = Array.from({ length: RUNS }, (_, run): Timing => {
      const [seconds, input] = model(run, noise, uniform());
      return { seconds: Math.round(seconds), input_bytes: input ?? null };
    });
    return findSlowdowns(runs).map(({ index }) => index);
  });
}

/** A minute to start, and then a time that follows the input. */
const reading = (size: number, factor: number): [number, number] => [
  (60 + 500 * size) * factor,
  1e9 * size,
];

Deno.test("noise, single slow runs, weekends and more input are hardly ever taken for a slowdown", () => {
  const steady: Record<string, Model> = {
    "5% noise": (_, noise) => [600 * noise(0.05)],
    "30% noise": (_, noise) => [600 * noise(0.3), 1e9],
    "one run in ten takes three times as long": (_, noise, chance) => [
      600 * noise(0.08) * (chance < 0.1 ? 3 : 1),
    ],
    "slow weekends": (run, noise) => [600 * noise(0.08) * (run % 7 > 4 ? 2 : 1)],
    "quick weekends": (run, noise) => [600 * noise(0.08) * (run % 7 > 4 ? 0.4 : 1)],
    "a few seconds": (_, noise) => [4 * noise(0.3)],
    "faster": (run, noise) => [(run < STEP_AT ? 600 : 300) * noise(0.08)],
    "3% more input each run": (run, noise) => reading(1.03 ** run * noise(0.05), noise(0.08)),
    "three times the input": (run, noise) => reading(run < STEP_AT ? 1 : 3, noise(0.08)),
    "any input": (_, noise) => reading(noise(0.6), noise(0.08)),
  };
  for (const [name, model] of Object.entries(steady)) {
    const alarms = slowdownsOf(model).filter(({ length }) => length > 0).length;
    assert.ok(alarms <= 0.02 * SERIES, `${name}: ${alarms} of ${SERIES} series`);
  }
});

Deno.test("a lasting slowdown is found once and in its place, also behind changing input", () => {
  const from = (run: number, factor: number) => run >= STEP_AT ? factor : 1;
  const slower: Record<string, Model> = {
    "30%, with 5% noise": (run, noise) => [600 * noise(0.05) * from(run, 1.3)],
    "twice, with 20% noise": (run, noise) => [600 * noise(0.2) * from(run, 2)],
    "growing input": (run, noise) => reading(1.01 ** run, noise(0.08) * from(run, 1.5)),
    "any input": (run, noise) => reading(noise(0.5), noise(0.08) * from(run, 1.6)),
  };
  for (const [name, model] of Object.entries(slower)) {
    const found = slowdownsOf(model)
      .filter(([at, another]) => Math.abs(at - STEP_AT) <= 2 && another === undefined).length;
    assert.ok(found >= 0.9 * SERIES, `${name}: ${found} of ${SERIES} series`);
  }
});

Deno.test("three slower runs are enough and two are not, and runs without a timing are passed over", () => {
  const of = (...seconds: number[]) =>
    findSlowdowns(seconds.map((it) => it ? { seconds: it, input_bytes: null } : undefined));
  assert.deepEqual(of(), []);
  assert.deepEqual(of(60, 61, 60, 62, 60, 61, 99, 98), []);
  assert.deepEqual(of(60, 61, 0, 60, 62, 60, 61, 99, 0, 98, 99), [{
    index: 7,
    before: 60,
    after: 99,
  }]);
});
