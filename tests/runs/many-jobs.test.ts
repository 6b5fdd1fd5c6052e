import assert from "node:assert/strict";
import type { Json } from "../support/cluster.ts";
import { exited, type FakeApi, fakeApi, soon } from "../support/fake-api.ts";
import { refusal } from "../support/fake-store.ts";
import { jobData } from "../support/files.ts";

const jobs = (api: FakeApi, ...names: string[]) =>
  names.map((name) => api.files.write(`${name}.yaml`, jobData({}, {}, name)));

Deno.test("one invalid file or a repeated name stops all, and every error is shown", async () => {
  await using api = await fakeApi();
  const broken = api.files.write("broken.yaml", jobData({ imag: "x" }, {}, "broken"));
  const twin = api.files.write("twin.yaml", jobData({}, {}, "a"));
  const { code, stderr, json } = await api.cli([
    "job",
    "submit",
    ...jobs(api, "a"),
    broken,
    twin,
    "--output",
    "json",
  ]);
  assert.deepEqual([code, api.calls], [1, []]);
  assert.match(
    stderr,
    /broken.yaml.*unknown setting.*\n.*twin.yaml.*a.yaml also names a job a /,
  );
  assert.deepEqual(json().results.map((it: Json) => it.error.code), [
    "operation_error",
    "invalid_job",
    "invalid_job",
  ]);
});

Deno.test("each job gets its result and its own log lines, and the exit code is the highest", async () => {
  await using api = await fakeApi();
  api.on(
    "POST pods",
    (call, proceed) => call.body.metadata.name.startsWith("refused") ? refusal(403) : proceed(),
  );
  const files = jobs(api, "good", "refused", "bad");
  const command = api.start(["job", "submit", ...files, "--logs", "--output", "json"]);
  await soon("two runs wait", () => command.stderr.text.match(/waiting for a node/g)?.length === 2);
  for (const pod of api.pods()) {
    const good = pod.metadata.name.startsWith("good");
    api.logs[pod.metadata.name] = `${good ? "fine" : "oops"}\nlast`;
    api.report(pod, good ? "Succeeded" : "Failed", { driver: exited(good ? 0 : 1) });
  }
  const { code, stderr, json } = await command.done;
  assert.equal(code, 3);
  assert.deepEqual(json().results.map((it: Json) => [it.file, it.status, it.error?.code]), [
    [files[0], "Succeeded", undefined],
    [files[1], null, "api_error"],
    [files[2], "Failed", "operation_error"],
  ]);
  for (const line of ["[good] fine", "[good] last", "[bad] oops"]) {
    assert(stderr.split("\n").includes(line), line);
  }
});

Deno.test("no more runs are being created at a time than --concurrency allows", async () => {
  await using api = await fakeApi();
  let most = 0;
  api.on("POST services", async (_, proceed) => {
    const gated = () => api.pods().filter(({ spec }) => spec.schedulingGates).length;
    await soon("three are under way", () => most > 0 || gated() >= 3);
    most = Math.max(most, gated());
    return proceed();
  });
  const files = jobs(api, ...Array.from({ length: 20 }, (_, n) => `job-${n}`));
  const { code, stdout } = await api.cli(["job", "submit", ...files, "--concurrency", "3"]);
  assert.deepEqual([code, most, api.pods().length], [0, 3, 20]);
  assert.equal(stdout.match(/outcome not checked/g)?.length, 20);
});

Deno.test("a signal keeps finished submissions, and creates no more", async () => {
  await using api = await fakeApi();
  api.on("POST services", ({ body }, proceed) => {
    if (body.metadata.name.startsWith("b-")) command.signal("SIGINT");
    return proceed();
  });
  const command = api.start([
    "job",
    "submit",
    ...jobs(api, "a", "b", "c"),
    "--concurrency",
    "1",
    "--output",
    "json",
  ]);
  const { code, json } = await command.done;
  assert.deepEqual([code, api.pods().length], [130, 1]);
  assert.deepEqual(json().results.map((it: Json) => [it.run !== null, it.submission_phase]), [
    [true, "resources_created"],
    [false, "driver_created"],
    [false, "preparing"],
  ]);
});

Deno.test("with --stop-on-failure, jobs run in their order, and none starts after a failure", async () => {
  await using api = await fakeApi();
  const files = jobs(api, "z-first", "second", "third");
  const command = api.start(["job", "submit", ...files, "--stop-on-failure", "--output=json"]);
  for (const exitCode of [0, 1]) {
    await soon(
      "the next run waits",
      () => command.stderr.text.match(/waiting for a node/g)?.[exitCode],
    );
    assert.equal(api.pods().length, exitCode + 1);
    api.report(api.pods()[exitCode], exitCode ? "Failed" : "Succeeded", {
      driver: exited(exitCode),
    });
  }
  const { code, json } = await command.done;
  const { results } = json();
  assert.deepEqual([code, results.map((it: Json) => it.status)], [3, [
    "Succeeded",
    "Failed",
    null,
  ]]);
  assert.match(results[2].error.message, /not submitted: an earlier job did not succeed/);

  api.on("POST pods", () => refusal(403), 1);
  assert.equal((await api.cli(["job", "submit", ...files, "--stop-on-failure"])).code, 1);
  assert.equal(
    (await api.cli(["job", "submit", ...files, "--stop-on-failure", "--no-wait"])).code,
    2,
  );
  assert.equal(api.pods().length, 2);
});
