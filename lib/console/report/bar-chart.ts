import { type Html, html } from "../views/parts.ts";
import { HEIGHT, percent, valueAxis } from "./axis.ts";

export interface Bar {
  value: number;
  /** A color's CSS class. */
  color: string;
  /** What a pointer shows. */
  title: string;
  /** The day that it belongs to, for the axis. */
  day: string;
  href?: string;
  /** Draws a line of this CSS class before the bar. */
  mark?: string | false;
}

interface BarChart {
  /** A description for screen readers. */
  label: string;
  /** Each unit and its size, the largest first. The axis takes the first that the bars reach. */
  units?: readonly (readonly [string, number])[];
  bars: readonly Bar[];
}

/** Keeps a few bars narrow. */
const LEAST_SLOTS = 14;
const MAX_DAYS_NAMED = 4;

export function barChart({ label, units = [], bars }: BarChart): Html {
  const most = Math.max(...bars.map(({ value }) => value));
  const [unit, size] = units.find(([, size]) => most >= 2 * size) ?? units.at(-1) ?? ["", 1];
  const { yOf, levels } = valueAxis(most / size || 1, unit);
  const slots = Math.max(bars.length, LEAST_SLOTS);
  const every = Math.ceil(slots / MAX_DAYS_NAMED);
  const shapes = bars.map(({ value, color, title, day, href, mark }, index) => {
    const [left, middle] = [0, 0.5].map((offset) => percent(index + offset, slots));
    const top = Math.min(yOf(value / size), HEIGHT - Math.sign(value));
    const bar = html`
      <rect class="bar ${color}" x="${percent(index + 0.1, slots)}" y="${top}"
        width="${percent(0.8, slots)}" height="${(HEIGHT - top).toFixed(1)}">
        <title>${title}</title>
      </rect>
    `;
    return [
      mark && html`<line class="${mark}" x1="${left}" x2="${left}" y2="${HEIGHT}"></line>`,
      href ? html`<a href="${href}" tabindex="-1">${bar}</a>` : bar,
      index % every === 0 &&
      html`<text x="${middle}" y="${HEIGHT + 16}" text-anchor="middle">${day}</text>`,
    ];
  });
  return html`
    <div class="chart">
      <svg role="img" aria-label="${label}" width="100%" height="${HEIGHT + 20}">
        ${levels} ${shapes}
      </svg>
    </div>
  `;
}
