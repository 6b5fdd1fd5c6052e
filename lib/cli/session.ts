import type { Mapping } from "../support/data.ts";
import { describePlace, type Problem, SparkOnK8SError } from "../support/errors.ts";
import { printable } from "../support/text.ts";
import { toYaml } from "../support/yaml-output.ts";
import { errorDocument, EXIT, exitCodeOf } from "./failures.ts";
import { type Io, type StopSignal, writeText } from "./io.ts";
import { type Style, styleFor } from "./style.ts";

export type Format = "text" | "json" | "yaml" | "github";

/** One command's dealings with its user: text as it goes, or one document at its end. */
export class Session {
  readonly io: Io;
  /** What followed `--`; undefined if there was none. */
  readonly rest: readonly string[] | undefined;
  readonly style: Style;
  readonly noteStyle: Style;
  /** The document's fields. Fill them in early: it is written after a failure too. */
  readonly document: Mapping = {};
  format: Format = "text";
  operation: string | undefined;
  /** Set it where the error's code does not decide, as for a failed run. */
  exitCode: number | undefined;

  #abort?: AbortController;
  #stoppedBy?: StopSignal;
  #errorShown?: SparkOnK8SError;

  constructor(io: Io, rest?: readonly string[]) {
    this.io = io;
    this.rest = rest;
    this.style = styleFor(io, io.stdout);
    this.noteStyle = styleFor(io, io.stderr);
  }

  /** Whether stdout is kept for the document. */
  get writesDocument(): boolean {
    return this.format === "json" || this.format === "yaml";
  }

  /** Aborts on SIGINT and SIGTERM. Ask for it after reading stdin, which no signal could end then. */
  get signal(): AbortSignal {
    if (!this.#abort) {
      const abort = this.#abort = new AbortController();
      this.io.onSignal((signal) => {
        this.#stoppedBy ??= signal;
        abort.abort(new SparkOnK8SError("interrupted", `interrupted by ${signal}`));
      });
    }
    return this.#abort.signal;
  }

  /** Lines for stdout, unless a document goes there. Others' text in them must be `printable`. */
  print(lines: string | readonly string[]): void {
    if (!this.writesDocument) writeText(this.io.stdout, `${[lines].flat().join("\n")}\n`);
  }

  /** One line of progress for stderr, made printable here. */
  note(line: string, style: keyof Style | undefined = undefined): void {
    const shown = printable(line);
    writeText(this.io.stderr, `${style ? this.noteStyle[style](shown) : shown}\n`);
  }

  warn(problem: Problem | string): void {
    this.show("warning", typeof problem === "string" ? { message: problem } : problem);
  }

  /** Writes a problem as a compiler does, or as a workflow annotation. */
  show(level: "error" | "warning", { path, message, ...position }: Problem): void {
    const text = printable([path, message].filter(Boolean).join(": "));
    if (this.format === "github") return this.print(annotation(level, position, text));
    const { bold, red, yellow } = this.noteStyle;
    const place = printable(describePlace(position));
    const label = (level === "error" ? red : yellow)(`${level}:`);
    writeText(this.io.stderr, `${place && `${bold(`${place}:`)} `}${label} ${text}\n`);
  }

  /** Marks an error whose problems the command has already shown, and returns it to be thrown. */
  alreadyShown(error: SparkOnK8SError): SparkOnK8SError {
    return this.#errorShown = error;
  }

  /** Ends the command, and returns its exit code. */
  finish(error?: SparkOnK8SError): number {
    if (error && error !== this.#errorShown) {
      for (const problem of error.problems) this.show("error", problem);
    }
    if (this.writesDocument) {
      const { operation, document: fields } = this;
      const document = { schema_version: 1, operation, ...fields, error: errorDocument(error) };
      const text = this.format === "yaml" ? toYaml(document) : toJson(document);
      writeText(this.io.stdout, text);
    }
    if (error?.code === "interrupted" && this.#stoppedBy) return EXIT[this.#stoppedBy];
    return this.exitCode ?? (error ? exitCodeOf(error) : EXIT.ok);
  }
}

/** JSON leaves some characters raw that a terminal acts on. */
export function toJson(value: unknown): string {
  return `${
    JSON.stringify(value, null, 2).replace(/[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, printable)
  }\n`;
}

function annotation(level: string, { file, line, column }: Partial<Problem>, text: string): string {
  const encode = (value: string, special: RegExp): string =>
    value.replace(special, encodeURIComponent);
  const properties = Object.entries({ file, line, col: column })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${encode(printable(String(value)), /[%:,]/g)}`);
  return `::${[level, properties.join(",")].filter(Boolean).join(" ")}::${encode(text, /%/g)}`;
}
