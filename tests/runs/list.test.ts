import assert from "node:assert/strict";
import type { Json } from "../support/cluster.ts";
import { APP, exited, type FakeApi, fakeApi, idOf, running } from "../support/fake-api.ts";
import { attempt, endJob, ofKind } from "../support/fake-jobs.ts";
import { at } from "../support/fake-store.ts";
import { jobData } from "../support/files.ts";

const json = async (api: FakeApi, ...args: string[]) =>
  (await api.cli([...args, "--output=json"])).json();

/** A run that was created and ended this many seconds ago, or with no exit code still runs. */
async function runOf(api: FakeApi, name: string, ago: number, code?: number, ...flags: string[]) {
  const pod = await api.submit("--name", name, ...flags);
  pod.metadata.creationTimestamp = at(-ago);
  if (code === undefined) api.report(pod, "Running", { driver: running() });
  else api.report(pod, code ? "Failed" : "Succeeded", { driver: exited(code, { ago }) });
  return pod;
}

Deno.test("a list filters by status, time, name and labels, also runs whose pods have gone", async () => {
  await using api = await fakeApi();
  await runOf(api, "old", 90_000, 1);
  await runOf(api, "long", 80_000, undefined, "--driver-label", "team=web");
  const gone = await runOf(api, "gone", 20, 1, "--driver-label", "team=data", "--run-key", "k");
  await runOf(api, "fine", 10, 0, "--driver-label", "team=data");
  await api.cli(["app", "status", idOf(gone)]);
  api.store.remove(gone);
  const expected = {
    "": "old long gone fine",
    "--status failed": "old gone",
    "--status Running,succeeded": "long fine",
    "--since 12h": "long gone fine",
    [`--since ${at(-15)}`]: "long fine",
    "--name gone": "gone",
    "-l team=data --status failed": "gone",
    "-l team": "long gone fine",
  };
  for (const [flags, names] of Object.entries(expected)) {
    const { items } = await json(api, "apps", "list", ...flags.split(" ").filter(Boolean));
    assert.equal(items.map((it: Json) => it.job).join(" "), names, flags);
  }
  const onlyRecords = {
    "team in (a, data),!tier": 1,
    "team notin (data)": 0,
    "team!=data": 0,
    "tier!=a": 1,
  };
  for (const [selector, count] of Object.entries(onlyRecords)) {
    const { items } = await json(api, "apps", "list", "--name=gone", "-l", selector);
    assert.equal(items.length, count, selector);
  }
  for (
    const flag of ["--status=broken", "--since=night", "--name=", "--selector=", "--selector=a b"]
  ) {
    assert.equal((await api.cli(["apps", "prune", "--delete", flag])).code, 2, flag);
  }
});

Deno.test("a list tells the key, the attempt, and the failure that was made good", async () => {
  await using api = await fakeApi();
  const first = await runOf(api, "etl", 60, 1, "--run-key", "day\x1b[2J1");
  const second = await runOf(api, "etl", 30, 0, "--run-key", "day\x1b[2J1", "--rerun", "failed");
  await api.cli(["app", "submit", ...APP, "--retries", "1"]);
  const [job] = ofKind(api, "Job");
  const [, lucky] = [attempt(api, job, 7), attempt(api, job, 0)];
  const { items } = await json(api, "apps", "list");
  assert.deepEqual(items.map((it: Json) => [it.key?.length, it.attempt, it.made_good_by]), [
    [8, 1, idOf(second)],
    [8, 2, null],
    [undefined, 1, lucky.metadata.name],
    [undefined, 2, null],
  ]);
  const { stdout } = await api.cli(["apps", "list", "--status", "failed", "--name", "etl"]);
  assert.match(
    stdout,
    new RegExp(`^${idOf(first)} +Failed +etl +day\\S+ +1 +30s .*made good by`, "m"),
  );
  assert(!stdout.includes("\x1b"));
});

