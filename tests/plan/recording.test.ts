import assert from "node:assert/strict";
import { constants, deflateRawSync } from "node:zlib";
import { readRecording } from "../../lib/runs/recording.ts";
import { linesOf } from "../../lib/support/lines.ts";
import { connectTo, reply, serve } from "../support/loopback.ts";
import { assertRefused, conf, plan, withDriver } from "../support/plans.ts";

const RECORDED = { record_metrics: true };

Deno.test("a recording adds its sidecar to the capacity, and leaves the user's conf alone", async () => {
  const own = conf({
    "spark.eventLog.dir": "s3a://logs/spark",
    "spark.extraListeners": "acme.Listener",
    "spark.executor.metrics.pollingInterval": "5s",
  });
  for (const controller of [{}, { retries: 1 }, { schedule: "@daily" }]) {
    const [without, recorded] = [
      await plan({ ...own, ...controller }),
      await plan({ ...own, ...controller, ...RECORDED }),
    ];
    assert.deepEqual(recorded.conf, {
      ...without.conf,
      "spark.executor.processTreeMetrics.enabled": "true",
    });
    assert.deepEqual(recorded.capacity.driver_requests, { cpu_cores: 1.05, memory_mib: 1568 });
    assert.deepEqual(recorded.warnings, without.warnings);
    for (const { image, env } of recorded.pod.spec.initContainers) {
      assert.deepEqual([image, env], [recorded.container.image, undefined]);
    }
  }
});

Deno.test("the listener's folder follows a class path that the job gives", async () => {
  const given = (variable: object) => (
    {
      ...RECORDED,
      driver_pod_template: withDriver({ env: [{ name: "YARN_CONF_DIR", ...variable }] }),
    }
  );
  const { env } = await plan(given({ value: "/etc/yarn" }));
  assert.equal(env.YARN_CONF_DIR, "/etc/yarn:/opt/spark/recording/classes");
  await assertRefused(
    given({ valueFrom: { configMapKeyRef: { name: "a", key: "b" } } }),
    /as a value/,
  );
});

const piece = (text: string) =>
  deflateRawSync(text, { finishFlush: constants.Z_SYNC_FLUSH }).toString("base64");

/** Reads a sidecar's log of these lines, or of a sidecar that has not started. */
async function read(lines: string[] | undefined, name = "spark-on-k8s-recording") {
  await using server = await serve((_, response) =>
    lines
      ? response.end(lines.map((line) => `2027-01-01T00:00:00.000000000Z ${line}\n`).join(""))
      : reply(response, { message: "is waiting to start" }, 400)
  );
  using api = connectTo({ server: server.url });
  const spec = { containers: [{ name: "driver" }], initContainers: [{ name }] };
  const recording = await readRecording(api, {
    metadata: { name: "a-driver", namespace: "n" },
    spec,
  });
  return recording &&
    { lines: await Array.fromAsync(linesOf(recording.bytes)), notes: recording.notes.join(" ") };
}

Deno.test("a run has no recording without the sidecar, or before Spark has started", async () => {
  assert.equal(await read(["# start", piece("{}\n")], "proxy"), undefined);
  assert.equal(await read(undefined), undefined);
  assert.equal(await read([""]), undefined);
});

Deno.test("sums count once, even if the driver died between its two files", async () => {
  const stream = ["# start", piece("first\n"), "# tasks", piece('{"sum":2}\n')];
  const killed = await read([...stream, "", "# after 1", '{"sum":1}']);
  assert.deepEqual(killed!.lines, ["first", '{"sum":1}']);
  assert.doesNotMatch(killed!.notes, /too low/);
  assert.match((await read(stream))!.notes, /too low/);
});

Deno.test("a recording that is rotated or damaged is an error that says so", async () => {
  await assert.rejects(read([piece("late\n")]), /dropped the start.*containerLogMaxSize/);
  await assert.rejects(read(["# start", "////////"]), /recording is damaged/);
});
