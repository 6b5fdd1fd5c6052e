import assert from "node:assert/strict";
import { cli } from "./support/cli.ts";
import { APP, fakeApi } from "./support/fake-api.ts";
import { folder } from "./support/files.ts";

async function deno(...args: string[]) {
  const { code, ...output } = await new Deno.Command(Deno.execPath(), {
    args,
    env: { NO_COLOR: "1" },
  }).output();
  const [stdout, stderr] = [output.stdout, output.stderr].map((bytes) =>
    new TextDecoder().decode(bytes)
  );
  return { code, stdout, stderr };
}

Deno.test("the bundle behaves as the source does", async () => {
  using dir = folder();
  const built = await deno("run", "-A", "scripts/build.ts", dir.at("dist"));
  assert.equal(built.code, 0, built.stderr);
  const main = dir.at("dist/main.js");
  assert.ok(!/(^|;)import[ {"*]/m.test(Deno.readTextFileSync(main)), "it imports at start-up");

  for (
    const line of [
      "job plan examples/pi.yaml --output yaml",
      "job plan examples/pi.yaml --conf SECRET",
      "job plan examples/pi.yaml --profile",
      "job validate examples --all-profiles",
      "job assess-operator examples/spark-application.yaml --output json",
      "job schema",
      "completions bash -- job pl",
    ]
  ) {
    const { json: _, ...expected } = await cli(line.split(" "));
    assert.deepEqual(
      await deno("run", "--no-config", "--allow-read", "--deny-net", main, ...line.split(" ")),
      expected,
    );
  }
  await using api = await fakeApi();
  const submitted = await deno(
    "run",
    "-A",
    main,
    "app",
    "submit",
    ...APP,
    "--kubeconfig",
    api.kubeconfig,
  );
  assert.deepEqual([submitted.code, api.pods().length], [0, 1], submitted.stderr);
});
