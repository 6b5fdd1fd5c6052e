// One installed monitor, from its install to its uninstall.
import assert from "node:assert/strict";
import { logIn } from "../support/accounts.ts";
import {
  CHROMIUM,
  NO_CHROMIUM,
  openBrowser,
  screenshot,
  shows,
  startConsole,
} from "../support/browser.ts";
import { cli } from "../support/cli.ts";
import { api, clusterTest, type Json, until } from "../support/cluster.ts";
import { MONITOR, monitorGround } from "../support/installed-monitor.ts";
import { realRuns } from "../support/real-runs.ts";

const POD = `${MONITOR}-0`;
const BROKEN = `
from pyspark import SparkContext

SparkContext().range(10, numSlices=1).count()
import no_such_module
`;

type Runs = Awaited<ReturnType<typeof realRuns>>;
type Ground = Awaited<ReturnType<typeof monitorGround>>;

clusterTest("an installed monitor alerts, remembers and keeps its history to itself", async (t) => {
  await using runs = await realRuns();
  await using ground = await monitorGround(runs.ns);
  const step = (
    name: string,
    fn: (runs: Runs, ground: Ground, t: Deno.TestContext) => Promise<void>,
  ) => t.step(name, (t) => fn(runs, ground, t));
  if (!await step("it installs from the source, at the restricted level", install)) return;
  await step("a scheduled job fails, is remembered, and recovers", failAndRecover);
  await step("only those whom Kubernetes allows can read it", access);
  await step("a backup and a second install have its runs", keep);
}, { needs: ["loadImage", "kubectl"] });

async function succeeds({ run }: Runs, ...words: string[]): Promise<Json> {
  const { code, stderr, document } = await run(...words);
  assert.equal(code, 0, stderr);
  return document;
}

async function install(runs: Runs, ground: Ground) {
  const enforce = (level: string | null) =>
    api(`/api/v1/namespaces/${runs.ns.name}`, {
      method: "PATCH",
      contentType: "application/merge-patch+json",
      body: { metadata: { labels: { "pod-security.kubernetes.io/enforce": level } } },
    });
  await enforce("restricted");
  assert.equal((await runs.run("monitor", "status")).document.installed, false);
  // An image that is not valid is never pulled. The next install must replace its pod.
  const flags = ground.flags.with(1, "throwaway.invalid/UPPER");
  const { code, stderr } = await runs.run("monitor", "install", ...flags, "--keep-for", "400d");
  assert.equal(code, 1);
  assert.match(stderr, /installed, but does not answer: its pod waits \(InvalidImageName\)/);
  await succeeds(runs, "monitor", "install", "--image", ground.image);
  const { problem, health } = await succeeds(runs, "monitor", "status");
  assert.deepEqual([problem, health.retention.keep_for], [null, 400 * 86_400]);
  const { changes } = await succeeds(runs, "monitor", "install");
  assert.deepEqual(new Set(changes.map(({ action }: Json) => action)), new Set(["unchanged"]));
  await enforce(null);
}

