// The commands that read runs, after the cluster has forgotten them.
import assert from "node:assert/strict";
import { deflateRawSync } from "node:zlib";
import { MONITOR_NAME } from "../../lib/history/names.ts";
import { SUBMITTING_GATE } from "../../lib/job/run-identity.ts";
import { monitored } from "../monitor/set-up.ts";
import type { Json } from "../support/cluster.ts";
import { logOf, START, tasks } from "../support/event-logs.ts";
import { APP, exited, idOf, running, soon } from "../support/fake-api.ts";
import { attempt, endJob, fire, ofKind } from "../support/fake-jobs.ts";
import { at, refusal } from "../support/fake-store.ts";
import { nameOf } from "../support/fault-server.ts";
import { jobData, realLog } from "../support/files.ts";

async function setUp() {
  const it = await monitored();
  const read = (...args: string[]) =>
    it.api.cli([...args, "--history", it.history], { terminal: true, env: { NO_COLOR: "1" } });
  const json = async (...args: string[]) => (await read(...args, "-o", "json")).json();
  async function ended(name: string, code: number, ...flags: string[]) {
    const pod = await it.api.submit("--name", name, ...flags);
    it.api.logs[pod.metadata.name] = code ? realLog("executor-module") : "one\n\nthree\nfour\n";
    it.api.report(pod, code ? "Failed" : "Succeeded", { driver: exited(code) });
    return pod;
  }
  /** All that each command says of a run, less where it says that from. */
  async function answers(id: string) {
    const documents = [];
    for (const command of ["status", "diagnose", "report"]) {
      documents.push(await json("app", command, id));
    }
    const { items } = await json("apps", "list");
    const texts = [];
    for (const args of [["diagnose"], ["logs"], ["logs", "--tail=2"], ["logs", "--tail=0"]]) {
      texts.push((await read("app", ...args, id)).stdout);
    }
    const plain = JSON.stringify(
      { documents, items, texts },
      (key, value) => key === "from_history" || key === "has_pod" ? undefined : value,
    );
    return {
      said: JSON.parse(plain),
      sources: [...documents, items.at(-1)].map((each) => each.from_history),
    };
  }
  return Object.assign(it, { read, json, ended, answers });
}

/** A recording whose tasks read this much and keep this much cached, in MiB. */
function recording(input: number, cached = 0, executor = "1") {
  const peaks = { JVMHeapMemory: 400 + cached, ProcessTreeJVMRSSMemory: 700 + cached };
  const task = {
    ms: 1000,
    metrics: { "Input Metrics": { "Bytes Read": input * 2 ** 20, "Records Read": 1 } },
    peaks: { ...peaks, OnHeapStorageMemory: cached, OnHeapUnifiedMemory: cached },
  };
  const conf = { "spark.executor.memory": "8192m", "spark.executor.instances": "1" };
  const shift = Date.now() - 80_000 - START;
  const log = logOf({ conf, stages: [tasks(8, task)] })
    .replaceAll('"Executor ID":"1"', `"Executor ID":"${executor}"`)
    .replace(/\b\d{13}\b/g, (time) => String(Number(time) + shift));
  return `# start\n${deflateRawSync(log).toString("base64")}\n`;
}

Deno.test("a run's answers are the same after its pod has gone, and say where they are from", async () => {
  await using it = await setUp();
  const { api } = it;
  const recorded = await it.ended("recorded", 0, "--record-metrics");
  api.logs[recorded.metadata.name] = recording(1);
  const pods = [recorded, await it.ended("fine", 0), await it.ended("broken", 1)];
  pods.forEach((pod, index) => pod.metadata.creationTimestamp = at(index - 200));
  await it.once();
  const before = [];
  for (const pod of pods) before.push(await it.answers(idOf(pod)));
  assert.deepEqual(before[2].sources, Array(4).fill(undefined));
  assert.equal(before[0].said.documents[2].totals.tasks, 8);
  assert.equal(before[1].said.texts[2], "three\nfour\n");
  assert.match(before[2].said.texts[0], /module_missing[^]*No module named/);
  for (const pod of pods) api.store.remove(pod);
  for (const [index, pod] of pods.entries()) {
    const sources = Array(4).fill("folder");
    assert.deepEqual(await it.answers(idOf(pod)), { said: before[index].said, sources });
  }
  const id = idOf(pods[2]);
  const next = `spark-on-k8s app logs ${id} -n default --history ${it.history}`;
  assert.ok((await it.read("app", "diagnose", id)).stdout.includes(next));
  assert.ok((await it.json("app", "diagnose", id)).findings[0].suggestion.endsWith(next));
  const unknown = await it.read("app", "status", "other");
  assert.ok(unknown.stderr.includes(`--all-namespaces --history ${it.history}`));
  assert.match(
    (await it.read("app", "logs", "broken")).stderr,
    /latest run[^]*from the history folder/,
  );
  assert.equal((await it.json("app", "logs", `${id}-driver`)).from_history, "folder");
  assert.match((await it.read("apps", "list")).stdout, /module_missing.*from the history folder/);
  assert.match(
    (await it.read("app", "logs", id, "--executor=1")).stderr,
    /only those of executors that failed/,
  );
  it.sql("DELETE FROM logs");
  assert.match((await it.read("app", "logs", id)).stderr, /dropped to make room/);
  assert.equal((await it.json("app", "wait", id)).error.code, "not_found");
  assert.equal((await it.json("app", "status", "other")).error.code, "not_found");
});

