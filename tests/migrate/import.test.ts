import assert from "node:assert/strict";
import { load } from "js-yaml";
import { cli } from "../support/cli.ts";
import { folder } from "../support/files.ts";
import { planOf } from "../support/plans.ts";

const SUBMIT = [
  "bin/spark-submit",
  "--master",
  "k8s://https://example.com:6443",
  "--deploy-mode=cluster",
  "-c",
  "spark.kubernetes.container.image=etl:1",
];

Deno.test("a command line becomes a tidy job file on stdout", async () => {
  const { code, stdout, stderr } = await cli([
    ...[
      "job",
      "import",
      "--",
      ...SUBMIT,
      "--name",
      "Daily ETL",
      "--class",
      "a.Main",
      "--num-executors",
      "5",
    ],
    ...[
      "--executor-memory",
      "4g",
      "--executor-cores",
      "2",
      "--driver-cores",
      "2",
      "--packages",
      "a:b:1,c:d:2",
      "-v",
    ],
    ...[
      "--conf",
      "spark.kubernetes.namespace=jobs",
      "--conf",
      "spark.kubernetes.driver.label.team=data",
    ],
    ...[
      "--conf",
      "spark.hadoop.fs.s3a.secret.key=MARKER",
      "--conf",
      "spark.kubernetes.submission.waitAppCompletion=false",
    ],
    ...["--conf", "spark.kubernetes.authenticate.caCertFile=/home/me/ca.crt"],
    ...["local:///app/etl.jar", "--conf", "its own"],
  ]);
  assert.equal(code, 0);
  assert.deepEqual(load(stdout), {
    apiVersion: "spark-on-k8s/v1",
    kind: "SparkJob",
    metadata: { name: "daily-etl" },
    spec: {
      image: "etl:1",
      app_path: "local:///app/etl.jar",
      namespace: "jobs",
      service_account: "default",
      class_name: "a.Main",
      packages: ["a:b:1", "c:d:2"],
      app_arguments: ["--conf", "its own"],
      spark_conf: { "spark.kubernetes.driver.request.cores": "2" },
      spark_conf_from_secrets: {
        "spark.hadoop.fs.s3a.secret.key": {
          name: "daily-etl-credentials",
          key: "spark.hadoop.fs.s3a.secret.key",
        },
      },
      driver_resources: { cpu: 2, memory_overhead: 384 },
      executor_resources: { cpu: 2, memory: 4096, memory_overhead: 409 },
      executor_instances: { initial: 5 },
      driver_labels: { team: "data" },
    },
  });
  assert.match(stderr, /^daily-etl: ready.*--name\n.*becomes daily-etl/s);
  assert.doesNotMatch(stdout + stderr, /MARKER/);
  await planOf(stdout);
});

Deno.test("an option beats --conf, which beats a properties file", async () => {
  using dir = folder({
    "spark.conf":
      "\uFEFF# note\r\nspark.driver.memory  1g\r\nspark.executor.memory=1g\r\nspark.a : one \\\r\n  two  \r\nother x\r\n",
  });
  const { applications: [{ draft, findings }] } = (await cli([
    ...[
      "job",
      "import",
      "--output=json",
      "--",
      ...SUBMIT,
      "--driver-memory",
      "3g",
      "--conf",
      "spark.driver.memory=2g",
    ],
    ...[
      "--conf",
      "spark.executor.memory=2g",
      "--properties-file",
      dir.at("spark.conf"),
      "local:///a.py",
    ],
  ])).json();
  assert.deepEqual(draft.spec.driver_resources, { memory: 3072, memory_overhead: 1228 });
  assert.deepEqual([draft.spec.executor_resources.memory, draft.spec.spark_conf["spark.a"]], [
    2048,
    "one two",
  ]);
  const replaced = findings.filter(({ note }) => /is replaced/.test(note)).map(({ path }) =>
    path.replace(dir.path, "")
  );
  assert.deepEqual(replaced, [
    "/spark.conf: spark.driver.memory",
    "/spark.conf: spark.executor.memory",
    "--conf spark.driver.memory",
  ]);
});

Deno.test("local files are shipped, and local templates are inlined", async () => {
  using dir = folder({
    "main.py": "",
    "util.py": "",
    "pod.yaml":
      "spec:\n  serviceAccountName: etl\n  containers:\n    - {name: driver, image: side}\n    - {name: main, env: [{name: TOKEN, value: MARKER}]}\n",
  });
  const result = await cli([
    ...[
      "job",
      "import",
      "--draft-dir",
      dir.at("jobs"),
      "--",
      ...SUBMIT,
      "--py-files",
      `file://${dir.at("util.py")},s3a://b/a.zip`,
    ],
    ...[
      "-c",
      `spark.kubernetes.driver.podTemplateFile=${dir.at("pod.yaml")}`,
      "-c",
      "spark.kubernetes.driver.podTemplateContainerName=main",
      dir.at("main.py"),
    ],
  ]);
  assert.equal(result.code, 0, result.stderr);
  const text = Deno.readTextFileSync(dir.at("jobs/main.yaml"));
  const { spec } = load(text);
  assert.deepEqual([spec.files, spec.app_path], [
    ["../main.py", "../util.py"],
    "local:///opt/spark/job-files/main.py",
  ]);
  assert.deepEqual([
    spec.driver_container_name,
    spec.service_account,
    spec.spark_conf["spark.submit.pyFiles"],
  ], ["main", "etl", "s3a://b/a.zip"]);
  assert.doesNotMatch(text, /MARKER/);
  assert.equal((await cli(["job", "validate", dir.at("jobs")])).code, 0);
});

Deno.test("a command that cannot be imported is refused with its cause", async () => {
  for (
    const [words, code, message] of [
      [[], 2, /after --/],
      [["spark-submit --name a a.jar"], 1, /without quotes/],
      [["spark-submit", "--master", "yarn", "a.jar"], 1, /only a command for Kubernetes/],
      [["spark-submit", "--executor-mem", "1g", "a.jar"], 1, /did you mean "--executor-memory"/],
      [["spark-submit", "--conf", "spark.a", "a.jar"], 1, /--conf: expected KEY=VALUE/],
      [["spark-submit", "--name", "a"], 1, /names no application file/],
      [
        ["spark-submit", "--properties-file", "/no/such.conf", "a.jar"],
        1,
        /such.conf: error: cannot be read/,
      ],
    ] as const
  ) {
    const result = await cli(["job", "import", "--", ...words]);
    assert.deepEqual([result.code, result.stdout], [code, ""]);
    assert.match(result.stderr, message);
  }
});
