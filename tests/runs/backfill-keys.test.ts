import assert from "node:assert/strict";
import { runDrivers } from "../support/backfills.ts";
import type { Json } from "../support/cluster.ts";
import { fakeApi } from "../support/fake-api.ts";
import { refusal } from "../support/fake-store.ts";
import { jobData } from "../support/files.ts";

const DAY = ["--each", "date=2027-01-02"];
const DATE = { date: { type: "date" } };
const EU = { ...DATE, region: { default: "eu" } };

/** A job that takes each of its params as an argument, unless `spec` says otherwise. */
async function backfills() {
  const api = await fakeApi();
  const seen = runDrivers(api);
  const printed: string[] = [];
  async function run(...words: string[]) {
    const result = await api.cli(words);
    printed.push(result.stdout, result.stderr);
    assert.equal(result.code, 0, result.stderr);
    return result;
  }
  /** Resolves to how many runs it started. */
  async function submit(params: object, flags: string[], spec: object = {}) {
    const app_arguments = Object.keys(params).map((name) => `\${params.${name}}`);
    const file = api.files.write("job.yaml", jobData({ app_arguments, ...spec }, { params }));
    const before = seen.started.length;
    await run("job", "submit", file, ...flags);
    return seen.started.length - before;
  }
  /** All that was printed, and all that was ever stored outside a Secret. */
  async function everythingSeen() {
    await run("apps", "list");
    await run("apps", "list", "--output", "json");
    const open = api.store.history.filter(({ object }: Json) => object.kind !== "Secret");
    return printed.join("\n") + JSON.stringify(open);
  }
  return Object.assign(api, { run, backfill: submit, printed, everythingSeen });
}

const param = (...pairs: string[]) => pairs.flatMap((pair) => ["--param", pair]);

Deno.test("a backfill goes by the value that a param has, whether or not it was typed", async () => {
  await using api = await backfills();
  const US = { ...DATE, region: { default: "us" } };
  assert.equal(await api.backfill(EU, DAY), 1);
  assert.equal(await api.backfill(EU, [...DAY, ...param("region=eu")]), 0);
  assert.equal(await api.backfill(US, DAY), 1);
  await api.run("apps", "prune", "--delete");
  assert.equal(await api.backfill(US, [...DAY, ...param("region=eu")]), 0);
  assert.equal(await api.backfill(EU, [...DAY, ...param("region=us")]), 0);
  assert.equal(
    await api.backfill(EU, ["--each", "region=eu,us,ap", ...param("date=2027-01-02")]),
    1,
  );
});

Deno.test("a job may gain, rename and lose a param between two tries of a backfill", async () => {
  await using api = await backfills();
  assert.equal(await api.backfill(DATE, DAY), 1);
  assert.equal(await api.backfill(EU, [...DAY, ...param("region=us")]), 1);
  assert.equal(await api.backfill(EU, DAY), 0);
  assert.equal(await api.backfill({ ...DATE, region: { default: "ap" } }, DAY), 1);
  assert.equal(
    await api.backfill({ day: DATE.date, area: {} }, [
      "--each",
      "day=2027-01-02",
      ...param("area=us"),
    ]),
    0,
  );

  const [second, third] = ["03", "04"].map((day) => ["--each", `date=2027-01-${day}`]);
  assert.equal(await api.backfill(EU, second), 1);
  assert.equal(await api.backfill(DATE, second), 0);
  assert.equal(await api.backfill(EU, [...third, ...param("region=us")]), 1);
  assert.equal(await api.backfill(DATE, third), 1);
});

Deno.test("a param of another job in the folder is no part of a job's key", async () => {
  await using api = await backfills();
  const [first, second] = [DATE, EU].map((params, index) =>
    api.files.write(`${index}.yaml`, jobData({}, { params }, `job-${index}`))
  );
  await api.run("job", "submit", first, second, ...DAY, ...param("region=us"));
  await api.run("job", "submit", first, ...DAY);
  assert.equal(api.pods().length, 2);
});

Deno.test("a rotated credential repeats nothing, and neither is stored or printed", async () => {
  const cases: [name: string, value: string, spec?: object][] = [
    ["db_password", "%"],
    ["db_pw", "%"],
    ["encryption_key", "%"],
    ["url", "postgres://etl:%@db/orders"],
    ["url", "jdbc:postgresql://db/orders?user=etl&password=%"],
    ["login", "%", { app_arguments: ["--password", "${params.login}"] }],
    ["login", "%", { app_arguments: ["postgres://etl:${params.login}@db/orders"] }],
    ["login", "%", { app_arguments: [], spark_conf: { "spark.db.password": "${params.login}" } }],
  ];
  for (const [name, value, spec] of cases) {
    await using api = await backfills();
    const started = [];
    for (const password of ["first-S3cr3t", "second-S3cr3t"]) {
      const flags = [...DAY, ...param(`${name}=${value.replace("%", password)}`)];
      started.push(await api.backfill({ ...DATE, [name]: {} }, flags, spec));
    }
    assert.deepEqual(started, [1, 0], `${name}=${value}`);
    assert.doesNotMatch(await api.everythingSeen(), /S3cr3t/);
  }
});

