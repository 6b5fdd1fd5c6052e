import assert from "node:assert/strict";
import { Ajv } from "ajv";
import * as fc from "fast-check";
import { JobSpec, validate } from "../../mod.ts";
import { cli } from "../support/cli.ts";
import { folder, JOB_HEAD, jobData } from "../support/files.ts";

const DEFAULTS_HEAD = "apiVersion: spark-on-k8s/v1\nkind: SparkDefaults\n";
const defaults = (rest: object) => ({
  apiVersion: "spark-on-k8s/v1",
  kind: "SparkDefaults",
  ...rest,
});

/** Values for some leaves of a job, by their paths. */
type Leaves = Record<string, unknown>;

function nest(leaves: Leaves) {
  // deno-lint-ignore no-explicit-any
  const root: any = {};
  for (const [path, value] of Object.entries(leaves)) {
    const steps = path.split("/");
    steps.slice(0, -1).reduce((parent, step) => parent[step] ??= {}, root)[steps.at(-1)!] = value;
  }
  return root;
}

Deno.test("extending equals the flattened file", () => {
  const word = fc.constantFrom("a", "b", "c", "${params.p}");
  const leavesOf = (removal: null[]) => {
    const or = (value: fc.Arbitrary<unknown>) => fc.oneof(value, ...removal.map(fc.constant));
    return fc.record({
      "spec/namespace": or(word),
      "spec/app_arguments": or(fc.array(word, { maxLength: 3 })),
      "spec/spark_conf/spark.x": or(word),
      "spec/spark_conf/spark.y": or(word),
      "spec/driver_labels/team": or(word),
      "spec/executor_resources/cpu": or(fc.integer({ min: 1, max: 4 })),
      "spec/executor_resources/memory": or(fc.constantFrom(1024, "2g")),
      "spec/driver_pod_template/spec/priorityClassName": or(word),
      "spec/driver_pod_template/spec/tolerations": or(word.map((key) => [{ key }])),
      "kubernetes/context": or(fc.constantFrom("east", "west")),
    }, { requiredKeys: [] });
  };
  const leaves = leavesOf([null]);
  const file = fc.record({
    base: leaves,
    profiles: fc.record({ one: leaves, two: leaves }, { requiredKeys: [] }),
    param: fc.constantFrom(undefined, "d", "e"),
    parents: fc.array(fc.nat(), { minLength: 1, maxLength: 3 }),
  });
  const chosen = fc.shuffledSubarray(["one", "two"] as const);
  fc.assert(
    fc.property(
      leavesOf([]),
      fc.array(file, { minLength: 1, maxLength: 5 }),
      chosen,
      (first, rest, profile) => {
        const files = [
          { base: first, profiles: { one: {}, two: {} }, param: "f", parents: [] },
          ...rest.map((each, index) => ({
            ...each,
            parents: each.parents.map((n) => n % (index + 1)),
          })),
        ];
        const order: typeof files = [];
        (function visit(each) {
          for (const parent of each.parents) visit(files[parent]);
          if (!order.includes(each)) order.push(each);
        })(files.at(-1)!);
        for (const [index, { base }] of order.entries()) {
          for (const path of Object.keys(base)) {
            const isInherited = order.slice(0, index).some((earlier) => path in earlier.base);
            if (base[path] === null && !isInherited) delete base[path];
          }
        }

        using dir = folder();
        const paths = files.map(({ base, profiles, param, parents }, index) => {
          const { spec, kubernetes } = nest(base);
          const own = {
            kubernetes,
            extends: parents.map((parent) => `../${parent}/file.yaml`),
            params: param && { p: { default: param } },
            profiles: Object.fromEntries(
              Object.entries(profiles).map(([name, each]) => [name, nest(each)]),
            ),
          };
          const isJob = index === files.length - 1 || index === 2;
          return dir.write(
            `${index}/file.yaml`,
            isJob ? jobData(spec, own) : defaults({ spec, ...own }),
          );
        });

        const all: Leaves = Object.assign(
          {},
          ...order.map(({ base }) => base),
          ...profile.flatMap((name) => order.map(({ profiles }) => profiles[name])),
        );
        const { spec, kubernetes } = nest(
          Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null)),
        );
        const params = { p: { default: order.findLast(({ param }) => param)!.param } };
        const flat = JobSpec.fromText(JSON.stringify(jobData(spec, { kubernetes, params })));

        const extended = JobSpec.fromFile(paths.at(-1)!, { profile });
        const context = (job: JobSpec) =>
          job.explain().find(({ setting }) => setting === "kubernetes.context")?.value;
        assert.deepEqual([extended.diff(flat), context(extended)], [[], context(flat)]);
      },
    ),
    { seed: 2027, numRuns: 200 },
  );
});

