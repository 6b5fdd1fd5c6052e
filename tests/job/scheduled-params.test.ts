import assert from "node:assert/strict";
import * as fc from "fast-check";
import moment from "moment-timezone";
import { parseOffset, valuesAt } from "../../lib/job/scheduled-params.ts";
import { JobSpec } from "../../mod.ts";
import { cli } from "../support/cli.ts";
import type { Json } from "../support/cluster.ts";
import { fakeApi } from "../support/fake-api.ts";
import { folder, jobData } from "../support/files.ts";
import { planOf, problemsOf, withDriver, withParts } from "../support/plans.ts";

const DATE = { date: { type: "date", from_schedule: "-1d" } };
const scheduled = (spec: object = {}, params: object = DATE, time_zone = "Etc/UTC") =>
  jobData({ schedule: { cron: "* * * * *", time_zone }, ...spec }, { params });

/** Skipped midnights, a skipped day, half-hour changes, and both sides of the date line. */
const ZONES = [
  "Europe/Paris",
  "America/New_York",
  "America/Sao_Paulo",
  "America/St_Johns",
  "America/Nuuk",
  "Australia/Lord_Howe",
  "Asia/Kathmandu",
  "Pacific/Apia",
  "Pacific/Chatham",
  "Pacific/Pago_Pago",
];

/** What the manual says, in the terms of a library that has its own zone data. */
function expected(zone: string, dueMs: number, type: string, sign: number, counts: number[]) {
  const [months, days, hours] = counts.map((count) => sign * count);
  const due = moment.tz(dueMs, zone);
  const clock = moment.utc(due.toArray()).add(months, "months").add(days, "days");
  if (type === "date" && !hours) return clock.format("YYYY-MM-DD");
  const time = (months || days ? moment.tz(clock.toArray(), zone) : due).add(hours, "hours");
  return time.format(type === "date" ? "YYYY-MM-DD" : "YYYY-MM-DDTHH:mm:ssZ");
}

/** Starts bash as the image's entrypoint would be started, once for each due time. */
async function inPod(job: object, dueTimes: number[], script = 'echo "${@: -1}"') {
  const { resources } = JobSpec.fromText(JSON.stringify(job)).plan();
  const { args, env } = withParts({ resources });
  const start = resources.find(({ metadata }) => metadata.name.endsWith("-attempt"))?.data;
  using files = folder({ "start.sh": start["start.sh"], entrypoint: script });
  const loop = 'for id in $IDS; do SPARK_RUN_ID=$id BASH_ENV=$START "$BASH" -eu "$@"; done';
  const { stdout, stderr } = await new Deno.Command("bash", {
    args: ["-c", `PATH=; ${loop}`, "-", files.at("entrypoint"), ...args],
    env: {
      ...Object.fromEntries(Object.entries<Json>(env).filter(([, it]) => typeof it === "string")),
      BASH_ENV: "",
      TZ: "Asia/Tokyo",
      START: files.at("start.sh"),
      IDS: dueTimes.map((ms) => `etl-${ms / 60_000}`).join(" "),
    },
  }).output();
  assert.equal(new TextDecoder().decode(stderr), "");
  return new TextDecoder().decode(stdout).trimEnd().split("\n");
}

