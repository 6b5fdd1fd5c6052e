import assert from "node:assert/strict";
import * as fc from "fast-check";
import { loadJobs, SparkOnK8S } from "../../mod.ts";
import { dayOf, runDrivers } from "../support/backfills.ts";
import { cli } from "../support/cli.ts";
import type { Json } from "../support/cluster.ts";
import { exited, type FakeApi, fakeApi, running, soon } from "../support/fake-api.ts";
import { folder, jobData } from "../support/files.ts";

const params = {
  date: { type: "date" },
  region: { default: "eu" },
  part: { type: "integer", default: 1 },
};
const DAILY = jobData({ app_arguments: ["${params.date}", "${params.region}"] }, {
  params,
  profiles: { test: {} },
});
const SIX_DAYS = ["--each", "date=2026-12-29..2027-01-03"];

const submitDaily = (api: FakeApi) => ["job", "submit", api.files.write("daily.yaml", DAILY)];

Deno.test("a backfill keeps its limit, ends with a table, and runs only what failed again", async () => {
  await using api = await fakeApi();
  const submit = [...submitDaily(api), ...SIX_DAYS, "--max-running", "2"];
  const first = runDrivers(api, (day) => Number(day === "2026-12-31"), 2);
  const { code, stdout, stderr } = await api.cli(submit);
  assert.deepEqual([code, first.most, first.started.length], [3, 2, 6]);
  assert.match(
    stdout,
    /^DATE +RUN +RESULT\n2026-12-29 .* Succeeded\n.*\n2026-12-31 .* Failed \(Error\)\n/,
  );
  assert.match(stderr, /\[2027-01-0\d\] .* Succeeded; 6 of 6 done/);

  await api.cli(["apps", "prune", "--delete"]);
  const second = runDrivers(api);
  const fixed = await api.cli([...submit, "--image", "example/spark:2", "--output", "json"]);
  assert.deepEqual([fixed.code, second.started], [0, ["2026-12-31"]]);
  assert.deepEqual(fixed.json().results.map(({ attached }: Json) => attached), [
    true,
    true,
    false,
    true,
    true,
    true,
  ]);
  assert.deepEqual(fixed.json().results[0].params, { date: "2026-12-29" });
});

Deno.test("another param, profile or key is other work", async () => {
  await using api = await fakeApi();
  const submit = [...submitDaily(api), "--each", "date=2027-01-02"];
  const seen = runDrivers(api);
  for (
    const flags of [[], ["--param", "region=us"], ["--profile", "test"], ["--run-key", "again"], [
      "--rerun",
      "finished",
    ], []]
  ) {
    assert.equal((await api.cli([...submit, ...flags])).code, 0);
  }
  assert.equal(seen.started.length, 5);
});

Deno.test("runs that an earlier backfill left alive count against the limit first", async () => {
  await using api = await fakeApi();
  const submit = ["job", "submit", api.files.write("daily.yaml", DAILY)];
  await api.cli([...submit, "--each", "date=2027-01-02,2027-01-03", "--no-wait"]);
  const earlier = api.pods();
  const seen = runDrivers(api, () => 0, 2);
  const command = api.start([...submit, ...SIX_DAYS, "--max-running", "2"]);
  await soon("both are attached to", () => command.stderr.text.match(/Attached/g)?.[1]);
  assert.deepEqual(seen.started, []);
  for (const pod of earlier) api.report(pod, "Succeeded", { driver: exited(0) });
  assert.deepEqual([(await command.done).code, seen.most, seen.started.length], [0, 2, 4]);
});

Deno.test("a run that is left alive keeps its place, and a signal starts no more", async () => {
  for (const stop of ["timeout", "SIGINT"]) {
    await using api = await fakeApi();
    const seen = runDrivers(api, () => -1);
    const file = api.files.write("daily.yaml", DAILY);
    const command = api.start([
      "job",
      "submit",
      file,
      ...SIX_DAYS,
      "--max-running",
      "2",
      "--timeout",
      stop === "timeout" ? "0.1" : "60",
    ]);
    if (stop === "SIGINT") {
      await soon("two run", () => command.stderr.text.match(/waiting for a node/g)?.[1]).then(() =>
        command.signal(stop)
      );
    }
    const { code, stdout } = await command.done;
    assert.deepEqual([code, seen.started.length, stdout.match(/Not submitted/g)!.length], [
      stop === "timeout" ? 5 : 130,
      2,
      4,
    ]);
  }
});

