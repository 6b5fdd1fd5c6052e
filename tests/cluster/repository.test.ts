import assert from "node:assert/strict";
import { load } from "js-yaml";
import { logIn } from "../support/accounts.ts";
import { cli } from "../support/cli.ts";
import {
  cluster,
  clusterTest,
  createNamespace,
  type Json,
  SMALL_PODS,
} from "../support/cluster.ts";
import { filesBelow, folder } from "../support/files.ts";
import { commit, git, initRepository } from "../support/git.ts";
import { MAIN } from "../support/process.ts";
import { teamRepository } from "../support/team-repository.ts";

clusterTest("a prune leaves exactly a repository's 60 jobs, and those of another", async () => {
  await using ns = await createNamespace();
  using dir = folder();
  const spec = { image: cluster.image, namespace: ns.name };
  const ours = teamRepository(dir.at("ours"), "ours", 60, spec);
  const theirs = teamRepository(dir.at("theirs"), "theirs", 3, spec);
  const deploy = (...args: string[]) =>
    cli(["job", "deploy", ...args, "--kubeconfig", cluster.kubeconfig, "--output=json"]);
  const versions = async (): Promise<Record<string, string>> =>
    Object.fromEntries(
      (await ns.list("cronjobs")).map(({ metadata }) => [metadata.name, metadata.resourceVersion]),
    );
  for (const { jobs } of [ours, theirs]) assert.equal((await deploy(jobs)).code, 0);
  const before = await versions();

  ours.change();
  commit(dir.at("ours"));
  const diff = (await cli(["job", "diff", dir.at("ours"), "--base=HEAD^", "--output=json"])).json();
  const base = diff.jobs.filter(({ profile }: Json) => profile === null);
  const named = (kind: string) =>
    base.flatMap(({ name, change }: Json) => change === kind ? name : []);
  assert.deepEqual(
    [named("added"), named("removed"), named("changed").sort()],
    [["ours-renamed"], ["ours-0", "ours-1"], ours.names.slice(2).sort()],
  );
  // Each pod has one core and 512 MiB of overhead. 59 jobs grow, and one of 1,536 MiB pods goes.
  assert.deepEqual(
    diff.totals.map(({ profile, change }: Json) => [profile, change.cpu_cores, change.memory_mib]),
    [[null, 2], ["staging", 2], ["production", 10]].map((
      [profile, executors]: Json,
    ) => [profile, -1 - executors, 59 * executors * 1024 - (1 + executors) * 1536]),
  );

  const refused = await deploy(ours.jobs);
  assert.deepEqual([refused.code, await versions()], [1, before]);
  assert.match(refused.stderr, /Job ours-0 .*\n.*Job ours-1 .*--prune/);
  const pruned = await deploy(ours.jobs, "--prune");
  assert.equal(pruned.code, 0, pruned.stderr);
  const after = await versions();
  const expected = ["ours-renamed", ...ours.names.slice(2), ...theirs.names].sort();
  assert.deepEqual(Object.keys(after).sort(), expected);
  for (const name of theirs.names) assert.equal(after[name], before[name]);
  const owners = (await ns.list("configmaps", "spark-app-name"))
    .map(({ metadata }) => metadata.labels["spark-app-name"]);
  assert.deepEqual([...new Set(owners)].sort(), expected);

  git(dir.at("ours"), "commit", "--allow-empty", "--message", "Nothing");
  const { results } = (await deploy(ours.jobs)).json();
  assert.deepEqual(results.map((it: Json) => it.action), Array(59).fill("unchanged"));
  assert.deepEqual(await versions(), after);
  const offered = await cli(["completions", "zsh", "--", "job", "undeploy", ...ns.flags, "the"]);
  assert.equal(offered.stdout, theirs.names.map((name) => `${name}\n`).join(""));
});

const EXAMPLE = "examples/daily/";

