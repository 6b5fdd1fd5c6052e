import assert from "node:assert/strict";
import { createServer } from "node:http";
import { connect } from "node:net";
import { checkPush } from "../../lib/images/job-image.ts";
import type { ImageProgress } from "../../lib/images/types.ts";
import { parseImageName } from "../../lib/pod/image-name.ts";
import { certificate } from "../support/certificates.ts";
import { BASIC, FakeRegistry, type Habits, USER } from "../support/fake-registry.ts";
import { folder } from "../support/files.ts";
import { build, INSTALLED, loginTo, pullWhole, requestIn } from "../support/images.ts";
import { envOf, listen } from "../support/loopback.ts";

const failureOf = (work: Promise<unknown>): Promise<string> =>
  work.then(() => assert.fail("it succeeded"), (error) => error.message);

const HABITS: Habits[] = [
  { auth: "basic" },
  { auth: "token" },
  { auth: "token", hidesNew: true },
  { auth: "token", tokenUses: 12 },
  { auth: "token", storageElsewhere: true, mounts: "started as uploads" },
  { auth: "basic", storageElsewhere: true, mounts: "denied" },
  { noDigestHeader: true, immutableTags: true },
];

for (const habits of HABITS) {
  Deno.test(`an image is built and found in a registry with ${Deno.inspect(habits)}`, async () => {
    await using registry = await FakeRegistry.start(habits);
    using login = loginTo(registry.host);
    const request = { ...requestIn(registry), installed: INSTALLED };
    const image = await build(request, login);
    const whole = pullWhole(registry, image.reference);
    assert.deepEqual(await build(request, login), { ...image, built: false });
    const copied = registry.named("PUT upload")
      .some(({ url }) => url.searchParams.get("digest") === whole.manifest.layers[0].digest);
    assert.equal(copied, habits.mounts !== undefined);
    if (!habits.storageElsewhere) assert.equal(registry.uploads.size, 0);
    const stored = JSON.stringify(whole.config) + whole.tars.join();
    for (const secret of [BASIC, USER.password, "token-"]) assert.ok(!stored.includes(secret));
  });
}

Deno.test("a public base in another registry is copied, and gets no login", async () => {
  await using open = await FakeRegistry.start({ auth: "anonymous", storageElsewhere: true });
  await using own = await FakeRegistry.start({ auth: "basic" });
  using login = loginTo(own.host);
  const base = open.addBase({ architecture: ["amd64", "arm64"] });
  const { reference } = await build({ base, repository: `${own.host}/etl` }, login);
  pullWhole(own, reference);
  assert.ok(open.calls.every(({ headers }) => !headers.authorization?.includes(BASIC)));
});

Deno.test("a base that is named by its digest stays the same when its tag moves", async () => {
  await using registry = await FakeRegistry.start();
  const request = requestIn(registry);
  const digest = registry.shelf("spark").tags.get("4");
  registry.addBase({ content: "newer" });
  const { base } = await build({ ...request, base: `${request.base}@${digest}` });
  assert.equal(base, `${registry.host}/spark@${digest}`);
});

Deno.test("a refusal has the registry's words and the next step, and no credential", async () => {
  await using registry = await FakeRegistry.start({ auth: "token", mustExist: true });
  using login = loginTo(registry.host);
  const request = requestIn(registry);
  assert.match(
    await failureOf(build(request)),
    /^Cannot read \S+spark:4: .* 401: UNAUTHORIZED: .*\nNo login .* docker login 127\.0\.0\.1:\d+$/,
  );
  assert.match(
    await failureOf(build(request, login)),
    /^Cannot push to \S+: .* NAME_UNKNOWN: The repository with name 'data\/etl' does not exist$/,
  );
  assert.match(
    await failureOf(build({ ...request, base: `${registry.host}/spark:5` }, login)),
    /^Cannot read \S+spark:5: .* 404: MANIFEST_UNKNOWN: manifest unknown$/,
  );
  const wrong = btoa("ci:wr0ng-password");
  login.write("config.json", { auths: { [registry.host]: { auth: wrong } } });
  const refused = await failureOf(checkPush(request.repository, login));
  assert.match(refused, /incorrect username or password.*\nCheck .* login from \S+config\.json/);
  assert.ok(!refused.includes(wrong), refused);
});