Deno.test("the library, the pod and another library agree on every offset", async () => {
  const count = (max: number) => fc.oneof(fc.constantFrom(0, 0, 1), fc.integer({ min: 0, max }));
  const offsets = fc.tuple(fc.constantFrom(-1, 1), fc.tuple(count(14), count(40), count(30)));
  const places = fc.tuple(fc.nat(), fc.integer({ min: -3, max: 3 }), fc.boolean());
  for (const zone of ZONES) {
    // Zone data differs between libraries only for years to come.
    const changes = moment.tz.zone(zone)!.untils
      .filter((ms) => ms > Date.UTC(2002, 0) && ms < Date.UTC(2024, 6));
    const monthEnds = ["2020-02-29", "2020-03-31", "2021-01-31", "2021-03-01", "2023-12-31"]
      .map((day) => moment.tz(`${day} 23:30`, zone).valueOf());
    const edges = [...changes, ...changes.slice(-3), ...monthEnds, ...monthEnds];
    if (zone === "Pacific/Apia") edges.push(...Array(9).fill(Date.UTC(2011, 11, 30, 10)));
    const cases = fc.array(places, { minLength: 12, maxLength: 12 });
    await fc.assert(
      fc.asyncProperty(offsets, cases, async ([sign, counts], chosen) => {
        const from_schedule = `${sign < 0 ? "-" : "+"}${counts[0]}mo${counts[1]}d${counts[2]}h`;
        const offset = parseOffset(from_schedule)!;
        // A due time is near an edge, or the offset leads from it to one.
        const dueTimes = chosen.map(([index, halfHours, leadsThere]) => {
          const near = moment.tz(edges[index % edges.length] + halfHours * 1_800_000, zone);
          if (leadsThere) near.subtract(offset.days, "days").subtract(offset.months, "months");
          return near.valueOf();
        });
        const types = ["date", "timestamp"] as const;
        const wanted = dueTimes.map((ms) =>
          types.map((type) => expected(zone, ms, type, sign, counts)).join(" ")
        );
        const params = Object.fromEntries(types.map((type) => [type, { type, ...offset }]));
        assert.deepEqual(
          dueTimes.map((ms) => Object.values(valuesAt({ time_zone: zone, params }, ms)).join(" ")),
          wanted,
        );
        const declared = Object.fromEntries(types.map((type) => [type, { type, from_schedule }]));
        const app_arguments = ["${params.date} ${params.timestamp}"];
        assert.deepEqual(
          await inPod(scheduled({ app_arguments }, declared, zone), dueTimes),
          wanted,
        );
      }),
      { seed: 2027 + ZONES.indexOf(zone), numRuns: 3 },
    );
  }
});

Deno.test("month ends, skipped hours and repeated hours are as the manual says", async () => {
  for (
    const [due, from_schedule, value] of [
      ["2028-03-31T04:30+02:00", "-1mo", "2028-02-29T04:30:00+01:00"],
      ["2027-03-29T02:30+02:00", "-1d", "2027-03-28T03:30:00+02:00"],
      ["2027-11-01T02:30+01:00", "-1d", "2027-10-31T02:30:00+02:00"],
      ["2027-10-31T02:30+01:00", "-1h", "2027-10-31T02:30:00+02:00"],
      ["2027-10-31T02:30+01:00", "0", "2027-10-31T02:30:00+01:00"],
    ]
  ) {
    const params = { hour: { type: "timestamp", from_schedule } };
    const job = scheduled({ app_arguments: ["${params.hour}"] }, params, "Europe/Paris");
    assert.deepEqual(await inPod(job, [Date.parse(due)]), [value]);
  }
});

Deno.test("arguments, conf and variables get the value, and other text stays as it is", async () => {
  const job = scheduled({
    app_arguments: ["--partition-key", "${params.date}", "a & *  \\1 '`id`' ${params.date}"],
    spark_conf: { "spark.app.day": "s3a://lake/${params.date}/${params.date}" },
    env: { DAY: "${params.date}", value: "${params.date} &" },
  });
  const script = 'printf "%s\\n" "$DAY" "$value" "$TZ" "$@"';
  const lines = await inPod(job, [Date.UTC(2027, 0, 1, 4, 30)], script);
  assert.deepEqual(lines.slice(0, 3), ["2026-12-31", "2026-12-31 &", "Asia/Tokyo"]);
  assert.deepEqual(lines.slice(-2), ["2026-12-31", "a & *  \\1 '`id`' 2026-12-31"]);
  assert(lines.includes("spark.app.day=s3a://lake/2026-12-31/2026-12-31"));
  assert(lines.includes("spark.executorEnv.DAY=2026-12-31"));
});

Deno.test("a plan shows the next three times with their values", async () => {
  const job = scheduled({ schedule: { cron: "30 4 * * *", time_zone: "Europe/Paris" } });
  const { next_times, next_params } = await planOf(job);
  const before = (time: string) => moment.utc(time.slice(0, 10)).subtract(1, "day");
  assert.deepEqual(
    next_params,
    next_times.map((time: string) => ({ date: before(time).format("YYYY-MM-DD") })),
  );
  const { stdout } = await cli(["job", "plan", "-"], { stdin: JSON.stringify(job) });
  assert(stdout.includes(`${next_times[2]}  date=${next_params[2].date}`), stdout);
});

