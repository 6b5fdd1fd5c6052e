import assert from "node:assert/strict";
import tls, { type TLSSocket } from "node:tls";
import { connect } from "../../lib/kube/connection/connect.ts";
import { certificate } from "../support/certificates.ts";
import { folder } from "../support/files.ts";
import { connectTo, envOf, kubeconfig, listen, reply, serve } from "../support/loopback.ts";

const ca = certificate("authority");
const trusted = { "certificate-authority-data": btoa(ca.cert) };
const version = { path: "/version" };

function serveAs(hosts: string[], issuer = ca, extra = {}) {
  const { cert, key } = certificate("server", { issuer, hosts });
  return serve(({ request }, response) => {
    const client = (request.socket as TLSSocket).getPeerCertificate()?.subject?.CN;
    reply(response, { client, authorization: request.headers.authorization });
  }, { cert, key, ...extra });
}

Deno.test("certificates are read beside their kubeconfig, over one connection", async () => {
  await using server = await serveAs(["127.0.0.1"], ca, { requestCert: true, ca: ca.cert });
  using files = folder();
  const client = certificate("alice", { issuer: ca, hosts: ["alice"] });
  files.write("pki/ca.pem", ca.cert);
  files.write("pki/me.pem", client.cert.replaceAll("\n", "\r\n"));
  const config = kubeconfig(
    { server: server.url, "certificate-authority": "../pki/ca.pem" },
    { "client-certificate": "../pki/me.pem", "client-key-data": btoa(client.key) },
  );
  using api = connect({ config_file: files.write("kube/config", config) }, {
    env: envOf({}),
  });
  for (let i = 0; i < 5; i++) assert.deepEqual(await api.request(version), { client: "alice" });
  assert.ok(server.sockets.length <= 2, `${server.sockets.length} connections`);
});

Deno.test("a damaged or mismatched key is an error, not an anonymous call", async () => {
  await using server = await serveAs(["127.0.0.1"]);
  const { cert, key } = certificate("alice", { issuer: ca, hosts: ["alice"] });
  for (const wrong of [ca.key, key.replace(/\n.{8}/, "\n")]) {
    using api = connectTo({ server: server.url, ...trusted }, {
      "client-certificate-data": btoa(cert),
      "client-key-data": btoa(wrong),
    });
    await assert.rejects(api.request(version), /damaged, encrypted or not a pair/);
  }
});

const hosts = ["localhost"];
const leaf = (options = {}) => certificate("server", { issuer: ca, hosts, ...options });
const selfSigned = (options = {}) => leaf({ issuer: undefined, authority: true, ...options });
const alone = (server) => [[server], [server]];

/** Each case is the chain that the server presents, and what the kubeconfig trusts. */
async function serveChain([chain, authorities]) {
  let received = "";
  const pem = (list) => list.map(({ cert }) => cert).join("");
  const running = await listen(
    tls.createServer(
      { cert: pem(chain), key: chain[0].key },
      (socket) =>
        socket.on("error", () => {}).on("data", (data) => {
          received += data;
          socket.end("HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}");
        }),
    ),
  );
  const server = `https://localhost:${running.port}`;
  const cluster = { server, "certificate-authority-data": btoa(pem(authorities)) };
  return { ...running, cluster, received: () => received };
}

Deno.test("the certificates that kubectl accepts are accepted", async (t) => {
  const middle = certificate("middle", { issuer: ca });
  const rsa = certificate("rsa", { rsa: true });
  const pinned = leaf();
  const cases = {
    "one of several authorities": [[leaf()], [certificate("authority"), ca]],
    "through an intermediate": [[leaf({ issuer: middle }), middle], [ca]],
    "an intermediate as the authority": [[leaf({ issuer: middle })], [middle]],
    "signed with RSA-PSS": [[leaf({ issuer: rsa })], [rsa]],
    "self-signed, with CA:TRUE": alone(selfSigned()),
    "self-signed, without": alone(selfSigned({ authority: false })),
    "a leaf as the authority": [[pinned, ca], [rsa, pinned]],
  };
  for (const [name, setup] of Object.entries(cases)) {
    await t.step(name, async () => {
      await using server = await serveChain(setup);
      using api = connectTo(server.cluster, { token: "t" });
      assert.deepEqual(await api.request(version), {});
      assert.match(server.received(), /Bearer t/);
    });
  }
});

