import { type Finding, type Problem, SparkOnK8SError } from "../../api/mod.ts";
import { describePlace } from "../../support/errors.ts";
import { systemReason } from "../../support/read-file.ts";
import { printable } from "../../support/text.ts";
import { toYaml } from "../../yaml/output.ts";
import { type Adviser, adviserFor, commandLine, type GivenFlags, wordError } from "./advice.ts";
import { errorDocument, EXIT, exitCodeOf } from "./failures.ts";
import type { Io, StopSignal } from "./io.ts";
import { type Style, styleFor } from "./style.ts";

export type Format = "text" | "json" | "yaml" | "github" | "html" | "markdown";

/** How a command ended. */
export interface Result {
  /** The fields of its JSON document. */
  fields?: object;
  error?: SparkOnK8SError | null;
  /** Set it where the error does not decide, as for a failed run. */
  exitCode?: number;
  /** The command has shown the error's problems itself. */
  shown?: boolean;
  /** What the error is about. */
  findings?: readonly Finding[];
}

/** CI systems set one of these, and some also give a command a terminal whose output they keep. */
const CI_VARIABLES = ["CI", "TF_BUILD", "JENKINS_URL", "TEAMCITY_VERSION", "CODEBUILD_BUILD_ID"];

const encoder = new TextEncoder();

/** A command's streams and signals. */
export class Terminal {
  readonly io: Io;
  readonly format: Format;
  readonly style: Style;
  readonly noteStyle: Style;
  readonly withAdvice: Adviser;
  /** Writes a command to suggest, for the cluster that this one was given. */
  readonly commandLine: (words: string) => string;
  readonly #abort = new AbortController();
  #listening = false;
  #stoppedBy?: StopSignal;
  #diverted?: (signal: StopSignal) => void;
  #writeError?: SparkOnK8SError;

  constructor(io: Io, format: Format, { kubeconfig, context, history }: GivenFlags = {}) {
    this.withAdvice = adviserFor({ kubeconfig, context, history });
    this.commandLine = (words) => commandLine(words, { kubeconfig, context });
    this.io = io;
    this.format = format;
    this.style = styleFor(io, io.stdout);
    this.noteStyle = styleFor(io, io.stderr);
  }

  /** Whether stdout is kept for the document. */
  get writesDocument(): boolean {
    return this.format === "json" || this.format === "yaml";
  }

  /** Aborts on a signal or a write error. Read stdin first: once this is used, Ctrl-C cannot end a read. */
  get signal(): AbortSignal {
    if (!this.#listening) {
      this.io.onSignal((signal) => {
        if (this.#diverted) return this.#diverted(signal);
        this.#stoppedBy ??= signal;
        this.#abort.abort(new SparkOnK8SError("interrupted", `interrupted by ${signal}`));
      });
    }
    this.#listening = true;
    return this.#abort.signal;
  }

  /** From now on, the signals that would abort `signal` go to this handler instead. */
  divertSignals(handler: (signal: StopSignal) => void): void {
    this.#diverted = handler;
  }

  /** Writes to stdout, unless a document goes there. Pass untrusted text through `printable`. */
  print(lines: string | readonly string[]): void {
    if (!this.writesDocument) this.write("stdout", `${[lines].flat().join("\n")}\n`);
  }

  /** One line of progress for stderr, made printable here. */
  note(line: string, style?: keyof Style): void {
    this.write("stderr", `${style ? this.noteStyle[style](printable(line)) : printable(line)}\n`);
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
    this.write("stderr", `${place && `${bold(`${place}:`)} `}${label} ${text}\n`);
  }

  /** If a message names no place, its first line is the failure and the other lines explain it. */
  showError(error: SparkOnK8SError, prefix = "", [cause]: readonly Finding[] = []): void {
    for (const problem of wordError(error, this.withAdvice).problems) {
      const [headline, ...details] = describePlace(problem)
        ? [problem.message]
        : problem.message.split("\n");
      this.show("error", { ...problem, message: prefix + headline });
      for (const detail of details) this.note(`  - ${detail}`);
    }
    const exception = cause && this.exceptionOf(cause, "stderr");
    if (exception) this.note(`  - ${exception}`);
  }

  /** The line with an exception's message, if this stream is a person's screen and not a log. */
  exceptionOf({ exception }: Finding, stream: "stdout" | "stderr"): string | undefined {
    const onScreen = exception && this.format === "text" && this.io[stream].isTerminal() &&
      !CI_VARIABLES.some((name) => this.io.env(name));
    return onScreen ? `The exception says: ${exception.message}` : undefined;
  }

  /** Where a driver's log goes. */
  get logStream(): "stdout" | "stderr" {
    return this.writesDocument ? "stderr" : "stdout";
  }

  write(stream: "stdout" | "stderr", text: string): void {
    const bytes = encoder.encode(text);
    try {
      for (let done = 0; done < bytes.length;) {
        done += this.io[stream].writeSync(bytes.subarray(done));
      }
    } catch (error) {
      this.#failed(stream, error);
    }
  }

  /** Resolves to false once nothing more can be written. */
  async writeLog(bytes: Uint8Array): Promise<boolean> {
    try {
      for (let done = 0; done < bytes.length;) {
        done += await this.io[this.logStream].write(bytes.subarray(done));
      }
      return true;
    } catch (error) {
      this.#failed(this.logStream, error);
      return false;
    }
  }

  /** Shows the error, writes the document, and returns the exit code. */
  finish(operation: string | undefined, result: Result): number {
    const { fields, error, exitCode, shown, findings } = result;
    const failure = error ?? this.#writeError;
    if (failure && !(error && shown)) this.showError(failure, "", findings);
    if (this.writesDocument) {
      const worded = errorDocument(failure, this.withAdvice);
      const document = { schema_version: 1, operation, ...fields, error: worded };
      this.write("stdout", this.format === "yaml" ? toYaml(document) : toJson(document));
    }
    if (this.#writeError && !failure?.message.includes(this.#writeError.message)) {
      this.showError(this.#writeError);
    }
    if (error?.code === "interrupted" && this.#stoppedBy) return EXIT[this.#stoppedBy];
    return exitCode || exitCodeOf(error ?? this.#writeError);
  }

  /** A closed pipe is not an error, since a reader such as `head` may stop early. */
  #failed(stream: string, cause: unknown): void {
    if (cause instanceof Deno.errors.BrokenPipe) return;
    this.#writeError ??= new SparkOnK8SError(
      "operation_error",
      `cannot write to ${stream}: ${systemReason(cause)}`,
    );
    this.#abort.abort(this.#writeError);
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
