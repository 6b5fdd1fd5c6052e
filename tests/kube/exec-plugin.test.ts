import assert from "node:assert/strict";
import { connect, type ConnectOptions } from "../../lib/kube/connection/connect.ts";
import { until } from "../support/cluster.ts";
import { folder } from "../support/files.ts";
import { envOf, kubeconfig, reply, serve } from "../support/loopback.ts";

const apiVersion = "client.authentication.k8s.io/v1";
const version = { path: "/version" };

/** A plugin that counts its runs in `$n`, and a server that accepts tokens from `oldest` on. */
async function setUp(script: string, exec = {}) {
  const files = folder();
  const state = { oldest: 1 };
  const server = await serve(({ request }, response) => {
    const token = Number(request.headers.authorization?.slice(7));
    reply(response, token, token >= state.oldest ? 200 : 401);
  });
  const counting = `cd "${files.path}"; echo >> runs; n=$(wc -l < runs | tr -d ' ')`;
  Deno.chmodSync(files.write("bin/login", `#!/bin/sh\n${counting}\n${script}\n`), 0o755);
  const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { tenant: 7 } }];
  const config_file = files.write(
    "config",
    kubeconfig({ server: server.url, extensions }, {
      exec: { apiVersion, command: "./bin/login", interactiveMode: "Never", ...exec },
    }),
  );
  return {
    files,
    state,
    url: server.url,
    read: (name: string) => Deno.readTextFileSync(`${files.path}/${name}`),
    connect: (options?: ConnectOptions) => connect({ config_file }, { env: envOf({}), ...options }),
    async [Symbol.asyncDispose]() {
      files[Symbol.dispose]();
      await server.stop();
    },
  };
}

const printToken = (extra = "") =>
  `echo '{"kind":"ExecCredential","apiVersion":"${apiVersion}","status":{"token":"'$n'"${extra}}}'`;

Deno.test("a plugin gets its arguments, variables and KUBERNETES_EXEC_INFO", async () => {
  await using test = await setUp(
    `printf '%s\\n' "$1" "$TEAM" "$KUBERNETES_EXEC_INFO" > seen; echo Visit the page >&2; ${printToken()}`,
    { args: ["a b; $c"], env: [{ name: "TEAM", value: "data" }], provideClusterInfo: true },
  );
  const warnings: string[] = [];
  using api = test.connect({ onWarning: (text) => warnings.push(text) });
  assert.equal(await api.request(version), 1);
  const [argument, team, info] = test.read("seen").split("\n");
  assert.deepEqual([argument, team], ["a b; $c", "data"]);
  assert.deepEqual(JSON.parse(info), {
    kind: "ExecCredential",
    apiVersion,
    spec: { interactive: false, cluster: { server: test.url, config: { tenant: 7 } } },
  });
  assert.deepEqual(warnings, ["Visit the page"]);
});

Deno.test("a refused token is renewed once for all concurrent callers", async () => {
  await using test = await setUp(printToken());
  using api = test.connect();
  const many = () => Promise.all(Array.from({ length: 20 }, () => api.request(version)));
  assert.deepEqual(new Set(await many()), new Set([1]));
  test.state.oldest = 2;
  assert.deepEqual(new Set(await many()), new Set([2]));
  test.state.oldest = 99;
  await assert.rejects(api.request(version), /did not accept the credentials/);
  assert.equal(test.read("runs").length, 3);
});

Deno.test("an expired token is renewed before it is sent", async () => {
  const expiry = `year=2001; [ $n = 1 ] || year=2999`;
  await using test = await setUp(
    `${expiry}; ${printToken(`,"expirationTimestamp":"'$year'-01-01T00:00:00Z"`)}`,
  );
  using api = test.connect();
  await api.login();
  assert.deepEqual([await api.request(version), await api.request(version)], [2, 2]);
});

Deno.test("a failing plugin is explained without its output or arguments", async () => {
  const cases: [string, object, RegExp][] = [
    ["echo hunter2; echo SSO session expired >&2; exit 7", {}, /code 7: SSO session expired$/],
    ["echo hunter2", {}, /did not print an ExecCredential/],
    ["yes hunter2", {}, /printed more than 1 MiB/],
    [`n=; ${printToken()}`, {}, /neither a usable token/],
    [printToken(), { apiVersion: `${apiVersion}beta1` }, /did not answer in/],
    ["", { command: "./gone", installHint: "Install\nit." }, /not found. Install it\.$/],
  ];
  for (const [script, exec, expected] of cases) {
    await using test = await setUp(script, { args: ["hunter2"], ...exec });
    using api = test.connect();
    await assert.rejects(api.request(version), (error: Error) => {
      assert.match(error.message, expected);
      return !Deno.inspect(error).includes("hunter2");
    });
  }
});

Deno.test("a plugin that hangs is stopped by its deadline, or with the connection", async () => {
  await using test = await setUp("exec sleep 600");
  await assert.rejects(test.connect({ pluginTimeoutMs: 100 }).login(), /did not finish in 0.1 s/);
  test.files.write("runs", "");
  const api = test.connect();
  const request = assert.rejects(api.request(version), { code: "interrupted" });
  await until("the plugin runs", () => test.read("runs"), { everyMs: 5 });
  api[Symbol.dispose]();
  await request;
});

Deno.test("one caller's abort leaves the login that it began to the others", async () => {
  await using test = await setUp(`until [ -e go ]; do sleep 0.02; done; ${printToken()}`);
  using api = test.connect();
  const impatient = api.request({ ...version, signal: AbortSignal.timeout(100) });
  const patient = api.request(version);
  await assert.rejects(impatient, { name: "TimeoutError" });
  test.files.write("go", "");
  assert.equal(await patient, 1);
});

Deno.test("a plugin that kubectl's preferences forbid is not run", async () => {
  await using test = await setUp(printToken());
  test.files.write(".kube/kuberc", {
    apiVersion: "kubectl.config.k8s.io/v1beta1",
    kind: "Preference",
    credentialPluginPolicy: "DenyAll",
  });
  await assert.rejects(
    test.connect({ env: envOf({ HOME: test.files.path }) }).login(),
    /kuberc: .*DenyAll/,
  );
  assert.throws(() => test.read("runs"), Deno.errors.NotFound);
});
