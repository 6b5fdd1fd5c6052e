// Checks against outside data, which is not part of the project. They are skipped without it.
import assert from "node:assert/strict";
import { loadAll } from "js-yaml";
import { join } from "pathe";
import { cli } from "../support/cli.ts";
import { jobData } from "../support/files.ts";
import { uncoveredFields } from "../support/migration.ts";

const data = Deno.env.get("SPARK_ON_K8S_TEST_DATA") ?? "";
const corpusTest = (name: string, run: () => Promise<void>) =>
  Deno.test(`${name} (needs SPARK_ON_K8S_TEST_DATA)`, { ignore: !data }, run);
const filesIn = (name: string) =>
  [...Deno.readDirSync(join(data, name))].map((entry) => join(data, name, entry.name));
const planned = (spec: object) =>
  cli(["job", "plan", "-", "--output=json"], { stdin: JSON.stringify(jobData(spec)) });

corpusTest("capacity agrees with the pods that real Spark built", async () => {
  const cases = Deno.readTextFileSync(join(data, "capacity.jsonl")).trim().split("\n").map((line) =>
    JSON.parse(line)
  );
  for (const { id, app, conf, template, spark35, spark41 } of cases) {
    // Spark's own defaults, where ours differ.
    const defaults = {
      "spark.kubernetes.resource.type": "java",
      "spark.kubernetes.memoryOverheadFactor": "0.1",
    };
    const result = await planned({
      app_path: app === "python" ? "local:///a.py" : "local:///a.jar",
      spark_conf: { ...defaults, ...conf },
      executor_pod_template: template,
    });
    const versions = [spark35, spark41];
    const refused = versions.some(({ error, derived }) => error || derived.apiWouldReject);
    assert.equal(result.code, refused ? 1 : 0, `${id}: ${result.stderr}`);
    if (refused) {
      assert.equal(result.json().error.code, "invalid_job", id);
      continue;
    }
    const { executor_requests: pod, executor_counts: counts } = result.json().capacity;
    const larger = (field: string) => Math.max(...versions.map(({ derived }) => derived[field]));
    assert.deepEqual(
      [
        Math.round(pod.cpu_cores * 1000),
        pod.memory_mib * 2 ** 20,
        counts.minimum,
        counts.initial,
        counts.maximum,
      ],
      [larger("podCpuMillis"), larger("podMemoryBytes"), spark41.min, spark41.initial, spark41.max],
      id,
    );
  }
  console.log(`${cases.length} cases agree`);
});

corpusTest("public pod templates plan in both roles", async () => {
  for (const file of filesIn("templates")) {
    const { code, stderr } = await planned({
      driver_pod_template: file,
      executor_pod_template: file,
    });
    assert.equal(code, 0, stderr);
  }
});

corpusTest(
  "public operator manifests get a finding for every field, and valid drafts",
  async () => {
    const applications = [];
    for (const file of filesIn("operator")) {
      const result = await cli(["job", "assess-operator", file, "--output=json"]);
      assert.equal(result.code, 0, result.stderr);
      const documents = loadAll(Deno.readTextFileSync(file));
      for (const application of result.json().applications) {
        assert.deepEqual(
          uncoveredFields(documents[application.document - 1], application),
          [],
          file,
        );
        applications.push(application);
      }
    }
    const complete = applications.filter(({ draft }) => draft.spec.image && draft.spec.app_path);
    let valid = 0;
    for (const { draft } of complete) {
      if (
        (await cli(["job", "validate", "-"], { stdin: JSON.stringify(draft) })).code === 0
      ) valid++;
    }
    const ready = applications.filter(({ migration_ready }) => migration_ready).length;
    console.log(
      `${applications.length} applications, ${ready} ready, ${valid} of ${complete.length} drafts valid`,
    );
    assert.ok(ready >= 0.9 * applications.length);
    assert.ok(valid >= 0.95 * complete.length);
  },
);

corpusTest("real logs have no gaps, their warm-up is no skew, and a part is refused", async () => {
  const report = (log: string) => cli(["app", "report", "--event-log", log]);
  for (const log of filesIn("event-logs")) {
    const { code, stdout } = await report(log);
    assert.equal(code, 0, log);
    assert.doesNotMatch(stdout, /^skew:|Events are missing/m, log);
    // None of them was written with the keys that measure memory.
    assert.match(stdout, /Set spark\.executor\.processTreeMetrics|use Spark 3/, log);
  }
  const part = "event-logs/eventlog_v2_local-1623876083964/events_2_local-1623876083964.zstd";
  assert.match((await report(join(data, part))).stderr, /lacks the start of its application/);
});

corpusTest("a report's totals are the History Server's", async () => {
  const cases = Deno.readTextFileSync(join(data, "event-logs.jsonl")).trim().split("\n");
  assert.ok(cases.length > 5);
  for (const { log, totals } of cases.map((line) => JSON.parse(line))) {
    const report = await cli(["app", "report", "--event-log", join(data, log), "--output=json"]);
    assert.deepEqual(report.json().totals, totals, log);
  }
});
