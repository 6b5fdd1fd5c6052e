import type { RunEvent } from "../../api/mod.ts";
import { duration } from "../../support/amounts.ts";
import { LineSplitter } from "../../support/lines.ts";
import { describeCluster } from "./format.ts";
import type { Terminal } from "./terminal.ts";

/** Shows one run's events as they happen. If several runs print, each has a name as its prefix. */
export class EventPrinter {
  readonly #terminal: Terminal;
  readonly #prefix: string;
  readonly #began = performance.now();
  readonly #splitter = new LineSplitter();

  constructor(terminal: Terminal, name?: string) {
    this.#terminal = terminal;
    this.#prefix = name === undefined ? "" : `[${name}] `;
  }

  /** A closed pipe ends the log but not the wait, so the exit code still gives the outcome. */
  readonly print = (event: RunEvent): void | Promise<boolean> => {
    const [terminal, prefix] = [this.#terminal, this.#prefix];
    if (event.type === "log") {
      return prefix ? this.#printLines(event.bytes) : terminal.writeLog(event.bytes);
    }
    if (event.type === "submitted") {
      const done = event.attached ? "Attached to the existing run" : "Submitted run";
      return terminal.note(
        `${prefix}${done} ${event.run.app_id} (${describeCluster({ ...event, ...event.run })})`,
      );
    }
    const message = terminal.withAdvice(event.message, event.advice);
    if (event.type === "warning") return terminal.warn(prefix + message);
    const elapsed = duration((performance.now() - this.#began) / 1000).padStart(6);
    terminal.note(`${prefix}${elapsed}  ${message}`, "dim");
  };

  /** Writes what is left of a log that does not end with a line break. */
  flush(): void {
    if (this.#splitter.unfinished) this.#printLines(new TextEncoder().encode("\n"));
  }

  #printLines(bytes: Uint8Array): void {
    const lines = this.#splitter.add(bytes).map((line) => `${this.#prefix}${line}\n`);
    this.#terminal.write(this.#terminal.logStream, lines.join(""));
  }
}
