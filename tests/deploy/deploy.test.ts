import assert from "node:assert/strict";
import type { Json } from "../support/cluster.ts";
import { exited, type FakeApi, fakeApi, running } from "../support/fake-api.ts";
import { attempt, endJob, fire, ofKind } from "../support/fake-jobs.ts";
import { at, refusal } from "../support/fake-store.ts";
import { folder, jobData } from "../support/files.ts";
import { assertWhole, racingRounds } from "../support/racing-deploys.ts";

async function deploy(api: FakeApi, spec: object, ...flags: string[]) {
  const stdin = JSON.stringify(jobData({ schedule: "@daily", ...spec }));
  const result = await api.cli(["job", "deploy", "-", "--output=json", ...flags], { stdin });
  return { ...result.json(), ...result };
}

const list = async (api: FakeApi) => (await api.cli(["job", "list", "--output=json"])).json().items;
const versions = (api: FakeApi) =>
  ofKind(api, "ConfigMap").map(({ metadata }) => metadata.labels["spark-app-id"]);
const password = (value: string) => ({ spark_conf: { "spark.db.password": value } });

Deno.test("a deploy says what changed, also by hand, and shows no credential", async () => {
  await using api = await fakeApi();
  assert.equal((await deploy(api, password("first-one"), "--dry-run=server")).action, "created");
  assert.deepEqual(api.store.objects, []);
  await deploy(api, password("first-one"));
  const [cronJob] = ofKind(api, "CronJob");
  const { length } = api.store.history;
  assert.equal((await deploy(api, password("first-one"))).action, "unchanged");
  assert.equal(api.store.history.length, length);

  cronJob.spec.concurrencyPolicy = "Allow";
  const { changes, stdout } = await deploy(api, password("second-one"));
  assert.deepEqual(changes.map((it: Json) => [it.object, it.path, it.hidden]), [
    ["CronJob", "concurrencyPolicy", false],
    ["Secret", "stringData.SECRET_SPARK_DB_PASSWORD", true],
  ]);
  assert.doesNotMatch(stdout + JSON.stringify(cronJob), /-one/);

  // A name that followed from the password would let it be guessed.
  const earlier = versions(api);
  await api.cli(["job", "undeploy", "etl"]);
  assert.deepEqual(api.store.objects, []);
  await deploy(api, password("second-one"));
  assert(!earlier.includes(versions(api)[0]));
});

Deno.test("a run in flight keeps its version's objects, and unused ones go", async () => {
  await using api = await fakeApi();
  await deploy(api, { app_arguments: [1] });
  const [first] = versions(api);
  const job = fire(api, ofKind(api, "CronJob")[0]);
  attempt(api, job);
  for (const n of [2, 3, 4]) await deploy(api, { app_arguments: [n] });
  assert.deepEqual([versions(api).length, versions(api)[0], api.pods().length], [3, first, 1]);
  endJob(api, job, "Complete");
  await deploy(api, { app_arguments: [5] });
  assert.deepEqual([versions(api).length, versions(api).includes(first)], [2, false]);
});

Deno.test("a changed or resumed schedule does not make up for a past time", async () => {
  await using api = await fakeApi();
  await deploy(api, {});
  const [cronJob] = ofKind(api, "CronJob");
  cronJob.metadata.creationTimestamp = at(-7200);
  await deploy(api, { app_arguments: ["a"] });
  await deploy(api, { schedule: "@every 3h" });
  assert.deepEqual(cronJob.status, {});
  api.on("PATCH cronjobs/status", () => refusal(403), 1);
  assert.match(
    (await deploy(api, { schedule: "@hourly" })).error.message,
    /Undeploy the job first/,
  );
  assert.equal(cronJob.spec.schedule, "@every 3h");
  await deploy(api, { schedule: "@hourly" });
  assert(cronJob.status.lastScheduleTime >= at(-30));
  assert.equal((await list(api))[0].last_status, null);
});

