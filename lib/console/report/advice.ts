import type { RunEstimate, SettingAdvice, Tuning } from "../../api/mod.ts";
import { formatMib } from "../../display/format.ts";
import { figure, formatMs } from "../../support/amounts.ts";
import { toYaml } from "../../yaml/output.ts";
import { card, type Html, html, muted, table } from "../views/parts.ts";

export function adviceCard({ settings, advice, prediction }: Tuning): Html {
  const value = ({ setting }: SettingAdvice, amount: number | null): string =>
    amount === null ? "none" : setting.includes("memory") ? formatMib(amount) : String(amount);
  const rows = table<SettingAdvice>([
    { title: "Setting", class: "name", cell: ({ setting }) => html`<code>${setting}</code>` },
    { title: "Now", class: "number", cell: (it) => value(it, it.current) },
    {
      title: "Advised",
      class: "number",
      cell: (it) =>
        it.advised === it.current ? muted("keep") : html`<b>${value(it, it.advised)}</b>`,
    },
    {
      title: "Why",
      class: "wide muted",
      cell: ({ reason, thin_evidence }) => `${thin_evidence ? "Thin evidence. " : ""}${reason}`,
    },
  ], advice);
  const change = Object.keys(settings).length > 0 && html`
    <div class="snippet">
      <button data-copies="advised" aria-live="polite">Copy</button>
      <pre id="advised">${toYaml({ spec: settings })}</pre>
      ${prediction &&
        html`<p class="muted">Predicted: ${estimate(prediction.advised)}, in place of ${
          estimate(prediction.current)
        }.</p>`}
    </div>
  `;
  const basis = muted(change ? "Based on this run alone" : "Nothing to change");
  return card("Advised settings", html`<div class="advice">${rows}${change}</div>`, basis);
}

function estimate({ total_ms, core_hours, gib_hours }: RunEstimate): string {
  const [cores, memory] = [figure(core_hours), figure(gib_hours)];
  return `${formatMs(total_ms)} with ${cores} core-hours and ${memory} GiB-hours`;
}
