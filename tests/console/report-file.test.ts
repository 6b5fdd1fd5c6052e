import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { load } from "js-yaml";
import { JobSpec, reportEventLog, tuneJob } from "../../mod.ts";
import { browserTest, openBrowser, screenshot, shows } from "../support/browser.ts";
import { cli } from "../support/cli.ts";
import { logOf, tasks } from "../support/event-logs.ts";
import { exited, fakeApi, idOf } from "../support/fake-api.ts";
import { folder, jobData } from "../support/files.ts";

const htmlOf = async (stdin: string) => {
  const args = ["app", "report", "--event-log", "-", "--succeeded", "-o", "html"];
  const { code, stdout, stderr } = await cli(args, { stdin });
  assert.equal(code, 0, stderr);
  return stdout;
};

/** Of its six executors, two have work. */
const IDLE = logOf({
  executors: 6,
  cores: 1,
  stages: [tasks(2, { ms: 60_000 }), tasks(2, { ms: 9000 })],
});

Deno.test("a report advises from its run alone what tuning advises for the job", async () => {
  const log = new TextEncoder().encode(IDLE);
  const job = JobSpec.fromText(JSON.stringify(jobData({ executor_instances: { initial: 6 } })));
  const { tuning } = await reportEventLog(log, { tune: true, succeeded: true });
  assert.deepEqual(tuning!.settings, { executor_instances: { initial: 2 } });
  assert.deepEqual(
    tuning!.settings,
    (await tuneJob(job, { event_logs: [log], succeeded: true })).settings,
  );
  assert.ok(!("tuning" in await reportEventLog(log)));
});

Deno.test("advice names the conf key of a size that the job has in spark_conf", async () => {
  await using api = await fakeApi();
  const sizes = { "spark.executor.instances": "6", "spark.driver.memory": "2g" };
  const stdin = JSON.stringify(jobData({ spark_conf: sizes }));
  await api.cli(["job", "submit", "-"], { stdin });
  const [pod] = api.pods();
  api.logs[pod.metadata.name] =
    'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space\n';
  api.report(pod, "Failed", { driver: exited(1) });
  for (const command of ["diagnose", "report"]) {
    const { stdout } = await api.cli(["app", command, idOf(pod)]);
    assert.match(stdout, /Raise spark\.driver\.memory from 2048/);
  }
  const { stdout } = await api.cli(["app", "report", idOf(pod), "-o", "html"]);
  assert.match(stdout, /id="advised">spec:\n {2}spark_conf:\n {4}spark\.driver\.memory: \d+m\n</);

  // Spark writes the driver's conf into its event log.
  const conf = Object.fromEntries(
    pod.spec.containers[0].args.filter((arg: string) => arg.startsWith("spark."))
      .map((arg: string) => arg.split("=")),
  );
  const log = logOf({ executors: 6, cores: 1, conf, stages: [tasks(2, { ms: 60_000 })] });
  const { tuning } = await reportEventLog(new TextEncoder().encode(log), {
    tune: true,
    succeeded: true,
  });
  assert.deepEqual(tuning?.settings, { spark_conf: { "spark.executor.instances": 2 } });
});

Deno.test("a report's file links to nothing, and stays small for any number of stages", async () => {
  const stages = new Array(600).fill(tasks(40, { ms: 500 }));
  const page = await htmlOf(logOf({ executors: 40, cores: 1, stages }));
  assert.match(page, /600 stages over 40 executors/);
  assert.doesNotMatch(page, /\b(href|src)=|url\(|https?:|NaN|undefined/);
  assert.ok(page.length < 1_000_000, `${page.length} characters`);
  assert.doesNotMatch(await htmlOf(logOf({ executors: 0, stages: [] })), /NaN|undefined/);
});

browserTest(
  "a report's file shows its charts, keeps names as text, and copies its advice",
  async () => {
    const name = "<img src=x><script>document.title='ran'</script>";
    using dir = folder({ "report.html": await htmlOf(IDLE.replaceAll("count at", name)) });
    await using browser = await openBrowser({ permissions: ["clipboard-read", "clipboard-write"] });
    const page = await browser.open(pathToFileURL(dir.at("report.html")).href);
    await shows(page, "td", name);
    assert.equal(await page.locator("svg[role=img]").count(), 3);
    const widths = await page.locator("rect.bar").evaluateAll((bars) =>
      bars.map((bar) => bar.getBoundingClientRect().width)
    );
    assert.deepEqual(widths.map((width) => Math.round(60 * width / widths[0])), [60, 9, 60, 9]);
    await screenshot(page, "report-file");
    await page.getByRole("button", { name: "Copy" }).click();
    await shows(page, "button", "Copied");
    const copied = load(await page.evaluate(() => navigator.clipboard.readText()));
    assert.deepEqual(copied, { spec: { executor_instances: { initial: 2 } } });
    await page.setViewportSize({ width: 360, height: 700 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    assert.deepEqual(browser.problems, []);
  },
);