Deno.test("the list gives the last outcome, and no older one in its place", async () => {
  await using api = await fakeApi();
  await deploy(api, {});
  const [cronJob] = ofKind(api, "CronJob");
  const job = fire(api, cronJob);
  attempt(api, job, 7);
  endJob(api, job, "Failed");
  attempt(api, fire(api, cronJob));
  const { stdout } = await api.cli(["job", "list"]);
  assert.match(
    stdout,
    /^etl +@daily \(Etc\/UTC\) +Running +Failed \(Error\), \d+s ago +\S+T00:00:00\+00:00 +0 +unknown, \d+s ago$/m,
  );
  // The later run ends, and its lifetime removes it.
  api.store.remove(ofKind(api, "Job")[1]);
  cronJob.status.lastScheduleTime = at(60);
  assert.equal((await list(api))[0].last_status, "Unknown");
  cronJob.status.lastSuccessfulTime = at(90);
  assert.equal((await list(api))[0].last_status, "Succeeded");
  const { items, excluded } = (await api.cli(["apps", "prune", "--delete", "--output=json"]))
    .json();
  assert.deepEqual([items, excluded.deployed], [[], 1]);
});

Deno.test("a deploy refuses what would harm, and says why", async () => {
  await using api = await fakeApi();
  assert.match((await deploy(api, { schedule: null })).error.message, /nothing to deploy/);
  api.on("TRY cronjobs", ({ body }, proceed) => (delete body.spec.timeZone, proceed()), 1);
  assert.match((await deploy(api, {})).error.message, /no timeZone.*1\.29/);
  api.on("GET cronjobs", () => refusal(403, 'cannot get resource "cronjobs"'), 1);
  assert.match((await deploy(api, {})).error.message, /namespace setup -n default --submitter/);
  await api.submit("--name", "etl");
  const always = await deploy(api, { schedule: null, restart: "always" });
  assert.match(always.error.message, /second driver.*app kill etl-/);

  const foreign = api.store.add({ kind: "CronJob", metadata: { name: "etl" }, spec: {} });
  assert.equal((await deploy(api, {})).error.code, "run_conflict");
  assert.equal((await api.cli(["job", "undeploy", "etl"])).code, 1);
  assert.deepEqual(ofKind(api, "CronJob"), [foreign]);
  assert.equal((await api.cli(["job", "undeploy", "other"])).code, 4);
});

Deno.test("a folder's deploy takes its scheduled jobs, once all its files are valid", async () => {
  await using api = await fakeApi();
  const job = (name: string, spec: object) => jobData(spec, { metadata: { name } });
  using dir = folder({
    "a.yaml": job("a", { schedule: "@daily" }),
    "b.yaml": job("b", {}),
    "c.yaml": job("c", { schedule: "x" }),
  });
  assert.equal((await api.cli(["job", "deploy", dir.path])).code, 1);
  assert.deepEqual(api.store.objects, []);
  dir.write("c.yaml", JSON.stringify(job("c", { restart: "always" })));
  const { results } = (await api.cli(["job", "deploy", dir.path, "--output=json"])).json();
  assert.deepEqual(results.map((it: Json) => `${it.name} ${it.action}`), [
    "a created",
    "c created",
  ]);
});

