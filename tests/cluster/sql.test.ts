import assert from "node:assert/strict";
import { cli } from "../support/cli.ts";
import {
  cluster,
  clusterTest,
  createNamespace,
  type Namespace,
  SMALL_PODS,
} from "../support/cluster.ts";
import { folder, jobData } from "../support/files.ts";

function submitSql(namespace: Namespace, ...source: string[]) {
  return cli([
    ...["sql", "submit", ...source, ...namespace.flags, "--image", cluster.image, "--logs"],
    ...["--executor-initial-instances=1", "--executor-memory=512"],
    ...Object.entries(SMALL_PODS).map((entry) => `--conf=${entry.join("=")}`),
  ]);
}

clusterTest("a file's SQL statements run in order, up to the first bad one", async () => {
  await using namespace = await createNamespace();
  using files = folder({
    "report.sql": "\uFEFF" + [
      "-- five statements; not six",
      "CREATE TEMPORARY VIEW numbers AS SELECT id FROM range(5);",
      "CREATE TEMPORARY VIEW total /* ; */ AS SELECT sum(id) AS n FROM numbers;",
      "SELECT concat('süm;', n) AS result FROM total;",
      "SELECT * FROM absent;",
      "SELECT concat('af', 'ter!');",
    ].join("\r\n"),
  });
  const { code, stdout, stderr } = await submitSql(namespace, "--file", files.at("report.sql"));
  assert.equal(code, 3, stdout + stderr);
  assert.match(stdout, /süm;10[^]*Statement 4 of 5[^]*TABLE_OR_VIEW_NOT_FOUND/);
  assert.doesNotMatch(stdout, /after!/);
});

clusterTest("every SQL statement runs in full and once, and the first rows are shown", async () => {
  await using namespace = await createNamespace();
  const { code, stdout, stderr } = await submitSql(
    namespace,
    "--sql",
    `SET in=s3a://b/logs/*; SET a=it's; SELECT concat("\${in}", "\${a}") AS settings;
    BEGIN
      DECLARE n INT DEFAULT 0;
      w: WHILE n < 3 DO BEGIN SET n = n + 1; END; END WHILE w;
      SELECT concat('script', n) AS end;
    END;
    SELECT concat('row', id), concat('row', id) FROM range(0, 3000, 1, 3) ORDER BY id DESC;
    -- The directory can be made only once.
    SELECT TRANSFORM(id) USING 'mkdir /tmp/once && cat' AS id FROM range(0, 500, 1, 1);
    SELECT id, assert_true(id < 9999, concat('bad ', 'row')) FROM range(0, 10000, 1, 2);
    SELECT concat('af', 'ter!')`,
  );
  assert.equal(code, 3, stdout + stderr);
  assert.match(stdout, /s3a:\/\/b\/logs\/\*it's[^]*script3[^]*Statement 7 of 8[^]*bad row/);
  assert.deepEqual(
    stdout.match(/^\|row\d+/gm),
    Array.from({ length: 100 }, (_, index) => `|row${2999 - index}`),
  );
  assert.doesNotMatch(stdout, /after!/);
});

clusterTest("a credential in SQL reaches Spark, and no log or ConfigMap", async () => {
  await using namespace = await createNamespace();
  const { code, stdout, stderr } = await submitSql(
    namespace,
    "--secret-env-var=DB=MARKER-from-env",
    "--conf=spark.kubernetes.executor.deleteOnTermination=false",
    "--sql",
    `SET spark.hadoop.fs.s3a.secret.key=MARKER-set; SET spark.x.apiKey=MARKER;
    SELECT '\${spark.x.apiKey}', '\${env:DB}', length('\${spark.hadoop.fs.s3a.secret.key}') * 1111;
    CREATE TABLE t USING json OPTIONS (password 'it\\'s-MARKER') AS SELECT 1 / id FROM range(1)`,
    "--conf=spark.sql.warehouse.dir=/tmp/warehouse",
  );
  assert.equal(code, 3, stdout + stderr);
  assert.match(stdout, /\|11110 [^]*DIVIDE_BY_ZERO/);
  const pods = await namespace.list("pods");
  const logs = await Promise.all(pods.map(({ metadata }) => namespace.log(metadata.name)));
  assert.equal(logs.filter((log) => log.includes("DIVIDE_BY_ZERO")).length, 2);
  const configMaps = await namespace.list("configmaps");
  assert.doesNotMatch(JSON.stringify([stdout, stderr, pods, logs, configMaps]), /MARKER/);
});

function sqlJob(spec: object, params?: object) {
  return jobData({
    image: cluster.image,
    app_path: null,
    local_mode: true,
    spark_conf: SMALL_PODS,
    ...spec,
  }, { params });
}

clusterTest("a param arrives unchanged and typed, in SQL and as an argument", async () => {
  await using namespace = await createNamespace();
  const text = "'; DROP TABLE t; -- ${params.x} ${env:HOME} $(HOME) $$ \\ :n é😀\nnext";
  using files = folder({
    "job.yaml": sqlJob({ sql_file: "q.sql" }, {
      text: {},
      day: { type: "date", default: "2027-01-02" },
      n: { type: "integer", default: 2 },
      password: { default: "MARKER-1" },
    }),
    "q.sql": `SET a=1; SELECT concat('direct', hex(:text)), \${a} + :n;
      CREATE TEMPORARY VIEW v AS SELECT :text AS text, '\${a}' AS a;
      SELECT concat('view', a, hex(text)) FROM v;
      BEGIN SELECT concat('script', hex(:text)); END;
      SELECT concat_ws(' ', typeof(:day), typeof(:n), date_add(:day, :n)), :password, len(:password) * 111`,
    "args.yaml": sqlJob({
      files: ["main.py"],
      app_path: "local:///opt/spark/job-files/main.py",
      app_arguments: ["${params.text}"],
    }, { text: {} }),
    "main.py": "import sys; print('argument' + sys.argv[1].encode().hex().upper())",
  });
  const { code, stdout, stderr } = await cli([
    ...[
      "job",
      "submit",
      files.at("job.yaml"),
      ...namespace.flags,
      `--param=text=${text}`,
      "--logs",
    ],
  ]);
  assert.equal(code, 0, stdout + stderr);
  const hex = new TextEncoder().encode(text).toHex().toUpperCase();
  for (const lead of ["direct", "view1", "script"]) {
    assert.match(stdout, RegExp(`${lead}${hex}\\b`));
  }
  assert.match(stdout, /date int 2027-01-04 *\|<redacted> *\|888/);
  const objects = [await namespace.list("pods"), await namespace.list("configmaps")];
  assert.doesNotMatch(JSON.stringify([stdout, stderr, objects]), /MARKER/);

  const argued = await cli([
    ...[
      "job",
      "submit",
      files.at("args.yaml"),
      ...namespace.flags,
      `--param=text=${text}`,
      "--logs",
    ],
  ]);
  assert.match(argued.stdout, RegExp(`argument${hex}\n`));
});
