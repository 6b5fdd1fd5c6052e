import assert from "node:assert/strict";
import * as fc from "fast-check";
import { loadAll } from "js-yaml";
import { JobSpec } from "../../mod.ts";
import { certificate } from "../support/certificates.ts";
import { cli } from "../support/cli.ts";
import { folder, jobData } from "../support/files.ts";
import { reply, serve } from "../support/loopback.ts";
import { assertRefused, conf, plan, planOf, problemsOf, withDriver } from "../support/plans.ts";

const kinds = ({ resources }) => resources.map(({ kind }) => kind);

Deno.test("only these settings put the driver under a Job, with the same requests", async () => {
  const [plain, retried] = [
    await plan({ restart: "never" }),
    await plan({ retries: 2, max_runtime: "1h" }),
  ];
  assert.deepEqual([kinds(plain), kinds(retried)], [["Pod", "Service"], ["Job", "ConfigMap"]]);
  assert.deepEqual(retried.capacity, plain.capacity);
  const { backoffLimit, podReplacementPolicy, activeDeadlineSeconds } = retried.root.spec;
  assert.deepEqual([backoffLimit, podReplacementPolicy, activeDeadlineSeconds], [
    2,
    "Failed",
    undefined,
  ]);
  assert.equal(retried.pod.spec.activeDeadlineSeconds, 3600);
  // Nobody asked for this one to run twice.
  const { spec } = (await plan({ ttl_after_finished: "1d" })).root;
  assert.deepEqual([spec.backoffLimit, spec.podFailurePolicy, spec.ttlSecondsAfterFinished], [
    0,
    undefined,
    86400,
  ]);
});

Deno.test("a profile's mapping merges with the base's cron text, and the other way round", async () => {
  const profiles = {
    paris: { spec: { schedule: { time_zone: "Europe/Paris" } } },
    noon: { spec: { schedule: "0 12 * * *" } },
    once: { spec: { schedule: null } },
  };
  const file = jobData({ schedule: "@daily" }, { profiles });
  const { spec } = (await planOf(file, "--profile=paris", "--profile=noon")).root;
  assert.deepEqual([spec.schedule, spec.timeZone], ["0 12 * * *", "Europe/Paris"]);
  assert.equal((await planOf(file, "--profile=once")).root.kind, "Pod");
});

