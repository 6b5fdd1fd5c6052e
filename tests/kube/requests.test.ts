import assert from "node:assert/strict";
import net from "node:net";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { sleep } from "../../lib/support/abort.ts";
import { connectTo, type Handler, listen, reply, send, serve } from "../support/loopback.ts";

const root = { path: "/" };

const open = async (handler: Handler, options = {}) => {
  const server = await serve(handler);
  const api = connectTo({ server: server.url }, {}, options);
  const close = async () => {
    api[Symbol.dispose]();
    await server.stop();
  };
  return { api, server, [Symbol.asyncDispose]: close };
};

Deno.test("query and body arrive as given, and each warning is told once", async () => {
  const warnings: string[] = [];
  await using test = await open(async ({ query, request }, response) => {
    const echo = [
      request.method,
      [...query],
      request.headers["content-type"],
      await text(request),
    ];
    reply(response, echo, 201, { warning: ['299 - "a \\"b\\", c"', '299 - "d"'] });
  }, { onWarning: (warning: string) => warnings.push(warning) });
  const query = { selector: "a=b&c +é#", absent: undefined, limit: 0 };
  for (let i = 0; i < 2; i++) {
    assert.deepEqual(await test.api.request({ ...root, method: "POST", query, body: ["é"] }), [
      "POST",
      [["selector", "a=b&c +é#"], ["limit", "0"]],
      "application/json",
      '["é"]',
    ]);
  }
  assert.deepEqual(warnings, ['a "b", c', "d"]);
});

Deno.test("failures say what is known of the request", async () => {
  await using test = await open(({ path }, response) => {
    const status = { message: "slow down", reason: "TooManyRequests" };
    if (path === "/busy") reply(response, status, 429, { "retry-after": "3" });
    else if (path === "/moved") reply(response, {}, 302, { location: "/busy" });
    else if (path === "/page") response.end("<html>");
    else response.destroy();
  });
  await assert.rejects(test.api.request({ path: "/busy" }), {
    message: "slow down",
    failure: { status: 429, reason: "TooManyRequests", retryAfterMs: 3000 },
  });
  await assert.rejects(test.api.request({ path: "/moved" }), /HTTP status 302/);
  await assert.rejects(test.api.request({ path: "/page" }), /is it a Kubernetes API server/);
  await assert.rejects(test.api.request({ ...root, method: "POST", body: {} }), { failure: {} });
  await test.server.stop();
  const message = `cannot reach ${test.server.url}: connection refused`;
  await assert.rejects(test.api.request(root), { message, failure: { unsent: true } });
});

Deno.test("no call hangs on a server that stops answering", async () => {
  await using test = await open(({ path }, response) => path === "/half" && send(response, "{"), {
    requestTimeoutMs: 100,
  });
  const silent = { failure: { silent: true } };
  await assert.rejects(test.api.request(root), silent);
  await assert.rejects(test.api.request({ path: "/half" }), silent);
  await assert.rejects(test.api.stream(root), silent);
  await assert.rejects(test.api.stream({ path: "/half" }).then(Array.fromAsync), silent);
});

Deno.test("a cut, an abort and disposal each end a stream", async () => {
  await using test = await open(async ({ path }, response) => {
    await send(response, "begun");
    if (path === "/cut") response.destroy();
  });
  await assert.rejects(test.api.stream({ path: "/cut" }).then(Array.fromAsync), /connection to/);
  const caller = new AbortController();
  const aborted = Array.fromAsync(await test.api.stream({ ...root, signal: caller.signal }));
  caller.abort(new Error("mine"));
  await assert.rejects(aborted, /mine/);
  const disposed = Array.fromAsync(await test.api.stream(root));
  test.api[Symbol.dispose]();
  await assert.rejects(disposed, { code: "interrupted" });
});

