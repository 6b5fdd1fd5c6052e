import assert from "node:assert/strict";
import { marked } from "marked";
import { diffJobs } from "../../mod.ts";
import { cli } from "../support/cli.ts";
import { fakeApi } from "../support/fake-api.ts";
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

Deno.test("the old side is git's, even for a file that git was told not to watch", () => {
  using shared = repository({ "README": "" });
  using repo = repository(PROJECT);
  git(repo.path, "submodule", "add", shared.path, "unused");
  commit(repo.path);
  git(repo.path, "submodule", "deinit", "unused");
  git(repo.path, "update-index", "--assume-unchanged", "defaults.yaml");
  repo.write("defaults.yaml", defaults(2048));
  assert.deepEqual(repo.summary(), ["etl base changed"]);
});

const sized = (name: string, executors: number | null, rest: object = {}, spec: object = {}) =>
  jobData(
    {
      driver_resources: { cpu: 1, memory: 1000, memory_overhead: 500 },
      executor_resources: { cpu: 2, memory: 2000, memory_overhead: 1000 },
      ...executors ? { executor_instances: { initial: executors } } : {
        spark_conf: {
          "spark.dynamicAllocation.enabled": true,
          "spark.dynamicAllocation.shuffleTracking.enabled": true,
        },
      },
      ...spec,
    },
    rest,
    name,
  );

Deno.test("a diff gives the change in cores and memory by job, and in total by profile", async () => {
  const large = (initial: number) => ({
    profiles: { large: { spec: { executor_instances: { initial } } } },
  });
  using repo = repository({
    "a.yaml": sized("grown", 1, large(10)),
    "b.yaml": sized("gone", 2),
    "c.yaml": sized("same", 1, large(5)),
  });
  repo.write("a.yaml", sized("grown", 3, large(20)));
  repo.write("b.yaml", sized("new", 1));
  const { stdout } = await cli(["job", "diff", "--base=main", repo.path]);
  assert.deepEqual(
    stdout.trimEnd().split("\n").slice(-8).map((line) => line.replace(/  +/g, "|")),
    [
      "1 job changed, 1 job added, 1 job removed. The most that one run of each job could request:",
      "JOB|PROFILE|CHANGE|CORES|MEMORY (MiB)",
      "grown|base|changed|3 -> 7 (+4)|4,500 -> 10,500 (+6,000)",
      "grown|large|changed|21 -> 41 (+20)|31,500 -> 61,500 (+30,000)",
      "new|base|added|0 -> 3 (+3)|0 -> 4,500 (+4,500)",
      "gone|base|removed|5 -> 0 (-5)|7,500 -> 0 (-7,500)",
      "All jobs|base|11 -> 13 (+2)|16,500 -> 19,500 (+3,000)",
      "All jobs|large|32 -> 52 (+20)|48,000 -> 78,000 (+30,000)",
    ],
  );

  // A job with no upper bound makes the sums unknown, but not their difference.
  repo.write("d.yaml", sized("unbounded", null));
  commit(repo.path);
  repo.write("b.yaml", sized("new", 2));
  repo.write("d.yaml", sized("unbounded", null, {}, { app_arguments: ["x"] }));
  const [{ to, change }] = repo.diff().totals;
  assert.deepEqual([to.cpu_cores, change], [null, { cpu_cores: 2, memory_mib: 3000 }]);
});

Deno.test("a diff for review shows arguments and variables, and no credential", async () => {
  const job = (mark: string, option: string) =>
    jobData({
      schedule: "@daily",
      app_arguments: [`--day=${mark}`, option, `HIDDEN${mark}-1`, `jdbc://u:HIDDEN${mark}-2@db`],
      spark_conf: {
        "spark.executorEnv.REGION": `region-${mark}`,
        "spark.executorEnv.DB_PASSWORD": `HIDDEN${mark}-3`,
        "spark.kubernetes.driverEnv.MODE": `mode-${mark}`,
      },
      driver_pod_template: {
        spec: {
          containers: [{
            name: "driver",
            env: [{ name: "API_TOKEN", value: `HIDDEN${mark}-4` }, {
              name: "X",
              value: `x HIDDEN${mark}-3`,
            }],
          }],
          initContainers: [{
            name: "fetch",
            image: "fetch",
            command: ["fetch", `from-${mark}`, "--token", `HIDDEN${mark}-5`],
          }],
        },
      },
    });
  await using api = await fakeApi();
  using repo = repository({ "etl.yaml": job("old", "--plain") });
  await api.cli(["job", "deploy", repo.path]);
  repo.write("etl.yaml", job("new", "--password"));
  for (
    const command of [
      ...["text", "json", "markdown"].map((format) => ["diff", "--base=main", "-o", format]),
      ["deploy", "--dry-run=server"],
      ["deploy", "--output=json"],
    ]
  ) {
    const { stdout, stderr } = await api.cli(["job", ...command, repo.path]);
    assert.doesNotMatch(stdout + stderr, /HIDDEN/);
    for (const shown of ["--day=", "region-", "mode-", "from-"]) {
      assert.match(stdout, new RegExp(`${shown}old[^]*${shown}new`), stderr);
    }
  }
});

