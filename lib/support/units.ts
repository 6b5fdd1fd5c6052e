/** What a bare number counts. */
export type Unit = "seconds" | "MiB";

const AMOUNT = "\\d{1,12}(?:\\.\\d{1,9})?";
const SECONDS: Record<string, number> = { ms: 0.001, s: 1, m: 60, min: 60, h: 3600, d: 86_400 };

export const UNITS: Readonly<Record<Unit, { pattern: RegExp; examples: string }>> = {
  seconds: {
    pattern: new RegExp(`^(?:${AMOUNT}(?:ms|min|[smhd])){1,5}$`),
    examples: "a duration such as 90s, 12h or 7d",
  },
  MiB: {
    pattern: new RegExp(`^${AMOUNT}[kmgtKMGT]i?[bB]?$`),
    examples: "a size such as 512m, 4g or 4Gi",
  },
};

/** Reads `1h30m` as seconds, or `4g` as MiB. Sizes are binary, as in Spark, and rounded up. */
export function parseWithUnit(text: string, unit: Unit): number | undefined {
  if (!UNITS[unit].pattern.test(text)) return undefined;
  const parts = [...text.toLowerCase().matchAll(/([\d.]+)([a-z]+)/g)];
  if (unit === "MiB") {
    return Math.ceil(Number(parts[0][1]) * 1024 ** ("kmgt".indexOf(parts[0][2][0]) - 1));
  }
  const seconds = parts.reduce((sum, [, amount, name]) => sum + Number(amount) * SECONDS[name], 0);
  return Math.round(seconds * 1000) / 1000;
}
