// Small pieces of pages. `html` escapes every value that `html` did not make.
import { html } from "hono/html";
import type { PastRun, RunSummary, UsageSum } from "../../api/mod.ts";
import { timeBetween } from "../../display/format.ts";
import { estimated } from "../../display/trends.ts";

export { html };

export type Html = ReturnType<typeof html>;
export type Content = Html | string | number | false | null | undefined | readonly Content[];

/** A part of a page that a socket can replace. */
export function region(id: string, content?: Content): Html {
  return html`<div id="${id}">${content}</div>`;
}

export function card(title: string, content: Content, aside?: Content): Html {
  return html`<section class="card"><header><h2>${title}</h2>${aside}</header>${content}</section>`;
}

export function muted(content: Content): Html {
  return html`<span class="muted">${content}</span>`;
}

export function chip(content: Content): Html {
  return html`<code class="chip">${content}</code>`;
}

export function loading(what: string): Html {
  return html`
    <div class="card state loading" role="status">
      <p>Loading ${what}…</p>
    </div>
  `;
}

export function empty(title: string, hint: Content): Html {
  return html`
    <div class="card state">
      <h2>${title}</h2>
      <p>${hint}</p>
    </div>
  `;
}

export function failure(title: string, message: string): Html {
  return html`
    <div class="card state failure" role="alert">
      <h2>${title}</h2>
      <p>${prose(message)}</p>
    </div>
  `;
}

/** A state as a colored word. The style sheet picks the color by the state's name. */
export function badge(state: string, reason?: string | null): Html {
  const why = reason && reason !== "Error" && [" ", muted(reason)];
  const word = state[0].toUpperCase() + state.slice(1);
  return html`<span class="badge ${state.toLowerCase()}">${word}</span>${why}`;
}

export function runBadge({ status, reason }: RunSummary): Html {
  return badge(status, reason);
}

const CLOCK = new Intl.DateTimeFormat("en", {
  dateStyle: "medium",
  timeStyle: "long",
  hourCycle: "h23",
});

/** A date and a time in this machine's time zone. */
export function clockTime(time: string): string {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? time : CLOCK.format(date);
}

/** Such as `Jan 4`, in this machine's time zone unless another is given. */
export function dayOf(time: string | number, timeZone?: string): string {
  return new Date(time).toLocaleDateString("en", { month: "short", day: "numeric", timeZone });
}

export function ago(time: string): Html {
  const age = timeBetween(time).replace(/^(\d+m)\d+s$/, "$1");
  return html`<time datetime="${time}" title="${clockTime(time)}">${age} ago</time>`;
}

/** A name in a table, which wraps if it would push other columns out of sight. */
export function longName(name: Content): Html {
  return html`<span class="long">${name}</span>`;
}

export function count(value: number, noun?: string, plural = `${noun}s`): string {
  const digits = value.toLocaleString("en");
  return noun ? `${digits} ${value === 1 ? noun : plural}` : digits;
}

/** The order of executors. */
export function byNumericId(left: { id: string }, right: { id: string }): number {
  return Number(left.id) - Number(right.id);
}

export interface Column<Row> {
  title: string;
  cell(row: Row): Content;
  /** `number` is aligned right, and `wide` takes the room that is left. */
  class?: string;
}

export function amountColumns(): Column<PastRun | UsageSum>[] {
  return ([["Core-hours", "core_hours"], ["GiB-hours", "gib_hours"], ["Cost", "cost"]] as const)
    .map(
      ([title, key]) => ({
        title,
        class: "number",
        cell: (it) => estimated(it[key], it.is_estimate),
      }),
    );
}

/** Leaves out each column that is `false` or has nothing to show. */
export function table<Row>(
  given: readonly (Column<Row> | false)[],
  rows: readonly Row[],
  idOf?: (row: Row) => string,
): Html {
  const columns = given.filter((column) => column !== false)
    .map((column) => ({ ...column, cells: rows.map(column.cell) }))
    .filter(({ cells }) => cells.some((cell) => cell || cell === 0));
  const head = columns.map((it) => html`<th scope="col" class="${it.class}">${it.title}</th>`);
  const body = rows.map((row, index) => {
    const cells = columns.map((it) =>
      html`<td class="${it.class}" data-title="${it.title}">${it.cells[index]}</td>`
    );
    return html`<tr id="${idOf?.(row)}">${cells}</tr>`;
  });
  return html`
    <div class="scrolls">
      <table>
        <thead>
          <tr>${head}</tr>
        </thead>
        <tbody>${body}</tbody>
      </table>
    </div>
  `;
}

/** Leaves out each fact that has no value. */
export function facts(all: Record<string, Content>, style = "facts"): Html {
  const items = Object.entries(all).filter(([, value]) => value || value === 0)
    .map(([name, value]) =>
      html`
        <div>
          <dt>${name}</dt>
          <dd>${value}</dd>
        </div>
      `
    );
  return html`<dl class="${style}">${items}</dl>`;
}

/** Each entry as `key=value`. */
export function pairs(values: Record<string, string> | null | undefined): Content {
  const all = Object.entries(values ?? {});
  return all.length > 0 && all.map(([key, value]) => [" ", chip(`${key}=${value}`), " "]);
}

/** Shows the parts of a message that stand between backticks as code. */
export function prose(text: string): Content {
  return text.split(/`([^`]+)`/).map((part, index) => index % 2 ? chip(part) : part);
}

/** An action that changes the cluster. */
interface Question {
  /** Unique on the page. */
  id: string;
  verb: string;
  noun: string;
  name: string;
  effect: string;
  /** Where to post. */
  path: string;
  /** The page to go to afterwards. */
  next?: string;
}

/** A button that asks before it acts. */
export function confirmation({ id, verb, noun, name, effect, path, next }: Question): Html {
  return html`
    <button id="ask-${id}" data-opens="confirm-${id}">${verb}</button>
    <dialog id="confirm-${id}" aria-labelledby="question-${id}">
      <form method="post" action="${path}" data-next="${next}">
        <h2 id="question-${id}">${verb} this ${noun}?</h2>
        <p><code>${name}</code></p>
        <p>${effect}</p>
        <output role="alert"></output>
        <div class="actions">
          <button formmethod="dialog" autofocus>Cancel</button>
          <button class="danger">${verb} ${noun}</button>
        </div>
      </form>
    </dialog>
  `;
}
