import assert from "node:assert/strict";
import type { Json } from "../support/cluster.ts";
import { APP, fakeApi, idOf } from "../support/fake-api.ts";
import { refusal } from "../support/fake-store.ts";
import { nameOf } from "../support/fault-server.ts";
import { jobData } from "../support/files.ts";

const JSON_OUTPUT = ["--output", "json"];
const argsOf = (pod: Json): string[] => pod.spec.containers[0].args;

Deno.test("a detached submit takes three round trips, and says where it went", async () => {
  await using api = await fakeApi();
  // None is answered until all have arrived.
  const arrivals = ["POST services", "POST secrets", "GET cronjobs"].map((name) =>
    new Promise<void>((arrive) =>
      api.on(name, (_, proceed) => (arrive(), Promise.all(arrivals).then(proceed)))
    )
  );
  const { code, stdout, stderr } = await api.cli([
    "app",
    "submit",
    ...APP,
    "--secret-env-var",
    "A=b",
  ]);
  const names = api.calls.map(nameOf);
  assert.deepEqual([code, names.length, names[0], names[4]], [0, 5, "POST pods", "PATCH pods"]);
  assert.equal(stdout, `${idOf(api.pods()[0])}\n`);
  assert(stderr.includes(`namespace default, context test, ${api.url}`));
  assert.match(stderr, /outcome was not checked/);
});

Deno.test("what is submitted is what was planned", async () => {
  await using api = await fakeApi();
  const file = api.files.write(
    "job.yaml",
    jobData({ executor_pod_template: { spec: {} }, max_runtime: 60 }),
  );
  const values = ["--image", "example/spark:2", ...JSON_OUTPUT, "--", "2027-01-02"];
  const { resources } = (await api.cli(["job", "plan", file, "--show-secrets", ...values])).json();
  const { run, ...document } = (await api.cli(["job", "submit", file, ...values])).json();
  const sent = api.calls.filter(({ method }) => method === "POST").map(({ body }) => body);
  delete sent[0].spec.schedulingGates;
  delete sent[0].metadata.annotations["spark-on-k8s.io/submission"];
  for (const { metadata } of sent) delete metadata.ownerReferences;
  const byKind = (objects: Json[]) => Object.fromEntries(objects.map((it) => [it.kind, it]));
  assert.deepEqual(
    byKind(JSON.parse(JSON.stringify(sent).replaceAll(run.app_id, "etl-preview"))),
    byKind(resources),
  );
  const { operation, status, submission_phase, error } = document;
  assert.deepEqual([operation, status, submission_phase, error], [
    "submit",
    null,
    "resources_created",
    null,
  ]);
  assert.deepEqual(Object.keys(run), ["namespace", "app_id", "driver_pod", "driver_uid"]);
});

