import assert from "node:assert/strict";
import { exited, idOf, running, soon } from "../support/fake-api.ts";
import { attempt, endJob, ofKind } from "../support/fake-jobs.ts";
import { at, refusal } from "../support/fake-store.ts";
import { nameOf } from "../support/fault-server.ts";
import { jobData, realLog } from "../support/files.ts";
import { monitored } from "./set-up.ts";

type Setting = Awaited<ReturnType<typeof monitored>>;

async function submitWithRetries({ api, dir }: Setting) {
  const { code, stderr } = await api.cli([
    "job",
    "submit",
    dir.write("job.yaml", jobData({ retries: 1 })),
  ]);
  assert.equal(code, 0, stderr);
  return ofKind(api, "Job").at(-1);
}

Deno.test("a run that ends is stored once, with the diagnosis and log that its pod gives", async () => {
  await using it = await monitored();
  const { api } = it;
  const pod = await api.submit("--name", "etl", "--executor-min-instances", "3");
  api.report(pod, "Running", { driver: running() });
  {
    await using monitor = await it.start();
    assert.match(monitor.stderr.text, /which has 1 live run\n/);
    api.calls.length = 0;
    api.logs[pod.metadata.name] = realLog("executor-module");
    api.report(pod, "Failed", { driver: exited(1) });
    const row = await it.complete(pod);
    assert.deepEqual(api.calls.filter(({ method }) => method !== "GET"), []);
    const { findings } = (await api.cli(["app", "diagnose", idOf(pod), "-o", "json"])).json();
    assert.equal(row.cause, "module_missing");
    assert.equal(row.diagnosis.findings[0].message, findings[0].message);
    assert.deepEqual(it.logsOf(pod), { driver: { text: api.logs[pod.metadata.name], gap: null } });
    assert.equal(row.requested.cores, 4);
    assert.match(monitor.stderr.text, /Stored etl-\S+: Failed \(module_missing\)\n/);
  }
  const again = await it.once();
  assert.equal(again.json().stored_runs, 1);
  assert.doesNotMatch(again.stderr, /Stored/);
});

Deno.test("credentials are hidden in a stored log, also without the right to read Secrets", async () => {
  await using it = await monitored();
  const { api } = it;
  const filler = "a line\n".repeat(9360);
  const key = `-----BEGIN PRIVATE KEY-----\n${"TUlJRXZR\n".repeat(30)}-----END PRIVATE KEY-----\n`;
  for (const mayRead of [true, false]) {
    const pod = await api.submit("--secret-env-var", "DB_PASSWORD=s3cr3t-Value9");
    if (!mayRead) api.on("GET secrets", () => refusal(403, "forbidden"));
    api.logs[pod.metadata.name] =
      `${filler}${key}jdbc://me:hunter2hunter2@db\nI saw s3cr3t-Value9\n`;
    api.report(pod, "Succeeded", { driver: exited(0) });
    await it.once();
    const { text } = it.logsOf(pod).driver;
    assert.ok(text.startsWith(filler));
    assert.doesNotMatch(text, /hunter2|TUlJ/);
    assert.equal(text.includes("I saw <redacted>\n"), mayRead);
  }
});

Deno.test("a Secret that is absent leaves the values of the others masked", async () => {
  await using it = await monitored();
  const pod = await it.api.submit("--secret-env-var", "DB_PASSWORD=s3cr3tValue9");
  pod.spec.containers[0].envFrom = [{ secretRef: { name: "absent", optional: true } }];
  it.api.logs[pod.metadata.name] = "Traceback (most recent call last):\n" +
    '  File "/app/main.py", line 1, in <module>\nValueError: I saw s3cr3tValue9\n';
  it.api.report(pod, "Failed", { driver: exited(1) });
  await it.once();
  assert.match(it.logsOf(pod).driver.text, /I saw <redacted>\n/);
  assert.deepEqual(it.sql("SELECT exceptions FROM logs"), [{ exceptions: "[null]" }]);
});

Deno.test("a deleted driver's log is masked, although its Secret goes with it", async () => {
  await using it = await monitored();
  const { api } = it;
  const pod = await api.submit("--secret-env-var", "DB_PASSWORD=s3cr3tValue9");
  api.logs[pod.metadata.name] = "I saw s3cr3tValue9\n";
  api.report(pod, "Running", { driver: running() });
  await using _ = await it.start();
  api.store.change(pod, () => pod.metadata.deletionTimestamp = at(30));
  await soon("it is followed", () => api.calls.filter(({ query }) => query.has("follow"))[1]);
  api.store.remove(ofKind(api, "Secret")[0]);
  api.store.remove(pod);
  await it.complete(pod);
  assert.equal(it.logsOf(pod).driver.text, "I saw <redacted>\n");
});

