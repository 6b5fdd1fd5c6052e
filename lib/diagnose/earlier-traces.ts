import type { Trace } from "./trace.ts";

const KEPT = 8;
/** Enough for Spark to shut down between an exception and the end that it led to. */
const NEAR_LINES = 40;

interface Entry {
  trace: Trace;
  /** How many lines that belong to no trace stand before it. */
  at: number;
  /** Whether the application has gone on to other things since. */
  over: boolean;
}

/** The latest exceptions of a log, among which may be the cause of the one that ended it. */
export class EarlierTraces {
  #entries: Entry[] = [];
  #lines = 0;

  add(trace: Trace, over: boolean): void {
    if (this.#entries.push({ trace, at: this.#lines, over }) > KEPT) this.#entries.shift();
  }

  /** Takes a line that belongs to no trace. */
  pass(movesOn: boolean): void {
    this.#lines++;
    for (const entry of this.#entries) entry.over ||= movesOn;
  }

  clear(): void {
    this.#entries = [];
  }

  /** The latest earlier exception that this trace quotes, if it has a deeper cause. */
  behind(outer: Trace): Trace | undefined {
    const { text } = outer;
    return this.#before(outer).findLast(({ trace: { words } }) => {
      const repeated = words.map((it) => it.length >= TELLING_LENGTH && text.includes(it));
      return repeated.includes(true) && !text.includes(words.at(-1) ?? "");
    })?.trace;
  }

  /** The exceptions right before a trace, or before the end of the log, the latest first. */
  leadingTo(last?: Trace): Trace[] {
    const end = this.#entries.find(({ trace }) => trace === last)?.at ?? this.#lines;
    return this.#before(last).filter(({ at, over }) => !over && end - at <= NEAR_LINES)
      .map(({ trace }) => trace).reverse();
  }

  #before(last?: Trace): Entry[] {
    const index = this.#entries.findIndex(({ trace }) => trace === last);
    return this.#entries.slice(0, index < 0 ? undefined : index).filter(({ trace }) => trace.type);
  }
}

/** Shorter messages are alike by chance. */
const TELLING_LENGTH = 20;
