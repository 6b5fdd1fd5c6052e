// Each run of a backfill does a piece of work, which is identified by its profiles and its params.
// A job may gain or lose a param, and an earlier release wrote other keys. So the earlier runs are
// searched for the same work, and the run takes over the key that is found.
import type { LimitFunction } from "p-limit";
import { keyedRunId, runKeyId } from "../../job/run-identity.ts";
import { scopeOf, writeKey } from "../../model/backfill-key.ts";
import { readRecord, replaceKey, type StoredRecord } from "../../model/key-record.ts";
import { EarlierWork, type KeyHistory } from "./earlier-work.ts";
import type { Backfill, SubmitRequest } from "../create/types.ts";
import { defaultsOf, isSameWork, type Work, workOf } from "./work.ts";

type BackfillRequest = SubmitRequest & { backfill: Backfill };

/** The same requests, with a key and its ID for each that is part of a backfill. */
export async function withBackfillKeys(
  requests: readonly SubmitRequest[],
  limit: LimitFunction,
): Promise<SubmitRequest[]> {
  const own = requests.filter((request): request is BackfillRequest =>
    request.backfill !== undefined && !request.options.dry_run
  );
  const keyed = new Map<SubmitRequest, SubmitRequest>();
  const placeOf = ({ api, valid: { job, preview } }: SubmitRequest): string =>
    JSON.stringify([api.context, api.server, preview.namespace, job.name]);
  for (const ofJob of Map.groupBy(own, placeOf).values()) {
    const earlier = await EarlierWork.read(ofJob[0]);
    const works = await workOf(ofJob, earlier.digested);
    await Promise.all(
      ofJob.map((request, index) =>
        limit(async () => keyed.set(request, await withKey(request, works[index], earlier)))
      ),
    );
  }
  return requests.map((request) => keyed.get(request) ?? request);
}

async function withKey(
  request: BackfillRequest,
  work: Work,
  earlier: EarlierWork,
): Promise<SubmitRequest> {
  const { api, valid: { job }, options } = request;
  const same = [...earlier.historiesFor(work), ...await unrecorded(request, work, earlier)];
  // An earlier release may have done one piece of work under several keys.
  const [latest] = same.sort((left, right) =>
    Number(right.isAlive) - Number(left.isAlive) || right.createdAt - left.createdAt
  );
  const key = writeKey(work.key);
  // This takes passwords out of an earlier release's records, and notes the params that are new.
  const isOutdated = (record: StoredRecord): boolean =>
    record.key !== key && isSameWork(work, record);
  for (const record of same.flatMap(({ records }) => records).filter(isOutdated)) {
    await replaceKey(api, record, { key, defaults: defaultsOf(job) }, options);
  }
  const keyId = latest?.keyId ?? await keyIdOf(request, work.key.params);
  return { ...request, keyId, options: { ...options, run_key: key } };
}

/** Without a record to read its key from, an earlier release's run is found by that key's hash. */
async function unrecorded(
  request: BackfillRequest,
  work: Work,
  earlier: EarlierWork,
): Promise<KeyHistory[]> {
  const { api, backfill, valid: { job, preview: { namespace } }, options } = request;
  const typed = Object.entries(backfill.given).map(([name, value]): [string, string] => [
    name,
    String(value),
  ]);
  const needed = typed.filter(([name]) => name === backfill.param || !job.params[name]?.isDefault);
  const found: KeyHistory[] = [];
  for (const keyId of new Set([await keyIdOf(request, typed), await keyIdOf(request, needed)])) {
    const first = { namespace, app_id: keyedRunId(keyId, 1).appId };
    const record = earlier.listsRecords ? undefined : await readRecord(api, first, options);
    found.push(...earlier.keylessFor(work, keyId, record));
  }
  return found;
}

function keyIdOf(
  { backfill, valid }: BackfillRequest,
  params: [string, string][],
): Promise<string> {
  const sorted = params.toSorted(([left], [right]) => `${left}=` < `${right}=` ? -1 : 1);
  const scope = scopeOf(backfill.run_key, backfill.profiles);
  return runKeyId(valid.job.name, writeKey({ scope, params: sorted }));
}