Deno.test("a fixed job replaces an earlier version that never started", async () => {
  await using api = await fakeApi();
  const submit = [...submitDaily(api), "--each", "date=2027-01-02", "--no-wait"];
  await api.cli(submit);
  api.store.change(
    api.pods()[0],
    ({ spec }) => spec.schedulingGates = [{ name: "spark-on-k8s.io/submitting" }],
  );
  await api.cli([...submit, "--image", "example/spark:2"]);
  assert.deepEqual(api.pods().map(({ spec }) => [spec.containers[0].image, spec.schedulingGates]), [
    ["example/spark:2", undefined],
  ]);
  api.report(api.pods()[0], "Running", { driver: running() });
  assert.match((await api.cli(submit)).stdout, /Attached/);
});

Deno.test("bad values get one message, and nothing is created", async () => {
  await using api = await fakeApi();
  const submit = ["job", "submit", api.files.write("daily.yaml", DAILY)];
  const cases: [string[], RegExp][] = [
    [["--each", "date=2027-01-03..2027-01-01"], /params.date: the range .* is reversed/],
    [["--each", "date=2027-02-27..2027-02-30"], /is not a range of dates/],
    [["--each", "date=2027-01-01,tomorrow"], /params.date: the given value must be a date/],
    [["--each", "date=2027-01-01,"], /has an empty value/],
    [["--each", "part=1..999999999999"], /more than the limit of 10,000 values/],
    [["--each", "region=a..z"], /only a param of type date, timestamp or integer/],
    [["--each", "dat=2027-01-01"], /did you mean "date"/],
    [["--each", "region=eu,us"], /params.date: is required/],
    [[...SIX_DAYS, "--param", "date=2027-01-01"], /--each and --param both set date/],
    [[...SIX_DAYS, "--max-cpu", "1"], /over the budget/],
    [[...SIX_DAYS, "--max-running", "2", "--no-wait"], /cannot be used together/],
  ];
  for (const [flags, message] of cases) {
    const { code, stderr } = await api.cli([...submit, ...flags]);
    assert.match(stderr, message);
    assert.deepEqual(
      [code > 0, stderr.trim().split("\n").length, api.calls],
      [true, 1, []],
      stderr,
    );
  }
});

Deno.test("a range has every day between its ends, once", () => {
  using dir = folder({ "daily.yaml": DAILY });
  const day = (number: number) => new Date(number * 86_400_000).toISOString().slice(0, 10);
  fc.assert(
    fc.property(fc.integer({ min: 0, max: 40_000 }), fc.nat(40), (first, more) => {
      const each = { param: "date", values: `${day(first)}..${day(first + more)}, ${day(first)}` };
      const days = Array.from(
        loadJobs([dir.at("daily.yaml")], { each }),
        ({ job }) => dayOf(job!.plan().resources[0]),
      );
      assert.deepEqual(days, Array.from({ length: more + 1 }, (_, n) => day(first + n)));
    }),
    { seed: 1, numRuns: 20 },
  );
});

Deno.test("folders are planned and submitted, a few runs at a time", async () => {
  await using api = await fakeApi();
  const defaults = { apiVersion: "spark-on-k8s/v1", kind: "SparkDefaults" };
  using dir = folder({
    "defaults.yaml": defaults,
    ...Object.fromEntries([..."abc"].map((name) => [`${name}.yaml`, jobData({}, {}, name)])),
  });
  assert.match(
    (await cli(["job", "plan", dir.path])).stdout,
    /^FILE +NAMESPACE.*\n(.*\.yaml +default +2 +3 +4,608 MiB\n){3}$/,
  );
  const over = await cli(["job", "plan", dir.path, "--max-cpu", "1", "--output", "json"]);
  assert.deepEqual([
    over.code,
    over.json().results.map(({ app_id, error }: Json) => [app_id, error.code])[2],
  ], [1, ["c-preview", "budget_exceeded"]]);
  const seen = runDrivers(api);
  using client = new SparkOnK8S({ config_file: api.kubeconfig, use_defaults: false });
  const results = await client.submitAll([dir.path], { max_running: 1 });
  assert.deepEqual([seen.most, results.map(({ report }) => report!.status)], [
    1,
    Array(3).fill("Succeeded"),
  ]);
});
