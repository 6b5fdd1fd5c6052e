// The times for which a history vouches, which decide whether a scheduled time was missed.
import assert from "node:assert/strict";
import { poll } from "../../lib/support/poll.ts";
import { nameOf } from "../support/fault-server.ts";
import { monitored } from "./set-up.ts";

const TICK_MS = 10_000;

/** The usual one would never give up while the time of day stands still. */
async function soon<T>(what: string, probe: () => T | undefined | false): Promise<T> {
  return await poll({ everyMs: 5, limitMs: 10_000 }, probe) ?? assert.fail(what);
}

/** Takes over the time of day, and the timer of the monitor's rounds. */
function clock() {
  const [{ now }, { setTimeout }] = [Date, globalThis];
  const began = now();
  let [passedMs, wake]: [number, (() => void)?] = [0];
  Date.now = () => began + passedMs;
  globalThis.setTimeout = (act, ms, ...rest) =>
    ms === TICK_MS && new Error().stack!.includes("keepTidy")
      ? (wake = act, 0)
      : setTimeout(act, ms, ...rest);
  return {
    began,
    /** Lets this many rounds pass, each this long after the one before. */
    async pass(rounds: number, gapMs = TICK_MS) {
      for (let round = 0; round < rounds; round++) {
        const act = await soon("the monitor rests", () => wake);
        [passedMs, wake] = [passedMs + gapMs, undefined];
        act();
      }
      await soon("the monitor rests", () => wake);
    },
    [Symbol.dispose]: () => void ([Date.now, globalThis.setTimeout] = [now, setTimeout]),
  };
}

/** In seconds from the start. */
function spansOf({ sql }: Awaited<ReturnType<typeof monitored>>, began: number): number[][] {
  const [{ value }] = sql("SELECT value FROM notes WHERE key = 'watched'");
  return JSON.parse(value).map(({ from, to }) => [from, to].map((ms) => (ms - began) / 1000));
}

Deno.test("a monitor does not claim to have watched while its machine slept", async () => {
  await using it = await monitored();
  using time = clock();
  await using _ = await it.start();
  await time.pass(10);
  await time.pass(1, 50_000_000);
  assert.deepEqual(spansOf(it, time.began), [[0, 25]]);
  await time.pass(10);
  assert.deepEqual(spansOf(it, time.began), [[0, 25], [50_100, 50_125]]);
});

Deno.test("nor while a watch is cut, even before that counts as an outage", async () => {
  await using it = await monitored();
  using time = clock();
  await using _ = await it.start();
  await time.pass(10);
  it.api.on("LIST jobs", () => "hold");
  it.api.calls.length = 0;
  it.api.cutConnections();
  await soon("it lists again", () => it.api.calls.some((call) => nameOf(call) === "LIST jobs"));
  await time.pass(20);
  assert.deepEqual(spansOf(it, time.began), [[0, 25]]);
});
