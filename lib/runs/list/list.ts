import { diagnoseRun } from "../../diagnose/diagnose.ts";
import type { WithHistories } from "../../history/histories.ts";
import type { Api } from "../../kube/api.ts";
import type { CallOptions } from "../../kube/requests.ts";
import { allAttempts, runsBesidePods } from "../../model/read.ts";
import { within } from "../../support/abort.ts";
import { matcherFor, type RunFilter, selectorsFor } from "./filter.ts";
import {
  beyondCluster,
  causeIn,
  completeRows,
  type ListedCause,
  type ListedRun,
  mayHaveRelatedRows,
  type Row,
  rowOf,
} from "./rows.ts";
import { rowsOfUnseen, storedRows } from "./stored-rows.ts";

export type { ListedRun };

/** How much of a history a list shows. */
export interface ListLimits {
  /** How many of the history's newest matching runs to read; 200 unless given. */
  limit?: number;
  /**
   * Is told that the list leaves out stored runs, which ended at this time or before. Without it, the
   * client's `on_warning` is told.
   */
  on_cut?: (time: string) => void;
}

const DEFAULT_LIMIT = 200;

/** The newest failures that nobody has diagnosed have their logs read, for a short time. */
const MAX_DIAGNOSED = 10;
const DIAGNOSIS_MS = 3000;

/** Oldest first. */
export async function* listRuns(
  api: Api,
  namespace: string | null,
  options: CallOptions & RunFilter & ListLimits & WithHistories = {},
): AsyncGenerator<ListedRun> {
  const matches = matcherFor(options);
  const [ofPods, podUids]: [Row[], Set<string>] = [[], new Set()];
  for await (const run of allAttempts(api, namespace, selectorsFor(options), options)) {
    if (run.isForeign) continue;
    podUids.add(run.summary.driver_uid);
    if (mayHaveRelatedRows(run) || matches(run.summary, run.labels)) ofPods.push(rowOf(run));
  }
  const { histories, limit = DEFAULT_LIMIT } = options;
  const [others, stored] = await Promise.all([
    runsBesidePods(api, namespace, options),
    storedRows(histories, namespace, { ...options, limit }, options.signal),
  ]);
  if (stored.cutAt) options.on_cut?.(stored.cutAt);
  const unseen = await rowsOfUnseen(histories, namespace, others, options.signal);
  const recalled = beyondCluster([...stored.related, ...stored.rows, ...unseen], podUids, others);
  // A related row only completes others, unless it stands for a run that the cluster knows.
  const kept = new Set(others.map(({ summary }) => summary.driver_uid));
  const related = new Set(stored.related.filter(({ runUid }) => !kept.has(runUid)));
  const rows = completeRows([...ofPods, ...recalled], others).filter((row) => !related.has(row));
  const runs = rows.filter(({ run, labels }) => matches(run, labels)).map(({ run }) => run);
  const signal = within(DIAGNOSIS_MS, options.signal);
  await Promise.allSettled(
    runs.filter(isUnexplained).slice(-MAX_DIAGNOSED).map(async (run) =>
      Object.assign(run, await findCause(api, run, signal))
    ),
  );
  options.signal?.throwIfAborted();
  yield* runs;
}

export function isUnexplained({ has_pod, cause }: ListedRun): boolean {
  return has_pod && cause === "exit_code";
}

export async function findCause(
  api: Api,
  { namespace, app_id }: ListedRun,
  signal: AbortSignal,
): Promise<ListedCause> {
  return causeIn((await diagnoseRun(api, { namespace, app_id }, { signal })).findings);
}
