import assert from "node:assert/strict";
import { connect } from "../../lib/kube/connection/connect.ts";
import { folder } from "../support/files.ts";
import { connectTo, envOf, kubeconfig, reply, serve } from "../support/loopback.ts";

const at = (port: number) => ({ server: `https://127.0.0.1:${port}` });

function chosen(choice: object, env: Record<string, string>) {
  using api = connect(choice, { env: envOf(env) });
  return `${api.context} ${new URL(api.server).port}`;
}

Deno.test("the named file wins over KUBECONFIG, and that over the home folder", () => {
  using files = folder();
  files.write(".kube/config", kubeconfig(at(1), {}, "home"));
  const env = { HOME: files.path, KUBECONFIG: files.write("a", kubeconfig(at(2), {}, "listed")) };
  const config_file = files.write("b", kubeconfig(at(3), {}, "named"));
  assert.equal(chosen({ config_file }, env), "named 3");
  assert.equal(chosen({}, env), "listed 2");
  assert.equal(chosen({}, { HOME: files.path, KUBERNETES_SERVICE_HOST: "::1" }), "home 1");
});

Deno.test("in a KUBECONFIG list the first file to set a name wins, whole", () => {
  using files = folder();
  const second = kubeconfig({ ...at(2), "proxy-url": "ftp://never-read" });
  second.contexts.push({ name: "other", context: { cluster: "other", user: "test" } });
  second.clusters.push({ name: "other", cluster: at(3) });
  const KUBECONFIG = [
    `${files.path}/missing`,
    "",
    files.write("empty", "# nothing yet\n"),
    files.write("first", { "current-context": "", clusters: [{ name: "test", cluster: at(1) }] }),
    files.write("second", second),
    files.write("third", { "current-context": "other", clusters: null }),
  ].join(":");
  assert.equal(chosen({}, { KUBECONFIG }), "test 1");
  assert.equal(chosen({ context: "other" }, { KUBECONFIG }), "other 3");
});

Deno.test("with no cluster to use there is an error, never a guess", () => {
  using files = folder();
  const home = { HOME: files.path };
  assert.throws(() => chosen({}, home), /no kubeconfig was found/);
  assert.throws(() => chosen({ in_cluster: true }, home), /this is not a pod/);
  assert.throws(
    () => chosen({ context: "prod" }, { KUBERNETES_SERVICE_HOST: "127.0.0.1" }),
    /no kubeconfig defines the context "prod"/,
  );
  files.write(".kube/config", kubeconfig(at(1), {}, "production"));
  assert.throws(
    () => chosen({}, { ...home, KUBECONFIG: "/no/such" }),
    /names no file that exists/,
  );
  assert.throws(() => chosen({ context: "prodution" }, home), /did you mean "production"/);
  assert.throws(() => chosen({ config_file: "/no/such" }, home), { code: "read_error" });
  const config_file = files.write("bare", { ...kubeconfig(at(1)), "current-context": "" });
  assert.throws(() => chosen({ config_file }, home), /no current-context is set/);
});

Deno.test("a kubeconfig saved on Windows, with anchors and numeric names, reads the same", async () => {
  await using server = await serve(({ request, path }, response) =>
    reply(response, [path, request.headers.authorization])
  );
  using files = folder();
  const lines = [
    "\ufeff---",
    "current-context: &name 007 # mine",
    "contexts: [{name: *name, context: {cluster: 1.10, user: no}}]",
    `clusters: [{name: 1.10, cluster: {server: "${server.url}/k8s/clusters/c-1/"}}, {name: broken}]`,
    "users: [{name: no, user: {token: 0123456789012345678901}}]",
  ];
  using api = connect({ config_file: files.write("c", lines.join("\r\n")) }, {
    env: envOf({}),
  });
  assert.equal(api.context, "007");
  assert.deepEqual(await api.request({ path: "/version" }), [
    "/k8s/clusters/c-1/version",
    "Bearer 0123456789012345678901",
  ]);
});

Deno.test("a faulty kubeconfig names the place and never the credential", () => {
  const secret = "hunter2";
  const pem = btoa("-----BEGIN CERTIFICATE-----");
  const cases: [object, object, RegExp][] = [
    [{}, {}, /config:\d+:\d+: clusters\[0\].cluster.server: is required/],
    [{ server: `https://me:${secret}@host` }, {}, /server: expected a URL/],
    [{ ...at(1), "proxy-url": `ftp://me:${secret}@host` }, {}, /proxy-url: expected an http/],
    [{ ...at(1), "certificate-authority-data": secret }, {}, /is not base64-encoded PEM/],
    [{ ...at(1), "certificate-authority-data": pem, "insecure-skip-tls-verify": true }, {}, /keep/],
    [at(1), { token: `${secret}\nmore` }, /user.token: expected a token/],
    [at(1), { token: [secret] }, /expected text, found a list/],
    [at(1), { token: secret, password: secret }, /both a token and a password/],
    [at(1), { tokenFile: "gone" }, /gone: cannot be read/],
    [at(1), { "client-certificate-data": pem }, /both a client certificate and a client key/],
    [at(1), { "as-groups": ["admins"] }, /user.as: is required/],
    [at(1), { "auth-provider": { name: "gcp" } }, /gke-gcloud-auth-plugin/],
    [at(1), { exec: { command: "x" } }, /exec.apiVersion: is required/],
  ];
  for (const [cluster, user, expected] of cases) {
    assert.throws(() => connectTo(cluster, user), (error: Error) => {
      assert.match(error.message, expected);
      return error.name === "SparkOnK8SError" && !Deno.inspect(error).includes(secret);
    });
  }
  using files = folder();
  const config_file = files.write("broken", `users:\n- user: {token: "${secret}\n`);
  assert.throws(
    () => chosen({ config_file }, {}),
    (error: Error) =>
      /broken:\d+.*invalid YAML/.test(error.message) && !/hunter/.test(error.stack!),
  );
});

Deno.test("a setting that goes unused is reported", () => {
  const exec = { apiVersion: "client.authentication.k8s.io/v1", command: "never-run" };
  const cases: [object, object, RegExp][] = [
    [at(1), { "token-file": "t" }, /token-file: unknown setting.*did you mean "tokenFile"/],
    [at(1), { token: "t", exec }, /exec: not run/],
    [at(1), { "auth-provider": { name: "oidc", config: { "id-token": "t" } } }, /not renewed/],
    [{ server: "http://cluster.invalid" }, { token: "t" }, /credentials are not sent/],
  ];
  for (const [cluster, user, expected] of cases) {
    const warnings: string[] = [];
    using _ = connectTo(cluster, user, { onWarning: (text) => warnings.push(text) });
    assert.equal(warnings.length, 1);
    assert.match(warnings[0], expected);
  }
});
