// released-backfills/ holds what the release before this one stored on a real server for these:
//   daily.yaml --each date=2027-01-01..2027-01-03, of which the first was pruned and the last failed
//   daily.yaml --each date=2027-01-02 --param region=us
//   daily.yaml --param date=2027-02-01 --run-key build-7
//   copy.yaml --each source=postgres://etl:first-Ur1@paris/orders
//   nightly.yaml, deployed
import assert from "node:assert/strict";
import { runDrivers } from "../support/backfills.ts";
import type { Json } from "../support/cluster.ts";
import { fakeApi } from "../support/fake-api.ts";
import { refusal } from "../support/fake-store.ts";

const FOLDER = "tests/runs/released-backfills";
const AS_STORED = [
  ...["--image", "throwaway.invalid/spark:4.1.2", "--set", "driver_resources.memory=512"],
  ...["--conf", "spark.kubernetes.driver.request.cores=100m"],
];
const PASSWORD = /Pa55word|L0gin|Ur1/;
const FOUR_DAYS = ["--each", "date=2027-01-01..2027-01-04", "--max-running", "1"];
const passwords = (
  word: string,
) => ["--param", `db_password=${word}-Pa55word`, "--param", `login=${word}-L0gin`];

async function releasedBackfills() {
  const api = await fakeApi();
  for (const line of Deno.readTextFileSync(`${FOLDER}/objects.jsonl`).trim().split("\n")) {
    api.store.add(JSON.parse(line));
  }
  const seen = runDrivers(api);
  async function run(...words: string[]) {
    const result = await api.cli(words);
    assert.equal(result.code, 0, result.stderr);
    assert.doesNotMatch(result.stdout + result.stderr, PASSWORD);
    return result;
  }
  /** Resolves to the days that it started. */
  async function backfill(file: string, ...flags: string[]) {
    await run("job", "submit", file, ...flags);
    return seen.started.splice(0);
  }
  api.files.write("day.py", "");
  const daily = Deno.readTextFileSync(`${FOLDER}/daily.yaml`);
  const inUs = api.files.write("us.yaml", daily.replace("default: eu", "default: us"));
  return Object.assign(api, { run, backfill, inUs });
}

const DAILY = `${FOLDER}/daily.yaml`;

Deno.test("an earlier release's backfill goes on with the days that it had not done", async () => {
  for (
    const flags of [passwords("first"), passwords("second"), [
      ...passwords("first"),
      "--param",
      "region=eu",
    ]]
  ) {
    await using api = await releasedBackfills();
    assert.deepEqual(await api.backfill(DAILY, ...FOUR_DAYS, ...flags), [
      "2027-01-03",
      "2027-01-04",
    ]);
    const { items } = (await api.run("apps", "list", "-n", "backfills", "--output=json")).json();
    const failed = items.find(({ status }: Json) => status === "Failed");
    assert.equal(failed.made_good_by, failed.app_id.replace(/1$/, "2"));
    await api.run("apps", "prune", "-n", "backfills", "--delete");
    assert.deepEqual(await api.backfill(DAILY, ...FOUR_DAYS, ...passwords("third")), []);
  }
});

Deno.test("after a default has changed, only what an earlier release did with that value is skipped", async () => {
  for (const mayList of [true, false]) {
    await using api = await releasedBackfills();
    if (!mayList) api.on("LIST configmaps", () => refusal(403));
    const flags = [...FOUR_DAYS, ...passwords("first"), ...mayList ? [] : ["--param", "region=us"]];
    assert.deepEqual(await api.backfill(api.inUs, ...flags), [
      "2027-01-01",
      "2027-01-03",
      "2027-01-04",
    ]);
  }
});

Deno.test("an earlier release's backfill resumes for a submitter that may not list records", async () => {
  await using api = await releasedBackfills();
  api.on("LIST configmaps", () => refusal(403));
  const flags = [...FOUR_DAYS, ...passwords("first"), "--param", "region=eu"];
  assert.deepEqual(await api.backfill(DAILY, ...flags), ["2027-01-03", "2027-01-04"]);
});

Deno.test("the passwords in an earlier release's records are not listed, and a resume removes them", async () => {
  await using api = await releasedBackfills();
  await api.run("apps", "list", "-n", "backfills");
  const { items } = (await api.run("apps", "list", "-n", "backfills", "--output=json")).json();
  assert.deepEqual(items.map(({ key }: Json) => key).slice(-3), [
    "date=2027-01-02 db_password=<redacted> login=<redacted> region=us",
    "source=postgres%3A%2F%2Fetl%3A<redacted>%40paris%2Forders",
    "build-7",
  ]);
  const sources = ["paris", "rome"].map((host) => `postgres://etl:second-Ur1@${host}/orders`);
  assert.equal(
    (await api.backfill(`${FOLDER}/copy.yaml`, "--each", `source=${sources}`)).length,
    1,
  );
  await api.backfill(DAILY, ...FOUR_DAYS, ...passwords("second"));
  await api.backfill(api.inUs, "--each", "date=2027-01-02", ...passwords("second"));
  const records = api.store.objects.filter(({ data }) => data?.["record.json"]);
  assert.equal(records.length, 9);
  assert.doesNotMatch(JSON.stringify(records), PASSWORD);
});

Deno.test("an earlier release's run key still knows its job, whose password is now in a Secret", async () => {
  await using api = await releasedBackfills();
  const submit = [
    "job",
    "submit",
    DAILY,
    ...AS_STORED,
    ...passwords("first"),
    "--run-key",
    "build-7",
  ];
  const { json } = await api.run(...submit, "--param", "date=2027-02-01", "--output=json");
  assert.equal(json().attached, true);
  const other = await api.cli([...submit, "--param", "date=2027-02-02", "--output=json"]);
  assert.equal(other.json().error.code, "run_conflict");
});

Deno.test("a deploy does not print the password that an earlier release left in its CronJob", async () => {
  for (const word of ["first", "second"]) {
    await using api = await releasedBackfills();
    const deploy = [
      "job",
      "deploy",
      `${FOLDER}/nightly.yaml`,
      "--param",
      `db_password=${word}-Pa55word`,
    ];
    assert.match((await api.run(...deploy, "--dry-run=server")).stdout, /spark\.app\.db/);
    assert.equal((await api.run(...deploy, "--output=json")).json().action, "updated");
    assert.doesNotMatch(
      JSON.stringify(api.store.objects.find(({ kind }) => kind === "CronJob")),
      PASSWORD,
    );
  }
});
