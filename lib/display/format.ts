// Wording that the command line and the console share.
import type { JobProblem, Origin } from "../api/mod.ts";
import { duration, formatBytes } from "../support/amounts.ts";

export function formatMib(mib: number | null): string {
  return mib === null ? "unknown" : formatBytes(mib * 2 ** 20);
}

export function timeBetween(from: string, to: string | null = null): string {
  return duration(((to ? Date.parse(to) : Date.now()) - Date.parse(from)) / 1000);
}

/** Such as `github.com/acme/data jobs/etl.yaml at 1a2b3c4 (dirty), 2h ago`. */
export function describeOrigin({ repository, path, commit, dirty, deployed_at }: Origin): string {
  const parts = [repository, path, commit && `at ${commit.slice(0, 7)}`, dirty && "(dirty)"];
  return `${parts.filter(Boolean).join(" ") || "unknown"}, ${timeBetween(deployed_at)} ago`;
}

export function withReason(state: string, reason: string | null): string {
  return reason ? `${state} (${reason})` : state;
}

/** Such as `date=2027-01-31 region=eu`. */
export function paramPairs(params?: Record<string, string> | null): string {
  return Object.entries(params ?? {}).map((pair) => pair.join("=")).join(" ");
}

/** What a deployed job needs someone for, as the rest of a sentence that begins with its name. */
export function describeJobProblem({ kind, run, scheduled_time }: JobProblem): string {
  if (kind === "missed") return `missed its latest time, ${scheduled_time}`;
  const which = [run && `run ${run.app_id}`, scheduled_time && `for ${scheduled_time}`];
  const named = which.filter(Boolean).join(" ");
  if (kind === "failed") {
    return withReason(`failed ${run ? "in " : ""}${named}`, run?.reason ?? null);
  }
  return run?.status === "Pending"
    ? withReason(`is stuck: ${named} has not started`, run.reason)
    : `is stuck: ${named} holds up later times`;
}

/** The first few of a list of times. */
export function someTimes(times: readonly string[], limit = 10): string {
  const more = times.length - limit;
  return times.slice(0, limit).join(", ") + (more > 0 ? `, and ${more} more` : "");
}

/** What stands for a run in the cluster. One with retries or a schedule has a pod for each attempt. */
export function driverObject({ driver_pod }: { driver_pod: string }): [kind: string, name: string] {
  const [, job] = driver_pod.split("/");
  return job ? ["Kubernetes Job", job] : ["Driver pod", driver_pod];
}
