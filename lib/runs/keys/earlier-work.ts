import { cleanName, LABELS, rerunNumberOf, RUN_KEY_LABEL } from "../../job/run-identity.ts";
import { readKey } from "../../model/backfill-key.ts";
import { isFinal } from "../../model/outcome.ts";
import { listRecords, type StoredRecord } from "../../model/key-record.ts";
import type { SparkRun } from "../../model/run.ts";
import type { SubmitRequest } from "../create/types.ts";
import { listKeyedRuns } from "./run-key.ts";
import { formsOf, hasDigest, isSameWork, isValueOf, valuesOf, type Work } from "./work.ts";

/** The first run and the reruns of one run key. */
export interface KeyHistory {
  keyId: string;
  isAlive: boolean;
  /** When the latest run was created. `params` are also those of that run. */
  createdAt: number;
  params: Record<string, string> | null;
  /** The records that hold a key, the latest first. */
  records: StoredRecord[];
}

/** One job's keyed runs, as a backfill finds them when it begins. */
export class EarlierWork {
  /** The params that some key holds a digest of. */
  readonly digested: Set<string> = new Set();
  readonly #histories = new Map<string, KeyHistory>();
  /** An index by each form of each param's value, because a job may have thousands of keys. */
  readonly #byValue = new Map<string, KeyHistory[]>();

  static async read(request: SubmitRequest): Promise<EarlierWork> {
    const { api, valid: { job, preview }, options } = request;
    const name = cleanName(job.name);
    const live = await listKeyedRuns(request, `${RUN_KEY_LABEL},${LABELS.appName}=${name}`);
    const records = await listRecords(api, preview.namespace, undefined, options);
    const own = records?.filter(({ labels }) => labels[LABELS.appName] === name);
    return new EarlierWork(live, own ?? [], records !== undefined);
  }

  private constructor(live: SparkRun[], records: StoredRecord[], readonly listsRecords: boolean) {
    const liveOf = Map.groupBy(live, ({ keyId }) => keyId);
    const recordsOf = Map.groupBy(records, ({ keyId }) => keyId);
    for (const keyId of new Set([...liveOf.keys(), ...recordsOf.keys()])) {
      if (keyId === undefined) continue;
      const history = historyOf(keyId, liveOf.get(keyId) ?? [], recordsOf.get(keyId) ?? []);
      this.#histories.set(keyId, history);
      const key = readKey(history.records[0]?.key ?? "");
      for (const [name, value] of Object.entries(key ? valuesOf(key, history.records[0]) : {})) {
        if (hasDigest(value)) this.digested.add(name);
        for (const form of new Set(formsOf(value))) {
          if (!this.#byValue.get(form)?.push(history)) this.#byValue.set(form, [history]);
        }
      }
    }
  }

  /** The histories whose latest record is for this work. */
  historiesFor(work: Work): KeyHistory[] {
    const [{ forms, isDefault }] = work.params;
    // A run from before the job had this param stands for its default.
    const candidates = isDefault
      ? this.#histories.values()
      : forms.flatMap((form) => this.#byValue.get(form) ?? []);
    return [...new Set(candidates)].filter(({ records: [latest] }) =>
      latest && isSameWork(work, latest)
    );
  }

  /** This key's history, if no listed record holds the key and its latest run had the work's params. */
  keylessFor(work: Work, keyId: string, unlisted?: StoredRecord): KeyHistory[] {
    const listed = this.#histories.get(keyId);
    const history = listed ?? (unlisted && historyOf(keyId, [], [unlisted]));
    if (!history || listed?.records.length) return [];
    const params = history.params ?? {};
    const agree = work.params.every((param) =>
      !Object.hasOwn(params, param.name) || isValueOf(param, params[param.name])
    );
    return agree ? [history] : [];
  }
}

function historyOf(keyId: string, live: SparkRun[], records: StoredRecord[]): KeyHistory {
  const [{ summary }] = [...live, ...records].sort((left, right) =>
    rerunNumberOf(right.summary.app_id) - rerunNumberOf(left.summary.app_id)
  );
  return {
    keyId,
    isAlive: live.some(({ summary }) => !isFinal(summary)),
    createdAt: Date.parse(summary.created_at),
    params: summary.params,
    records: records.filter(({ key }) => key !== null).sort((left, right) =>
      right.attempt - left.attempt
    ),
  };
}