Deno.test("any other server is refused before it is sent a byte of the request", async (t) => {
  const namesake = certificate("authority");
  const oldMiddle = certificate("middle", { issuer: namesake, v1: true, authority: true });
  const plain = leaf({ v1: true });
  const [untrusted, misnamed, expired] = [/not signed by a trusted/, /another name/, /has expired/];
  const cases = {
    "another authority": [untrusted, [leaf({ issuer: certificate("other") })], [ca]],
    "an authority of the same name": [untrusted, [leaf({ issuer: namesake })], [ca]],
    "the same, as X.509 v1": [untrusted, [leaf({ issuer: namesake, v1: true })], [ca]],
    "the same, above a v1 one": [untrusted, [leaf({ issuer: oldMiddle }), oldMiddle], [ca]],
    "signed by a leaf": [untrusted, [leaf({ issuer: plain }), plain], [ca]],
    "another leaf than the trusted one": [untrusted, [leaf()], [leaf()]],
    "another self-signed one": [untrusted, [selfSigned()], [selfSigned()]],
    "another name": [misnamed, [leaf({ hosts: ["other.invalid"] })], [ca]],
    "a common name alone": [misnamed, [certificate("localhost", { issuer: ca, v1: true })], [ca]],
    "expired": [expired, [leaf({ years: [2020, 2021] })], [ca]],
    "a trusted leaf of another name": [misnamed, ...alone(leaf({ hosts: ["other.invalid"] }))],
    "a trusted leaf, expired": [expired, ...alone(leaf({ years: [2020, 2021] }))],
    "a trusted leaf, early": [/not valid yet/, ...alone(leaf({ years: [2099, 2100] }))],
    "self-signed, of another name": [misnamed, ...alone(selfSigned({ hosts: ["other.invalid"] }))],
    "self-signed, expired": [expired, ...alone(selfSigned({ years: [2020, 2021] }))],
  };
  for (const [name, [message, ...setup]] of Object.entries(cases)) {
    await t.step(name, async () => {
      await using server = await serveChain(setup);
      using api = connectTo(server.cluster, { token: "t" });
      await assert.rejects(api.request(version), { message, failure: { unsent: true } });
      assert.equal(server.received(), "");
    });
  }
});

Deno.test("the machine's authorities count only where the kubeconfig names none", async () => {
  const machine = certificate("public");
  const { cert, key } = leaf({ issuer: machine, hosts: ["127.0.0.1"] });
  await using server = await serve((_, response) => reply(response, {}, 401), { cert, key });
  using files = folder({ "public.pem": machine.cert });
  const doctor = async (authority) => {
    const config = files.write("config", kubeconfig({ server: server.url, ...authority }));
    const { stdout } = await new Deno.Command(Deno.execPath(), {
      args: ["run", "-A", "main.ts", "doctor", "--kubeconfig", config],
      env: { DENO_CERT: files.at("public.pem"), SSL_CERT_FILE: files.at("public.pem") },
    }).output();
    return new TextDecoder().decode(stdout);
  };
  assert.match(await doctor(trusted), /not signed by a trusted authority/);
  assert.match(await doctor({}), /did not accept the credentials/);
});

Deno.test("tls-server-name and insecure-skip-tls-verify", async () => {
  await using server = await serveAs(["api.invalid"]);
  const user = { token: "t" };
  using named = connectTo(
    { server: server.url, ...trusted, "tls-server-name": "api.invalid" },
    user,
  );
  assert.deepEqual(await named.request(version), { authorization: "Bearer t" });
  using insecure = connectTo({ server: server.url, "insecure-skip-tls-verify": true }, user);
  assert.deepEqual(await insecure.request(version), { authorization: "Bearer t" });
  using strict = connectTo({ server: server.url }, user);
  await assert.rejects(strict.request(version), /not signed by a trusted authority/);
});

Deno.test("an X.509 v1 client certificate is presented", async () => {
  const asking = { requestCert: true, rejectUnauthorized: false, ca: ca.cert };
  await using server = await serveAs(["127.0.0.1"], ca, asking);
  const { cert, key } = certificate("old", { issuer: ca, v1: true });
  using api = connectTo({ server: server.url, ...trusted }, {
    "client-certificate-data": btoa(cert),
    "client-key-data": btoa(key),
  });
  assert.deepEqual(await api.request(version), { client: "old" });
});

Deno.test("in a pod the service account is used, and its token is read again", async () => {
  const { cert, key } = certificate("server", { issuer: ca, hosts: ["127.0.0.1"] });
  let valid = "first";
  await using server = await serve(
    ({ request }, response) =>
      reply(response, valid, request.headers.authorization === `Bearer ${valid}` ? 200 : 401),
    { cert, key },
  );
  using files = folder();
  const env = envOf({
    KUBERNETES_SERVICE_HOST: "127.0.0.1",
    KUBERNETES_SERVICE_PORT: String(server.port),
  });
  const options = { env, serviceAccountDir: files.path };
  assert.throws(() => connect({}, options), /automountServiceAccountToken/);
  files.write("ca.crt", ca.cert);
  files.write("token", "first\n");
  using api = connect({}, options);
  assert.equal(api.context, "in-cluster");
  assert.equal(await api.request(version), "first");
  files.write("token", valid = "second");
  assert.equal(await api.request(version), "second");
  valid = "revoked";
  await assert.rejects(
    api.request(version),
    /did not accept the credentials of context in-cluster/,
  );
});
