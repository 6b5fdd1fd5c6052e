import assert from "node:assert/strict";
import { cli } from "../support/cli.ts";
import { cluster, clusterTest, type Json, SMALL_PODS, until } from "../support/cluster.ts";
import { spawnCli } from "../support/process.ts";
import { realRuns, SLEEPER } from "../support/real-runs.ts";

const THIRD_TIME_LUCKY = `import os, sys, pyspark
open("/state/" + os.environ["SPARK_APPLICATION_ID"], "w").close()
if len(os.listdir("/state")) < 3:
    sys.exit(7)
context = pyspark.SparkContext()
print("sum", context.parallelize(range(10)).sum(), "as", context.applicationId)`;

clusterTest("a job is retried with no submitter, and fails once its retries are used", async () => {
  await using runs = await realRuns();
  const lucky = runs.job("lucky", THIRD_TIME_LUCKY, {
    retries: 2,
    driver_pod_template: runs.withState,
  });
  const receipt = runs.files.at("run.json");
  const submit = ["job", "submit", lucky, "--wait", "--run-key", "k", "--receipt-file", receipt];
  const submitter = spawnCli(submit);
  await until("the first attempt exists", async () => (await runs.drivers("lucky")).length > 0);
  submitter.signal("SIGKILL");
  await submitter.done;

  const hopeless = runs.job("hopeless", "print('try')\nraise ValueError('no such day')", {
    retries: 1,
  });
  const failed = await runs.run("job", "submit", hopeless, "--logs");
  assert.deepEqual([failed.code, failed.document.attempts.length], [3, 2], failed.stderr);
  assert.equal(failed.stderr.match(/^try$/gm)!.length, 2);
  assert.match(
    failed.document.error.message,
    /ValueError[^]*attempt 2 of run hopeless-.* the last/,
  );

  const late = await runs.run("app", "wait", "--receipt", receipt);
  assert.equal(late.code, 0, late.stderr);
  const { app_id } = late.document.run;
  const { attempts } = (await runs.run("app", "status", app_id)).document;
  assert.deepEqual(attempts.map((it: Json) => it.exit_code), [7, 7, 0]);
  const log = await cli(["app", "logs", attempts[2].app_id], { env: runs.env });
  assert.match(log.stdout, new RegExp(`sum 45 as ${attempts[2].app_id}`));
  assert.equal((await runs.run("app", "diagnose", attempts[0].app_id)).document.exit_code, 7);
  assert.equal((await runs.run("apps", "list")).document.items.length, 5);

  // The key outlives the Job.
  assert.equal((await runs.run("apps", "prune", "--delete")).document.items.length, 2);
  await until("only the record is left", async () => (await runs.ns.objects()).length === 1);
  const again = await runs.run(...submit);
  assert.deepEqual([again.code, again.document.attached], [0, true], again.stderr);
});

clusterTest(
  "an evicted or preempted driver that exits 0 is run again, and a kill ends the retries",
  async () => {
    await using runs = await realRuns();
    const exitsZero = "trap 'exit 0' TERM\necho ready\nwhile :; do sleep 0.2; done\n";
    runs.files.write("evicted/trap.sh", exitsZero);
    const file = runs.job("evicted", SLEEPER, {
      retries: 0,
      ttl_after_finished: 5,
      files: ["main.py", "trap.sh"],
      spark_conf: {
        ...SMALL_PODS,
        "spark.kubernetes.driverEnv.BASH_ENV": "/opt/spark/job-files/trap.sh",
      },
    });
    const waiter = runs.start("job", "submit", file, "--logs");
    const ready = (times: number) =>
      until("it is ready", () => waiter.stderr.text.match(/^ready$/gm)?.length === times);
    await ready(1);
    const [{ metadata: { name } }] = await runs.drivers("evicted");
    const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name } };
    await runs.ns.create(`pods/${name}/eviction`, eviction);
    await ready(2);

    // Kueue sets a condition of its own, and then deletes the pod.
    const second = `pods/${(await runs.drivers("evicted")).at(-1).metadata.name}`;
    await runs.ns.request(`${second}/status`, {
      method: "PATCH",
      contentType: "application/strategic-merge-patch+json",
      body: { status: { conditions: [{ type: "TerminationTarget", status: "True" }] } },
    });
    await runs.ns.delete(second);
    await ready(3);

    const third = (await runs.drivers("evicted")).at(-1);
    assert.equal((await runs.run("app", "kill", third.metadata.name)).document.action, "killed");
    const { code, stderr, json } = await waiter.done;
    assert.deepEqual([code, json().reason, json().attempts.length], [3, "Killed", 3], stderr);
    assert.match(
      stderr,
      /Attempt 1 did not succeed.*Evicted[^]*Attempt 2 did not succeed.*Evicted/,
    );
    await runs.emptied();
  },
);

clusterTest("rendered manifests run under kubectl, and request what the plan says", async () => {
  await using runs = await realRuns();
  runs.files.write("applied/helper.py", "def double(x):\n    return 2 * x\n");
  const script = `import helper, pyspark
print("sum", pyspark.SparkContext().parallelize(range(10)).map(helper.double).sum())`;
  const init = { name: "warm", image: cluster.image, command: ["true"] };
  const file = runs.job("applied", script, {
    retries: 1,
    files: ["main.py", "helper.py"],
    executor_pod_template: { spec: { initContainers: [init] } },
    spark_conf: { ...SMALL_PODS, "spark.kubernetes.executor.deleteOnTermination": "false" },
  });
  const manifests = runs.files.write("all.yaml", (await cli(["job", "render", file])).stdout);
  const args = ["--kubeconfig", cluster.kubeconfig, "apply", "-f", manifests];
  const applied = await new Deno.Command(cluster.kubectl, { args }).output();
  assert(applied.success, new TextDecoder().decode(applied.stderr));

  const [job] = await runs.ns.list("jobs");
  const { code, stderr } = await runs.run("app", "wait", job.metadata.name);
  assert.equal(code, 0, stderr);
  const [driver] = await runs.drivers("applied");
  assert.match(await runs.ns.log(driver.metadata.name), /sum 90/);
  const [executor] = await runs.ns.list("pods", "spark-role=executor");
  assert.equal(executor.spec.initContainers[0].name, "warm");
  const { capacity } = (await runs.run("job", "plan", file)).document;
  const pods = { driver, executor };
  for (const [role, pod] of Object.entries(pods)) {
    const { cpu_cores, memory_mib } = capacity[`${role}_requests`];
    const { cpu, memory } = pod.spec.containers[0].resources.requests;
    const mib = parseInt(memory) * (memory.endsWith("Gi") ? 1024 : 1);
    assert.deepEqual([cpu, mib], [`${cpu_cores * 1000}m`, memory_mib], role);
  }
}, { needs: ["kubectl"] });
