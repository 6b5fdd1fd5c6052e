import assert from "node:assert/strict";
import * as fc from "fast-check";
import { JobFile } from "../../lib/job/job-file.ts";
import { fingerprintOf, secretNames } from "../../lib/model/fingerprint.ts";
import { buildRun } from "../../lib/plan/build.ts";
import { serverJob } from "../../lib/plan/server-job.ts";
import { cli } from "../support/cli.ts";
import { folder, JOB_HEAD, jobData } from "../support/files.ts";
import { assertRefused, conf, plan, planOf, problemsOf } from "../support/plans.ts";

const KEY = { name: "db", key: "password" };

function asKeys<Value>(variables: Record<string, Value>) {
  return Object.fromEntries(
    Object.entries(variables).flatMap(([name, value]) =>
      ["spark.kubernetes.driverEnv.", "spark.executorEnv."].map((prefix) => [prefix + name, value])
    ),
  );
}

Deno.test("env makes the run and the fingerprint that its two conf keys make", async () => {
  const values = ["", "a b", "$(A)", "$$", "${params.token}", "jdbc:x://u:hunter22@h", "hunter22"];
  const maps = fc.dictionary(
    fc.constantFrom("A", "b.c", "DB_PASSWORD"),
    fc.constantFrom(...values),
  );
  const options = fc.record({ local_mode: fc.boolean(), expand_env: fc.boolean() });
  async function outcome(spec: object) {
    const text = JSON.stringify(jobData(spec, { params: { token: {} } }));
    const job = JobFile.parse(text, "job.yaml").job({ params: { token: "abcd1234" } });
    const run = buildRun(job);
    return [
      run.root,
      run.dependents,
      await fingerprintOf(job, secretNames(job, run.credentialKeys)),
    ];
  }
  let valid = 0;
  await fc.assert(
    fc.asyncProperty(maps, options, async (env, rest) => {
      const [short, long] = await Promise.all([
        outcome({ ...rest, env, env_from_secrets: { KEY } }),
        outcome({ ...rest, spark_conf: asKeys(env), spark_conf_from_secrets: asKeys({ KEY }) }),
      ].map((it) => it.catch((error) => error.code)));
      assert.deepEqual(short, long);
      if (short !== "invalid_job") valid++;
    }),
    { seed: 1, numRuns: 80 },
  );
  assert.ok(valid > 50);
});

Deno.test("env reaches both roles as it is written, and its credentials only through a Secret", async () => {
  const text = `${JOB_HEAD}  env: { RATE: 1.10, DEBUG: True, API_TOKEN: hunter22 }
  env_from_secrets: { DB: { name: db, key: password } }`;
  const { env, conf, pod } = await planOf(text, "--set=env.JSON={a}");
  assert.deepEqual([env.RATE, env.DEBUG, env.JSON], ["1.10", "True", "{a}"]);
  assert.deepEqual(env.DB, { secretKeyRef: KEY });
  assert.equal(conf["spark.executorEnv.RATE"], "1.10");
  assert.equal(conf["spark.kubernetes.executor.secretKeyRef.DB"], "db:password");
  assert.ok(conf["spark.kubernetes.executor.secretKeyRef.API_TOKEN"]);
  assert.doesNotMatch(JSON.stringify(pod), /hunter22/);
  const explained = await cli(["job", "plan", "-", "--explain"], { stdin: text });
  assert.match(explained.stdout, /RATE.*<stdin>:8/);
  assert.doesNotMatch(explained.stdout, /hunter22/);
});

Deno.test("env merges through defaults and profiles, and the later layer wins", async () => {
  using dir = folder({
    "team.yaml": {
      apiVersion: "spark-on-k8s/v1",
      kind: "SparkDefaults",
      spec: { env: { A: 1, B: 1, C: 1, D: 1, E: 1 }, ...conf({ "spark.executorEnv.F": 1 }) },
    },
  });
  const job = jobData({ env: { B: 2, F: 2 }, ...conf({ "spark.executorEnv.D": 2 }) }, {
    extends: dir.at("team.yaml"),
    profiles: { p: { spec: { env: { C: null }, env_from_secrets: { E: KEY } } } },
  });
  const { env, conf: keys } = await planOf(job, "--profile=p");
  const both = (name: string) => [env[name], keys[`spark.executorEnv.${name}`]];
  assert.deepEqual(["A", "B", "C", "D", "E", "F"].map(both), [
    ["1", "1"],
    ["2", "2"],
    [undefined, undefined],
    ["1", "2"],
    [{ secretKeyRef: KEY }, undefined],
    ["2", "2"],
  ]);
});

Deno.test("a mistake in env is reported once, where it was written", async () => {
  const env = { A: "1" };
  await plan({ env, ...conf({ "spark.executorEnv.A": "1" }) });
  await assertRefused(
    { env, ...conf({ "spark.executorEnv.A": "2" }) },
    /spec.env.A: disagrees with .*spark.executorEnv.A.*; keep one/,
  );
  await assertRefused(
    { env, env_from_secrets: { A: KEY } },
    /spec.env_from_secrets.A: disagrees with .*spec.env.A; keep one/,
  );
  await assertRefused({ env: { "1A": "x" } }, /is not a valid variable name/);
  await assertRefused({ env: [{ name: "A", value: "1" }] }, /spec.env: expected a mapping/);
  assert.deepEqual(await problemsOf(`${JOB_HEAD}  env:\n    SPARK_DRIVER_BIND_ADDRESS: x`), [
    "9:5 spec.env.SPARK_DRIVER_BIND_ADDRESS: is set to the pod's IP; remove it",
  ]);
});

Deno.test("a Connect server has the job's env", () => {
  const file = JobFile.parse(JSON.stringify(jobData({ env: { STAGE: "test" } })), "job.yaml");
  const { env, args } = buildRun(serverJob(file, {})).pod.spec.containers[0];
  assert.equal(env?.find(({ name }) => name === "STAGE")?.value, "test");
  assert.ok(args?.includes("spark.executorEnv.STAGE=test"));
});

Deno.test("a draft has in env what both roles had", async () => {
  const pairs = Object.entries({
    ...asKeys({ STAGE: "test", DB_PASSWORD: "hunter22" }),
    "spark.kubernetes.driver.secretKeyRef.KEY": "db:password",
    "spark.kubernetes.executor.secretKeyRef.KEY": "db:password",
    "spark.kubernetes.driverEnv.ROLE": "driver",
    "spark.executorEnv.ROLE": "executor",
    "spark.kubernetes.container.image": "example/spark:1",
  }).flatMap(([key, value]) => ["--conf", `${key}=${value}`]);
  const line = ["spark-submit", "--name", "etl", ...pairs, "local:///a.py"];
  const { stdout } = await cli(["job", "import", "--output=json", "--", ...line]);
  const { draft: { spec }, findings } = JSON.parse(stdout).applications[0];
  assert.deepEqual(spec.env, { STAGE: "test" });
  assert.deepEqual(spec.env_from_secrets, {
    DB_PASSWORD: { name: "etl-credentials", key: "DB_PASSWORD" },
    KEY,
  });
  assert.equal(spec.spark_conf["spark.executorEnv.ROLE"], "executor");
  assert.equal(
    findings.filter((it: { target: string }) => it.target === "spec.env.STAGE").length,
    2,
  );
});
