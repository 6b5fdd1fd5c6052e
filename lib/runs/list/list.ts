import { diagnoseRun } from "../../diagnose/diagnose.ts";
import type { Api } from "../../kube/api.ts";
import type { CallOptions } from "../../kube/requests.ts";
import { allAttempts, runsBesidePods } from "../../model/read.ts";
import { within } from "../../support/abort.ts";
import { matcherFor, type RunFilter, selectorsFor } from "./filter.ts";
import {
  causeIn,
  completeRows,
  type ListedCause,
  type ListedRun,
  mayHaveRelatedRows,
  type Row,
  rowOf,
} from "./rows.ts";

export type { ListedRun };

/** The newest failures that nobody has diagnosed have their logs read, for a short time. */
const MAX_DIAGNOSED = 10;
const DIAGNOSIS_MS = 3000;

/** Oldest first. */
export async function* listRuns(
  api: Api,
  namespace: string | null,
  options: CallOptions & RunFilter = {},
): AsyncGenerator<ListedRun> {
  const matches = matcherFor(options);
  const ofPods: Row[] = [];
  for await (const run of allAttempts(api, namespace, selectorsFor(options), options)) {
    if (run.isForeign) continue;
    if (mayHaveRelatedRows(run) || matches(run.summary, run.labels)) ofPods.push(rowOf(run));
  }
  const rows = completeRows(ofPods, await runsBesidePods(api, namespace, options));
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