Deno.test("a comment for a pull request keeps users' text as text, and fits GitHub's limit", async () => {
  const attack = "``` ` | \\| @team <img src=x> [a](http://b) www.c.com **d**";
  const job = (name: string, word: string) =>
    jobData({ app_arguments: [`${word}\n${attack}`] }, {}, name);
  using repo = repository({
    "a.yaml": job("a", "old"),
    [`${attack.replace(/\//g, "")}.yaml`]: "kind: SparkJob\n[",
  });
  const comment = async () =>
    (await cli(["job", "diff", "--base=main", "--output=markdown", repo.path])).stdout;
  git(repo.path, "rm", "*team*");
  repo.write("a.yaml", job("a", "new"));
  const page = await marked.parse(await comment());
  assert.deepEqual(
    [...new Set(page.match(/(?<=<)\w+/g))].sort(),
    ["code", "h3", "p", "pre", "strong", "table", "tbody", "td", "th", "thead", "tr"],
  );
  assert.equal(page.match(/@team/g)?.length, 3);
  assert.doesNotMatch(page.replace(/<code[^]*?<\/code>/g, ""), /team|www/);

  const writeAll = (word: string) => {
    for (let n = 0; n < 250; n++) {
      repo.write(`${n}.yaml`, job(`${"long".repeat(14)}-${n}`, `${word}${n}${"é".repeat(400)}`));
    }
  };
  writeAll("old");
  commit(repo.path);
  writeAll("new");
  const long = await comment();
  assert(new TextEncoder().encode(long).length < 65_536);
  assert.match(
    long,
    /^250 jobs changed\.[^]*\| All jobs \|[^]*```\n\n\n_\d+ more sections did not fit\._$/m,
  );
});

Deno.test("a diff with a commit sees a change in what is built into a job's image", async () => {
  const build = { repository: "registry.example/jobs" };
  const large = (line: string) => `${line}\r\n`.repeat(400_000);
  const lock = (version: string) =>
    `version = 1
[[package]]
name = "etl"
source = { virtual = "." }
dependencies = [{ name = "six" }]
metadata = { requires-dist = [{ name = "six" }] }
[[package]]
name = "six"
version = "${version}"
source = { registry = "https://pypi.org/simple" }
wheels = [{ hash = "sha256:${"0".repeat(64)}" }]
`;
  using repo = repository({
    ".gitattributes": "*.csv eol=crlf\n",
    "rates.csv": large("1,2"),
    "main.py": "a = 1\n",
    "requirements.txt": "six==1.16.0\n",
    "etl.yaml": jobData({
      build,
      files: ["main.py", "rates.csv"],
      requirements: "requirements.txt",
    }),
    "pyproject.toml": '[project]\nname = "etl"\ndependencies = ["six"]\n',
    "uv.lock": lock("1.16.0"),
    "locked.yaml": jobData({ build, requirements: "pyproject.toml" }, {}, "locked"),
  });
  assert.deepEqual(repo.summary(), []);
  for (
    const [file, text, job] of [
      ["main.py", "a = 2\n", "etl"],
      ["rates.csv", large("3,4"), "etl"],
      ["requirements.txt", "six==1.17.0\n", "etl"],
      ["uv.lock", lock("1.17.0"), "locked"],
    ]
  ) {
    repo.write(file, text);
    const found = repo.diff().jobs.map((
      { name, changes },
    ) => [name, changes.some(({ object }) => object === "image")]);
    assert.deepEqual(found, [[job, true]], file);
    commit(repo.path);
  }
  repo.write("etl.yaml", {
    ...JSON.parse(Deno.readTextFileSync(repo.at("etl.yaml"))),
    profiles: { a: {} },
  });
  const { stdout } = await cli(["job", "diff", "--base=main", repo.path]);
  assert.match(stdout, /^1 job added in a profile\./m);
});

Deno.test("a diff shows each edit once, in the words of the job file", async () => {
  const job = (from_schedule: string, word: string, spec: object) =>
    jobData({
      schedule: "@daily",
      env: { MODE: word },
      env_from_secrets: { DB: { name: "db", key: word } },
      spark_conf: { "spark.kubernetes.driverEnv.OWN": word, "spark.executorEnv.OWN": `${word}2` },
      ...spec,
    }, { params: { day: { type: "date", from_schedule }, region: { default: word } } });
  using repo = repository({
    "a.csv": "1",
    "etl.yaml": job("-1d", "old", { files: ["a.csv"] }),
  });
  repo.write("a.csv", "2");
  repo.write("etl.yaml", job("-1mo6h", "new", { files: ["a.csv"], env: { MODE: "new", A: "b" } }));
  const diff = async (...flags: string[]) =>
    (await cli(["job", "diff", "--base=main", repo.path, ...flags])).stdout;
  assert.deepEqual((await diff()).match(/(?<=^ {4})[-+~] .*/gm)?.sort(), [
    '+ env.A: "b"',
    '~ binaryData["a.csv"]: the file changed',
    '~ conf["spark.executorEnv.OWN"]: "old2" -> "new2"',
    '~ env.MODE: "old" -> "new"',
    '~ env_from_secrets.DB: "db:old" -> "db:new"',
    '~ params.day: "{ type: date, from_schedule: -1d }" -> "{ type: date, from_schedule: -1mo6h }"',
    '~ params.region: "old" -> "new"',
    '~ spec.containers.driver.env.OWN.value: "old" -> "new"',
  ]);
  const comment = await diff("--output=markdown");
  assert.match(comment, /^\+ CronJob env\.MODE: "new"$[^]*^! .*a\.csv"\]: the file changed$/m);
  assert.doesNotMatch(comment, /hidden|annotations|start\.sh/);
  assert.match(await diff("--output=json"), /scheduled-params[^]*executorEnv\.MODE[^]*start\.sh/);
});