Deno.test("however three deploys interleave, one whole version is in force throughout", async () => {
  await using api = await fakeApi();
  let seed = 20;
  const waiting: (() => void)[] = [];
  let alive = 0;
  // Mostly the latest request goes next, so that one deploy overtakes another by many steps.
  const step = () => {
    if (waiting.length < alive) return;
    const pick = (seed = seed * 48271 % 2147483647) % 16;
    waiting.splice(pick < 3 ? pick % waiting.length : -1, 1)[0]?.();
  };
  const moments: Json[][] = [];
  api.fault = async (_, proceed) => {
    await new Promise<void>((resolve) => (waiting.push(resolve), step()));
    const answer = await proceed();
    moments.push(structuredClone(api.store.objects));
    step();
    return answer;
  };
  for (const specs of racingRounds(12)) {
    alive = specs.length;
    const results = await Promise.all(
      specs.map((spec) => deploy(api, spec).finally(() => (alive--, step()))),
    );
    for (const { code, stderr } of results) assert.equal(code, 0, stderr);
    for (const objects of moments.splice(0)) {
      if (objects.some(({ spec }) => spec?.suspend === false)) assertWhole(objects);
    }
    assertWhole(api.store.objects, specs);
    assert(new Set(versions(api)).size <= 2);
  }
});

Deno.test("no version is removed while Kubernetes may be starting a run", async () => {
  await using api = await fakeApi();
  await deploy(api, { schedule: "@hourly" });
  const [cronJob] = ofKind(api, "CronJob");
  cronJob.status = { lastScheduleTime: at(-7200) };
  for (const n of [1, 2]) await deploy(api, { schedule: "@hourly", app_arguments: [n] });
  assert.equal(versions(api).length, 3);
  cronJob.status = { lastScheduleTime: at(60) };
  await deploy(api, { schedule: "@hourly" });
  assert.equal(versions(api).length, 2);
});

Deno.test("the list names what a job has lost, and a deploy repairs it", async () => {
  await using api = await fakeApi();
  const forExecutors = { spark_conf: { "spark.executorEnv.DB_PASSWORD": "first-one" } };
  const losses = [["ConfigMap", {}], ["Secret", password("first-one")], ["Secret", forExecutors]];
  for (const [kind, spec] of losses as [string, object][]) {
    await deploy(api, spec);
    const { metadata: { name } } = api.store.remove(ofKind(api, kind).at(-1));
    const [{ state, missing }] = await list(api);
    assert.deepEqual([state, missing], ["broken", [`${kind} ${name}`]]);
    const { stdout, stderr } = await api.cli(["job", "list"]);
    assert.match(stdout + stderr, new RegExp(`broken .*\\n.*without its ${kind} ${name}; deploy`));
    assert.equal((await deploy(api, spec)).action, "updated");
    assert.equal((await list(api))[0].state, "active");
  }
  api.on("LIST configmaps", () => refusal(403));
  api.on("GET secrets", () => refusal(403));
  assert.equal((await list(api))[0].state, "active");
});

const ALWAYS = { schedule: null, restart: "always" };

Deno.test("no submit starts beside an always-on job, whatever its own settings", async () => {
  await using api = await fakeApi();
  const submit = async (spec: object = {}) => {
    const stdin = JSON.stringify(jobData(spec));
    return (await api.cli(["job", "submit", "-", "--output=json"], { stdin })).json();
  };
  await deploy(api, ALWAYS);
  attempt(api, fire(api, ofKind(api, "CronJob")[0]));
  const before = [...api.store.objects];
  for (const spec of [{}, { retries: 1 }, { schedule: "@daily" }, ALWAYS]) {
    assert.match((await submit(spec)).error.message, /second driver[^]*job undeploy etl/);
  }
  api.on("GET cronjobs", () => refusal(403), 1);
  assert.equal((await submit()).error.code, "run_conflict");
  assert.deepEqual(api.store.objects, before);
  assert(!api.calls.some(({ method }) => method === "PATCH"), "a driver was let start");

  await api.cli(["job", "undeploy", "etl"]);
  await deploy(api, {});
  assert.equal((await submit()).error, null);
});

Deno.test("a change from a schedule to always-on stops the scheduled run", async () => {
  await using api = await fakeApi();
  await deploy(api, { retries: 2 });
  const job = fire(api, ofKind(api, "CronJob")[0]);
  const pod = attempt(api, job);
  api.on("DELETE pods", () => ({ status: 200, body: api.store.remove(pod) }));
  const { replaced_runs } = await deploy(api, ALWAYS);
  assert.deepEqual(replaced_runs.map((run: Json) => run.app_id), [job.metadata.name]);
  assert.deepEqual([ofKind(api, "Job"), api.pods(), job.spec.backoffLimit], [[], [], 0]);
});

