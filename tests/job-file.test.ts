import assert from "node:assert/strict";
import { JobSpec, SparkOnK8SError } from "../mod.ts";
import { cli } from "./support/cli.ts";
import { folder, JOB_HEAD, jobData } from "./support/files.ts";
import { assertRefused, plan, planOf, problemsOf } from "./support/plans.ts";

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
  for (const { metadata } of resources) {
    assert.deepEqual(metadata.labels, {
      "spark-app-name": "etl",
      "spark-app-id": "etl-preview",
      "spark-role": "driver",
      "app.kubernetes.io/managed-by": "spark-on-k8s",
    });
  }
  assert.equal(resources[1].spec.clusterIP, "None");
  assert.deepEqual(resources[1].spec.ports.map(({ name, port }) => [name, port]), [[
    "driver-port",
    7077,
  ], ["ui-port", 4040]]);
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
  assert.deepEqual(args.slice(-2), ["local:///app/etl.jar", "c"]);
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

Deno.test("every error is shown at once, at its own place", async () => {
  using dir = folder({
    "job.yaml": `${JOB_HEAD}  namespce: a
  driver_resources: {cpu: 0.5}
  driver_pod_template: pods/driver.yaml
profiles:
  prod:
    spec:
      spark_conf:
        spark.executor.memory: 2Gi
      driver_labels: {team: a b}
`,
    "pods/driver.yaml":
      "spec:\n  containers:\n    - name: driver\n      volumeMounts:\n        - {name: scrach, mountPath: /s}\n  volumes: [{name: scratch}]\n",
  });
  const { code, stderr, stdout } = await cli([
    "job",
    "validate",
    dir.at("job.yaml"),
    "--profile",
    "prod",
  ]);
  assert.deepEqual([code, stdout], [1, ""]);
  assert.deepEqual(stderr.replaceAll(`${dir.path}/`, "").trimEnd().split("\n"), [
    'job.yaml:8:3: error: spec.namespce: unknown setting; did you mean "namespace"?',
    "job.yaml:9:22: error: spec.driver_resources.cpu: must be a whole number of cores, 1 or more",
    'job.yaml:15:9: error: profiles.prod.spec.spark_conf["spark.executor.memory"]: Spark cannot read 2Gi and would stop; write 2g',
    "job.yaml:16:23: error: profiles.prod.spec.driver_labels.team: is not a valid label value: use at most 63 letters, digits, -, _ and ., with a letter or digit at each end",
    'pods/driver.yaml:5:11: error: spec.containers[0].volumeMounts[0]: the pod has no volume named "scrach"; did you mean "scratch"?',
  ]);
});

Deno.test("a broken file is refused with its cause", async () => {
  const cases: [string, RegExp][] = [
    ["", /is empty/],
    ["- a", /is not a job file/],
    ["kind: SparkApplication", /assess-operator/],
    [`${JOB_HEAD}  image: again`, /^8:3 .*duplicate key "image"/],
    [`${JOB_HEAD}  "image": again`, /^8:\d .*duplicate key "image"/],
    [`${JOB_HEAD}  namespace: &a x\n  class_name: *a`, /^9:15 .*aliases are not allowed/],
    [`${JOB_HEAD}\tnamespace: x`, /^8:1 .*invalid YAML: tab/],
    [`${JOB_HEAD}  namespace: {{ ns }}`, /^8:.*render the template first/],
    [`${JOB_HEAD}---\n${JOB_HEAD}`, /^9:1 .*second YAML document/],
    [JOB_HEAD.replace("/v1", "/v2"), /^1:1 apiVersion: must be spark-on-k8s\/v1/],
    [JOB_HEAD.replace("etl\n", "9etl\n"), /metadata.name: must start with a letter/],
    [JOB_HEAD.replace("etl\n", "etl\n  labels: {}\n"), /metadata.labels: unknown setting/],
    [`${JOB_HEAD}profiles: {a: {metadata: {}}}`, /profiles.a.metadata: unknown setting/],
    [`${JOB_HEAD}kubernetes: {in_cluster: true, context: a}`, /in_cluster: excludes context/],
    [JOB_HEAD.replace("kind: ", "kind:\u00a0"), /no-break space/],
    [`${JOB_HEAD}kubernetes: dev`, /kubernetes: expected a mapping/],
    [`${JOB_HEAD}  max_runtime: 010`, /leading zero is ambiguous/],
  ];
  for (const [text, expected] of cases) assert.match((await problemsOf(text)).join("\n"), expected);
  assert.match((await problemsOf(PROFILED, "--profile", "prod"))[0], /did you mean "production"/);
});

