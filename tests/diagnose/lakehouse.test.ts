// The logs are from real runs on Spark 4.1.2, each with one mistake. All but Delta's are of
// examples/lakehouse.
import assert from "node:assert/strict";
import { exited, fakeApi, idOf } from "../support/fake-api.ts";
import { realLog } from "../support/files.ts";

const HADOOP_AWS = "org.apache.hadoop:hadoop-aws";
const ICEBERG = "org.apache.iceberg:iceberg-spark-runtime";

/** The first finding for a run of the example, with these flags, that failed with this log. */
async function diagnose(log: string, ...flags: string[]) {
  await using api = await fakeApi();
  const submitted = await api.cli([
    ...["job", "submit", "examples/lakehouse/merge.yaml", "--param", "date=2027-01-02"],
    ...["--no-wait", ...flags],
  ]);
  assert.equal(submitted.code, 0, submitted.stderr);
  const [pod] = api.pods();
  const { namespace } = pod.metadata;
  api.store.objects.push({ kind: "Secret", metadata: { namespace, name: "storage" }, data: {} });
  api.logs[pod.metadata.name] = realLog(log);
  api.report(pod, "Failed", { driver: exited(1) });
  const result = await api.cli(["app", "diagnose", idOf(pod), "-n", namespace, "--output=json"]);
  return result.json().findings[0];
}

Deno.test("a wrong key is traced to the path that was refused, and to its Secret", async () => {
  const { cause, message, suggestion } = await diagnose("s3-wrong-key");
  assert.equal(cause, "access_denied");
  assert.match(message, /^S3 refuses the job's keys: s3a:\/\/lakehouse\/spark-events\. /);
  assert.match(suggestion, /the keys in the Secret storage /);
});

Deno.test("a missing bucket is named, also from inside Iceberg's exception", async () => {
  for (const log of ["s3-no-bucket", "s3-no-bucket-for-table"]) {
    const { cause, message } = await diagnose(log);
    assert.equal(cause, "bucket_missing");
    assert.match(message, /^A bucket does not exist: lakehose\. /);
  }
});

Deno.test("an event log's folder in a bucket is made by putting a file there", async () => {
  const { cause, suggestion } = await diagnose("s3-no-event-folder");
  assert.equal(cause, "event_log_dir_missing");
  assert.match(suggestion, /^Put any file under spark.eventLog.dir /);
});

Deno.test("a main file on S3 that is fetched too early is not blamed on the package", async () => {
  const { message, suggestion } = await diagnose("s3-main-file");
  assert.match(message, /before it had loaded the connector/);
  assert.match(suggestion, /^Ship that file/);
});

Deno.test("a connector for another Spark is named, and no other package is", async (t) => {
  const cases = [
    ["hadoop-aws-older", `${HADOOP_AWS}:3.3.4`, `${ICEBERG}-4.1_2.13:1.11.0`],
    ["hadoop-aws-older-no-frames", `${HADOOP_AWS}:3.3.4`, `${ICEBERG}-4.1_2.13:1.11.0`],
    ["delta-for-3.5", "io.delta:delta-spark_2.13:3.3.2", `${HADOOP_AWS}:3.4.2`],
    ["iceberg-for-3.5", `${ICEBERG}-3.5_2.13:1.11.0`, `${HADOOP_AWS}:3.4.2`],
    ["iceberg-for-3.5-scala-2.12", `${ICEBERG}-3.5_2.12:1.11.0`, `${HADOOP_AWS}:3.4.2`],
  ];
  for (const [log, wrong, right] of cases) {
    await t.step(log, async () => {
      const { cause, suggestion } = await diagnose(log, "--set", `packages=[${right}, ${wrong}]`);
      assert.equal(cause, "connector_version_mismatch");
      assert.ok(suggestion.startsWith(`Replace ${wrong} by `), suggestion);
      assert.ok(!suggestion.includes(right), suggestion);
    });
  }
});
