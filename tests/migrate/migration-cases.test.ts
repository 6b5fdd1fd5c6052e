// What an import must not let pass in silence.
import assert from "node:assert/strict";
import { cli } from "../support/cli.ts";
import { folder } from "../support/files.ts";
import { assessed, manifest, runAssess } from "../support/migration.ts";
import { conf, plan } from "../support/plans.ts";

async function imported(...words: string[]) {
  const { applications: [application] } = (await cli([
    ...["job", "import", "--output=json", "--", "spark-submit", "--deploy-mode", "cluster"],
    ...["--conf", "spark.kubernetes.container.image=etl:1", ...words],
  ])).json();
  const finding = (path: string) => application.findings.find((each) => each.path === path);
  return { ...application, finding };
}

const unsupported = ({ findings }) =>
  findings.filter(({ status }) => status === "unsupported").map(({ path }) => path);

Deno.test("a quoted template is reported wherever it stands", async () => {
  const application = await assessed(manifest({
    arguments: ["--day", "{{ ds }}"],
    sparkConf: { "spark.a": "{% if x %}1{% endif %}", "spark.{{ key }}": "1" },
    dynamicAllocation: { enabled: "{{ params.elastic }}" },
    driver: { env: [{ name: "A", value: '{{ var.json.get({"a": 1}) }}' }] },
  }, { name: "orders-{{ ds }}" }));
  assert.equal(application.migration_ready, false);
  assert.deepEqual(unsupported(application).sort(), [
    "metadata.name",
    "spec.arguments",
    "spec.driver.env",
    "spec.dynamicAllocation",
    'spec.sparkConf["spark.a"]',
    'spec.sparkConf["spark.{{ key }}"]',
  ]);
  assert.match(application.finding("spec.arguments").alternative, /params/);
  const line = await imported(
    ...["--name", "a-{{ ds }}", "-c", "spark.a={{ x }}", "local:///{{ v }}.py", "{{", "ds", "}}"],
  );
  assert.deepEqual(unsupported(line).sort(), [
    "--conf spark.a",
    "--name",
    "application arguments",
    "application file",
  ]);
});

Deno.test("braces that Spark, Vault or JSON mean are no template", async () => {
  const annotations = {
    "vault.hashicorp.com/agent-inject-template-db": "{{ .Data.user }}",
    checks: '{"a":{"b":1}}',
  };
  const application = await assessed(manifest({
    sparkConf: { "spark.ui.custom.executor.log.url": "https://logs/{{KUBERNETES_POD_NAME}}" },
    driver: { annotations },
    executor: { javaOptions: "-Xlog:gc:/tmp/{{APP_ID}}-{{EXECUTOR_ID}}.log" },
  }, { annotations: { source: "{{ ds }}" } }));
  assert.deepEqual(unsupported(application), []);
});

