// The rows that a history adds to a list.
import { fromHistory } from "../../history/from-history.ts";
import type { Histories } from "../../history/histories.ts";
import { cleanName } from "../../job/run-identity.ts";
import type { SparkRun } from "../../model/run.ts";
import { type RunFilter, timeOf } from "./filter.ts";
import { type Row, rowOf } from "./rows.ts";

export interface StoredRows {
  /** The newest rows that pass the filter. */
  rows: Row[];
  /** The rows that tell how those relate to their other attempts, reruns and later runs. */
  related: Row[];
  /** Set if rows that ended at this time or before were left out. */
  cutAt: string | null;
  /** Whether any history answered. */
  hasHistory: boolean;
}

export async function storedRows(
  histories: Histories | undefined,
  namespace: string | null,
  { name, status = [], since, selector, limit }: RunFilter & { limit: number },
  signal?: AbortSignal,
): Promise<StoredRows> {
  const job = name && cleanName(name);
  const question = { job, statuses: [status].flat(), since_ms: timeOf(since), selector, limit };
  const replies = await histories?.ask(namespace, "list", question, signal) ?? [];
  const rowsOf = (part: "runs" | "related"): Row[] =>
    replies.flatMap(({ history, answer }) =>
      answer[part].map((run) => rowOf(fromHistory(history, run)))
    );
  return {
    rows: rowsOf("runs"),
    related: rowsOf("related"),
    cutAt: replies.flatMap(({ answer }) => answer.cut_at ?? []).sort().at(-1) ?? null,
    hasHistory: replies.length > 0,
  };
}

/** The rows of the keyed runs whose end the cluster does not know. They count whatever the filter. */
export async function rowsOfUnseen(
  histories: Histories | undefined,
  namespace: string | null,
  runs: readonly SparkRun[],
  signal?: AbortSignal,
): Promise<Row[]> {
  const uids = runs.flatMap(({ summary }) =>
    summary.status === "Unknown" ? summary.driver_uid : []
  );
  if (!histories || uids.length === 0) return [];
  const replies = await histories.ask(namespace, "list_of", { uids }, signal);
  return replies.flatMap(({ history, answer }) =>
    answer.map((run) => rowOf(fromHistory(history, run)))
  );
}
