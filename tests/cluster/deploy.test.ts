import assert from "node:assert/strict";
import { logIn } from "../support/accounts.ts";
import { cli } from "../support/cli.ts";
import { clusterTest, type Json, SMALL_PODS, until } from "../support/cluster.ts";
import { assertWhole, racingRounds } from "../support/racing-deploys.ts";
import { realRuns, watchDrivers } from "../support/real-runs.ts";

const MINUTES = { seconds: 240, everyMs: 500 };

async function scheduled() {
  await using runs = await realRuns();
  const script = "import os, sys\nprint('got', sys.argv[1], os.environ['SPARK_SCHEDULED_TIME'])";
  const file = runs.job("minutely", script, {
    schedule: "* * * * *",
    spark_conf: { ...SMALL_PODS, "spark.hadoop.fs.s3a.secret.key": "hunter2hunter2" },
  });
  const deploy = async (argument: string) => {
    const { code, stderr, json } = await cli(
      ["job", "deploy", file, "--output", "json", "--", argument],
    );
    assert.equal(code, 0, stderr);
    return json();
  };
  const fired = (argument: string) =>
    until(`a run has got ${argument}`, async () => {
      for (const pod of await runs.drivers("minutely")) {
        const log = pod.status.phase === "Succeeded" ? await runs.ns.log(pod.metadata.name) : "";
        const time = new RegExp(`got ${argument} (\\S+)`).exec(log)?.[1];
        if (time) {
          return { time, job: await runs.ns.get(`jobs/${pod.metadata.labels["job-name"]}`) };
        }
      }
    }, MINUTES);

  assert.equal((await deploy("first")).action, "created");
  assert.equal((await deploy("first")).action, "unchanged");
  const { time, job } = await fired("first");
  const due = job.metadata.annotations["batch.kubernetes.io/cronjob-scheduled-timestamp"];
  assert.equal(Date.parse(time), Date.parse(due));
  const { action, changes } = await deploy("second");
  assert.deepEqual([action, changes.map((it: Json) => it.path)], ["updated", ["app_arguments[0]"]]);
  await fired("second");

  const [listed] = (await runs.run("job", "list")).document.items;
  assert.equal(listed.last_status, "Succeeded");
  assert.deepEqual((await runs.run("apps", "prune", "--delete")).document.items, []);
  assert.equal((await runs.run("job", "undeploy", file)).code, 0);
  await runs.emptied();
}

const STREAM = `import sys
from pyspark.sql import SparkSession
rows = SparkSession.builder.getOrCreate().readStream.format("rate").load()
report = lambda _, batch: print(sys.argv[1], "batch", batch, flush=True)
stream = rows.writeStream.foreachBatch(report).option("checkpointLocation", "/state")
stream.trigger(processingTime="2 seconds").start().awaitTermination()`;

async function streaming() {
  await using runs = await realRuns();
  const file = runs.job("stream", STREAM, {
    restart: "always",
    driver_pod_template: runs.withState,
    spark_conf: { ...SMALL_PODS, "spark.kubernetes.driver.master": "local[1]" },
  });
  const deploy = (version: string) => cli(["job", "deploy", file, "--", version]);
  const seen = new Set<string>();
  /** Resolves to the next driver, and the number of its first batch, once it has done three. */
  const nextDriver = (version: string) =>
    until(`a driver of ${version} is at work`, async () => {
      const pod = (await runs.drivers("stream")).at(-1);
      if (pod?.status.phase !== "Running" || seen.has(pod.metadata.name)) return;
      const log = await runs.ns.log(pod.metadata.name);
      const batches = [...log.matchAll(new RegExp(`${version} batch (\\d+)`, "g"))];
      if (batches.length < 3) return;
      seen.add(pod.metadata.name);
      return { name: pod.metadata.name, from: Number(batches[0][1]) };
    }, MINUTES);
  const most = await watchDrivers(runs.ns);

  assert.equal((await deploy("v1")).code, 0);
  const first = await nextDriver("v1");
  assert.match((await deploy("v1")).stdout, /is unchanged/);
  assert.equal((await runs.run("job", "submit", file)).document.error.code, "run_conflict");
  await runs.ns.delete(`pods/${first.name}`);
  const second = await nextDriver("v1");

  const waiter = runs.start("app", "wait", second.name);
  const redeploy = await deploy("v2");
  assert.match(redeploy.stdout, /was updated/, redeploy.stderr);
  const { code, json } = await waiter.done;
  assert.deepEqual([code, json().reason], [0, "Redeployed"]);
  const third = await nextDriver("v2");
  assert(first.from === 0 && second.from >= 2 && third.from >= second.from + 2);
  // The one failure is the driver that was deleted.
  assert.equal((await runs.ns.list("jobs")).filter((job) => job.status.failed).length, 1);

  assert.equal((await runs.run("job", "undeploy", "stream")).code, 0);
  await runs.emptied();
  assert.equal(await most(), 1);
}

