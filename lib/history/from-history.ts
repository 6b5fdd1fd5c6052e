// A history is one more source of runs. It knows those that have ended, after their objects have gone.
import type { SparkRun } from "../model/run.ts";
import type { RunSummary } from "../model/types.ts";
import type { History } from "./history.ts";
import type { StoredRun } from "./stored/types.ts";

export interface RecalledRun extends SparkRun {
  /** Stands in for `driver`: the latest driver pod as it was stored, and where its log is. */
  stored?: { history: History; pod: StoredRun };
}

export function summaryFrom({ source }: History, { summary }: StoredRun): RunSummary {
  return { ...summary, from_history: source.type };
}

/** `attempts` are those of a run with retries or a schedule, oldest first. */
export function fromHistory(
  history: History,
  record: StoredRun,
  attempts: readonly StoredRun[] = [],
): RecalledRun {
  const { kind, run_uid, labels, key_id, server_of, origin, diagnosis } = record;
  const pods = kind === "job" ? attempts : [record];
  const pod = pods.at(-1);
  const run: RecalledRun = {
    summary: summaryFrom(history, record),
    attempts: pods.map((each) => ({ summary: summaryFrom(history, each) })),
    findings: diagnosis?.findings ?? [],
    labels,
    origin,
    keyId: key_id ?? undefined,
    serverOf: server_of ?? undefined,
    parentUid: kind === "attempt" ? run_uid : undefined,
    isOver: true,
    stored: pod && { history, pod },
    reread: () => Promise.resolve(run),
    kill: () => Promise.resolve({ action: "none" }),
    remove: () => Promise.resolve("absent"),
  };
  return run;
}
