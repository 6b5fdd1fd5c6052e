import assert from "node:assert/strict";
import { filterRuns, OptionError, type RunList, SparkOnK8S } from "../../mod.ts";
import { exited, type FakeApi, fakeApi, soon } from "../support/fake-api.ts";
import { refusal } from "../support/fake-store.ts";
import { realLog } from "../support/files.ts";

function watching(api: FakeApi) {
  const client = new SparkOnK8S({ config_file: api.kubeconfig, use_defaults: false });
  const stop = new AbortController();
  let latest: RunList | undefined;
  const done = assert.rejects(async () => {
    for await (latest of client.watchRuns({ signal: stop.signal }));
  }, { code: "interrupted" });
  return {
    client,
    until: (what: string, holds: (list: RunList) => unknown) =>
      soon(what, () => latest && holds(latest) ? latest : undefined),
    async [Symbol.asyncDispose]() {
      stop.abort();
      await done;
      client[Symbol.dispose]();
    },
  };
}

Deno.test("a live list has the same runs, causes and filters as a listing", async () => {
  await using api = await fakeApi();
  const keyed = await api.submit("--name", "load", "--run-key", "monday");
  await using live = watching(api);
  await live.until("the keyed run is there", ({ runs }) => runs[0]?.key === "monday");

  const failed = await api.submit("--name", "etl", "--driver-label", "team=data");
  api.logs[failed.metadata.name] = realLog("executor-module");
  api.report(failed, "Failed", { driver: exited(1) });
  api.store.remove(keyed);
  const { runs } = await live.until(
    "the cause is found",
    ({ runs }) =>
      runs.some(({ cause }) => cause === "module_missing") && runs.some(({ has_pod }) => !has_pod),
  );
  for (
    const filter of [{}, { status: "Failed" }, { name: "load" }, { selector: "team=data" }] as const
  ) {
    const selected = filterRuns(runs, filter).map(({ labels: _, ...run }) => run);
    assert.deepEqual(selected, await Array.fromAsync(live.client.list(filter)));
    assert.ok(selected.length > 0);
  }
  assert.throws(() => filterRuns(runs, { selector: "a b" }), OptionError);
});

Deno.test("a live list outlasts a dead watch, and says when a listing hangs", async () => {
  await using api = await fakeApi();
  const pod = await api.submit();
  api.streams["WATCH pods"] = (_, response) => response.flushHeaders();
  await using live = watching(api);
  await live.until("the run is there", ({ runs }) => runs.length === 1);
  api.on("LIST jobs", () => "hold");
  api.report(pod, "Succeeded", { driver: exited(0) });
  await live.until("its end is seen", ({ runs }) => runs[0].status === "Succeeded");
  await live.until("it is lost", ({ lost }) => lost);
});

Deno.test("a live list says when the cluster is lost, and catches up afterwards", async () => {
  await using api = await fakeApi();
  const pod = await api.submit();
  await using live = watching(api);
  await api.watched();
  await live.until("the run is there", ({ runs }) => runs.length === 1);

  api.fault = () => refusal(401, "the token has expired");
  api.cutConnections();
  const { runs } = await live.until("it is lost", ({ lost }) => lost);
  assert.equal(runs.length, 1);
  api.store.remove(pod);
  api.heal();
  assert.deepEqual((await live.until("it is back", ({ lost }) => !lost)).runs, []);

  // The watch stays open and silent, as it does when a network drops every packet.
  api.fault = () => "hold";
  assert.match((await live.until("it is lost", ({ lost }) => lost)).lost!.message, /not answered/);
});
