import assert from "node:assert/strict";
import { DeployAllError, SparkOnK8S } from "../../mod.ts";
import type { Json } from "../support/cluster.ts";
import { fakeApi } from "../support/fake-api.ts";
import { ofKind } from "../support/fake-jobs.ts";
import { refusal } from "../support/fake-store.ts";
import { folder, jobData } from "../support/files.ts";
import { commit, git, initRepository } from "../support/git.ts";

const job = (name: string, spec: object = {}, rest: object = {}) =>
  jobData({ schedule: "@daily", ...spec }, rest, name);

function repository(files: Parameters<typeof folder>[0], remote = "git@example.com:acme/data") {
  const dir = folder(files);
  initRepository(dir.path);
  git(dir.path, "remote", "add", "origin", remote);
  return { ...dir, remove: (path: string) => Deno.removeSync(dir.at(path), { recursive: true }) };
}

async function cluster() {
  const api = await fakeApi();
  const place = ({ namespace, name }: Json) =>
    namespace === "default" ? name : `${namespace}/${name}`;
  async function deploy(...args: string[]) {
    const result = await api.cli(["job", "deploy", ...args, "--output=json"]);
    return { ...result, stale: result.json().stale?.map(place) };
  }
  return Object.assign(api, {
    deploy,
    jobs: () => ofKind(api, "CronJob").map(({ metadata }) => place(metadata)).sort(),
    /** Deploys with --prune, and gives the jobs that this removed. */
    async prune(...args: string[]): Promise<string[]> {
      const { code, stderr, stale } = await deploy(...args, "--prune");
      assert.equal(code, 0, stderr);
      return stale.sort();
    },
    /** Gives the message of a deploy that must fail and change nothing. */
    async refused(...args: string[]): Promise<string> {
      const writes = api.store.history.length;
      const { code, stderr } = await deploy(...args);
      assert.deepEqual([code, api.store.history.length], [1, writes], stderr);
      return stderr;
    },
  });
}

Deno.test("a folder's deploy refuses a renamed, deleted or unscheduled job until told what to do", async () => {
  await using api = await cluster();
  using repo = repository(Object.fromEntries([..."abcd"].map((it) => [`${it}.yaml`, job(it)])));
  await api.deploy(repo.path);
  repo.write("a.yaml", job("renamed"));
  repo.remove("b.yaml");
  repo.write("c.yaml", job("c", { schedule: null }));
  assert.match(
    await api.refused(repo.path),
    /Job a .* a\.yaml.*\n.*Job b .*\n.*Job c .*Nothing was changed: pass --prune .* --keep/,
  );
  await api.refused(repo.path, "--dry-run=server");
  const preview = await api.cli(["job", "deploy", repo.path, "--prune", "--dry-run=server"]);
  assert.match(preview.stdout, /^Job b would be removed \(namespace default, from b\.yaml\)$/m);
  assert.deepEqual(api.jobs(), [..."abcd"]);
  assert.equal((await api.deploy(repo.path, "--prune", "--keep")).code, 2);

  using spark = new SparkOnK8S({ config_file: api.kubeconfig });
  const error = await spark.deployAll([repo.path]).catch((error) => error);
  assert(error instanceof DeployAllError);
  assert.deepEqual(error.report.stale.map(({ name }) => name), [..."abc"]);

  assert.equal((await api.deploy(repo.path, "--keep")).code, 0);
  assert.deepEqual(api.jobs(), [..."abcd", "renamed"]);
  assert.deepEqual(await api.prune(repo.path), [..."abc"]);
  assert.deepEqual([api.jobs(), ofKind(api, "ConfigMap").length], [["d", "renamed"], 2]);
});

Deno.test("a folder's deploy writes nothing if a param fixes one job's time", async () => {
  await using api = await cluster();
  const params = { day: { type: "date", from_schedule: "-1d" } };
  using repo = repository({ "a.yaml": job("a"), "b.yaml": job("b", {}, { params }) });
  const message = await api.refused(repo.path, "--keep", "--param", "day=2026-01-01");
  assert.match(message, /comes from the schedule/);
});

