// Once a keyed run's pod or Job has gone, its key record is all that is left of it.
import { shownKey } from "./backfill-key.ts";
import { labelsOfRecord, readRecord, runKeyLabel, type StoredRecord } from "./key-record.ts";
import type { SparkRun } from "./run.ts";

export function fromRecord(record: StoredRecord): SparkRun {
  const { summary, findings, params = null, fingerprint } = record;
  return {
    summary,
    attempts: [],
    findings,
    labels: labelsOfRecord(record),
    params,
    keyId: runKeyLabel(record),
    key: shownKey(record),
    fingerprint,
    isOver: true,
    async reread(api, { signal }) {
      const current = await readRecord(api, summary, { signal });
      return current?.summary.driver_uid === summary.driver_uid ? fromRecord(current) : undefined;
    },
    kill: () => Promise.resolve({ action: "none" }),
    remove: () => Promise.resolve("absent"),
  };
}
