import assert from "node:assert/strict";
import { JobSpec } from "../../mod.ts";
import { cli } from "../support/cli.ts";
import type { Json } from "../support/cluster.ts";
import { folder, jobData } from "../support/files.ts";

const P = "${params.db_password}";
const params = { db_password: {} };
const containers = (container: object, name = "spark") => ({
  spec: { containers: [{ name, ...container }] },
});

/** The places that a Secret can deliver to. */
const DELIVERED: Record<string, object> = {
  argument: { app_arguments: ["orders", P] },
  "part of an argument": { app_arguments: [`etl/${P}/orders`] },
  "expanded argument": { expand_env: true, app_arguments: [`$(SPARK_APPLICATION_ID)/${P}`] },
  conf: { spark_conf: { "spark.app.db": `etl.${P}` } },
  "driver variable": { spark_conf: { "spark.kubernetes.driverEnv.DB": P } },
  "executor variable": { spark_conf: { "spark.executorEnv.DB": P } },
  "driver option": { spark_conf: { "spark.driver.extraJavaOptions": `-Ddb=etl.${P}` } },
  "executor option": { spark_conf: { "spark.executor.extraJavaOptions": `-Xss4m -Ddb=etl.${P}` } },
  "main file": { app_path: `https://example.com/${P}/etl.py` },
  "driver template": { driver_pod_template: containers({ env: [{ name: "DB", value: P }] }) },
  "executor template": { executor_pod_template: containers({ env: [{ name: "DB", value: P }] }) },
  "template as text": {
    driver_pod_template: JSON.stringify(containers({ env: [{ name: "DB", value: P }] })),
  },
  "init container": {
    driver_pod_template: {
      spec: { initContainers: [{ name: "wait", image: "db", command: ["login", P] }] },
    },
  },
};

const load = (spec: object, value: string, name = "db_password") =>
  JobSpec.fromText(
    JSON.stringify(jobData(spec, { params: { [name]: {} } })).replaceAll(
      "db_password}",
      `${name}}`,
    ),
    { params: { [name]: value } },
  );

Deno.test("a credential in a param reaches no object but the Secret, however plain it looks", () => {
  const values = [
    ["db_password", "S3cr3t-w0rd"],
    ["db_password", "hunter"],
    ["db_password", "zq"],
    ["url", "pg://etl:zq@db"],
  ];
  for (const [place, spec] of Object.entries(DELIVERED)) {
    for (const [name, value] of values) {
      const job = load(spec, value, name);
      const { secret, open } = Object.groupBy(
        job.plan().resources,
        ({ kind }) => kind === "Secret" ? "secret" : "open",
      );
      assert.ok(JSON.stringify(secret ?? []).includes(value), `${place}: ${value}`);
      const shown = [
        open,
        job.plan(),
        job.plan().command,
        job.explain(),
        job.diff(load(spec, "other", name)),
      ];
      assert.doesNotMatch(JSON.stringify(shown), /S3cr3t|hunter|zq/, `${place}: ${value}`);
    }
  }
});

Deno.test("no command prints a credential in a param, and render refuses it", async () => {
  for (const [place, spec] of Object.entries(DELIVERED)) {
    using dir = folder({
      "job.yaml": jobData(spec, { params }),
      "other.yaml": jobData({}, { params }),
    });
    const [file, other] = [dir.at("job.yaml"), dir.at("other.yaml")];
    const commands = [
      ["plan", file, "--explain"],
      ["plan", file, "--output=yaml"],
      ["diff", other, file],
      ["diff", file, other, "--output=json"],
      ["render", file],
    ];
    for (const words of commands) {
      const { code, stdout, stderr } = await cli([
        "job",
        ...words,
        "--param",
        "db_password=S3cr3t",
      ]);
      assert.equal(code, words[0] === "render" ? 1 : 0, `${place}: ${stderr}`);
      assert.doesNotMatch(stdout + stderr, /S3cr3t/, `${place}: ${words}`);
    }
  }
});

Deno.test("a diff hides what stood in the open where a param's credential now goes", () => {
  for (const [place, spec] of Object.entries(DELIVERED)) {
    const changes = load(spec, "earlier", "plain").diff(load(spec, "S3cr3t"));
    assert.doesNotMatch(JSON.stringify(changes), /earlier|S3cr3t/, place);
  }
});

Deno.test("a container reads such a param from the Secret, unchanged and beside its references", () => {
  const env = [{ name: "HOST", value: "db" }, { name: "DB", value: `$(HOST)/${P}` }];
  const { resources } = load({ driver_pod_template: containers({ env }) }, "a$$b$(HOST)").plan();
  const [added, ...own] = resources[0].spec.containers[0].env;
  assert.deepEqual(own.slice(0, 2), [env[0], { name: "DB", value: `$(HOST)$(${added.name})` }]);
  const secret: Json = resources.find(({ kind }) => kind === "Secret");
  assert.equal(secret.stringData[added.valueFrom.secretKeyRef.key], "/a$$b$(HOST)");
});