Deno.test("a prune leaves the jobs of other folders, profiles and repositories, and of none", async () => {
  await using api = await cluster();
  const profiles = { night: { spec: { schedule: "@daily" } } };
  using repo = repository({
    "jobs/a.yaml": job("a", {}, { profiles }),
    "jobs/sub/below.yaml": job("below", {}, { profiles }),
    "jobs/sub/stays.yaml": job("stays", {}, { profiles }),
    "jobs/night.yaml": job("night", { schedule: null }, { profiles }),
    "jobs/.drafts/hidden.yaml": job("hidden"),
    "jobs/other.json": job("json"),
    "jobs-old/sibling.yaml": job("sibling"),
  });
  using other = repository({ "jobs/b.yaml": job("other") }, "git@example.com:acme/data2");
  using plain = folder({ "jobs/c.yaml": job("plain") });
  await api.deploy(repo.at("jobs"), "--profile=night");
  const named = ["jobs/.drafts/hidden.yaml", "jobs/other.json", "jobs-old"].map(repo.at);
  await api.deploy(...named, other.at("jobs"), plain.at("jobs"));
  await api.cli(["job", "deploy", "-"], { stdin: JSON.stringify(job("piped")) });
  assert.deepEqual(await api.prune(repo.at("jobs")), []);
  assert.equal(api.jobs().length, 10);

  repo.remove("jobs/a.yaml");
  assert.deepEqual(await api.prune(repo.at("jobs/sub")), []);
  repo.remove("jobs/sub/below.yaml");
  git(repo.path, "remote", "set-url", "origin", "https://example.com/acme/data.git");
  assert.deepEqual(await api.prune(`${repo.at("jobs")}/sub/../`), ["a", "below"]);

  assert.match(await api.refused(plain.at("jobs"), "--prune"), /cannot tell .*not a git repo/);
  assert.match((await api.deploy(plain.at("jobs"))).stderr, /warning: .*cannot tell/);
  assert.match(await api.refused(repo.at("jobs/night.yaml"), "--prune"), /Only .* a folder/);
});

Deno.test("a file that is broken, or left out of a sparse checkout, has not been deleted", async () => {
  await using api = await cluster();
  using repo = repository({ "one/a.yaml": job("a"), "two/b.yaml": job("b") });
  await api.deploy(repo.path);
  for (const broken of ["kind: SparkJob\nspec: [", job("a", { image: null })]) {
    repo.write("one/a.yaml", broken);
    for (const path of [repo.path, repo.at("one")]) {
      assert.match(await api.refused(path, "--prune"), /one\/a\.yaml/);
    }
  }
  git(repo.path, "restore", ".");
  git(repo.path, "sparse-checkout", "set", "two");
  assert.deepEqual(await api.prune(repo.path), []);
});

Deno.test("a job follows its file, and no folder takes over a job that another still has", async () => {
  await using api = await cluster();
  using repo = repository({
    "one/a.yaml": job("a"),
    "one/b.yaml": job("b"),
    "two/c.yaml": job("c"),
  });
  using other = repository({ "x.yaml": job("b", { retries: 1 }) }, "git@example.com:acme/other");
  await api.deploy(repo.path);
  repo.write("two/a.yaml", job("a"));
  assert.match(await api.refused(repo.at("two"), "--prune"), /Job a .* belongs to one\/a\.yaml/);
  repo.remove("one/a.yaml");
  assert.deepEqual([await api.prune(repo.at("two")), await api.prune(repo.at("one"))], [[], []]);
  Deno.symlinkSync("../one", repo.at("two/link"));
  assert.deepEqual(await api.prune(repo.at("two")), []);

  assert.match(await api.refused(other.path), /belongs to one\/b\.yaml in example.com\/acme\/data/);
  const { json, stderr } = await api.deploy(other.at("x.yaml"));
  assert.equal(json().action, "updated");
  assert.match(stderr, /warning: This replaces the job .* from one\/b\.yaml/);
  assert.deepEqual(await api.prune(other.path), []);
});

Deno.test("a job that moved to another namespace is stale, and one sent there by a flag is not", async () => {
  await using api = await cluster();
  const params = { env: { type: "string", default: "dev" } };
  using repo = repository({
    "jobs/a.yaml": job("a", { namespace: "old" }),
    "each/b.yaml": job("b", { namespace: "${params.env}" }, { params }),
  });
  for (const flags of [[], ["-n", "staging"], ["--set", "namespace=qa"], []]) {
    assert.deepEqual(await api.prune(repo.at("jobs"), ...flags), []);
  }
  for (const flags of [["--param=env=live"], []]) {
    assert.deepEqual(await api.prune(repo.at("each"), ...flags), []);
  }
  repo.write("jobs/a.yaml", job("a", { namespace: "new" }));
  api.on("LIST cronjobs", () => refusal(403), 1);
  const limited = await api.deploy(repo.at("jobs"), "--prune");
  assert.deepEqual([limited.stale, limited.json().searched_namespaces], [[], ["new"]]);
  assert.match(limited.stderr, /Only new could be searched/);
  assert.deepEqual(await api.prune(repo.at("jobs")), ["old/a"]);
  assert.deepEqual(api.jobs(), ["dev/b", "live/b", "new/a", "qa/a", "staging/a"]);
});

Deno.test("a folder's last job can be pruned, even once git has removed the folder", async () => {
  await using api = await cluster();
  using repo = repository({
    "one/a.yaml": job("a"),
    "two/b.yaml": job("b"),
    "three/c.yaml": job("c"),
  });
  await api.deploy(repo.path);
  repo.remove("one");
  repo.remove("two/b.yaml");
  repo.write("three/c.yaml", job("c", { schedule: null }));
  commit(repo.path);
  assert.match(await api.refused(repo.at("on"), "--prune"), /on: error: cannot be read/);
  api.on("LIST cronjobs", () => refusal(403), 1);
  assert.match(await api.refused(repo.at("two"), "--prune"), /give its namespace/);
  for (const [path, name] of [["one", "a"], ["two", "b"], ["three", "c"]]) {
    assert.match(await api.refused(repo.at(path)), new RegExp(`Job ${name} .*--prune`));
    assert.deepEqual(await api.prune(repo.at(path)), [name]);
  }
  assert.deepEqual([await api.prune(repo.at("two")), api.store.objects], [[], []]);
  assert.match(await api.refused(repo.at("two")), /holds no job file/);
  assert.match(await api.refused(repo.at("three")), /nothing to deploy/);
});

