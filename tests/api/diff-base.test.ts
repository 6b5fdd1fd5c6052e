import assert from "node:assert/strict";
import { diffJobs } from "../../mod.ts";
import { cli } from "../support/cli.ts";
import { folder, jobData } from "../support/files.ts";
import { commit, git, initRepository } from "../support/git.ts";

function repository(files: Parameters<typeof folder>[0]) {
  const dir = folder(files);
  initRepository(dir.path);
  const diff = (...paths: string[]) =>
    diffJobs(paths.length > 0 ? paths.map(dir.at) : [dir.path], { base: "main" });
  const summary = (...paths: string[]) =>
    diff(...paths).jobs.map(({ name, profile, change }) =>
      `${name} ${profile ?? "base"} ${change}`
    );
  return { ...dir, diff, summary };
}

const defaults = (memory: number) => ({
  apiVersion: "spark-on-k8s/v1",
  kind: "SparkDefaults",
  spec: { executor_resources: { memory } },
});
const PROJECT = {
  "defaults.yaml": defaults(1024),
  "pod.yaml": { spec: { priorityClassName: "low" } },
  "src/acme/a.py": "a = 1\n",
  "query.sql": "SELECT 1",
  "jobs/etl.yaml": jobData(
    { driver_pod_template: "../pod.yaml", files: ["../src/acme"] },
    { extends: "../defaults.yaml" },
  ),
  "jobs/sql.yaml": jobData({ app_path: undefined, sql_file: "../query.sql" }, {}, "sql"),
};

Deno.test("a diff with a commit sees a change in every kind of file that a job reads", () => {
  using repo = repository(PROJECT);
  assert.deepEqual(repo.summary(), []);
  for (
    const [file, content, job, shown] of [
      ["defaults.yaml", defaults(2048), "etl", /"from":"1024m","to":"2048m"/],
      ["pod.yaml", { spec: { priorityClassName: "high" } }, "etl", /"from":"low","to":"high"/],
      ["src/acme/a.py", "a = 2\n", "etl", /ConfigMap files/],
      ["src/acme/new.py", "", "etl", /ConfigMap files/],
      ["query.sql", "SELECT 2", "sql", /ConfigMap files/],
    ] as const
  ) {
    repo.write(file, content);
    assert.deepEqual(repo.summary("jobs"), [`${job} base changed`], file);
    assert.match(JSON.stringify(repo.diff(`jobs/${job}.yaml`).jobs), shown);
    commit(repo.path);
    assert.deepEqual(repo.summary(), []);
  }
  Deno.removeSync(repo.at("src/acme/a.py"));
  assert.deepEqual(repo.summary(), ["etl base changed"]);
});

Deno.test("a diff with a commit knows a job by its name, and compares every profile", () => {
  const profiles = (image: string) => ({ profiles: { production: { spec: { image } } } });
  using repo = repository({
    "a.yaml": jobData({}, {}, "moved"),
    "b.yaml": jobData({}, {}, "old-name"),
    "c.yaml": jobData({}, profiles("spark:1"), "profiled"),
    "d.yaml": jobData({ namespce: "x" }, {}, "mended"),
    "e.yaml": "kind: SparkJob\nspec: [",
    "gone/f.yaml": jobData({}, {}, "deleted"),
    "g.yaml": jobData({ app_arguments: ["${params.day}"] }, { params: { day: { type: "date" } } }),
  });
  Deno.renameSync(repo.at("a.yaml"), repo.at("z.yaml"));
  repo.write("b.yaml", jobData({}, {}, "new-name"));
  repo.write("c.yaml", jobData({}, profiles("spark:2"), "profiled"));
  repo.write("d.yaml", jobData({}, {}, "mended"));
  repo.write("e.yaml", jobData({}, {}, "parsed"));
  Deno.removeSync(repo.at("gone"), { recursive: true });
  assert.deepEqual(repo.summary(), [
    "new-name base added",
    "profiled production changed",
    "mended base repaired",
    "parsed base repaired",
    "old-name base removed",
    "deleted base removed",
  ]);
  assert.deepEqual(repo.summary("gone"), ["deleted base removed"]);
  assert.deepEqual(repo.summary("z.yaml"), ["moved base added"]);
  assert.throws(() => repo.diff("typo.yaml"), /typo\.yaml: holds no job, today or in that commit/);
  repo.write("d.yaml", jobData({ namespce: "x" }));
  assert.throws(() => repo.diff(), /d\.yaml:1:\d+: spec\.namespce: unknown setting/);
});