Deno.test("a use that comes before the driver starts, and a wrong offset, are refused", async () => {
  const use = "${params.date}";
  const variables = [{ name: "DAY", value: use }];
  const sidecar = { name: "side", image: "x", restartPolicy: "Always", env: variables };
  const cases: [object, object, RegExp][] = [
    [
      { driver_labels: { day: use } },
      DATE,
      /driver_labels.day: is needed before the driver starts/,
    ],
    [{ image: `spark:${use}` }, DATE, /image: is needed before/],
    [{ spark_conf: { "spark.kubernetes.executor.label.day": use } }, DATE, /is needed before/],
    [{ driver_pod_template: withDriver({}, { initContainers: [sidecar] }) }, DATE, /needed before/],
    [{ app_arguments: [`jdbc:x://h?password=hunter2&d=${use}`] }, DATE, /part of a credential/],
    [{ expand_env: true, env: { A: "a", B: `$(A) ${use}` } }, DATE, /\$\(REFERENCE\)/],
    [{}, { date: { from_schedule: "-1d" } }, /from_schedule: needs the type date or timestamp/],
    [{}, { date: { type: "date", from_schedule: "-1m" } }, /such as -1mo/],
    [{}, { date: { type: "date", from_schedule: -1 } }, /such as -1mo/],
    [{}, { hour: { type: "timestamp", default: "2027-01-31T04:30:00" } }, /and an offset/],
    [{}, { ...DATE, other: { default: "{{schedule.date}}" } }, /must not hold a marker/],
  ];
  for (const [spec, params, wanted] of cases) {
    const problems = await problemsOf(scheduled(spec, params));
    assert.equal(problems.length, 1, problems.join("\n"));
    assert.match(problems[0], wanted);
  }
});

Deno.test("in a submit and a backfill it is an ordinary param, and a deploy takes no value", async () => {
  await using api = await fakeApi();
  const params = { ...DATE, region: { default: "eu" }, db_password: { default: "hunter2hunter2" } };
  const spec = { app_arguments: ["${params.db_password}", "${params.date}"] };
  using files = folder({
    "job.yaml": scheduled(spec, params),
    "hourly.yaml": scheduled({ app_arguments: ["${params.hour}"] }, {
      hour: { type: "timestamp", from_schedule: "-1h", default: "2027-01-01T00:00:00Z" },
    }),
  });
  const job = (verb: string, ...flags: string[]) =>
    api.cli(["job", verb, files.at("job.yaml"), ...flags]);
  const submitted = () =>
    api.store.objects.filter(({ kind }) => kind === "Job")
      .map(({ spec }) => spec.template.spec.containers[0].args.at(-1)).sort();
  for (const verb of ["submit", "export"]) {
    assert.match((await job(verb)).stderr, /params.date: is required outside a scheduled run/);
  }
  for (const verb of ["deploy", "render"]) {
    const { stderr } = await job(verb, "--param", "date=2027-01-02");
    assert.match(stderr, /takes no value for it/);
  }
  assert.deepEqual(api.store.objects, []);
  await job("submit", "--param", "date=2027-01-02");
  const hourly = ["job", "submit", files.at("hourly.yaml")];
  await api.cli(hourly);
  await api.cli([...hourly, "--no-wait", "--each=hour=2027-01-03T23:00:00Z..2027-01-04T00:00:00Z"]);
  assert.deepEqual(submitted(), [
    "2027-01-01T00:00:00Z",
    "2027-01-02",
    "2027-01-03T23:00:00Z",
    "2027-01-04T00:00:00Z",
  ]);
  const { stdout } = await job("deploy");
  assert.match(stdout, /^Every run gets region=eu db_password=<redacted>$/m);
  const cronJob = api.store.objects.find(({ kind }) => kind === "CronJob");
  assert.doesNotMatch(JSON.stringify(cronJob), /hunter2/);
});
