import assert from "node:assert/strict";
import {
  CHROMIUM,
  NO_CHROMIUM,
  openBrowser,
  screenshot,
  shows,
  startConsole,
} from "../support/browser.ts";
import { cluster, clusterTest } from "../support/cluster.ts";
import { realRuns } from "../support/real-runs.ts";

const TICKER = `
import os, time
from pyspark.sql import SparkSession

while not os.path.exists("/tmp/go"):
    time.sleep(0.2)
spark = SparkSession.builder.getOrCreate()
spark.sparkContext.range(4, numSlices=4).foreach(lambda _: time.sleep(0.5))
for tick in range(600):
    print(f"tick {tick} <script>alert(1)</script>", flush=True)
    time.sleep(0.5)
`;

clusterTest(
  "in Chromium: a failure's cause, a live log, the Spark UI, a kill and a report",
  async (t) => {
    await t.step({
      name: CHROMIUM ? "in one visit" : `skipped: ${NO_CHROMIUM}`,
      ignore: !CHROMIUM,
      fn: visit,
    });
  },
  { needs: ["kubectl"] },
);

async function visit() {
  await using runs = await realRuns();
  await using served = await startConsole(runs.ns.flags);
  await using browser = await openBrowser();
  browser.context.setDefaultTimeout(120_000);
  const page = await browser.open(served.url);
  await shows(page, "#content", "No runs in");
  await runs.run("job", "submit", runs.job("broken", "import no_such_module\n"));
  await runs.run("job", "submit", runs.job("ticker", TICKER, { record_metrics: true }));
  await runs.run("job", "deploy", runs.job("leap-day", "", { schedule: "0 3 29 2 *" }));

  await page.getByRole("link", { name: "Deployed jobs" }).click();
  await shows(page, "tbody tr", /leap-day[^]*Feb 29/);
  await page.goto(`${served.url}?status=failed`);
  await shows(page, "tbody tr", "A Python module is missing: no_such_module");
  await page.getByRole("link", { name: /^broken/ }).click();
  await shows(page, ".finding", "module_missing");
  await shows(page, "#lines", "ModuleNotFoundError");
  await screenshot(page, "failed-run");

  await page.goto(`${served.url}?name=ticker`);
  await page.getByRole("link", { name: /^ticker/ }).click();
  const referrers = new Set<string | undefined>();
  browser.context.on("request", (request) => referrers.add(request.headers().referer));
  const opened = browser.context.waitForEvent("page");
  await page.getByRole("link", { name: "Spark UI" }).click();
  const ui = await opened;
  await shows(ui, "body", "does not answer yet");
  const [{ metadata: { name } }] = await runs.drivers("ticker");
  const exec = ["--kubeconfig", cluster.kubeconfig, "-n", runs.ns.name, "exec", name];
  await new Deno.Command(cluster.kubectl, { args: [...exec, "--", "touch", "/tmp/go"] }).output();
  await shows(page, "#lines", "tick 1 <script>alert(1)</script>");
  const ticks = await page.locator("#lines p", { hasText: /^tick/ }).count();
  await shows(page, "#lines", `tick ${ticks + 2} `);
  await shows(page, "#executors tbody tr", "Running");
  await screenshot(page, "live-run");
  await page.getByLabel("Whose log").selectOption("Executor 1");
  await page.getByLabel("Search the log").fill("finished task");
  await shows(page, "#log-status", "4 matches");

  await ui.waitForURL("**/jobs/");
  await shows(ui, "h3", "Spark Jobs");
  const seen = await ui.evaluate(() => [document.cookie, opener, typeof jQuery]);
  assert.deepEqual(seen, ["", null, "function"]);
  const origins = [...referrers].flatMap((url) => url ? new URL(url).origin : []);
  assert.deepEqual(new Set(origins), new Set([new URL(ui.url()).origin]));
  assert.notEqual(new URL(ui.url()).origin, new URL(served.url).origin);
  const stranger = await fetch(ui.url());
  assert.deepEqual([stranger.status, await stranger.text()], [403, "Forbidden\n"]);
  await ui.close();

  await page.getByRole("button", { name: "Kill", exact: true }).click();
  await page.getByRole("button", { name: "Kill run" }).click();
  await shows(page, "#state", /Failed\s+Killed/);
  assert.equal((await runs.run("app", "status", "ticker")).document.reason, "Killed");

  await page.getByRole("link", { name: "Report" }).click();
  await page.getByRole("img", { name: "1 stage over 1 executor" }).waitFor();
  await shows(page, "dl div", /^\s*Tasks\s+4\s*$/);
  await screenshot(page, "report");
  assert.deepEqual(browser.problems, []);
}
