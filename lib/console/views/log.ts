// A run's log, and the URL parameters that choose which lines to show.
import type { Executor, RunSelector } from "../../api/mod.ts";
import { printable } from "../../support/text.ts";
import { type Line, type LogQuery, type LogWindow, MAX_LINES } from "./log-window.ts";
import { type Content, count, type Html, html, region } from "./parts.ts";
import { queryWith, runPath, type Site } from "./site.ts";

/** How many lines are shown before the line that was asked for. */
const CONTEXT = 10;
const MAX_GAPS = 2;
// deno-lint-ignore no-control-regex
const COLOR_OR_RETURN = /\x1b\[[\d;]*m|\r$/g;
const LEVEL = /^.{0,80}?\b(ERROR|FATAL|WARN)\b|^(?:\S*(?:Error|Exception)\b|Traceback|Caused by)/;

export function executorIn(params: URLSearchParams): number | "all" | undefined {
  const text = params.get("executor") ?? "";
  return text === "all" ? text : /^\d{1,9}$/.test(text) ? Number(text) : undefined;
}

export function logQueryIn(params: URLSearchParams): LogQuery {
  const [text, line] = [params.get("find"), Math.floor(Number(params.get("line")))];
  const find = text ? new RegExp(`(${RegExp.escape(text)})`, "i") : undefined;
  return line >= 1
    ? { find, from: Math.max(1, line - CONTEXT) }
    : { find, isMixed: executorIn(params) === "all" };
}

export function logPanel(site: Site, run: RunSelector, params: URLSearchParams): Html {
  const find = params.get("find");
  return html`
    <section class="card" id="log" data-live="${runPath(site, run, "/log")}">
      <header>
        ${logTitle()}
        <form role="search" autocomplete="off">
          ${logSources(params, [])}
          <input type="search" name="find" value="${find}"
            placeholder="Search the log" aria-label="Search the log" aria-keyshortcuts="/">
        </form>
      </header>
      ${logGaps([])} ${lineList()}
      <footer>
        <button id="resume">Show new lines</button>
        ${region("log-status")}${region("log-links")}
      </footer>
    </section>
  `;
}

export function logSources(params: URLSearchParams, executors: readonly Executor[]): Html {
  const chosen = String(executorIn(params) ?? "");
  const ids = new Set([...executors.map(({ id }) => id), chosen].map(Number).filter(Boolean));
  const sources = [
    ["", "Driver"],
    ["all", "All executors"],
    ...[...ids].sort((left, right) => left - right).map((id) => [`${id}`, `Executor ${id}`]),
  ].map(([value, title]) =>
    html`<option id="source-${value}" value="${value}" ${
      value === chosen && "selected"
    }>${title}</option>`
  );
  return html`<select id="sources" name="executor" aria-label="Whose log">${sources}</select>`;
}

function logTitle(attempt?: number | null): Html {
  return html`<h2 id="log-title">Log${attempt && ` of attempt ${attempt}`}</h2>`;
}

/** Says which lines Kubernetes no longer has. */
export function logGaps(gaps: readonly string[]): Html {
  const more = gaps.length > MAX_GAPS &&
    ` Lines are missing in ${gaps.length - MAX_GAPS} more places.`;
  const shown = gaps.slice(0, MAX_GAPS).join(". ");
  const text = `${shown}. A search and a download have only the lines that are left.`;
  return region(
    "log-gaps",
    gaps.length > 0 && html`<p class="note" role="status">${text}${more}</p>`,
  );
}

function lineList(): Html {
  return html`<div id="lines" role="log" aria-live="off" aria-label="Log lines" tabindex="0"></div>`;
}

/** Clears what an earlier query has shown. */
export function logStart(
  site: Site,
  run: RunSelector,
  params: URLSearchParams,
  attempt?: number | null,
): Html {
  const at = (line: number | null): string => `${queryWith(params, { line, find: null })}#log`;
  const links = html`
    <a href="${at(1)}">Start</a> <a href="${at(null)}">End</a>
    <a href="${runPath(site, run, `/log.txt?${params}`)}">Download</a>
  `;
  const parts = [region("log-status", "Loading the log…"), region("log-links", links)];
  return html`${logTitle(attempt)}${logGaps([])}${lineList()}${parts}`;
}

export function logLines(params: URLSearchParams, lines: readonly Line[]): Html {
  const { find, from } = logQueryIn(params);
  const rows = lines.map(({ text, number, executor }) => {
    const plain = text.replace(COLOR_OR_RETURN, "").split("\t").map(printable).join("\t");
    const parts = find
      ? plain.split(find).map((part, index) => index % 2 ? html`<mark>${part}</mark>` : part)
      : plain;
    const level = LEVEL.exec(plain);
    const tone = from && String(number) === params.get("line")
      ? "chosen"
      : level && (level[1] === "WARN" ? "warning" : "error");
    const label = number &&
      (find && !from
        ? html`<a href="${
          queryWith(params, { line: number, ...executor && { executor } })
        }#log" title="Show in place">${number}</a>`
        : html`<i>${number}</i>`);
    return html`<p class="${tone}">${label}<span>${parts}</span></p>`;
  });
  const scroll = from ? "stay" : "end";
  return html`<div id="lines" data-keep="${MAX_LINES}" data-scroll="${scroll}">${rows}</div>`;
}

/** `end` is absent while the log is still being read. */
export function logStatus(
  params: URLSearchParams,
  window: LogWindow,
  end?: { error?: string },
): Html {
  if (end?.error) {
    return region("log-status", html`<span class="cause" role="alert">${end.error}</span>`);
  }
  const { find, from } = logQueryIn(params);
  const { lines, matches, isFull } = window;
  const more = from && isFull &&
    html`<a href="${queryWith(params, { line: from + MAX_LINES })}#log">Next lines</a>`;
  const state: Content = more ||
    (end ? "End of the log" : lines > 0 ? "Following" : "Waiting for output");
  const amount = find && !from
    ? `${count(matches, "match", "matches")} in ${count(lines, "line")}${
      matches > MAX_LINES ? `, the last ${count(MAX_LINES)} shown` : ""
    }`
    : from
    ? `From line ${count(from)}`
    : lines < MAX_LINES
    ? count(lines, "line")
    : `The last ${count(MAX_LINES)} lines`;
  return region("log-status", html`${amount} · ${state}`);
}
