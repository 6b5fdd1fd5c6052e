// The servers that jobs on real data need beside the cluster, and another engine to check them by.
import { fileURLToPath } from "node:url";
import { cluster } from "./cluster.ts";

const DUCKDB = fileURLToPath(new URL("../../scripts/duckdb.sh", import.meta.url));

export async function outputOf(program: string, args: string[], cwd?: string): Promise<string> {
  const { success, stdout } = await new Deno.Command(program, { args, cwd, stderr: "inherit" })
    .output();
  if (!success) throw new Error(`${program} ${args.join(" ")} failed`);
  return new TextDecoder().decode(stdout);
}

/** Runs a file of SQL in a folder, and resolves to its rows as CSV. */
export function duckdb(file: string, cwd: string): Promise<string> {
  return outputOf(DUCKDB, ["-no-init", "-bail", "-csv", "-f", Deno.realPathSync(file)], cwd);
}

/** A bucket that is deleted with its scope. Needs `s3`. */
export async function createBucket() {
  const rclone = (...args: string[]) => outputOf(cluster.s3, args);
  const server: Record<"endpoint" | "accessKey" | "secretKey", string> = JSON.parse(await rclone());
  const name = `test-${crypto.randomUUID().slice(0, 8)}`;
  await rclone("mkdir", `s3:${name}`);
  return {
    ...server,
    name,
    upload: (folder: string, prefix = "") => rclone("copy", folder, `s3:${name}/${prefix}`),
    download: (prefix: string, folder: string) => rclone("copy", `s3:${name}/${prefix}`, folder),
    async [Symbol.asyncDispose]() {
      await rclone("purge", `s3:${name}`);
    },
  };
}

/** Conf with which Spark asks only a mirror that has these packages. Needs `mirror`. */
export async function mirrorConf(packages: readonly string[]): Promise<Record<string, string>> {
  const url = await outputOf(cluster.mirror, [...packages]);
  return { "spark.kubernetes.driverEnv.DEFAULT_ARTIFACT_REPOSITORY": url.trim() };
}

/** The URL of a Python index, for pods, that has these packages. Needs `mirror`. */
export async function mirrorIndex(requirements: readonly string[]): Promise<string> {
  return (await outputOf(cluster.mirror, [...requirements])).trim();
}

/** The same repository or index, where it asks for a login. */
export function behindLogin(url: string, login = "builder:mirror-password"): string {
  return url.replace(/\/\/([^/]*)/, `//${login}@$1/private`);
}