Deno.test("the old side has its own links, submodules and line ends", () => {
  using shared = repository({ "defaults.yaml": defaults(1024) });
  using repo = repository({
    ".gitattributes": "*.py eol=crlf\n",
    "main.py": "a = 1\r\n",
    "pods/low.yaml": { spec: { priorityClassName: "low" } },
    "pods/high.yaml": { spec: { priorityClassName: "high" } },
    "etl.yaml": jobData(
      { driver_pod_template: "pod.yaml", files: ["main.py"] },
      { extends: "shared/defaults.yaml" },
    ),
  });
  Deno.symlinkSync("pods/low.yaml", repo.at("pod.yaml"));
  git(repo.path, "submodule", "add", shared.path, "shared");
  commit(repo.path);
  Deno.utimeSync(repo.at("main.py"), 1, 1);
  assert.deepEqual(repo.summary(), []);

  Deno.removeSync(repo.at("pod.yaml"));
  Deno.symlinkSync("pods/high.yaml", repo.at("pod.yaml"));
  repo.write("shared/defaults.yaml", defaults(2048));
  commit(repo.at("shared"));
  const changes = JSON.stringify(repo.diff().jobs);
  assert.match(changes, /"from":"low","to":"high"/);
  assert.match(changes, /"from":"1024m","to":"2048m"/);
});

Deno.test("job diff --base names the files that git cannot compare, and a commit that it lacks", async () => {
  using repo = repository({
    ".gitignore": "target\n",
    "target/rates.csv": "1",
    "target/other.yaml": "a: 1",
    "etl.yaml": jobData({ files: ["target/rates.csv"] }),
  });
  const same = await cli(["job", "diff", "--base", "main", "--exit-code", repo.path]);
  assert.deepEqual([same.code, same.stdout], [0, "No differences in the files in git.\n"]);
  assert.match(same.stderr, /^.*target\/rates\.csv: warning: is not in git.*\n$/);

  repo.write("etl.yaml", jobData({ image: "spark:2" }));
  const changed = await cli(["job", "diff", "--base", "main", "--exit-code", repo.path]);
  assert.equal(changed.code, 1);
  assert.match(
    changed.stdout,
    /^etl \(.*etl\.yaml; base\): changed\n[^]*"example\/spark:1" -> "spark:2"/,
  );

  for (const base of ["mian", "--output=x", ""]) {
    const { code, stderr } = await cli(["job", "diff", `--base=${base}`, repo.path]);
    assert.notEqual(code, 0);
    assert.match(stderr, /git has no commit|--base/);
  }
  using plain = folder({ "etl.yaml": jobData() });
  const outside = await cli(["job", "diff", "--base", "main", plain.path]);
  assert.match(outside.stderr, /git says: not a git repository/);
});

Deno.test("a job from a pipe is compared only if it names no other file", async () => {
  using dir = folder(PROJECT);
  const diff = (job: object, ...args: string[]) =>
    cli(["job", "diff", "-", ...args], { stdin: JSON.stringify(job) });
  for (
    const job of [
      jobData({}, { extends: dir.at("defaults.yaml") }),
      jobData({ driver_pod_template: dir.at("pod.yaml") }),
      jobData({ files: [dir.at("src/acme")] }),
      jobData({ app_path: undefined, sql_file: dir.at("query.sql") }),
    ]
  ) {
    const { code, stdout, stderr } = await diff(job, dir.write("today.yaml", job));
    assert.deepEqual([code, stdout], [1, ""]);
    assert.match(stderr, /a change to them would be missed.*job diff --base main/);
    assert.equal((await diff({ ...job, profiles: { other: {} } }, "--to", "other")).code, 0);
  }
  assert.equal(
    (await diff(jobData(), dir.write("today.yaml", jobData()))).stdout,
    "No differences.\n",
  );
});
