import assert from "node:assert/strict";
import { cli } from "../support/cli.ts";
import { jobData } from "../support/files.ts";
import { conf, plan, withDriver } from "../support/plans.ts";

async function warnings(spec: object): Promise<string> {
  const { code, stderr } = await cli(["job", "validate", "-"], {
    stdin: JSON.stringify(jobData(spec)),
  });
  assert.equal(code, 0, stderr);
  return stderr;
}

const READ_ONLY = { securityContext: { readOnlyRootFilesystem: true } };

/** The names of the volumes at /tmp, of the driver and of an executor. */
async function atTmp(container: object, spec: object = {}) {
  const template = withDriver(container, { volumes: [{ name: "own", emptyDir: {} }] });
  const planned = await plan({
    driver_pod_template: template,
    executor_pod_template: template,
    ...spec,
  });
  const executor = JSON.parse(planned.object("ConfigMap").data["executor-template.yaml"]);
  return [planned.pod, executor].map(({ spec }) =>
    spec.containers[0].volumeMounts?.filter((it) => it.mountPath === "/tmp").map((it) => it.name)
      .join() ?? ""
  );
}

Deno.test("a read-only root gets a /tmp, unless the job has a use for it", async () => {
  const ours = "spark-on-k8s-tmp";
  assert.deepEqual(await atTmp(READ_ONLY), [ours, ours]);
  assert.deepEqual(await atTmp({}), ["", ""]);
  const mounted = { ...READ_ONLY, volumeMounts: [{ name: "own", mountPath: "/tmp" }] };
  assert.deepEqual(await atTmp(mounted), ["own", "own"]);
  const elsewhere = conf({ "spark.driver.extraJavaOptions": "-Djava.io.tmpdir=/scratch" });
  assert.deepEqual(await atTmp(READ_ONLY, elsewhere), ["", ours]);
  const inImage = { app_path: "local:///tmp/etl.jar" };
  assert.deepEqual(await atTmp(READ_ONLY, inImage), ["", ""]);
  assert.match(
    await warnings({ ...inImage, driver_pod_template: withDriver(READ_ONLY) }),
    /readOnlyRootFilesystem: leaves the driver nothing writable at \/tmp/,
  );
});

Deno.test("an event log with nowhere to go is a warning", async () => {
  const logTo = (more: object) => warnings(conf({ "spark.eventLog.enabled": true, ...more }));
  const claim = "K.driver.volumes.persistentVolumeClaim.logs.";
  const onClaim = { [`${claim}mount.path`]: "/logs", [`${claim}options.claimName`]: "logs" };
  assert.match(
    await logTo({}),
    /eventLog.enabled.*goes to \/tmp\/spark-events.*spark.eventLog.dir/,
  );
  assert.match(
    await logTo({ "spark.eventLog.dir": "file:///logs" }),
    /eventLog.dir.*goes to \/logs/,
  );
  for (
    const fine of [
      { "spark.eventLog.enabled": false },
      { "spark.eventLog.dir": "s3a://logs/spark" },
      { "spark.eventLog.dir": "/logs", "spark.hadoop.fs.defaultFS": "hdfs://namenode" },
      { "spark.eventLog.dir": "file:///logs/spark", ...onClaim },
    ]
  ) assert.equal(await logTo(fine), "");
});

Deno.test("a large Python heap with the default overhead is a warning", async () => {
  const python = { app_path: "local:///app/etl.py", executor_resources: { memory: "16g" } };
  assert.match(await warnings(python), /executor_resources.memory: .*512 MiB.*overhead.*6554/);
  for (
    const fine of [
      { app_path: "local:///app/etl.jar", class_name: "Etl" },
      { executor_resources: { memory: "2g" } },
      { executor_resources: { memory: "16g", memory_overhead: 512 } },
      conf({ "spark.executor.memoryOverheadFactor": 0.2 }),
      conf({ "spark.executor.pyspark.memory": "2g" }),
    ]
  ) assert.equal(await warnings({ ...python, ...fine }), "");
});
