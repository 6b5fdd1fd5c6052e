import type { RunEstimate, Tuning } from "../../api/mod.ts";
import { historyName } from "../../display/trends.ts";
import { figure, formatMs, formatShare } from "../../support/amounts.ts";
import { printable } from "../../support/text.ts";
import { paragraphs, settingsBlock } from "./format.ts";
import { type Style, table } from "./style.ts";

export function describeTuning(
  { advice, prediction, local_mode, runs, notes }: Tuning,
  { bold }: Style,
): string[] {
  const settings = advice.map(({ setting, current, advised, reason, thin_evidence }) => [
    setting,
    String(current ?? "none"),
    advised === current ? "keep" : String(advised),
    thin_evidence ? `Thin evidence. ${reason}` : reason,
  ]);
  return paragraphs([
    table([["SETTING", "NOW", "ADVISED", "WHY"], ...settings], { heading: bold, numeric: [1, 2] }),
    prediction ? table(predictionRows(prediction), { heading: bold, numeric: [1, 2, 3] }) : [],
    local_mode
      ? [
        `${local_mode.reason}. If the tasks need nothing that only executors have, try:`,
        ...settingsBlock(local_mode.settings),
      ]
      : [],
    runs ? ["The advice is based on these runs:", ...table(runs.map(runRow))] : [],
    notes.map(printable),
  ]);
}

function runRow({ app_id, from_history }: NonNullable<Tuning["runs"]>[number]): string[] {
  return ["", String(app_id), from_history ? `from ${historyName(from_history)}` : ""];
}

function predictionRows({ current, advised }: NonNullable<Tuning["prediction"]>): string[][] {
  const row = (
    label: string,
    key: keyof RunEstimate,
    format: (value: number) => string,
  ): string[][] => {
    const [now, then] = [current[key], advised[key]];
    if (now === null || then === null) return [];
    const change = `${then > now ? "+" : ""}${formatShare(then - now, now)}`;
    return [[label, format(now), format(then), change]];
  };
  return [
    ["PREDICTED", "NOW", "ADVISED", "CHANGE"],
    ...row("time", "total_ms", formatMs),
    ...row("core-hours", "core_hours", figure),
    ...row("GiB-hours", "gib_hours", figure),
    ...row("cost", "cost", figure),
  ];
}
