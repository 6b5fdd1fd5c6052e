import assert from "node:assert/strict";
import { load } from "js-yaml";
import { cli } from "../support/cli.ts";
import { folder, JOB_HEAD, jobData } from "../support/files.ts";

const PROFILES = {
  profiles: {
    small: { spec: { executor_instances: { initial: 1 } } },
    large: { spec: { executor_instances: { max: 50 }, spark_conf: { "spark.x.password": "b" } } },
  },
};

Deno.test("validate --all-profiles reports the base and each profile", async () => {
  const broken = {
    profiles: {
      good: {},
      bad: { spec: { namespace: "A" } },
      lost: { spec: { driver_pod_template: "gone.yaml" } },
    },
  };
  using dir = folder({ "good.yaml": jobData({}, PROFILES), "bad.yaml": jobData({}, broken) });
  const validate = (file: string, ...flags: string[]) =>
    cli(["job", "validate", dir.at(file), "--all-profiles", ...flags]);

  assert.deepEqual((await validate("good.yaml", "--output", "json")).json(), {
    schema_version: 1,
    operation: "job_validate",
    valid: true,
    profiles: [null, "small", "large"].map((profile) => ({ profile, valid: true, error: null })),
    error: null,
  });
  const bad = await validate("bad.yaml", "--output", "json");
  const { valid, profiles, error } = bad.json();
  assert.deepEqual([bad.code, valid], [1, false]);
  assert.deepEqual(profiles.map(({ error }) => error?.code), [
    undefined,
    undefined,
    "invalid_job",
    "read_error",
  ]);
  assert.deepEqual(error, profiles[2].error);
  assert.deepEqual([error.file, error.line, error.path], [
    dir.at("bad.yaml"),
    1,
    "profiles.bad.spec.namespace",
  ]);

  const overBudget = await validate("good.yaml", "--max-cpu", "10");
  assert.equal(overBudget.code, 1);
  assert.match(overBudget.stderr, /^\S+good.yaml: error: .*51 cores.* \(in profile large\)\n$/);
  assert.equal((await validate("good.yaml", "--profile", "small")).code, 2);
});

Deno.test("validate walks folders, skips other YAML and fails if it finds no job", async () => {
  using dir = folder({
    "jobs/a.yaml": jobData(),
    "jobs/deep/b.yml": jobData({}, PROFILES, "other"),
    "jobs/pod.yaml": "kind: Pod\n# for a SparkJob\n",
    "jobs/chart.yaml": "{{ if .Values.a }}: [",
    "jobs/crds.yaml": "#".repeat(2 ** 20 + 1),
    "jobs/.hidden/c.yaml": "kind: SparkJob",
    "broken/c.yaml": `${JOB_HEAD}  packages: [`,
    "broken/typo.yaml": JOB_HEAD.replace("SparkJob", "Sparkjob"),
    "none/pod.yaml": "kind: Pod",
  });
  const good = await cli(["job", "validate", dir.at("jobs"), "--all-profiles"]);
  assert.deepEqual([good.code, good.stdout], [0, "Valid: 2 files, 4 definitions\n"]);

  const mixed = await cli([
    "job",
    "validate",
    dir.at("broken"),
    dir.at("jobs/a.yaml"),
    dir.at("none"),
    "--output=json",
  ]);
  const { valid, files } = mixed.json();
  assert.deepEqual([mixed.code, valid], [1, false]);
  assert.deepEqual(files.map(({ file, valid }) => [file.slice(dir.path.length), valid]), [
    ["/broken/c.yaml", false],
    ["/broken/typo.yaml", false],
    ["/jobs/a.yaml", true],
    ["/none", false],
  ]);
  assert.match(files[3].error.message, /holds no job file/);
});

Deno.test("validate follows a link to a folder once", async () => {
  using dir = folder({
    "jobs/own/a.yaml": jobData(),
    "far/b.yaml": jobData(),
    "c.yaml": jobData(),
  });
  const links = { alias: "own", far: "../far", far2: "../far", self: ".", up: "..", knot: "knot" };
  for (const [name, to] of Object.entries(links)) Deno.symlinkSync(to, dir.at(`jobs/${name}`));
  Deno.symlinkSync("../jobs", dir.at("far/back"));
  const { files } = (await cli(["job", "validate", dir.at("jobs"), "--output=json"])).json();
  assert.deepEqual(
    files.map(({ file }) => file),
    ["own/a", "far/b"].map((name) => dir.at(`jobs/${name}.yaml`)),
  );
});

