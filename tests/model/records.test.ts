import assert from "node:assert/strict";
import { APP, exited, type FakeApi, fakeApi, idOf, running } from "../support/fake-api.ts";
import { refusal } from "../support/fake-store.ts";

const KEYED = ["app", "submit", ...APP, "--run-key", "build-7"];

async function run(api: FakeApi, ...words: string[]) {
  const { code, json, stderr } = await api.cli([...words, "--output", "json"]);
  return { code, stderr, ...json() };
}

const records = (api: FakeApi) => api.store.objects.filter(({ kind }) => kind === "ConfigMap");

Deno.test("a key outlives its pod once anyone has seen the end", async (t) => {
  const seers = {
    "a prune": ["apps", "prune", "--delete"],
    "a waiting submit": [...KEYED, "--wait"],
    "a detached submit": KEYED,
    "a wait": ["app", "wait", "ID"],
    "a status": ["app", "status", "ID"],
    "a diagnosis": ["app", "diagnose", "ID"],
  };
  for (const [seer, words] of Object.entries(seers)) {
    await t.step(seer, async () => {
      await using api = await fakeApi();
      const first = await run(api, ...KEYED);
      const [pod] = api.pods();
      api.report(pod, "Succeeded", { driver: exited(0) });
      await run(api, ...words.map((word) => word.replace("ID", idOf(pod))));
      api.store.remove(pod);
      const again = await run(api, ...KEYED, "--wait", "--rerun", "failed");
      assert.deepEqual([again.code, again.attached, again.status, again.run], [
        0,
        true,
        "Succeeded",
        first.run,
      ]);
      assert.equal((await run(api, "app", "status", idOf(pod))).status, "Succeeded");
      assert.deepEqual([(await run(api, "app", "logs", idOf(pod))).code, api.pods()], [4, []]);
    });
  }
});

Deno.test("the status of a run that has not ended records no outcome", async () => {
  await using api = await fakeApi();
  const { run: { app_id } } = await run(api, ...KEYED);
  const [pod] = api.pods();
  api.report(pod, "Running", { driver: running() });
  assert.equal((await run(api, "app", "status", app_id)).status, "Running");
  api.report(pod, "Succeeded", { driver: exited(0) });
  await run(api, "apps", "prune", "--delete");
  assert.equal((await run(api, "app", "status", app_id)).status, "Succeeded");
  assert.equal((await run(api, ...KEYED, "--rerun", "failed")).attached, true);
});

Deno.test("a record keeps the cause of a failure, and counts reruns", async () => {
  await using api = await fakeApi();
  const { run: { app_id } } = await run(api, ...KEYED);
  api.report(api.pods()[0], "Failed", { driver: exited(137, { reason: "OOMKilled" }) });
  await run(api, "apps", "prune", "--delete");
  const { key, attempt, summary } = JSON.parse(records(api)[0].data["record.json"]);
  assert.deepEqual([key, attempt, summary.reason, typeof summary.finished_at], [
    "build-7",
    1,
    "OOMKilled",
    "string",
  ]);
  assert.equal((await run(api, "app", "diagnose", app_id)).findings[0].code, "oom_killed");
  assert.equal((await run(api, ...KEYED, "--wait")).code, 3);
  assert.match((await run(api, ...KEYED, "--rerun", "failed")).run.app_id, /-2$/);
});

Deno.test("a pod that went unseen is an unknown outcome, and runs again only on request", async () => {
  await using api = await fakeApi();
  const { run: { app_id } } = await run(api, ...KEYED);
  api.store.remove(api.pods()[0]);
  for (const words of [KEYED, [...KEYED, "--wait", "--rerun", "failed"], ["app", "wait", app_id]]) {
    const { code, status, stderr } = await run(api, ...words);
    assert.deepEqual([code, status, api.pods()], [6, "Unknown", []]);
    assert.match(stderr, /nobody saw it end[^]*--rerun finished/);
  }
  assert.match((await run(api, ...KEYED, "--rerun", "finished")).run.app_id, /-2$/);
});

Deno.test("deleting a run frees its key, with or without its pod", async () => {
  await using api = await fakeApi();
  for (const pruned of [false, true]) {
    await run(api, ...KEYED);
    api.report(api.pods()[0], "Failed", { driver: exited(1) });
    await run(api, "apps", "prune", "--delete");
    const { run: { app_id } } = await run(api, ...KEYED, "--rerun", "failed");
    api.report(api.pods()[0], "Succeeded", { driver: exited(0) });
    if (pruned) await run(api, "apps", "prune", "--delete");
    assert.deepEqual([(await run(api, "app", "delete", app_id)).code, api.store.objects], [0, []]);
  }
});

