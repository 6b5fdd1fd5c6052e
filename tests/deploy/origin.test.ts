import assert from "node:assert/strict";
import { type FakeApi, fakeApi } from "../support/fake-api.ts";
import { attempt, fire, ofKind } from "../support/fake-jobs.ts";
import { folder, jobData } from "../support/files.ts";
import { commit, git, initRepository } from "../support/git.ts";

const ALWAYS = jobData({ restart: "always" });

async function deploy(api: FakeApi, file: string) {
  const { json, stderr } = await api.cli(["job", "deploy", file, "--output=json"]);
  assert.equal(json().error, null, stderr);
  const [{ origin }] = (await api.cli(["job", "list", "--output=json"])).json().items;
  return { ...json(), origin };
}

Deno.test("a deploy notes where a job came from, and a new commit alone changes nothing", async () => {
  await using api = await fakeApi();
  using repo = folder({ "jobs/etl.yaml": ALWAYS });
  initRepository(repo.path);
  git(repo.path, "remote", "add", "origin", "git@example.com:acme/data.git");
  const first = git(repo.path, "rev-parse", "HEAD");
  const { origin } = await deploy(api, repo.at("jobs/etl.yaml"));
  assert.deepEqual(
    [origin.repository, origin.path, origin.commit, origin.dirty],
    ["example.com/acme/data", "jobs/etl.yaml", first, false],
  );
  assert.match(
    (await api.cli(["job", "list"])).stdout,
    new RegExp(`example.com/acme/data jobs/etl.yaml at ${first.slice(0, 7)}, \\d+s ago`),
  );
  attempt(api, fire(api, ofKind(api, "CronJob")[0]));

  repo.write("README", "");
  commit(repo.path);
  const writes = api.store.history.length;
  const again = await deploy(api, repo.at("jobs/etl.yaml"));
  assert.deepEqual([again.action, again.origin], ["unchanged", origin]);
  assert.equal(api.store.history.length, writes);

  git(repo.path, "mv", "jobs/etl.yaml", "moved.yaml");
  const moved = await deploy(api, repo.at("moved.yaml"));
  assert.deepEqual(
    [
      moved.action,
      moved.replaced_runs,
      moved.origin.version,
      moved.origin.path,
      moved.origin.dirty,
    ],
    ["unchanged", [], origin.version, "moved.yaml", true],
  );
  commit(repo.path);
  assert.equal((await deploy(api, repo.at("moved.yaml"))).origin.dirty, false);
  assert.deepEqual([api.pods().length, ofKind(api, "Job").length], [1, 1]);
});

Deno.test("a repository has one identity by any address, and no token is stored", async () => {
  await using api = await fakeApi();
  using repo = folder({ "etl.yaml": ALWAYS });
  initRepository(repo.path);
  git(repo.path, "remote", "add", "upstream", "unset");
  const addresses = {
    "github.com/acme/data": [
      "git@github.com:Acme/data.git",
      "https://x-access-token:hunter2@GitHub.com/acme/data/",
      "ssh://git@ssh.github.com:443/acme/data.git",
      "https://me@example.com:hunter2@github.com/acme/data.git?token=hunter2",
    ],
    "dev.azure.com/acme/lake/data": [
      "git@ssh.dev.azure.com:v3/acme/lake/data",
      "https://hunter2@dev.azure.com/acme/lake/_git/data",
      "https://acme.visualstudio.com/DefaultCollection/lake/_git/data",
    ],
    "git.example/lake/data": [
      "ssh://git@git.example:7999/lake/data.git",
      "https://git.example/scm/lake/data.git",
    ],
    "/srv/git/data": ["/srv/git/data.git", "file:///srv/git/data/.git"],
    null: ["https://me:12/hunter2@github.com/acme/data", "helper::hunter2"],
  };
  for (const [identity, all] of Object.entries(addresses)) {
    for (const address of all) {
      git(repo.path, "remote", "set-url", "upstream", address);
      repo.write(
        "etl.yaml",
        jobData({ schedule: "@daily", app_arguments: [all.indexOf(address)] }),
      );
      const { origin } = await deploy(api, repo.at("etl.yaml"));
      assert.equal(String(origin.repository), identity, address);
    }
  }
  assert.doesNotMatch(JSON.stringify(api.store.history), /hunter2/);
});

Deno.test("every kind of checkout has an origin that is true, or none", async () => {
  await using api = await fakeApi();
  using dir = folder({ "main/etl.yaml": ALWAYS });
  async function originIn(name: string) {
    await api.cli(["job", "undeploy", "etl"]);
    const { repository, path, commit } = (await deploy(api, dir.at(`${name}/etl.yaml`))).origin;
    return [repository, path, commit];
  }
  assert.deepEqual(await originIn("main"), [null, null, null]);
  git(dir.at("main"), "init");
  assert.deepEqual(await originIn("main"), [null, "etl.yaml", null]);
  commit(dir.at("main"));
  const first = git(dir.at("main"), "rev-parse", "HEAD");
  dir.write("main/README", "");
  commit(dir.at("main"));
  const head = git(dir.at("main"), "rev-parse", "HEAD");
  const main = Deno.realPathSync(dir.at("main"));
  const local = `${main}@${first.slice(0, 12)}`;
  assert.deepEqual(await originIn("main"), [local, "etl.yaml", head]);
  git(main, "worktree", "add", "--detach", "../detached", first);
  assert.deepEqual(await originIn("detached"), [local, "etl.yaml", first]);
  git(dir.path, "clone", "--depth=1", `file://${main}`, "shallow");
  assert.deepEqual(await originIn("shallow"), [main, "etl.yaml", head]);
  git(dir.at("shallow"), "remote", "remove", "origin");
  assert.deepEqual(await originIn("shallow"), [null, "etl.yaml", head]);
});