Deno.test("a stored diagnosis never has a secret value that the job printed", async () => {
  await using it = await monitored();
  const { api } = it;
  for (const mayRead of [true, false]) {
    const pod = await api.submit("--secret-env-var", "DB_PASSWORD=s3cr3tValue9");
    if (!mayRead) api.on("GET secrets", () => refusal(403, "forbidden"));
    api.logs[pod.metadata.name] = "Traceback (most recent call last):\n" +
      '  File "/app/main.py", line 1, in <module>\n' +
      "ModuleNotFoundError: No module named 's3cr3tValue9'\n";
    api.report(pod, "Failed", { driver: exited(1) });
    await it.once();
    const { uid } = pod.metadata;
    const [{ exceptions }] = it.sql("SELECT exceptions FROM logs WHERE uid = ?", uid);
    assert.deepEqual(JSON.parse(exceptions), [mayRead ? "No module named '<redacted>'" : null]);
    assert.equal(it.rowOf(pod).cause, "module_missing");
  }
  assert.doesNotMatch(JSON.stringify(it.sql("SELECT * FROM runs, observations")), /s3cr3t/);
});

Deno.test("only the end of a long log is kept, from a whole line on", async () => {
  await using it = await monitored();
  const pod = await it.api.submit();
  const line = `${"x ".repeat(5000)}\n`;
  it.api.logs[pod.metadata.name] = `first\n${line.repeat(1100)}last\n`;
  it.api.report(pod, "Succeeded", { driver: exited(0) });
  await it.once();
  const { text, gap } = it.logsOf(pod).driver;
  assert.ok(text === `${line.repeat(1048)}last\n`);
  assert.equal(gap, "Only the last 10 MiB of the log were kept");
});

Deno.test("a run that vanished unseen is unknown, and one that was seen to be deleted has failed", async () => {
  await using it = await monitored();
  const { api } = it;
  const pods = [await api.submit(), await api.submit(), await api.submit()];
  const [whileDown, whileCut, deleted] = pods;
  for (const pod of pods) api.report(pod, "Running", { driver: running() });
  assert.equal((await it.once()).json().live_runs, 3);
  api.store.remove(whileDown);

  await using monitor = await it.start();
  api.store.remove(deleted);
  await it.stored(deleted);
  api.fault = () => refusal(503, "restarting");
  api.cutConnections();
  await soon("the outage is told", () => /cannot read the cluster/.test(monitor.stderr.text));
  api.store.remove(whileCut);
  api.heal();
  const rows = await Promise.all(pods.map(it.stored));
  assert.deepEqual(rows.map(({ summary }) => [summary.status, summary.reason]), [
    ["Unknown", "PodGone"],
    ["Unknown", "PodGone"],
    ["Failed", "Deleted"],
  ]);
  assert.equal(rows[0].summary.finished_at, null);
  await soon("its end is told", () => /can read the cluster again/.test(monitor.stderr.text));
});

Deno.test("an outcome that was seen survives a stop of the monitor and the loss of the pod", async () => {
  await using it = await monitored();
  const { api } = it;
  const pod = await api.submit();
  api.on("GET pods/log", () => "hold");
  api.report(pod, "Failed", { driver: exited(1) });
  {
    await using _ = await it.start();
    await soon("the log is asked for", () => api.calls.some((it) => nameOf(it) === "GET pods/log"));
  }
  assert.equal(it.rowOf(pod), undefined);
  api.store.remove(pod);
  await it.once();
  assert.deepEqual([it.rowOf(pod).status, it.rowOf(pod).summary.exit_code], ["Failed", 1]);
});

Deno.test("a pod that goes before its log is read keeps its outcome, and the diagnosis says so", async () => {
  await using it = await monitored();
  await using _ = await it.start();
  const pod = await it.api.submit();
  it.api.report(pod, "Failed", { driver: exited(1) });
  it.api.store.remove(pod);
  const { summary, diagnosis: { findings } } = await it.complete(pod);
  assert.deepEqual([summary.reason, findings.length, it.logsOf(pod)], ["Error", 1, {}]);
  assert.match(findings[0].suggestion, /but it has gone with the pod$/);
});

/** Twenty runs whose logs never come, and one whose log does. */
async function slowAndQuick({ api }: Setting) {
  const first = await api.submit("--name", "slow");
  const slow = Array.from({ length: 20 }, (_, index) => {
    const { name: _name, uid: _uid, ...metadata } = structuredClone(first.metadata);
    metadata.labels["spark-app-id"] = `slow-${index}`;
    return api.store.add({ ...first, metadata: { ...metadata, name: `slow-${index}-driver` } });
  });
  const quick = await api.submit("--name", "quick");
  api.logs[quick.metadata.name] = realLog("executor-module");
  api.on("GET pods/log", (call, proceed) => call.path.includes("slow") ? "hold" : proceed());
  return { slow, quick };
}

Deno.test("logs that hang hold up no other run's diagnosis", async () => {
  await using it = await monitored();
  const [{ api }, { slow, quick }] = [it, await slowAndQuick(it)];
  await using _ = await it.start();
  for (const pod of [...slow, quick]) api.report(pod, "Failed", { driver: exited(1) });
  assert.equal((await it.stored(quick)).cause, "module_missing");
  assert.deepEqual(slow.filter(it.rowOf), []);
});

