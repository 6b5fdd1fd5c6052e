// What a run of a backfill is for, and whether an earlier run was for the same.
import type { Job } from "../../job/job.ts";
import { shortHash } from "../../job/run-identity.ts";
import { redactParams } from "../../secrets/params.ts";
import { type BackfillKey, readKey, scopeOf } from "../../model/backfill-key.ts";
import { credentialParams } from "../../model/fingerprint.ts";
import { withoutRotating } from "../../secrets/stored-format.ts";
import type { KeyRecord } from "../../model/key-record.ts";
import type { Backfill, ValidJob } from "../create/types.ts";

export interface Work {
  /** Safe to store and to show. */
  key: BackfillKey;
  /** Each param that says which work it is. The one that varies comes first. */
  params: WorkParam[];
  /** The names of all of the job's params, credentials too. */
  declared: string[];
}

interface WorkParam {
  name: string;
  isDefault: boolean;
  /** An earlier value is the same if `formsOf` gives one of these. */
  forms: string[];
}

const DIGEST = /~[a-z2-7]{12}$/;
/** A hidden value may be a password after all, so each guess at it should be slow. */
const DIGEST_ROUNDS = 200_000;

export function defaultsOf({ params }: Job): string[] {
  return Object.keys(params).filter((name) => params[name].isDefault);
}

export function hasDigest(stored: string): boolean {
  return DIGEST.test(stored);
}

/** What a value in an earlier key or record can be compared by. */
export function formsOf(stored: string): string[] {
  return [stored, withoutRotating(stored, false), ...DIGEST.exec(stored) ?? []];
}

/** The work of each run of one job. `digested` names the params that earlier keys have digests of. */
export function workOf(
  runs: readonly { valid: ValidJob; backfill: Backfill }[],
  digested: ReadonlySet<string>,
): Promise<Work[]> {
  const digests = new Map<string, Promise<string>>();
  const lasting = runs.map(({ valid: { job } }) => lastingValues(job));
  const alike = Map.groupBy(runs.keys(), (index) => lasting[index][runs[index].backfill.param]);
  return Promise.all(runs.map(async ({ valid: { job, preview }, backfill }, index) => {
    const [values, shown, { param }] = [lasting[index], redactParams(job, preview), backfill];
    // Where nothing else tells the runs apart, the credential itself must.
    const own = values[param];
    if (own === undefined || alike.get(own)?.length !== 1) values[param] = job.params[param].value;
    const work: Work = {
      key: { scope: scopeOf(backfill.run_key, backfill.profiles), params: [] },
      params: [],
      declared: Object.keys(job.params),
    };
    for (const name of new Set([param, ...work.declared.toSorted()])) {
      const value = values[name];
      if (value === undefined) continue;
      const isHidden = shown[name] !== value && withoutRotating(shown[name], false) !== value;
      const id = JSON.stringify([name, value]);
      if ((isHidden || digested.has(name)) && !digests.has(id)) {
        digests.set(id, digestOf(value, `${job.name} ${name}`));
      }
      const digest = await digests.get(id);
      const forms = digest ? [value, digest] : [value];
      work.key.params.push([name, isHidden ? shown[name] + digest : shown[name]]);
      work.params.push({ name, isDefault: job.params[name].isDefault, forms });
    }
    return work;
  }));
}

/** What stays of each param when credentials are rotated. Nothing stays of a plain password. */
function lastingValues(job: Job): Record<string, string | undefined> {
  const credentials = credentialParams(job);
  return Object.fromEntries(
    Object.entries(job.params).map(([name, { value }]) => {
      const isCredential = credentials.includes(name);
      const rest = withoutRotating(value, isCredential);
      return [name, isCredential && rest === "" ? undefined : rest];
    }),
  );
}

async function digestOf(value: string, salt: string): Promise<string> {
  const bytes = (text: string): Uint8Array<ArrayBuffer> => new TextEncoder().encode(text);
  const key = await crypto.subtle.importKey("raw", bytes(value), "PBKDF2", false, ["deriveBits"]);
  const how = { name: "PBKDF2", hash: "SHA-256", salt: bytes(salt), iterations: DIGEST_ROUNDS };
  return `~${await shortHash(
    new Uint8Array(await crypto.subtle.deriveBits(how, key, 256)).toHex(),
  )}`;
}

export function isValueOf({ forms }: WorkParam, stored: string): boolean {
  return formsOf(stored).some((form) => forms.includes(form));
}

/** The values that a recorded run had. An earlier release's key lacks those that were not typed. */
export function valuesOf(key: BackfillKey, { params }: KeyRecord): Record<string, string> {
  return { ...Object.fromEntries(key.params), ...params };
}

export function isSameWork(work: Work, record: KeyRecord): boolean {
  const key = readKey(record.key ?? "");
  if (!key || key.scope.join() !== work.key.scope.join()) return false;
  const [values, noted] = [valuesOf(key, record), record.params ?? {}];
  const inKey = key.params.map(([name]) => name);
  // A key of the caller's own may look like a backfill's, as `build=7` does.
  if (!inKey.some((name) => work.declared.includes(name) || Object.hasOwn(noted, name))) {
    return false;
  }
  const lost = Object.keys(noted).filter((name) => !work.declared.includes(name));
  const renamed = new Set<string>();
  const agree = work.params.every((param) => {
    if (Object.hasOwn(values, param.name)) return isValueOf(param, values[param.name]);
    const before = lost.find((name) => !renamed.has(name) && isValueOf(param, values[name]));
    if (before !== undefined) renamed.add(before);
    return before !== undefined || param.isDefault;
  });
  // A param that has come or gone says nothing, as long as it had its default.
  const wasDefault = (name: string): boolean =>
    record.defaults?.includes(name) ?? !inKey.includes(name);
  return agree && lost.every((name) => renamed.has(name) || wasDefault(name));
}