Deno.test("what cannot work under a Job is refused", async () => {
  await assertRefused({ restart: "always", retries: 1 }, /retries: excludes restart: always/);
  await assertRefused({ schedule: { suspend: true } }, /schedule.cron: is required/);
  await assertRefused({ retries: 1, ui_reverse_proxy: true }, /needs the driver's Service/);
  const containers = [{ name: "driver" }, { name: "proxy", image: "a" }];
  await assertRefused(
    { retries: 1, driver_pod_template: { spec: { containers } } },
    /containers\[1\].*restartPolicy: Always/,
  );
  await assertRefused(
    { retries: 1, ...conf({ "K.driverEnv.SPARK_RUN_ID": "a" }) },
    /set for each attempt/,
  );
  await assertRefused(
    { schedule: "@daily", ...conf({ "K.driverEnv.SPARK_SCHEDULED_TIME": "a" }) },
    /SPARK_SCHEDULED_TIME is set for each scheduled run/,
  );
  const long = jobData({ schedule: "@daily" }, { metadata: { name: "a".repeat(53) } });
  assert.match((await problemsOf(long))[0], /at most 52 characters/);
  const exported = await cli(["job", "export", "-"], {
    stdin: JSON.stringify(jobData({ retries: 1 })),
  });
  assert.match(exported.json().error.message, /retries: .*Airflow retries/);
});

Deno.test("a schedule is read by Kubernetes' rules", async () => {
  const wrong = {
    "0 0 * * 7": /day of the week/,
    "0 0 0 * * *": /needs 5 fields and has 6/,
    "60 * * * *": /minute/,
    "0 22-2 * * *": /hour/,
    "*/0 * * * *": /minute/,
    "0 0 L * *": /day of the month/,
    "0 0 30 2 *": /never comes/,
    "CRON_TZ=UTC 0 0 * * *": /set time_zone/,
    "@reboot": /one of @yearly/,
    "@every 1d": /h, m and s/,
    "@every 10s": /a minute or more/,
  };
  for (const [schedule, problem] of Object.entries(wrong)) {
    await assertRefused({ schedule }, problem);
  }
  const zones = {
    "europe/paris": /written Europe\/Paris/,
    "Local": /time zone such as/,
    "+01:00": /time zone such as/,
  };
  for (const [time_zone, problem] of Object.entries(zones)) {
    await assertRefused({ schedule: { cron: "@daily", time_zone } }, problem);
  }
});

function nextTimes(now: string, cron: string, time_zone = "UTC") {
  const clock = Date.now;
  Date.now = () => Date.parse(now);
  try {
    const text = JSON.stringify(jobData({ schedule: { cron, time_zone } }));
    return JobSpec.fromText(text).plan().toDict().next_times!;
  } finally {
    Date.now = clock;
  }
}

Deno.test("the plan has the next three times, across clock changes and leap years", () => {
  const short = (...args: Parameters<typeof nextTimes>) =>
    nextTimes(...args).map((time) => time.replace(/:00(?=[+-])/, "")).join(" ");
  assert.equal(
    short("2027-03-27T23:00Z", "30 */2 * * *", "Europe/Paris"),
    "2027-03-28T00:30+01:00 2027-03-28T04:30+02:00 2027-03-28T06:30+02:00",
  );
  assert.equal(
    short("2027-10-31T00:00Z", "30 * * * *", "Europe/Paris"),
    "2027-10-31T02:30+02:00 2027-10-31T02:30+01:00 2027-10-31T03:30+01:00",
  );
  // These are what Kubernetes' cron library gives where the clocks do not change on the hour.
  assert.equal(
    short("2027-04-03T12:00Z", "15 */3 * * *", "Pacific/Chatham"),
    "2027-04-04T03:15+13:45 2027-04-04T03:15+12:45 2027-04-04T06:15+12:45",
  );
  assert.equal(
    short("2027-04-03T12:30Z", "0 */2 * * *", "Australia/Lord_Howe"),
    "2027-04-04T00:00+11:00 2027-04-04T04:00+10:30 2027-04-04T06:00+10:30",
  );
  assert.match(short("2027-01-01T00:00Z", "0 0 29 FEB ?"), /^2028-02-29.* 2032-02-29.* 2036-02-29/);
  // With both days restricted, either will do. 2027-01-04 is a Monday.
  assert.match(
    short("2027-01-01T00:00Z", "0 0 2/8 * mon"),
    /^2027-01-02.* 2027-01-04.* 2027-01-10/,
  );
  assert.match(short("2027-01-01T00:00Z", "@every 1h30m"), /T01:30.*T03:00.*T04:30/);
});

Deno.test("a fixed time that a clock change skips or repeats is refused, for a safe one", async () => {
  const refused = [
    ["Europe/Paris", "30 2 * * *", "0 3 * * *", /Paris has (no 02:30|02:30 twice)/],
    ["Europe/Paris", "10 2 * OCT sun", "59 1 * OCT sun", /run the job twice on \d+-10-/],
    ["Europe/Paris", "*/20 2,14 * 3 *", "*/20 3,14 * 3 *", /skip the run on \d+-03-/],
    ["America/New_York", "0 2 * * *", "0 3 * * *", /has no 02:00/],
    // The first of November is a Sunday only in some years.
    ["America/New_York", "45 1 1 * *", "0 2 1 * *", /twice on \d+-11-01/],
    ["America/Santiago", "@daily", "0 1 * * *", /has no 00:00/],
    // Kubernetes' cron library loses count of the days where midnight or half an hour is skipped.
    ["Africa/Cairo", "0 12 * * fri", undefined, /can miss or add a run/],
    ["America/Santiago", "0 12 * * sat", undefined, /can miss or add a run/],
    ["Australia/Lord_Howe", "0 12 * * *", undefined, /can miss or add a run/],
  ] as const;
  for (const [time_zone, cron, safe, cause] of refused) {
    const [problem] = await problemsOf(jobData({ schedule: { cron, time_zone } }));
    assert.match(problem, /spec\.schedule\.cron: .*Etc\/UTC/);
    assert.match(problem, cause);
    assert.equal(/nearest safe time, "(.*)"/.exec(problem)?.[1], safe, problem);
    if (safe) await plan({ schedule: { cron: safe, time_zone } });
  }
  const accepted = {
    "Europe/Paris": ["30 2 * * 1-5", "30 2 1 * *", "0 0-23 * * *", "@hourly", "@every 24h"],
    "America/Santiago": ["0 9 * * 1-5", "0 9 * * sun"],
    "Asia/Tokyo": ["30 2 * * *"],
  };
  for (const [time_zone, crons] of Object.entries(accepted)) {
    for (const cron of crons) await plan({ schedule: { cron, time_zone } });
  }
});

Deno.test("the next times are the first minutes that match", () => {
  const steps = fc.tuple(
    fc.integer({ min: 1, max: 59 }),
    fc.integer({ min: 1, max: 23 }),
    fc.nat(6),
  );
  const moments = fc.integer({ min: 1.8e9, max: 1.9e9 }).map((seconds) => new Date(seconds * 1000));
  const property = fc.property(steps, moments, ([minutes, hours, weekday], now) => {
    const expected = [];
    for (const time = new Date(now.getTime() - now.getTime() % 60_000); expected.length < 3;) {
      time.setTime(time.getTime() + 60_000);
      const onTime = time.getUTCMinutes() % minutes === 0 && time.getUTCHours() % hours === 0;
      if (onTime && time.getUTCDay() === weekday) expected.push(time.getTime());
    }
    const times = nextTimes(now.toISOString(), `*/${minutes} */${hours} * * ${weekday}`);
    assert.deepEqual(times.map(Date.parse), expected);
  });
  fc.assert(property, { seed: 13, numRuns: 50 });
});

Deno.test("an attempt's script passes on the outcome, but no success after a stop", async () => {
  const { object, env } = await plan({ retries: 1, ...conf({ "K.driverEnv.BASH_ENV": "/own" }) });
  assert.equal(env.SPARK_NEXT_BASH_ENV, "/own");
  using dir = folder({
    "start.sh": object("ConfigMap").data["start.sh"],
    "own.sh": "own=read",
    "spark-submit": `trap 'exit 0' TERM; echo "$own $SPARK_SCHEDULED_TIME $2"
      [ "$1" = hold ] || exit $1; while :; do sleep 0.05; done`,
  });
  const start = (how: string, own = {}) =>
    new Deno.Command("bash", {
      args: [dir.at("spark-submit"), how, "a  $b"],
      env: {
        BASH_ENV: dir.at("start.sh"),
        SPARK_NEXT_BASH_ENV: dir.at("own.sh"),
        SPARK_RUN_ID: "etl-29981664",
        ...own,
      },
      stdout: "piped",
    }).spawn();
  for (const code of [0, 7]) {
    const ended = await start(String(code)).output();
    assert.deepEqual([ended.code, new TextDecoder().decode(ended.stdout)], [
      code,
      "read 2027-01-02T14:24:00Z a  $b\n",
    ]);
  }
  const given = await start("0", { SPARK_SCHEDULED_TIME: "given" }).output();
  assert.match(new TextDecoder().decode(given.stdout), /^read given /);
  const held = start("hold");
  for await (const _ of held.stdout) break;
  held.kill("SIGTERM");
  assert.equal((await held.status).code, 143);
});

Deno.test("a preemption uses up no retry, also by YuniKorn, which only deletes the pod", async () => {
  const plain = (await plan({ retries: 1 })).root.spec.podFailurePolicy.rules;
  assert.deepEqual(plain.flatMap((rule) => rule.onPodConditions.map(({ type }) => type)), [
    "DisruptionTarget",
    "TerminationTarget",
  ]);
  const { root, object, env } = await plan({ retries: 1, queue: { scheduler: "yunikorn" } });
  const { action, onExitCodes: { values: [free] } } = root.spec.podFailurePolicy.rules[1];
  assert.equal(action, "Ignore");

  const authority = certificate("authority");
  const { cert, key } = certificate("api", { issuer: authority, hosts: ["127.0.0.1"] });
  let answer: [object, number];
  await using server = await serve(({ path, request }, response) => {
    const isRight = path === "/api/v1/namespaces/default/pods/etl-1" &&
      request.headers.authorization === "Bearer own-token";
    reply(response, ...isRight ? answer : [{}, 401] as const);
  }, { cert, key });
  using dir = folder({
    "token": "own-token",
    "ca.crt": authority.cert,
    "spark-submit": `trap 'exit 143' TERM; [ "$1" = hold ] || exit $1
      echo ready; while :; do sleep 0.05; done`,
  });
  const script = object("ConfigMap").data["start.sh"].replace(/\/var\/run\/secrets\S+/, dir.path);
  const end = async (how: string) => {
    const driver = new Deno.Command("bash", {
      args: [dir.at("spark-submit"), how],
      env: {
        BASH_ENV: dir.write("start.sh", script),
        SPARK_OWN_POD_PATH: env.SPARK_OWN_POD_PATH.replace("$(SPARK_APPLICATION_ID)", "etl-1"),
        KUBERNETES_SERVICE_HOST: "127.0.0.1",
        KUBERNETES_SERVICE_PORT: String(server.port),
      },
      stdout: "piped",
      stderr: "null",
    }).spawn();
    for await (const _ of driver.stdout) driver.kill("SIGTERM");
    return (await driver.status).code;
  };
  const deleted = { metadata: { deletionTimestamp: "2027-01-01T00:00:00Z" } };
  answer = [deleted, 200];
  assert.deepEqual([await end("hold"), await end("7"), await end(String(free))], [free, 7, 1]);
  // A kill or max_runtime, and an account that may not ask.
  for (answer of [[{ metadata: {} }, 200], [deleted, 403]]) assert.equal(await end("hold"), 143);
});

Deno.test("render gives the same bytes for the same input, and new names for new content", async () => {
  const files = (code: string) => ({
    "job.yaml": jobData({ schedule: "@daily", files: ["main.py", "src"], app_path: "main.py" }),
    "main.py": code,
    "src/a.py": "password = lookup()",
  });
  using first = folder(files("print(1)"));
  using second = folder(files("print(1)"));
  using changed = folder(files("print(2)"));
  Deno.utimeSync(second.at("src/a.py"), 0, 0);
  const [one, same, other] = await Promise.all(
    [first, second, changed].map(async (dir) =>
      (await cli(["job", "render", dir.at("job.yaml")])).stdout
    ),
  );
  assert.equal(one, same);
  const [before, after] = [one, other].map((text) =>
    loadAll(text).map((it) => `${it.kind} ${it.metadata.name}`)
  );
  assert.deepEqual(before.filter((name) => after.includes(name)), ["CronJob etl"]);
  assert.equal(before.length, 3);
});

Deno.test("render prints no credential, wherever it stands", async () => {
  const SECRET = "hunter2hunter2";
  const cases = [
    conf({ "spark.hadoop.fs.s3a.secret.key": SECRET }),
    { app_arguments: ["--password", SECRET] },
    { app_path: null, sql: `CREATE TABLE t USING jdbc OPTIONS (password '${SECRET}')` },
    { driver_pod_template: withDriver({ env: [{ name: "DB_PASSWORD", value: SECRET }] }) },
    { executor_pod_template: withDriver({ env: [{ name: "API_TOKEN", value: SECRET }] }) },
    { driver_annotations: { url: `https://user:${SECRET}@example.com` } },
    { executor_labels: { password: SECRET } },
    conf({ "K.driver.annotation.password": SECRET }),
    ...["db.properties", "main.py", "etl.keytab"].map((name) => ({ files: [name] })),
  ];
  using dir = folder({
    "db.properties": `password=${SECRET}\n`,
    "main.py": `password = "${SECRET}"`,
    "etl.keytab": "\0",
  });
  for (const spec of cases) {
    const file = dir.write("job.yaml", JSON.stringify(jobData(spec)));
    const { code, stdout, stderr } = await cli(["job", "render", file]);
    assert.deepEqual([code, stdout], [1, ""], JSON.stringify(spec));
    assert.match(stderr, /job\.yaml.*spark_conf_from_secrets/);
    assert(!stderr.includes(SECRET));
  }
});
