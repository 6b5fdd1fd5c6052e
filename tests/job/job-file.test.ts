import assert from "node:assert/strict";
import { JobSpec } from "../../mod.ts";
import { cli } from "../support/cli.ts";
import { folder, JOB_HEAD, jobData } from "../support/files.ts";
import { assertRefused, plan, planOf, problemsOf } from "../support/plans.ts";

const PROFILED = `${JOB_HEAD}  namespace: spark
  app_arguments: [a, b]
  max_runtime: 60
  executor_instances: {initial: 2}
  spark_conf: {spark.sql.shuffle.partitions: 8, spark.a: kept, spark.b: removed}
profiles:
  production:
    spec:
      namespace: production
      app_arguments: [c]
      max_runtime: null
      executor_instances: {initial: 4}
      spark_conf: {spark.sql.shuffle.partitions: 32, spark.b: ~}
`;

Deno.test("a job with only an image and a path gets the documented defaults", async () => {
  const { namespace, app_id, driver_pod, pod, container, conf, capacity, resources } = await plan(
    {},
  );
  assert.deepEqual([namespace, app_id, driver_pod], [
    "default",
    "etl-preview",
    "etl-preview-driver",
  ]);
  assert.equal(pod.spec.serviceAccountName, "spark");
  assert.equal(pod.spec.enableServiceLinks, false);
  assert.equal(container.imagePullPolicy, "IfNotPresent");
  const size = { cpu: "1", memory: "1536Mi" };
  assert.deepEqual(container.resources, { requests: size, limits: size });
  assert.equal(conf["spark.driver.host"], "etl-preview.default.svc");
  assert.equal(conf["spark.kubernetes.driver.pod.name"], "etl-preview-driver");
  assert.deepEqual(capacity.total_requests.maximum, { cpu_cores: 3, memory_mib: 4608 });
  assert.deepEqual(resources.map(({ kind }) => kind), ["Pod", "Service"]);
  for (const { kind, metadata } of resources) {
    assert.deepEqual(metadata.labels, {
      "spark-app-name": "etl",
      "spark-app-id": "etl-preview",
      "spark-role": "driver",
      "app.kubernetes.io/managed-by": "spark-on-k8s",
      // Spark would delete a Service that had it.
      ...kind === "Pod" && { "spark-app-selector": "etl-preview" },
    });
  }
  assert.equal(resources[1].spec.clusterIP, "None");
  assert.deepEqual(resources[1].spec.ports.map(({ name, port }) => [name, port]), [
    [
      "driver-port",
      7077,
    ],
    ["ui-port", 4040],
    ["blockmanager", 7079],
  ]);
});

Deno.test("job files ignore the SPARK_ON_K8S_ defaults", async () => {
  const env = { SPARK_ON_K8S_NAMESPACE: "other" };
  const result = await cli(["job", "plan", "-", "--output", "json"], { stdin: JOB_HEAD, env });
  assert.equal(result.json().namespace, "default");
});

Deno.test("a profile merges mappings, replaces lists and removes with null", async () => {
  const { namespace, args, conf, pod, capacity } = await planOf(
    PROFILED,
    "--profile",
    "production",
  );
  assert.equal(namespace, "production");
  assert.deepEqual(args.slice(-2), ["local:///app/etl", "c"]);
  assert.deepEqual([conf["spark.sql.shuffle.partitions"], conf["spark.a"], conf["spark.b"]], [
    "32",
    "kept",
    undefined,
  ]);
  assert.equal(pod.spec.activeDeadlineSeconds, undefined);
  assert.deepEqual(capacity.total_requests.maximum, { cpu_cores: 5, memory_mib: 7680 });
  assert.equal((await planOf(PROFILED)).pod.spec.activeDeadlineSeconds, 60);
});

Deno.test("per-run values merge after the profile", async () => {
  const { container, conf, args, capacity, pod } = await planOf(
    PROFILED,
    ...[
      "--profile",
      "production",
      "--image",
      "new:2",
      "--conf",
      "spark.a=x=y",
      "--conf=spark.c=1\n2",
    ],
    ...["--set", "executor_instances.initial=1", "--set", "driver_labels.example.com/team=1.10"],
    ...["--set", "spark_conf.spark.sql.shuffle.partitions=null", "--set", "packages=[a:b:1]"],
    ...["--", "--date", "-h"],
  );
  assert.equal(container.image, "new:2");
  assert.deepEqual([conf["spark.a"], conf["spark.c"], conf["spark.sql.shuffle.partitions"]], [
    "x=y",
    "1\n2",
    undefined,
  ]);
  assert.equal(capacity.executor_counts.initial, 1);
  assert.equal(pod.metadata.labels["example.com/team"], "1.10");
  assert.deepEqual(args.slice(3, 5), ["--packages", "a:b:1"]);
  assert.deepEqual(args.slice(-2), ["--date", "-h"]);
  await assertRefused({}, /--set imag: unknown setting; did you mean "image"/, "--set", "imag=x");
  await assertRefused(
    {},
    /--conf spark.executor.memory: .*write 2g/,
    "--conf",
    "spark.executor.memory=2Gi",
  );
});

