import assert from "node:assert/strict";
import { browserTest, screenshot, shows } from "../support/browser.ts";
import { exited, idOf, running, soon } from "../support/fake-api.ts";
import { refusal } from "../support/fake-store.ts";
import { setUp } from "./set-up.ts";

const MARKUP =
  `"'></script><img src=x onerror=document.title='ran'><script>document.title='ran'</script>`;

browserTest("markup in a label, a key, a message, a log line or the URL stays text", async () => {
  await using it = await setUp();
  const { api, browser, served } = it;
  const pod = await api.submit("--run-key", MARKUP);
  pod.metadata.labels.note = MARKUP;
  api.logs[pod.metadata.name] = `\x1b[31mred\x1b[0m ${MARKUP}\n`;
  api.report(pod, "Failed", { driver: exited(137) }, { reason: "Evicted", message: MARKUP });

  const list = await browser.open(`${served.url}?${new URLSearchParams({ q: MARKUP })}`);
  await shows(list, "td .chip", MARKUP);
  assert.equal(await list.getByLabel("Search").inputValue(), MARKUP);
  const page = await it.openRun(pod);
  await shows(page, ".finding", MARKUP);
  await page.getByText("Labels").click();
  await shows(page, "details", `note=${MARKUP}`);
  await shows(page, "#lines", `red ${MARKUP}`);
  await page.getByLabel("Search the log").fill("<SCRIPT>");
  await shows(page, "#lines mark", "<script>");
  const missing = await browser.open(`${served.url}runs/default/${encodeURIComponent(MARKUP)}`);
  await shows(missing, ".failure", "onerror=");
  await screenshot(missing, "error");
  for (const each of [list, page, missing]) {
    assert.equal(await each.locator("main :is(img, script)").count(), 0);
    assert.notEqual(await each.title(), "ran");
  }
  assert.deepEqual(browser.problems, []);
});

browserTest(
  "the list is live in many tabs from one watch, and keeps its filters in the URL",
  async () => {
    await using it = await setUp();
    const { api, browser, served } = it;
    const [watches, watch] = [new Set<unknown>(), api.streams["WATCH pods"]];
    api.streams["WATCH pods"] = (call, response) => {
      watches.add(response.on("close", () => watches.delete(response)));
      watch(call, response);
    };
    api.cutConnections();
    const page = await browser.open(served.url);
    await shows(page, "#content", /No runs in default yet[^]*job submit job.yaml -n default/);
    await screenshot(page, "empty");
    const tabs = [page];
    while (tabs.length < 8) tabs.push(await browser.open(served.url));
    const etl = await api.submit("--name", "etl", "--driver-label", "team=data");
    await api.submit("--name", "load");
    await page.getByRole("link", { name: idOf(etl) }).focus();
    await api.submit("--name", "other");
    api.report(etl, "Failed", { driver: exited(137, { reason: "OOMKilled" }) });
    for (const tab of tabs) await shows(tab, "tr .cause", /memory/);
    assert.equal(await page.locator(":focus").textContent(), idOf(etl));
    await soon("one watch is open", () => watches.size === 1);

    await page.keyboard.press("/");
    await page.keyboard.type("team=data");
    await page.getByLabel("Failed").press("Space");
    await page.waitForURL("**/?q=team%3Ddata&status=failed");
    await page.reload();
    await shows(page, ".pager", /^\s*1 run/);
    assert.ok(await page.getByLabel("Failed").isChecked());
    await page.getByLabel("Job", { exact: true }).fill("load");
    await shows(page, "#content", "No run matches");
    await page.getByLabel("Since").fill("soon");
    await shows(page, ".failure", "Since: expected a duration");
    assert.deepEqual(browser.problems, []);
  },
);

browserTest("a lost cluster and a stopped console are shown as such", async () => {
  await using it = await setUp();
  const { api, browser, served } = it;
  const pod = await api.submit();
  api.report(pod, "Running", { driver: running() });
  const page = await browser.open(served.url);
  await shows(page, "tbody tr", "Running");

  const release = Promise.withResolvers<void>();
  api.on("LIST cronjobs", () => release.promise.then(() => refusal(403, "cronjobs is forbidden")));
  const jobs = await browser.open(`${served.url}jobs`);
  await shows(jobs, "#pulse", "Live");
  await shows(jobs, ".loading");
  await screenshot(jobs, "loading");
  release.resolve();
  await shows(jobs, ".failure", "forbidden");

  api.fault = () => "drop";
  api.cutConnections();
  await shows(page, "[role=alert]", "The cluster is lost");
  await shows(page, "#pulse", "Lost");
  await screenshot(page, "lost");
  api.report(pod, "Failed", { driver: exited(1) });
  api.heal();
  await shows(page, "tbody tr", "Failed");
  await shows(page, "#pulse", "Live");
  await shows(jobs, "#content", /No deployed jobs[^]*job deploy job.yaml -n default/);

  await served.stop();
  await shows(page, "[role=alert]", "The console has stopped");
});

browserTest("a long log shows its end, and is searched whole; a delete asks first", async () => {
  await using it = await setUp();
  const { api } = it;
  const pod = await api.submit();
  const lines = Array.from({ length: 5000 }, (_, index) => `line ${index + 1}`);
  lines[41] = `${"x".repeat(9000)} a needle (1.5) ${"y".repeat(9000)}`;
  api.logs[pod.metadata.name] = lines.join("\n");
  api.report(pod, "Succeeded", { driver: exited(0) });
  const page = await it.openRun(pod);
  await shows(page, "#log-status", "The last 1,000 lines · End of the log");
  assert.deepEqual(await page.locator("#lines p").allTextContents(), lines.slice(-1000));

  await page.getByLabel("Search the log").fill("Needle (1.");
  await shows(page, "#log-status", "1 match in 5,000 lines");
  await shows(page, "#lines mark", "needle (1.");
  assert.ok((await page.locator("#lines").textContent())!.length < 2100);
  await page.getByRole("link", { name: "42", exact: true }).click();
  await shows(page, "#lines p", "line 43");
  await page.getByRole("link", { name: "Next lines" }).click();
  await shows(page, "#lines p", "line 2000");
  const download = await page.getByRole("link", { name: "Download" }).getAttribute("href");
  assert.equal(await (await fetch(new URL(download!, page.url()))).text(), lines.join("\n"));

  const [open, confirm] = ["Delete", "Delete run"].map((name) =>
    page.getByRole("button", { name, exact: true })
  );
  await open.press("Enter");
  await screenshot(page, "confirm");
  await page.keyboard.press("Enter");
  await confirm.waitFor({ state: "hidden" });
  api.on("DELETE pods", () => refusal(403, "you may not delete pods"), 1);
  await open.click();
  await confirm.click();
  await shows(page, "dialog output", "you may not delete pods");
  assert.equal(api.pods().length, 1);
  await confirm.click();
  await shows(page, "#content", "No runs in default yet");
  await soon("the run is gone", () => api.pods().length === 0);
  assert.deepEqual(it.browser.problems, []);
});
