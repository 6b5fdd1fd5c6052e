import assert from "node:assert/strict";
import { clusterTest, type Json, until } from "../support/cluster.ts";
import { IS_RELEASED, realRuns, RELEASABLE } from "../support/real-runs.ts";

const COUNTING = `from pyspark import SparkContext
print("ready", flush=True)
SparkContext().parallelize([1]).count()`;

clusterTest(
  "a driver whose executors do not fit says so, and takes them along when deleted",
  async () => {
    await using runs = await realRuns();
    const huge = [
      "--conf",
      "spark.kubernetes.executor.request.cores=5000",
      "--report-interval",
      "2",
    ];
    const waiter = await runs.ready(COUNTING, ...huge);
    const report =
      /no executors\. The executor cannot be scheduled.*Insufficient cpu.*executor_resources.cpu/g;
    await until("it is reported twice", () => waiter.stderr.text.match(report)?.[1]);
    // Spark creates its executors one at a time.
    await until(
      "both are counted",
      () => /Executors: 0 running, 2 pending/.test(waiter.stderr.text),
    );
    await until("the scheduler has tried both", async () => {
      const pods = await runs.ns.list("pods", "spark-role=executor");
      return pods.every(({ status }) => status.conditions?.length);
    });
    const { status, executors } = (await runs.run("app", "status", waiter.id)).document;
    assert.deepEqual([status, ...executors.map((it: Json) => it.reason)], [
      "Running",
      "Unschedulable",
      "Unschedulable",
    ]);
    await runs.run("app", "delete", waiter.id, "--force");
    assert.equal((await waiter.done).code, 4);
    await runs.emptied();
  },
);

clusterTest(
  "executors that a quota or a Role refuses are explained from the driver's log",
  async () => {
    await using runs = await realRuns();
    await runs.ns.create("resourcequotas", {
      metadata: { name: "one" },
      spec: { hard: { pods: "1" } },
    });
    await until(
      "the quota counts",
      async () => (await runs.ns.get("resourcequotas/one")).status.used,
    );
    const waiter = await runs.ready(COUNTING, "--report-interval", "2", "--on-abort", "delete");
    const report =
      /no executors\. The namespace's quota refuses executors: exceeded quota: one.*pods=1\./;
    await until("the quota is reported", () => report.test(waiter.stderr.text));
    waiter.signal("SIGTERM");
    assert.equal((await waiter.done).code, 143);
    await runs.ns.delete("resourcequotas/one");

    const { code, document } = await runs.wait(COUNTING, "--service-account", "default");
    assert.equal(code, 3);
    assert.deepEqual(document.findings.map((it: Json) => [it.code, it.setting]).at(-1), [
      "permission_denied",
      "service_account",
    ]);
  },
);

clusterTest(
  "executors that can never get their image fail the submit, and none is left",
  async () => {
    await using runs = await realRuns();
    const key = "spark.kubernetes.executor.container.image";
    const flags = [
      "--conf",
      `${key}=example.invalid/absent:1`,
      "--image-pull-policy",
      "Never",
      "--stall-timeout",
      "4",
    ];
    const { code, document } = await runs.wait(COUNTING, ...flags);
    assert.deepEqual([code, document.reason, document.stopped], [3, "ErrImageNeverPull", "killed"]);
    assert.match(document.findings[0].suggestion, new RegExp(key));
    await until(
      "no executor is left",
      async () => (await runs.ns.list("pods", "spark-role=executor")).length === 0,
    );
  },
);

clusterTest("a crashed driver leaves no pending executor", async () => {
  await using runs = await realRuns();
  const crash = `import pyspark, time
print("ready", flush=True)
context = pyspark.SparkContext()
while not ${IS_RELEASED}: time.sleep(0.1)
context._jvm.java.lang.Runtime.getRuntime().halt(137)`;
  const waiter = await runs.ready(
    crash,
    ...RELEASABLE,
    ...["--conf", "spark.kubernetes.executor.scheduler.name=nobody"],
    ...["--conf", "spark.scheduler.maxRegisteredResourcesWaitingTime=1s"],
  );
  await until("both executors are pending", () => waiter.stderr.text.includes("2 pending"));
  await runs.release(waiter.id);
  const { code } = await waiter.done;
  assert.deepEqual([code, await runs.ns.list("pods", "spark-role=executor")], [3, []]);
});

clusterTest(
  "a JVM that outlives Spark ends the wait with the fix, even with a quiet log",
  async () => {
    await using runs = await realRuns();
    // Java shuts a single-thread executor down once it is garbage, but never a pool.
    const lingering = `import pyspark
context = pyspark.SparkContext()
context.parallelize([1]).count()
context._jvm.java.util.concurrent.Executors.newFixedThreadPool(1).execute(context._jvm.java.lang.Thread())`;
    const { code, document } = await runs.wait(
      lingering,
      ...[
        "--conf",
        "spark.submit.callSystemExitOnMainExit=false",
        "--conf",
        "spark.log.level=WARN",
      ],
      ...["--executor-initial-instances", "1", "--executor-memory", "512", "--linger-timeout", "4"],
    );
    assert.deepEqual([code, document.reason, document.pod_phase], [6, "SparkStopped", "Running"]);
  },
);
