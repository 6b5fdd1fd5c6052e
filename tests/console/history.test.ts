import assert from "node:assert/strict";
import { monitored } from "../monitor/set-up.ts";
import { browserTest, openBrowser, screenshot, shows, startConsole } from "../support/browser.ts";
import { exited, idOf, waiting } from "../support/fake-api.ts";
import { realLog } from "../support/files.ts";
import { fillHistory, slowingJob } from "../support/stored-runs.ts";

browserTest(
  "the first page says what needs a look, and leads to stored runs and charts",
  async () => {
    await using it = await monitored();
    const { api } = it;
    const ago = (hours: number) => Date.now() - hours * 3_600_000;
    fillHistory(it.history, [
      ...slowingJob("orders").map((run) => ({
        ...run,
        saved_core_hours: 0.2,
        saved_gib_hours: 0.5,
      })),
      { job: "recovered", endedMs: ago(5), failed: true },
      { job: "recovered", endedMs: ago(4), labels: { team: "<b>web</b>" }, seconds: 3000 },
      { job: "last-week", endedMs: ago(170), failed: true },
      // The failure is older than the newest runs, which are all that the list has.
      { job: "overnight", endedMs: ago(9), failed: true },
      ...Array.from(
        { length: 520 },
        (_, index) => ({ job: "ticks", endedMs: ago(index / 200), seconds: 5 }),
      ),
    ]);
    const [broken, stuck] = [await api.submit("--name=broken"), await api.submit("--name=stuck")];
    api.logs[broken.metadata.name] = realLog("executor-module");
    api.report(broken, "Failed", { driver: exited(1) });
    api.report(stuck, "Pending", { driver: waiting("ImagePullBackOff") });
    await it.once();
    api.store.remove(broken);
    const flags = ["--kubeconfig", api.kubeconfig, "--history", it.history, "--cpu-price=0.04"];
    await using served = await startConsole(flags);
    await using browser = await openBrowser();

    const page = await browser.open(served.url);
    await shows(page, "#concerns tr", /broken[^]*A Python module is missing/);
    const jobs = await page.locator("#concerns td.name").allInnerTexts();
    assert.deepEqual(jobs, ["overnight", "broken", "stuck", "orders"]);
    await shows(page, ".cut", "only the last day's failures");
    await screenshot(page, "concerns");
    await page.locator("#concerns").getByRole("link", { name: "broken" }).click();
    await shows(page, "h1", idOf(broken));
    await shows(page, "#source", "from the history folder");
    await shows(page, ".finding", "module_missing");
    await shows(page, "#lines", "ModuleNotFoundError");
    assert.equal(await page.getByRole("button", { name: "Delete", exact: true }).count(), 0);
    await screenshot(page, "stored-run");

    await page.getByRole("link", { name: "Usage" }).click();
    await page.getByRole("img", { name: "Cost for each day" }).waitFor();
    await screenshot(page, "usage");
    await page.getByLabel("By label").fill("team");
    await shows(page, "td.name", "<b>web</b>");
    await page.getByLabel("Since").fill("soon");
    await shows(page, ".failure", "expected");

    await page.goto(served.url);
    await page.locator("#concerns").getByRole("link", { name: "orders" }).click();
    await shows(page, ".note", /got slower[^]*first run after this deploy.*ccccccc/);
    const chart = page.getByRole("img", { name: "The duration of each run" });
    const counts = [".bar", ".color-1", ".color-failed", ".deploy"].map((it) =>
      chart.locator(it).count()
    );
    assert.deepEqual(await Promise.all(counts), [40, 4, 1, 2]);
    await screenshot(page, "job-history");
    await page.setViewportSize({ width: 390, height: 800 });
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    await screenshot(page, "job-history-narrow");
    assert.deepEqual(browser.problems, []);
  },
);
