import assert from "node:assert/strict";
import { JobSpec, type SubmitSettings } from "../../mod.ts";
import { cli } from "../support/cli.ts";
import { fakeApi } from "../support/fake-api.ts";
import { folder } from "../support/files.ts";

const HEAD = `apiVersion: spark-on-k8s/v1
kind: SparkJob
metadata: { name: report }
spec:
  image: spark:1
`;

/** What the driver is given: its statements, the secrets in them, and its params. */
function scriptOf(job: JobSpec) {
  const contents = job.plan().resources.map(({ data, stringData }) => stringData ?? data);
  return JSON.parse(contents.map((data) => data?.["spark_on_k8s_sql.json"]).find(Boolean));
}

function fromSql(sql: string, settings: SubmitSettings = {}) {
  return JobSpec.fromSettings({ image: "spark:1", sql, ...settings }, { env: () => undefined });
}

Deno.test("a job file runs sql or sql_file, and a profile swaps them and app_path", async () => {
  using files = folder({
    "jobs/q.sql": "\uFEFFSELECT 'a\r\nb';\r\nSELECT 2",
    "jobs/job.yaml": `${HEAD}  sql_file: q.sql
profiles:
  inline: { spec: { sql: SELECT 3 } }
  jar: { spec: { app_path: "local:///a.jar", class_name: A } }
`,
  });
  const job = JobSpec.fromFile(files.at("jobs/job.yaml"));
  assert.deepEqual(scriptOf(job)[0], ["SELECT 'a\nb'", "SELECT 2"]);
  assert.deepEqual(scriptOf(job.withProfile("inline"))[0], ["SELECT 3"]);
  assert.equal(job.withProfile("jar").plan().command.app_path, "local:///a.jar");
  assert.deepEqual(scriptOf(JobSpec.fromSettings(job.toOperatorKwargs())), scriptOf(job));

  const plan = await cli(["job", "plan", files.at("jobs/job.yaml"), "--max-cpu=1"]);
  assert.match(plan.stdout, /Application +Spark SQL\n/);
  assert.match(plan.stderr, /budget/i);
});

