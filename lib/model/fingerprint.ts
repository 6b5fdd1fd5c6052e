import type { Job } from "../job/job.ts";
import { findSecretParams } from "../secrets/params.ts";
import { mayBeData } from "../secrets/names.ts";
import { escapeText } from "../pod/references.ts";
import { canonicalJson, compact, isMapping } from "../support/data.ts";
import { hideEmbeddedSecrets } from "../secrets/text.ts";
import { withoutCredential, withoutRotating } from "../secrets/stored-format.ts";

/**
 * Tells a retry from another job, by what the user asked for. A hash of a guessable value gives the
 * value away, so a setting that travels in the run's Secret counts only in a second hash, which is
 * kept in a Secret too.
 */
export interface Fingerprint {
  /** Of every setting that is not in `secret`. */
  hash: string;
  /** Stored, so that a later version that finds more credentials computes the same hash. */
  secret: string[];
  /** The params that were left out of those settings as credentials. An earlier release has none. */
  params?: string[];
  /** Whether those settings hold more than credentials, and so have the second hash. */
  has_secret_hash: boolean;
}

export async function sha256(data: unknown): Promise<string> {
  const bytes = new TextEncoder().encode(canonicalJson(data));
  return new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)).toHex();
}

/** The job's values by name. Each key of the maps that can hold credentials is one. */
function valuesOf(
  { settings, shipment: { files }, requirements, resultFormat, server }: Job,
): Record<string, unknown> {
  const { spark_conf = {}, secret_values = {}, sql_params = {}, ...rest } = settings;
  const entries = (prefix: string, map: object): [string, unknown][] =>
    Object.entries(map).map(([key, value]) => [`${prefix}:${key}`, value]);
  return {
    ...compact({
      ...rest,
      // Stored hashes cover these two under these names.
      result_format: resultFormat,
      server_token: server?.token,
      namespace: undefined,
      alerts: undefined,
      app_waiter: undefined,
      startup_timeout: undefined,
      files: undefined,
      requirements: requirements?.contents.hash,
    }),
    ...Object.fromEntries([
      ...entries("conf", spark_conf),
      ...entries("env", secret_values),
      ...Object.entries(sql_params).map(([name, { type, value }]) => [
        `sql_params.${name}`,
        [type, value],
      ]),
      ...files.map(({ name, identity }) => [`file:${name}`, identity]),
    ]),
  };
}

/** The names of the values that a plan keeps in the run's Secret. */
export function secretNames(job: Job, credentialKeys: readonly string[]): string[] {
  const routed = new Set(credentialKeys.flatMap((key) => [key, `conf:${key}`]));
  // A password in a comment is shipped nowhere, and must not enter the open hash either.
  const { sql = "" } = job.settings;
  if (hideEmbeddedSecrets(sql) !== sql) routed.add("sql");
  return Object.keys(valuesOf(job)).filter((name) => name.startsWith("env:") || routed.has(name))
    .sort();
}

/** The params that are credentials, by their own name or by that of a setting that they fill. */
export function credentialParams(job: Job): string[] {
  const secret = findSecretParams(job).filter(({ name }) =>
    !mayBeData(name, job.params[name].value)
  );
  return secret.filter(({ name: param, isNamed }) =>
    isNamed || Object.entries(valuesOf(job)).some(([name, value]) => {
      if (name.startsWith("file:")) return false;
      const [one, other] = ["one", "other"].map((word) => textOf(job, value, [[param, word]]));
      return one !== other && withoutCredential(name, one) === withoutCredential(name, other);
    })
  ).map(({ name }) => name).sort();
}

/** A setting as one text, with these params' values replaced where they were filled in. */
function textOf(job: Job, value: unknown, replacements: [param: string, by: string][]): string {
  const replaced = (text: string): string =>
    replacements
      .filter(([name]) => job.paramUses.some((use) => use.param === name && use.text === text))
      .reduce((rest, [name, by]) => {
        const { value } = job.params[name];
        return rest.split(rest.includes(escapeText(value)) ? escapeText(value) : value).join(by);
      }, text);
  function linesOf(part: unknown): string[] {
    if (Array.isArray(part)) return part.flatMap(linesOf);
    if (!isMapping(part)) return [replaced(String(part))];
    if ("name" in part && "value" in part) return [`${part.name}=${linesOf(part.value)}`];
    return Object.keys(part).sort().flatMap((key) => [`${key}{`, ...linesOf(part[key]), "}"]);
  }
  // An argument after an option is read as that option's value.
  return linesOf(value).join("\n").replace(/^(--?[\w.-]+)\n(?!-)/gm, "$1=");
}

export async function fingerprintOf(
  job: Job,
  secret: string[],
  params: string[] = [],
): Promise<{ fingerprint: Fingerprint; secretHash: string }> {
  const values = valuesOf(job);
  const rotating = params.filter((name) => Object.hasOwn(job.params, name))
    .map((name): [string, string] => [name, withoutRotating(job.params[name].value, true)]);
  const remainders = secret.filter((name) => name in values).map((name) => {
    const value = textOf(job, values[name], rotating);
    values[name] = null;
    return withoutCredential(name, value, name.startsWith("env:"));
  });
  const fingerprint = {
    hash: await sha256(values),
    secret,
    ...params.length > 0 && { params },
    has_secret_hash: remainders.some(Boolean),
  };
  return { fingerprint, secretHash: await sha256(remainders) };
}
