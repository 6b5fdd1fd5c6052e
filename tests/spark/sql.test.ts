import assert from "node:assert/strict";
import { splitSql } from "../../lib/spark/sql.ts";
import { fakeApi } from "../support/fake-api.ts";
import { assertRefused, plan } from "../support/plans.ts";

function split(sql: string) {
  const { statements, unclosed } = splitSql(sql);
  return unclosed ?? statements.map((tokens) => tokens.map(({ text }) => text).join("").trim());
}

/** What `sql submit` creates and prints. */
async function submit(sql: string, ...flags: string[]) {
  await using api = await fakeApi();
  const result = await api.cli(["sql", "submit", "--image", "spark:1", `--sql=${sql}`, ...flags]);
  assert.equal(result.code, 0, result.stderr);
  const { secret = [], other } = Object.groupBy(
    api.store.objects,
    ({ kind }) => kind === "Secret" ? "secret" : "other",
  );
  return { secret: secret[0], open: JSON.stringify([other, result.stdout]), stderr: result.stderr };
}

Deno.test("SQL is split as Spark reads it", () => {
  const statements = [
    "SET in=s3a://b/logs/*",
    "SET a=it's",
    "SELECT 1",
    "set b = o'k",
    '-- why\nSET c=5" --wide',
    "SET d=1 -- not; this\n",
    "SET a='x;y' -- c\n",
    "SET a=`x;y` /* ; */",
    "SET v = (SELECT 'a;b', 'c\\';', \";\")",
    "SET dir='C:\\'",
    "SET a=1\n--SET b=2;\n  /*SET c=3;\n*/",
    "SET `e`=`x;y`",
    "SET VAR f = concat('a;', 'b')",
    "SET TIME ZONE /* ; */ 'UTC'",
    "UPDATE t SET g = 1 || ';'",
    "SELECT /*+ HINT('*/;') */ begin, end, 1 -- joined \\\n;\nFROM t",
    "SELECT CASE WHEN a THEN begin ELSE end END",
    "BEGIN END",
    "BEGIN NOT ATOMIC SET x = 1 || ';'; SELECT begin, end FROM t; SELECT v:begin; END",
    "begin a: begin begin select 1; end; end a; end",
    "BEGIN IF a THEN BEGIN SELECT 1; END; ELSEIF b THEN BEGIN END; ELSE BEGIN END; END IF; END",
    "BEGIN IF CASE WHEN end > 1 THEN begin ELSE 0 END = 1 THEN BEGIN SELECT 1; END; END IF; END",
    "BEGIN CASE x WHEN 1 THEN BEGIN END; WHEN 'b' THEN SELECT CASE WHEN a THEN begin END; END CASE; END",
    "BEGIN w: WHILE (a) DO l: LOOP BEGIN LEAVE l; END; END LOOP l; END WHILE w; END",
    "BEGIN FOR r AS SELECT do FROM t DO BEGIN SELECT 1; END; END FOR; END",
    "BEGIN FOR SELECT * DO BEGIN SELECT 1; END; END FOR; END",
    "BEGIN REPEAT BEGIN SELECT 1; END; UNTIL begin > 1 END REPEAT; SELECT repeat('a', 2); END",
    "BEGIN DECLARE EXIT HANDLER FOR SQLSTATE VALUE '22012', A.B, NOT FOUND h: BEGIN SELECT 1; END; END",
    "BEGIN DECLARE begin INT; DECLARE EXIT HANDLER FOR SQLEXCEPTION SELECT begin; END",
  ];
  assert.deepEqual(split(statements.join("; ")), statements.map((text) => text.trim()));
  assert.deepEqual(split("SELECT 1;\nBEGIN SELECT 2;"), { what: "BEGIN", line: 2 });
});

Deno.test("a statement that a missing semicolon would hide in free text is refused", async () => {
  for (
    const [sql, line, word] of [
      ["SET x=1\nSELECT 1", 2, "SELECT"],
      ["SELECT 1;\n-- why\nset x = a b -- c;\n\n  /* d */ insert into t VALUES (1);", 5, "insert"],
      ["SET x=1\r\nSET y=2; SELECT 1", 2, "SET"],
      ["SET in=s3a://b/logs/*\n(SELECT 1)", 2, "SELECT"],
      ["SET x=it's\nDROP TABLE t; SELECT 'a'", 2, "DROP"],
      ["SET x=\nWITH a AS (SELECT 1) TABLE a", 2, "WITH"],
      ["SET q=SELECT a\nFROM t\nCREATE TABLE u AS ${q}", 3, "CREATE"],
      ["SET level=table\nVALUES 1", 2, "VALUES"],
      ["SET q=SELECT max(a)\nSELECT * FROM (${q})", 2, "SELECT"],
      ["SET x=1 select 1", 1, "select"],
      ["SET zone=UTC INSERT INTO t VALUES (1)", 1, "INSERT"],
      ["ADD JAR /a.jar\nSELECT 1", 2, "SELECT"],
    ] as const
  ) {
    await assertRefused(
      { app_path: null, sql },
      new RegExp(`line ${line}: a ; is missing before ${word},`),
    );
  }
  for (
    const sql of [
      "SET x=1\n-- SELECT 1\n/* a\nDROP TABLE t */",
      "SET columns=id,\n  update_time,\n  comment,\n  selected",
      "SET q=SELECT a\nFROM t\nUNION ALL\nSELECT b FROM u",
      "SET q=WITH a AS (SELECT 1)\nSELECT * FROM a",
      "SET filter=id IN (\n  SELECT id FROM t\n)",
      "SET q=`a\nSELECT 1`",
      "SET spark.job.description=Daily insert into orders",
      "SET order=id DESC NULLS LAST",
      "UPDATE t\nSET a=1\nWHERE b IN (\nSELECT 1)",
    ]
  ) await plan({ app_path: null, sql });
});