async function failAndRecover(runs: Runs, ground: Ground, t: Deno.TestContext) {
  const { ns, env } = runs;
  const spec = {
    schedule: "* * * * *",
    alerts: { on: ["failure", "recovery"] },
    local_mode: true,
    executor_instances: null,
    executor_resources: null,
  };
  await succeeds(
    runs,
    "job",
    "deploy",
    runs.job("nightly", BROKEN, { ...spec, record_metrics: true }),
  );
  const { metadata: { name: pod } } = await until(
    "it is due",
    async () => (await runs.drivers("nightly"))[0],
  );
  await ns.patch("cronjobs/nightly", { spec: { suspend: true } });
  const { status, metadata: { ownerReferences: [{ name: id }] } } = await ns.podIn(pod, "Failed");
  const alert = await until("the alert arrives", async () => (await ground.alerts())[0]);
  const failedMs = Date.parse(status.containerStatuses[0].state.terminated.finishedAt);
  console.log(`The alert came ${(alert.arrived - failedMs) / 1000} s after the driver's exit`);
  assert.deepEqual([alert.event, alert.app_id, alert.cause], ["failure", id, "module_missing"]);
  assert.match(alert.message, /no_such_module/);

  const answers = () =>
    Promise.all(["diagnose", "logs", "report"].map(async (command) => {
      const { stdout, stderr } = await cli(["app", command, id], { env });
      return { stdout, stderr };
    }));
  const before = await answers();
  assert.match(before[1].stdout, /ModuleNotFoundError/);
  await ns.delete(`jobs/${id}?propagationPolicy=Background`);
  await until("the pod has gone", async () => !await ns.get(`pods/${pod}`));
  for (const [index, { stdout, stderr }] of (await answers()).entries()) {
    assert.equal(stdout, before[index].stdout);
    assert.match(stderr, /monitor/);
  }
  await t.step({
    name: CHROMIUM ? "in Chromium" : `skipped: ${NO_CHROMIUM}`,
    ignore: !CHROMIUM,
    async fn() {
      await using served = await startConsole(ns.flags);
      await using browser = await openBrowser();
      const page = await browser.open(`${served.url}runs/${ns.name}/${id}`);
      await shows(page, ".finding", "A Python module is missing: no_such_module");
      await shows(page, "#lines", "ModuleNotFoundError");
      await screenshot(page, "remembered-run");
      await page.goto(`${served.url}runs/${ns.name}/${id}/report`);
      await shows(page, "#content", "main.py");
      assert.deepEqual(browser.problems, []);
    },
  });

  await succeeds(
    runs,
    "job",
    "deploy",
    runs.job("nightly", "", { ...spec, schedule: "0 3 29 2 *" }),
  );
  await ground.kubectl("create", "job", "nightly-again", "--from=cronjob/nightly");
  await until("the recovery arrives", async () => (await ground.alerts())[1]);
  assert.deepEqual((await ground.alerts()).map(({ event }) => event), ["failure", "recovery"]);

  assert.equal((await succeeds(runs, "monitor", "test")).items[0].failure, null);
  await until("the test arrives", async () => (await ground.alerts())[2]?.event === "test");
}

async function access(runs: Runs, ground: Ground) {
  const { podIP } = (await runs.ns.get(`pods/${POD}`)).status;
  assert.deepEqual(
    await Promise.all([
      ground.fetchIn("webhook", `http://${podIP}:9464/metrics`),
      ground.fetchIn("webhook", `http://${podIP}:7464/health`, "POST"),
      // A service mesh's proxy would come from here.
      ground.fetchIn(POD, "http://127.0.0.1:7464/health", "POST"),
    ]),
    ["200", "refused", "401"],
  );
  const { rules } = await runs.ns.get(`roles/${MONITOR}`);
  assert.doesNotMatch(JSON.stringify(rules), /secrets|create|update|patch|delete|\*/);

  const statusAs = async (account: string) => {
    const kubeconfig = runs.files.write(account, await logIn(runs.ns, account));
    return (await runs.run("monitor", "status", "--kubeconfig", kubeconfig)).document;
  };
  await succeeds(runs, "namespace", "setup", `--submitter=${runs.ns.name}:submitter`);
  await runs.ns.create("rolebindings", {
    metadata: { name: "viewer" },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "view" },
    subjects: [{ kind: "ServiceAccount", name: "viewer", namespace: runs.ns.name }],
  });
  assert.equal((await statusAs("submitter")).problem, null);
  assert.match((await statusAs("viewer")).problem, /you may not get the Secret/);
}

async function keep(runs: Runs) {
  const { health } = await succeeds(runs, "monitor", "status");
  assert.equal(health.stored_runs, 2);
  const copy = runs.files.at("copy");
  await succeeds(runs, "monitor", "backup", copy);
  await succeeds(runs, "job", "undeploy", "nightly");
  assert.equal(
    (await succeeds(runs, "monitor", "run", "--once", "--history", copy)).stored_runs,
    2,
  );

  await succeeds(runs, "monitor", "uninstall");
  assert.deepEqual((await runs.ns.objects()).filter((name) => name.includes(MONITOR)), []);
  await succeeds(runs, "monitor", "install");
  const again = (await succeeds(runs, "monitor", "status")).health;
  assert.deepEqual([again.stored_runs, again.retention], [2, health.retention]);
  await succeeds(runs, "monitor", "uninstall", "--delete-history");
  await until(
    "the claim has gone",
    async () => !await runs.ns.get(`persistentvolumeclaims/${MONITOR}`),
  );
}
