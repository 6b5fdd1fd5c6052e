import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { proxyFor } from "../../lib/kube/connection/proxy.ts";
import { certificate } from "../support/certificates.ts";
import { connectTo, envOf, listen, reply, serve } from "../support/loopback.ts";

const ca = certificate("authority");
const { cert, key } = certificate("server", { issuer: ca, hosts: ["api.invalid"] });
const cluster = { server: "https://api.invalid:6443", "certificate-authority-data": btoa(ca.cert) };
const version = { path: "/version" };
const serveApi = () => serve((_, response) => reply(response, "reached"), { cert, key });

function join(client: net.Socket, port: number) {
  const upstream = net.connect(port, "127.0.0.1").on("error", () => {});
  client.pipe(upstream).pipe(client).on("close", () => upstream.destroy());
}

/** Leads every tunnel to one port, whatever was asked for. */
async function httpProxy(port: number, answer = "200 OK") {
  const asked: string[] = [];
  const server = http.createServer().on("connect", (request, socket) => {
    asked.push(`${request.url} ${request.headers["proxy-authorization"]}`);
    socket.write(`HTTP/1.1 ${answer}\r\n\r\n`);
    if (answer === "200 OK") join(socket as net.Socket, port);
    else socket.end();
  });
  return { ...await listen(server), asked };
}

Deno.test("HTTPS_PROXY carries the calls in one tunnel, and proxy-url wins over it", async () => {
  await using server = await serveApi();
  await using general = await httpProxy(server.port);
  await using own = await httpProxy(server.port);
  const env = envOf({ https_proxy: `me:p%40ss@127.0.0.1:${general.port}` });
  using first = connectTo(cluster, {}, { env });
  for (let i = 0; i < 3; i++) assert.equal(await first.request(version), "reached");
  const proxied = { ...cluster, "proxy-url": `http://127.0.0.1:${own.port}` };
  using second = connectTo(proxied, {}, { env });
  assert.equal(await second.request(version), "reached");
  assert.deepEqual(general.asked, [`api.invalid:6443 Basic ${btoa("me:p@ss")}`]);
  assert.deepEqual(own.asked, ["api.invalid:6443 undefined"]);
});

Deno.test("a SOCKS5 proxy is given the server's name", async () => {
  await using server = await serveApi();
  let asked = "";
  await using proxy = await listen(net.createServer(async (socket) => {
    await once(socket, "data");
    socket.write(Uint8Array.of(5, 0));
    asked = String((await once(socket, "data"))[0].subarray(5, -2));
    socket.write(Uint8Array.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
    join(socket, server.port);
  }));
  using api = connectTo({ ...cluster, "proxy-url": `socks5://127.0.0.1:${proxy.port}` });
  assert.equal(await api.request(version), "reached");
  assert.equal(asked, "api.invalid");
});

Deno.test("a proxy that refuses, stalls or is down is named, without its password", async () => {
  await using refusing = await httpProxy(0, "403 Forbidden");
  await using stalling = await listen(net.createServer());
  const down = await listen(net.createServer());
  await down.stop();
  const cases = [[refusing, /status 403/], [stalling, /no connection/], [down, /refused/]] as const;
  for (const [{ port }, expected] of cases) {
    const proxied = { ...cluster, "proxy-url": `http://me:hunter2@127.0.0.1:${port}` };
    using api = connectTo(proxied, {}, {
      connectTimeoutMs: port === stalling.port ? 200 : 9e3,
    });
    await assert.rejects(api.request(version), (error: Error) => {
      assert.match(error.message, expected);
      assert.ok(error.message.includes(`proxy 127.0.0.1:${port}`), error.message);
      return !Deno.inspect(error).includes("hunter2");
    });
  }
});

Deno.test("NO_PROXY follows kubectl's rules", () => {
  const cases: [string, string, boolean][] = [
    ["10.96.0.1", "example.com, 10.96.0.0/12", true],
    ["10.112.0.1", "10.96.0.0/12", false],
    ["10.0.0.1", "10.0.0.1", true],
    ["10.0.0.1", "0.1,10.0.0.0/99,::/0", false],
    ["10.0.0.1:6443", "10.0.0.1:6443", true],
    ["[fd00::1]", "fd00::/8", true],
    ["[fd00::1]", "fd00:0::1", true],
    ["[fd00::1]", "[fd00::1]:443", true],
    ["api.corp.test", "CORP.test", true],
    ["corp.test", "corp.test", true],
    ["corp.test", ".corp.test", false],
    ["api.corp.test", "*.corp.test", true],
    ["notcorp.test", "corp.test", false],
    ["corp.test", "corp.test:6443", false],
    ["corp.test", "*", true],
    ["corp.test", ",", false],
    ["localhost", "", true],
    ["127.0.0.2", "", true],
  ];
  for (const [host, NO_PROXY, direct] of cases) {
    const url = new URL(`https://${host}`);
    const proxy = proxyFor(url, envOf({ HTTPS_PROXY: "proxy.invalid:3128", NO_PROXY }));
    assert.equal(proxy === undefined, direct, `${host} with ${NO_PROXY}`);
  }
});
