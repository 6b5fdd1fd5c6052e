// Wording that the command line and the console share.
import { duration, formatBytes } from "../support/amounts.ts";

export function formatMib(mib: number | null): string {
  return mib === null ? "unknown" : formatBytes(mib * 2 ** 20);
}

export function timeBetween(from: string, to: string | null = null): string {
  return duration(((to ? Date.parse(to) : Date.now()) - Date.parse(from)) / 1000);
}

export function withReason(state: string, reason: string | null): string {
  return reason ? `${state} (${reason})` : state;
}