Deno.test("what is hidden but may be no credential still tells runs apart", async () => {
  const cases = [
    ["url", "postgres://etl:S3cr3t@%/orders"],
    ["page_token", "S3cr3t-%"],
    ["secret_scope", "S3cr3t-%"],
    ["webhook", "https://example.com/S3cr3t-%"],
    ["input_key", "orders/%"],
    ["token", "%"],
    ["db_secret", "%-db"],
  ];
  for (const [name, value] of cases) {
    await using api = await backfills();
    const started = [];
    for (const word of ["paris", "rome", "paris"]) {
      const flags = [...DAY, ...param(`${name}=${value.replace("%", word)}`)];
      started.push(await api.backfill({ ...DATE, [name]: {} }, flags));
    }
    assert.deepEqual(started, [1, 1, 0], name);
    assert.doesNotMatch(await api.everythingSeen(), /S3cr3t/);
  }
});

Deno.test("a param that equals the password by chance stays the same work after a rotation", async () => {
  await using api = await backfills();
  const params = { ...DATE, db: {}, db_password: {} };
  const submit = (db: string, password: string) =>
    api.backfill(params, [...DAY, ...param(`db=${db}`, `db_password=${password}`)]);
  assert.equal(await submit("postgres", "postgres"), 1);
  assert.equal(await submit("postgres", "rotated"), 0);
  assert.equal(await submit("orders", "orders"), 1);
});

Deno.test("each value has its own run, and no label, table or JSON shows its credential", async () => {
  const cases = [
    [
      "url",
      "postgres://etl:a-S3cr3t@paris/db,postgres://etl:b-S3cr3t@rome/db",
      /etl:<redacted>@rome/,
    ],
    [
      "url",
      "https://api/orders?token=a-S3cr3t,https://api/orders?token=b-S3cr3t",
      /=<redacted> #2/,
    ],
    ["api_token", "a-S3cr3t,b-S3cr3t", /<redacted> #1.*\n<redacted> #2/],
  ] as const;
  for (const [name, values, table] of cases) {
    await using api = await backfills();
    const each = ["--each", `${name}=${values}`];
    assert.equal(await api.backfill({ [name]: {} }, each), 2);
    assert.match(api.printed[0], table);
    assert.equal(await api.backfill({ [name]: {} }, [...each, "--output", "json"]), 0);
    for (const format of ["text", "json", "yaml"]) {
      await api.run("job", "plan", api.files.at("job.yaml"), ...each, "--output", format);
    }
    const invalid = ["job", "submit", api.files.at("job.yaml"), ...each, "--set", "image=null"];
    const { code, stdout, stderr } = await api.cli([...invalid, "--output", "json"]);
    assert.equal(code, 1);
    assert.doesNotMatch(await api.everythingSeen() + stdout + stderr, /S3cr3t/);
  }
});

Deno.test("a backfill resumes from its pods where it may not keep records", async () => {
  await using api = await backfills();
  api.on("LIST configmaps", () => refusal(403));
  const params = { ...EU, db_password: {} };
  assert.equal(await api.backfill(params, [...DAY, ...param("db_password=first")]), 1);
  assert.equal(
    await api.backfill(params, [...DAY, ...param("db_password=second", "region=eu")]),
    0,
  );
  assert.equal(
    await api.backfill(params, [...DAY, ...param("db_password=second", "region=us")]),
    1,
  );
});

Deno.test("a run key takes a rotated param for a retry, and hashes none in the open", async () => {
  const env = [{ name: "DB", value: "${params.db_password}" }, {
    name: "AT",
    value: "${params.date}",
  }];
  const inTemplate = {
    app_arguments: [],
    driver_pod_template: { spec: { containers: [{ name: "driver", env }] } },
  };
  for (const spec of [{}, inTemplate]) {
    await using api = await backfills();
    const submit = (key: string, day: string, password: string) =>
      api.backfill({ ...DATE, db_password: {} }, [
        "--run-key",
        key,
        ...param(`date=2027-01-${day}`, `db_password=${password}`),
      ], spec);
    assert.equal(await submit("one", "02", "first"), 1);
    assert.equal(await submit("one", "02", "second"), 0);
    await assert.rejects(submit("one", "03", "first"), /whose job differs/);
    assert.equal(await submit("two", "02", "second"), 1);
    const marks = api.pods().map(({ metadata }) =>
      metadata.annotations["spark-on-k8s.io/fingerprint"]
    );
    assert.equal(marks[0], marks[1]);
  }
});
