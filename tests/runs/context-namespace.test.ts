import assert from "node:assert/strict";
import { fakeApi } from "../support/fake-api.ts";
import { kubeconfig } from "../support/loopback.ts";

Deno.test("a search that finds nothing says when the context has another namespace", async () => {
  await using api = await fakeApi();
  const config = kubeconfig({ server: api.url });
  Object.assign(config.contexts[0].context, { namespace: "team" });
  api.files.write("kubeconfig", config);
  const hint = /Context test has another namespace; to look there, pass -n team/;
  for (
    const line of [
      "apps list",
      "apps prune",
      "app status etl",
      "app logs etl",
      "job list",
      "job undeploy etl",
    ]
  ) {
    const args = line.split(" ");
    assert.match((await api.cli(args)).stderr, hint, line);
    assert.doesNotMatch((await api.cli([...args, "-n", "team"])).stderr, /another namespace/, line);
  }
  assert.doesNotMatch((await api.cli(["apps", "list", "-A"])).stderr, hint);
  await api.submit();
  assert.doesNotMatch((await api.cli(["apps", "list"])).stderr, hint);
});