Deno.test("a renamed job goes before its successor comes, and only if the server takes that one", async () => {
  await using api = await cluster();
  const stream = (name: string) => job(name, { schedule: null, restart: "always" });
  using repo = repository({ "a.yaml": stream("old") });
  using other = repository({ "a.yaml": stream("new") }, "git@example.com:acme/other");
  await api.deploy(repo.path);
  repo.write("a.yaml", stream("new"));
  api.on("TRY cronjobs", () => refusal(403, "denied by policy"), 1);
  assert.match(await api.refused(repo.path, "--prune"), /denied by policy[^]*Nothing was changed/);
  await api.prune(repo.path);
  const order = api.store.history.filter(({ object }) => object.kind === "CronJob")
    .map(({ object }) => object.metadata.name);
  assert(order.lastIndexOf("old") < order.indexOf("new"));

  repo.write("a.yaml", stream("newer"));
  api.on("TRY cronjobs", async (_, proceed) => {
    await api.deploy(other.at("a.yaml"));
    return proceed();
  }, 1);
  assert.match((await api.deploy(repo.path, "--prune")).stderr, /deployed again meanwhile/);
  assert.deepEqual(api.jobs(), ["new"]);
});

Deno.test("a deploy that fails after its prune says what is gone, and a second one repairs it", async () => {
  await using api = await cluster();
  using repo = repository({ "a.yaml": job("old") });
  await api.deploy(repo.path);
  repo.write("a.yaml", job("new"));
  api.on("POST cronjobs", () => refusal(403, "exceeded quota"), 1);
  const { code, stderr, json } = await api.deploy(repo.path, "--prune");
  assert.deepEqual([code, json().stale[0].removed, api.jobs()], [1, true, []]);
  assert.match(stderr, /Already removed: old\. .* until you deploy again/);
  assert.deepEqual([await api.prune(repo.path), api.jobs()], [[], ["new"]]);
});

Deno.test("a prune does not start a paused job under a new name", async () => {
  await using api = await cluster();
  using repo = repository({ "a.yaml": job("old"), "b.yaml": job("b"), "c.yaml": job("c") });
  await api.deploy(repo.path);
  for (const name of ["old", "b"]) assert.equal((await api.cli(["job", "pause", name])).code, 0);
  repo.write("a.yaml", job("new"));
  for (const flags of [[], ["--dry-run=server"]]) {
    assert.match(
      await api.refused(repo.path, "--prune", ...flags),
      /Job old .* is paused, .* start new,[^]*schedule\.suspend[^]*job resume old[^]*job undeploy old/,
    );
  }
  repo.write("a.yaml", job("new", { schedule: null, restart: "always" }));
  assert.doesNotMatch(await api.refused(repo.path, "--prune"), /suspend/);
  repo.write("a.yaml", job("new", { schedule: { cron: "@daily", suspend: true } }));
  assert.deepEqual(await api.prune(repo.path), ["old"]);

  // A job that its file suspends was not paused, and a paused job can go if none comes.
  repo.write("a.yaml", job("newer"));
  assert.deepEqual(await api.prune(repo.path), ["new"]);
  repo.remove("b.yaml");
  repo.write("c.yaml", job("c", { retries: 1 }));
  assert.deepEqual(await api.prune(repo.path), ["b"]);

  repo.write("a.yaml", job("newest"));
  api.on("TRY cronjobs", async (_, proceed) => {
    await api.cli(["job", "pause", "newer"]);
    return proceed();
  }, 1);
  assert.match((await api.deploy(repo.path, "--prune")).stderr, /paused.* meanwhile/);
  assert.deepEqual(api.jobs(), ["c", "newer"]);
});

Deno.test("a slip in the name of a deployed job gets the closest name", async () => {
  await using api = await cluster();
  await api.cli(["job", "deploy", "-"], { stdin: JSON.stringify(job("revenue")) });
  for (const verb of ["pause", "resume", "run", "undeploy"]) {
    const { code, stderr } = await api.cli(["job", verb, "revenu"]);
    assert.equal(code, 4);
    assert.match(stderr, /No job "revenu" .*; did you mean "revenue"\?/);
  }
  assert.doesNotMatch((await api.cli(["job", "pause", "orders"])).stderr, /did you mean/);
  api.on("LIST cronjobs", () => refusal(403), 1);
  assert.equal((await api.cli(["job", "pause", "revenu"])).code, 4);
});
