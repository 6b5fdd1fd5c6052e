// build.ts [FOLDER]: writes the bundle, dist/main.js and the chunks that only some commands load.
import { dirname } from "pathe";
import { build } from "rolldown";
import { deferCompression, deferNodeModule } from "./start-up.ts";

const [folder = "dist"] = Deno.args;
const staging = Deno.makeTempDirSync({ dir: dirname(folder), prefix: ".dist-" });
try {
  // Deno resolves the npm packages, but spreads what every command loads over many files.
  const flags = ["--quiet", "--code-splitting", `--outdir=${staging}/parts`];
  const bundle = new Deno.Command(Deno.execPath(), { args: ["bundle", ...flags, "main.ts"] });
  if (!(await bundle.spawn().status).success) throw new Error("deno bundle failed");

  await build({
    input: `${staging}/parts/main.js`,
    platform: "neutral",
    external: [/^node:/],
    preserveEntrySignatures: false,
    // Without `using`, so that an older Deno can run the offline commands.
    transform: { target: "es2023" },
    plugins: [deferNodeModule, deferCompression],
    output: { dir: `${staging}/dist`, minify: true, chunkFileNames: "[name].js" },
  });
  // Chunks are named by their contents, so the old ones must go; a failed build leaves them.
  Deno.mkdirSync(folder, { recursive: true });
  Deno.removeSync(folder, { recursive: true });
  Deno.renameSync(`${staging}/dist`, folder);
} finally {
  Deno.removeSync(staging, { recursive: true });
}
