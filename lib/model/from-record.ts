// Once a keyed run's pod or Job has gone, its key record is all that is left of it.
import { shownKey } from "./backfill-key.ts";
import { readRecord, type StoredRecord } from "./key-record.ts";
import type { SparkRun } from "./run.ts";

export function fromRecord(record: StoredRecord): SparkRun {
  const { summary, findings, labels, keyId, fingerprint } = record;
  return {
    summary,
    attempts: [],
    findings,
    labels,
    keyId,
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
