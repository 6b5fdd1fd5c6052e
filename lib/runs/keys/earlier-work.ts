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
export interface Stem {
  stem: string;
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
  readonly #stems = new Map<string, Stem>();
  /** By each form of each value, as a job may have thousands. */
  readonly #byValue = new Map<string, Stem[]>();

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
    for (const label of new Set([...rootsOf.keys(), ...recordsOf.keys()])) {
      if (label === undefined) continue;
      const stem = stemOf(label, rootsOf.get(label) ?? [], recordsOf.get(label) ?? []);
      this.#stems.set(label, stem);
      const key = readKey(stem.records[0]?.key ?? "");
      for (const [name, value] of Object.entries(key ? valuesOf(key, stem.records[0]) : {})) {
        if (hasDigest(value)) this.digested.add(name);
        for (const form of new Set(formsOf(value))) {
          if (!this.#byValue.get(form)?.push(stem)) this.#byValue.set(form, [stem]);
        }
      }
    }
  }

  /** Those whose latest record is for this work. */
  stemsFor(work: Work): Stem[] {
    const [{ forms, isDefault }] = work.params;
    // A run from before the job had this param stands for its default.
    const candidates = isDefault
      ? this.#stems.values()
      : forms.flatMap((form) => this.#byValue.get(form) ?? []);
    return [...new Set(candidates)].filter(({ records: [latest] }) =>
      latest && isSameWork(work, latest)
    );
  }

  /** This stem, if no listed record has its key and the params of its latest run are the work's. */
  keylessFor(work: Work, label: string, unlisted?: StoredRecord): Stem[] {
    const listed = this.#stems.get(label);
    const stem = listed ?? (unlisted && stemOf(label, [], [unlisted]));
    if (!stem || listed?.records.length) return [];
    const params = stem.params ?? {};
    const agree = work.params.every((param) =>
      !Object.hasOwn(params, param.name) || isValueOf(param, params[param.name])
    );
    return agree ? [stem] : [];
  }
}

function stemOf(stem: string, roots: Root[], records: StoredRecord[]): Stem {
  const attempts = [
    ...roots.map((root) => ({ summary: summarizeRoot(root), params: paramsOf(root) })),
    ...records,
  ];
  const [{ summary, params = null }] = attempts.sort((left, right) =>
    attemptOf(right.summary.app_id) - attemptOf(left.summary.app_id)
  );
  return {
    stem,
    isAlive: roots.some((root) => !isFinal(summarizeRoot(root))),
    createdAt: Date.parse(summary.created_at),
    params,
    records: records.filter(({ key }) => key !== null).sort((left, right) =>
      right.attempt - left.attempt
    ),
  };
}
