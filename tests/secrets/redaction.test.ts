import assert from "node:assert/strict";
import { inspect } from "node:util";
import { JobSpec } from "../../mod.ts";
import { hideEmbeddedSecrets } from "../../lib/secrets/text.ts";
import { cli } from "../support/cli.ts";
import { folder, JOB_HEAD, jobData } from "../support/files.ts";
import { assertRefused, conf, plan, withDriver } from "../support/plans.ts";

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
  "spark.x.passkey",
  ...["dbpwd", "psw", "masterkey", "PGPASS", "SSHPASS", "SECRET_WEBHOOK_URL", "slack.webhook"]
    .map((name) => `spark.x.${name}`),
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
      "spark_conf: {spark.executor.extraJavaOptions: '-Dpassword=MARKER{{EXECUTOR_ID}}'}",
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

/** Each has the secret at `%`. */
const SHAPES = [
  "-----BEGIN RSA PRIVATE KEY-----%-----END RSA PRIVATE KEY-----",
  JSON.stringify({ a: JSON.stringify({ password: "%", host: "db" }) }),
  JSON.stringify([JSON.stringify([JSON.stringify({ token: "%", host: "db" })])]),
  "Authorization:Basic %",
  "accept:json,x-api-key:%",
  "user:a,password:%,host:db",
  "user=a,password=%,host=db",
  "{'password' => '%', 'host' => 'db'}",
  "<db><password>%</password><host>db</host></db>",
  '<ns:apiKey kind="a">%</ns:apiKey>',
  "<property><name>fs.s3a.secret.key</name> <value>%</value></property>",
  '<add key="password" value="%"/>',
  '[{"name": "DB_PASSWORD", "value": "%"}]',
  '["--password","%","--host","db"]',
  "['-token', '%']",
  "redis://%@host",
  "postgres://u:%@host/db?user=a@b",
  "https://u:%@example.com/a@v1",
  '{"url":"postgres://u:%@host","mail":"a@b"}',
  "CREATE USER a IDENTIFIED BY '%'",
  "u:%@host:5432/db",
  '{"dsn":"u:%@db.example.com/a","mail":"a@b"}',
  '{"auths":{"registry":{"auth": "%"}}}',
  JSON.stringify({ config: JSON.stringify({ auth: "%" }) }),
  "machine host login u password %",
  "machine host\n  password %\n  login u",
  JSON.stringify({ netrc: "default\nlogin u\npassword %\n" }),
  "https://a.azurewebsites.net/api/f?name=a&code=%&b=1",
  '[["password","%"]]',
  "[('user', 'a'), ('token', '%')]",
  "sshpass -p % ssh host",
  "load --password  % --host db",
  "load --password\t% --host db",
  '{"url":"postgres:\\/\\/u:%@host"}',
];