Deno.test("a run with retries keeps its answers as its pods and then its Job go", async () => {
  await using it = await setUp();
  const { api, dir } = it;
  await api.cli(["job", "submit", dir.write("job.yaml", jobData({ retries: 1 }))]);
  const [job] = ofKind(api, "Job");
  const pods = [attempt(api, job, 137), attempt(api, job, 1)];
  pods[0].metadata.creationTimestamp = at(-60);
  api.logs[pods[1].metadata.name] = realLog("executor-module");
  endJob(api, job, "Failed");
  await it.once();
  const { said } = await it.answers(job.metadata.name);
  assert.deepEqual(said.items.map((row: Json) => row.attempt), [1, 2]);
  for (const object of [pods[1], pods[0], job]) {
    api.store.remove(object);
    assert.deepEqual((await it.answers(job.metadata.name)).said, said, object.metadata.name);
  }
  assert.equal((await it.json("app", "status", pods[0].metadata.name)).exit_code, 137);
  const { runs } = await it.json("job", "history", "etl");
  assert.deepEqual(runs.map((run: Json) => [run.app_id, run.attempts]), [[job.metadata.name, 2]]);
});

Deno.test("a job's name means its latest run, wherever that is", async () => {
  await using it = await setUp();
  const [old, latest] = [await it.ended("etl", 0), await it.ended("etl", 1)];
  old.metadata.creationTimestamp = at(-500);
  latest.metadata.creationTimestamp = at(-400);
  await it.once();
  it.api.store.remove(latest);
  assert.equal((await it.json("app", "status", "etl")).app_id, idOf(latest));
  const live = await it.api.submit("--name", "etl");
  assert.equal((await it.json("app", "status", "etl")).app_id, idOf(live));
});

Deno.test("a keyed run that nobody watched gets the outcome of its own UID, and no other", async () => {
  await using it = await setUp();
  const { api } = it;
  const submit = (...flags: string[]) =>
    it.json("app", "submit", ...APP, "--name=etl", "--run-key=k", "--wait", ...flags);
  const first = await it.ended("etl", 1, "--run-key=k");
  await it.once();
  api.store.remove(first);
  assert.equal((await api.cli(["app", "status", idOf(first)])).stdout, "Unknown\n");
  const [row, ...others] = (await it.json("apps", "list")).items;
  assert.deepEqual([row.status, row.key, row.cause, others], ["Failed", "k", "module_missing", []]);
  assert.deepEqual((await it.json("apps", "list", "--status=unknown")).items, []);
  const { attached, status, findings } = await submit();
  assert.deepEqual([attached, status, findings[0].cause], [true, "Failed", "module_missing"]);
  const noted = (await api.cli(["app", "status", idOf(first), "-o", "json"])).json();
  assert.deepEqual([noted.status, noted.from_history], ["Failed", undefined]);

  // The freed key gives a new run the same ID, and the monitor never sees that run end.
  await api.cli(["app", "delete", idOf(first)]);
  const second = await api.submit("--name=etl", "--run-key=k");
  assert.equal(idOf(second), idOf(first));
  api.report(second, "Running", { driver: running() });
  await it.once();
  api.store.remove(second);
  await it.once();
  assert.equal((await submit("--rerun=failed")).ending, "unknown");
  assert.equal((await it.json("app", "wait", idOf(second))).ending, "unknown");

  const waited = await it.ended("load", 0, "--run-key=k");
  await it.once();
  api.store.remove(waited);
  assert.equal((await it.read("app", "wait", idOf(waited))).code, 0);
});

