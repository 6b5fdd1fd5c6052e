// The list of deployed jobs.
import type { DeployedJob, RunList, RunSummary } from "../../api/mod.ts";
import { timeBetween, withReason } from "../../display/format.ts";
import { layout } from "./layout.ts";
import {
  ago,
  badge,
  clockTime,
  type Column,
  type Content,
  empty,
  type Html,
  html,
  loading,
  longName,
  muted,
  region,
  table,
} from "./parts.ts";
import { commandFor, historyPath, jobPath, runPath, type Site } from "./site.ts";

export function jobsPage(site: Site): Html {
  const page = { title: "Deployed jobs", section: "jobs", live: `${site.base}/jobs` } as const;
  return layout(site, page, [
    html`<h1>Deployed jobs</h1>`,
    region("content", loading("the deployed jobs")),
  ]);
}

export function jobsView(
  site: Site,
  jobs: readonly DeployedJob[],
  { runs, history }: RunList,
): Html {
  if (jobs.length === 0) {
    return empty(
      `No deployed jobs in ${site.namespace ?? "any namespace"}`,
      html`Give a job a <code>schedule</code>, and run <code>${
        commandFor(site, "job deploy job.yaml")
      }</code>.`,
    );
  }
  const causes = new Map(
    runs.map((run) => [`${run.namespace}/${run.attempt_of}`, run.cause_message]),
  );
  const columns: Column<DeployedJob>[] = [
    { title: "State", class: "status", cell: stateBadge },
    { title: "Job", class: "name", cell: (job) => jobName(site, job, history !== null) },
    {
      title: "Schedule",
      cell: ({ schedule, time_zone }) =>
        schedule
          ? html`<code class="long">${schedule}</code><p class="muted">${longName(time_zone)}</p>`
          : "Always on",
    },
    {
      title: "Recent runs",
      cell: (job) =>
        html`<span class="outcomes">${
          [...job.recent_runs, ...job.active_runs].map((run) => outcomeLink(site, run))
        }</span>`,
    },
    {
      title: "Last outcome",
      class: "wide",
      cell: (job) => [
        lastOutcome(job, causes.get(`${job.namespace}/${job.last_run?.app_id}`)),
        blocker(site, job),
        job.missing.length > 0 &&
        html`<p class="cause">Its runs cannot start without ${
          job.missing.join(" and ")
        }. Deploy it again.</p>`,
      ],
    },
    {
      title: "Next",
      class: "number",
      cell: ({ next_time, blocked_since }) =>
        blocked_since ? "When that run ends" : next_time && nextTime(next_time),
    },
  ];
  return html`<div class="card runs jobs">${table(columns, jobs)}</div>`;
}

function jobName(site: Site, { name, namespace }: DeployedJob, hasHistory: boolean): Html {
  const path = hasHistory ? historyPath(site, { namespace, name }) : jobPath(site, name);
  const place = site.namespace === null && html`<p class="muted">${longName(namespace)}</p>`;
  return html`<a class="long" href="${path}"><b>${name}</b></a>${place}`;
}

/** A job whose run cannot start is shown as pending, even before it misses a scheduled time. */
function stateBadge({ state, blocked_since, active_runs }: DeployedJob): Html {
  if (state !== "active") return badge(state);
  const waiting = active_runs.find(({ status }) => status === "Pending");
  return badge(blocked_since ? "Blocked" : waiting ? "Pending" : "Active", waiting?.reason);
}

function blocker(site: Site, { blocked_since, active_runs: [run] }: DeployedJob): Content {
  return blocked_since && run && html`
    <p>
      The run due at ${clockTime(blocked_since)} has not started, because
      <a href="${runPath(site, run)}">${run.app_id}</a> has not ended.
    </p>
  `;
}

const SIGNS = { Succeeded: "✓", Failed: "✕", Running: "•", Pending: "•", Unknown: "?" };

function outcomeLink(site: Site, run: RunSummary): Html {
  const label = `${withReason(run.status, run.reason)}, ${clockTime(run.created_at)}`;
  return html`
    <a class="${run.status.toLowerCase()}" href="${runPath(site, run)}" title="${label}"
      aria-label="${label}">${SIGNS[run.status]}</a>
  `;
}

function lastOutcome({ last_status, last_run }: DeployedJob, cause?: string | null): Content {
  if (!last_status) return muted("None yet");
  return [
    html`${last_status} ${muted(last_run?.finished_at && ago(last_run.finished_at))}`,
    last_status === "Failed" && cause && html`<p class="cause">${cause}</p>`,
  ];
}

function nextTime(time: string): Html {
  const wait = timeBetween(new Date().toISOString(), time);
  return html`in ${wait}<p class="muted">${clockTime(time)}</p>`;
}
