import { cleanName, LABELS } from "../../job/run-identity.ts";
import { parseSelector } from "../../pod/selector.ts";
import type { RunStatus, RunSummary } from "../../model/types.ts";

/** Which runs count. A run must pass every filter that is given. */
export interface RunFilter {
  /** Only runs with this status, or one of these. */
  status?: RunStatus | readonly RunStatus[];
  /** Only runs that were alive at or after this time, or this many seconds ago. */
  since?: Date | number;
  /** Only runs of the job with this name. */
  name?: string;
  /** Only runs whose driver has these labels, written as for kubectl: `team=data,tier!=test`. */
  selector?: string;
}

/** The part of a filter that the server can apply to pods. */
export function selectorsFor({ name, selector }: RunFilter): string[] {
  return [...name ? [`${LABELS.appName}=${cleanName(name)}`] : [], ...selector ? [selector] : []];
}

/** A filter's `since` in milliseconds since 1970. */
export function timeOf(since: Date | number = new Date(0)): number {
  return typeof since === "number" ? Math.max(0, Math.round(Date.now() - since * 1000)) : +since;
}

export function matcherFor(
  filter: RunFilter,
): (run: RunSummary, labels: Readonly<Record<string, string>>) => boolean {
  const { status } = filter;
  const statuses = status && [status].flat();
  const sinceMs = timeOf(filter.since);
  const selectors = selectorsFor(filter).map((text) => parseSelector(text)!);
  // If nobody saw a run end, only the time of its creation is known.
  const lastAlive = ({ status, finished_at, created_at }: RunSummary): number =>
    finished_at || status === "Unknown" ? Date.parse(finished_at ?? created_at) : Infinity;
  return (run, labels) =>
    (!statuses?.length || statuses.includes(run.status)) && lastAlive(run) >= sinceMs &&
    selectors.every((matches) => matches(labels));
}
