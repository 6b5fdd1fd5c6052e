// The list of deployed jobs.
import type { DeployedJob, JobRunReport, PauseReport, RunList, RunSummary } from "../../api/mod.ts";
import { paramPairs, someTimes, timeBetween, withReason } from "../../display/format.ts";
import { layout } from "./layout.ts";
import {
  ago,
  badge,
  clockTime,
  type Column,
  confirmation,
  type Content,
  empty,
  type Html,
  html,
  loading,
  longName,
  muted,
  pairs,
  region,
  table,
} from "./parts.ts";
import { commandFor, historyPath, jobPath, runPath, type Site } from "./site.ts";

export function jobsPage(site: Site): Html {
  const page = { title: "Deployed jobs", section: "jobs", live: `${site.base}/jobs` } as const;
  return layout(site, page, [
    html`
      <h1>Deployed jobs</h1>
      <p id="notice" role="status"></p>
    `,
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
    {
      title: "Job",
      class: "name",
      cell: (
        job,
      ) => [
        jobName(site, job, history !== null),
        html`<div class="actions">${actions(site, job)}</div>`,
      ],
    },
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
        missedTimes(site, job),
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

function missedTimes(site: Site, { namespace, name, missed_times }: DeployedJob): Content {
  const missed = `It never ran for ${someTimes(missed_times.map(clockTime), 3)}`;
  return missed_times.length > 0 &&
    html`<p>${site.withAdvice(missed, { action: "run_missed", namespace, name })}</p>`;
}

const RUN_EFFECTS = {
  forbid: "The deployed version runs now, unless another run is active.",
  allow: "The deployed version runs now, even if another run is active.",
  replace: "Any active run is stopped, and then the deployed version runs.",
};

function actions(site: Site, job: DeployedJob): Content {
  const { namespace, name, state, schedule, concurrency } = job;
  if (state === "incomplete" || state === "removing") return false;
  const ask = (verb: string, effect: string): Html =>
    confirmation({
      id: [verb, namespace, name].join("_"),
      verb,
      noun: "job",
      name,
      effect,
      path: `${site.base}/jobs/${
        [namespace, name, verb.toLowerCase()].map(encodeURIComponent).join("/")
      }`,
    });
  const [paused, resumed] = schedule === null
    ? ["Its driver is stopped gracefully.", "Its driver starts within a minute."]
    : [
      "A run that has started goes on.",
      "It starts at its next time, and makes up for no past one.",
    ];
  return [
    concurrency !== null && ask("Run", RUN_EFFECTS[concurrency]),
    state === "paused" || state === "suspended"
      ? ask("Resume", resumed)
      : ask("Pause", `No run starts until you resume it, even after a deploy. ${paused}`),
  ];
}

export function describeStart({ run, attached, params }: JobRunReport): string {
  const started = `Run ${run?.app_id} ${attached ? "had already started" : "was started"}`;
  return `${withReason(started, paramPairs(params))}.`;
}

export function describePause({ name, action }: PauseReport): string {
  return `Job ${name} ${action === "unchanged" ? "is" : "was"} ${action}.`;
}

const SIGNS = { Succeeded: "✓", Failed: "✕", Running: "•", Pending: "•", Unknown: "?" };

function outcomeLink(site: Site, run: RunSummary): Html {
  const label = [
    withReason(run.status, run.reason),
    clockTime(run.created_at),
    paramPairs(run.params),
  ]
    .filter(Boolean).join(", ");
  return html`
    <a class="${run.status.toLowerCase()}" href="${runPath(site, run)}" title="${label}"
      aria-label="${label}">${SIGNS[run.status]}</a>
  `;
}

function lastOutcome({ last_status, last_run }: DeployedJob, cause?: string | null): Content {
  if (!last_status) return muted("None yet");
  return [
    html`${last_status} ${muted(last_run?.finished_at && ago(last_run.finished_at))}`,
    pairs(last_run?.params),
    last_status === "Failed" && cause && html`<p class="cause">${cause}</p>`,
  ];
}

function nextTime(time: string): Html {
  const wait = timeBetween(new Date().toISOString(), time);
  return html`in ${wait}<p class="muted">${clockTime(time)}</p>`;
}
