import assert from "node:assert/strict";
import { gunzipSync } from "node:zlib";
import { loadAll } from "js-yaml";
import { cli } from "../support/cli.ts";
import type { Json } from "../support/cluster.ts";
import { fakeApi } from "../support/fake-api.ts";
import { folder } from "../support/files.ts";

const CONFIG = "apiVersion: monitor.spark-on-k8s/v1\nkind: SparkMonitor\ndestinations:\n";

function deno(...args: string[]) {
  const { code, stdout, stderr } = new Deno.Command(Deno.execPath(), { args }).outputSync();
  assert.equal(code, 0, new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout);
}

const packedIn = (objects: Json[]) =>
  Uint8Array.fromBase64(objects.find((it) => it.binaryData).binaryData["bundle.json.gz"]);
const filesIn = (objects: Json[]) => JSON.parse(gunzipSync(packedIn(objects)).toString());

Deno.test("a dry run has the whole program, from the source and from a bundle", async () => {
  const words = ["monitor", "install", "--dry-run", "-n", "spark", "--max-size", "20g"];
  const objects: Json[] = loadAll((await cli(words)).stdout);
  assert.equal(objects[0].spec.resources.requests.storage, "25Gi");
  assert.ok(!objects.some(({ kind }) => kind === "Secret"));
  // A ConfigMap holds 1 MiB. Past this size, it is time for another way to ship the code.
  assert.ok(packedIn(objects).length < 800 * 1024);

  using bundle = folder({ ...filesIn(objects), "unrelated.js": "private" });
  const isolated = ["run", "-A", "--no-config", "--no-npm", "--no-remote", bundle.at("main.js")];
  assert.deepEqual(filesIn(loadAll(deno(...isolated, ...words))), filesIn(objects));
});

Deno.test("an install refuses bad input before it sends anything", async () => {
  await using api = await fakeApi();
  const config = api.files.write("m.yaml", `${CONFIG}  team: {type: slack, url_from_env: URL}\n`);
  for (
    const [flags, pattern] of [
      [["--config", config], /destinations\.team: needs url_from_secret/],
      [["--config", "absent.yaml"], /absent\.yaml/],
      [["--image", "two words"], /--image must be an image/],
      [["--storage-class", "Not_Valid"], /--storage-class must be the name/],
      [["--keep-for", "0"], /--keep-for/],
      [["-n", "Not_Valid"], /namespace/],
    ] as const
  ) {
    const { code, stderr } = await api.cli(["monitor", "install", ...flags]);
    assert.notEqual(code, 0);
    assert.match(stderr, pattern);
  }
  assert.deepEqual(api.calls, []);
});
