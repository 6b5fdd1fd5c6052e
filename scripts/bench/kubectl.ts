import { cluster } from "../../tests/support/cluster.ts";
import { jsonOf } from "./measure.ts";

export interface Kubectl {
  command: string;
  /** Such as `kubectl v1.34.3, native`. */
  description: string;
}

const ARCHITECTURE = { x86_64: "amd64", aarch64: "arm64" }[Deno.build.arch];

/** The test cluster's kubectl, unless it is emulated and the one on the PATH is not. */
export async function findKubectl(): Promise<Kubectl | undefined> {
  const found: Kubectl[] = [];
  for (const command of [cluster.kubectl, "kubectl"].filter(Boolean)) {
    const args = ["version", "--client", "--output", "json"];
    const version = (await jsonOf({ command, args }).catch(() => undefined))?.clientVersion;
    const kind = version?.platform.endsWith(ARCHITECTURE) ? "native" : "emulated";
    if (version) found.push({ command, description: `kubectl ${version.gitVersion}, ${kind}` });
  }
  return found.find(({ description }) => description.endsWith("native")) ?? found[0];
}
