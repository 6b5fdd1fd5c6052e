import assert from "node:assert/strict";
import { parseDocuments } from "../../lib/yaml/parse.ts";
import { cli } from "../support/cli.ts";
import { folder, jobData } from "../support/files.ts";
import { kubeconfig, reply, serve } from "../support/loopback.ts";

Deno.test("namespace setup --dry-run needs no cluster and grants nothing cluster-wide", async () => {
  const args = ["namespace", "setup", "--submitter", "ci:runner", "--dry-run"];
  const env = { SPARK_ON_K8S_NAMESPACE: "007", SPARK_ON_K8S_SERVICE_ACCOUNT: "etl" };
  const { resources } = (await cli([...args, "--output", "json"], { env })).json();
  assert.deepEqual(parseDocuments((await cli(args, { env })).stdout).map((d) => d.data), resources);
  assert.partialDeepStrictEqual(resources, [
    { kind: "Namespace", metadata: { name: "007" } },
    { kind: "ServiceAccount", metadata: { name: "etl", namespace: "007" } },
    { kind: "Role" },
    { kind: "RoleBinding", subjects: [{ name: "etl", namespace: "007" }] },
    { kind: "Role" },
    { kind: "RoleBinding", subjects: [{ name: "runner", namespace: "ci" }] },
  ]);
  assert.doesNotMatch(JSON.stringify(resources), /Cluster|\*/);
  assert.doesNotMatch(JSON.stringify(resources[2]), /secrets/);
});

Deno.test("bad input is refused before a kubeconfig is looked for", async () => {
  using files = folder({ job: jobData({ image: null }) });
  const cases: [string[], number, RegExp][] = [
    [["namespace", "setup", "-n", "a/b"], 1, /namespace "a\/b" must be/],
    [["namespace", "setup", "--service-account", ".."], 1, /service account "\.\." must be/],
    [["namespace", "setup", "--submitter", "runner"], 1, /NAMESPACE:ACCOUNT/],
    [["doctor", "--profile", "production"], 2, /--profile needs a job file/],
    [["doctor", files.at("job")], 1, /image/],
    [["app", "ui", "etl", "--port", "65536"], 2, /at most 65535/],
  ];
  for (const [args, code, message] of cases) {
    const result = await cli(args);
    assert.match(result.stderr, message);
    assert.equal(result.code, code);
  }
});

Deno.test("doctor fails on a server that is too old, refuses the login or is down", async () => {
  let answer: [object, number] = [{ gitVersion: "v1.26.15-eks-1" }, 200];
  await using server = await serve((_, response) => reply(response, ...answer));
  using files = folder({ config: kubeconfig({ server: server.url }) });
  const expectFailure = async (message: RegExp) => {
    const { code, stdout } = await cli(["doctor", "--kubeconfig", files.at("config")]);
    assert.match(stdout, /^failed +connection .*\n$/);
    assert.match(stdout, message);
    assert.equal(code, 1);
  };
  await expectFailure(/1.27 or later is needed/);
  answer = [{}, 401];
  await expectFailure(/did not accept the credentials of context test/);
  await server.stop();
  await expectFailure(/connection refused/);
});
