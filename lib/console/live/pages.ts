// What keeps each page up to date.
import type { Concern, Diagnosis, RunDetails, RunSelector, WatchedRun } from "../../api/mod.ts";
import { sleep } from "../../support/abort.ts";
import { Changes } from "../../support/changes.ts";
import { reportView } from "../report/view.ts";
import { concernsView } from "../views/concerns.ts";
import { jobHistoryView } from "../trends/job-history.ts";
import { jobsView } from "../views/jobs.ts";
import { health } from "../views/layout.ts";
import { logSources } from "../views/log.ts";
import { failure, type Html, html, loading, region } from "../views/parts.ts";
import { runHead, runOverview } from "../views/run.ts";
import { runsView, timeIn } from "../views/runs.ts";
import { describeError, type JobPlace, type Site } from "../views/site.ts";
import { usageView } from "../trends/usage.ts";
import { latestAttempt, type Session } from "./session.ts";
import type { Feed } from "./socket.ts";

/** Pages are rendered this often, because they show ages and durations. */
const TICK_MS = 1000;
const POLL_MS = 3000;
const DIAGNOSE_MS = 15_000;
/** For a question that makes a monitor read many runs. */
const HISTORY_MS = 15_000;
/** A tab repeats a question no more often than this, however busy the cluster is. */
const MIN_INTERVAL_MS = 500;
/** A page whose next answer takes longer than this is no longer live. */
const LATE_MS = 10_000;

/** A question to the cluster, which is asked again as the answer grows old. */
interface Question<Answer> {
  ask(signal: AbortSignal): Promise<Answer>;
  /** How long an answer stays valid, unless the version changes. */
  validForMs(answer: Answer): number;
  version?(): unknown;
}

/** Has neither an answer nor an error until the cluster first replies. */
interface Reply<Answer> {
  answer?: Answer;
  error?: string;
  /** Set while the next answer is awaited. */
  askedAt?: number;
}

type Ask = <Answer>(question: Question<Answer>) => Reply<Answer>;

/**
 * Renders after each change, answer and tick, and gives the parts that differ from before. If no part
 * differs, it gives an empty message, which tells the page that the console is still running.
 */
function live(session: Session, prepare: (ask: Ask) => () => Html[]): Feed {
  return async function* (signal) {
    const stale = new Changes();
    const replies: Reply<unknown>[] = [];
    const render = prepare((question) => {
      const reply = keepAsking(session, question, stale, signal);
      replies.push(reply);
      return reply;
    });
    (async (): Promise<void> => {
      for await (const _ of session.changes.follow(signal, TICK_MS)) stale.notify();
    })();
    let shown = new Set<string>();
    for await (const _ of stale.follow(signal)) {
      const parts = [...health(session.list, replies.some(isLate)), ...render()];
      const changed = parts.filter((part) => !shown.has(String(part)));
      shown = new Set(parts.map(String));
      yield html`${changed}`;
    }
  };
}

function isLate({ answer, askedAt = Infinity }: Reply<unknown>): boolean {
  return answer !== undefined && Date.now() - askedAt > LATE_MS;
}

function keepAsking<Answer>(
  session: Session,
  { ask, validForMs, version }: Question<Answer>,
  stale: Changes,
  signal: AbortSignal,
): Reply<Answer> {
  const reply: Reply<Answer> = {};
  async function loop(): Promise<void> {
    let [dueAt, answered] = [0, undefined as unknown];
    for await (const _ of session.changes.follow(signal, TICK_MS)) {
      const current = version?.();
      if (session.list.lost) {
        if (reply.answer === undefined) reply.error = "The cluster cannot be reached.";
        continue;
      }
      if (Date.now() < dueAt && current === answered) continue;
      reply.askedAt = Date.now();
      try {
        [reply.answer, reply.error] = [await ask(signal), undefined];
        dueAt = Date.now() + validForMs(reply.answer);
      } catch (error) {
        [reply.answer, reply.error] = [undefined, describeError(session.site, error)];
        dueAt = Date.now() + POLL_MS;
      }
      [answered, reply.askedAt] = [current, undefined];
      stale.notify();
      await sleep(MIN_INTERVAL_MS, signal);
    }
  }
  // The loop throws only when its sleep is aborted.
  loop().catch(() => {});
  return reply;
}

function content<Answer>(
  what: string,
  { answer, error }: Reply<Answer>,
  view: (answer: Answer) => Html,
): Html {
  if (answer !== undefined) return region("content", view(answer));
  return region("content", error ? failure(`Cannot show ${what}`, error) : loading(what));
}

