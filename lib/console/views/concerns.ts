// The top of the first page: the jobs that someone should look at today.
import type { Concern } from "../../api/mod.ts";
import { describeSlowdown } from "../../display/trends.ts";
import {
  badge,
  card,
  clockTime,
  type Content,
  count,
  type Html,
  html,
  longName,
  muted,
  table,
} from "./parts.ts";
import { historyPath, jobPath, runPath, type Site } from "./site.ts";

const MAX_ROWS = 10;

export function concernsView(
  site: Site,
  { answer: concerns, error }: { answer?: readonly Concern[]; error?: string },
): Html {
  if (!concerns) return html`<p class="note">Cannot tell which jobs need you: ${error}</p>`;
  if (concerns.length === 0) return html`<p class="calm">No job needs you today.</p>`;
  const rows = table<Concern>([
    { title: "Concern", class: "status", cell: ({ kind }) => badge(kind) },
    site.namespace === null && { title: "Namespace", cell: ({ namespace }) => longName(namespace) },
    {
      title: "Job",
      class: "name",
      cell: (it) => html`<a class="long" href="${pathOf(site, it)}"><b>${it.job}</b></a>`,
    },
    { title: "Why", class: "wide", cell: why },
  ], concerns.slice(0, MAX_ROWS));
  const more = concerns.length > MAX_ROWS && muted(`the first ${MAX_ROWS} of ${concerns.length}`);
  return html`<div class="concerns">${card("Needs you today", rows, more)}</div>`;
}

function pathOf(site: Site, { kind, namespace, job, run, runs }: Concern): string {
  if (kind === "slower") return historyPath(site, { namespace, name: job });
  if (!run) return `${site.base}/jobs`;
  return runs > 1 ? jobPath(site, job) : runPath(site, run);
}

function why({ kind, runs, cause, scheduled_time, slowdown }: Concern): Content {
  if (slowdown) return describeSlowdown(slowdown);
  if (kind === "broken") return "It starts no run that can work until you deploy it again";
  const which = runs > 1
    ? count(runs, "run")
    : scheduled_time
    ? `The run due at ${clockTime(scheduled_time)}`
    : "A run";
  if (kind === "missed") return `${which} never started`;
  if (kind === "failed") return [`${which} failed`, cause && `: ${cause}`];
  return cause ? `${which} cannot start: ${cause}` : `${which} has not started or ended in time`;
}