Deno.test("a value that is left out is an error, as it is with no parent", () => {
  using dir = folder({ "defaults.yaml": defaults({ spec: { spark_conf: { "spark.a": 1 } } }) });
  const load = (rest: string) =>
    JobSpec.fromFile(dir.write("job.yaml", `${JOB_HEAD}${rest}extends: defaults.yaml\n`));
  assert.deepEqual(load("  spark_conf:\n    spark.a:\n").toOperatorKwargs().spark_conf, {});
  assert.throws(() => load("  spark_conf:\n    spark.b:\n"), /job.yaml:9:5: .* has no value/);
  assert.throws(() => load("params:\n  day:\n"), /job.yaml:9:3: params.day: expected a mapping/);
});

Deno.test("a path starts at the file that wrote it", () => {
  using dir = folder({
    "shared/defaults.yaml": defaults({
      spec: { driver_pod_template: "pod.yaml", files: ["lib.py"] },
    }),
    "shared/pod.yaml": { spec: { priorityClassName: "shared" } },
    "shared/lib.py": "",
    "jobs/pod.yaml": { spec: { priorityClassName: "own" } },
    "jobs/a.yaml": jobData({ executor_pod_template: "pod.yaml" }, {
      extends: "../shared/defaults.yaml",
    }),
  });
  const settings = JobSpec.fromFile(dir.at("jobs/a.yaml")).toOperatorKwargs();
  assert.deepEqual([settings.driver_pod_template, settings.executor_pod_template, settings.files], [
    { spec: { priorityClassName: "shared" } },
    { spec: { priorityClassName: "own" } },
    [dir.at("shared/lib.py")],
  ]);
});

Deno.test("an error points into the file that has it, and is shown once", async () => {
  using dir = folder({
    "defaults.yaml": `${DEFAULTS_HEAD}spec:\n  namespce: a\nprofile: {}\n`,
    "a.yaml": `${JOB_HEAD}extends: defaults.yaml\n`,
    "b.yaml": `${JOB_HEAD.replace(/ {2}image.*\n/, "")}extends: defaults.yaml\n`,
  });
  const { stdout, stderr } = await cli(["job", "validate", dir.path]);
  const places = stderr.replaceAll(`${dir.path}/`, "").match(/^\S+ error: [\w.]+/gm);
  assert.deepEqual(places, [
    "defaults.yaml:4:3: error: spec.namespce",
    "defaults.yaml:5:1: error: profile",
    "b.yaml:5:1: error: spec.image",
  ]);
  assert.equal(stdout, "Invalid: 3 of 3 files\n");
});