Deno.test("a slow reader is not a stall, and leaving closes the stream", async () => {
  const closed = Promise.withResolvers();
  let more = () => {};
  await using test = await open((_, response) => {
    response.on("close", closed.resolve);
    (more = () => void send(response, "x"))();
  });
  let chunks = 0;
  for await (const _ of await test.api.stream({ ...root, stallMs: 300 })) {
    if (++chunks === 2) break;
    more();
    await sleep(400);
  }
  assert.equal(chunks, 2);
  await closed.promise;
});

Deno.test("impersonation sends one header for each value", async () => {
  await using server = await serve(({ request }, response) =>
    reply(response, request.headersDistinct)
  );
  using api = connectTo({ server: server.url, "disable-compression": true }, {
    username: "me",
    password: "pw",
    as: "jane",
    "as-uid": "7",
    "as-groups": ["a", "b"],
    "as-user-extra": { "acme.test/scope": ["read"] },
  });
  assert.partialDeepStrictEqual(await api.request(root), {
    authorization: [`Basic ${btoa("me:pw")}`],
    "accept-encoding": ["identity"],
    "impersonate-user": ["jane"],
    "impersonate-uid": ["7"],
    "impersonate-group": ["a", "b"],
    "impersonate-extra-acme.test%2fscope": ["read"],
  });
});

Deno.test("a slow answer gets one warning, and is still taken", async () => {
  const warnings: string[] = [];
  const warned = Promise.withResolvers<void>();
  await using test = await open((_, response) => warned.promise.then(() => reply(response, 1)), {
    warnAfterMs: 50,
    onWarning: (text: string) => warned.resolve(void warnings.push(text)),
  });
  assert.deepEqual(await Promise.all([test.api.request(root), test.api.request(root)]), [1, 1]);
  assert.deepEqual(warnings, [`${test.server.url} has not answered for 0.05 s; still waiting`]);
});

Deno.test("a handshake that never ends fails as unsent, and yields to an abort", async () => {
  await using mute = await listen(net.createServer((socket) => socket.resume()));
  const cluster = { server: `https://127.0.0.1:${mute.port}` };
  using api = connectTo(cluster, {}, { connectTimeoutMs: 200 });
  await assert.rejects(api.request({ ...root, method: "POST", body: {} }), {
    message: `cannot reach ${cluster.server}: no connection was made in 0.2 s`,
    failure: { unsent: true },
  });
  using patient = connectTo(cluster, {}, { connectTimeoutMs: 600_000 });
  const other = patient.request(root);
  await assert.rejects(patient.request({ ...root, signal: AbortSignal.timeout(50) }), {
    name: "TimeoutError",
  });
  patient[Symbol.dispose]();
  await assert.rejects(other, { code: "interrupted" });
  while (mute.sockets.some((socket) => !socket.destroyed)) await sleep(10);
});

Deno.test("a reply may be compressed, unless it is a stream", async () => {
  await using test = await open(({ request }, response) => {
    if (request.headers["accept-encoding"] !== "gzip") return reply(response, "plain");
    response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync('"packed é"'));
  });
  assert.equal(await test.api.request(root), "packed é");
  assert.equal(await text(await test.api.stream(root)), '"plain"');
});

Deno.test("a DELETE carries its body", async () => {
  await using test = await open(async ({ request }, response) => response.end(await text(request)));
  assert.deepEqual(await test.api.request({ ...root, method: "DELETE", body: ["é"] }), ["é"]);
});

Deno.test("a request on a reused socket is sent once, if aborted, timed out or cut", async () => {
  const seen: string[] = [];
  const caller = new AbortController();
  await using test = await open(({ path }, response) => {
    if (path === "/") return reply(response, {});
    seen.push(path);
    if (path === "/aborted") caller.abort();
    if (path === "/cut") response.destroy();
  }, { requestTimeoutMs: 1000 });
  for (const path of ["/aborted", "/late", "/cut"]) {
    await test.api.request(root);
    const signal = path === "/aborted" ? caller.signal : undefined;
    await assert.rejects(test.api.request({ method: "POST", path, body: {}, signal }));
  }
  await test.api.request(root);
  assert.deepEqual(seen, ["/aborted", "/late", "/cut"]);
});