Deno.test("only twelve logs are under way at once, and a diagnosis waits for none", async () => {
  await using it = await monitored();
  const [{ api }, { slow, quick }] = [it, await slowAndQuick(it)];
  await using _ = await it.start();
  const underWay = () =>
    new Set(
      api.calls.filter(({ query }) => query.has("timestamps") && !query.has("limitBytes"))
        .map(({ path }) => path),
    ).size;
  for (const pod of slow) api.report(pod, "Succeeded", { driver: exited(0) });
  await soon("twelve are read", () => underWay() >= 12);
  // Longer than a slow log keeps its place.
  await new Promise((resolve) => setTimeout(resolve, 2500));
  api.report(quick, "Failed", { driver: exited(1) });
  assert.equal((await it.stored(quick)).cause, "module_missing");
  assert.equal(underWay(), 12);
});

Deno.test("a run with retries is stored after its attempts, even if their pods have gone", async () => {
  await using it = await monitored();
  const { api } = it;
  const job = await submitWithRetries(it);
  await using _ = await it.start();
  const first = attempt(api, job, 1);
  await it.complete(first);
  assert.equal(it.rowOf(job), undefined);
  api.store.remove(first);
  const last = attempt(api, job);
  api.logs[last.metadata.name] = realLog("executor-module");
  api.report(last, "Failed", { driver: exited(2) });
  endJob(api, job, "Failed");
  const { summary, attempts, cause, kind, id } = await it.stored(job);
  assert.deepEqual([kind, attempts, cause], ["job", 2, "module_missing"]);
  assert.deepEqual([summary.status, summary.reason, summary.exit_code], ["Failed", "Error", 2]);
  assert.ok(id > it.rowOf(last).id);
});

Deno.test("a Job that vanished is unknown, unless an attempt was seen to succeed", async () => {
  await using it = await monitored();
  const jobs = [await submitWithRetries(it), await submitWithRetries(it)];
  const pods = jobs.map((job, exitCode) => attempt(it.api, job, exitCode));
  await it.once();
  for (const object of [...pods, ...jobs]) it.api.store.remove(object);
  await it.once();
  assert.deepEqual(jobs.map((job) => it.rowOf(job).status), ["Succeeded", "Unknown"]);
});

Deno.test("a failed executor's log and cause are kept, and executors count in the usage", async () => {
  await using it = await monitored();
  const { api } = it;
  await using _ = await it.start();
  const driver = await api.submit();
  api.store.change(driver, () => driver.metadata.creationTimestamp = at(1));
  api.report(driver, "Running", { driver: running() });
  const executor = api.addExecutor(driver);
  executor.metadata.labels["spark-exec-id"] = "7";
  executor.spec.containers[0].resources = { requests: { cpu: "36" } };
  const log = 'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space\n';
  api.logs[executor.metadata.name] = log;
  api.report(executor, "Failed", { executor: exited(52, { ago: 50 }) });
  await soon("its log is stored", () => it.logsOf(driver)[7]);
  api.store.remove(executor);
  api.report(driver, "Failed", { driver: exited(11) });
  const row = await it.complete(driver);
  assert.equal(it.logsOf(driver)[7].text, log);
  assert.deepEqual([row.cause, row.diagnosis.findings[0].origin], ["heap_full", "executor"]);
  // 36 cores for 50 s, and the driver's one for 90 s.
  assert.ok(Math.abs(row.core_hours - 0.525) < 0.03, row.core_hours);
  assert.equal(row.is_estimate, 0);
});

Deno.test("a folder takes one monitor and one namespace, and bad input creates nothing", async () => {
  await using it = await monitored();
  const { api, dir, command } = it;
  const refused = async (pattern: RegExp, words: string[]) => {
    const { code, stderr } = await api.cli(words);
    assert.notEqual(code, 0);
    assert.match(stderr, pattern);
  };
  await refused(/--history FOLDER is required/, ["monitor", "run"]);
  await refused(/namespace/, [...command, "-n", "Not/Valid"]);
  assert.deepEqual([...Deno.readDirSync(dir.path)], []);
  await refused(/file: error: is a file/, [
    "monitor",
    "run",
    "--history",
    dir.write("file", ""),
  ]);
  dir.write("other/history.db", "This is no database, though it is long enough for one.".repeat(9));
  await refused(/history.db: error: .*not a database/, [
    "monitor",
    "run",
    "--history",
    dir.at("other"),
  ]);
  {
    await using _ = await it.start();
    await refused(/history: error: is in use by another monitor/, [...command, "--once"]);
  }
  api.store.add({ kind: "Namespace", metadata: { name: "other" } });
  await refused(/history of namespace default, and not of other/, [...command, "-n", "other"]);
  api.on("LIST jobs", () => refusal(403, "jobs.batch is forbidden"));
  await refused(/forbidden/, command);
});