Deno.test("a bad parent gets one message at its place", () => {
  const chain = Array.from({ length: 11 }, (_, level) => [
    `${level}.yaml`,
    defaults(level > 0 ? { extends: `${level - 1}.yaml` } : {}),
  ]);
  using dir = folder({
    ...Object.fromEntries(chain),
    "a.yaml": `${DEFAULTS_HEAD}extends: b.yaml\n`,
    "b.yaml": `${DEFAULTS_HEAD}extends: link/a.yaml\n`,
    "pod.yaml": "kind: Pod\n",
    "broken.yaml": "a: 1\na: 2\n",
  });
  Deno.symlinkSync(dir.path, dir.at("link"));
  const errorOf = (parents: string, ...before: string[]) => {
    const job = dir.write("job.yaml", `${JOB_HEAD}extends: ${parents}\n`);
    const { error } = validate([...before.map(dir.at), job]).files.at(-1)!;
    assert.ok(!error || error.problems.length === 1);
    return error?.message.replaceAll(`${dir.path}/`, "") ?? "";
  };
  assert.equal(errorOf("9.yaml"), "");
  assert.match(errorOf("10.yaml"), /limit of 10 levels/);
  assert.match(errorOf("10.yaml", "10.yaml"), /limit of 10 levels/);
  assert.equal(
    errorOf("a.yaml"),
    "b.yaml:3:1: extends: is a cycle: a.yaml extends b.yaml extends link/a.yaml",
  );
  assert.match(errorOf("job.yaml"), /^job.yaml:8:1: extends: is a cycle/);
  assert.match(
    errorOf("[0.yaml, no.yaml]"),
    /^job.yaml:8:19: extends\[1\]: no.yaml cannot be read/,
  );
  assert.match(errorOf("."), /^job.yaml:8:1: extends: .* cannot be read/);
  assert.match(errorOf("{a: b}"), /^job.yaml:8:1: extends: expected a file's path/);
  assert.match(errorOf("https://example.com/a.yaml"), /a URL is not fetched/);
  assert.match(errorOf("pod.yaml"), /^pod.yaml:1:1: is not a job file/);
  assert.match(errorOf("broken.yaml"), /^broken.yaml:2:1: duplicate key/);
});

Deno.test("a defaults file is validated and described, but is not a job", async () => {
  const data = defaults({
    extends: [],
    params: { n: { type: "integer", default: 2 } },
    spec: {
      max_runtime: "12h",
      executor_resources: { cpu: "${params.n}", memory: "4Gi" },
      driver_pod_template: [{ spec: {} }],
    },
  });
  using dir = folder({ "defaults.yaml": data });
  assert.equal((await cli(["job", "validate", dir.path])).stdout, "Valid: 1 file, 1 definition\n");
  assert.throws(() => JobSpec.fromFile(dir.at("defaults.yaml")), /SparkDefaults is not a job/);
  const accepts = new Ajv({ allowUnionTypes: true }).compile((await cli(["job", "schema"])).json());
  assert.ok(accepts(data), JSON.stringify(accepts.errors));
  assert.equal(accepts({ ...data, kind: "SparkJob" }), false);
  assert.equal(accepts({ ...data, spec: { max_runtime: "soon" } }), false);
});

Deno.test("a plan explains who set each value, and shows no secret", async () => {
  using dir = folder({
    "defaults.yaml": `${DEFAULTS_HEAD}spec:
  executor_resources: {cpu: 2, memory: 2g}
  driver_annotations: {api-token: hunter2-a}
  spark_conf:
    spark.db.password: hunter2-b
    spark.executorEnv.A: hunter2-c
    spark.url: "jdbc:mysql://me:hunter2-d@db/x"
  driver_pod_template:
    spec: {containers: [{env: [{name: A, value: hunter2-e}], args: [hunter2-f]}]}
profiles:
  big:
    spec: {executor_resources: {cpu: 4}}
`,
    "job.yaml": `${JOB_HEAD}  app_arguments: [hunter2-g]\nextends: defaults.yaml\n`,
  });
  const words = [
    "job",
    "plan",
    dir.at("job.yaml"),
    "--explain",
    "--profile=big",
    "--conf=spark.executor.memory=3g",
  ];
  const [text, json] = [await cli(words), await cli([...words, "--output=json"])];
  assert.doesNotMatch(text.stdout + json.stdout, /hunter2/);
  assert.match(text.stdout, /^executor_resources.cpu +\S+defaults.yaml:14, profile big +4$/m);
  assert.match(
    text.stdout,
    /^spark_conf\["spark.executor.memory"\] +--conf spark.executor.memory +"3g"$/m,
  );
  assert.doesNotMatch(text.stdout, /executor_resources.memory/);
  assert.deepEqual(json.json().explain.find(({ setting }) => setting === "spec.image"), {
    setting: "spec.image",
    value: "example/spark:1",
    file: dir.at("job.yaml"),
    line: 6,
    column: 3,
    path: "spec.image",
  });
  assert.ok(!("explain" in (await cli([...words.slice(0, 3), "--output=json"])).json()));
});
