// What each command does, a script does through mod.ts, with the same result.
import assert from "node:assert/strict";
import {
  assessOperator,
  BatchError,
  importSparkSubmit,
  initJob,
  jobSchema,
  JobSpec,
  OptionError,
  SparkOnK8S,
  validate,
} from "../../mod.ts";
import { cli } from "../support/cli.ts";
import { exited, fakeApi } from "../support/fake-api.ts";
import { folder, jobData } from "../support/files.ts";

const PI = "examples/pi.yaml";
const json = (value: unknown) => JSON.parse(JSON.stringify(value));

async function fieldsOf(...words: string[]) {
  const { schema_version: _, operation: __, error: ___, ...fields } = (await cli(words)).json();
  return fields;
}

Deno.test("the library plans, compares, exports, starts and describes job files", async () => {
  const job = JobSpec.fromText(Deno.readTextFileSync(PI), { file: PI });
  assert.deepEqual(json(job.plan()), await fieldsOf("job", "plan", PI, "-o", "json"));
  assert.deepEqual(
    json(job.diff(job.withProfile("large"))),
    (await fieldsOf("job", "diff", PI, "--to", "large", "-o", "json")).changes,
  );
  assert.deepEqual(json(job.export()), await fieldsOf("job", "export", PI));
  assert.equal(initJob({ name: "etl" }), (await cli(["job", "init", "-", "--name", "etl"])).stdout);
  assert.deepEqual(await jobSchema(), (await cli(["job", "schema"])).json());
});

Deno.test("the library validates folders, every profile and budgets", () => {
  const profiles = { large: { spec: { executor_instances: { initial: 9 } } } };
  using dir = folder({ "a.yaml": jobData({}, { profiles }), "b.yaml": jobData({ imag: 1 }) });
  const { valid, files } = validate([dir.path], { all_profiles: true, budget: { cpu_cores: 4 } });
  const verdicts = files.map(({ profiles }) => profiles.map(({ error }) => error?.code));
  assert.deepEqual([valid, verdicts], [false, [[undefined, "budget_exceeded"], ["invalid_job"]]]);
  assert.throws(() => validate([PI], { all_profiles: true, profile: "large" }), OptionError);
});

Deno.test("the library drafts job files", async () => {
  const { error, ...assessment } = await assessOperator(["examples"]);
  assert.deepEqual([error, json(assessment)], [
    null,
    await fieldsOf("job", "assess-operator", "examples", "-o", "json"),
  ]);
  const words = [
    "spark-submit",
    "--conf",
    "spark.kubernetes.container.image=etl:1",
    "local:///etl.py",
  ];
  assert.equal(
    (await importSparkSubmit(words)).text,
    (await cli(["job", "import", "--", ...words])).stdout,
  );
});

Deno.test("a client submits jobs on its own connection, one or many", async () => {
  await using api = await fakeApi();
  using client = new SparkOnK8S({ config_file: api.kubeconfig, env: () => undefined });
  const elsewhere = JobSpec.fromText(
    JSON.stringify(jobData({}, { kubernetes: { config_file: "absent" } })),
  );
  assert.equal((await client.submit(elsewhere)).server, api.url);
  await assert.rejects(client.submit(elsewhere, { budget: { cpu_cores: 1 } }), {
    code: "budget_exceeded",
  });
  await assert.rejects(client.submitAll([elsewhere, elsewhere]), /also names a job etl/);
  assert.equal(api.pods().length, 1);

  const jobs = ["good", "bad"].map((name) =>
    api.files.write(`${name}.yaml`, jobData({ app_waiter: "wait" }, {}, name))
  );
  const on_event = (event, { job: { name } }) => {
    if (event.type !== "submitted") return;
    const pod = api.pods().find(({ metadata }) => metadata.name === event.run.driver_pod);
    api.report(pod, name === "good" ? "Succeeded" : "Failed", {
      driver: exited(name === "good" ? 0 : 1),
    });
  };
  const error = await client.submitAll(jobs, { on_event }).catch((error) => error);
  assert(error instanceof BatchError);
  assert.deepEqual(error.results.map(({ file, report }) => [file, report!.status]), [[
    jobs[0],
    "Succeeded",
  ], [jobs[1], "Failed"]]);
});

Deno.test("a client works out a namespace's objects without a cluster", async () => {
  using client = new SparkOnK8S({ namespace: "data", env: () => undefined });
  assert.deepEqual(
    json(await client.setup({ dry_run: true, submitters: ["ci:runner"] })),
    await fieldsOf(
      "namespace",
      "setup",
      "-n",
      "data",
      "--submitter",
      "ci:runner",
      "--dry-run",
      "-o",
      "json",
    ),
  );
});
