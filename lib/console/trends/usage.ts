// What runs requested over a period.
import type { Usage, UsageGroup } from "../../api/mod.ts";
import {
  describeSaving,
  ESTIMATE_NOTE,
  estimated,
  historyName,
  whyNoSaving,
} from "../../display/trends.ts";
import { figure } from "../../support/amounts.ts";
import { legend, percent } from "../report/axis.ts";
import { type Bar, barChart } from "../report/bar-chart.ts";
import { layout } from "../views/layout.ts";
import {
  amountColumns,
  card,
  clockTime,
  type Content,
  count,
  dayOf,
  empty,
  facts,
  type Html,
  html,
  loading,
  longName,
  muted,
  region,
  table,
} from "../views/parts.ts";
import { historyPath, type Site } from "../views/site.ts";

const DAY_MS = 86_400_000;
const MAX_ROWS = 100;

export function usagePage(site: Site, query: URLSearchParams): Html {
  const fields = [["since", "Since", "30d"], ["by_label", "By label", "the job"]].map((
    [name, label, hint],
  ) =>
    html`
      <label class="field">${label}
        <input name="${name}" value="${query.get(name)}" placeholder="${hint}" spellcheck="false">
      </label>
    `
  );
  return layout(site, { title: "Usage", section: "usage", live: `${site.base}/usage` }, [
    html`
      <h1>Usage</h1>
      <form class="filters" role="search" autocomplete="off">${fields}</form>
    `,
    region("content", loading("the usage")),
  ]);
}

export function usageView(site: Site, usage: Usage): Html {
  const { total, groups, since, by_label } = usage;
  const source = `from ${historyName(usage.from_history)}`;
  if (groups.length === 0) return empty("No runs", `No run has ended since ${clockTime(since)}.`);
  const headline = facts({
    Runs: count(total.runs),
    Failed: count(total.failed),
    "Core-hours": estimated(total.core_hours, total.is_estimate),
    "GiB-hours": estimated(total.gib_hours, total.is_estimate),
    Cost: estimated(total.cost, total.is_estimate),
    "Tuning would save": describeSaving(total.saving),
  }, "facts large");
  const noSaving = whyNoSaving(usage);
  const title = `${total.cost === null ? "Core-hours" : "Cost"} for each day`;
  const colors = legend([["used", "Needed"], ["color-1", "Tuning would save"]]);
  const shown = groups.length > MAX_ROWS &&
    muted(`the first ${MAX_ROWS} of ${count(groups.length)}`);
  return html`
    <section class="card padded" aria-label="Summary">${headline}</section>
    ${card(title, barChart({ label: title, bars: dayBars(usage) }), muted(`in UTC, ${source}`))}
    ${card(`By ${by_label ?? "job"}`, groupTable(site, usage), [shown, colors])}
    ${total.is_estimate && html`<p class="muted">${ESTIMATE_NOTE}</p>`}
    ${noSaving && html`<p class="muted">${noSaving}</p>`}
  `;
}

/** A bar for each day from the first with a run, so that a day without one shows as a gap. */
function dayBars({ days }: Usage): Bar[] {
  const byTime = new Map(days.map((day) => [Date.parse(day.date), day]));
  const first = Math.min(...byTime.keys());
  return Array.from({ length: (Math.max(...byTime.keys()) - first) / DAY_MS + 1 }, (_, index) => {
    const ms = first + index * DAY_MS;
    const { cost = null, core_hours = 0, runs = 0 } = byTime.get(ms) ?? {};
    const [value, day] = [cost ?? core_hours, dayOf(ms, "UTC")];
    return { value, day, color: "used", title: `${day}: ${figure(value)}, ${count(runs, "run")}` };
  });
}

function groupTable(site: Site, { groups, by_label, is_cut }: Usage): Html {
  const size = (amounts: UsageGroup["saving"]): number => amounts?.cost ?? amounts?.core_hours ?? 0;
  const largest = Math.max(...groups.map(size));
  const share = (group: UsageGroup): Html => {
    const needed = percent(size(group) - size(group.saving), largest);
    return html`
      <svg width="100%" height="10" aria-hidden="true">
        <rect class="used" width="${needed}" height="10"></rect>
        <rect class="color-1" x="${needed}" width="${percent(size(group.saving), largest)}"
          height="10"></rect>
      </svg>
    `;
  };
  const nameOf = ({ namespace, name }: UsageGroup): Content => {
    if (name === null) return muted(is_cut ? "All others" : "No such label");
    if (by_label !== null) return longName(name);
    return html`<a class="long" href="${historyPath(site, { namespace, name })}">${name}</a>`;
  };
  return table<UsageGroup>([
    site.namespace === null && { title: "Namespace", cell: ({ namespace }) => longName(namespace) },
    { title: by_label ?? "Job", class: "name", cell: nameOf },
    { title: "Share", class: "wide", cell: share },
    { title: "Runs", class: "number", cell: ({ runs }) => count(runs) },
    { title: "Failed", class: "number", cell: ({ failed }) => count(failed) },
    ...amountColumns(),
    { title: "Tuning would save", class: "number", cell: ({ saving }) => describeSaving(saving) },
  ], groups.slice(0, MAX_ROWS));
}
