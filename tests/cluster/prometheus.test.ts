import assert from "node:assert/strict";
import { receiver, writeConfig } from "../support/alerts.ts";
import { cli, startCli } from "../support/cli.ts";
import { clusterTest, createNamespace, type Json, until } from "../support/cluster.ts";
import { folder } from "../support/files.ts";
import { paperRuns } from "../support/paper-runs.ts";
import { alertmanager, freeAddress, prometheus, promtool } from "../support/prometheus.ts";

function startMonitor(flags: string[]) {
  const monitor = startCli(["monitor", "run", ...flags]);
  return {
    async [Symbol.asyncDispose]() {
      monitor.signal("SIGTERM");
      await monitor.done;
    },
  };
}

clusterTest("promtool passes the example rules, and their unit tests", async () => {
  await promtool(["check", "rules", "examples/monitor/prometheus-rules.yaml"]);
  await promtool(["test", "rules", "tests/monitor/prometheus-rules.test.yaml"]);
});

clusterTest("Prometheus scrapes a monitor, whose counts survive a restart", async () => {
  await using namespace = await createNamespace();
  using files = folder();
  const address = freeAddress();
  await using server = await prometheus(address);
  const flags = [...namespace.flags, "--history", files.path, "--metrics-address", address];
  const runs = await paperRuns(namespace);
  const sees = (query: string, expected: number) =>
    until(`${query} is ${expected}`, async () => (await server.query(query))[0] === expected);
  const failed = 'spark_on_k8s_runs_total{spark_job="etl",outcome="failed",cause="exit_code"}';
  for (const id of ["a", "b", "c"]) await runs.create(id);
  {
    await using _ = startMonitor(flags);
    await runs.end("a", 1);
    await runs.end("b", 0);
    await sees(failed, 1);
    await sees('spark_on_k8s_run_duration_seconds_bucket{le="60"}', 1);
    await sees('spark_on_k8s_run_duration_seconds_bucket{le="30"}', 0);
    await sees('spark_on_k8s_live_runs{status="pending"}', 1);
    await promtool(["check", "metrics"], await (await fetch(`http://${address}/metrics`)).text());
    const other = await fetch(`http://${address}/query/runs`, { method: "POST" });
    assert.deepEqual([other.status, /\/metrics/.test(await other.text())], [404, true]);
  }
  await sees("up", 0);
  await namespace.delete("pods/a-driver");
  await namespace.delete("pods/b-driver");
  await runs.end("c", 1);
  await using _ = startMonitor(flags);
  await sees(failed, 2);
  await sees('count(ALERTS{alertname="SparkJobFailing",spark_job="etl"})', 1);
  await sees("time() - spark_on_k8s_last_success_timestamp_seconds < bool 600", 1);
});

clusterTest(
  "Alertmanager has a failure firing, also after its restart, until a success",
  async () => {
    await using namespace = await createNamespace();
    await using person = await receiver();
    using files = folder();
    const address = freeAddress();
    const config = writeConfig(files, { pager: ["alertmanager", `http://${address}`] });
    const flags = [...namespace.flags, "--config", config];
    await using _ = startMonitor([...flags, "--history", files.at("history")]);
    const runs = await paperRuns(namespace);
    const told = (alertname: string, status: string): Promise<Json> =>
      until(
        `${alertname} is ${status}`,
        () =>
          person.alerts().find((it) => it.labels.alertname === alertname && it.status === status),
      );
    await runs.create("a");
    await runs.end("a", 1);
    {
      await using _ = await alertmanager(person.url, address);
      const { labels, annotations } = await told("SparkJobFailed", "firing");
      assert.deepEqual(
        [labels.namespace, labels.spark_job, annotations.cause, annotations.command],
        [
          ...[namespace.name, "etl", "exit_code"],
          `spark-on-k8s app diagnose a -n ${namespace.name} --history ${files.at("history")}`,
        ],
      );
    }
    person.messages.length = 0;
    await using manager = await alertmanager(person.url, address);
    await told("SparkJobFailed", "firing");
    await runs.create("b");
    await runs.end("b", 0);
    await told("SparkJobFailed", "resolved");
    assert.deepEqual(await manager.get("/api/v2/alerts"), []);
    assert.equal((await cli(["monitor", "test", ...flags])).code, 0);
    await told("SparkMonitorTest", "firing");
  },
);
