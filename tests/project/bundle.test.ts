import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { zstdCompressSync } from "node:zlib";
import { zipSync } from "fflate";
import { basename } from "pathe";
import { CHROMIUM, NO_CHROMIUM, openBrowser, shows, spawnConsole } from "../support/browser.ts";
import { cli } from "../support/cli.ts";
import { APP, fakeApi } from "../support/fake-api.ts";
import { logOf, tasks } from "../support/event-logs.ts";
import { folder, jobData } from "../support/files.ts";

async function deno(args: string[], cwd?: string) {
  const { code, ...output } = await new Deno.Command(Deno.execPath(), {
    args,
    cwd,
    env: { NO_COLOR: "1" },
  }).output();
  const [stdout, stderr] = [output.stdout, output.stderr].map((bytes) =>
    new TextDecoder().decode(bytes)
  );
  return { code, stdout, stderr };
}

/** Does the COPY instructions of the Dockerfile's first stage. */
function copyAsDockerDoes(dir) {
  const dockerfile = Deno.readTextFileSync("scripts/Dockerfile");
  for (const [, paths] of dockerfile.matchAll(/^COPY (?!--from)(.*)/gm)) {
    const sources = paths.split(" ");
    const target = sources.pop();
    for (const source of sources) {
      const name = Deno.statSync(source).isDirectory ? "" : basename(source);
      cpSync(source, dir.at(`${target}/${name}`), { recursive: true });
    }
  }
}

Deno.test("the Dockerfile's files build a bundle that behaves as the source does", async (t) => {
  using dir = folder();
  copyAsDockerDoes(dir);
  const built = await deno(["task", "build"], dir.path);
  assert.equal(built.code, 0, built.stderr);
  const checked = await deno(["cache", "--no-check", "scripts/compile.ts"], dir.path);
  assert.equal(checked.code, 0, checked.stderr);
  const main = dir.at("dist/main.js");
  // The imports of the embedded Python and Java have no quotes.
  const staticImport = /(^|;)import(?=[ {"*])[^;\n]*"/m;
  assert.ok(!staticImport.test(Deno.readTextFileSync(main)), "it imports at start-up");

  for (
    const line of [
      "job plan examples/pi.yaml --output yaml",
      "job plan examples/pi.yaml --conf SECRET",
      "job plan examples/pi.yaml --profile",
      "job validate examples --all-profiles",
      "job assess-operator examples/spark-application.yaml --output json",
      "job plan examples/pi.yaml --set files=[lib/pod] --show-secrets --output json",
      "job schema",
      "app report --event-log tests/analysis/event-logs/etl.lz4",
      `job tune ${
        dir.write("etl.yaml", jobData())
      } --event-log tests/analysis/event-logs/etl.snappy`,
      "completions bash -- job pl",
    ]
  ) {
    const { json: _, ...expected } = await cli(line.split(" "));
    assert.deepEqual(
      await deno(["run", "--no-config", "--allow-read", "--deny-net", main, ...line.split(" ")]),
      expected,
    );
  }
  const frames = zstdCompressSync(logOf({ cores: 1, stages: [tasks(9, { ms: 60_000 })] }));
  const zip = dir.write("logs.zip", zipSync({ "etl.zstd": frames }));
  const job = dir.write("job.yaml", jobData({ executor_instances: { initial: 50 } }));
  const flags = ["--event-log", zip, "--succeeded", "--write"];
  const tuned = await deno(["run", "-A", main, "job", "tune", job, ...flags]);
  assert.match(Deno.readTextFileSync(job), /"initial":9\b/, tuned.stderr);

  await using api = await fakeApi();
  const submit = ["app", "submit", ...APP, "--kubeconfig", api.kubeconfig];
  const submitted = await deno(["run", "-A", main, ...submit]);
  assert.deepEqual([submitted.code, api.pods().length], [0, 1], submitted.stderr);

  using elsewhere = folder();
  cpSync(dir.at("dist"), elsewhere.path, { recursive: true });
  await using served = await spawnConsole(elsewhere.at("main.js"), api.kubeconfig);
  await t.step("copied elsewhere, it serves the console", async () => {
    for (
      const [path, text] of [["", /<h1>Runs/], ["page.css", /--accent/], [
        "page.js",
        /WebSocket/,
      ]] as const
    ) {
      assert.match(await (await fetch(served.url + path)).text(), text);
    }
  });
  await t.step({
    name: `its minified script works${CHROMIUM ? "" : ` (skipped: ${NO_CHROMIUM})`}`,
    ignore: !CHROMIUM,
    async fn() {
      await using browser = await openBrowser();
      const page = await browser.open(served.url);
      await shows(page, "tbody tr", "Pending");
      await page.getByLabel("Search").fill("no such run");
      await shows(page, "#content", "No run matches");
      assert.deepEqual(browser.problems, []);
    },
  });
});
