import type { RunSelector, WatchedRun } from "../../api/mod.ts";
import { anySignal, sleep } from "../../support/abort.ts";
import { executorIn, logGaps, logLines, logQueryIn, logStart, logStatus } from "../views/log.ts";
import { LogWindow, MAX_LINES } from "../views/log-window.ts";
import { type Html, html } from "../views/parts.ts";
import { describeError } from "../views/site.ts";
import { latestAttempt, type Session } from "./session.ts";
import type { Feed } from "./socket.ts";

const FLUSH_MS = 250;

/** A run with retries shows its latest attempt's log, which starts over with each new attempt. */
export function logFeed(session: Session, run: RunSelector, params: URLSearchParams): Feed {
  return async function* (signal) {
    while (!signal.aborted) {
      const attempt = latestAttempt(session, run);
      const replaced = new AbortController();
      const next = nextAttempt(session, run, attempt, signal).then(() => replaced.abort());
      yield logStart(session.site, attempt ?? run, params, attempt?.attempt);
      yield* follow(session, attempt ?? run, params, anySignal(replaced.signal, signal));
      await next;
    }
  };
}

/** Resolves once there is a later attempt than the one shown, or the signal aborts. */
async function nextAttempt(
  session: Session,
  run: RunSelector,
  shown: WatchedRun | undefined,
  signal: AbortSignal,
): Promise<void> {
  for await (const _ of session.changes.follow(signal)) {
    const latest = latestAttempt(session, run);
    if (!latest || latest.driver_uid === shown?.driver_uid) continue;
    if (!shown || latest.created_at >= shown.created_at) return;
  }
}

/** The log is searched here as it streams by, so a page never gets more than it shows. */
async function* follow(
  { client, site }: Session,
  { namespace, app_id, driver_uid }: RunSelector,
  params: URLSearchParams,
  signal: AbortSignal,
): AsyncIterable<Html> {
  const query = logQueryIn(params);
  const [window, gaps] = [new LogWindow(query), new Set<string>()];
  let end: { error?: string } | undefined;
  async function read(): Promise<void> {
    const tail = query.find || query.from ? undefined : MAX_LINES;
    const on_gap = (message: string): void => void gaps.add(message);
    const options = { executor: executorIn(params), follow: true, tail, on_gap, signal };
    for await (const bytes of client.logs({ namespace, app_id, driver_uid }, options)) {
      window.add(bytes);
      if (window.isFull) return;
    }
    window.end();
  }
  read().then(() => end = {}, (error: unknown) => end = { error: describeError(site, error) });

  for (let [shown, isLast] = ["", false]; !isLast;) {
    await sleep(window.lines === 0 ? FLUSH_MS / 5 : FLUSH_MS);
    if (signal.aborted) return;
    isLast = end !== undefined;
    const lines = window.take();
    const status = html`${logGaps([...gaps])}${logStatus(params, window, end)}`;
    if (lines.length > 0 || String(status) !== shown) {
      yield html`${logLines(params, lines)}${status}`;
    }
    shown = String(status);
  }
}
