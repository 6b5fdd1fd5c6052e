import assert from "node:assert/strict";
import { JobSpec } from "../../mod.ts";
import { cli } from "../support/cli.ts";
import { cluster, clusterTest, type Json, SMALL_PODS, until } from "../support/cluster.ts";
import { jobData } from "../support/files.ts";
import { NO_NODE, realRuns, template } from "../support/real-runs.ts";

const times = <T>(count: number, make: () => Promise<T>) =>
  Promise.all(Array.from({ length: count }, make));

clusterTest(
  "ten submits at once with one key make one driver; fifty without make fifty",
  async () => {
    await using runs = await realRuns();
    const submit = [...runs.app(""), ...NO_NODE, "--secret-env-var", "TOKEN=t0p"];
    const keyed = await times(10, () => runs.run(...submit, "--run-key", "build-7"));
    const [driver, ...others] = await runs.ns.list("pods");
    assert.deepEqual(others, []);
    assert.equal(driver.spec.schedulingGates, undefined);
    for (const { code, document, stderr } of keyed) {
      assert.deepEqual([code, document.run?.driver_uid], [0, driver.metadata.uid], stderr);
    }
    assert.equal(keyed.filter(({ document }) => !document.attached).length, 1);

    const unkeyed = await times(50, () => runs.run(...submit));
    assert.equal(new Set(unkeyed.map(({ document }) => document.run.app_id)).size, 50);
    assert.equal((await runs.ns.list("pods")).length, 51);
  },
);

clusterTest("a key that is used again at once after a delete gets objects of its own", async () => {
  await using runs = await realRuns();
  const submit = [...runs.app(""), ...NO_NODE, "--run-key", "build-7"];
  const first = (await runs.run(...submit)).document.run;
  await runs.run("app", "delete", first.app_id);
  const { code, document: { run }, stderr } = await runs.run(...submit);
  assert.equal(code, 0, stderr);
  assert.notEqual(run.driver_uid, first.driver_uid);
  const service = await runs.ns.get(`services/${run.app_id}`);
  assert.equal(service.metadata.ownerReferences[0].uid, run.driver_uid);
});

clusterTest("a quota's refusal of any object leaves nothing, and no user code starts", async () => {
  await using runs = await realRuns();
  for (const kind of ["pods", "services", "secrets"]) {
    await runs.ns.create("resourcequotas", {
      metadata: { name: kind },
      spec: { hard: { [kind]: "0" } },
    });
    await until(
      "the quota counts",
      async () => (await runs.ns.get(`resourcequotas/${kind}`)).status.used,
    );
    for (const mode of ["--wait", "--dry-run=server"]) {
      const { code, document } = await runs.run(...runs.app(""), "--secret-env-var", "A=b", mode);
      assert.deepEqual([code, document.error.code, document.run], [1, "api_error", null]);
      assert.match(document.error.message, new RegExp(`exceeded quota: ${kind}`));
    }
    await runs.ns.delete(`resourcequotas/${kind}`);
  }
  assert.deepEqual(
    (await runs.ns.list("events")).filter((it: Json) => it.reason === "Scheduled"),
    [],
  );
  await runs.emptied();
});

clusterTest("a server dry run creates nothing, and another tool's gate stays", async () => {
  await using runs = await realRuns();
  const gated = template({ schedulingGates: [{ name: "example.com/queue" }] });
  const dry = await runs.run(...runs.app(""), ...gated, "--dry-run=server");
  assert.deepEqual([dry.code, dry.document.dry_run, await runs.ns.objects()], [0, true, []]);
  const { run } = (await runs.run(...runs.app(""), ...gated)).document;
  const { spec } = await runs.ns.get(`pods/${run.driver_pod}`);
  assert.deepEqual(spec.schedulingGates, [{ name: "example.com/queue" }]);
});

