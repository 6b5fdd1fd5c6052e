// Deno runs a script without checking its types, so a mistake must be refused when it is made.
import assert from "node:assert/strict";
import * as library from "../../mod.ts";
import { fakeApi } from "../support/fake-api.ts";

const { JobSpec, OptionError, ServerSpec, SparkOnK8S, SparkOnK8SError } = library;
const PI = "examples/pi.yaml";

type Call = (...args: never[]) => unknown;

async function outcomeOf(call: Call, args: unknown[]) {
  try {
    const result = await call(...args as never[]) as AsyncIterable<unknown>;
    if (result?.[Symbol.asyncIterator] || Symbol.iterator in Object(result)) {
      for await (const _ of result) break;
    }
  } catch (error) {
    return error;
  }
}

Deno.test("every function refuses an unknown option and a wrong type, and contacts nothing", async () => {
  await using api = await fakeApi();
  using spark = new SparkOnK8S({ config_file: api.kubeconfig });
  const [job, server] = [JobSpec.fromFile(PI), ServerSpec.fromFile(PI)];
  const text = Deno.readTextFileSync(PI);
  /** The valid arguments before the options. */
  const calls: [owner: object, Record<string, unknown[]>][] = [
    [spark, {
      ...Object.fromEntries(
        ["status", "wait", "watch", "logs", "diagnose", "report", "kill", "delete", "forwardUi"]
          .map((name) => [name, ["etl"]]),
      ),
      ...Object.fromEntries(
        ["list", "listDeployed", "adviseNamespace", "watchRuns", "prune", "setup", "doctor"]
          .map((name) => [name, []]),
      ),
      jobHistory: ["etl"],
      usage: [],
      concerns: [[]],
      submit: [job],
      submitAll: [[job]],
      deploy: [job],
      deployAll: [[]],
      listNames: ["jobs"],
      undeploy: [job],
      ...Object.fromEntries(["run", "runMissed", "pause", "resume"].map((it) => [it, ["etl"]])),
      build: [[job]],
      runMonitor: [],
      testAlerts: [],
      fit: [job],
      tune: [job, ["etl"]],
      cancel: ["run.json"],
      startServer: [server],
      openServer: [server],
      stopServer: [server],
      installMonitor: [],
      monitorStatus: [],
      backUpHistory: ["copy"],
      uninstallMonitor: [],
    }],
    [job, { submit: [] }],
    [JobSpec, { fromFile: [PI], fromText: [text], fromSettings: [{}] }],
    [ServerSpec, { fromFile: [PI], fromText: [text], locate: [PI] }],
    [library, {
      validate: [[PI]],
      loadJobs: [[PI]],
      loadDeployable: [[PI]],
      diffJobs: [[PI]],
      assessOperator: [[PI]],
      importSparkSubmit: [["spark-submit"]],
      initJob: [],
      filterRuns: [[]],
      reportEventLog: ["log"],
      tuneJob: [job],
      writeSettings: ["job.yaml", {}],
    }],
  ];
  const methods = Object.entries(Object.getOwnPropertyDescriptors(SparkOnK8S.prototype))
    .filter(([name, { value }]) => value && name !== "constructor").map(([name]) => name);
  assert.deepEqual(methods.sort(), Object.keys(calls[0][1]).sort());

  for (const [owner, table] of calls) {
    for (const [name, args] of Object.entries(table)) {
      const call = (owner as Record<string, Call>)[name].bind(owner);
      const unknown = await outcomeOf(call, [...args, { bogus: 1 }]);
      assert.ok(unknown instanceof OptionError, `${name}: ${unknown}`);
      assert.match(unknown.message, /^unknown option "bogus"/, name);
      assert.ok(await outcomeOf(call, [...args, null]) instanceof OptionError, name);
      for (const index of args.keys()) {
        for (const wrong of [undefined, null, 7]) {
          const error = await outcomeOf(call, [...args.with(index, wrong), {}]);
          assert.ok(error instanceof OptionError, `${name} with ${wrong}: ${error}`);
        }
      }
    }
  }
  assert.deepEqual(api.store.objects, []);
});

Deno.test("a refused option is named with what was probably meant", async () => {
  using spark = new SparkOnK8S({ config_file: "none" });
  const job = JobSpec.fromFile(PI);
  const submit = spark.submit.bind(spark);
  for (
    const [call, args, message] of [
      [submit, [job, { wait: true }], /"wait"; give the job the setting app_waiter: "wait"/],
      [submit, [job, { runKey: "a" }], /"runKey"; did you mean "run_key"\?/],
      [submit, [job, { timeout: "60" }], /timeout must be a number of seconds above 0/],
      [
        submit,
        [job, { budget: { cpu: 4 } }],
        /budget must be an object with the numbers cpu_cores/,
      ],
      [job.plan().checkBudget, [{ cpu: 4 }], /budget must be an object with the numbers cpu_cores/],
      [spark.prune.bind(spark), [{ delete: "false" }], /delete must be true or false/],
      [(it: never) => new SparkOnK8S(it), [{ kubeconfig: "a" }], /unknown option "kubeconfig"/],
      [library.validate, [PI], /paths must be a list of paths/],
    ] as [Call, unknown[], RegExp][]
  ) {
    const error = await outcomeOf(call, args);
    assert.ok(error instanceof SparkOnK8SError, String(error));
    assert.match(error.message, message);
  }
});
