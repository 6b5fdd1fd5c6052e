import assert from "node:assert/strict";
import { fakeApi, idOf } from "../support/fake-api.ts";
import { attempt, fire, ofKind } from "../support/fake-jobs.ts";
import { refusal } from "../support/fake-store.ts";
import { jobData } from "../support/files.ts";

async function cluster() {
  const api = await fakeApi();
  for (const [name, namespace] of [["nightly", "default"], ["hourly", "lake"]]) {
    const stdin = JSON.stringify(jobData({ schedule: "@daily", namespace }, {}, name));
    await api.cli(["job", "deploy", "-"], { stdin });
  }
  /** A word ends at each space of the line. */
  async function complete(line: string, shell = "zsh") {
    const { code, stdout, stderr } = await api.cli([
      "completions",
      shell,
      "--",
      ...line.split(" "),
    ]);
    assert.deepEqual([code, stderr], [0, ""]);
    return stdout.split("\n").filter(Boolean);
  }
  return Object.assign(api, { complete });
}

Deno.test("completion offers deployed jobs, runs and namespaces, where each can stand", async () => {
  await using api = await cluster();
  const run = idOf(await api.submit("--name", "adhoc"));
  const job = fire(api, ofKind(api, "CronJob")[0]);
  const pod = attempt(api, job);
  const items = ["default", "lake"].map((name) => ({ metadata: { name } }));
  api.on("LIST namespaces", () => ({ status: 200, body: { items } }));
  for (
    const [line, offered, shell] of [
      ["job undeploy ", ["nightly"]],
      ["job undeploy -n lake ", ["hourly"]],
      ["job undeploy --namespace='lake' h", ["hourly"]],
      ["job undeploy --namespace = lake ", ["hourly"], "bash"],
      ["app logs ad", ["adhoc", run]],
      ["app logs --follow night", ["nightly", job.metadata.name, pod.metadata.name]],
      ["app status --app-id adhoc-", [run]],
      ["apps list -n ", ["default", "lake"]],
      ["apps list --namespace=l", ["--namespace=lake"]],
      ["apps list --namespace = l", ["lake"], "bash"],
      ["apps list --namespace =", ["default", "lake"], "bash"],
    ] as const
  ) assert.deepEqual(await api.complete(line, shell), offered, line);

  const { length } = api.calls;
  for (
    const line of [
      "job undeploy nightly ",
      "app logs --container ",
      "job plan ",
      "job plan a -- -n ",
    ]
  ) {
    assert.deepEqual(await api.complete(line), [], line);
  }
  assert.equal(api.calls.length, length);
});

Deno.test("completion offers nothing, in silence, if the cluster refuses or never answers", async () => {
  await using api = await cluster();
  for (const flags of ["--context absent", "--kubeconfig /absent", "-n ../x"]) {
    assert.deepEqual(await api.complete(`job undeploy ${flags} `), []);
  }
  api.on("LIST cronjobs", () => refusal(403), 1);
  assert.deepEqual(await api.complete("job undeploy "), []);
  const late = Promise.withResolvers<void>();
  api.on("LIST cronjobs", (_, proceed) => late.promise.then(proceed), 1);
  assert.deepEqual(await api.complete("job undeploy "), []);
  late.resolve();
});