Deno.test("each flag of app submit makes the run that its setting makes", async () => {
  await using api = await fakeApi();
  const file = api.files.write("lib.py", "x = 1");
  const forRole = (role: string) =>
    `--${role}-cpu 2 --${role}-memory 600 --${role}-memory-overhead 0
    --${role}-node-selector pool=${role} --${role}-label team=${role} --${role}-annotation note=${role}`;
  const flags = `--name Etl --class a.Main -n data --service-account etl --image-pull-policy Never
    --ui-reverse-proxy --conf spark.a=1 --conf spark.b=x=y --secret-env-var A=b --packages a:b:1,c:d:2
    --driver-env-vars-from-secrets s1,s2 ${forRole("driver")} ${
    forRole("executor")
  } --local-file ${file}
    --executor-min-instances 1 --executor-max-instances 5 --executor-initial-instances 3 --max-runtime 60
    --executor-allocation-ratio 0.5 --scheduler-backlog-timeout 3s --sustained-scheduler-backlog-timeout 4s
    --executor-pod-template-path /t.yaml --driver-container-name main
    --driver-pod-template {"spec":{"containers":[{"name":"main"}]}} -- --day 007`.split(/\s+/);
  const ofRole = (role: string) => ({
    [`${role}_resources`]: { cpu: 2, memory: 600, memory_overhead: 0 },
    [`${role}_node_selector`]: { pool: role },
    [`${role}_labels`]: { team: role },
    [`${role}_annotations`]: { note: role },
  });
  const settings = {
    ...{
      name: "Etl",
      class_name: "a.Main",
      namespace: "data",
      service_account: "etl",
      max_runtime: 60,
    },
    ...{
      image_pull_policy: "Never",
      ui_reverse_proxy: true,
      secret_values: { A: "b" },
      files: [file],
    },
    ...{ spark_conf: { "spark.a": 1, "spark.b": "x=y" }, packages: ["a:b:1", "c:d:2"] },
    ...{ driver_env_vars_from_secrets: ["s1", "s2"], ...ofRole("driver"), ...ofRole("executor") },
    ...{ executor_pod_template_path: "/t.yaml", app_arguments: ["--day", "007"] },
    ...{
      driver_container_name: "main",
      driver_pod_template: { spec: { containers: [{ name: "main" }] } },
    },
    executor_instances: {
      ...{ min: 1, max: 5, initial: 3, executor_allocation_ratio: 0.5 },
      ...{ scheduler_backlog_timeout: "3s", sustained_scheduler_backlog_timeout: "4s" },
    },
  };
  // A key attaches only to the very same job.
  const keyed = ["app", "submit", ...APP, "--run-key", "k", ...JSON_OUTPUT];
  assert.equal((await api.cli([...keyed, ...flags])).code, 0);
  const second = await api.cli([...keyed, "--settings", "-"], { stdin: JSON.stringify(settings) });
  assert.deepEqual([second.json().error, second.json().attached], [null, true]);
});

Deno.test("flags win over --settings, which wins over variables; job files read none", async () => {
  await using api = await fakeApi();
  const conf = (value: string, ...keys: string[]) =>
    Object.fromEntries(keys.map((key) => [`spark.${key}`, value]));
  const env = {
    SPARK_ON_K8S_DOCKER_IMAGE: "example/spark:env",
    SPARK_ON_K8S_APP_PATH: "local:///env.jar",
    SPARK_ON_K8S_NAMESPACE: "env",
    SPARK_ON_K8S_APP_ARGUMENTS: '["from-env"]',
    SPARK_ON_K8S_SPARK_CONF: JSON.stringify(conf("env", "a", "b", "c")),
  };
  const stdin = JSON.stringify({ spark_conf: conf("settings", "b", "c") });
  await api.cli(["app", "submit", "--settings", "-", "--conf", "spark.c=flag"], { env, stdin });
  const [pod] = api.pods();
  assert.deepEqual(argsOf(pod).filter((arg) => /^spark\.[abc]=/.test(arg)), [
    "spark.a=env",
    "spark.b=settings",
    "spark.c=flag",
  ]);
  assert.deepEqual([pod.metadata.namespace, ...argsOf(pod).slice(-2)], [
    "env",
    "local:///env.jar",
    "from-env",
  ]);

  const file = api.files.write("job.yaml", jobData());
  const { json } = await api.cli(["job", "submit", file, ...JSON_OUTPUT], {
    env: { ...env, SPARK_ON_K8S_CONTEXT: "absent" },
  });
  assert.deepEqual([json().error, json().namespace], [null, "default"]);
});