Deno.test("a secret is found by its shape, and it alone is masked", async () => {
  const bare = (text: string) => text.replace(/\\*["']/g, "");
  for (const shape of SHAPES) {
    for (const secret of ["MARKER", "$MARKER", "1MARKER==", "p@MARKER"]) {
      const shown = hideEmbeddedSecrets(shape.replace("%", () => secret));
      assert.equal(bare(shown), bare(shape.replace("%", "<redacted>")));
    }
  }
  for (
    const value of [
      ...SHAPES.map((shape) => shape.replace("%", "MARKER")),
      "postgres://u:1234/MARKER@host",
      "postgres://u:12/a=MARKER@host",
      "password:1234,MARKER",
      "Server=db;Password=a MARKER;Database=x",
      '-Dpassword=a" MARKER"',
      "[--password, MARKER]",
      "jdbc%3Ax%3Fpassword%3DMARKER",
      encodeURIComponent("postgres://u:MARKER@host:5432/db"),
      encodeURIComponent(encodeURIComponent("https://a%40b:p@MARKER@host")),
      "next=redis%3a//%3aMARKER%40host",
      "https://example.com/api/f?code=MARKER0123456789abcdefgh==",
      "<password><![CDATA[a<MARKER]]></password>",
      `ghp_${"MARKER".repeat(6)}`,
      "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhYmMifQMARKER.0123456789abcdef",
      "https://hooks.slack.com/services/T0/B0/MARKER",
    ]
  ) {
    const { pod, object } = await plan(conf({ "spark.x.harmless": value }));
    assert.doesNotMatch(JSON.stringify(pod) + hideEmbeddedSecrets(value), /MARKER/, value);
    assert.deepEqual(Object.values(object("Secret").stringData), [value]);
  }
});

Deno.test("ordinary conf is not taken for a secret", async () => {
  const values = [
    "com.google.auth:google-auth-library-credentials:1.2.0,com.azure:azure-keyvault-secrets:4.8.1",
    "arn:aws:secretsmanager:eu-west-1:1:secret:name",
    "token-service:8080,redis.auth:6379",
    "http://auth-token:8080/a",
    "registry/vault-secret:stable",
    "struct<user:string,password:string>",
    "jdbc:hive2://h:10000/default;principal=hive/_HOST@REALM",
    "jdbc:postgresql://h:5432/db?user=admin@server",
    "https://host:8443/a@b",
    "postgres://reader@host/db",
    '["--password","--other"]',
    `spark:3.5@sha256:${"1".repeat(64)}`,
    "user:me@example.com,git@host:a/b",
    "a:9093,2@b:9093",
    "jdbc:oracle:thin:@host:1521/db",
    encodeURIComponent("https://host:8443/a@b"),
    '{"auth":"kerberos"}',
    "the default password is short",
    "https://example.com/api/countries?code=US",
    '["password","email"]',
    '[["password","string"],["token","a","b"]]',
    "usage: login <password> now",
    "-----BEGIN CERTIFICATE-----\nabc\n-----END CERTIFICATE-----",
  ];
  for (const value of values) assert.equal(hideEmbeddedSecrets(value), value);
  const { resources } = await plan(conf({
    ...Object.fromEntries(values.map((value, index) => [`spark.x.a${index}`, value])),
    "spark.shuffle.sort.bypassMergeThreshold": 200,
    "spark.x.proxy.bypass": "localhost",
    "spark.x.webhook.timeout": "5s",
  }));
  assert.equal(resources.length, 2);
});

// A pattern that backtracks would not get through these.
Deno.test("a secret is still found after a long run of near misses", () => {
  const units = ["\\", "a", "pwd={ ", "<token>", "://u:@!", "pwd:", '"pwd":\\"', "-eyJ", " ", "a."];
  units.push("=a:", "%3A%2F%2Fa%3A", "&code=", "machine ", '],["pwd","a');
  for (const unit of [...units, ...SHAPES.map((shape) => shape.split("%")[0])]) {
    const text = `pwd=${unit.repeat(300_000 / unit.length)}`.slice(unit.length % 2 * 4);
    assert.ok(!hideEmbeddedSecrets(`${text}\npostgres://u:MARKER@host`).includes("MARKER"), unit);
  }
});

Deno.test("a credential found in one place is in no other", async () => {
  const spec = {
    app_arguments: ["plain", "login:MARKER-1", "--token", "MARKER-2", "--input-key", "id"],
    driver_annotations: { note: "was MARKER-3" },
    driver_pod_template: withDriver({ env: [{ name: "DB_PASSWORD", value: "MARKER-3" }] }),
    ...conf({
      "spark.x.password": "MARKER-1",
      "spark.x.a": "a MARKER-2",
      "spark.executorEnv.B": "MARKER-1",
      "spark.executor.extraJavaOptions": "-Dc=MARKER-1",
      "spark.y.password": "spark",
      "spark.y.home": "/opt/spark",
    }),
  };
  const { pod, args, conf: sent, object } = await plan(spec);
  assert.doesNotMatch(JSON.stringify(pod), /MARKER-[12]/);
  const filled = (word: string) => object("Secret").stringData[word.slice(2, -1)] ?? word;
  assert.deepEqual(args.slice(-6).map(filled), spec.app_arguments);
  assert.deepEqual([args.at(-1), sent["spark.y.home"]], ["id", "/opt/spark"]);
  const { stdout } = await cli(["job", "plan", "-", "--output=json"], {
    stdin: JSON.stringify(jobData(spec)),
  });
  assert.doesNotMatch(stdout, /MARKER/);
  assert.match(stdout, /serviceAccountName=spark"/);
});

Deno.test("a credential in a label or an annotation gets a warning", async () => {
  for (
    const spec of [
      conf({ "K.executor.annotation.password": "MARKER" }),
      conf({ "K.driver.service.annotation.example.com/api-token": "MARKER" }),
      { executor_labels: { db_password: "MARKER" } },
      { driver_annotations: { source: "https://u:MARKER@example.com/a" } },
    ]
  ) assert.match((await plan(spec)).warnings[0].message, /^(?!.*MARKER).*holds a credential/);
  const { warnings } = await plan({
    executor_annotations: {
      "vault.hashicorp.com/agent-inject-token": "a",
      "eks.amazonaws.com/token-expiration": "3600",
      "operator.1password.io/inject": "app",
      "ad.datadoghq.com/spark.checks": '{"password":"%%env_PASSWORD%%"}',
      "input-key": "orders",
    },
  });
  assert.deepEqual(warnings, []);
});

Deno.test("executors read Java options with a credential from a Secret", async () => {
  const key = "spark.executor.extraJavaOptions";
  const { pod, conf: sent, object } = await plan({
    ...conf({ [key]: `-Da='1 2' "-Dssl.password=MARKER \\"#\\\\" -Db=$(B)` }),
    spark_conf_from_secrets: { "spark.executor.defaultJavaOptions": { name: "jvm", key: "all" } },
  });
  assert.doesNotMatch(JSON.stringify(pod), /MARKER/);
  const mount = (name: string) => sent[`spark.kubernetes.executor.secrets.${name}`];
  const [[file, text]] = Object.entries(object("Secret").stringData);
  assert.equal(sent[key], `-Da='1 2' @${mount("etl-preview")}/${file} -Db=$$(B)`);
  assert.equal(text, `"-Dssl.password=MARKER \\"#\\\\"\n`);
  assert.equal(sent["spark.executor.defaultJavaOptions"], `-XX:VMOptionsFile=${mount("jvm")}/all`);
});
