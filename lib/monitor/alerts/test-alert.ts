import { SparkOnK8SError } from "../../support/errors.ts";
import { suggest } from "../../support/suggest.ts";
import { postable } from "./alertmanager.ts";
import type { MonitorConfig } from "./config.ts";
import { PAYLOADS } from "./payloads.ts";
import { post, type UrlSources } from "./post.ts";
import type { AlertTest } from "./types.ts";
import { newAlert } from "./wording.ts";

/** Longer than Alertmanager's usual `group_wait`. */
const FIRES_MS = 120_000;

interface TestOptions {
  namespace: string;
  to?: string;
  signal?: AbortSignal;
  /** Whether an installed monitor sends it, which alone has a status to look at. */
  isInstalled?: boolean;
}

/** Sends one alert to the destination `to`, or else to each, and tries only once. */
export function sendTestAlert(
  { destinations }: MonitorConfig,
  { namespace, to, signal, isInstalled }: TestOptions,
  sources: UrlSources,
): Promise<AlertTest[]> {
  const names = Object.keys(destinations);
  if (names.length === 0 || (to !== undefined && !names.includes(to))) {
    const which = to && names.length > 0 ? ` of that name${suggest(to, names)}` : "";
    throw new SparkOnK8SError("not_found", `The monitor's config has no destination${which}`);
  }
  const message = "This is a test, and nothing is wrong";
  const alert = newAlert("test", crypto.randomUUID(), { namespace, job: "monitor", message });
  if (!isInstalled) alert.command = null;
  return Promise.all((to === undefined ? names : [to]).map(async (name) => {
    const { type } = destinations[name];
    const body = type === "alertmanager"
      ? [postable({ alert, count: 1, startsAt: alert.time }, Date.now() + FIRES_MS)]
      : PAYLOADS[type]([[alert]]);
    const failure = await post(destinations[name], body, sources, signal);
    signal?.throwIfAborted();
    return { destination: name, type, failure: failure?.reason ?? null };
  }));
}
