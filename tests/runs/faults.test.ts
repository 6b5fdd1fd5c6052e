import assert from "node:assert/strict";
import { APP, fakeApi, idOf } from "../support/fake-api.ts";
import { refusal } from "../support/fake-store.ts";
import { tryEveryFault } from "../support/fault-matrix.ts";
import { nameOf } from "../support/fault-server.ts";

const SUBMIT = ["app", "submit", ...APP, "--output", "json"];
const IMPATIENT = ["--api-timeout", "0.05"];

for (const subject of ["pod", "job", "deploy", "redeploy"] as const) {
  Deno.test(`no fault makes a second ${subject}, an unowned object or a false success`, async () => {
    await using api = await fakeApi();
    const objectsOf = (name: string) =>
      Promise.resolve(
        api.store.objects.filter((it) => it.metadata.labels["spark-app-name"] === name),
      );
    const setLastTime = (name: string, lastScheduleTime: string) =>
      api.store.objects.find((it) => it.metadata.name === name).status = { lastScheduleTime };
    const spec = { image: "example/spark:1" };
    await tryEveryFault({ server: api, spec, objectsOf, setLastTime, cutsOff: true }, subject);
  });
}

Deno.test("a lost reply to a create without a key makes one driver", async () => {
  await using api = await fakeApi();
  api.on("POST pods", (_, proceed) => proceed().then(() => "drop"), 1);
  const { code, json } = await api.cli(SUBMIT);
  assert.equal(code, 0);
  assert.deepEqual(api.pods().map(({ metadata }) => metadata.uid), [json().run.driver_uid]);
  assert.equal(json().attached, false);
});

Deno.test("a quota that our own lost create filled is not taken for a refusal", async () => {
  for (const name of ["POST pods", "POST services"]) {
    await using api = await fakeApi();
    api.on(name, (_, proceed) => proceed().then(() => refusal(403, "exceeded quota: q")), 1);
    assert.equal((await api.cli(SUBMIT)).code, 0, name);
    assert.equal(api.store.objects.length, 2);
  }
});

Deno.test("a name that another submission took is left to it", async () => {
  await using api = await fakeApi();
  api.on("POST pods", ({ body }, proceed) => {
    api.store.add({ ...body, metadata: { ...body.metadata, annotations: {} } });
    return proceed();
  }, 1);
  const { code, json } = await api.cli(SUBMIT);
  const [theirs, ours] = api.pods();
  assert.deepEqual([code, json().run.app_id], [0, idOf(ours)]);
  assert.equal(theirs.spec.schedulingGates.length, 1);
});

Deno.test("a rollback spares a later pod of the same name", async () => {
  await using api = await fakeApi();
  api.on("POST services", () => {
    const { metadata: { uid: _, ...metadata }, ...pod } = api.store.remove(api.pods()[0]);
    api.store.add({ ...pod, metadata });
    return refusal(403);
  });
  assert.equal((await api.cli(SUBMIT)).code, 1);
  assert.equal(api.pods().length, 1);
});

Deno.test("an object of that name that is not the run's stops it, and stays", async () => {
  await using api = await fakeApi();
  api.on("POST services", ({ body }, proceed) => {
    api.store.add({ kind: "Service", metadata: { name: body.metadata.name } });
    return proceed();
  }, 1);
  const { code, stderr } = await api.cli(SUBMIT);
  assert.equal(code, 1);
  assert.match(stderr, /Cannot create Service .*already exists\n.*rolled back/);
  assert.deepEqual(api.store.objects.map(({ kind }) => kind), ["Service"]);
});

Deno.test("a signal at any point of creation rolls back", async () => {
  for (const name of ["POST pods", "POST services", "PATCH pods"]) {
    await using api = await fakeApi();
    const receipt = api.files.at("run.json");
    api.on(name, async (_, proceed) => {
      const answer = await proceed();
      command.signal("SIGTERM");
      return answer;
    });
    const command = api.start([...SUBMIT, "--receipt-file", receipt]);
    const { code, json } = await command.done;
    assert.deepEqual([code, json().error.code, json().run], [143, "interrupted", null], name);
    assert.deepEqual(api.store.objects, []);
    assert.throws(() => Deno.statSync(receipt));
  }
});

Deno.test("what cannot be rolled back is named, with the command that removes it", async () => {
  await using api = await fakeApi();
  api.on("POST services", () => refusal(403));
  api.on("DELETE pods", () => refusal(403, "cannot delete"));
  const { code, json } = await api.cli(SUBMIT);
  const id = idOf(api.pods()[0]);
  assert.deepEqual([code, json().run.app_id, json().submission_phase], [1, id, "driver_created"]);
  assert.match(json().error.message, new RegExp(`not be rolled back.*app delete ${id} -n default`));
});

Deno.test("a create that may have happened is not reported as if it had not", async () => {
  await using api = await fakeApi();
  api.fault = (_, proceed) => proceed().then(() => "drop");
  const { code, json } = await api.cli([...SUBMIT, ...IMPATIENT]);
  assert.equal(code, 1);
  assert.match(json().error.message, new RegExp(`${api.pods()[0].metadata.name} may exist`));
  assert.equal(api.pods()[0].spec.schedulingGates.length, 1);
});

Deno.test("a server that is not there fails a submit at its first try", async () => {
  await using api = await fakeApi();
  await api.stop();
  const { code, json } = await api.cli(SUBMIT);
  assert.deepEqual([code, json().error.code, json().run], [1, "api_error", null]);
  assert.match(json().error.message, /connection refused$/);
});

Deno.test("a refusal that echoes secrets is masked, and one of the Secret names the way out", async () => {
  await using api = await fakeApi();
  const secrets = [
    "--conf",
    "spark.hadoop.fs.s3a.secret.key=s3cr3t-one",
    "--",
    "--password",
    "s3cr3t-two",
  ];
  for (const [name, status] of [["POST pods", 422], ["POST secrets", 403]] as const) {
    api.heal();
    api.on(name, ({ body }) => refusal(status, `Invalid value: ${JSON.stringify(body)}`));
    const { code, stdout, stderr } = await api.cli([...SUBMIT, ...secrets]);
    assert.equal(code, 1);
    assert.match(stderr, /Invalid value.*"spark-app-id":"spark-app-\d+/);
    assert.doesNotMatch(stdout + stderr, /s3cr3t/);
    if (status === 403) {
      assert.match(
        stderr,
        /hold spark.hadoop.fs.s3a.secret.key, app_arguments;.*spark_conf_from_secrets/,
      );
    }
  }
});

Deno.test("on a server that drops the gate, a failed create is still rolled back", async () => {
  await using api = await fakeApi();
  api.on("POST pods", ({ body }, proceed) => {
    delete body.spec.schedulingGates;
    return proceed();
  });
  api.on("POST services", () => refusal(403));
  assert.equal((await api.cli(SUBMIT)).code, 1);
  const writes = api.calls.filter(({ method }) => method !== "GET");
  assert.deepEqual(writes.map(nameOf), ["POST pods", "POST services", "DELETE pods"]);
  assert.deepEqual(api.store.objects, []);
});
