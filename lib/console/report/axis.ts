// Charts place things by percentages, so that they fit any width and their text keeps its size.
// @ts-types="@types/d3-array"
import { nice, ticks } from "d3-array";
import { type Html, html } from "../views/parts.ts";

export const HEIGHT = 130;
export const TIME_UNITS = [["h", 3_600_000], ["min", 60_000], ["s", 1000]] as const;

export function percent(part: number, total: number): string {
  return `${+(100 * Math.max(0, part) / (total || 1)).toFixed(2)}%`;
}

/** A scale from 0 to a round number that `most` does not pass, and its grid lines. */
export function valueAxis(
  most: number,
  unit: string,
): { yOf(value: number | null): number; levels: Html[] } {
  const [, top] = nice(0, most, 3);
  const yOf = (value: number | null): number => +(HEIGHT * (1 - Number(value) / top)).toFixed(1);
  const levels = ticks(0, top, 3).map((level) =>
    html`
      <line class="grid" x2="100%" y1="${yOf(level)}" y2="${yOf(level)}"></line>
      <text x="-8" y="${yOf(level) + 4}" text-anchor="end">${level} ${unit}</text>
    `
  );
  return { yOf, levels };
}

/** Grid lines down to `bottom`, each with its time below. */
export function timeAxis(totalMs: number, bottom: number): Html[] {
  const [unit, size] = TIME_UNITS.find(([, size]) => totalMs >= 4 * size) ?? TIME_UNITS[2];
  return ticks(0, totalMs / size, 5).map((tick) => {
    const x = percent(tick * size, totalMs);
    return html`
      <line class="grid" x1="${x}" x2="${x}" y2="${bottom}"></line>
      <text x="${x}" y="${bottom + 16}" text-anchor="middle">${tick} ${unit}</text>
    `;
  });
}

/** Each entry is a color's CSS class and its label. */
export function legend(entries: readonly (readonly [string, string])[]): Html {
  return html`<ul class="legend">${
    entries.map(([color, text]) => html`<li class="${color}">${text}</li>`)
  }</ul>`;
}
