import assert from "node:assert/strict";
import { clusterTest, restartApi } from "../../support/cluster.ts";
import { IS_RELEASED, realRuns, RELEASABLE } from "../../support/real-runs.ts";

clusterTest("a log and its outcome survive a restart of the API server", async () => {
  await using runs = await realRuns();
  const script = `import itertools, os, time
print("ready", flush=True)
for n in itertools.takewhile(lambda _: not ${IS_RELEASED}, itertools.count()):
    print("line", n, flush=True)
    time.sleep(0.02)
print("last", n)`;
  const waiter = await runs.ready(script, ...RELEASABLE);
  await restartApi();
  await runs.release(waiter.id);
  const { code, stderr } = await waiter.done;
  assert.equal(code, 0, stderr.slice(-2000));
  assert.match(stderr, /Lost sight of the run[^]*answers again/);
  const numbers = [...stderr.matchAll(/^line (\d+)$/gm)].map(([, n]) => Number(n));
  const last = Number(/^last (\d+)$/m.exec(stderr)![1]);
  assert.deepEqual(numbers, Array.from({ length: last + 1 }, (_, n) => n));
}, { needs: ["restartApi"] });