Deno.test("a credential in SQL is in the run's Secret and nowhere else", async () => {
  for (
    const sql of [
      "SET spark.hadoop.fs.s3a.secret.key=MARKER",
      "SET `fs.azure.account.key.a.dfs.core.windows.net` = `MARKER`",
      "SET /* c */ a.password=MARKER",
      "SET -- c\n a.password /* /* d */ */ = MARKER",
      "BEGIN SET a.password=MARKER; END",
      "BEGIN IF a THEN SET `a.secret.key` = `MARKER`; END IF; END",
      "BEGIN SELECT 1; SET token = 'a MARKER'; END",
      "BEGIN SET token = concat(a, 'MARKER'); END",
      "CREATE TABLE t USING jdbc OPTIONS (password concat('MARKER','a'))",
      "CREATE TABLE t USING jdbc OPTIONS ('password' = replace(trim('MARKER'), 'a', 'b'))",
      "CREATE TABLE t USING jdbc OPTIONS (password ('MARKER'))",
      "SET my.key=MARKER0123456789",
      "SET url=jdbc:postgresql://db/x?password=MARKER",
      "SET a=MARKER; SET hivevar:b=${a}; CREATE TABLE t USING jdbc OPTIONS (password '${b}')",
      "SET a=MARKER; SELECT 'postgres://u:${hiveconf:a}@db/x'",
      "CREATE TABLE t USING jdbc OPTIONS (user 'a', PASSWORD /* x */ \"MARKER\")",
      "CREATE TABLE t USING x OPTIONS (fs.s3a.access.key = r'MARKER')",
      "CREATE TABLE t USING x OPTIONS (`sfToken` 'a' 'MARKER')",
      "CREATE TABLE t USING x OPTIONS (token 'MAR' || 'MARKER')",
      "CREATE TABLE t USING x OPTIONS (url 'jdbc:sqlserver://db;user=a;pwd=MARKER')",
      "SELECT concat('jdbc:x://db?password=', 'MARKER')",
      "ALTER TABLE t SET TBLPROPERTIES ('a'='b', 'kafka.sasl.jaas.config'='x MARKER')",
      "CREATE DATABASE d WITH DBPROPERTIES (token = 'MARKER')",
      "CREATE TABLE t (a INT) LOCATION 's3a://id:MARKER@bucket/t'",
      "SELECT * FROM json.`https://u:MARKER@host/a.json`",
      "ADD JAR https://u:MARKER@host/a.jar",
      "SELECT * FROM t WITH ('token' = 'MARKER')",
      "SELECT * FROM f(token => 'MARKER')",
      "SELECT f(map('a', 'b', 'Authorization', 'MARKER'))",
      "SELECT aes_decrypt(unhex(a), 'MARKER') FROM t",
      "DECLARE OR REPLACE VARIABLE token STRING DEFAULT 'MARKER'",
      "SET VAR token = 'MARKER'",
      "BEGIN DECLARE token = 'MARKER'; END",
      "UPDATE users SET password = 'MARKER'",
      "EXECUTE IMMEDIATE 'CREATE TABLE t USING jdbc OPTIONS (password \\'MARKER\\')'",
    ]
  ) {
    const { secret, open, stderr } = await submit(sql);
    assert.doesNotMatch(open + stderr, /MARKER/, sql);
    const { stringData, data } = secret;
    const text = stringData?.["spark_on_k8s_sql.json"] ?? atob(data["spark_on_k8s_sql.json"]);
    assert.match(JSON.parse(text)[1].join(), /MARKER/, sql);
  }
});

Deno.test("SQL with no credential needs no Secret, and a comment's is left out", async () => {
  const { secret, open } = await submit(`
    SET spark.app.input.key=orders/01; SET date_key=20270102;
    SET fs.s3a.aws.credentials.provider=com.example.SomeProvider;
    CREATE TABLE t (password STRING COMMENT 'hashed', token STRING) USING jdbc OPTIONS (
      -- password 'MARKER',
      password '\${env:DB_PASSWORD}', url 'jdbc:x://db:5432/a?user=me@corp'
    ) TBLPROPERTIES ('primaryKey' = 'id', 'hoodie.precombine.key' = 'ts');
    BEGIN SET tokens = 0; SET tokens = (SELECT count(*) FROM t WHERE a = 'b'); END;
    CREATE TABLE u USING x OPTIONS (password '', path concat('a', 'b'));
    UPDATE t SET token = 'ETH', password = regexp_replace(password, 'a', '');
    SELECT map('key', 'a'), 'struct<password:string>' FROM t
    WHERE token = 'ETH' AND t.key = 'a' AND kind IN ('password', 'login') AND password = ''`);
  assert.equal(secret, undefined);
  assert.doesNotMatch(open, /MARKER/);
});

Deno.test("a variable that nothing sets is warned of", async () => {
  const { stderr } = await submit(
    "SELECT '${late}'; SET late=1; SET hivevar:a=1; -- ${comment}\n" +
      "SELECT ${late}, ${a}, '${spark.b}', '${env:HOME}', '${missing}', '${missing}'",
    "--conf=spark.b=1",
  );
  assert.deepEqual(stderr.match(/line \d.*\}/g), [
    "line 1: nothing sets ${late}",
    "line 2: nothing sets ${missing}",
  ]);
});
