// Sends one message. A destination's URL is a credential, and the errors of `fetch` quote it, so a
// failure is told only in this file's own words.
import { type Api, corePath } from "../../kube/api.ts";
import { delayOf } from "../../kube/connection/failures.ts";
import { secretValues } from "../../kube/secrets.ts";
import type { LiveSecret } from "../../pod/types.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { within } from "../../support/abort.ts";
import { readText } from "../../support/read-file.ts";
import type { Destination } from "./config.ts";

export interface UrlSources {
  env(name: string): string | undefined;
  readSecret(name: string, signal: AbortSignal): Promise<Record<string, string>>;
}

export function urlSources(api: Api, namespace: string, env: UrlSources["env"]): UrlSources {
  const readSecret: UrlSources["readSecret"] = async (name, signal) => {
    const path = corePath(namespace, "secrets", name);
    return secretValues(await api.request<LiveSecret>({ path, signal }));
  };
  return { env, readSecret };
}

export interface SendFailure {
  reason: string;
  retryAfterMs?: number;
  /** Whether it finds fault with this message, and may take another. */
  isRefusal?: boolean;
}

const REPLY_MS = 15_000;
const LONGEST_WAIT_MS = 3_600_000;
const REFUSALS = [400, 413, 422];
const ALERTMANAGER_PATH = "/api/v2/alerts";

const NETWORK_FAILURES: [RegExp, string][] = [
  [/dns error|failed to lookup/i, "its host name is not known"],
  [/connection refused/i, "it refused the connection"],
  [/certificate/i, "its certificate is not trusted; name its authority's file in DENO_CERT"],
];

/** Resolves to nothing once the destination has taken the message. It never throws. */
export async function post(
  destination: Destination,
  body: unknown,
  sources: UrlSources,
  caller?: AbortSignal,
): Promise<SendFailure | undefined> {
  const signal = within(REPLY_MS, caller);
  try {
    const reply = await fetch(await urlOf(destination, sources, signal), {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(body),
      // A redirect would turn the POST into a GET, whose success would lose the alert.
      redirect: "manual",
      signal,
    });
    await reply.body?.cancel();
    if (reply.ok) return undefined;
    return {
      reason: `it answered with status ${reply.status}`,
      retryAfterMs: Math.min(delayOf(reply.headers.get("retry-after") ?? "") ?? 0, LONGEST_WAIT_MS),
      isRefusal: REFUSALS.includes(reply.status),
    };
  } catch (error) {
    if (error instanceof SparkOnK8SError) return { reason: error.message };
    if (signal.aborted) return { reason: `it did not answer within ${REPLY_MS / 1000} s` };
    const words = error instanceof Error ? `${error.message} ${error.cause}` : "";
    const [, reason] = NETWORK_FAILURES.find(([sign]) => sign.test(words)) ?? [];
    return { reason: reason ?? "the connection failed" };
  }
}

/** Read for each message, so that a rotated URL needs no restart. */
export async function urlOf(
  destination: Destination,
  sources: UrlSources,
  signal: AbortSignal,
): Promise<URL> {
  const [place, text] = await readUrl(destination, sources, signal);
  const url = URL.parse(text?.trim() ?? "");
  if (!url || !/^https?:$/.test(url.protocol)) {
    const flaw = text?.trim() ? "is not an http or https URL" : "is missing or empty";
    throw new SparkOnK8SError("operation_error", `${place} ${flaw}`);
  }
  if (destination.type === "alertmanager" && !url.pathname.endsWith(ALERTMANAGER_PATH)) {
    url.pathname = url.pathname.replace(/\/$/, "") + ALERTMANAGER_PATH;
  }
  return url;
}

async function readUrl(
  { url_from_secret: secret, url_from_env: variable, url_from_file: file = "" }: Destination,
  { env, readSecret }: UrlSources,
  signal: AbortSignal,
): Promise<[place: string, text: string | undefined]> {
  if (variable) return [`the variable ${variable}`, env(variable)];
  if (!secret) return [`the text of ${file}`, readText(file, { regularOnly: true })];
  const { name, key } = secret;
  return [`the key ${key} of the Secret ${name}`, (await readSecret(name, signal))[key]];
}