export function runsFeed(session: Session, query: URLSearchParams): Feed {
  const { client, site } = session;
  const failingJobs = (): number =>
    new Set(session.list.runs.filter(({ status }) => status === "Failed").map(({ job }) => job))
      .size;
  return live(session, (ask) => {
    // A filter leaves the top of the page as it is, so that the form does not move while one types.
    const concerns: Reply<Concern[]> = [...query.values()].some(Boolean) ? {} : ask({
      ask: (signal) => client.concerns(session.list.runs, { ...scopeOf(site), signal }),
      validForMs: () => HISTORY_MS,
      version: () => `${failingJobs()} ${session.list.history !== null}`,
    });
    return () => [
      ...concerns.answer || concerns.error
        ? [region("concerns", concernsView(site, concerns))]
        : [],
      ...runsView(site, session.list, query),
    ];
  });
}

function scopeOf({ namespace }: Site): { all_namespaces: boolean } {
  return { all_namespaces: namespace === null };
}

export function jobHistoryFeed(session: Session, { namespace, name }: JobPlace): Feed {
  const { client, site, prices } = session;
  return live(session, (ask) => {
    const history = ask({
      ask: (signal) => client.jobHistory(name, { namespace, ...prices, signal }),
      validForMs: () => HISTORY_MS,
    });
    return () => [content("the job's history", history, (it) => jobHistoryView(site, it))];
  });
}

export function usageFeed(session: Session, query: URLSearchParams): Feed {
  const { client, site, prices } = session;
  const [since, by_label] = ["since", "by_label"].map((key) => query.get(key)?.trim() || undefined);
  return live(session, (ask) => {
    const usage = ask({
      ask: (signal) =>
        client.usage({ ...scopeOf(site), since: timeIn(since), by_label, ...prices, signal }),
      validForMs: () => HISTORY_MS,
    });
    return () => [content("the usage", usage, (it) => usageView(site, it))];
  });
}

export function jobsFeed(session: Session): Feed {
  const { client, site } = session;
  return live(session, (ask) => {
    const jobs = ask({
      ask: (signal) => client.listDeployed({ ...scopeOf(site), signal }),
      validForMs: () => session.list.history ? HISTORY_MS : POLL_MS,
    });
    return () => [
      content("the deployed jobs", jobs, (all) => jobsView(site, all, session.list)),
    ];
  });
}

/** The run in the list or, if it has retries, its latest attempt. */
function findListed(session: Session, run: RunSelector): WatchedRun | undefined {
  return latestAttempt(session, run) ??
    session.list.runs.findLast((it) => it.namespace === run.namespace && it.app_id === run.app_id);
}

/** A feed with the run's head, and what `prepare` adds. */
function feedWithRunHead(
  session: Session,
  run: RunSelector,
  prepare: (ask: Ask, version: () => string, details: Reply<RunDetails>) => () => Html[],
): Feed {
  const version = (): string => {
    const { driver_uid, status, reason, has_pod } = findListed(session, run) ?? {};
    return [driver_uid, status, reason, has_pod].join();
  };
  return live(session, (ask) => {
    const details = ask({
      ask: (signal) => session.client.status(run, { signal }),
      validForMs: ({ finished_at, executors }) =>
        finished_at && !executors.length ? Infinity : POLL_MS,
      version,
    });
    const render = prepare(ask, version, details);
    return () => [
      runHead(session.site, run, details.answer, findListed(session, run), session.list),
      ...render(),
    ];
  });
}

export function runFeed(session: Session, run: RunSelector, query: URLSearchParams): Feed {
  const { client, site } = session;
  return feedWithRunHead(session, run, (ask, version, details) => {
    const diagnosis = ask<Diagnosis>({
      ask: (signal) => client.diagnose(run, { signal }),
      validForMs: (found) => found.finished_at ? Infinity : DIAGNOSE_MS,
      version,
    });
    return () => [
      logSources(query, details.answer?.executors ?? []),
      content("this run", details, (answer) =>
        runOverview(site, {
          details: answer,
          listed: findListed(session, run),
          findings: diagnosis.answer?.findings,
          diagnosisError: diagnosis.error,
          runs: session.list.runs,
        })),
    ];
  });
}

export function reportFeed(session: Session, run: RunSelector): Feed {
  return feedWithRunHead(session, run, (ask, version) => {
    const report = ask({
      async ask(signal): Promise<{ view: Html; isFinal: boolean }> {
        const found = await session.client.report(run, { tune: true, signal });
        return { view: reportView(found), isFinal: found.application.status !== "unfinished" };
      },
      validForMs: ({ isFinal }) => isFinal ? Infinity : DIAGNOSE_MS,
      version,
    });
    return () => [content("the report", report, ({ view }) => view)];
  });
}
