import assert from "node:assert/strict";
import type { Json } from "../support/cluster.ts";
import { APP, exited, type FakeApi, fakeApi, soon } from "../support/fake-api.ts";
import { attempt, endJob, ofKind } from "../support/fake-jobs.ts";
import { at, refusal } from "../support/fake-store.ts";

const JSON_OUTPUT = ["--output", "json"];
const SUBMIT = ["app", "submit", ...APP, "--retries", "2", ...JSON_OUTPUT];

const released = (api: FakeApi) =>
  soon("the Job may start", () => ofKind(api, "Job").find(({ spec }) => spec.suspend === false));

async function submitted(api: FakeApi, ...flags: string[]) {
  const { code, stderr } = await api.cli([...SUBMIT, ...flags]);
  assert.equal(code, 0, stderr);
  return ofKind(api, "Job").at(-1);
}

Deno.test("a run between two attempts has not failed, and no prune takes it", async () => {
  await using api = await fakeApi();
  const job = await submitted(api);
  attempt(api, job, 7);
  const { status, reason, attempts } =
    (await api.cli(["app", "status", job.metadata.name, ...JSON_OUTPUT])).json();
  assert.deepEqual([status, reason, attempts.length], ["Pending", "WaitingToRetry", 1]);
  assert.deepEqual((await api.cli(["apps", "prune", "--delete", ...JSON_OUTPUT])).json().items, []);
  const waited = await api.cli(["app", "wait", job.metadata.name, "--timeout", "0.5"]);
  assert.equal(waited.code, 5);
  assert.match(waited.stderr, new RegExp(`app wait ${job.metadata.name} `));
});

Deno.test("a list shows a run between two attempts as pending, until none is to come", async () => {
  await using api = await fakeApi();
  const job = await submitted(api);
  const listed = async () =>
    (await api.cli(["apps", "list", ...JSON_OUTPUT])).json().items
      .map((run: Json) => run.app_id === job.metadata.name ? run.reason : run.status);
  attempt(api, job, 7);
  assert.deepEqual(await listed(), ["Failed", "WaitingToRetry"]);
  attempt(api, job, 7);
  attempt(api, job, 7);
  assert.deepEqual(await listed(), ["Failed", "Failed", "Failed"]);
});

Deno.test("a kill that deletes an attempt with no node does not say that it is kept", async () => {
  await using api = await fakeApi();
  const job = await submitted(api);
  const pod = attempt(api, job);
  api.store.change(pod, () => [pod.spec.nodeName, pod.status] = [undefined, { phase: "Pending" }]);
  assert.match((await api.cli(["app", "kill", job.metadata.name])).stdout, /pod was deleted/);
  assert.deepEqual([api.pods(), job.spec.activeDeadlineSeconds], [[], 1]);
});

Deno.test("a wait takes the outcome of a Job that its lifetime removes at once", async () => {
  for (const [codes, exit] of [[[7, 0], 0], [[7, 7, 7], 3], [[7], 4]] as const) {
    await using api = await fakeApi();
    const waiter = api.start([...SUBMIT, "--wait"]);
    const job = await released(api);
    for (const code of codes) {
      const { metadata: { name } } = attempt(api, job, code);
      await soon("the attempt is seen", () => waiter.stderr.text.includes(name));
    }
    api.store.remove(job);
    assert.equal((await waiter.done).code, exit, String(codes));
  }
});

Deno.test("a key stands for a Job's outcome, not for one attempt's", async () => {
  await using api = await fakeApi();
  const job = await submitted(api, "--run-key", "k");
  attempt(api, job, 7);
  assert.equal(await submitted(api, "--run-key", "k", "--rerun", "failed"), job);
  const plain = await api.cli(["app", "submit", ...APP, "--run-key", "k", ...JSON_OUTPUT]);
  assert.equal(plain.json().error.code, "run_conflict");
  endJob(api, job, "Failed");
  const second = await submitted(api, "--run-key", "k", "--rerun", "failed");
  assert.match(second.metadata.name, /-2$/);
  api.store.remove(second);
  assert.equal((await api.cli([...SUBMIT, "--run-key", "k", "--wait"])).code, 6);
});

Deno.test("a kill or a delete of an attempt ends the whole run", async () => {
  await using api = await fakeApi();
  const [between, live, deleted] = [
    await submitted(api),
    await submitted(api),
    await submitted(api),
  ];
  await api.cli(["app", "kill", attempt(api, between, 7).metadata.name]);
  assert.equal(between.spec.activeDeadlineSeconds, 1);
  attempt(api, live, 7);
  const pod = attempt(api, live);
  await api.cli(["app", "kill", live.metadata.name]);
  assert.deepEqual([
    live.spec.backoffLimit,
    live.spec.activeDeadlineSeconds,
    pod.spec.activeDeadlineSeconds,
  ], [1, undefined, 1]);
  api.report(pod, "Failed", { driver: exited(143) });
  endJob(api, live, "Failed");
  assert.equal(
    (await api.cli(["app", "wait", live.metadata.name, ...JSON_OUTPUT])).json().reason,
    "Killed",
  );
  await api.cli(["app", "delete", attempt(api, deleted).metadata.name]);
  assert.deepEqual(ofKind(api, "Job"), [between, live]);
});

Deno.test("a Job that cannot create its pod is refused, or given up on with the cause", async () => {
  await using api = await fakeApi();
  api.on("TRY pods", () => refusal(403, "violates PodSecurity"), 1);
  assert.equal((await api.cli(SUBMIT)).code, 1);
  assert.deepEqual(api.store.objects, []);

  const waiter = api.start([...SUBMIT, "--wait", "--stall-timeout", "0.1"]);
  const job = await released(api);
  const message = 'Error creating: pods "a-1" is forbidden: serviceaccount "spark" not found';
  const event = {
    reason: "FailedCreate",
    message,
    involvedObject: job.metadata,
    lastTimestamp: at(),
  };
  api.store.add({ kind: "Event", metadata: { name: "e" }, ...event });
  const { code, json } = await waiter.done;
  assert.deepEqual([code, json().stopped, job.spec.activeDeadlineSeconds], [3, "killed", 1]);
  assert.match(json().error.message, /cannot start\n.*serviceaccount "spark" not found/);
});

Deno.test("an old cluster and a missing right are clear refusals that leave nothing", async () => {
  await using api = await fakeApi();
  api.on("POST jobs", ({ body }, proceed) => (delete body.spec.podReplacementPolicy, proceed()), 1);
  assert.match((await api.cli(SUBMIT)).json().error.message, /no podReplacementPolicy.*1\.29/);
  assert.deepEqual(api.store.objects, []);
  api.on("POST jobs", () => refusal(403, 'cannot create resource "jobs" in API group "batch"'));
  assert.match(
    (await api.cli(SUBMIT)).json().error.message,
    /namespace setup -n default --submitter/,
  );
});

Deno.test("someone else's Job with a driver's labels is no run", async () => {
  await using api = await fakeApi();
  const job = await submitted(api);
  const pod = attempt(api, job, 0);
  endJob(api, job, "Complete");
  for (const { metadata } of [job, pod]) delete metadata.labels["spark-on-k8s.io/controlled"];
  assert.equal((await api.cli(["app", "delete", job.metadata.name])).code, 4);
  assert.deepEqual((await api.cli(["apps", "prune", ...JSON_OUTPUT])).json().items, []);
});
