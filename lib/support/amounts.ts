// Measured amounts as words, to about three digits.

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const value = bytes / 1024 ** power;
  return `${value.toFixed(power > 0 && value < 10 ? 1 : 0)} ${
    ["B", "KiB", "MiB", "GiB", "TiB"][power]
  }`;
}

export function formatMs(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 120_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 7_200_000 ? `${(ms / 60_000).toFixed(1)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

export function formatShare(part: number, whole: number): string {
  return `${Math.round(100 * part / (whole || 1))}%`;
}

export function figure(value: number | null): string {
  return value === null
    ? "unknown"
    : String(value >= 1000 ? Math.round(value) : +value.toPrecision(3));
}

const UNITS = [["d", 86_400], ["h", 3600], ["m", 60], ["s", 1]] as const;

/** The two largest units, such as `3h12m`. */
export function duration(seconds: number): string {
  const whole = Math.max(0, Math.floor(seconds));
  const index = UNITS.findIndex(([, size]) => whole >= size);
  if (index < 0 || index === UNITS.length - 1) return `${whole}s`;
  const [[large, largeSize], [small, smallSize]] = UNITS.slice(index);
  const rest = Math.floor(whole % largeSize / smallSize);
  return `${Math.floor(whole / largeSize)}${large}${rest}${small}`;
}
