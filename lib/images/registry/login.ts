// Finds the user's login to a registry where Docker keeps it. No message here quotes a value.
import { join } from "pathe";
import * as v from "valibot";
import type { Env } from "../../kube/config/entry.ts";
import { DOCKER_HUB, type ImageName, registryAt } from "../../pod/image-name.ts";
import { abortable, within } from "../../support/abort.ts";
import { parseJson } from "../../support/data.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { readText, systemReason, tryStat } from "../../support/read-file.ts";
import { printable } from "../../support/text.ts";
import { dockerFolder } from "./access.ts";

export interface Login {
  /** Where it came from, for messages. */
  source: string;
  /** A user's name and password, as basic authentication sends them. */
  basic?: string;
  /** Is exchanged for tokens, in place of a password. */
  identityToken?: string;
  /** Is sent to the registry as it is. */
  registryToken?: string;
}

const HELPER_TIMEOUT_MS = 120_000;
const HELPER_REUSE_MS = 30_000;
/** The name under which Docker has always kept the login to Docker Hub. */
const HUB_SERVER = "https://index.docker.io/v1/";

const text = v.nullish(v.string(), "");
const entrySchema = v.object({
  auth: text,
  username: text,
  password: text,
  identitytoken: text,
  registrytoken: text,
});
const configSchema = v.object({
  auths: v.nullish(v.record(v.string(), entrySchema), {}),
  credsStore: text,
  credHelpers: v.nullish(v.record(v.string(), text), {}),
});
const helperSchema = v.object({ Username: text, Secret: v.string() });

export async function findLogin(
  image: ImageName,
  env: Env,
  signal?: AbortSignal,
): Promise<Login | undefined> {
  const folder = dockerFolder(env);
  const file = env("REGISTRY_AUTH_FILE") || (folder && join(folder, "config.json"));
  if (!file || !tryStat(file, Deno)) return undefined;
  const config = v.safeParse(configSchema, parseJson(readText(file).trim() || "{}"));
  if (!config.success) {
    const path = config.issues[0].path?.[0].key;
    const message = path ? `${path} is not as Docker writes it` : "is not a JSON object";
    throw new SparkOnK8SError("operation_error", [{ file, message }]);
  }
  const { auths, credsStore, credHelpers } = config.output;
  const helper = entryFor(image, credHelpers) ?? credsStore;
  const helped = helper && await helperLogin(`docker-credential-${helper}`, image, env, signal);
  if (helped) return helped;

  const entry = entryFor(image, auths);
  if (!entry) return undefined;
  const { auth, username, password, identitytoken, registrytoken } = entry;
  // A line break comes from the `base64` command.
  const basic = auth.replace(/\s/g, "") || (password && basicOf(username, password));
  if (!/^[\w+/=-]*$/.test(basic) || /[^!-~]/.test(registrytoken)) {
    const message = `the login to ${image.registry} is damaged; log in again`;
    throw new SparkOnK8SError("operation_error", [{ file, message }]);
  }
  if (!basic && !identitytoken && !registrytoken) return undefined;
  return { source: file, basic, identityToken: identitytoken, registryToken: registrytoken };
}

function basicOf(username: string, password: string): string {
  return new TextEncoder().encode(`${username}:${password}`).toBase64();
}

/** A key is a host or a URL. Podman also writes a host with a path, and the longest one wins. */
function entryFor<Entry>(image: ImageName, entries: Record<string, Entry>): Entry | undefined {
  const wanted = `${image.registry}/${image.repository}/`;
  const prefixes = Object.keys(entries).map((key) => {
    const [host, ...path] = key.replace(/^https?:\/\/([^/]*).*|\/$/, "$1").split("/");
    return { key, prefix: [registryAt(host), ...path, ""].join("/") };
  });
  const [best] = prefixes.filter(({ prefix }) => wanted.startsWith(prefix))
    .sort((a, b) => b.prefix.length - a.prefix.length);
  return best && entries[best.key];
}

const recentLogins = new Map<string, { login?: Login; until: number }>();

/** A cloud's helper takes a second, and one command may ask for each of many jobs. */
async function helperLogin(
  command: string,
  image: ImageName,
  env: Env,
  signal?: AbortSignal,
): Promise<Login | undefined> {
  const key = [command, image.registry, env("PATH")].join("\n");
  const recent = recentLogins.get(key);
  if (recent && Date.now() < recent.until) return recent.login;
  const login = await askHelper(command, image, env, signal);
  recentLogins.set(key, { login, until: Date.now() + HELPER_REUSE_MS });
  return login;
}

async function askHelper(
  command: string,
  { registry }: ImageName,
  env: Env,
  signal?: AbortSignal,
): Promise<Login | undefined> {
  const fail = (why: string): SparkOnK8SError =>
    new SparkOnK8SError("operation_error", `The credential helper ${printable(command)} ${why}`);
  const deadline = within(HELPER_TIMEOUT_MS, signal);
  let output: Deno.CommandOutput;
  try {
    const path = env("PATH");
    const child = new Deno.Command(command, {
      args: ["get"],
      env: path ? { PATH: path } : {},
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
      signal: deadline,
    }).spawn();
    const server = registry === DOCKER_HUB ? HUB_SERVER : registry;
    // A helper that fails at once reads nothing.
    new Blob([server]).stream().pipeTo(child.stdin).catch(() => {});
    output = await abortable(child.output(), deadline);
  } catch (cause) {
    signal?.throwIfAborted();
    if (deadline.aborted) throw fail(`did not finish in ${HELPER_TIMEOUT_MS / 1000} s`);
    const reason = cause instanceof Deno.errors.NotFound ? "not found" : systemReason(cause);
    throw fail(`cannot be started: ${reason}. Docker's config file names it for ${registry}`);
  }
  const [stdout, stderr] = [output.stdout, output.stderr].map((it) => new TextDecoder().decode(it));
  if (!output.success) {
    if (stdout.includes("credentials not found")) return undefined;
    // Helpers print their errors where they would print the login.
    const words = stderr + (stdout.includes("Secret") ? "" : `\n${stdout}`);
    const lastLines = words.trim().replace(/\s+/g, " ").slice(-500);
    throw fail(`exited with code ${output.code}${lastLines && `: ${printable(lastLines)}`}`);
  }
  const reply = v.safeParse(helperSchema, parseJson(stdout));
  if (!reply.success) throw fail("did not print a login as JSON");
  const { Username, Secret } = reply.output;
  if (!Secret) return undefined;
  return Username === "<token>"
    ? { source: command, identityToken: Secret }
    : { source: command, basic: basicOf(Username, Secret) };
}
