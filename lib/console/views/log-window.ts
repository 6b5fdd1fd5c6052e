import { LineSplitter } from "../../support/lines.ts";

/** A line of a log, with its number if the log was read from its start. */
export interface Line {
  text: string;
  number?: number;
  /** In a search of all executors, the executor in whose log the line has that number. */
  executor?: string;
}

/** Which lines to show: those from a line number on, those that match, or else the last ones. */
export interface LogQuery {
  find?: RegExp;
  from?: number;
  /** Executors' logs interleave differently each time, so lines are numbered for each executor. */
  isMixed?: boolean;
}

export const MAX_LINES = 1000;
const MAX_LENGTH = 2000;
const BEFORE_MATCH = 200;

/** Takes a log of any size, and holds no more than a page shows. */
export class LogWindow {
  lines = 0;
  matches = 0;
  readonly #query: LogQuery;
  readonly #splitter = new LineSplitter();
  readonly #counts = new Map<string | undefined, number>();
  #kept: Line[] = [];

  constructor(query: LogQuery) {
    this.#query = query;
  }

  /** Whether all the lines that were asked for have come. */
  get isFull(): boolean {
    return this.#query.from !== undefined && this.matches === MAX_LINES;
  }

  add(bytes: Uint8Array): void {
    for (const line of this.#splitter.add(bytes)) this.#consider(line);
    if (this.#kept.length > 2 * MAX_LINES) this.#kept = this.#kept.slice(-MAX_LINES);
  }

  end(): void {
    if (this.#splitter.unfinished) this.#consider(this.#splitter.unfinished);
    this.#splitter.unfinished = "";
  }

  /** The lines to show that have come since the last call. */
  take(): Line[] {
    return this.#kept.splice(0).slice(-MAX_LINES);
  }

  #consider(line: string): void {
    const { find, from, isMixed } = this.#query;
    const executor = isMixed ? /^\[executor (\d+)\]/.exec(line)?.[1] : undefined;
    const number = (this.#counts.get(executor) ?? 0) + 1;
    this.#counts.set(executor, number);
    this.lines++;
    const at = find ? line.search(find) : 0;
    if ((from ? number < from : at < 0) || this.isFull) return;
    this.matches++;
    const text = shorten(line, at);
    this.#kept.push(find || from ? { text, number, executor } : { text });
  }
}

function shorten(line: string, matchAt: number): string {
  if (line.length <= MAX_LENGTH) return line;
  const start = matchAt < MAX_LENGTH / 2 ? 0 : matchAt - BEFORE_MATCH;
  const end = start + MAX_LENGTH;
  return `${start > 0 ? "…" : ""}${line.slice(start, end)}${end < line.length ? "…" : ""}`;
}
