import assert from "node:assert/strict";
import { listItems } from "../../lib/kube/list.ts";
import { retrying, type RetryNotice, UnreachableError } from "../../lib/kube/retry.ts";
import { watch } from "../../lib/kube/watch.ts";
import { connectTo, type Handler, QUICK, reply, send, serve } from "../support/loopback.ts";

const path = "/pods";
const pod = (uid: string, version: number) => ({
  metadata: { name: "é", uid, resourceVersion: String(version) },
});
const event = (type: string, object: object) => `${JSON.stringify({ type, object })}\n`;

/** Answers each request with the next step, and records what was asked. */
async function script(...steps: Handler[]) {
  const asked: string[] = [];
  const server = await serve((call, response) => {
    const { query } = call;
    const token = query.get("continue") ?? "";
    asked.push(query.has("watch") ? `watch ${query.get("resourceVersion")}` : `list${token}`);
    steps.shift()?.(call, response);
  });
  const api = await connectTo({ server: server.url });
  const close = async () => {
    api[Symbol.dispose]();
    await server.stop();
  };
  return { api, asked, server, [Symbol.asyncDispose]: close };
}

const list = (version: number, items: object[], next?: string): Handler => (_, response) =>
  reply(response, { items, metadata: { resourceVersion: String(version), continue: next } });
const fail = (status: number, headers = {}): Handler => (_, response) =>
  reply(response, { message: `status ${status}` }, status, headers);
const events = (...lines: string[]): Handler => (_, response) => response.end(lines.join(""));

async function firstEvents(stream: ReturnType<typeof watch>, count: number) {
  const seen: string[] = [];
  for await (const change of stream) {
    const { uid, resourceVersion } = change.type === "synced" ? {} : change.object.metadata!;
    if (seen.push([change.type, uid, resourceVersion].join(" ").trim()) === count) break;
  }
  return seen;
}

Deno.test("a watch that the server ends goes on from the last version or bookmark", async () => {
  await using test = await script(
    list(1, [pod("a", 1)]),
    events(event("MODIFIED", pod("a", 2))),
    events(event("BOOKMARK", { metadata: { resourceVersion: "7" } })),
    async (_, response) => {
      for (const byte of new TextEncoder().encode(event("DELETED", pod("a", 8)))) {
        await send(response, Uint8Array.of(byte));
      }
    },
  );
  const seen = await firstEvents(watch(test.api, { path }, { timings: QUICK }), 4);
  assert.deepEqual(seen, ["changed a 1", "synced", "changed a 2", "deleted a 8"]);
  assert.deepEqual(test.asked, ["list", "watch 1", "watch 2", "watch 7"]);
});

const GAPS: Record<string, Handler> = {
  "a cut": (_, response) => send(response, '{"type":"MODI').then(() => response.destroy()),
  "half an event": events('{"type":"MODI'),
  "a stall": (_, response) => send(response, " "),
  "410 in the stream": events(event("ERROR", { code: 410 })),
  "500 in the stream": events(event("ERROR", { code: 500 })),
  "410": fail(410),
  "429": fail(429),
  "503": fail(503),
};

for (const [name, gap] of Object.entries(GAPS)) {
  Deno.test(`what changed during ${name} is reported, and nothing else`, async () => {
    await using test = await script(
      list(3, [pod("same", 1), pod("edited", 2), pod("replaced", 3)]),
      gap,
      list(9, [pod("same", 1), pod("edited", 5)], "2"),
      list(9, [pod("successor", 9)]),
      events(event("ADDED", pod("later", 10))),
    );
    const timings = { ...QUICK, stallMs: name === "a stall" ? 300 : 60_000 };
    assert.deepEqual((await firstEvents(watch(test.api, { path }, { timings }), 9)).slice(4), [
      "deleted replaced 3",
      "changed edited 5",
      "changed successor 9",
      "synced",
      "changed later 10",
    ]);
    assert.equal(test.asked.at(-1), "watch 9");
  });
}

Deno.test("refusals just after an outage pass, and other refusals do not", async () => {
  await using restarting = await script(fail(503), fail(401), fail(403), list(1, []));
  const options = { timings: QUICK };
  assert.deepEqual(await firstEvents(watch(restarting.api, { path }, options), 1), ["synced"]);
  await using forbidden = await script(list(1, []), fail(403));
  await assert.rejects(firstEvents(watch(forbidden.api, { path }, options), 2), /status 403/);
  await using revoked = await script(fail(503), ...Array(9).fill(fail(403)));
  await assert.rejects(firstEvents(watch(revoked.api, { path }, options), 1), /status 403/);
});

Deno.test("a server that stays away ends the watch with its own kind of error", async () => {
  await using test = await script(list(1, []));
  const notices: RetryNotice[] = [];
  const stream = watch(test.api, { path }, {
    timings: { ...QUICK, giveUpMs: 200 },
    onRetry: (notice) => notices.push(notice),
  });
  await assert.rejects(async () => {
    for await (const _ of stream) await test.server.stop();
  }, UnreachableError);
  assert.match(notices[0].error.message, /127.0.0.1/);
});

Deno.test("Retry-After sets the pause, and a signal ends it", async () => {
  await using test = await script(fail(429, { "retry-after": "120" }));
  const caller = new AbortController();
  const onRetry = ({ delayMs }: RetryNotice) => caller.abort(new Error(`waiting ${delayMs}`));
  const call = retrying(() => test.api.request({ path }), { signal: caller.signal, onRetry });
  await assert.rejects(call, /waiting 120000$/);
});

Deno.test("a listing gives each object once though a page fails and its token expires", async () => {
  const [a, b, c] = [pod("a", 1), pod("b", 1), pod("c", 1)];
  await using test = await script(
    list(1, [a], "2"),
    fail(500),
    fail(410),
    list(2, [a, b], "3"),
    list(2, [c]),
  );
  const items = await Array.fromAsync(listItems(test.api, { path }, { timings: QUICK }));
  assert.deepEqual(items, [a, b, c]);
  assert.deepEqual(test.asked, ["list", "list2", "list2", "list", "list3"]);
});

Deno.test("a name cannot add terms to the selector", async () => {
  await using test = await script(({ query }, response) =>
    reply(response, { items: [{ selector: query.get("fieldSelector") }] })
  );
  assert.deepEqual(await Array.fromAsync(listItems(test.api, { path, name: "a,b=c" })), [
    { selector: "metadata.name=a\\,b\\=c" },
  ]);
});
