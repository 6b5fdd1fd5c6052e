import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { firstThatMayBeLastQuery, splitSql } from "../../lib/spark/sql.ts";
import { RunError, SparkOnK8S } from "../../mod.ts";
import { exited, type FakeApi, fakeApi, running, soon } from "../support/fake-api.ts";
import { attempt, endJob, ofKind } from "../support/fake-jobs.ts";
import { filesBelow, folder, jobData } from "../support/files.ts";

const SQL = ["sql", "submit", "--image=spark:1", "--sql=SELECT 1"];

function review(api: FakeApi, allowed: boolean) {
  const before = api.fault;
  api.fault = (call, proceed) =>
    call.path.endsWith("selfsubjectaccessreviews")
      ? { status: 201, body: { status: { allowed } } }
      : before(call, proceed);
}

function offerOf(text: string, more = "") {
  const sha256 = createHash("sha256").update(text).digest("hex");
  return `Result ready: 1 rows, ${text.length} bytes, SHA-256 ${sha256}, port 4000${more}\n`;
}

Deno.test("Spark is asked about each statement that may be the last query", () => {
  for (
    const [sql, expected] of [
      ["SELECT 1; /* a */ (select 2); SET a=1; DROP TABLE t", 1],
      [
        "VALUES 1; WITH a AS (SELECT 1) INSERT INTO t TABLE a; FROM a INSERT OVERWRITE t SELECT 1",
        0,
      ],
      ["SELECT 1; WITH a AS (SELECT 'INSERT INTO') TABLE a", 1],
      ["WITH c AS (SELECT 1 AS x) SELECT x AS delete FROM c", 0],
      ["SELECT 1; SHOW TABLES; BEGIN SELECT 1; END; EXECUTE IMMEDIATE 'a'", 1],
      ["CREATE TABLE t AS SELECT 1; WITH a AS (SELECT 1) INSERT INTO t TABLE a", undefined],
    ] as const
  ) assert.equal(firstThatMayBeLastQuery(splitSql(sql).statements), expected, sql);
});

Deno.test("a result file that cannot be had is refused before anything is created", async () => {
  await using api = await fakeApi();
  const sqlJob = (name: string) =>
    jobData({ app_path: null, sql: "SELECT 1" }, { params: { a: { default: "1" } } }, name);
  using files = folder({ a: sqlJob("a"), b: sqlJob("b"), jar: jobData(), "dir.csv/x": "" });
  const to = (name: string) => `--result-file=${files.at(name)}`;
  const job = (...args: string[]) => ["job", "submit", to("out.csv"), ...args];
  review(api, false);
  for (
    const [args, code, expected] of [
      [[...SQL, to("out.txt")], 2, /--result-file must end in \.csv or \.jsonl/],
      [[...SQL, "--exact-csv"], 2, /--exact-csv needs --result-file/],
      [[...SQL, "--result-file="], 2, /--result-file must/],
      [[...SQL, to("out.csv"), "--no-wait"], 2, /--result-file.*--no-wait/],
      [[...SQL, to("out.csv"), "--dry-run=server"], 2, /exactly one run/],
      [job(files.at("a"), files.at("b")), 2, /exactly one run/],
      [job(files.at("a"), "--each=a=1,2"), 2, /exactly one run/],
      [job(files.at("jar")), 2, /needs a job with sql/],
      [job(files.at("a"), "--set=sql=DROP TABLE t"), 1, /holds no query/],
      [[...SQL, to("absent/out.csv")], 1, /absent\/out\.csv.* cannot be written: no such/],
      [[...SQL, to("dir.csv")], 1, /not a plain file/],
      [[...SQL, to("out.csv")], 1, /pods\/portforward[^]*namespace setup/],
    ] as const
  ) {
    const { code: actual, stderr } = await api.cli([...args]);
    assert.match(stderr, expected);
    assert.equal(actual, code, stderr);
  }
  assert.deepEqual(api.store.objects.filter(({ kind }) => kind !== "Namespace"), []);
  assert.equal([...filesBelow(files.path)].length, 4);
});

Deno.test("a run that ends without handing over its rows is an error, and the old file stays", async () => {
  await using api = await fakeApi();
  review(api, true);
  using files = folder({ "out.csv": "old" });
  using client = new SparkOnK8S({ config_file: api.kubeconfig, use_defaults: false });
  const options = { result_file: files.at("out.csv"), run_key: "k" };
  const submit = () => client.submit({ image: "spark:1", sql: "SELECT 1" }, options);
  const first = submit();
  const driver = await api.watched();
  api.logs[driver.metadata.name] = offerOf("a\n1\n");
  api.report(driver, "Running", { driver: running() });
  await soon("the file is begun", () => [...filesBelow(files.path)].length === 2);
  api.report(driver, "Succeeded", { driver: exited(0) });
  const lost = (error: unknown) =>
    error instanceof RunError && /succeeded, but its rows are not in/.test(error.message);
  await assert.rejects(first, lost);
  assert.deepEqual([...filesBelow(files.path)].map(Deno.readTextFileSync), ["old"]);

  await assert.rejects(submit(), lost);
  files.write("out.csv", "a\n1\n");
  assert.equal((await submit()).result_rows, 1);
  await assert.rejects(
    client.submit({ image: "spark:1", sql: "SELECT 1" }, {
      ...options,
      result_file: files.at("a.jsonl"),
    }),
    { code: "run_conflict" },
  );
});

Deno.test("a submit says how many cells were escaped, and exact CSV is another run", async () => {
  await using api = await fakeApi();
  review(api, true);
  using files = folder({ "out.csv": "a\n'=1\n" });
  const submit = [...SQL, `--result-file=${files.at("out.csv")}`, "--run-key=k", "--output=json"];
  const first = api.start(submit);
  const driver = await api.watched();
  api.logs[driver.metadata.name] = offerOf("a\n'=1\n", ", 1 escaped");
  api.report(driver, "Succeeded", { driver: exited(0) });
  const { json, stderr } = await first.done;
  assert.deepEqual([json().result_rows, json().result_escaped_cells], [1, 1]);
  assert.match(stderr, /1 text cell in \S+ got a leading '[^]*--exact-csv/);
  assert.equal((await api.cli([...submit, "--exact-csv"])).json().error.code, "run_conflict");
});

Deno.test("a run with retries that succeeded without its rows is not said to be stopped", async () => {
  await using api = await fakeApi();
  review(api, true);
  using files = folder({});
  using client = new SparkOnK8S({ config_file: api.kubeconfig, use_defaults: false });
  const settings = { image: "spark:1", sql: "SELECT 1", retries: 1 };
  const submit = client.submit(settings, { result_file: files.at("out.csv") });
  const job = await soon(
    "it starts",
    () => ofKind(api, "Job").find(({ spec }) => spec.suspend === false),
  );
  attempt(api, job, 0);
  endJob(api, job, "Complete");
  await assert.rejects(
    submit,
    ({ message }) => /rows are not in/.test(message) && !/stopped/.test(message),
  );
});