Deno.test("a run that never started leaves no record", async () => {
  await using api = await fakeApi();
  api.on("POST services", () => refusal(403), 1);
  assert.deepEqual([(await run(api, ...KEYED)).code, api.store.objects], [1, []]);
  await run(api, ...KEYED);
  api.store.change(
    api.pods()[0],
    ({ spec }) => spec.schedulingGates = [{ name: "spark-on-k8s.io/submitting" }],
  );
  await run(api, "apps", "prune", "--delete", "--older-than", "0");
  assert.deepEqual(api.store.objects, []);
});

Deno.test("a prune expires a record 30 days after its run, if the pod has gone", async () => {
  await using api = await fakeApi();
  for (const days of [29, 31]) {
    await run(api, ...KEYED, "--name", `days-${days}`);
    api.report(api.pods().at(-1), "Succeeded", { driver: exited(0, { ago: days * 86_400 }) });
  }
  const old = idOf(api.pods()[1]);
  assert.deepEqual((await run(api, "apps", "prune", "--delete")).expired_records, []);
  assert.deepEqual([(await run(api, "apps", "prune")).expired_records, records(api).length], [
    [old],
    2,
  ]);
  await run(api, "apps", "prune", "--delete");
  assert.match(records(api).map(({ metadata }) => metadata.name).join(), /^days-29[^,]*$/);
});

Deno.test("a submitter that may only get and create ConfigMaps works, and honors a record", async () => {
  await using api = await fakeApi();
  for (const verb of ["LIST", "PUT", "DELETE"]) api.on(`${verb} configmaps`, () => refusal(403));
  const first = await run(api, ...KEYED);
  assert.match(
    first.stderr,
    /warning: Cannot keep a record.*namespace setup -n default --submitter/,
  );
  assert.deepEqual([(await run(api, "app", "delete", first.run.app_id)).code, api.store.objects], [
    0,
    [],
  ]);
  await run(api, ...KEYED);
  api.report(api.pods()[0], "Succeeded", { driver: exited(0) });
  assert.equal((await run(api, "apps", "prune", "--delete")).code, 0);
  assert.deepEqual([(await run(api, ...KEYED, "--wait")).status, api.pods()], ["Succeeded", []]);
});

Deno.test("a prune keeps what tells the job of such a submitter from another", async () => {
  await using api = await fakeApi();
  for (const verb of ["LIST", "PUT", "DELETE"]) api.on(`${verb} configmaps`, () => refusal(403));
  const submit = (host: string) =>
    run(api, ...KEYED, "--conf", `spark.app.db=postgres://etl:hunter2@${host}/orders`);
  await submit("staging");
  api.report(api.pods()[0], "Succeeded", { driver: exited(0) });
  await run(api, "apps", "prune", "--delete");
  assert.deepEqual([(await submit("staging")).attached, api.pods()], [true, []]);
  assert.equal((await submit("prod")).error.code, "run_conflict");
});

Deno.test("a kill that a quota refuses deletes the driver, and its key says that it was killed", async () => {
  await using api = await fakeApi();
  const { run: { app_id } } = await run(api, ...KEYED);
  api.report(api.pods()[0], "Running", { driver: running() });
  api.on(
    "PATCH pods",
    (call, proceed) => call.body.spec ? refusal(403, "exceeded quota: terminating") : proceed(),
  );
  assert.equal((await run(api, "app", "kill", app_id)).action, "deleted");
  api.store.remove(api.pods()[0]);
  assert.equal((await run(api, "app", "status", app_id)).reason, "Killed");
});

Deno.test("a deleted run that a finalizer holds is not attached to", async () => {
  await using api = await fakeApi();
  const held = [...KEYED, "--driver-pod-template", "{metadata: {finalizers: [example.com/hold]}}"];
  const { run: { app_id } } = await run(api, ...held);
  api.report(api.pods()[0], "Succeeded", { driver: exited(0) });
  await run(api, "app", "delete", app_id);
  // So that the submit does not wait for the pod to go.
  api.pods()[0].spec.terminationGracePeriodSeconds = -10;
  assert.match((await run(api, ...held)).error.message, /still being deleted/);
});
