import { attemptOf, LABELS, MANAGER, recordName, RUN_KEY_LABEL } from "../job/run-identity.ts";
import { type Api, ApiError, corePath, pathOf } from "../kube/api.ts";
import { listItems } from "../kube/list.ts";
import {
  briefRetries,
  type CallOptions,
  deleteObject,
  firstContact,
  readIfAllowed,
  send,
  unlessForbidden,
  unlessStatus,
} from "../kube/requests.ts";
import { podOf } from "../pod/template.ts";
import type { LiveConfigMap, LiveSecret, V1ObjectMeta } from "../pod/types.ts";
import { parseJson } from "../support/data.ts";
import { paramsOf, type Root, runOf } from "./driver.ts";
import type { Finding } from "./finding.ts";
import type { Fingerprint } from "./fingerprint.ts";
import { storedFingerprint } from "./legacy-fingerprint.ts";
import { isFinal, type Outcome } from "./outcome.ts";
import { submitterSetup } from "./rights.ts";
import { summarizeRoot } from "./root.ts";
import type { LiveRun, SparkRun } from "./run.ts";
import type { Run, RunSelector, RunSummary } from "./types.ts";

// A keyed run has a ConfigMap that nothing owns, so that its key outlives its pod. Records need more
// rights than a run does, and a caller without them goes on as if there were none.

/** What is remembered of one attempt. Stored records must open in every later version. */
export interface RunRecord {
  schema_version: 1;
  /** Null for a run whose submit kept no record. To show it, use `shownKey`. */
  key: string | null;
  /** In a backfill, the params that had their defaults. An earlier release's backfill has none. */
  defaults?: string[];
  attempt: number;
  fingerprint: string;
  /** Its status is `Unknown` until someone has seen the end. */
  summary: RunSummary;
  findings: Finding[];
  /** The driver's. As labels of the record itself, a GitOps tool could take it for its own. */
  labels?: Record<string, string>;
  params?: Record<string, string> | null;
}

export type RecordedKey = Pick<RunRecord, "key" | "defaults">;

export interface StoredRecord extends RunRecord {
  metadata: V1ObjectMeta;
}

export interface RunEnd {
  outcome: Outcome;
  findings: Finding[];
  /** For a Job, what its attempts add to it. */
  summary?: RunSummary;
}

const DATA_KEY = "record.json";
const UNSEEN: RunEnd = { outcome: { status: "Unknown", reason: "PodGone" }, findings: [] };

export function runKeyLabel({ metadata }: { metadata?: V1ObjectMeta }): string | undefined {
  return metadata?.labels?.[RUN_KEY_LABEL];
}

/** A record of an earlier release has none, and its key's label starts with the job's name. */
export function labelsOfRecord(record: StoredRecord): Record<string, string> {
  return record.labels ?? { [LABELS.appName]: runKeyLabel(record)!.replace(/-\w+$/, "") };
}

function summaryAt(root: Root, { summary, outcome }: RunEnd): RunSummary {
  return { ...summary ?? summarizeRoot(root, outcome), ...outcome };
}

function parse({ metadata, data }: LiveConfigMap): StoredRecord | undefined {
  const record = parseJson(data?.[DATA_KEY] ?? "") as RunRecord | undefined;
  return record?.summary && runKeyLabel({ metadata })
    ? { ...record, metadata: metadata }
    : undefined;
}

export async function readRecord(
  api: Api,
  run: RunSelector,
  options: CallOptions,
): Promise<StoredRecord | undefined> {
  const path = corePath(run.namespace, "configmaps", recordName(run.app_id));
  const found = await readIfAllowed<LiveConfigMap>(api, path, options);
  return found && parse(found);
}

/** The records of one key, or with no stem of all. Undefined without the right to list them. */
export async function listRecords(
  api: Api,
  namespace: string | null,
  stem: string | undefined,
  options: CallOptions,
): Promise<StoredRecord[] | undefined> {
  const labelSelector = stem ? `${RUN_KEY_LABEL}=${stem}` : RUN_KEY_LABEL;
  const selection = { path: pathOf("configmaps", namespace), labelSelector };
  const found = await unlessForbidden(
    Array.fromAsync(listItems<LiveConfigMap>(api, selection, firstContact(options))),
  );
  return found?.flatMap((object) => parse(object) ?? []);
}

