// How to reach a registry, from the same files as Docker.
import { join } from "pathe";
import type { Env } from "../../kube/config/entry.ts";
import { isLoopback } from "../../kube/connection/endpoint.ts";
import { machineAuthorities } from "../../kube/connection/tls.ts";
import { DOCKER_HUB } from "../../pod/image-name.ts";
import { readText, tryStat, unreadable } from "../../support/read-file.ts";
import { splitList } from "../../support/text.ts";

const PLAIN_HTTP_VARIABLE = "SPARK_ON_K8S_PLAIN_HTTP_REGISTRIES";

export interface Access {
  url: URL;
  ca?: string;
  cert?: string;
  key?: string;
  /** Where the user may put a private authority's certificate. */
  certificateFolder: string;
}

export function dockerFolder(env: Env): string | undefined {
  const home = env("HOME") || env("USERPROFILE");
  return env("DOCKER_CONFIG") || (home && join(home, ".docker")) || undefined;
}

export function accessTo(registry: string, env: Env): Access {
  // Windows allows no colon in a folder's name.
  const name = Deno.build.os === "windows" ? registry.replace(":", "") : registry;
  const folders = [dockerFolder(env), "/etc/docker"]
    .flatMap((folder) => folder ? join(folder, "certs.d", name) : []);
  const files = folders.flatMap(filesIn);
  const authorities = files.filter((file) => file.endsWith(".crt")).map((file) => readText(file));
  const client = files.find((file) => file.endsWith(".cert"));

  const host = registry === DOCKER_HUB ? "registry-1.docker.io" : registry;
  const secure = new URL(`https://${host}`);
  const isPlain = (isLoopback(secure) && authorities.length === 0) ||
    splitList(env(PLAIN_HTTP_VARIABLE) ?? "").includes(registry);
  return {
    url: isPlain ? new URL(`http://${host}`) : secure,
    ca: authorities.length > 0 ? [...authorities, machineAuthorities()].join("\n") : undefined,
    cert: client && readText(client),
    key: client && readText(client.replace(/cert$/, "key")),
    certificateFolder: folders[0],
  };
}

function filesIn(folder: string): string[] {
  if (!tryStat(folder, Deno)?.isDirectory) return [];
  try {
    return [...Deno.readDirSync(folder)].map(({ name }) => join(folder, name)).sort();
  } catch (cause) {
    throw unreadable(folder, cause);
  }
}