Deno.test("a value that another replaces is in the report and the draft's TODO list", async () => {
  const source = manifest({
    sparkConf: {
      "spark.executor.extraJavaOptions": "-Dlog=a",
      "spark.jars": "s3a://b/a.jar",
      "spark.driver.memory": "2048m",
    },
    deps: { jars: ["s3a://b/b.jar"] },
    driver: {
      memory: "2g",
      envVars: { A: "1" },
      env: [{ name: "A", value: "2" }],
      template: { spec: { priorityClassName: "low" } },
      priorityClassName: "high",
    },
    executor: { javaOptions: "-Dstage=test" },
  });
  using dir = folder();
  const { stdout } = await runAssess(source, "--draft-dir", dir.path);
  const todo = Deno.readTextFileSync(dir.at("etl.yaml")).match(/^# TODO: .*/gm)!;
  assert.match(
    stdout,
    /extraJavaOptions"]\n +Its value is replaced by that of spec.executor.javaO/,
  );
  assert.deepEqual(todo.map((line) => line.split(" ")[2]).sort(), [
    "spec.driver.envVars.A:",
    "spec.driver.priorityClassName:",
    'spec.sparkConf["spark.executor.extraJavaOptions"]:',
    'spec.sparkConf["spark.jars"]:',
  ]);
  const { findings } = await imported("--class", "a.A", "--class", "a.B", "local:///a.jar");
  assert.deepEqual(findings.filter(({ path }) => path === "--class").map(({ status }) => status), [
    "approximated",
    "mapped",
  ]);
});

Deno.test("a key that Spark does not have is reported, with the setting that was meant", async () => {
  for (
    const [key, setting] of [
      ["spark.kubernetes.driver.request.memory", "driver_resources.memory"],
      ["spark.kubernetes.executor.request.memory", "executor_resources.memory"],
      ["spark.kubernetes.executor.limit.memory", "executor_resources.memory"],
      ["spark.kubernetes.executor.memoryOverhead", "executor_resources.memory_overhead"],
      ["spark.kubernetes.executor.instances", "executor_instances.initial"],
      ["spark.executor.limit.cores", "spark.kubernetes.executor.limit.cores"],
    ]
  ) {
    const { finding, draft } = await imported("-c", `${key}=4`, "local:///a.py");
    assert.equal(finding(`--conf ${key}`).status, "unsupported");
    assert.ok(finding(`--conf ${key}`).alternative.endsWith(`set ${setting}.`), key);
    assert.equal(draft.spec.spark_conf[key], undefined);
  }
  for (const key of ["spark.kubernetes.executor.tolerations", "spark.executor.memroy"]) {
    const { finding } = await imported("-c", `${key}=4`, "local:///a.py");
    assert.equal(finding(`--conf ${key}`).status, "approximated");
    assert.match(finding(`--conf ${key}`).note, /skips/);
  }
  const { warnings } = await plan(conf({ "K.executor.request.memory": "4g" }));
  assert.match(warnings[0].message, /set executor_resources.memory$/);
});

Deno.test("a local file that is not here is named as typed, with local:// as the way out", async () => {
  using dir = folder();
  const { stderr } = await cli([
    ...["job", "import", "--draft-dir", dir.at("jobs/new"), "--", "spark-submit"],
    ...["-c", "spark.kubernetes.container.image=etl:1", "--jars", "file:///no/such/lib.jar"],
    "/no/such/orders.py",
  ]);
  const text = stderr.replace(/\s+/g, " ");
  for (const path of ["/no/such/orders.py", "/no/such/lib.jar"]) {
    assert.ok(text.includes(`uploads ${path} from this machine`), text);
    assert.ok(text.includes(`write local://${path} and`), text);
  }
  assert.doesNotMatch(stderr + Deno.readTextFileSync(dir.at("jobs/new/orders.yaml")), /\.\.\//);
});

Deno.test("an application of an unknown version says so", async () => {
  const { code, stderr } = await runAssess({ ...manifest(), apiVersion: "example.com/v1" });
  assert.equal(code, 1);
  assert.match(stderr, /its SparkApplication cannot be assessed. Its apiVersion is none of/);
});

Deno.test("Spark's own Volcano conf becomes the queue setting", async () => {
  using dir = folder({ "group.yaml": "spec: {queue: batch, priorityClassName: high}" });
  const step = "org.apache.spark.deploy.k8s.features.VolcanoFeatureStep";
  const words = (file: string) =>
    [
      "scheduler.name=volcano",
      `scheduler.volcano.podGroupTemplateFile=${dir.at(file)}`,
      `driver.pod.featureSteps=${step}`,
      `executor.pod.featureSteps=${step}`,
    ].flatMap((pair) => ["-c", `spark.kubernetes.${pair}`]);
  const { draft: { spec }, migration_ready } = await imported(...words("group.yaml"), "s3a://a.py");
  assert.deepEqual([migration_ready, spec.queue, spec.driver_pod_template.spec.priorityClassName], [
    true,
    { scheduler: "volcano", name: "batch" },
    "high",
  ]);
  const missing = await imported(...words("none.yaml"), "s3a://a.py");
  assert.deepEqual([missing.draft.spec.queue, unsupported(missing).length], [
    { scheduler: "volcano" },
    1,
  ]);
});
