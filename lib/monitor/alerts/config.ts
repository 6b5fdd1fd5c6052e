// The monitor's own config: where alerts go. It says where each URL is kept, and never holds one.
import { dirname, resolve } from "pathe";
import * as v from "valibot";
import { amount, filled } from "../../job/settings.ts";
import { DATA_KEY, DNS_LABEL, DNS_SUBDOMAIN } from "../../pod/names.ts";
import { matching } from "../../pod/schema.ts";
import { mapValues } from "../../support/data.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { type Complain, Problems } from "../../support/problems.ts";
import { readText } from "../../support/read-file.ts";
import { readWithSchema } from "../../support/read-with-schema.ts";
import { suggest } from "../../support/suggest.ts";
import { parseDocument } from "../../yaml/parse.ts";
import type { DestinationType } from "./types.ts";

export interface Destination {
  type: DestinationType;
  url_from_secret?: { name: string; key: string };
  url_from_env?: string;
  url_from_file?: string;
}

export interface MonitorConfig {
  destinations: Record<string, Destination>;
  /** Absent only if there is no destination. */
  default_destination?: string;
  /** In seconds, how long the second alert of a kind waits for more. */
  group_interval: number;
}

export const NO_CONFIG: MonitorConfig = { destinations: {}, group_interval: 60 };

/** Not that of job files, so that a search of a folder for jobs passes over this file. */
const API_VERSION = "monitor.spark-on-k8s/v1";
const KIND = "SparkMonitor";
const SOURCES = ["url_from_secret", "url_from_env", "url_from_file"] as const;
const ONE_SOURCE = "one of url_from_secret, url_from_env and url_from_file";

const SCHEMA = v.strictObject({
  apiVersion: v.picklist([API_VERSION]),
  kind: v.picklist([KIND]),
  destinations: v.record(
    matching(DNS_LABEL),
    v.strictObject({
      type: v.picklist(["slack", "teams", "alertmanager", "webhook"]),
      url_from_secret: v.optional(
        v.strictObject({ name: matching(DNS_SUBDOMAIN), key: matching(DATA_KEY) }),
      ),
      url_from_env: v.optional(
        matching({ pattern: /^[A-Za-z_]\w*$/, message: "must be the name of a variable" }),
      ),
      url_from_file: v.optional(
        matching({ pattern: /^(?!.*:\/\/).+$/, message: "must be the path of a file" }),
      ),
    }, `; a URL is a credential, so give ${ONE_SOURCE}`),
  ),
  default_destination: v.optional(filled),
  group_interval: v.optional(amount(1, 3600, "seconds")),
});

export function readMonitorConfig(file: string): MonitorConfig {
  const { data, place } = parseDocument(readText(file), { file });
  const problems = new Problems(place);
  const written = readWithSchema(SCHEMA, data, problems.error);
  problems.throwIfFailed();
  const { destinations, default_destination, group_interval } = { ...NO_CONFIG, ...written };
  const names = Object.keys(destinations);
  const config = {
    destinations: mapValues(destinations, (it) => ({
      ...it,
      url_from_file: it.url_from_file && resolve(Deno.cwd(), dirname(file), it.url_from_file),
    })),
    default_destination: default_destination ?? (names.length === 1 ? names[0] : undefined),
    group_interval,
  };
  check(config, problems.error);
  problems.throwIfFailed();
  return config;
}

function check({ destinations, default_destination }: MonitorConfig, complain: Complain): void {
  const names = Object.keys(destinations);
  for (const name of names) {
    const given = SOURCES.filter((source) => destinations[name][source]);
    if (given.length !== 1) complain(["destinations", name], `needs exactly ${ONE_SOURCE}`);
  }
  if (default_destination === undefined && names.length > 0) {
    complain(["default_destination"], "is required with several destinations");
  } else if (default_destination !== undefined && !names.includes(default_destination)) {
    complain(["default_destination"], `names no destination${suggest(default_destination, names)}`);
  }
}

/** The config of a pod that has each URL's Secret mounted in `folder`, at the path returned for it. */
export function configInPod(
  config: MonitorConfig,
  folder: string,
): { text: string; secrets: { name: string; key: string; path: string }[] } {
  const secrets = Object.entries(config.destinations).map(([path, { url_from_secret }]) => {
    if (url_from_secret) return { ...url_from_secret, path };
    const message = "needs url_from_secret, since an installed monitor has none of this " +
      "machine's files and variables";
    throw new SparkOnK8SError("invalid_job", [{ path: `destinations.${path}`, message }]);
  });
  const destinations = mapValues(
    config.destinations,
    ({ type }, name) => ({ type, url_from_file: `${folder}/${name}` }),
  );
  const text = JSON.stringify({ apiVersion: API_VERSION, kind: KIND, ...config, destinations });
  return { text, secrets };
}
