import type { Changes } from "../../support/changes.ts";
import type { Prices, RunList, RunSelector, SparkOnK8S, WatchedRun } from "../../api/mod.ts";
import type { Site } from "../views/site.ts";

/** What all tabs share. */
export interface Session {
  readonly client: SparkOnK8S;
  readonly site: Site;
  readonly prices: Prices;
  /** The latest list from the watch of runs. */
  list: RunList;
  /** Notified of each new list. */
  readonly changes: Changes;
  /** Aborts when the server stops. */
  readonly signal: AbortSignal;
}

/** The newest attempt of a run with retries or a schedule. */
export function latestAttempt({ list }: Session, run: RunSelector): WatchedRun | undefined {
  return list.runs.findLast(({ namespace, attempt_of }) =>
    namespace === run.namespace && attempt_of === run.app_id
  );
}
