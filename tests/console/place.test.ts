// A page keeps the reader's place, and shows all of itself at any width.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import type { Page } from "playwright-core";
import { browserTest, screenshot, shows, startConsole } from "../support/browser.ts";
import { exited, idOf, running, soon } from "../support/fake-api.ts";
import { at } from "../support/fake-store.ts";
import { attempt, endJob, fire, ofKind } from "../support/fake-jobs.ts";
import { folder, jobData } from "../support/files.ts";
import { logOf, tasks } from "../support/event-logs.ts";
import type { Response } from "../support/loopback.ts";
import { setUp } from "./set-up.ts";

/** The text at the middle of an element, which is another's if that is scrolled out of sight. */
const textAt = (page: Page, selector: string) =>
  page.locator(selector).first().evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return document.elementFromPoint(x + width / 2, y + height / 2)?.textContent;
  });

browserTest("a live log stays where it was scrolled to, and then catches up", async () => {
  await using it = await setUp();
  const { api } = it;
  const pod = await api.submit();
  api.report(pod, "Running", { driver: running() });
  const [stream, log] = [Promise.withResolvers<Response>(), api.streams["GET pods/log"]];
  api.streams["GET pods/log"] = (call, response) =>
    call.query.get("follow") === "true" ? stream.resolve(response) : log(call, response);
  const stamp = at().replace("Z", ".000000000Z");
  let written = 0;
  const write = async (count: number) => {
    const lines = Array.from({ length: count }, () => `${stamp} line ${++written}\n`);
    (await stream.promise).write(lines.join(""));
  };
  const page = await it.openRun(pod);
  await write(1000);
  await shows(page, "#lines p", "line 1000");
  await page.locator("#lines").hover();
  await page.mouse.wheel(0, -2000);
  await soon("it has scrolled", async () => !/line 9\d\d/.test(await textAt(page, "#lines") ?? ""));
  const before = await textAt(page, "#lines");
  assert.match(before ?? "", /^line 8\d\d$/);

  await write(2500);
  api.report(pod, "Succeeded", { driver: exited(0) });
  api.streams["GET pods/log"] = (_, response) => response.end();
  (await stream.promise).end();
  await shows(page, "#log-status", "End of the log");
  assert.equal(await textAt(page, "#lines"), before);
  await page.getByRole("button", { name: "Show new lines" }).click();
  assert.equal(await textAt(page, "#lines p:last-child span"), "line 3500");
  assert.equal(await page.locator("#lines p").first().textContent(), "line 2501");
  assert.deepEqual(it.browser.problems, []);
});

browserTest("a chosen match is in sight, and Back returns to the place in the list", async () => {
  await using it = await setUp();
  const { api, browser, served } = it;
  const pod = await api.submit();
  api.report(pod, "Failed", { driver: exited(1) });
  const lines = Array.from({ length: 200 }, () => "word ".repeat(300));
  lines[99] = `${"x".repeat(9000)} needle`;
  api.logs[pod.metadata.name] = lines.join("\n");
  const page = await it.openRun(pod);
  await page.getByLabel("Search the log").fill("needle");
  await page.getByRole("link", { name: "100", exact: true }).click();
  await shows(page, ".finding");
  await shows(page, "#log-status", /From line 90.*End/);
  assert.equal(await textAt(page, ".chosen mark"), "needle");

  for (let n = 0; n < 80; n++) {
    const labels = { ...pod.metadata.labels, "spark-app-id": `run-${n}` };
    api.store.add({ ...structuredClone(pod), metadata: { name: `run-${n}-driver`, labels } });
  }
  const list = await browser.open(served.url);
  await shows(list, ".pager", "81 runs");
  const link = list.getByRole("link", { name: idOf(pod) });
  await link.scrollIntoViewIfNeeded();
  const top = await list.evaluate(() => scrollY);
  assert.ok(top > 1000);
  await link.click();
  await shows(list, "#summary");
  await list.goBack();
  await shows(list, ".pager", "81 runs");
  assert.equal(await list.evaluate(() => scrollY), top);
  assert.deepEqual(browser.problems, []);
});

browserTest("no column or advice is cut off, from a phone's width up", async () => {
  await using it = await setUp();
  const { api, browser } = it;
  const name = "customer-orders-hourly-rollup-europe";
  const spec = { schedule: { cron: "*/15 6-22 * * 1-5", time_zone: "America/Los_Angeles" } };
  const stdin = JSON.stringify({ ...jobData(spec), metadata: { name } });
  assert.equal((await api.cli(["job", "deploy", "-"], { stdin })).code, 0);
  for (let n = 0; n < 10; n++) {
    const job = fire(api, ofKind(api, "CronJob")[0]);
    attempt(api, job, 137);
    endJob(api, job, "Failed");
  }
  const pod = await api.submit("--name", name, "--run-key", "2027-01-01/europe");
  api.report(pod, "Running", { driver: running() });
  const executor = api.addExecutor(pod);
  executor.metadata.labels["spark-exec-id"] = "1";
  executor.spec.nodeName = "ip-10-120-143-201.eu-central-1.compute.internal";
  const log = logOf({ executors: 6, cores: 1, stages: [tasks(2, { ms: 60_000 })] });
  const report = await api.cli(["app", "report", "--event-log", "-", "-o", "html"], { stdin: log });
  using dir = folder({ "report.html": report.stdout });
  await using served = await startConsole(["--kubeconfig", api.kubeconfig, "-A"]);

  const urls = {
    list: served.url,
    jobs: `${served.url}jobs`,
    run: `${served.url}runs/default/${idOf(pod)}`,
    report: pathToFileURL(dir.at("report.html")).href,
  };
  for (const [title, url] of Object.entries(urls)) {
    const page = await browser.open(url);
    await shows(page, "tbody tr");
    for (const width of [390, 600, 768, 960, 1280]) {
      await page.setViewportSize({ width, height: 800 });
      await screenshot(page, `narrow-${title}-${width}`);
      const cut = await page.locator("html, .card, .scrolls, pre").evaluateAll((all) =>
        all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.className)
      );
      assert.deepEqual(cut, [], `${title} at ${width} px`);
    }
  }
});
