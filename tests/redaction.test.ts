import assert from "node:assert/strict";
import { inspect } from "node:util";
import { JobSpec } from "../mod.ts";
import { cli } from "./support/cli.ts";
import { folder, JOB_HEAD, jobData } from "./support/files.ts";
import { assertRefused, conf, plan } from "./support/plans.ts";

const SENSITIVE_KEYS = [
  "spark.hadoop.fs.s3a.secret.key",
  "spark.hadoop.fs.s3a.access.key",
  "spark.hadoop.fs.azure.account.key.store.dfs.core.windows.net",
  "spark.hadoop.fs.azure.sas.box.store.blob.core.windows.net",
  "spark.x.access_key",
  "spark.x.apiKey",
  "spark.x.API-KEY",
  "spark.x.dbPASSWORD",
  "spark.x.db.pwd",
  "spark.sql.catalog.x.credential",
  "spark.sql.catalog.x.header.Authorization",
  "spark.kafka.sasl.jaas.config",
  "spark.x.sessiontoken",
  "spark.x.dbpass",
  "spark.x.pw",
  "spark.x.jwt",
  "spark.x.pwd2",
  "spark.vault.secret_id",
  "spark.hadoop.fs.azure.account.key.file01.dfs.core.windows.net",
  "spark.x.password.prod_profile",
  "spark.hadoop.fs.oss.accessKeyId",
];

function secretBearing(marker: string) {
  const env = [{ name: "PLAIN", value: marker }];
  const helper = (name: string) => ({
    name,
    image: "helper",
    env,
    command: ["sh", "-c", `run ${marker}`],
    args: [marker],
    readinessProbe: { httpGet: { port: 1, httpHeaders: [{ name: "X", value: marker }] } },
    lifecycle: { preStop: { exec: { command: [marker] } } },
  });
  const template = {
    metadata: {
      annotations: { "example.com/token": marker, source: `https://u:${marker}@git.example.com/a` },
    },
    spec: {
      containers: [{ name: "driver", env }, helper("side")],
      initContainers: [helper("init")],
      volumes: [{ name: "v", csi: { driver: "d", volumeAttributes: { accountKey: marker } } }],
    },
  };
  return {
    app_path: `https://user:${marker}@example.com/app.py`,
    app_arguments: ["--password", marker],
    files: ["data.txt"],
    driver_pod_template: template,
    executor_pod_template: template,
    executor_annotations: { password: marker },
    ...conf({
      ...Object.fromEntries(SENSITIVE_KEYS.map((key) => [key, marker])),
      "K.driverEnv.PLAIN_TOO": marker,
      "spark.executorEnv.PLAIN": marker,
      "spark.executorEnv.DB_PASSWORD": marker,
      "spark.x.secret.name": marker,
      "spark.x.url": `jdbc:postgresql://db/x?user=a&password=${marker}&ssl=true`,
      "spark.x.mssql": `jdbc:sqlserver://db;user=a;pwd={a;${marker}}`,
      "spark.x.oracle": `jdbc:oracle:thin:scott/${marker}@db:1521:x`,
      "spark.x.mongo": `mongodb://user:p@ss/${marker}@db:27017/x`,
      "spark.x.list": `https://a:443/x,redis://:${"x".repeat(3000)}${marker}@b`,
      "spark.x.azure": `postgresql://admin@server:${marker}@server/db`,
      "spark.x.header": `Authorization: Basic ${marker}`,
      "spark.x.yaml": `password: ${marker}`,
      "spark.x.java": `-Dssl.storepass=a;${marker}`,
      "spark.x.dsn": `user:${marker}@tcp(db:3306)/x`,
      "spark.x.query": `https://example.com/a?key=${marker}`,
      "spark.x.curl": `curl -u me:${marker} example.com`,
      "spark.x.mysql": `mysql -h db -p${marker}`,
      "spark.x.json": `{"client_secret": "a ${marker}"}`,
      "spark.jars": `https://example.com/a.jar?sv=1&sig=${marker}`,
      "spark.driver.extraJavaOptions": `-Dx=1 -Djavax.net.ssl.trustStorePassword='a ${marker}'`,
    }),
  };
}

Deno.test("a marker in every secret-bearing place appears in no output", async () => {
  using dir = folder({
    "data.txt": "MARKER0",
    "job.yaml": jobData(secretBearing("MARKER0"), {
      profiles: { next: { spec: secretBearing("MARKER1") } },
    }),
    "bare.yaml": jobData(),
  });
  const file = dir.at("job.yaml");
  const outputs: string[] = [];
  for (
    const command of [
      ["plan", file],
      ["plan", file, "--output", "json"],
      ["plan", file, "--output", "yaml"],
      ["validate", file, "--all-profiles", "--output", "json"],
      ["validate", file, "--output", "github"],
      ["diff", file, "--to", "next"],
      ["diff", dir.at("bare.yaml"), file, "--output", "json"],
    ]
  ) {
    const { code, stdout, stderr } = await cli(["job", ...command]);
    assert.equal(code, 0, stderr);
    outputs.push(stdout, stderr);
  }
  const job = JobSpec.fromFile(file);
  const planned = job.plan();
  for (const value of [job, planned, { ...planned }, planned.toDict(), structuredClone(planned)]) {
    outputs.push(JSON.stringify(value), Deno.inspect(value, { depth: 99 }), `${value}`);
    outputs.push(inspect(value, { depth: 99, showHidden: true }));
  }
  for (const output of outputs) assert.doesNotMatch(output, new RegExp(`MARKER|${btoa("MARKER")}`));
  assert.match(JSON.stringify(planned.resources), /MARKER0/);
  assert.match(outputs.join(), /<redacted argument>/);
  assert.match(outputs.join(), /a hidden value changed/);
});