/** Makes sure that this very driver has a record, and resolves to it. */
export async function ensureRecord(
  api: Api,
  driver: Root,
  key: RecordedKey | null,
  options: CallOptions,
  end: RunEnd = UNSEEN,
): Promise<StoredRecord> {
  const run = runOf(driver);
  const record: RunRecord = {
    schema_version: 1,
    ...key ?? { key: null },
    attempt: attemptOf(run.app_id),
    fingerprint: await storedFingerprint(api, driver, options),
    summary: summaryAt(driver, end),
    findings: end.findings,
    labels: podOf(driver).metadata!.labels,
    params: paramsOf(driver),
  };
  const labels = { [LABELS.managedBy]: MANAGER, [RUN_KEY_LABEL]: runKeyLabel(driver)! };
  const metadata = { name: recordName(run.app_id), namespace: run.namespace, labels };
  try {
    return await write(api, { ...record, metadata }, options);
  } catch (error) {
    // A full quota refuses before a taken name does.
    const existing = error instanceof ApiError && !error.transient &&
      await readRecord(api, run, options);
    if (!existing) throw error;
    if (existing.summary.driver_uid === run.driver_uid) return existing;
    return await write(api, { ...record, metadata: existing.metadata }, options);
  }
}

/** Adds the outcome to a driver's record. It creates none, as that would take a freed key again. */
export async function recordEnd(
  api: Api,
  driver: Root,
  end: RunEnd,
  options: CallOptions,
): Promise<void> {
  const record = runKeyLabel(driver) && await readRecord(api, runOf(driver), options);
  if (!record || record.summary.driver_uid !== driver.metadata.uid) return;
  // A look at the pod alone records only an exit code, which a diagnosis then explains.
  const isBare = ([first]: Finding[]): boolean => first?.cause === "exit_code";
  if (isFinal(record.summary) && (!isBare(record.findings) || isBare(end.findings))) return;
  const ended = { ...record, summary: summaryAt(driver, end), findings: end.findings };
  // Someone else has recorded the end or freed the key, or the caller may only read.
  await unlessStatus([403, 404, 409], write(api, ended, options));
}

/** Makes sure that this very run has a key record, and resolves to that record. */
export async function keepRecord(
  api: Api,
  run: LiveRun & { keyId: string },
  key: RecordedKey | null,
  options: CallOptions,
): Promise<StoredRecord> {
  const { summary, findings, labels, params, keyId } = run;
  const record: RunRecord = {
    schema_version: 1,
    ...key ?? { key: null },
    attempt: attemptOf(summary.app_id),
    fingerprint: await storedFingerprint(api, run.root, options),
    summary: isFinal(summary) ? summary : { ...summary, ...UNSEEN.outcome },
    findings: isFinal(summary) ? findings : [],
    labels,
    params,
  };
  const metadata = {
    name: recordName(summary.app_id),
    namespace: summary.namespace,
    labels: { [LABELS.managedBy]: MANAGER, [RUN_KEY_LABEL]: keyId },
  };
  try {
    return await write(api, { ...record, metadata }, options);
  } catch (error) {
    // A full quota refuses before a taken name does.
    const existing = error instanceof ApiError && !error.transient &&
      await readRecord(api, summary, options);
    if (!existing) throw error;
    if (existing.summary.driver_uid === summary.driver_uid) return existing;
    return await write(api, { ...record, metadata: existing.metadata }, options);
  }
}

export function isKeyed<Known extends SparkRun>(run: Known): run is Known & { keyId: string } {
  return run.keyId !== undefined;
}

/**
 * Adds a final outcome and its findings to the run's key record. It creates no record, because that
 * would take a freed key again.
 */
