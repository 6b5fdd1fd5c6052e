// A page keeps the reader's place, and shows all of itself at any width.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { browserTest, shows } from "../support/browser.ts";
import { exited, idOf, running, soon } from "../support/fake-api.ts";
import { at } from "../support/fake-store.ts";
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