Deno.test("a deploy that was overtaken leaves the later version's driver running", async () => {
  await using api = await fakeApi();
  await deploy(api, ALWAYS);
  api.on("PUT cronjobs", async (_, proceed) => {
    const answer = await proceed();
    await deploy(api, { ...ALWAYS, app_arguments: ["later"] });
    fire(api, ofKind(api, "CronJob")[0]);
    return answer;
  }, 1);
  const { replaced_runs } = await deploy(api, { ...ALWAYS, app_arguments: ["earlier"] });
  assert.deepEqual([replaced_runs, ofKind(api, "Job").length], [[], 1]);
});

Deno.test("a sidecar that a webhook would inject is native, or else refused", async () => {
  await using api = await fakeApi();
  let switchedBy = "";
  api.on("TRY pods", ({ body: { metadata, spec } }, proceed) => {
    const proxy = { name: "proxy", image: "example/proxy" };
    if (metadata.annotations[switchedBy] !== "true") spec.containers.unshift(proxy);
    else spec.initContainers = [{ ...proxy, restartPolicy: "Always" }];
    return proceed();
  });
  const { error } = await deploy(api, {});
  assert.match(error.message, /adds the sidecar proxy .*\n.*native.*\n.*self-ending: "proxy"/);
  const stdin = JSON.stringify(jobData({ retries: 1 }));
  assert.match((await api.cli(["job", "submit", "-"], { stdin })).stderr, /adds the sidecar/);
  assert.deepEqual(api.store.objects, []);

  const driver_annotations = { "sidecars.spark-on-k8s.io/self-ending": "agent, proxy" };
  assert.equal((await deploy(api, { driver_annotations })).error, null);
  for (
    switchedBy of [
      "sidecar.istio.io/nativeSidecar",
      "config.alpha.linkerd.io/proxy-enable-native-sidecar",
      "config.beta.linkerd.io/proxy-enable-native-sidecar",
      "config.linkerd.io/proxy-enable-native-sidecar",
    ]
  ) assert.deepEqual([switchedBy, (await deploy(api, {})).error], [switchedBy, null]);
});

Deno.test("a deploy points out an earlier run that only its sidecar keeps alive", async () => {
  await using api = await fakeApi();
  await deploy(api, {});
  const pod = attempt(api, fire(api, ofKind(api, "CronJob")[0]));
  pod.spec.containers.push({ name: "proxy", image: "example/proxy" });
  api.report(pod, "Running", { driver: exited(0), proxy: running() });
  const { stderr } = await deploy(api, { app_arguments: ["new"] });
  assert.match(stderr, /waiting for its sidecar proxy[^]*app kill etl-/);
});

Deno.test("validation and deploys agree on which jobs share a name", async () => {
  await using api = await fakeApi();
  const profiles = { production: { spec: { namespace: "production" } } };
  const job = (namespace: string) => jobData({ schedule: "@daily", namespace }, { profiles });
  using dir = folder({ "a.yaml": job("one"), "b.yaml": job("two") });
  const validate = (...flags: string[]) => api.cli(["job", "validate", dir.path, ...flags]);
  assert.equal((await validate(dir.at("a.yaml"))).code, 0);
  assert.equal((await api.cli(["job", "deploy", dir.path])).code, 0);
  const twin = /b\.yaml.*a\.yaml also names a job etl in namespace production/;
  for (
    const { code, stderr } of [
      await validate("--all-profiles"),
      await validate("--profile=production"),
      await api.cli(["job", "deploy", dir.path, "--profile=production"]),
    ]
  ) assert.deepEqual([code, twin.test(stderr)], [1, true], stderr);
});