Deno.test("any text survives --settings, however its JSON is written", async () => {
  await using api = await fakeApi();
  const secret = 'é😀 "q" \\ / #: \t\n\u007f\u0085\u2028\ufeff\uffff end';
  const plain = JSON.stringify({ secret_values: { A: secret } }, null, "\t");
  const escaped = plain.replace(
    /[^\t\n -~]/g,
    (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  for (
    const stdin of [
      plain,
      escaped,
      `\ufeff${plain.replaceAll("\n", "\r\n")}`,
      escaped.replace("/", "\\/"),
    ]
  ) {
    const { code, stderr } = await api.cli(["app", "submit", ...APP, "--settings", "-"], { stdin });
    assert.equal(code, 0, stderr);
    assert.equal(
      api.store.objects.findLast(({ kind }) => kind === "Secret").data.A,
      new TextEncoder().encode(secret).toBase64(),
    );
  }
});

Deno.test("bad input gets one message and one document, and reaches no server", async () => {
  await using api = await fakeApi();
  const app = ["app", "submit", ...APP];
  const job = ["job", "submit", api.files.write("job.yaml", jobData())];
  const sql = ["sql", "submit", "--image", "example/spark:1"];
  const cases: [string[], number, RegExp][] = [
    [["app", "submit", "--path", "a.jar"], 1, /--image: is required/],
    [[...app, "--driver-cpu", "0"], 1, /--driver-cpu: /],
    [[...app, "--driver-label", "a b=c"], 1, /--driver-label a b: /],
    [[...app, "--local-file", "absent.py"], 1, /absent.py.*cannot be read/],
    [
      [...app, "--settings", api.files.write("s.json", '{\n"imag": 1}')],
      1,
      /s.json:2:1: .*unknown setting/,
    ],
    [[...app, "--settings", api.files.write("list.json", "[]")], 1, /expected an object/],
    [[...app, "--timeout", "5"], 2, /--timeout needs a submit that waits/],
    [[...app, "--wait", "--timeout", "0"], 2, /above 0/],
    [[...app, "--logs", "--no-wait"], 2, /cannot be used together/],
    [[...app, "--rerun", "failed"], 2, /--rerun needs --run-key/],
    [[...app, "--run-key", ""], 2, /must not be empty/],
    [[...app, "--context", ""], 2, /must not be empty/],
    [[...app, "--context", "absent"], 1, /absent/],
    [[...app, "--receipt-file", api.kubeconfig], 1, /never overwritten/],
    [[...app, "--receipt-file", api.files.at("absent/run.json")], 1, /cannot be written/],
    [[...app, "--receipt-file", ""], 2, /must not be empty/],
    [[...job, "--profile", "absent"], 1, /no profile/],
    [[...job, "--max-cpu", "2"], 1, /over the budget/],
    [["job", "submit", "absent.yaml"], 1, /cannot be read/],
    [sql, 2, /--file or --sql/],
    [[...sql, "--sql", "SELECT 'open"], 1, /--sql, line 1: .*never closes/],
    [[...sql, "--file", api.files.write("empty.sql", "-- nothing;")], 1, /empty.sql.*no statement/],
  ];
  for (const [args, exit, message] of cases) {
    const { code, stderr, json } = await api.cli([...args, ...JSON_OUTPUT]);
    assert.deepEqual(
      [code, json().run, json().submission_phase],
      [exit, null, "preparing"],
      stderr,
    );
    assert.match(json().error.message, message);
    assert.equal(stderr.trimEnd().split("\n").length, 1, stderr);
  }
  assert.deepEqual(api.calls, []);
});

Deno.test("sql submit ships a file's statements, however it was saved", async () => {
  await using api = await fakeApi();
  const file = api.files.write("a.sql", "\ufeffSELECT ';';\r\n-- one; two\r\nSELECT\r2;\r\n");
  const env = { SPARK_ON_K8S_APP_PATH: "local:///other.jar", SPARK_ON_K8S_CLASS_NAME: "Other" };
  assert.equal(
    (await api.cli(["sql", "submit", "--image", "example/spark:1", "--file", file], { env })).code,
    0,
  );
  const { data } = api.store.objects.find(({ kind }) => kind === "ConfigMap");
  const [statements] = JSON.parse(data["spark_on_k8s_sql.json"]);
  assert.deepEqual(statements, ["SELECT ';'", "-- one; two\nSELECT\n2"]);
  assert.doesNotMatch(argsOf(api.pods()[0]).join(" "), /other/i);
});

Deno.test("a server dry run asks about every object, and reports every refusal", async () => {
  await using api = await fakeApi();
  const dryRun = ["app", "submit", ...APP, "--secret-env-var", "A=b", "--dry-run=server"];
  assert.match((await api.cli(dryRun)).stdout, /would admit/);
  assert.deepEqual([api.calls.length, api.store.objects], [4, []]);
  api.on("TRY services", () => refusal(403));
  api.on("TRY secrets", () => refusal(403));
  const { code, stderr } = await api.cli(dryRun);
  assert.equal(code, 1);
  assert.match(stderr, /Cannot create Service[^]*Cannot create Secret/);
});