Deno.test("an error never repeats a secret", async () => {
  for (
    const tail of [
      "spark_conf: {spark.password: !MARKER}",
      "spark_conf: {spark.password: *MARKER}",
      'spark_conf: {spark.password: "MARKER}',
      "spark_conf: {spark.password: MARKER, spark.password: MARKER}",
      "spark_conf: {spark.password: [MARKER]}",
      'spark_conf: {spark.password: "MARKER\\r"}',
      "spark_conf: spark.password=MARKER",
      "spark_conf: {spark.executor.extraJavaOptions: -Dpassword=MARKER}",
      "spark_conf: {spark.password=MARKER}",
      "spark_conf: {spark.password:MARKER}",
      "driver_pod_template: https://user:MARKER@example.com/t.yaml",
      "driver_pod_template: {spec: {containers: [{name: a, env: [TOKEN=MARKER]}]}}",
    ]
  ) {
    const { code, stdout, stderr } = await cli(["job", "plan", "-", "--output", "json"], {
      stdin: `${JOB_HEAD}  ${tail}\n`,
    });
    assert.equal(code, 1, tail);
    assert.doesNotMatch(stdout + stderr, /MARKER/, tail);
  }
  const usage = await cli(["job", "plan", "-", "--conf", "MARKER"]);
  assert.deepEqual([usage.code, usage.stderr], [2, "error: --conf: expected KEY=VALUE\n"]);
});

Deno.test("a credential in conf travels in the Secret and in no pod spec", async () => {
  const keys = [...SENSITIVE_KEYS, "K.driverEnv.API_TOKEN", "spark.executorEnv.DB_PASSWORD"];
  const { pod, object, conf: sent, env } = await plan(
    conf(Object.fromEntries(keys.map((key) => [key, "MARKER$$"]))),
  );
  assert.doesNotMatch(JSON.stringify(pod), /MARKER/);
  const { stringData } = object("Secret");
  assert.deepEqual(Object.values(stringData), keys.map(() => "MARKER$$"));
  const variable = /^\$\((\w+)\)$/.exec(sent["spark.x.apiKey"])![1];
  assert.deepEqual(env[variable], { secretKeyRef: { name: "etl-preview", key: variable } });
  assert.ok(env.API_TOKEN.secretKeyRef.key in stringData);
  assert.ok(sent["spark.kubernetes.executor.secretKeyRef.DB_PASSWORD"].split(":")[1] in stringData);
  assert.equal(sent["spark.executorEnv.DB_PASSWORD"], undefined);
  assert.match("spark.x.apiKey", new RegExp(sent["spark.redaction.regex"].replace("(?i)", "")));
  await assertRefused(
    conf({ "spark.executor.extraJavaOptions": "-Dpassword=x" }),
    /secretKeyRef.*\$\(NAME\)/,
  );
});

Deno.test("references to secrets are not credentials", async () => {
  const { resources } = await plan(conf({
    "spark.hadoop.fs.s3a.aws.credentials.provider":
      "com.example.WebIdentityTokenCredentialsProvider",
    "spark.hadoop.fs.azure.account.oauth2.client.endpoint":
      "https://login.example.com/oauth2/token",
    "spark.hadoop.fs.azure.account.oauth.provider.type.store.dfs.core.windows.net":
      "org.example.ClientCredsTokenProvider",
    "spark.authenticate.secret.file": "/mnt/auth",
    "spark.security.credentials.hive.enabled": false,
    "spark.executorEnv.GOOGLE_APPLICATION_CREDENTIALS": "/mnt/key.json",
    "spark.executor.extraJavaOptions":
      "-Dpassword=$(DB_PASSWORD) -Dtoken.file=/mnt/token -Dpartition.key=dt -Dvault.secret.mount=kv " +
      "-Djdk.tls.client.SignatureSchemes=a -Durl=jdbc:x://db?password=$(PW)&ssl=true -Daws.credentials=/home/a/.aws/credentials",
    "spark.io.encryption.keySizeBits": 256,
    "spark.kerberos.renewal.credentials": "ccache",
    "spark.hadoop.fs.azure.sas.token.provider.type.store.dfs.core.windows.net": "org.example.Sas",
    "spark.executorEnv.AWS_SECRET_ARN": "arn:aws:secretsmanager:a",
    "spark.x.maxTokens": 512,
    "spark.x.tokenizer": "words",
    "spark.eventLog.dir": "abfss://logs@store.dfs.core.windows.net/spark",
    "K.executor.secretKeyRef.PASSWORD": "db:password",
    "K.driver.secrets.token": "/mnt/token",
    "K.container.image.pullSecrets": "registry",
  }));
  assert.deepEqual(resources.map(({ kind }) => kind), ["Pod", "Service"]);
});

Deno.test("spark_conf_from_secrets refers to an existing Secret", async () => {
  const reference = { name: "db", key: "password" };
  const { resources, conf: sent, env } = await plan({
    spark_conf_from_secrets: {
      "spark.x.password": reference,
      "spark.executorEnv.A": reference,
      "spark.kubernetes.driverEnv.B": reference,
    },
  });
  assert.equal(resources.length, 2);
  assert.deepEqual([env[sent["spark.x.password"].slice(2, -1)], env.B], [{
    secretKeyRef: reference,
  }, { secretKeyRef: reference }]);
  assert.equal(sent["spark.kubernetes.executor.secretKeyRef.A"], "db:password");
  await assertRefused(
    { spark_conf_from_secrets: { "spark.executor.memory": reference } },
    /planned offline/,
  );
  await assertRefused({
    spark_conf_from_secrets: { "spark.x": reference },
    ...conf({ "spark.x": "a" }),
  }, /disagrees/);
});