clusterTest(
  "the submitter's Role is enough for Jobs and deploys, and its lack is named",
  async () => {
    await using runs = await realRuns();
    const kubeconfig = runs.files.write("config", await logIn(runs.ns, "ci"));
    const file = runs.job("held", "", {
      schedule: "0 0 29 2 *",
      retries: 1,
      driver_node_selector: { "example.com/pool": "none" },
      spark_conf: { "spark.db.password": "hunter2hunter2" },
    });
    const as = (...args: string[]) => runs.run(...args, "--kubeconfig", kubeconfig);
    assert.match((await as("job", "deploy", file)).document.error.message, /setup .* --submitter/);
    await cli(["namespace", "setup", ...runs.ns.flags, "--submitter", `${runs.ns.name}:ci`]);
    await until("the Role holds", async () => (await as("job", "list")).code === 0);

    const steps = [
      ["job", "deploy", file],
      ["job", "deploy", file, "--set", "schedule=0 1 29 2 *"],
      ["job", "undeploy", file],
      ["job", "submit", file, "--dry-run=server"],
      ["job", "submit", file, "--run-key", "k"],
      ["app", "kill", "held"],
    ];
    for (const step of steps) {
      const { code, stderr } = await as(...step);
      assert.equal(code, 0, `${step.join(" ")}: ${stderr}`);
    }
    assert.equal((await as("app", "wait", "held")).document.reason, "Killed");
    assert.equal((await as("app", "delete", "held")).code, 0);
    await runs.emptied();
  },
);

clusterTest("three racing deploys leave a whole version", async () => {
  await using runs = await realRuns();
  for (const specs of racingRounds(4)) {
    const results = await Promise.all(specs.map((spec, index) => {
      const file = runs.job("raced", "", { schedule: "0 0 29 2 *", ...spec });
      const own = runs.files.write(`raced/${index}.yaml`, Deno.readTextFileSync(file));
      return runs.run("job", "deploy", own);
    }));
    for (const { code, stderr } of results) assert.equal(code, 0, stderr);
    const objects = await Promise.all(
      ["CronJob", "ConfigMap", "Secret"].map(async (kind) =>
        (await runs.ns.list(`${kind.toLowerCase()}s`)).map((each) => ({ ...each, kind }))
      ),
    );
    assertWhole(objects.flat(), specs);
  }
  const state = async () => (await runs.run("job", "list")).document.items[0].state;
  assert.equal(await state(), "active");
  await runs.ns.delete("secrets");
  assert.equal(await state(), "broken");
});

// Both mostly wait for the next minute, so they share the time.
clusterTest(
  "a schedule fires and takes a new argument; a stream resumes, one at a time",
  async () => {
    for (const result of await Promise.allSettled([scheduled(), streaming()])) {
      if (result.status === "rejected") throw result.reason;
    }
  },
);