clusterTest(
  "the server admits any name, and a quota's demand for a CPU limit can be met",
  async () => {
    await using runs = await realRuns();
    const dryRun = (...flags: string[]) => runs.run(...runs.app(""), "--dry-run=server", ...flags);
    for (const name of ["a".repeat(70), "9_Etl.x", "日本語"]) {
      assert.equal((await dryRun("--name", name)).document.error, null);
      assert.equal(
        (await runs.run(...runs.app(""), ...NO_NODE, "--name", name, "--run-key", name)).code,
        0,
      );
    }
    await runs.ns.create("resourcequotas", {
      metadata: { name: "q" },
      spec: { hard: { "limits.cpu": "4" } },
    });
    await until(
      "the quota counts",
      async () => (await runs.ns.get("resourcequotas/q")).status.used,
    );
    assert.match(
      (await dryRun()).stderr,
      /must specify limits.cpu[^]*Set spark.kubernetes.driver.limit.cores/,
    );
    const limit = (role: string) => ["--conf", `spark.kubernetes.${role}.limit.cores=1`];
    assert.match(
      (await dryRun(...limit("driver"))).stderr,
      /must specify limits.cpu[^]*Set spark.kubernetes.executor.limit.cores/,
    );
    assert.equal((await dryRun(...limit("driver"), ...limit("executor"))).code, 0);
  },
);

clusterTest("a job file's profile is submitted by the command and by the library", async () => {
  await using runs = await realRuns();
  const spec = {
    image: cluster.image,
    app_path: "local:///opt/spark/job-files/job.py",
    files: ["job.py"],
    spark_conf: SMALL_PODS,
  };
  const staging = {
    spec: { namespace: runs.ns.name, app_waiter: "wait" },
    kubernetes: { config_file: cluster.kubeconfig },
  };
  runs.files.write("job.py", "print('done')");
  const file = runs.files.write("job.yaml", jobData(spec, { profiles: { staging } }));
  const { code, json } = await cli([
    "job",
    "submit",
    file,
    "--profile",
    "staging",
    "--output",
    "json",
  ]);
  assert.deepEqual([code, json().namespace, json().status], [0, runs.ns.name, "Succeeded"]);
  const { run, status } = await JobSpec.fromFile(file, { profile: "staging" }).submit();
  assert.deepEqual(
    [status, await runs.ns.log(run!.driver_pod).then((log) => /^done$/m.test(log))],
    ["Succeeded", true],
  );
});

clusterTest("a submitter's own token is enough to submit, follow, diagnose and kill", async () => {
  await using runs = await realRuns();
  const { ns, files } = runs;
  await ns.create("serviceaccounts", { metadata: { name: "ci" } });
  assert.equal(
    (await cli(["namespace", "setup", ...ns.flags, "--submitter", `${ns.name}:ci`])).code,
    0,
  );
  const { status: { token } } = await ns.create("serviceaccounts/ci/token", { spec: {} });
  const user = { users: [{ name: "ci", user: { token } }] };
  const { KubeConfig } = await import("@kubernetes/client-node");
  const admin = new KubeConfig();
  admin.loadFromFile(cluster.kubeconfig);
  const context = { name: "ci", context: { cluster: admin.getCurrentCluster()!.name, user: "ci" } };
  const config = {
    ...JSON.parse(admin.exportConfig()),
    ...user,
    contexts: [context],
    "current-context": "ci",
  };
  runs.env.SPARK_ON_K8S_CONFIG_FILE = files.write("kubeconfig", config);

  const keyed = ["--run-key", "build-7", "--secret-env-var", "A=b", ...runs.trapsSigterm];
  const waiter = await runs.ready("", ...keyed);
  assert.equal((await runs.run(...runs.app(""), ...keyed)).document.attached, true);
  assert.equal((await runs.run("app", "diagnose", waiter.id)).document.incomplete, false);
  assert.equal((await runs.run("app", "kill", waiter.id)).code, 0);
  const { code, stderr } = await waiter.done;
  assert.equal(code, 3);
  assert.doesNotMatch(stderr, /warning/);
  const elsewhere = await runs.run(...runs.app(""), "--namespace", "default");
  assert.match(
    elsewhere.document.error.message,
    /serviceaccount:.*:ci" cannot create resource "pods"/,
  );
});
