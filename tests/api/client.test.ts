import assert from "node:assert/strict";
import type { RunEvent } from "../../lib/runs/events.ts";
import { SparkOnK8SError } from "../../lib/support/errors.ts";
import { JobSpec, RunError, SparkOnK8S } from "../../mod.ts";
import { exited, type FakeApi, fakeApi, running } from "../support/fake-api.ts";
import { jobData } from "../support/files.ts";
import { envOf } from "../support/loopback.ts";

const SETTINGS = { app_path: "local:///app/etl" };

function clientOf({ kubeconfig }: FakeApi) {
  const env = envOf({
    SPARK_ON_K8S_CONFIG_FILE: kubeconfig,
    SPARK_ON_K8S_DOCKER_IMAGE: "example/spark:1",
    SPARK_ON_K8S_NAMESPACE: "data",
  });
  return new SparkOnK8S({ env });
}

Deno.test("a client takes a run through its life", async () => {
  await using api = await fakeApi();
  using client = clientOf(api);
  const receipt_file = api.files.at("run.json");
  const run = (await client.submit(SETTINGS, { receipt_file })).run!;
  const [pod] = api.pods();
  api.logs[run.driver_pod] = "hello\n";
  api.report(pod, "Running", { driver: running() });
  assert.deepEqual([run.namespace, (await client.status(run.app_id)).status], ["data", "Running"]);
  assert.equal(await new Response(ReadableStream.from(client.logs(run))).text(), "hello\n");
  assert.equal((await client.kill(run)).action, "killed");
  api.report(pod, "Failed", { driver: exited(0) }, { reason: "DeadlineExceeded" });
  await assert.rejects(
    client.wait(run),
    (error) => error instanceof RunError && error.report.reason === "Killed",
  );
  assert.equal((await client.diagnose(run)).findings[0].reason, "Killed");
  assert.equal((await Array.fromAsync(client.list()))[0].app_id, run.app_id);
  assert.equal((await client.prune()).items[0].action, "would_delete");
  await client.cancel(receipt_file);
  await assert.rejects(client.delete(run), { name: "SparkOnK8SError", code: "not_found" });
});

Deno.test("a job's submit tells its events, and throws when the run fails", async () => {
  await using api = await fakeApi();
  const data = jobData({ app_waiter: "log" }, { kubernetes: { config_file: "kubeconfig" } });
  const events: RunEvent[] = [];
  const submitted = JobSpec.fromFile(api.files.write("job.yaml", data)).submit({
    on_event: (it) => void events.push(it),
  });
  const pod = await api.watched();
  api.logs[pod.metadata.name] = "oops\n";
  api.report(pod, "Failed", { driver: exited(137, { reason: "OOMKilled" }) });
  const error = await submitted.catch((error) => error);
  assert(error instanceof SparkOnK8SError && error instanceof RunError);
  assert.match(error.message, /1536Mi.*Raise driver_resources.memory_overhead/);
  assert.deepEqual([error.report.ending, ...events.map(({ type }) => type)], [
    "failed",
    "submitted",
    "progress",
    "log",
  ]);
});

Deno.test("watch streams events, throws a failure, and may be left", async () => {
  await using api = await fakeApi();
  using client = clientOf(api);
  const run = (await client.submit(SETTINGS)).run!;
  for await (const event of client.watch(run)) {
    assert.deepEqual(event, {
      type: "progress",
      state: "starting",
      run,
      reason: "WaitingForNode",
      message: "The driver is waiting for a node",
    });
    break;
  }
  api.logs[run.driver_pod] = "oops\n";
  api.report(api.pods()[0], "Failed", { driver: exited(1) });
  const types: string[] = [];
  await assert.rejects(async () => {
    for await (const { type } of client.watch(run, { logs: true })) types.push(type);
  }, RunError);
  assert.deepEqual(types, ["log"]);
});

Deno.test("whatever a signal was given, the error is the library's own", async () => {
  await using api = await fakeApi();
  using client = clientOf(api);
  const run = (await client.submit(SETTINGS)).run!;
  const signal = AbortSignal.abort("enough");
  const calls = [
    () => client.submit(SETTINGS, { signal }),
    () => client.wait(run, { signal }),
    () => client.kill(run, { signal }),
    () => Array.fromAsync(client.list({ signal })),
    () => Array.fromAsync(client.logs(run, { signal })),
  ];
  for (const call of calls) {
    await assert.rejects(call, { name: "SparkOnK8SError", code: "interrupted" });
  }
  await assert.rejects(client.wait(run, { signal: AbortSignal.timeout(50) }), { code: "timeout" });
  await assert.rejects(client.wait(run, { timeout: NaN }), /timeout must be a number/);
  await assert.rejects(client.cancel({ ...run, driver_uid: undefined! }), /driver_uid/);
  assert.equal(api.pods().length, 1);
});

Deno.test("a handler that throws or rejects stops the call as an abort does", async () => {
  const cause = new Error("disk full");
  const handlers = [() => {
    throw cause;
  }, () => Promise.reject(cause)];
  for (const fail of handlers) {
    for (const type of ["submitted", "progress", "log"]) {
      await using api = await fakeApi();
      using client = clientOf(api);
      api.on("PATCH pods", (_, proceed) => {
        api.logs[api.pods()[0].metadata.name] = "hello\n";
        api.report(api.pods()[0], "Running", { driver: running() });
        return proceed();
      }, 1);
      const on_event = (event: RunEvent) => event.type === type ? fail() : undefined;
      const error = await client.submit({ ...SETTINGS, app_waiter: "log" }, {
        on_event,
        on_abort: "kill",
      }).catch((error) => error);
      assert(error instanceof RunError);
      assert.deepEqual([error.code, error.cause, error.report.stopped], [
        "operation_error",
        cause,
        "killed",
      ]);
    }
  }
});

Deno.test("advice is data, and the library's words name no command", async () => {
  await using api = await fakeApi();
  using client = clientOf(api);
  const run = (await client.submit(SETTINGS)).run!;
  const error = await client.wait(run, { timeout: 0.05 }).catch((error) => error);
  assert.deepEqual(error.advice, [{ action: "kill", run }, { action: "wait", run }]);
  assert.doesNotMatch(error.message, /spark-on-k8s|--\w/);
});

Deno.test("a job from a URL that is no file is refused", () => {
  const { pathname } = new URL("../../examples/pi.yaml", import.meta.url);
  assert.equal(JobSpec.fromFile(new URL(`file://${pathname}`)).name, "pi");
  assert.throws(() => JobSpec.fromFile(new URL(`https://example.com${pathname}`)), {
    code: "read_error",
  });
});