Deno.test("settings are checked", async () => {
  const cases: [object, RegExp][] = [
    [{ image: null }, /spec.image: is required/],
    [{ app_path: null }, /spec.app_path: is required/],
    [{ app_path: "--verbose" }, /must be a path or URL/],
    [{ secret_values: { A: "b" } }, /secret_values: unknown setting/],
    [{ namespace: "Prod" }, /namespace: must be at most 63 lower-case/],
    [{ executor_resources: { memory: "4g" } }, /whole number of MiB/],
    [{ executor_resources: { cpu: true } }, /whole number of cores/],
    [{ driver_resources: { memory_overhead: -1 } }, /0 or more/],
    [{ executor_instances: { min: 3, initial: 2 } }, /initial: is below the minimum of 3/],
    [{ executor_instances: { min: 3, max: 2 } }, /more than the maximum of 2/],
    [{ executor_instances: { initial: 5, max: 2 } }, /more than the maximum of 2/],
    [{ executor_instances: { max: 2, executor_allocation_ratio: 0 } }, /above 0, at most 1/],
    [{ max_runtime: 2592001 }, /at most 2592000/],
    [{ app_waiter: "logs" }, /did you mean "log"/],
    [{ packages: "a:b:c" }, /expected a list/],
    [{ packages: ["a:b"] }, /Maven coordinates/],
    [
      { executor_pod_template: { spec: {} }, executor_pod_template_path: "/t.yaml" },
      /excludes .*executor_pod_template/,
    ],
    [{ app_arguments: ["a\0"] }, /app_arguments\[0\]: holds a NUL/],
    [{ app_arguments: ["a\r"] }, /carriage return/],
    [{ spark_conf: { "spark.a": "a\r" } }, /carriage return/],
    [{ app_arguments: ["é".repeat(65536)] }, /128 KiB or more/],
  ];
  for (const [spec, expected] of cases) await assertRefused(spec, expected);
  await plan({ app_arguments: ["x".repeat(131071)], max_runtime: 2592000 });
});

Deno.test("an unreadable file is a read_error, and an invalid one is not", async () => {
  using dir = folder({
    "template.yaml": jobData({ driver_pod_template: "gone.yaml" }),
    "utf16.yaml": new Uint8Array([0xff, 0xfe, 0x61, 0]),
  });
  for (
    const [file, code, message] of [
      ["gone.yaml", "read_error", /gone.yaml: cannot be read: no such file/],
      [
        "template.yaml",
        "read_error",
        /template.yaml:1:\d+: spec.driver_pod_template: .*gone.yaml cannot be read/,
      ],
      ["utf16.yaml", "invalid_job", /not UTF-8/],
    ] as const
  ) {
    assert.throws(
      () => JobSpec.fromFile(dir.at(file)),
      (error) =>
        error instanceof SparkOnK8SError && error.code === code && message.test(error.message),
    );
  }
});

Deno.test("input past a limit is refused", async () => {
  const padded = (size: number) => `${JOB_HEAD}#`.padEnd(size, "x");
  await planOf(padded(1024 * 1024));
  assert.match((await problemsOf(padded(1024 * 1024 + 1)))[0], /larger than the limit of 1 MiB/);
  assert.match(
    (await problemsOf(`${JOB_HEAD}  packages: ${"[".repeat(10_000)}`))[0],
    /deeper than the limit/,
  );
  const bomb = Array.from(
    { length: 12 },
    (_, i) => `  l${i + 1}: &l${i + 1} [${Array(9).fill(`*l${i}`)}]`,
  );
  await assertRefused(
    { driver_pod_template: `spec:\n  l0: &l0 x\n${bomb.join("\n")}` },
    /aliases expand past/,
  );
  await assertRefused({ driver_pod_template: "spec: &a\n  self: *a" }, /contains it/);
  const profiles = Object.fromEntries(Array.from({ length: 1001 }, (_, i) => [`p${i}`, {}]));
  assert.match((await problemsOf(jobData({}, { profiles })))[0], /more than the limit of 1000/);
  const many = Object.fromEntries(Array.from({ length: 5000 }, (_, i) => [`unknown${i}`, 1]));
  assert.match((await problemsOf(jobData(many))).at(-1)!, /stopped after 100 errors/);
});

Deno.test("an endless stream is refused", { ignore: Deno.build.os === "windows" }, () => {
  assert.throws(() => JobSpec.fromFile("/dev/zero"), /larger than the limit/);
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
    app_path: "local:///app/etl.jar",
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