Deno.test("Spark is told to hide arguments that hold a credential from its UI and event log", () => {
  const { args } = load(DELIVERED.argument, "S3cr3t").plan().resources[0].spec.containers[0];
  assert.match(args.join("\n"), /^spark\.redaction\.regex=.*\|sun\\\.java\\\.command$/m);
});

Deno.test("a credential in a param is refused where no Secret can deliver it, and not repeated", async () => {
  const places: Record<string, object> = {
    "driver_labels.db": { driver_labels: { db: P } },
    "executor_annotations.db": { executor_annotations: { db: P } },
    "image": { image: `example/${P}` },
    "class_name": { class_name: P },
    "packages": { packages: [P] },
    "namespace": { namespace: P },
    "max_runtime": { max_runtime: P },
    "schedule": { schedule: P },
    "spark.executor.memory": { spark_conf: { "spark.executor.memory": P } },
    "spark.rpc.db": { spark_conf: { "spark.rpc.db": P } },
    "label.db": { spark_conf: { "spark.kubernetes.driver.label.db": P } },
    "workingDir": { driver_pod_template: containers({ workingDir: `/${P}` }) },
  };
  for (const [place, spec] of Object.entries(places)) {
    const stdin = JSON.stringify(jobData(spec, { params }));
    const { code, stdout, stderr } = await cli([
      "job",
      "plan",
      "-",
      "--param",
      "db_password=s3cr3t",
    ], { stdin });
    assert.equal(code, 1, place);
    assert.ok(stderr.includes(place), stderr);
    assert.doesNotMatch(stdout + stderr, /s3cr3t/i);
  }
});

Deno.test("a param that only sounds like a credential stays in the open", async () => {
  const cases: [name: string, param: object, spec: object][] = [
    ["db_secret", { default: "prod-db" }, { driver_env_vars_from_secrets: [P] }],
    ["db_secret", { default: "prod-db" }, {
      spark_conf_from_secrets: { "spark.db.password": { name: P, key: "a" } },
    }],
    ["db_secret", { default: "prod-db" }, {
      driver_pod_template: { spec: { volumes: [{ name: "db", secret: { secretName: P } }] } },
    }],
    ["password_file", { default: "prod-db" }, { app_arguments: [P] }],
    ["input_key", { default: "prod-db" }, { app_arguments: [P] }],
    ["token_count", { type: "integer", default: 4096 }, { app_arguments: [P] }],
  ];
  for (const [name, param, spec] of cases) {
    const text = JSON.stringify(jobData(spec, { params: { [name]: param } }));
    const manifests = await JobSpec.fromText(text.replaceAll("db_password", name)).render();
    assert.match(JSON.stringify(manifests), /"(?:prod-db|4096)"/, name);
  }
});

Deno.test("a message that quotes a value hides a param's credential in it", () => {
  const spec = { app_path: `local:///opt/spark/job-files/${P}.py` };
  const { warnings } = load(spec, "S3cr3t").plan();
  assert.match(warnings[0].message, /<redacted>\.py/);
});

Deno.test("the Secret has such a param by itself too, for a diagnosis to find it in a log", () => {
  const { resources } = load(DELIVERED["part of an argument"], "S3cr3t").plan();
  const secret: Json = resources.find(({ kind }) => kind === "Secret");
  assert.deepEqual(Object.values(secret.stringData).sort(), ["S3cr3t", "etl/S3cr3t/orders"]);
});

Deno.test("a param that is mistyped is not printed", async () => {
  const stdin = JSON.stringify(
    jobData({ app_arguments: [P] }, { params: { ...params, day: { type: "date" } } }),
  );
  for (
    const flags of [
      ["--param", "db_password:S3cr3t"],
      ["--param", "db_password", "S3cr3t"],
      ["--param", "db_password:S3cr3t=="],
      ["--param", "db_pasword=S3cr3t"],
      ["--each", "postgres://etl:S3cr3t@db/orders?ssl=true"],
      ["--each", "db_password=postgres://etl:x,S3cr3t@db"],
      ["--each", "day=postgres://etl:S3cr3t..x@db"],
    ]
  ) {
    const { code, stdout, stderr } = await cli(["job", "plan", "-", ...flags, "--output=json"], {
      stdin,
    });
    assert.notEqual(code, 0);
    assert.doesNotMatch(stdout + stderr, /S3cr3t/, flags.join(" "));
  }
});
