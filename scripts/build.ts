// Writes the bundle: dist/main.js, and the chunks that only some commands load.
const staging = Deno.makeTempDirSync({ dir: ".", prefix: ".dist-" });
const { success } = await new Deno.Command(Deno.execPath(), {
  args: [
    "bundle",
    "--quiet",
    "--minify",
    "--code-splitting",
    "--external=kerberos",
    `--outdir=${staging}`,
    "main.ts",
  ],
}).spawn().status;

// Chunks are named by their contents, so the old ones must go; a failed build leaves them.
if (success) {
  Deno.mkdirSync("dist", { recursive: true });
  Deno.removeSync("dist", { recursive: true });
  Deno.chmodSync(staging, 0o755);
  Deno.renameSync(staging, "dist");
} else {
  Deno.removeSync(staging, { recursive: true });
  Deno.exit(1);
}
