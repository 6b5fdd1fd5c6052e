// Wording that the command line and the console share.
import type { Origin } from "../api/mod.ts";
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
