import assert from "node:assert/strict";
import { clusterTest, type Json, until } from "../support/cluster.ts";
import { realRuns } from "../support/real-runs.ts";

const ONE_EXECUTOR = ["--executor-initial-instances", "1", "--executor-memory", "512"];
const COUNTING = `from pyspark import SparkContext
print("ready", flush=True)
SparkContext().parallelize([1]).count()`;

clusterTest("a local script imports a second local file on its executors", async () => {
  await using runs = await realRuns();
  const helper = runs.files.write("helper.py", "def triple(n):\n    return 3 * n\n");
  const script = `from pyspark import SparkContext
def work(n):
    import helper, socket
    return helper.triple(n), socket.gethostname()
print("result", *SparkContext().parallelize([14], 1).map(work).first())`;
  const { code, stderr } = await runs.run(
    ...runs.app(script),
    "--local-file",
    helper,
    "--logs",
    ...ONE_EXECUTOR,
  );
  assert.equal(code, 0, stderr);
  assert.match(stderr, /^result 42 .*-exec-1$/m);
  assert.match(stderr, /Executors: 1 running/);
});

clusterTest("SQL statements run in order, and the first that fails fails the run", async () => {
  await using runs = await realRuns();
  const file = runs.files.write(
    "report.sql",
    `-- a comment; not a statement
CREATE TEMP VIEW v AS SELECT 'a;b' AS text;
SET spark.sql.shuffle.partitions = 1;
SELECT concat(text, '!') FROM v;`,
  );
  const good = await runs.run("sql", "submit", "--file", file, "--logs", ...ONE_EXECUTOR);
  assert.equal(good.code, 0, good.stderr);
  assert.match(good.stderr, /Statement 3 of 3[^]*\|a;b! *\|/);
  const local = ["--conf", "spark.kubernetes.driver.master=local[1]"];
  const bad = await runs.run(
    "sql",
    "submit",
    "--sql",
    "SELECT * FROM absent; SELECT 1",
    "--logs",
    ...local,
  );
  assert.equal(bad.code, 3);
  assert.match(bad.document.error.message, /AnalysisException \[TABLE_OR_VIEW_NOT_FOUND\]/);
  assert.doesNotMatch(bad.stderr, /^Statement 2 of 2/m);
});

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
