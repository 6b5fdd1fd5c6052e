import type { RunEstimate, Tuning } from "../../api/mod.ts";
import { figure, formatMs, formatShare } from "../../support/amounts.ts";
import { printable } from "../../support/text.ts";
import { toYaml } from "../../yaml/output.ts";
import { type Style, table } from "./style.ts";

export function describeTuning(
  { advice, prediction, local_mode, notes }: Tuning,
  { bold }: Style,
): string[] {
  const settings = advice.map(({ setting, current, advised, reason, thin_evidence }) => [
    setting,
    String(current ?? "none"),
    advised === current ? "keep" : String(advised),
    thin_evidence ? `Thin evidence. ${reason}` : reason,
  ]);
  const row = (label: string, key: keyof RunEstimate, format = figure): string[][] => {
    const [now, then] = [prediction!.current[key], prediction!.advised[key]];
    if (now === null || then === null) return [];
    return [[
      label,
      format(now),
      format(then),
      `${then > now ? "+" : ""}${formatShare(then - now, now)}`,
    ]];
  };
  const predicted = prediction && [
    ["PREDICTED", "NOW", "ADVISED", "CHANGE"],
    ...row("time", "total_ms", (ms) => formatMs(ms!)),
    ...row("core-hours", "core_hours"),
    ...row("GiB-hours", "gib_hours"),
    ...row("cost", "cost"),
  ];
  return [
    ...table([["SETTING", "NOW", "ADVISED", "WHY"], ...settings], {
      heading: bold,
      numeric: [1, 2],
    }),
    ...predicted ? ["", ...table(predicted, { heading: bold, numeric: [1, 2, 3] })] : [],
    ...local_mode
      ? [
        "",
        `${local_mode.reason}. If the tasks need nothing that only executors have, try:`,
        ...toYaml(local_mode.settings).trimEnd().split("\n").map((line) => `  ${line}`),
      ]
      : [],
    ...notes.length > 0 ? ["", ...notes.map(printable)] : [],
  ];
}