Deno.test("a fault in SQL is one message, at its own line", async () => {
  using files = folder({ "open.sql": "SELECT 1;\n\nSELECT 'a", "empty.sql": "-- later" });
  for (
    const [spec, expected] of [
      ["sql_file: open.sql", /open\.sql:3: the ' quote never closes/],
      ["sql_file: empty.sql", /empty\.sql: holds no statement/],
      ["sql_file: absent.sql", /job\.yaml:6:3: spec\.sql_file: .*absent\.sql cannot be read/],
      ["sql: |\n    SELECT 1;\n    SELECT /* a", /job\.yaml:8:5: spec\.sql: the comment never/],
      ["sql: SELECT 1\n  sql_file: open.sql", /job\.yaml:7:3: spec\.sql_file: excludes .*sql/],
      ["sql: SELECT 1\n  app_path: local:///a.py", /spec\.app_path: excludes .*spec\.sql/],
      ["sql: SELECT * FROM t WHERE day = :day", /spec\.sql, line 1: no param is named "day"/],
    ] as const
  ) {
    const file = files.write("job.yaml", `${HEAD}  ${spec}\n`);
    const { error } = (await cli(["job", "plan", file, "--output=json"])).json();
    assert.match(error.message, expected);
    assert.doesNotMatch(error.message, /\n/);
  }
  const { stderr } = await cli(["sql", "submit", "--image=a", "--file", files.at("open.sql")]);
  assert.match(stderr, /open\.sql:3: error: the ' quote never closes/);
});

Deno.test("a colon that is no marker needs no param", () => {
  fromSql(
    `SELECT ':a', \`:a\`, '1'::int, v:a, v : a.b, t.when:a, f(v):a, v['x']:a, \${env:A} -- = :a
    FROM t; SELECT CAST(a AS STRUCT<when: date, or :int, b:ARRAY<int>>), then:a, else:a FROM t;
    SET a=:b; ADD JAR s3a://b/c=:d; BEGIN a: LOOP LEAVE a; END LOOP; END`,
  );
  for (const sql of ["SELECT :a", "SELECT f(1, :a)", "SELECT 1 WHERE a BETWEEN :a AND 2"]) {
    assert.throws(() => fromSql(sql), /no param is named "a"/);
  }
});

Deno.test("a program's params are checked by type, and refused in SET", () => {
  for (
    const [type, value] of [["date", "2027-02-30"], ["integer", "9223372036854775808"]] as const
  ) {
    const sql_params = { a: { type, value } };
    assert.throws(() => fromSql("SELECT :a", { sql_params }), /sql_params\.a\.value: must be/);
  }
  const sql_params = { a: { type: "string", value: "1" } } as const;
  assert.throws(() => fromSql("SET b = :a", { sql_params }), /does not bind :a in SET/);
});

Deno.test("a param that is a credential is in the run's Secret alone", () => {
  const cases: [string, string, string, SubmitSettings?][] = [
    ["SELECT :db_password", "db_password", "MARKER"],
    ["SELECT :url", "url", "postgres://u:MARKER@db/x"],
    ["CREATE TABLE t USING jdbc OPTIONS (user 'a', password :p)", "p", "MARKER"],
    ["SELECT aes_decrypt(a, :p) FROM t", "p", "MARKER"],
    ["SELECT :p", "p", "MARKER-1", { spark_conf: { "spark.db.password": "MARKER-1" } }],
    ["SELECT :p", "p", "MARKER-1", { app_arguments: ["--token", "MARKER-1"] }],
  ];
  for (const [sql, name, value, settings] of cases) {
    const job = fromSql(sql, { ...settings, sql_params: { [name]: { type: "string", value } } });
    const open = job.plan().resources.filter(({ kind }) => kind !== "Secret");
    assert.doesNotMatch(JSON.stringify([open, job.plan()]), /MARKER/, sql);
    const [, secrets, params] = scriptOf(job);
    assert.match(secrets.join(), /MARKER/);
    assert.equal(params[name].value, value);
  }
  const plain = fromSql("SELECT :region", {
    sql_params: { region: { type: "string", value: "eu" } },
  });
  assert.ok(plain.plan().resources.every(({ kind }) => kind !== "Secret"));
});

Deno.test("a file's params reach SQL as typed values, and tell one keyed run from another", async () => {
  const sql = "SELECT :day, :n, :token, ':region'";
  using files = folder({
    "q.sql": sql,
    "pasted.sql": "SELECT 1;\nSELECT '${params.day}'",
    "job.yaml": `${HEAD}  sql_file: q.sql
params: { day: { type: date }, n: { type: integer, default: 3 }, token: {}, region: { default: eu } }`,
  });
  const [file, params] = [files.at("job.yaml"), { day: "2027-01-02", token: "${a}';" }];
  const job = JobSpec.fromFile(file, { params });
  assert.deepEqual(scriptOf(job), [[sql], [params.token], {
    day: { type: "date", value: params.day },
    n: { type: "integer", value: "3" },
    token: { type: "string", value: params.token },
  }]);
  assert.match(job.plan().warnings[0].message, /':region' is only text/);
  assert.deepEqual(scriptOf(JobSpec.fromSettings(job.toOperatorKwargs())), scriptOf(job));
  assert.throws(
    () => JobSpec.fromFile(file, { params, overrides: { sql_file: files.at("pasted.sql") } }),
    /pasted\.sql:2: a param is never pasted/,
  );

  await using api = await fakeApi();
  const submit = async (day: string, token: string) => {
    const flags = ["--run-key=k", `--param=day=${day}`, `--param=token=${token}`, "--output=json"];
    const { attached, error } = (await api.cli(["job", "submit", file, ...flags])).json();
    return error?.code ?? attached;
  };
  assert.equal(await submit("2027-01-02", "first"), false);
  assert.equal(await submit("2027-01-02", "rotated"), true);
  assert.equal(await submit("2027-01-03", "first"), "run_conflict");
  files.write("q.sql", `${sql}, 1`);
  assert.equal(await submit("2027-01-02", "first"), "run_conflict");
});
