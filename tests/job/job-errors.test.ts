import assert from "node:assert/strict";
import { SparkOnK8SError } from "../../lib/support/errors.ts";
import { JobSpec } from "../../mod.ts";
import { cli } from "../support/cli.ts";
import { folder, JOB_HEAD, jobData } from "../support/files.ts";
import { assertRefused, plan, planOf, problemsOf } from "../support/plans.ts";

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
    "job.yaml:9:22: error: spec.driver_resources.cpu: must be a whole number of cores, 1 or more; to request part of one, set spark.kubernetes.ROLE.request.cores in spark_conf",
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
    ...["*/5 * * * *", "* * * * *", "@daily"].flatMap((cron) =>
      [cron, `{ cron: ${cron} }`, `\n    cron: ${cron}`].map((schedule) => [
        `${JOB_HEAD}  schedule: ${schedule}\n`,
        /quote a value that starts with [*@]/,
      ])
    ),
    ...["schedule", "env", "files", "image", "namespace"].map((key) => [
      `${JOB_HEAD}${key}: a`,
      /unknown setting; it belongs under spec$/,
    ]),
    [`${JOB_HEAD}profiles: { a: { image: b } }`, /it belongs under spec$/],
    [`${JOB_HEAD}context: a`, /it belongs under kubernetes$/],
    [`${JOB_HEAD}kubernetes: dev`, /kubernetes: expected a mapping/],
    [`${JOB_HEAD}  max_runtime: 010`, /leading zero is ambiguous/],
  ];
  for (const [text, expected] of cases) assert.match((await problemsOf(text)).join("\n"), expected);
  assert.match(
    (await problemsOf(`${JOB_HEAD}profiles: {production: {}}`, "--profile", "prod"))[0],
    /did you mean "production"/,
  );
});

Deno.test("settings are checked", async () => {
  const cases: [object, RegExp][] = [
    [{ image: null }, /spec.image: is required/],
    [{ app_path: null }, /spec.app_path: is required/],
    [{ app_path: "--verbose" }, /must be a path or URL/],
    [{ secret_values: { A: "b" } }, /secret_values: unknown setting/],
    [{ namespace: "Prod" }, /namespace: must be at most 63 lower-case/],
    [{ executor_resources: { memory: "4 gigs" } }, /whole number of MiB/],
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

Deno.test("an unreadable file is a read_error, and an invalid one is not", () => {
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
