import assert from "node:assert/strict";
import type { Json } from "../support/cluster.ts";
import { exited, fakeApi, idOf, running } from "../support/fake-api.ts";
import { at, refusal } from "../support/fake-store.ts";
import { nameOf } from "../support/fault-server.ts";

const JSON_OUTPUT = ["--output", "json"];
const VERBS = ["status", "wait", "logs", "kill", "delete", "diagnose"];

Deno.test("status prints one word for scripts, and lists this run's executors", async () => {
  await using api = await fakeApi();
  const pod = await api.submit();
  api.report(pod, "Running", { driver: running() });
  const { metadata: { name } } = api.addExecutor(pod);
  api.addExecutor({ ...pod, metadata: { ...pod.metadata, uid: "an earlier driver" } });
  const { stdout, stderr } = await api.cli(["app", "status", "--app-id", idOf(pod)]);
  assert.equal(stdout, "Running\n");
  assert.match(stderr, new RegExp(`Executors +1\n +${name} +Pending`));
  const { json } = await api.cli(["app", "status", pod.metadata.name, ...JSON_OUTPUT]);
  assert.deepEqual([json().app_id, json().executors], [idOf(pod), [{
    id: name.split("-").at(-1),
    name,
    phase: "Pending",
    reason: null,
    node: null,
  }]]);
});

Deno.test("no command acts on what is not a run, or on a receipt's successor", async () => {
  await using api = await fakeApi();
  api.store.add({ kind: "Pod", metadata: { name: "bus-driver" }, spec: {} });
  const pod = await api.submit("--receipt-file", api.files.at("run.json"));
  pod.metadata.uid = "a later pod";
  api.calls.length = 0;
  for (const verb of VERBS) {
    for (
      const target of [["absent"], ["bus"], ["../secrets/x?y"], [
        "--receipt",
        api.files.at("run.json"),
      ]]
    ) {
      const { code, json } = await api.cli(["app", verb, ...target, ...JSON_OUTPUT]);
      assert.deepEqual([code, json().operation, json().error.code], [4, verb, "not_found"]);
    }
    for (const target of [[], ["a", "--app-id", "b"], [""]]) {
      assert.equal((await api.cli(["app", verb, ...target])).code, 2);
    }
    assert.equal((await api.cli(["app", verb, "a", "-n", ".."])).code, 1);
  }
  assert.deepEqual([...new Set(api.calls.map(nameOf))], [
    "GET pods",
    "GET jobs",
    "GET configmaps",
    "LIST pods",
    "LIST jobs",
    "LIST configmaps",
  ]);
});

Deno.test("a receipt is private, is there before the driver may start, and cancels its run", async () => {
  await using api = await fakeApi();
  const file = api.files.at("run.json");
  let saved: Json;
  api.on(
    "PATCH pods",
    (_, proceed) => (saved = JSON.parse(Deno.readTextFileSync(file)), proceed()),
  );
  const pod = await api.submit("-n", "data", "--receipt-file", file);
  const { name: driver_pod, uid: driver_uid } = pod.metadata;
  assert.deepEqual(saved, {
    schema_version: 1,
    run: { namespace: "data", app_id: idOf(pod), driver_pod, driver_uid },
  });
  assert.equal(Deno.statSync(file).mode! & 0o777, 0o600);
  assert.deepEqual([...Deno.readDirSync(api.files.path)].map(({ name }) => name).sort(), [
    "kubeconfig",
    "run.json",
  ]);

  const { code, json } = await api.cli([
    "app",
    "cancel",
    "--receipt",
    file,
    "-f",
    ...JSON_OUTPUT,
  ]);
  assert.deepEqual([code, json().accepted, json().run, api.store.objects], [
    0,
    true,
    saved.run,
    [],
  ]);
  const { preconditions, gracePeriodSeconds } = api.calls.at(-1)!.body;
  assert.deepEqual([preconditions, gracePeriodSeconds], [{ uid: driver_uid }, 0]);
  const again = await api.cli(["app", "cancel", "--receipt", file, ...JSON_OUTPUT]);
  assert.deepEqual([again.code, again.json().accepted], [4, false]);
});

Deno.test("a file that is no receipt is refused by name", async () => {
  await using api = await fakeApi();
  const run = { namespace: "a", app_id: "b", driver_pod: "b-driver", driver_uid: null };
  const cases = [["{", /not JSON/], [[], /schema_version/], [
    { schema_version: 1, run },
    /run.driver_uid is missing/,
  ]] as const;
  for (const [content, message] of cases) {
    const { code, stderr } = await api.cli([
      "app",
      "cancel",
      "--receipt",
      api.files.write("r.json", content),
    ]);
    assert.deepEqual([code, stderr.includes("r.json")], [1, true]);
    assert.match(stderr, message);
  }
});

Deno.test("a kill that comes just after the run's end leaves its success alone", async () => {
  await using api = await fakeApi();
  const pod = await api.submit();
  api.report(pod, "Running", { driver: running() });
  api.on(
    "PATCH pods",
    (_, proceed) => (api.report(pod, "Succeeded", { driver: exited(0) }), proceed()),
    1,
  );
  assert.match((await api.cli(["app", "kill", idOf(pod)])).stdout, /had already ended/);
  assert.equal(pod.spec.activeDeadlineSeconds, undefined);
});