Deno.test("a list reads the cause of a failure that nobody watched", async () => {
  await using api = await fakeApi();
  const { metadata: { name } } = await runOf(api, "etl", 60, 1);
  api.logs[name] = `Traceback (most recent call last):
  File "/app/etl.py", line 1, in <module>
    import pandas
ModuleNotFoundError: No module named 'pandas'
`;
  assert.match((await api.cli(["apps", "list"])).stdout, /module_missing: .*pandas/);
});

Deno.test("a list has a run's params, but none that is a credential", async () => {
  await using api = await fakeApi();
  const spec = { spark_conf: { "spark.db.password": "x${params.word}" } };
  const params = { date: { type: "date" }, word: {}, api_token: {} };
  const values = ["date=2027-01-02", "word=hunter2", "api_token=hunter3"];
  const submit = ["job", "submit", "-", "--run-key=k", ...values.map((it) => `--param=${it}`)];
  await api.cli(submit, { stdin: JSON.stringify(jobData(spec, { params })) });
  assert.doesNotMatch(JSON.stringify([api.pods(), ofKind(api, "ConfigMap")]), /hunter/);
  api.store.remove(api.pods()[0]);
  assert.deepEqual((await json(api, "apps", "list")).items[0].params, { date: "2027-01-02" });
});

Deno.test("a prune takes the same filters, every namespace, and keeps each job's last", async () => {
  await using api = await fakeApi();
  const runs = [
    await runOf(api, "a", 300, 0),
    await runOf(api, "a", 200, 1),
    await runOf(api, "a", 100, 0),
    await runOf(api, "a", 50),
    await runOf(api, "a", 400, 0, "-n", "other"),
    await runOf(api, "b", 500, 0),
  ];
  const pruned = async (...flags: string[]) =>
    (await json(api, "apps", "prune", ...flags)).items
      .map((item: Json) => runs.findIndex((pod) => idOf(pod) === item.app_id)).sort();
  assert.deepEqual(await pruned("--keep-last", "1", "-A"), [0, 1]);
  assert.deepEqual(await pruned("--keep-last", "2", "--older-than", "150"), [0]);
  assert.deepEqual(await pruned("--status", "succeeded", "--name", "a", "-A", "--delete"), [
    0,
    2,
    4,
  ]);
  assert.equal(api.pods().length, 3);
});

Deno.test("a job's name means its latest run to read, and only its only run to stop", async () => {
  await using api = await fakeApi();
  const [older, newer] = [await runOf(api, "etl", 60), await runOf(api, "etl", 30, 1)];
  api.logs[newer.metadata.name] = "newer\n";
  const logs = await api.cli(["app", "logs", "etl"]);
  assert.deepEqual([logs.stdout, logs.stderr], [
    "newer\n",
    `The latest run of etl is ${idOf(newer)}\n`,
  ]);
  for (const verb of ["status", "wait", "diagnose"]) {
    assert.equal((await json(api, "app", verb, "etl")).app_id, idOf(newer), verb);
  }
  for (const verb of ["kill", "delete"]) {
    const { code, stderr } = await api.cli(["app", verb, "etl"]);
    assert.deepEqual([code, api.pods().length, older.spec.activeDeadlineSeconds], [
      1,
      2,
      undefined,
    ]);
    assert.match(stderr, new RegExp(`has 2 runs.*\n.*${idOf(older)} \\(Running\\)`));
  }
  api.store.remove(newer);
  assert.equal((await json(api, "app", "kill", "etl")).run.app_id, idOf(older));

  // All its attempts are one run.
  await api.cli(["app", "submit", ...APP, "--name", "retried", "--retries", "1"]);
  const [job] = ofKind(api, "Job");
  for (const code of [7, 7]) attempt(api, job, code);
  endJob(api, job, "Failed");
  assert.equal((await json(api, "app", "delete", "retried")).run.app_id, job.metadata.name);
});
