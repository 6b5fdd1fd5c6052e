import { attemptOf, LABELS, RUN_KEY_LABEL } from "../../job/run-identity.ts";
import type { Api } from "../../kube/api.ts";
import { type CallOptions, firstContact } from "../../kube/requests.ts";
import { readKey } from "../../model/backfill-key.ts";
import { paramsOf, type Root } from "../../model/driver.ts";
import { isFinal } from "../../model/outcome.ts";
import {
  labelsOfRecord,
  listRecords,
  runKeyLabel,
  type StoredRecord,
} from "../../model/key-record.ts";
import { listRoots, summarizeRoot } from "../../model/root.ts";
import { formsOf, hasDigest, isSameWork, isValueOf, valuesOf, type Work } from "./work.ts";

/** The attempts under one run key. */
export interface KeyHistory {
  keyId: string;
  isAlive: boolean;
  /** Of the latest attempt, as are `params`. */
  createdAt: number;
  params: Record<string, string> | null;
  /** Those that have a key, the latest first. */
  records: StoredRecord[];
}

/** One job's keyed runs, as a backfill finds them when it begins. */
export class EarlierWork {
  /** The params that some key holds a digest of. */
  readonly digested: Set<string> = new Set();
  readonly #histories = new Map<string, KeyHistory>();
  /** By each form of each value, as a job may have thousands. */
  readonly #byValue = new Map<string, KeyHistory[]>();

  static async read(
    api: Api,
    { namespace, name, jobs }: { namespace: string; name: string; jobs: boolean },
    options: CallOptions,
  ): Promise<EarlierWork> {
    const selection = {
      namespace,
      labelSelector: `${RUN_KEY_LABEL},${LABELS.appName}=${name}`,
      jobs,
    };
    const roots = await listRoots(api, selection, firstContact(options));
    const records = await listRecords(api, namespace, undefined, options);
    const own = records?.filter((record) => labelsOfRecord(record)[LABELS.appName] === name);
    return new EarlierWork(roots, own ?? [], records !== undefined);
  }

  private constructor(roots: Root[], records: StoredRecord[], readonly listsRecords: boolean) {
    const [rootsOf, recordsOf] = [
      Map.groupBy(roots, runKeyLabel),
      Map.groupBy(records, runKeyLabel),
    ];
    for (const keyId of new Set([...rootsOf.keys(), ...recordsOf.keys()])) {
      if (keyId === undefined) continue;
      const history = historyOf(keyId, rootsOf.get(keyId) ?? [], recordsOf.get(keyId) ?? []);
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

  /** Those whose latest record is for this work. */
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

  /** The history of this key, if no listed record has its key and the params of its latest run are the work's. */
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

function historyOf(keyId: string, roots: Root[], records: StoredRecord[]): KeyHistory {
  const attempts = [
    ...roots.map((root) => ({ summary: summarizeRoot(root), params: paramsOf(root) })),
    ...records,
  ];
  const [{ summary, params = null }] = attempts.sort((left, right) =>
    attemptOf(right.summary.app_id) - attemptOf(left.summary.app_id)
  );
  return {
    keyId,
    isAlive: roots.some((root) => !isFinal(summarizeRoot(root))),
    createdAt: Date.parse(summary.created_at),
    params,
    records: records.filter(({ key }) => key !== null).sort((left, right) =>
      right.attempt - left.attempt
    ),
  };
}