Deno.test("logs prints all, or a tail, or why there is no log", async () => {
  await using api = await fakeApi();
  const pod = await api.submit();
  const logs = (...flags: string[]) => api.cli(["app", "logs", idOf(pod), ...flags]);
  assert.match((await logs("--no-follow")).stderr, /error: There is no log.*has not started/);
  api.logs[pod.metadata.name] = "one\ntwo\n";
  api.report(pod, "Running", { driver: running() });
  assert.equal((await logs("--tail", "1")).stdout, "two\n");
  assert.match((await logs("--container", "proxy")).stderr, /no container proxy, only driver/);
  const following = logs();
  api.on("GET pods/log", (_, proceed) => {
    api.logs[pod.metadata.name] += "three\n";
    api.report(pod, "Failed", { driver: exited(1) });
    return proceed();
  }, 1);
  const { code, stdout } = await following;
  assert.deepEqual([code, stdout], [0, "one\ntwo\nthree\n"]);
});

Deno.test("a log that lacks its beginning says so, and a slow start does not", async () => {
  await using api = await fakeApi();
  const pod = await api.submit();
  const executor = api.addExecutor(pod);
  executor.metadata.labels["spark-exec-id"] = "1";
  api.report(pod, "Succeeded", { driver: exited(0) });
  api.report(executor, "Succeeded", { executor: exited(0) });
  const read = (text: string, ...words: string[]) => {
    api.logs[pod.metadata.name] = api.logs[executor.metadata.name] = text;
    return api.cli(["app", ...words, idOf(pod)]);
  };
  assert.equal((await read("row 1\n", "logs")).stderr, "");
  assert.match((await read("", "logs")).stderr, /The log is empty.*last rotated/);

  api.rotatedAt[pod.metadata.name] = api.rotatedAt[executor.metadata.name] = at(-20);
  for (const words of [["logs"], ["logs", "--executor=1"], ["wait", "--logs"]]) {
    const { code, stdout, stderr } = await read("row 90210\n", ...words);
    assert.deepEqual([code, stdout], [0, "row 90210\n"]);
    assert.match(stderr, /beginning is missing: its first line came 1m\d+s after.*last rotated/);
  }
  assert.equal((await read("INFO SparkContext: Running Spark version 4.1.2\n", "logs")).stderr, "");
});

Deno.test("list pages through runs, of one namespace or of all", async () => {
  await using api = await fakeApi();
  const pod = await api.submit();
  for (let n = 0; n < 1100; n++) {
    const labels = { "spark-role": "driver", "spark-app-id": `run-${n}` };
    api.store.add({ ...pod, metadata: { name: `run-${n}-driver`, namespace: "data", labels } });
  }
  pod.spec = { ...pod.spec, schedulingGates: [{ name: "spark-on-k8s.io/submitting" }] };
  const { stdout } = await api.cli(["apps", "list"]);
  assert.match(
    stdout,
    new RegExp(`^RUN +STATUS.*\n${idOf(pod)} +Pending \\(SubmissionIncomplete\\).*\n$`),
  );
  api.calls.length = 0;
  const { namespace, items } = (await api.cli(["apps", "list", "--all-namespaces", ...JSON_OUTPUT]))
    .json();
  assert.deepEqual([namespace, items.length, api.calls.length], [null, 1101, 6]);
});

Deno.test("prune takes finished and abandoned runs by age, and deletes only when told", async () => {
  await using api = await fakeApi();
  const names = ["old", "long", "active", "abandoned", "submitting", "foreign"];
  const [old, long, active, abandoned, submitting, foreign] = await Promise.all(
    names.map((it) => api.submit("--name", it)),
  );
  for (const pod of [old, long, active, abandoned, foreign]) {
    pod.metadata.creationTimestamp = at(-9000);
  }
  for (const pod of [old, foreign]) api.report(pod, "Failed", { driver: exited(1, { ago: 5000 }) });
  api.report(long, "Succeeded", { driver: exited(0) });
  api.report(active, "Running", { driver: running() });
  for (const { spec } of [abandoned, submitting]) {
    spec.schedulingGates = [{ name: "spark-on-k8s.io/submitting" }];
  }
  foreign.metadata.name = "another-tools-driver";
  const prune = async (...flags: string[]) => {
    const { code, json } = await api.cli(["apps", "prune", ...flags, ...JSON_OUTPUT]);
    const items = json().items?.map((it: Json) => `${it.app_id.split("-")[0]} ${it.action}`).sort();
    return { ...json(), code, items };
  };
  const report = await prune();
  assert.deepEqual(report.items, [
    "abandoned would_delete",
    "long would_delete",
    "old would_delete",
  ]);
  assert.deepEqual([report.dry_run, report.excluded], [true, {
    active: 1,
    recent: 1,
    deleting: 0,
    deployed: 0,
    latest: 0,
    unverified: 1,
  }]);
  assert.equal((await prune("--include-active", "--delete")).code, 2);
  assert.equal(api.pods().length, 6);

  api.on("DELETE pods", ({ path }, proceed) => {
    if (path.includes("/abandoned")) {
      api.store.change(abandoned, ({ spec }) => spec.schedulingGates = []);
    }
    return path.includes("/active") ? refusal(403) : proceed();
  });
  const { code, items } = await prune("--older-than", "3600", "--include-active", "--delete");
  assert.deepEqual([code, items], [1, [
    "abandoned replaced",
    "active failed",
    "old deletion_requested",
  ]]);
  assert.equal(api.pods().length, 5);
});
