// A page says what is true of a run, a schedule and a log.
import assert from "node:assert/strict";
import { browserTest, screenshot, shows } from "../support/browser.ts";
import { APP, exited, idOf, running } from "../support/fake-api.ts";
import { attempt, endJob, fire, ofKind } from "../support/fake-jobs.ts";
import { at } from "../support/fake-store.ts";
import { jobData } from "../support/files.ts";
import { setUp } from "./set-up.ts";

browserTest("a run with retries shows its latest log, and is killed between attempts", async () => {
  await using it = await setUp();
  const { api, browser, served } = it;
  const submit = async () => {
    await api.cli(["app", "submit", ...APP, "--retries", "2"]);
    const job = ofKind(api, "Job").at(-1);
    const pod = attempt(api, job, 7);
    api.logs[pod.metadata.name] = "the first try\n";
    return [job, pod];
  };
  const [job] = await submit();
  const page = await browser.open(`${served.url}runs/default/${job.metadata.name}`);
  await shows(page, "#lines", "the first try");
  api.logs[attempt(api, job, 0).metadata.name] = "the second try\n";
  endJob(api, job, "Complete");
  await shows(page, "#state", "Succeeded");
  await shows(page, "#lines", /^the second try$/);
  await shows(page, "#log h2", "Log of attempt 2");

  const [waiting, failed] = await submit();
  await page.goto(served.url);
  await shows(page, "tbody tr", /Pending\s+WaitingToRetry/);
  await page.getByRole("link", { name: failed.metadata.name }).click();
  await shows(page, "#retry", /whole run is\s+Pending/);
  await screenshot(page, "between-attempts");
  await page.getByRole("button", { name: "Kill", exact: true }).click();
  await page.getByRole("button", { name: "Kill run" }).click();
  await shows(page, "#notice", "asked to stop");
  assert.equal(waiting.spec.activeDeadlineSeconds, 1);
  assert.deepEqual(browser.problems, []);
});

browserTest("a kill says beforehand that it deletes a driver with no node", async () => {
  await using it = await setUp();
  const page = await it.openRun(await it.api.submit());
  await page.getByRole("button", { name: "Kill", exact: true }).click();
  const question = await page.locator("dialog[open]").innerText();
  assert.match(question, /its pod is deleted/);
  assert.doesNotMatch(question, /kept/);
  await page.getByRole("button", { name: "Kill run" }).click();
  await shows(page, "#notice", "was deleted");
  assert.deepEqual(it.api.pods(), []);
});

browserTest("a rotated log says so on the page, in a search and in its download", async () => {
  await using it = await setUp();
  const pod = await it.api.submit();
  it.api.report(pod, "Succeeded", { driver: exited(0) });
  it.api.logs[pod.metadata.name] = "row 90210\n";
  it.api.rotatedAt[pod.metadata.name] = at(-20);
  const page = await it.openRun(pod);
  await shows(page, "#log", "beginning is missing");
  await page.getByLabel("Search the log").fill("row 1");
  await shows(page, "#log", /beginning is missing[^]*0 matches/);
  const reply = await fetch(`${it.served.url}runs/default/${idOf(pod)}/log.txt`);
  assert.match(await reply.text(), /^\[spark-on-k8s: The log's beginning is .*\]\nrow 90210\n$/);
  assert.match(reply.headers.get("content-disposition") ?? "", /-partial\.log"$/);
});

browserTest("a blocked schedule is not active, and a page that is old is not live", async () => {
  await using it = await setUp();
  const { api, browser, served } = it;
  const stdin = JSON.stringify(jobData({ schedule: "* * * * *" }));
  await api.cli(["job", "deploy", "-"], { stdin });
  const [cronJob] = ofKind(api, "CronJob");
  const page = await browser.open(`${served.url}jobs`);
  await shows(page, "td.status", "Active");
  const job = fire(api, cronJob);
  attempt(api, job);
  cronJob.status = { lastScheduleTime: at(-600), active: [{ uid: job.metadata.uid }] };
  await shows(page, "tbody tr", new RegExp(`Blocked[^]*${job.metadata.name} has not ended`));
  assert.match((await api.cli(["job", "list"])).stdout, /Running +blocked since 2\S+ /m);

  // This tab's connection goes silent without closing, as through a tunnel that has died.
  const cut = await browser.context.newPage();
  await cut.routeWebSocket(/./, () => {});
  await cut.goto(served.url);
  api.on("LIST cronjobs", () => "hold");
  await shows(page, "#pulse", "Delayed");
  await shows(cut, "[role=alert]", "does not answer");
});

browserTest("a job is run, paused and resumed from its row, and by no other site", async () => {
  await using it = await setUp();
  const { api, browser, served } = it;
  const params = { date: { type: "date", from_schedule: "-1d" } };
  const job = jobData({ schedule: { cron: "0 0 29 2 *", concurrency: "allow" } }, { params });
  await api.cli(["job", "deploy", "-"], { stdin: JSON.stringify(job) });
  const headers = { origin: "https://example.com" };
  const forged = await fetch(`${served.url}jobs/default/etl/run`, { method: "POST", headers });
  await forged.body?.cancel();
  assert.deepEqual([forged.ok, ofKind(api, "Job")], [false, []]);
  const page = await browser.open(`${served.url}jobs`);
  const act = async (verb: string, notice: RegExp) => {
    await page.getByRole("button", { name: verb, exact: true }).click();
    await page.getByRole("button", { name: `${verb} job` }).click();
    await shows(page, "#notice", notice);
  };
  await act("Pause", /Job etl was paused/);
  await shows(page, "td.status", "Paused");
  await act("Run", /Run etl-\d{8} was started \(date=2\d{3}-/);
  assert.equal(ofKind(api, "Job").length, 1);
  await act("Resume", /Job etl was resumed/);
  assert.equal(ofKind(api, "CronJob")[0].spec.suspend, false);
  api.store.change(ofKind(api, "CronJob")[0], ({ spec }) => spec.concurrencyPolicy = "Replace");
  await page.reload();
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await page.getByText("Any active run is stopped").waitFor();
});

browserTest("the chosen log stays chosen when an executor is added to the choices", async () => {
  await using it = await setUp();
  const pod = await it.api.submit();
  it.api.report(pod, "Running", { driver: running() });
  const page = await it.openRun(pod);
  await shows(page, "#state", "Running");
  await page.getByLabel("Whose log").selectOption("All executors");
  it.api.addExecutor(pod);
  await shows(page, "#executors");
  assert.equal(await page.locator("#sources option").count(), 3);
  assert.equal(await page.getByLabel("Whose log").inputValue(), "all");
});