Deno.test("a profile is validated only after it is merged", async () => {
  const job = jobData({ image: null, max_runtime: 0 }, {
    profiles: { ok: { spec: { image: "i", max_runtime: 1 } } },
  });
  assert.equal((await planOf(job, "--profile", "ok")).container.image, "i");
  assert.equal((await problemsOf(job)).length, 2);
});

Deno.test("unquoted scalars keep the text that was typed", async () => {
  const typed = ["1.10", "007", "no", "2027-01-02", "12345678901234567890", "0x1F", "1e3", "True"];
  const map = (prefix: string) =>
    `{${typed.map((text, i) => `${prefix}${i}: ${text}`).join(", ")}}`;
  const { args, conf, pod, env } = await planOf(`${JOB_HEAD}  app_arguments: [${typed}]
  spark_conf: ${map("spark.x")}
  driver_labels: ${map("l")}
  driver_annotations: ${map("a")}
  driver_node_selector: ${map("n")}
  driver_pod_template:
    spec: {containers: [{name: driver, env: [${
    typed.map((text, i) => `{name: E${i}, value: ${text}}`)
  }]}]}
`);
  const pick = (source, prefix) => typed.map((_, index) => source[prefix + index]);
  assert.deepEqual(args.slice(-typed.length), typed);
  assert.deepEqual(pick(conf, "spark.x"), typed.with(-1, "true"));
  for (
    const [source, prefix] of [[pod.metadata.labels, "l"], [pod.metadata.annotations, "a"], [
      pod.spec.nodeSelector,
      "n",
    ], [env, "E"]]
  ) {
    assert.deepEqual(pick(source, prefix), typed);
  }
  assert.equal(
    (await planOf(`${JOB_HEAD}  spark_conf: {spark.x: "True"}`)).conf["spark.x"],
    "True",
  );
});

Deno.test("null is never text", async () => {
  for (
    const setting of [
      "spark_conf: {spark.a: null}",
      "app_arguments: [a, ~]",
      "driver_labels:\n    a:",
    ]
  ) {
    assert.match((await problemsOf(`${JOB_HEAD}  ${setting}\n`))[0], /has no value.*in quotes/);
  }
  await planOf(
    `${JOB_HEAD}  spark_conf:\n  max_runtime: null\nprofiles:\n  empty:\n`,
    "--profile",
    "empty",
  );
});

Deno.test("keys such as __proto__ are plain data", async () => {
  const { conf, pod } = await planOf(
    `${JOB_HEAD}  spark_conf: {__proto__: a, constructor: b}
  driver_labels: {constructor: c}
  driver_pod_template: {spec: {__proto__: {polluted: true}}}
profiles:
  __proto__: {spec: {spark_conf: {__proto__: d}, driver_labels: {toString: e}}}
`,
    "--profile",
    "__proto__",
  );
  assert.deepEqual(Object.entries(conf).slice(0, 2), [["__proto__", "d"], ["constructor", "b"]]);
  assert.deepEqual([pod.metadata.labels.constructor, pod.metadata.labels.toString], ["c", "e"]);
  assert.match(JSON.stringify(pod.spec), /"__proto__":\{"polluted":true\}/);
  assert.equal({}.polluted, undefined);
  assert.match((await problemsOf(`${JOB_HEAD}  __proto__: {}`))[0], /unknown setting/);
  assert.match((await problemsOf(JOB_HEAD, "--profile", "constructor"))[0], /no profile is named/);
});

Deno.test("a file reads the same however it was saved", async () => {
  const clean = (await planOf(PROFILED)).resources;
  for (
    const saved of [
      PROFILED.replaceAll("\n", "\r\n"),
      `\uFEFF${PROFILED}`,
      `# note\n---\n${PROFILED.replace("spark\n", "spark  # note\n")}...\n`,
      `${PROFILED}---\n`,
      PROFILED.replace("initial: 2", 'initial: "2"').trimEnd(),
    ]
  ) assert.deepEqual((await planOf(saved)).resources, clean);
});

Deno.test("the library loads a profile with overrides, and exports it for Airflow", () => {
  using dir = folder({
    "jobs/job.yaml": jobData({
      driver_pod_template: "driver.yaml",
      executor_resources: { memory: 2048 },
      files: ["lib.py"],
    }, { profiles: { big: { spec: { spark_conf: { "spark.executor.memory": "8g" } } } } }),
    "jobs/driver.yaml": "metadata: {labels: {team: a}}",
    "jobs/lib.py": "",
    "cluster.yaml": jobData({}, { kubernetes: { context: "a" } }),
  });
  const url = new URL(`file://${dir.at("jobs/job.yaml")}`);
  const job = JobSpec.fromFile(url, { profile: "big", overrides: { image: "other" } });
  assert.equal(job.plan().capacity.executor_requests.heap_mib, 8192);
  assert.deepEqual(job.toOperatorKwargs(), {
    name: "etl",
    namespace: "default",
    image: "other",
    app_path: "local:///app/etl",
    driver_pod_template: { metadata: { labels: { team: "a" } } },
    executor_resources: {},
    files: [dir.at("jobs/lib.py")],
    spark_conf: { "spark.executor.memory": "8g" },
  });
  assert.throws(
    () => JobSpec.fromFile(dir.at("cluster.yaml")).toOperatorKwargs(),
    /kubernetes section/,
  );
});
