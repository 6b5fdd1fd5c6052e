import assert from "node:assert/strict";
import * as fc from "fast-check";
import { JobSpec, validate } from "../../mod.ts";
import { cli } from "../support/cli.ts";
import { folder, JOB_HEAD, jobData } from "../support/files.ts";
import { planOf, problemsOf } from "../support/plans.ts";

const PARAMS = { date: { type: "date" }, region: { default: "eu", values: ["eu", "us"] } };
const DATED = jobData({ app_arguments: ["${params.date}", "in-${params.region}"] }, {
  params: PARAMS,
});
const load = (data: object, params = {}) => JobSpec.fromText(JSON.stringify(data), { params });

Deno.test("a param takes the given value, or else its default", async () => {
  const { args } = await planOf(DATED, "--param", "date=2028-02-29");
  assert.deepEqual(args.slice(-2), ["2028-02-29", "in-eu"]);
  const job = load(DATED, { date: "2027-01-02" });
  assert.deepEqual(job.withParams({ region: "us" }).params, { date: "2027-01-02", region: "us" });
});

Deno.test("a value is never parsed again", () => {
  const data = jobData({
    app_arguments: ["${params.x}"],
    driver_pod_template: "metadata:\n  annotations:\n    note: ${params.x}\n",
    executor_pod_template: [{
      spec: { containers: [{ env: [{ name: "X", value: "${params.x}" }] }] },
    }],
  }, { params: { x: {}, y: { default: "filled" } } });
  const awkward = [
    "'; DROP TABLE t; --",
    "${params.y}",
    "$(HOME)",
    "$&",
    "a\n  b: c",
    "null",
    "007",
  ];
  fc.assert(
    fc.property(fc.oneof(fc.constantFrom(...awkward), fc.string()), (x) => {
      // deno-lint-ignore no-explicit-any
      const settings: any = load(data, { x }).toOperatorKwargs();
      assert.deepEqual(settings.app_arguments, [x]);
      assert.deepEqual(settings.driver_pod_template, { metadata: { annotations: { note: x } } });
      // The kubelet turns `$$` into `$`, and expands only what is left.
      const { value } = settings.executor_pod_template.spec.containers[0].env[0];
      assert.equal(value.replace(/\$\$|\$\(/g, (mark) => mark === "$$" ? "$" : "expanded"), x);
    }),
    { seed: 2027 },
  );
  const named = jobData({ driver_pod_template: "${params.x}" }, { params: { x: {} } });
  assert.throws(() => load(named, { x: "{spec: {hostPID: true}}" }), /cannot be read/);
});

Deno.test("an integer is a number where one is wanted, and text elsewhere", async () => {
  const n = "${params.n}";
  const { conf, container, args } = await planOf(
    jobData({
      app_arguments: [n],
      executor_instances: { initial: n },
      executor_resources: { memory: `${n}g` },
      driver_pod_template: {
        spec: {
          containers: [{
            env: [{ name: "N", value: n }],
            livenessProbe: { tcpSocket: { port: n } },
          }],
        },
      },
    }, { params: { n: { type: "integer" } } }),
    "--param=n=7",
  );
  assert.deepEqual(
    [conf["spark.executor.instances"], conf["spark.executor.memory"], args.at(-1)],
    ["7", "7168m", "7"],
  );
  assert.deepEqual([container.livenessProbe.tcpSocket.port, container.env[0].value], [7, "7"]);
});

Deno.test("Spark's variables, flags and files with no params keep their text", async () => {
  const spec = { spark_conf: { "spark.a": "${env:HOME}${spark.b}" } };
  const { conf, args } = await planOf(
    jobData(spec, { params: { x: { default: 1 } } }),
    "--",
    "${params.x}",
  );
  // Kubernetes reads $$ as $.
  assert.deepEqual([conf["spark.a"], args.at(-1)], ["$${env:HOME}$${spark.b}", "$${params.x}"]);
  assert.equal(
    (await planOf(jobData({ app_arguments: ["${params.x}"] }))).args.at(-1),
    "$${params.x}",
  );
});

Deno.test("a bad param gets one message at its place", async () => {
  const text = (params: string, spec = "") => `${JOB_HEAD}${spec}params:\n  ${params}\n`;
  const cases: [string, string[], RegExp][] = [
    [text("day: {type: date}"), ["--param=day=2027-02-30"], /^9:3 params.day: .* must be a date/],
    [text("day: {type: date}"), ["--param=dya=2027-02-03"], /^8:1 params: .* did you mean "day"/],
    [JOB_HEAD, ["--param=constructor=1"], /has no params/],
    [text("n: {type: integer}"), ["--param=n=1.5"], /^9:3 params.n: .* whole number/],
    [text("r: {values: [eu, us]}"), ["--param=r=uk"], /must be one of: eu, us/],
    [text("r: {values: [eu], default: us}"), [], /^9:21 params.r.default: must be one of/],
    [text("n: {type: integer, values: [1, x]}"), [], /params.n.values\[1\]: must be a whole/],
    [text("n: {type: int}"), [], /did you mean "integer"/],
    [text("a: {}", "  app_arguments: [x, ${params.a}]\n"), [], /^8:23 .* needs quotes/],
    [text("a: {}", "  namespace: ${params.a\n"), [], /^8:3 .* lacks its closing/],
    [text("a-b: {}"), [], /a param's name/],
    [text("r: eu"), [], /^9:3 params.r: expected a mapping/],
    [text("- r"), [], /^8:1 params: expected a mapping/],
    [
      text("day: {}", "  namespace: ${params.dy}\n"),
      [],
      /^8:3 spec.namespace: no param is named "dy"/,
    ],
    [text("a: {}", "  spark_conf:\n    spark.${params.a}: b\n"), [], /^9:5 .* but not a key/],
  ];
  for (const [source, flags, expected] of cases) {
    const problems = await problemsOf(source, ...flags);
    assert.equal(problems.length, 1, problems.join("\n"));
    assert.match(problems[0], expected);
  }
});

Deno.test("only validation takes a sample for a required param", async () => {
  const spec = {
    executor_resources: { memory: "${params.mib}" },
    app_arguments: ["${params.date}"],
  };
  using dir = folder({
    "job.yaml": jobData(spec, { params: { ...PARAMS, mib: { type: "integer" } } }),
  });
  const file = dir.at("job.yaml");
  assert.equal(validate([file], { all_profiles: true }).valid, true);
  assert.equal(validate([file], { params: { mib: 1 } }).valid, false);
  for (
    const words of [["job", "plan"], ["job", "diff", file], ["job", "export"], ["job", "submit"], [
      "doctor",
    ]]
  ) {
    const { code, stdout, stderr } = await cli([...words, file, "--param", "mib=1024"]);
    assert.equal(code, 1);
    assert.match(stdout + stderr, /params.date: is required/);
  }
});

Deno.test("other values read no file again", () => {
  const dir = folder({
    "job.yaml": { ...DATED, extends: "parent.yaml" },
    "parent.yaml": jobData({ driver_pod_template: "pod.yaml" }),
    "pod.yaml": { spec: { priorityClassName: "low" } },
  });
  const job = JobSpec.fromFile(dir.at("job.yaml"), { params: { date: "2027-01-01" } });
  dir[Symbol.dispose]();
  const [{ spec }] = job.withParams({ date: "2027-01-02" }).plan().resources;
  assert.deepEqual([spec.priorityClassName, spec.containers[0].args.at(-2)], ["low", "2027-01-02"]);
});

Deno.test("nor do they read SQL or shipped files again", () => {
  const dir = folder({
    "job.yaml": jobData({ app_path: null, sql_file: "a.sql", files: ["a.py"] }, { params: PARAMS }),
    "a.sql": "SELECT :date",
    "a.py": "",
  });
  const job = JobSpec.fromFile(dir.at("job.yaml"), { params: { date: "2027-01-01" } });
  dir[Symbol.dispose]();
  assert.equal(job.withParams({ date: "2027-01-02" }).toOperatorKwargs().sql, "SELECT :date");
});

Deno.test("of several files, those that declare a param take it", async () => {
  using dir = folder({ "a.yaml": DATED, "b.yaml": jobData({}, {}, "other") });
  for (const command of ["validate", "plan"]) {
    const run = (...flags: string[]) =>
      cli(["job", command, dir.path, "--param=date=2027-01-02", ...flags]);
    assert.equal((await run()).code, 0);
    assert.match((await run("--param=regoin=us")).stderr, /a.yaml.*did you mean "region"/);
  }
});

Deno.test("a placeholder in a template file gets a warning", () => {
  using dir = folder({
    "job.yaml": jobData({ driver_pod_template: "${params.region}.yaml" }, { params: PARAMS }),
    "eu.yaml": "metadata:\n  annotations:\n    day: ${params.date}\n",
  });
  const [{ file, line, message }] = validate([dir.at("job.yaml")]).files[0].profiles[0].warnings;
  assert.deepEqual([file, line], [dir.at("eu.yaml"), 3]);
  assert.match(message, /takes no params/);
});

Deno.test("a slip in a placeholder does not reach the run as text", async () => {
  const job = (spec: object) => jobData(spec, { params: { date: { default: "x" } } });
  for (
    const slip of [
      "param.date",
      "parameters.date",
      "Params.date",
      " params.date ",
      "{ params.date }",
    ]
  ) {
    const text = `a\${${slip}}`;
    for (
      const spec of [
        { app_arguments: [text] },
        { spark_conf: { "spark.a": text } },
        { driver_pod_template: { metadata: { annotations: { a: text } } } },
      ]
    ) {
      assert.match(
        (await problemsOf(job(spec))).join(),
        /not filled in; write \$\{params\.date\}$/,
      );
    }
    const sql = job({ app_path: null, sql: `SELECT '${text}'` });
    assert.match((await problemsOf(sql)).join(), /write the marker :date/);
  }
  for (const spec of [{ app_arguments: ["${date}"] }, { env: { DAY: "${date}" } }]) {
    const { warnings } = await planOf(job(spec));
    assert.match(JSON.stringify(warnings), /for the param, write \$\{params\.date\}/);
  }
  for (
    const spec of [
      { app_arguments: ["${param.other}", "${other}"], spark_conf: { "spark.a": "${date}" } },
      { app_path: null, sql: "SET param.date=1; SELECT '${param.date}', :date" },
    ]
  ) assert.deepEqual((await planOf(job(spec))).warnings, []);
});

Deno.test("a param without a value says how to give one", async () => {
  const said = async (verb: string, type: string, spec: object = {}) => {
    const stdin = JSON.stringify(jobData(spec, { params: { a: { type } } }));
    return (await cli(["job", verb, "-"], { stdin })).stderr;
  };
  const schedule = "@daily";
  assert.match(await said("deploy", "date", { schedule }), /from_schedule: -1d.*--param NAME=/);
  assert.match(await said("deploy", "timestamp", { schedule }), /from_schedule: -1h/);
  for (const text of [await said("deploy", "string", { schedule }), await said("submit", "date")]) {
    assert.match(text, /no value was given\. To give a param its value, pass --param NAME=VALUE$/m);
  }
  assert.throws(() => load(DATED), /no value was given$/);
});