Deno.test("what a server says is shown briefly, as text, and without a signature", async () => {
  await using registry = await FakeRegistry.start({ storageElsewhere: true });
  const request = requestIn(registry);
  const cases: [(url: URL) => string, RegExp][] = [
    [() => "<html><head><title>413 Too Large</title></head>...", /400: 413 Too Large$/],
    [(url) => `bad ${url.searchParams.get("signature")}`, /400: bad <redacted>$/],
    [() => `\x1b[2J${"a\n".repeat(5000)}`, /400: \\u001b\[2Ja a [a ]{500,600}$/],
    [() => '{"errors":[{"code":"UNKNOWN","detail":{"Enclosed":{"Err":28}}}]}', /no space left/],
  ];
  for (const [body, expected] of cases) {
    registry.fault = ({ name, url }, proceed) =>
      name === "GET storage" ? { status: 400, body: body(url) } : proceed();
    assert.match(await failureOf(build(request)), expected);
  }
});

Deno.test("a host that a redirect leads to cannot ask for the login", async () => {
  await using registry = await FakeRegistry.start({ auth: "basic", storageElsewhere: true });
  using login = loginTo(registry.host);
  registry.fault = ({ name, url }, proceed) =>
    name === "GET storage"
      ? { status: 401, headers: { "www-authenticate": `Bearer realm="${url.origin}/a/b"` } }
      : proceed();
  assert.match(await failureOf(build(requestIn(registry), login)), /HTTP status 401/);
  assert.deepEqual(registry.named("GET storage").map((it) => it.headers.authorization), [
    undefined,
  ]);
});

Deno.test("a login is found in each form that Docker and Podman write", async () => {
  await using registry = await FakeRegistry.start({ auth: "token" });
  const { host } = registry;
  registry.tokens.set("standing", { rights: ["a/b:pull", "a/b:push"], uses: Infinity });
  using files = folder();
  const helper = (name: string, script: string) =>
    Deno.chmodSync(files.write(`docker-credential-${name}`, `#!/bin/sh\n${script}\n`), 0o755);
  const answer = (Username: string, Secret: string) =>
    `[ "$1 $(/bin/cat)" = "get ${host}" ] && echo '${JSON.stringify({ Username, Secret })}'`;
  helper("password", `echo >>${files.at("asked")}; ${answer(USER.name, USER.password)}`);
  helper("identity", answer("<token>", USER.identityToken));
  helper("empty", "echo credentials not found in native keychain; exit 1");
  helper("expired", "echo Token has expired, run sso login; exit 1");
  helper("garbled", `echo 'Secret: ${USER.password}'`);
  const env = envOf({ HOME: files.path, PATH: files.path });
  const push = (config: object | string) => {
    files.write(".docker/config.json", config);
    return checkPush(`${host}/a/b`, { env });
  };
  const good = { auths: { [host]: { auth: BASIC } } };
  for (
    const config of [
      { auths: { [`https://${host}/v1/`]: { auth: `${BASIC}\n`, email: null } } },
      { auths: { [host]: { username: USER.name, password: USER.password } } },
      { auths: { [host]: { auth: btoa("0000:"), identitytoken: USER.identityToken } } },
      { auths: { [host]: { registrytoken: "standing" } } },
      { auths: { [host]: { auth: "eDp5" }, [`${host}/a`]: { auth: BASIC }, [`${host}/a/bc`]: {} } },
      { auths: { [host]: {} }, credsStore: "password" },
      { credsStore: "password" },
      { credsStore: "expired", credHelpers: { [host]: "identity" } },
      { ...good, credsStore: "empty" },
      { ...good, credHelpers: { [`${host}0`]: "expired" } },
      `\uFEFF${JSON.stringify(good, null, "\t").replaceAll("\n", "\r\n")}`,
    ]
  ) await push(config);
  assert.equal(Deno.readTextFileSync(files.at("asked")), "\n", "a helper is asked once");
  await checkPush(`${host}/a/b`, { env: envOf({ REGISTRY_AUTH_FILE: files.write("a", good) }) });

  const failures: [object | string, RegExp][] = [
    ["", /No login to this registry was found/],
    [{ auths: { [host.slice(0, -1)]: { auth: BASIC } } }, /No login/],
    [{ credsStore: "expired" }, /-expired exited with code 1: Token has expired, run sso login$/],
    [{ credsStore: "garbled" }, /-garbled did not print a login as JSON$/],
    [{ credsStore: "absent" }, /docker-credential-absent cannot be started: not found/],
    [`{"auths": {"${host}": {"auth": "${BASIC}"},}}`, /config\.json: is not a JSON object$/],
    [{ auths: { [host]: BASIC } }, /config\.json: auths is not as Docker writes it$/],
    [{ auths: { [host]: { auth: "ci:plain" } } }, /config\.json: the login to \S+ is damaged/],
  ];
  for (const [config, expected] of failures) assert.match(await failureOf(push(config)), expected);
});

/** Takes every tunnel to this port of this machine, whatever name was asked for. */
async function proxyTo(host: string) {
  const asked = new Set<string>();
  const server = createServer().on("connect", ({ url }, socket) => {
    asked.add(url!);
    const onward = connect(Number(host.split(":")[1]), "127.0.0.1", () => {
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      socket.pipe(onward).pipe(socket);
    }).on("error", () => {});
    socket.on("close", () => onward.destroy());
  });
  const running = await listen(server);
  return { ...running, asked, url: `http://127.0.0.1:${running.port}` };
}

Deno.test("a private authority is trusted from certs.d, also through a proxy", async () => {
  const [authority, stranger] = [certificate("authority"), certificate("stranger")];
  const server = certificate("registry", { issuer: authority, hosts: ["registry.invalid"] });
  const client = certificate("client", { issuer: authority, hosts: ["client.invalid"] });
  const tls = { ...server, ca: authority.cert, requestCert: true };
  await using registry = await FakeRegistry.start({ auth: "basic", mounts: "denied", tls });
  await using proxy = await proxyTo(registry.host);
  using login = loginTo("registry.invalid");
  const env = envOf({ DOCKER_CONFIG: login.path, HTTPS_PROXY: proxy.url });
  registry.addBase();
  const request = { base: "registry.invalid/spark:4", repository: "registry.invalid/etl" };
  const trust = (name: string, pem: string) => login.write(`certs.d/registry.invalid/${name}`, pem);
  trust("client.cert", client.cert);
  trust("client.key", client.key);
  trust("ca.crt", stranger.cert);
  assert.match(
    await failureOf(build(request, { env })),
    /through the proxy .* not signed by a trusted authority; save .*registry\.invalid\/ca\.crt$/,
  );
  assert.deepEqual(registry.calls, []);
  trust("ca.crt", authority.cert);
  const onProgress = ({ reason }: ImageProgress) => assert.notEqual(reason, "RegistryRetry");
  pullWhole(registry, (await build(request, { env, onProgress })).reference);
  assert.deepEqual([...proxy.asked], ["registry.invalid:443"]);

  const plain = `http://${registry.host}/elsewhere`;
  const ways = [{ location: plain }, { "www-authenticate": `Bearer realm="${plain}"` }];
  for (const headers of ways as Record<string, string>[]) {
    registry.fault = () => ({ status: headers.location ? 307 : 401, headers });
    assert.match(await failureOf(build(request, { env })), /points to http:\S+, which is not encr/);
  }
});

Deno.test("another machine's registry gets plain HTTP only if a variable names it", async () => {
  await using registry = await FakeRegistry.start();
  await using proxy = await proxyTo(registry.host);
  const proxies = { HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url };
  const push = (more: object) =>
    checkPush("registry.invalid:5000/etl", { env: envOf({ ...proxies, ...more }) });
  assert.match(await failureOf(push({})), /cannot reach https:\/\/registry\.invalid:5000/);
  await push({ SPARK_ON_K8S_PLAIN_HTTP_REGISTRIES: "other.invalid, registry.invalid:5000" });
  assert.equal(registry.named("POST upload").length, 1);
});

Deno.test("names are read as container runtimes read them", () => {
  const digest = `sha256:${"a".repeat(64)}`;
  const read = (text: string) => {
    const image = parseImageName(text);
    return image && [image.registry, image.repository, image.tag, image.digest].join(" ").trim();
  };
  assert.equal(read("example"), "docker.io library/example");
  assert.equal(read("example:5000"), "docker.io library/example 5000");
  assert.equal(read("example/spark:1"), "docker.io example/spark 1");
  assert.equal(read("index.docker.io/example"), "docker.io library/example");
  assert.equal(read("localhost/a"), "localhost a");
  assert.equal(read("[::1]:5000/a__b/c--d"), "[::1]:5000 a__b/c--d");
  assert.equal(read(`A.invalid:1/a/b:v1_X@${digest}`), `a.invalid:1 a/b v1_X ${digest}`);
  const bad = ["", "a/B", "https://a.invalid/b", "a.invalid/", "a/../b", "u:p@a.invalid/b", "a:"];
  for (const text of [...bad, "a.invalid:99999/b", "a@sha256:1", "a?b", "a".repeat(300)]) {
    assert.equal(read(text), undefined, text);
  }
});
