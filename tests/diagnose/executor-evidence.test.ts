import assert from "node:assert/strict";
import type { Json } from "../support/cluster.ts";
import { exited, type FakeApi, fakeApi, idOf, running, soon } from "../support/fake-api.ts";
import { refusal } from "../support/fake-store.ts";
import { realLog } from "../support/files.ts";

function addExecutor(api: FakeApi, driver: Json, id: number, log: string): Json {
  const pod = api.addExecutor(driver);
  pod.metadata.labels["spark-exec-id"] = String(id);
  api.logs[pod.metadata.name] = log;
  api.report(pod, "Running", { executor: running() });
  return pod;
}

async function runningDriver(api: FakeApi, ...flags: string[]): Promise<Json> {
  const pod = await api.submit(...flags);
  api.report(pod, "Running", { driver: running() });
  return pod;
}

const diagnose = async (api: FakeApi, pod: Json) =>
  (await api.cli(["app", "diagnose", idOf(pod), "--output=json"])).json().findings;

/** A waiter sees one executor fail, and Spark deletes it. */
async function watchFailure(api: FakeApi, driver: Json, log: string) {
  const waiter = api.start(["app", "wait", idOf(driver)]);
  const executor = addExecutor(api, driver, 1, log);
  api.report(executor, "Failed", { executor: exited(1) });
  await soon("it is reported", () => /warning: .*exited with code 1/.test(waiter.stderr.text));
  api.store.remove(executor);
  return waiter;
}

function giveUp(api: FakeApi, driver: Json) {
  api.logs[driver.metadata.name] = realLog("crash-loop");
  api.report(driver, "Failed", { driver: exited(11) });
}

Deno.test("what a waiter saw of an executor reaches its error, a diagnosis and a list", async () => {
  await using api = await fakeApi();
  const driver = await runningDriver(api, "--run-key", "k");
  const waiter = await watchFailure(api, driver, realLog("executor-unreachable"));
  giveUp(api, driver);
  const { code, stderr } = await waiter.done;
  assert.equal(code, 3);
  assert.match(
    stderr,
    /failed\n.*cannot reach the driver.*kept failing[^]*\| Caused by: java.net.Unkn/,
  );
  assert.doesNotMatch(stderr, /kubectl|--executor/);
  assert.equal(
    (await api.cli(["apps", "list", "--output=json"])).json().items[0].cause,
    "driver_unreachable",
  );
  const later = await diagnose(api, driver);
  assert.deepEqual([later.length, later[0].cause, later[0].origin], [
    1,
    "driver_unreachable",
    "executor",
  ]);
  assert.equal(later[0].log_tail.at(-1), "Caused by: java.net.UnknownHostException");
  api.store.remove(driver);
  assert.deepEqual(await diagnose(api, driver), later);
});

Deno.test("the evidence outlives the waiter, and holds no secret", async () => {
  await using api = await fakeApi();
  const driver = await runningDriver(api, "--conf", "spark.hadoop.fs.s3a.secret.key=swordfish");
  const log = "\x1b[31musing swordfish and password=hunter2\x07\n" +
    "27/01/02 03:04:05 ERROR Executor: Exception in task 0.0 in stage 0.0 (TID 0): hunter2\n" +
    'Exception in thread "main" com.acme.Refused: hunter2\nand hunter2\n\tat com.acme.A.b(A.java:1)\n';
  const waiter = await watchFailure(api, driver, log);
  await soon("it is saved", () => driver.metadata.annotations["spark-on-k8s.io/executor-failure"]);
  waiter.signal("SIGTERM");
  await waiter.done;
  giveUp(api, driver);
  const [{ message, log_tail }] = await diagnose(api, driver);
  assert.match(message, /exited with code 1 after com.acme.Refused at A.java:1\. Executors kept/);
  assert.equal(log_tail[0], "using <redacted> and password=<redacted>");
  assert.doesNotMatch(JSON.stringify([log_tail, driver.metadata]), /hunter2|swordfish/);
});

Deno.test("a waiter that may not patch the pod still reports the evidence", async () => {
  await using api = await fakeApi();
  const driver = await runningDriver(api);
  api.on("PATCH pods", () => refusal(403));
  const waiter = await watchFailure(api, driver, realLog("java-agent"));
  giveUp(api, driver);
  assert.match(
    (await waiter.done).stderr,
    /failed\n.*metrics.jar[^]*spark.executor.extraJavaOptions/,
  );
});

Deno.test("an executor that was replaced is not blamed for the run", async () => {
  await using api = await fakeApi();
  const driver = await runningDriver(api);
  const waiter = await watchFailure(api, driver, realLog("java-agent"));
  await soon("it is saved", () => driver.metadata.annotations["spark-on-k8s.io/executor-failure"]);
  addExecutor(api, driver, 2, "");
  const verdicts = async () =>
    (await diagnose(api, driver)).map((it: Json) => `${it.severity} ${it.cause}`);
  assert.deepEqual(await verdicts(), ["warning java_option_invalid"]);
  api.report(driver, "Succeeded", { driver: exited(0) });
  assert.equal((await waiter.done).code, 0);
  assert.deepEqual(await verdicts(), []);
  api.logs[driver.metadata.name] = realLog("sql-table");
  api.report(driver, "Failed", { driver: exited(1) });
  assert.deepEqual(await verdicts(), ["error sql_table_missing", "warning java_option_invalid"]);
});