export async function recordOutcome(
  api: Api,
  { summary, findings, keyId }: Pick<SparkRun, "summary" | "findings" | "keyId">,
  options: CallOptions,
): Promise<void> {
  const record = keyId && isFinal(summary) && await readRecord(api, summary, options);
  if (!record || record.summary.driver_uid !== summary.driver_uid) return;
  // A look at the pod alone records only an exit code, which a diagnosis then explains.
  const isBare = ([first]: Finding[]): boolean => first?.cause === "exit_code";
  if (isFinal(record.summary) && (!isBare(record.findings) || isBare(findings))) return;
  // Someone else has recorded the outcome or freed the key, or the caller may only read.
  await unlessStatus([403, 404, 409], write(api, { ...record, summary, findings }, options));
}

/** The same for a call that only looks at a run, and so goes on if the server fails. */
export async function noteOutcome(...call: Parameters<typeof recordOutcome>): Promise<void> {
  await recordOutcome(...call).catch((error: unknown) => {
    if (!(error instanceof ApiError)) throw error;
  });
}

/** Gives a record another key, where the caller may. */
export async function replaceKey(
  api: Api,
  record: StoredRecord,
  key: RecordedKey,
  options: CallOptions,
): Promise<void> {
  await unlessStatus([403, 404, 409], write(api, { ...record, ...key }, options));
}

/** For a call that only looks: it keeps an end that it sees, and goes on if it cannot. */
export async function noteEnd(
  api: Api,
  driver: Root,
  end: RunEnd,
  options: CallOptions,
): Promise<void> {
  if (!isFinal(end.outcome)) return;
  await recordEnd(api, driver, end, options).catch((error: unknown) => {
    if (!(error instanceof ApiError)) throw error;
  });
}

async function write(
  api: Api,
  { metadata, ...record }: StoredRecord,
  options: CallOptions,
): Promise<StoredRecord> {
  const { namespace, name, uid } = metadata;
  const body = {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata,
    data: { [DATA_KEY]: JSON.stringify(record) },
  };
  const path = corePath(namespace!, "configmaps", ...uid ? [name!] : []);
  return parse(
    await send(api, { method: uid ? "PUT" : "POST", path, body }, briefRetries(options)),
  )!;
}

/** Where the hash of a run's secret settings may be: as its submit stored it, or as a copy. */
export function hashNames(appId: string): [string, string] {
  return [recordName(appId), `${recordName(appId)}-copy`];
}

/** A submit that kept no record gave that hash to the pod, with which it would go. */
export async function copySecretHash(
  api: Api,
  { summary, fingerprint, metadata: { name, uid } }: StoredRecord,
  options: CallOptions,
): Promise<void> {
  if (!(parseJson(fingerprint) as Fingerprint | undefined)?.has_secret_hash) return;
  const [original, copy] = hashNames(summary.app_id);
  const path = corePath(summary.namespace, "secrets");
  const found = await readIfAllowed<LiveSecret>(api, `${path}/${original}`, options);
  if (found?.metadata?.ownerReferences?.[0].uid !== summary.driver_uid) return;
  const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name, uid }];
  const body = {
    ...found,
    metadata: { name: copy, labels: found.metadata.labels, ownerReferences },
  };
  await unlessStatus([409], send(api, { method: "POST", path, body }, briefRetries(options)));
}

/** Removes the record of a run that never started. */
export async function forgetRun(api: Api, run: Run, options: CallOptions): Promise<void> {
  const record = await readRecord(api, run, options);
  if (record?.summary.driver_uid !== run.driver_uid) return;
  await unlessForbidden(deleteObject(api, "configmaps", record, briefRetries(options)));
}

/** Removes the records of a run and of its key's earlier attempts. */
export async function freeKey(
  api: Api,
  run: Run,
  stem: string,
  options: CallOptions,
): Promise<void> {
  const records = await listRecords(api, run.namespace, stem, options) ??
    [await readRecord(api, run, options) ?? []].flat();
  const held = records.filter(({ attempt }) => attempt <= attemptOf(run.app_id));
  // Oldest first, so that a failure never leaves an earlier attempt as the latest.
  for (const record of held.sort((left, right) => left.attempt - right.attempt)) {
    if (await unlessForbidden(deleteObject(api, "configmaps", record, briefRetries(options)))) {
      continue;
    }
    const message =
      `The record of run ${run.app_id} still holds its key: you may not delete ConfigMaps`;
    throw new ApiError(message, { status: 403 }, [submitterSetup(run.namespace)]);
  }
}