Deno.test("users' text stays text in a terminal and in a workflow annotation", async () => {
  using dir = folder({ "a,b:%.yaml": `${JOB_HEAD}  "x\\n::error::\\e[2J%0A": 1\n` });
  const github = await cli(["job", "validate", dir.path, "--output", "github"]);
  assert.equal(
    github.stdout.split("\n")[0],
    `::error file=${dir.path}/a%2Cb%3A%25.yaml,line=8,col=3::spec["x\\n::error::\\u001b[2J%250A"]: unknown setting`,
  );
  const hostile = JSON.stringify(jobData({ app_path: "a\x1b[2J\x9b\nb" }));
  for (const format of ["text", "json", "yaml"]) {
    const { stdout } = await cli(["job", "plan", "-", "--output", format], { stdin: hostile });
    assert.ok(!stdout.includes("\x1b") && !stdout.includes("\x9b"), format);
  }
});

Deno.test("the plan is a summary for people, in color only on a terminal", async () => {
  const logs = {
    name: "logs",
    image: "a",
    resources: { requests: { cpu: "100m", memory: "64Mi" } },
  };
  const stdin = JSON.stringify(jobData({
    executor_instances: { min: 1, initial: 2, max: 4 },
    executor_pod_template: { spec: { containers: [{ name: "spark" }, logs] } },
  }));
  const { stdout } = await cli(["job", "plan", "-"], { stdin });
  assert.ok(
    stdout.endsWith(`
POD                COUNT  CPU     MEMORY
driver                 1    1  1,536 MiB
executor          1 to 4  1.1  1,600 MiB  heap 1,024 + overhead 512
  spark                     1  1,536 MiB
  logs (sidecar)          0.1     64 MiB

TOTAL    EXECUTORS  CPU     MEMORY
minimum          1  2.1  3,136 MiB
initial          2  3.2  4,736 MiB
maximum          4  5.4  7,936 MiB
`),
    stdout,
  );
  assert.ok((await cli(["job", "plan", "-"], { stdin, terminal: true })).stdout.includes("\x1b["));
  assert.equal(
    (await cli(["job", "plan", "-"], { stdin, terminal: true, env: { NO_COLOR: "1" } })).stdout,
    stdout,
  );
});

Deno.test("a plan in YAML is the plan in JSON, with ambiguous text quoted", async () => {
  const stdin = JSON.stringify(jobData({ driver_labels: { a: "no", b: "0644", c: "2027-01-02" } }));
  const [yaml, json] = await Promise.all(
    ["yaml", "json"].map((format) => cli(["job", "plan", "-", "--output", format], { stdin })),
  );
  assert.deepEqual(load(yaml.stdout), json.json());
  assert.match(yaml.stdout, /a: "no"\s+b: "0644"\s+c: "2027-01-02"/);
  assert.deepEqual([json.json().operation, json.json().preview], ["job_plan", true]);
});

Deno.test("diff compares two profiles or two files", async () => {
  using dir = folder({
    "job.yaml": jobData({ spark_conf: { "spark.x.password": "a" } }, PROFILES),
    "next.yaml": jobData({ image: "example/spark:2", spark_conf: { "spark.x.password": "a" } }),
  });
  const diff = (...args: string[]) => cli(["job", "diff", dir.at("job.yaml"), ...args]);
  const profiles = await diff("--from", "small", "--to", "large");
  assert.equal(profiles.code, 0);
  assert.match(profiles.stdout, /^ {2}- conf\["spark.executor.instances"\]: "1"$/m);
  assert.match(profiles.stdout, /^Secret\n {2}~ stringData.\w+: a hidden value changed$/m);
  assert.match(profiles.stdout, /^ {2}~ total_requests.maximum.cpu_cores: 2 -> 51$/m);

  const files = await diff(dir.at("next.yaml"), "--exit-code", "--output", "json");
  assert.equal(files.code, 1);
  assert.deepEqual(files.json().changes.map(({ path, to }) => [path, to]), [
    ["spec.containers.driver.image", "example/spark:2"],
    ['conf["spark.kubernetes.container.image"]', "example/spark:2"],
  ]);
  const same = await diff(dir.at("job.yaml"), "--exit-code");
  assert.deepEqual([same.code, same.stdout], [0, "No differences.\n"]);
  assert.equal((await diff()).code, 2);
});