Deno.test("a command is offered only while it works", async () => {
  await using api = await fakeApi();
  const keep = ["--conf", "spark.kubernetes.executor.deleteOnTermination=false"];
  const driver = await runningDriver(api, ...keep, "--run-key", "k");
  api.report(addExecutor(api, driver, 4, "it broke\n"), "Failed", { executor: exited(3) });
  // This one only followed its driver.
  const last = addExecutor(api, driver, 5, "ERROR Backend: Driver etl:7078 disassociated!\n");
  api.report(last, "Failed", { executor: exited(1) });
  giveUp(api, driver);
  await api.cli(["app", "status", idOf(driver)]);
  const [{ suggestion }] = await diagnose(api, driver);
  const command = /spark-on-k8s (app logs .*--executor 4)$/.exec(suggestion)![1];
  assert.equal((await api.cli(command.split(" "))).stdout, "it broke\n");
  api.store.remove(driver);
  const [recorded] = await diagnose(api, driver);
  assert.deepEqual([recorded.log_tail, recorded.advice], [["it broke"], null]);
});

Deno.test("a forged annotation is ignored, or shown as text", async () => {
  await using api = await fakeApi();
  const driver = await api.submit();
  api.report(driver, "Failed", { driver: exited(1) });
  const forged = {
    code: "x",
    cause: "y",
    reason: "z",
    pod: "p",
    message: "\x1b[2J",
    suggestion: "s",
  };
  const cases: [unknown, string][] = [
    [null, "The driver exited with code 1"],
    [{ ...forged, advice: { action: "logs" } }, "The driver exited with code 1"],
    [forged, "\\u001b[2J"],
  ];
  for (const [saved, message] of cases) {
    driver.metadata.annotations["spark-on-k8s.io/cause"] = JSON.stringify(saved);
    assert.equal((await diagnose(api, driver))[0].message, message);
  }
});

Deno.test("a kill is not told to submit again, and a local master is not called idle", async () => {
  await using api = await fakeApi();
  const driver = await runningDriver(api);
  api.logs[driver.metadata.name] = realLog("local-master").replace(/.*stopped Spark.*/, "");
  const waiter = api.start(["app", "wait", idOf(driver), "--report-interval", "0.05"]);
  await soon("it is reported", () => /the driver does all the work/.test(waiter.stderr.text));
  await api.cli(["app", "kill", idOf(driver)]);
  api.report(driver, "Failed", { driver: exited(143) });
  const { stderr } = await waiter.done;
  assert.match(stderr, /was killed[^]*stopped on request/);
  assert.doesNotMatch(stderr, /again|asked for none/);
});

Deno.test("the logs of executors are followed as they come and go", async () => {
  await using api = await fakeApi();
  const driver = await runningDriver(api);
  const logs = (...flags: string[]) =>
    api.start(["app", "logs", idOf(driver), "--executor", ...flags]);
  const end = (pod: Json) => api.report(pod, "Succeeded", { executor: exited(0) });
  const first = addExecutor(api, driver, 1, "one\nmore\n");
  const [all, second] = [logs("all"), logs("2")];
  await soon("the first is read", () => all.stdout.text.includes("more"));
  assert.equal((await logs("1", "--tail", "1").done).stdout, "more\n");
  api.store.remove(first);
  end(addExecutor(api, driver, 2, "two\n"));
  assert.deepEqual([(await second.done).code, second.stdout.text], [0, "two\n"]);
  await soon("the second is read", () => all.stdout.text.includes("two"));

  const gone = await logs("1").done;
  assert.equal(gone.code, 4);
  assert.match(gone.stderr, /no log of executor 1.*app diagnose/);
  api.report(driver, "Succeeded", { driver: exited(0) });
  const { code, stdout } = await all.done;
  assert.deepEqual([code, stdout], [0, "[executor 1] one\n[executor 1] more\n[executor 2] two\n"]);
  assert.match((await logs("0").done).stderr, /1 or more, or all/);
});

Deno.test("the first executors to fail hold the cause, with or without a waiter", async () => {
  for (const waits of [true, false]) {
    await using api = await fakeApi();
    const keep = `spark.kubernetes.executor.deleteOnTermination=${waits}`;
    const driver = await runningDriver(api, "--conf", keep);
    const waiter = waits && api.start(["app", "wait", idOf(driver)]);
    const ends = [["local-dir", 53], ["executor-unreachable", 1], ["driver-stopping", 1]] as const;
    for (const [index, [log, code]] of ends.entries()) {
      const executor = addExecutor(api, driver, index + 1, realLog(log));
      executor.spec.containers[0].volumeMounts = [{ name: "scratch", mountPath: "/scratch" }];
      api.report(executor, "Failed", { executor: exited(code) });
      if (!waiter) continue;
      const isRead = ({ path, query }: Json) =>
        path.endsWith(`${executor.metadata.name}/log`) && query.get("tailLines") === "400";
      await soon("its log is read", () => api.calls.some(isRead));
    }
    giveUp(api, driver);
    if (waiter) await waiter.done;
    const [{ cause, message, suggestion }, ...rest] = await diagnose(api, driver);
    assert.deepEqual([cause, rest], ["path_not_writable", []]);
    assert.match(
      `${message}. ${suggestion}`,
      /: \/scratch\..*kept failing.*securityContext.fsGroup/,
    );
  }
});