Deno.test("a deployed job's last run is known after Kubernetes has removed it", async () => {
  await using it = await setUp();
  const { api, dir } = it;
  await api.cli(["job", "deploy", dir.write("job.yaml", jobData({ schedule: "@daily" }))]);
  const job = fire(api, ofKind(api, "CronJob")[0]);
  const pod = attempt(api, job, 1);
  endJob(api, job, "Failed");
  await it.once();
  const [before] = (await it.json("job", "list")).items;
  [pod, job].forEach((object) => api.store.remove(object));
  assert.match((await api.cli(["job", "list"])).stdout, /Unknown/);
  const [{ last_run, recent_runs }] = (await it.json("job", "list")).items;
  assert.deepEqual(recent_runs, [{ ...before.last_run, from_history: "folder" }]);
  assert.deepEqual(last_run, recent_runs[0]);
  assert.match((await it.read("job", "list")).stderr, /removed are from the history folder/);
});

Deno.test("tuning takes the latest runs, and sizes for the largest of the month", async () => {
  await using it = await setUp();
  const { api, dir } = it;
  const spec = { executor_resources: { cpu: 2, memory: 8192 }, executor_instances: { initial: 1 } };
  const file = dir.write("job.yaml", jobData(spec));
  assert.match((await api.cli(["job", "tune", file])).stderr, /no run to go by/);
  const pods = [];
  for (let index = 0; index < 9; index++) {
    const pod = await it.ended("etl", 0, "--record-metrics");
    pod.metadata.creationTimestamp = at(index - 200);
    api.logs[pod.metadata.name] = index === 1 ? recording(900, 2000) : recording(1);
    pods.push(pod);
  }
  await it.once();
  const heapOf = ({ settings }: Json) => settings.executor_resources.memory;
  const latest = (await api.cli(["job", "tune", file, "-o", "json"])).json();
  assert.deepEqual(latest.runs.map((run: Json) => run.app_id), pods.slice(-5).map(idOf));
  const needed = heapOf(await it.json("job", "tune", file, "--from", idOf(pods[1])));
  assert.ok(needed > 3 * heapOf(latest));
  pods.forEach((pod) => api.store.remove(pod));
  const tuning = await it.json("job", "tune", file);
  assert.equal(heapOf(tuning), needed);
  assert.ok(tuning.runs.every((run: Json) => run.from_history === "folder"));
  const { stdout } = await it.read("job", "tune", file);
  assert.match(stdout, new RegExp(`^  ${idOf(pods[1])}  from the history folder$`, "m"));
});

Deno.test("usage has a saving for a recorded run, with executors or without", async () => {
  await using it = await setUp();
  const onExecutors = await it.ended("wide", 0, "--record-metrics");
  it.api.logs[onExecutors.metadata.name] = recording(1);
  const alone = await it.ended(
    "alone",
    0,
    "--record-metrics",
    "--local-mode",
    "--driver-memory=8192",
  );
  it.api.logs[alone.metadata.name] = recording(1, 0, "driver");
  await it.ended("unrecorded", 0);
  await it.once();
  const { groups } = await it.json("apps", "usage");
  const saves = groups.map(({ name, saving }: Json) => [name, saving && saving.gib_hours > 0]);
  assert.deepEqual(Object.fromEntries(saves), { wide: true, alone: true, unrecorded: null });
});

Deno.test("without a monitor a command sends one more request at most, and warns of nothing", async () => {
  await using it = await setUp();
  const { api } = it;
  const pod = await it.ended("etl", 0);
  const asked = async (...args: string[]) => {
    api.calls.length = 0;
    const { stderr } = await api.cli(args);
    assert.doesNotMatch(stderr, /monitor|history/i);
    return api.calls.filter(({ path, query }) => `${path}${query}`.includes(MONITOR_NAME)).length;
  };
  for (const mayLook of [true, false]) {
    if (!mayLook) api.on("GET configmaps", () => refusal(403, "forbidden"));
    assert.equal(await asked("app", "diagnose", idOf(pod)), 0);
    assert.equal(await asked("app", "status", "gone"), 1);
    assert.equal(await asked("apps", "list"), 1);
    assert.equal(await asked("apps", "list", "-A"), 1);
  }
  const { code, stderr } = await api.cli(["apps", "usage"]);
  assert.equal(code, 4);
  assert.match(stderr, /No monitor .* monitor install -n default/);
});