Deno.test("the JSON Schema accepts what validates and refuses a slip", async () => {
  const { Ajv } = await import("ajv");
  const accepts = new Ajv({ allowUnionTypes: true, strictTypes: true }).compile(
    (await cli(["job", "schema"])).json(),
  );
  for (
    const text of [
      Deno.readTextFileSync("examples/pi.yaml"),
      (await cli(["job", "init", "-"])).stdout,
    ]
  ) {
    assert.ok(accepts(load(text)), JSON.stringify(accepts.errors));
  }
  for (
    const spec of [{ imag: "a" }, { driver_resources: { cpu: 0 } }, { app_waiter: "never" }, {
      namespace: "A",
    }]
  ) {
    assert.equal(accepts(jobData(spec)), false);
    assert.equal(accepts(jobData({}, { profiles: { a: { spec } } })), false);
  }
});

Deno.test("init writes a valid starter and never overwrites", async () => {
  using dir = folder();
  const file = dir.at("9 Daily_ETL.yaml");
  assert.equal((await cli(["job", "init", file, "--image", "1.10"])).code, 0);
  const written = Deno.readTextFileSync(file);
  assert.deepEqual([load(written).metadata.name, load(written).spec.image], [
    "spark-9-daily-etl",
    "1.10",
  ]);
  assert.equal((await cli(["job", "validate", file, "--all-profiles"])).code, 0);
  assert.match((await cli(["job", "init", file])).stderr, /already exists/);
  assert.equal(Deno.readTextFileSync(file), written);
  assert.equal((await cli(["job", "init", dir.at("bad.yaml"), "--name", "Bad"])).code, 1);
  assert.equal([...Deno.readDirSync(dir.path)].length, 1);
});

Deno.test("a usage error exits 2, with a document if one was asked for", async () => {
  for (
    const [args, message] of [
      [["job", "plna"], /did you mean `spark-on-k8s job plan`/],
      [["api", "start"], /no REST API; .* `spark-on-k8s console`/],
      [["app", "list"], /did you mean `spark-on-k8s apps list`/],
      [["job", "run", "a", "--missed", "--dry-run"], /job list` shows the times/],
      [["job", "run", "a", "--dry-run=server"], /job list` shows the times/],
      [["job", "diff", ".", "main"], /pass it to --base/],
      [["job", "diff", "a.yaml", "origin/main"], /pass it to --base/],
      [["job", "plan"], /missing PATH/],
      [["job", "export", "a", "b"], /too many arguments/],
      [["job", "plan", "a", "--profil", "b"], /did you mean --profile/],
      [["job", "plan", "a", "--max-cpu", "lots"], /--max-cpu: expected a number/],
      [["job", "plan", "a", "--output", "xml"], /text\|json\|yaml/],
    ] as const
  ) {
    const { code, stdout, stderr } = await cli([...args]);
    assert.deepEqual([code, stdout], [2, ""]);
    assert.match(stderr, message);
  }
  const { operation, error } = (await cli(["job", "plan", "--output", "json"])).json();
  assert.deepEqual([operation, error.code], ["job_plan", "operation_error"]);
});

Deno.test("completion offers commands, flags and choices", async () => {
  const complete = async (...words: string[]) =>
    (await cli(["completions", "bash", "--", ...words])).stdout;
  assert.equal(await complete("job", "val"), "validate\n");
  assert.equal(await complete("job", "plan", "--pro"), "--profile\n");
  assert.equal(await complete("job", "plan", "--output", "y"), "yaml\n");
  assert.equal(await complete("job", "plan", ""), "");
  assert.equal((await cli(["completions", "csh"])).code, 2);
});

Deno.test("all of a thousand profiles are checked, unless they share a huge base", async () => {
  const many = (count: number, prefix: string, value: unknown) =>
    Object.fromEntries(Array.from({ length: count }, (_, index) => [prefix + index, value]));
  const validate = (entries: number, ...flags: string[]) => {
    const job = jobData({ spark_conf: many(entries, "spark.a.k", "v") }, {
      profiles: many(1000, "p", {}),
    });
    return cli(["job", "validate", "-", ...flags], { stdin: JSON.stringify(job) });
  };
  assert.equal((await validate(20, "--all-profiles")).code, 0);
  assert.match((await validate(20_000, "--all-profiles")).stderr, /profiles: .* limit of 16 MiB/);
  assert.equal((await validate(20_000, "--profile=p7")).code, 0);
});

Deno.test("a missing kubeconfig or context names the flag that gives one", async () => {
  using dir = folder({ config: "apiVersion: v1\nkind: Config\n" });
  const env = { HOME: dir.at("home"), KUBECONFIG: "" };
  assert.match((await cli(["apps", "list"], { env })).stderr, /was found.*pass --kubeconfig/);
  const { stderr } = await cli(["apps", "list", "--kubeconfig", dir.at("config")], { env });
  assert.match(stderr, /no current-context.*pass --context/);
});
