import { LABELS, MANAGER, recordName, rerunNumberOf, RUN_KEY_LABEL } from "../job/run-identity.ts";
import { type Addressed, type Api, ApiError, corePath, pathOf, saving } from "../kube/api.ts";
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
import type { LiveConfigMap, LiveMetadata, LiveSecret } from "../pod/types.ts";
import { parseJson } from "../support/data.ts";
import type { Finding } from "./finding.ts";
import type { Fingerprint } from "./fingerprint.ts";
import { storedFingerprint } from "./legacy-fingerprint.ts";
import { isFinal, type Outcome } from "./outcome.ts";
import { submitterSetup } from "./rights.ts";
import type { LiveRun, SparkRun } from "./run.ts";
import type { Run, RunSelector, RunSummary } from "./types.ts";

// A keyed run has a ConfigMap that nothing owns, so that its key outlives its pod. Records need more
// rights than a run does, and a caller without them goes on as if there were none.

/** What is remembered of one run under a key. Stored records must open in every later version. */
export interface KeyRecord {
  schema_version: 1;
  /** Null for a run whose submit kept no record. To show it, use `shownKey`. */
  key: string | null;
  /** In a backfill, the params that had their defaults. An earlier release's backfill has none. */
  defaults?: string[];
  /** 1 for the first run under its key, and one more for each rerun. */
  attempt: number;
  fingerprint: string;
  /** Its status is `Unknown` until someone has seen the end. */
  summary: RunSummary;
  findings: Finding[];
  /** The driver's labels. If the ConfigMap had them, a GitOps tool could take it for its own. */
  labels: Record<string, string>;
  params: Record<string, string> | null;
}

export type KeyedRun = LiveRun & { keyId: string };

export type RecordedKey = Pick<KeyRecord, "key" | "defaults">;

export interface StoredRecord extends KeyRecord {
  keyId: string;
  metadata: LiveMetadata;
}

const DATA_KEY = "record.json";
const UNSEEN: Outcome = { status: "Unknown", reason: "PodGone" };

function parse({ metadata, data }: LiveConfigMap): StoredRecord | undefined {
  const record = parseJson(data?.[DATA_KEY] ?? "") as KeyRecord | undefined;
  const keyId = metadata.labels?.[RUN_KEY_LABEL];
  if (!record?.summary || !keyId) return undefined;
  const summary = { ...record.summary, params: record.params ?? null, scheduled_time: null };
  return { ...record, summary, keyId, metadata };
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

/** The records of one key, or of all keys. Undefined without the right to list them. */
export async function listRecords(
  api: Api,
  namespace: string | null,
  keyId: string | undefined,
  options: CallOptions,
): Promise<StoredRecord[] | undefined> {
  const labelSelector = keyId ? `${RUN_KEY_LABEL}=${keyId}` : RUN_KEY_LABEL;
  const selection = { path: pathOf("configmaps", namespace), labelSelector };
  const found = await unlessForbidden(
    Array.fromAsync(listItems<LiveConfigMap>(api, selection, firstContact(options))),
  );
  return found?.flatMap((object) => parse(object) ?? []);
}

/** Makes sure that this very run has a key record, and resolves to that record. */
export async function keepRecord(
  api: Api,
  run: KeyedRun,
  key: RecordedKey | null,
  options: CallOptions,
): Promise<StoredRecord> {
  const { summary, findings, labels, keyId } = run;
  const record: KeyRecord = {
    schema_version: 1,
    ...key ?? { key: null },
    attempt: rerunNumberOf(summary.app_id),
    fingerprint: await storedFingerprint(api, run.root, options),
    summary: isFinal(summary) ? summary : { ...summary, ...UNSEEN },
    findings: isFinal(summary) ? findings : [],
    labels,
    params: summary.params,
  };
  const metadata = {
    name: recordName(summary.app_id),
    namespace: summary.namespace,
    labels: { [LABELS.managedBy]: MANAGER, [RUN_KEY_LABEL]: keyId },
  };
  try {
    return await write(api, { ...record, keyId, metadata }, options);
  } catch (error) {
    // A full quota refuses before a taken name does.
    const existing = error instanceof ApiError && !error.transient &&
      await readRecord(api, summary, options);
    if (!existing) throw error;
    if (existing.summary.driver_uid === summary.driver_uid) return existing;
    return await write(api, { ...record, keyId, metadata: existing.metadata }, options);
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
  const ended = { ...record, summary: { ...summary, from_history: undefined }, findings };
  await unlessStatus([403, 404, 409], write(api, ended, options));
}

/** Ignores errors of the API, so that a call that only looks at a run still succeeds. */
export async function tryRecordOutcome(...call: Parameters<typeof recordOutcome>): Promise<void> {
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

async function write(
  api: Api,
  stored: Omit<StoredRecord, "metadata"> & Pick<Addressed, "metadata">,
  options: CallOptions,
): Promise<StoredRecord> {
  const { metadata, keyId: _, ...record } = stored;
  const body = {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata,
    data: { [DATA_KEY]: JSON.stringify(record) },
  };
  const reply = await send<LiveConfigMap>(api, saving(body), briefRetries(options));
  return { ...stored, metadata: reply.metadata };
}

/** Where the hash of a run's secret settings may be: as its submit stored it, or as a copy. */
export function hashNames(appId: string): [string, string] {
  return [recordName(appId), `${recordName(appId)}-copy`];
}

/** If a submit kept no record, the pod owns that hash, which would be deleted with the pod. */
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

/** Removes the records of a run and of the earlier runs under its key. */
export async function freeKey(
  api: Api,
  run: Run,
  keyId: string,
  options: CallOptions,
): Promise<void> {
  const records = await listRecords(api, run.namespace, keyId, options) ??
    [await readRecord(api, run, options) ?? []].flat();
  const held = records.filter(({ attempt }) => attempt <= rerunNumberOf(run.app_id));
  // Oldest first, so that a failure never leaves an earlier run as the latest.
  for (const record of held.sort((left, right) => left.attempt - right.attempt)) {
    if (await unlessForbidden(deleteObject(api, "configmaps", record, briefRetries(options)))) {
      continue;
    }
    const message =
      `The record of run ${run.app_id} still holds its key: you may not delete ConfigMaps`;
    throw new ApiError(message, { status: 403 }, [submitterSetup(run.namespace)]);
  }
}
