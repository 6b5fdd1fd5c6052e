// Wording about histories, trends and usage that the command line and the console share.
import type { Amounts, HistoryKind, Slowdown, Usage } from "../api/mod.ts";
import { duration, figure } from "../support/amounts.ts";
import { plural } from "../support/text.ts";
import { describeOrigin } from "./format.ts";

export function historyName(kind: HistoryKind): string {
  return kind === "monitor" ? "the monitor's history" : "the history folder";
}

export function describeSlowdown(slowdown: Slowdown): string {
  const { before_seconds: before, after_seconds: after, deploy, runs_since_deploy } = slowdown;
  const change = `Its runs went from ${duration(before)} to ${duration(after)}`;
  if (!deploy) return change;
  const when = runs_since_deploy === null
    ? "long after"
    : runs_since_deploy === 0
    ? "with the first run after"
    : `${plural(runs_since_deploy, "run")} after`;
  return `${change}, ${when} this deploy: ${describeOrigin(deploy)}`;
}

/** Marks an amount whose executors were not recorded. */
export function estimated(amount: number | null, isEstimate: boolean): string {
  return amount === null ? "" : `${isEstimate && amount > 0 ? "~" : ""}${figure(amount)}`;
}

export const ESTIMATE_NOTE =
  "~ counts the executors that a run started with, because it has no recording. " +
  "To measure them and get advice, set record_metrics: true.";

/** Empty if there is nothing to save. */
export function describeSaving(saving: Amounts | null): string {
  if (!saving) return "";
  const { core_hours, gib_hours, cost } = saving;
  // What is saved may be the one thing that has no price.
  if (cost) return figure(cost);
  return [
    core_hours > 0 && `${figure(core_hours)} core-hours`,
    gib_hours > 0 && `${figure(gib_hours)} GiB-hours`,
  ].filter(Boolean).join(", ");
}

/** Undefined if some group has a saving to show. */
export function whyNoSaving({ groups, total }: Usage): string | undefined {
  if (groups.some(({ saving }) => describeSaving(saving))) return undefined;
  return total.saving
    ? "No saving is shown, because tuning would not make the recorded runs request less."
    : "No saving is shown, because that takes a run that succeeded with record_metrics: true.";
}