/** Runs the shell steps of one job of the workflow for an event, as GitHub's runner does. */
async function runWorkflow(
  cwd: string,
  job: string,
  event: string,
  values: Record<string, string>,
) {
  using temp = folder({
    "env": "",
    "path": "",
    "summary": "",
    // Stands for GitHub, and prints the comment.
    "bin/gh": '#!/bin/sh\ntest "$1 $2 $4" = "pr comment --body-file" && cat "$5"',
    "download": `#!/bin/sh\nexec "${Deno.execPath()}" run -A "${MAIN}" "$@"`,
  });
  Deno.chmodSync(temp.at("bin/gh"), 0o755);
  const lines = (name: string) => Deno.readTextFileSync(temp.at(name)).split("\n").filter(Boolean);
  const known: Json = { ...values, "vars.SPARK_ON_K8S_URL": `file://${temp.at("download")}` };
  const workflow: Json = load(Deno.readTextFileSync(`${cwd}/.github/workflows/jobs.yml`));
  let output = "";
  for (const step of workflow.jobs[job].steps) {
    const only = /event_name == '(\w+)'/.exec(step.if)?.[1] ?? event;
    if (!step.run || only !== event) continue;
    const own = Object.entries<string>({ ...workflow.env, ...step.env })
      .map(([name, text]) => [name, known[text.replace(/\$\{\{ | \}\}/g, "")]]);
    const env = {
      ...Object.fromEntries([...own, ...lines("env").map((line) => line.split("="))]),
      PATH: [...lines("path"), temp.at("bin"), Deno.env.get("PATH")].join(":"),
      RUNNER_TEMP: temp.path,
      GITHUB_ENV: temp.at("env"),
      GITHUB_PATH: temp.at("path"),
      GITHUB_STEP_SUMMARY: temp.at("summary"),
    };
    const { success, stdout, stderr } = await new Deno.Command("bash", {
      args: ["-e", "-c", step.run],
      cwd,
      env: { KUBECONFIG: temp.at("absent"), ...env },
    }).output();
    output += [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes)).join("");
    if (!success) return { output, failedStep: step.name };
  }
  return { output };
}

clusterTest(
  "the daily example goes from a pull request to production and through a bad night",
  async () => {
    await using ns = await createNamespace({ setup: false });
    const account = await logIn(ns, "ci");
    await cli(["namespace", "setup", ...ns.flags, "--submitter", `${ns.name}:ci`]);
    const adapt = (text: string) =>
      text.replaceAll("spark-production", ns.name).replace("apache/spark:4.1.2", cluster.image)
        .replace("  retries: 2", `  spark_conf: ${JSON.stringify(SMALL_PODS)}`)
        // Due once a year, so that no run starts but the ones that this test asks for.
        .replace("30 4 * * *", "30 4 6 1 *");
    using dir = folder(
      Object.fromEntries(
        [...filesBelow(EXAMPLE)].map((
          file,
        ) => [file.replace(EXAMPLE, "remote/"), adapt(Deno.readTextFileSync(file))]),
      ),
    );
    const remote = dir.at("remote");
    const good = Deno.readTextFileSync(dir.at("remote/jobs/orders.yaml"));
    const values = {
      "secrets.KUBECONFIG_TEXT": JSON.stringify(account),
      "github.token": "unused",
      "github.event.number": "7",
    };
    function on(event: string) {
      const clone = dir.at(crypto.randomUUID());
      const isReview = event === "pull_request";
      git(dir.path, "clone", `--depth=${isReview ? 2 : 1}`, `file://${remote}`, clone);
      return runWorkflow(clone, isReview ? "review" : "production", event, values);
    }
    async function passes(event: string, expected: RegExp) {
      const { output, failedStep } = await on(event);
      assert.equal(failedStep, undefined, output);
      assert.match(output, expected);
    }
    const operate = (...args: string[]) => cli(["job", ...args, ...ns.flags]);

    dir.write("remote/jobs/orders.yaml", good.replace("name: orders", "name: sales"));
    initRepository(remote);
    await passes("push", /Job sales was created/);
    // This version renames the job, and has a fault that shows only when it runs.
    dir.write("remote/jobs/orders.yaml", good.replace("  max_runtime: 1h", "  max_runtime: 1s"));
    commit(remote);
    await passes(
      "pull_request",
      /\| `orders` \| base, `production` \| added \|.*\n\| `sales` .* removed/,
    );
    await passes("push", /Job sales was removed[^]*Job orders was created/);
    await passes("schedule", /orders .* jobs\/orders\.yaml at \w{7}, /);

    assert.equal((await operate("run", "orders", "--at", "2026-01-06", "--wait")).code, 3);
    assert.equal((await on("schedule")).failedStep, "Check");
    assert.equal((await operate("pause", "orders")).code, 0);
    dir.write("remote/jobs/orders.yaml", good);
    commit(remote);
    await passes("push", /Job orders was updated[^]*paused/);
    const again = await operate("run", "orders", "--at", "2026-01-06", "--logs");
    assert.match(again.stdout, /2026-01-05\W+1250/, again.stderr);
    assert.equal((await operate("resume", "orders")).code, 0);
    assert.equal((await operate("run", "orders", "--missed")).code, 0);
    await passes("schedule", /Succeeded/);
  },
);
