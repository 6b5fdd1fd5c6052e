import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { folder } from "../support/files.ts";
import { reply, serve } from "../support/loopback.ts";

const SCRIPT = new URL("../../scripts/compile.ts", import.meta.url).href;

/** Compiles with an empty cache, behind a proxy that refuses every download. */
async function compile(args: string[], env = {}) {
  using project = folder({ "dist/main.js": "console.log('spark-on-k8s job')" });
  await using proxy = await serve((_, response) => reply(response, {}, 403));
  const { code, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", "--no-config", SCRIPT, ...args],
    cwd: project.path,
    clearEnv: true,
    env: {
      DENO_DIR: project.at("cache"),
      DENO_NO_UPDATE_CHECK: "1",
      HTTPS_PROXY: proxy.url,
      ...env,
    },
  }).output();
  assert.equal(code, 1);
  assert.equal(existsSync(project.at("release/SHA256SUMS")), false);
  return new TextDecoder().decode(stderr);
}

Deno.test("compile names DENORT_BIN when the runtime cannot be downloaded", async () => {
  const message = await compile(["aarch64-apple-darwin"]);
  assert.match(message, /Cannot download Deno's runtime for aarch64-apple-darwin.*set DENORT_BIN/);
});

Deno.test("compile refuses one runtime for several targets, and unknown targets", async () => {
  assert.match(await compile(["all"], { DENORT_BIN: "denort" }), /name that target alone/);
  assert.match(await compile(["linux"]), /Unknown target "linux"/);
});
