// An installed monitor runs the very code that installed it, so no image of this tool is needed.
import { fileURLToPath, pathToFileURL } from "node:url";
import { gzip } from "../../history/compression.ts";
import { SparkOnK8SError } from "../../support/errors.ts";

const ENTRY = "main.js";
const CHUNK = /\b(?:from|import)[\s(]*["'`]\.\/([\w.-]+\.js)["'`]/g;

/** The files of this tool's bundle by their names, as gzipped JSON. */
export async function packOwnBundle(signal?: AbortSignal): Promise<Uint8Array> {
  const here = new URL(import.meta.url);
  // In the bundle and in an executable, this module is a chunk beside the others.
  const files = await (here.pathname.endsWith(".ts") ? bundleSource(signal) : readBundle(here))
    .catch((cause: unknown) => {
      signal?.throwIfAborted();
      const why = cause instanceof Error ? cause.message : cause;
      const message = `Cannot pack this tool's own code for the monitor: ${why}`;
      throw new SparkOnK8SError("operation_error", message, { cause });
    });
  return await gzip([new TextEncoder().encode(JSON.stringify(files))]);
}

async function bundleSource(signal?: AbortSignal): Promise<Record<string, string>> {
  if (Deno.build.standalone) throw new Error("it was compiled into another program");
  const main = new URL("../../../main.ts", import.meta.url);
  const folder = await Deno.makeTempDir({ prefix: "spark-on-k8s-" });
  try {
    const flags = ["--quiet", "--minify", "--code-splitting", `--outdir=${folder}`];
    const { success, stderr } = await new Deno.Command(Deno.execPath(), {
      args: ["bundle", ...flags, main.href],
      cwd: main.protocol === "file:" ? fileURLToPath(new URL(".", main)) : folder,
      env: { NO_COLOR: "1" },
      signal,
    }).output();
    if (!success) throw new Error(new TextDecoder().decode(stderr).trim());
    return await readBundle(pathToFileURL(`${folder}/`));
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}

/** It follows the imports, and so takes no other file that lies there. */
async function readBundle(beside: URL): Promise<Record<string, string>> {
  const files: Record<string, string> = {};
  const names = new Set([ENTRY]);
  for (const name of names) {
    files[name] = await Deno.readTextFile(new URL(name, beside));
    for (const [, chunk] of files[name].matchAll(CHUNK)) names.add(chunk);
  }
  return files;
}
