// @ts-types="@types/d3-shape"
import { area, curveStepAfter } from "d3-shape";
import { type Html, html } from "../views/parts.ts";
import { HEIGHT, timeAxis, valueAxis } from "./axis.ts";

type Series = readonly (number | null)[];

interface AreaChart {
  /** A description for screen readers. */
  label: string;
  unit: string;
  stepMs: number;
  held: Series;
  used: Series;
}

/** Draws the amount used in front of the amount held. */
export function areaChart({ label, unit, stepMs, held, used }: AreaChart): Html {
  const { yOf, levels } = valueAxis(Math.max(1, ...[...held, ...used].map(Number)), unit);
  const shape = area<number | null>((_, step) => step, HEIGHT, yOf)
    .defined((value) => value !== null).curve(curveStepAfter);
  // A step ends where the next begins, so the last step needs one more point.
  const pathOf = (series: Series): string | null => shape([...series, series.at(-1) ?? null]);
  return html`
    <div class="chart">
      <svg role="img" aria-label="${label}" width="100%" height="${HEIGHT + 20}">
        ${levels} ${timeAxis(held.length * stepMs, HEIGHT)}
        <svg viewBox="0 0 ${held.length} ${HEIGHT}" height="${HEIGHT}" preserveAspectRatio="none">
          <path class="held" d="${pathOf(held)}"></path>
          <path class="used" d="${pathOf(used)}"></path>
        </svg>
      </svg>
    </div>
  `;
}