Deno.test("a monitor that cannot be reached is reported once, and the command goes on", async () => {
  await using it = await setUp();
  const { api } = it;
  const pod = await it.ended("etl", 0);
  api.store.add({ kind: "ConfigMap", metadata: { name: MONITOR_NAME, namespace: "default" } });
  for (const args of [["apps", "list"], ["apps", "list", "-A"], ["app", "status", "etl"]]) {
    const { code, stdout, stderr } = await api.cli(args);
    assert.deepEqual([code, /Succeeded/.test(stdout)], [0, true]);
    assert.equal(stderr.match(/monitor of namespace default cannot be reached/g)?.length, 1);
  }
  assert.equal((await api.cli(["job", "history", "etl"])).code, 1);
  api.fault = (call, proceed) => nameOf(call) === "GET secrets" ? "hold" : proceed();
  const { stdout, stderr } = await api.cli(["apps", "list"]);
  assert.ok(stdout.includes(idOf(pod)));
  assert.match(stderr, /has not answered for \d s. Only what the cluster knows is shown/);
});

Deno.test("a removed run's time is not missed, and a time without a run is, if it was watched", async () => {
  await using it = await setUp();
  const { api, dir } = it;
  const last = new Date(Math.floor(Date.now() / 60_000) * 60_000 - 43_200_000);
  const time = (day: number) => last.getTime() + day * 86_400_000;
  const iso = (ms: number) => new Date(ms).toISOString().replace(".000", "");
  const schedule = {
    cron: `${last.getUTCMinutes()} ${last.getUTCHours()} * * *`,
    keep_succeeded: 0,
    concurrency: "allow",
  };
  await api.cli(["job", "deploy", dir.write("job.yaml", jobData({ schedule }))]);
  const [cronJob] = ofKind(api, "CronJob");
  Object.assign(cronJob.metadata, { annotations: {}, creationTimestamp: iso(time(-3) - 60_000) });
  const jobs = [-3, -1, 0].map((day) => {
    const job = fire(api, cronJob);
    job.metadata.name = `etl-${time(day) / 60_000}`;
    endJob(api, job, "Complete");
    return job;
  });
  cronJob.status.lastScheduleTime = iso(time(0));
  await it.once();
  jobs.forEach((job) => api.store.remove(job));
  const listed = async () => {
    const [{ missed_times, unknown_until }] = (await it.json("job", "list")).items;
    return [missed_times.map(Date.parse), unknown_until && Date.parse(unknown_until)];
  };
  assert.deepEqual(await listed(), [[], time(-2)]);
  it.sql("REPLACE INTO notes VALUES ('watched', ?)", JSON.stringify([{ from: 0, to: Date.now() }]));
  assert.deepEqual(await listed(), [[time(-2)], null]);
  const again = await it.json("job", "run", "etl", "--at", iso(time(-1)));
  assert.match(again.error.message, /has already succeeded/);
  const running = it.read("job", "run", "etl", "--missed");
  const started = await soon(
    "a run starts",
    () => ofKind(api, "Job").find((job) => !job.metadata.annotations[SUBMITTING_GATE]),
  );
  attempt(api, started, 0);
  endJob(api, started, "Complete");
  const { code, stderr } = await running;
  assert.equal(code, 0, stderr);
  assert.deepEqual(ofKind(api, "Job").map((job) => job.metadata.name), [
    `etl-${time(-2) / 60_000}`,
  ]);
});

Deno.test("a failed executor's log is there after Spark has deleted its pod", async () => {
  await using it = await setUp();
  const { api } = it;
  const driver = await api.submit();
  api.report(driver, "Running", { driver: running() });
  await using _monitor = await it.start();
  const executor = api.addExecutor(driver);
  api.store.change(executor, ({ metadata }) => metadata.labels["spark-exec-id"] = "7");
  api.logs[executor.metadata.name] = "first\nlast\n";
  api.report(executor, "Failed", { executor: exited(52) });
  await soon("its log is stored", () => it.logsOf(driver)[7]);
  api.store.remove(executor);
  const logs = (...flags: string[]) =>
    it.read("app", "logs", idOf(driver), "--no-follow", ...flags);
  const { stdout, stderr } = await logs("--executor=7");
  assert.deepEqual([stdout, /from the history/.test(stderr)], ["first\nlast\n", true]);
  api.report(driver, "Failed", { driver: exited(1) });
  await it.complete(driver);
  api.store.remove(driver);
  assert.equal((await logs("--executor=all", "--tail=1")).stdout, "[executor 7] last\n");
});
