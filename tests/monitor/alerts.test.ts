import assert from "node:assert/strict";
import { NOTES } from "../../lib/history/stored/notes.ts";
import type { Json } from "../support/cluster.ts";
import { idOf, running, waiting } from "../support/fake-api.ts";
import { attempt, endJob, fire, ofKind } from "../support/fake-jobs.ts";
import { at } from "../support/fake-store.ts";
import { jobData } from "../support/files.ts";
import { alerting } from "./alerting.ts";

const trace = (exception: string) =>
  `Traceback (most recent call last):\n  File "/opt/spark/job-files/main.py", line 7, in <module>\n    go()\n${exception}\n`;
const events = (alerts: Json[]) => alerts.map(({ event, job }) => `${job} ${event}`).sort();

Deno.test("a failure is told once, with its params, cause and fix, and with no secret", async () => {
  await using world = await alerting();
  const pod = world.end(1, {
    params: { date: "2027-01-03", db: "jdbc:postgresql://db/x?password=hunter2-hunter2" },
    log: trace("ModuleNotFoundError: No module named 'yaml' for Ada Lovelace"),
  });
  world.end(1, { job: "other", log: trace("ValueError: bad row of Ada Lovelace") });
  world.end(0, { job: "fine" });
  world.end(1, { job: "silent", alerts: { on: [] } });
  world.end(143, { job: "killed" }).metadata.annotations["spark-on-k8s.io/killed"] = "driver";
  world.end(1, { job: "old", ago: 7200 });
  await world.once();
  await world.once();
  const alerts = world.hook.alerts();
  assert.deepEqual(events(alerts), ["etl failure", "other failure"]);
  const { message, fix, time, ...rest } = alerts.find(({ job }) => job === "etl");
  assert.deepEqual(rest, {
    id: `failure:${pod.metadata.uid}`,
    event: "failure",
    namespace: "default",
    job: "etl",
    app_id: idOf(pod),
    params: { date: "2027-01-03" },
    cause: "module_missing",
    command: `spark-on-k8s app diagnose ${idOf(pod)} -n default --history ${world.history}`,
    unknown_destination: null,
  });
  assert.equal(time, pod.status.containerStatuses[0].state.terminated.finishedAt);
  assert.match(`${message} ${fix}`, /module is missing: yaml.*main\.py:7 .*`requirements/);
  assert.doesNotMatch(JSON.stringify(alerts), /Lovelace|hunter2/);
});

Deno.test("a run with retries is told after the last, and its next success is a recovery", async () => {
  await using world = await alerting();
  const { api, hook } = world;
  const spec = { schedule: "@daily", retries: 1, alerts: { on: ["failure", "recovery"] } };
  await api.cli(["job", "deploy", "-"], { stdin: JSON.stringify(jobData(spec)) });
  const [cronJob] = ofKind(api, "CronJob");
  const job = fire(api, cronJob);
  attempt(api, job, 1);
  await world.once();
  assert.deepEqual(hook.messages, []);
  attempt(api, job, 1);
  endJob(api, job, "Failed");
  await world.once();
  assert.deepEqual(hook.alerts().map(({ app_id }) => app_id), [job.metadata.name]);
  assert.match(hook.alerts()[0].message, /the last of 2 attempts/);
  for (let runs = 0; runs < 2; runs++) {
    const next = fire(api, cronJob);
    attempt(api, next, 0);
    endJob(api, next, "Complete");
    await world.once();
  }
  assert.deepEqual(events(hook.alerts()), ["etl failure", "etl recovery"]);
});

Deno.test("one date's success does not make good another's failure, but its rerun does", async () => {
  await using world = await alerting();
  const alerts = { on: ["failure", "recovery"] };
  world.end(1, { alerts, params: { date: "1" }, ago: 30 });
  world.end(0, { alerts, params: { date: "2" }, ago: 20 });
  await world.once();
  assert.deepEqual(events(world.hook.alerts()), ["etl failure"]);
  world.end(0, { alerts, params: { date: "1" } });
  await world.once();
  assert.deepEqual(events(world.hook.alerts()), ["etl failure", "etl recovery"]);
});

Deno.test("the first of many failures goes at once, and the rest in a few messages", async () => {
  await using world = await alerting();
  await using _ = await world.watch();
  const pods = [world.end(1, { params: { date: "first" } })];
  await world.hook.told(1);
  for (let date = 0; date < 99; date++) pods.push(world.end(1, { params: { date: `${date}` } }));
  const alerts = await world.hook.told(100);
  assert.deepEqual(alerts.map(({ app_id }) => app_id).sort(), pods.map(idOf).sort());
  assert.ok(world.hook.messages.length <= 5, `${world.hook.messages.length} messages`);
});

Deno.test("what waits survives a restart, and holds up neither a new cause nor another job", async () => {
  await using world = await alerting();
  const { hook } = world;
  world.configure({ team: ["webhook", hook.url] }, "1h");
  for (const options of [{}, {}, { job: "other" }]) {
    world.end(1, options);
    await world.once();
  }
  assert.deepEqual(hook.alerts().map(({ app_id }) => app_id), ["etl-1", "other-3"]);
  world.end(1, { log: trace("ModuleNotFoundError: No module named 'yaml'") });
  await world.once();
  assert.deepEqual(hook.alerts().slice(2).map(({ app_id }) => app_id).sort(), ["etl-2", "etl-4"]);
});

Deno.test("an alert for an unknown destination goes to the default one, and says so", async () => {
  await using world = await alerting();
  world.end(1, { alerts: { to: "data-oncal" } });
  assert.match(
    (await world.once()).stderr,
    /no destination data-oncal, so etl's alerts go to team/,
  );
  assert.equal(world.hook.alerts()[0].unknown_destination, "data-oncal");
});

Deno.test("a run that vanishes unseen is told as unknown, and not as failed", async () => {
  await using world = await alerting();
  const pod = world.create();
  world.api.report(pod, "Running", { driver: running() });
  await world.once();
  world.api.store.remove(pod);
  await world.once();
  assert.deepEqual(events(world.hook.alerts()), ["etl unknown"]);
});

Deno.test("slow and stuck runs are told once, while they last", async () => {
  await using world = await alerting();
  const { api, hook } = world;
  for (const [job, slower_than] of [["slow", 60], ["quick", 3600]] as const) {
    api.report(world.create({ job, alerts: { slower_than } }), "Running", { driver: running() });
  }
  world.end(0, { job: "ended", alerts: { slower_than: 60 } });
  const alerts = { on: ["stuck"] };
  const pull = { driver: waiting("ImagePullBackOff", "not found") };
  api.report(world.create({ job: "stuck", alerts }), "Pending", pull);
  api.report(world.create({ job: "unasked" }), "Pending", pull);
  world.create({ job: "starting", alerts });
  await world.once();
  await world.once();
  assert.deepEqual(events(hook.alerts()), ["ended slow", "slow slow", "stuck stuck"]);
  assert.equal(hook.alerts().find(({ job }) => job === "stuck").cause, "image_pull_failed");
});

Deno.test("a missed time and a run that blocks its schedule are told, and a pause is not", async () => {
  await using world = await alerting();
  const { api, hook } = world;
  const minute = new Date(Date.now() - 10 * 60_000).getUTCMinutes();
  const spec = { schedule: `${minute} * * * *`, alerts: { on: ["missed", "stuck"] } };
  for (const name of ["missed", "paused", "blocked"]) {
    await api.cli(["job", "deploy", "-"], { stdin: JSON.stringify(jobData(spec, {}, name)) });
  }
  const [, paused, blocked] = ofKind(api, "CronJob");
  const job = fire(api, blocked);
  attempt(api, job);
  paused.spec.suspend = true;
  blocked.status = { active: [{ uid: job.metadata.uid }] };
  // As if they had been deployed half an hour ago.
  for (const { metadata } of ofKind(api, "CronJob")) {
    metadata.creationTimestamp = at(-1800);
    delete metadata.annotations["spark-on-k8s.io/schedule-record"];
  }
  await world.once();
  await world.once();
  assert.deepEqual(events(hook.alerts()), ["blocked stuck", "missed missed"]);
});

Deno.test("a missed time is told although only the history can prove it", async () => {
  await using world = await alerting();
  const { api, hook } = world;
  const minutesAgo = (count: number) => new Date(Math.floor(Date.now() / 60_000 - count) * 60_000);
  const [missed, ran] = [minutesAgo(20), minutesAgo(10)];
  const schedule = `${missed.getUTCMinutes()},${ran.getUTCMinutes()} * * * *`;
  const spec = { schedule, ttl_after_finished: 0, alerts: { on: ["missed"] } };
  await api.cli(["job", "deploy", "-"], { stdin: JSON.stringify(jobData(spec)) });
  const [cronJob] = ofKind(api, "CronJob");
  cronJob.metadata.creationTimestamp = at(-1800);
  delete cronJob.metadata.annotations["spark-on-k8s.io/schedule-record"];
  cronJob.status = { lastScheduleTime: ran.toISOString() };
  await world.once();
  assert.deepEqual(hook.messages, []);
  const watched = JSON.stringify([{ from: minutesAgo(30).getTime(), to: Date.now() }]);
  world.sql("REPLACE INTO notes VALUES (?, ?)", NOTES.watched, watched);
  await world.once();
  assert.deepEqual(hook.alerts().map(({ time }) => time), [missed.toISOString()]);
});

Deno.test("an always-on job has recovered once its driver has run for a while", async () => {
  await using world = await alerting();
  const { api, hook } = world;
  const spec = { restart: "always", alerts: { on: ["recovery"], slower_than: 1 } };
  await api.cli(["job", "deploy", "-"], { stdin: JSON.stringify(jobData(spec)) });
  const [cronJob] = ofKind(api, "CronJob");
  const crashed = fire(api, cronJob);
  attempt(api, crashed, 1);
  endJob(api, crashed, "Failed");
  const job = fire(api, cronJob);
  const driver = attempt(api, job);
  await world.once();
  assert.deepEqual(hook.messages, []);
  api.store.remove(driver);
  api.report(attempt(api, job), "Running", { driver: { running: { startedAt: at(-601) } } });
  await world.once();
  assert.deepEqual(events(hook.alerts()), ["etl recovery"]);
});