Deno.test("an executor that failed long before the others is not their cause", async () => {
  await using api = await fakeApi();
  const driver = await runningDriver(api);
  const early = addExecutor(api, driver, 1, realLog("local-dir"));
  api.report(early, "Failed", { executor: exited(53, { ago: 3600 }) });
  api.report(addExecutor(api, driver, 2, realLog("java-agent")), "Failed", { executor: exited(1) });
  giveUp(api, driver);
  assert.equal((await diagnose(api, driver))[0].cause, "java_option_invalid");
});

Deno.test("an executor's exit 137 is a shortage of memory only on evidence", async () => {
  const cases = [
    ["Error", "", "executor_killed"],
    ["OOMKilled", "", "memory_limit"],
    ["Error", "#\n# java.lang.OutOfMemoryError: Java heap space\n", "heap_full"],
  ];
  for (const [reason, log, cause] of cases) {
    await using api = await fakeApi();
    const driver = await runningDriver(api);
    api.report(addExecutor(api, driver, 1, log), "Failed", { executor: exited(137, { reason }) });
    assert.equal((await diagnose(api, driver))[0].cause, cause);
  }
});

Deno.test("output on an executor's own disk is a warning, also after a success", async () => {
  await using api = await fakeApi();
  const driver = await runningDriver(api);
  const waiter = api.start(["app", "wait", idOf(driver)]);
  // Only a few logs are followed, and the writer's is not among them.
  const executors = ["", "", realLog("saved-output")]
    .map((log, index) => addExecutor(api, driver, index + 1, log));
  await soon("they are seen", () => waiter.stderr.text.includes("3 running"));
  for (const pod of executors) api.report(pod, "Succeeded", { executor: exited(0) });
  await soon("it is saved", () => driver.metadata.annotations["spark-on-k8s.io/lost-output"]);
  for (const pod of executors) api.store.remove(pod);
  api.report(driver, "Succeeded", { driver: exited(0) });
  const { code, stderr } = await waiter.done;
  assert.equal(code, 0);
  assert.match(stderr, /warning: A task wrote its output to \/tmp\/report, .*own disk.*lost/);
  const [{ cause, severity }] = await diagnose(api, driver);
  assert.deepEqual([cause, severity], ["output_on_executor", "warning"]);
});

Deno.test("output is lost only where the volume does not keep it", async () => {
  const claim = (claimName: string) => ({ name: "out", persistentVolumeClaim: { claimName } });
  const volumeMounts = [{ name: "out", mountPath: "/tmp/report" }];
  const saved = realLog("saved-output");
  const cases: [log: string, volume: object, inDriver: boolean, says: RegExp][] = [
    [saved, { name: "out", emptyDir: {} }, true, /own disk/],
    [saved, claim("etl-exec-1-pvc-0"), false, /own disk/],
    [saved, claim("shared"), false, /driver does not mount/],
    [saved, claim("shared"), true, /^$/],
    [saved.replace("file:", "s3a://lake"), { name: "out", emptyDir: {} }, false, /^$/],
  ];
  for (const [log, volume, inDriver, says] of cases) {
    await using api = await fakeApi();
    const driver = await runningDriver(api);
    for (const { spec } of [addExecutor(api, driver, 1, log), ...inDriver ? [driver] : []]) {
      [spec.volumes, spec.containers[0].volumeMounts] = [[volume], volumeMounts];
    }
    assert.match((await diagnose(api, driver))[0]?.message ?? "", says);
  }
});

Deno.test("an executor that Spark has decommissioned is not lost, however its pod goes", async () => {
  await using api = await fakeApi();
  const driver = await runningDriver(api);
  const deleted = (id: number) =>
    `27/01/04 02:05:19 ERROR TaskSchedulerImpl: Lost executor ${id} on 10.244.0.140: ` +
    `The executor with id ${id} was deleted by a user or the framework.\n`;
  const causes = async (id: number) => {
    api.logs[driver.metadata.name] = realLog("decommissioned") + deleted(id);
    return (await diagnose(api, driver)).map(({ cause }: Json) => cause);
  };
  const executor = addExecutor(api, driver, 2, realLog("executor-decommissioned"));
  api.report(executor, "Failed", { executor: exited(137) });
  assert.deepEqual(await causes(2), []);
  assert.deepEqual(await causes(3), ["executor_deleted"]);
});
