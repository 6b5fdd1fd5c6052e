import { EarlierTraces } from "./earlier-traces.ts";
import { plainLines } from "./json-log.ts";
import { EXCEPTION, LOST_TASK, PYTHON_FRAME, Trace, TRACEBACK } from "./trace.ts";

/** No cause needs more of a line than this. */
export const LONGEST_LINE = 4000;
const LAST_LINES = 12;
const MOST_LOSSES = 24;

/** A line of log4j or of Python's logging, in the usual layouts or as JSON. */
const RECORD =
  /^(?:\[?\d[\d/:-]{6}.{0,80}?\b|\[[^\]]{1,80}\] |\[?|\{.{0,80}?"level": ?")(TRACE|DEBUG|INFO|WARN|ERROR|FATAL|CRITICAL)(?:ING)?\b/;
// deno-lint-ignore no-control-regex
const ESCAPE = /\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\))/g;

/** Lines that tell something by themselves. Of each kind the last is kept. */
const SIGNS = {
  refusal:
    /(?:exceeded|failed) quota: |" cannot (?!deletec)\w+ resource|violates PodSecurity|denied (?:the )?request|usage per (?:Container|Pod) is/,
  tooManyFailures: /Max number of executor failures/,
  localMaster: /Starting executor ID driver on host|[ ,(]executor driver[,)]/,
  clusterMaster: /ExecutorPodsAllocator|Registered executor/,
  missingJar: /Local jar \S+ does not exist/,
  statement: /^Statement \d+ of \d+$/,
  started: /Running Spark version|Starting job|Stage \d+/,
  stopped: /Successfully stopped SparkContext/,
  jobFinished: /Job \d+ finished/,
  /** An executor was told to go, is being decommissioned, or came as its driver stopped. */
  released:
    /Driver commanded a shutdown|Driver \S+ disassociated|Cannot find endpoint: spark:\/\/CoarseGrainedScheduler|when finished decommissioning|Blocked from shutdown by/,
  decommissioned:
    /Decommission executors: [\d, ]+|Received executor \d+ decommissioned|Executor \d+ on \S+ is decommissioned/,
};
type Sign = keyof typeof SIGNS;
const ANY_SIGN = new RegExp(Object.values(SIGNS).map(({ source }) => source).join("|"));

const LOST_EXECUTOR =
  /Lost executor \d+ on |Removing executor \d+ with no recent|^The executor with id \d+ /;
/** What Python prints before a traceback that ends nothing. */
const HARMLESS_LEAD =
  /^(?:Exception in thread |Exception ignored|Error in atexit|--- Logging error)/;
/** How an exception from py4j begins when the application prints it without a traceback. */
const PRINTED_JAVA_ERROR = /^(?!py4j\.).{0,400}An error occurred while calling/;
/** What Spark logs before an exception that it does not survive. */
const FATAL_LEAD =
  /Error initializing SparkContext|SparkUncaughtExceptionHandler|stopping SparkContext|self-exiting/;
const SOUNDS_FAILED = /fail|error|exception|abort|exit|fatal|giving up/i;
const SOUNDS_HANDLED =
  /continuing|carry(?:ing)? on|going on|ignor(?:ed|ing)|retrying|falling back|skipping|optional|handled|recovered/i;
const SOUNDS_RETRIED = /retr[yi]|attempt|again|sleep|wait/i;
/** More output than this after a traceback is an exit hook's or another thread's. */
const FEW_LINES = 20;

function isHandled(line: string): boolean {
  return SOUNDS_HANDLED.test(line) && !SOUNDS_RETRIED.test(line);
}

/** The number of the executor that one of Spark's accounts of a loss is about. */
export function lostExecutorId(account: string): string | undefined {
  return /executor (?:with id )?(\d+)/.exec(account)?.[1];
}

/** A trace that may have ended the process, and what the log did next. */
interface Candidate {
  trace: Trace;
  kind: "uncaught" | "python" | "logged";
  /** Whether it follows a warning of Python's logging, and so may be part of it. */
  warned: boolean;
  linesAfter: number;
  /** Whether the logger has written since, so that later output is no part of its message. */
  interrupted: boolean;
  /** What the application printed next. */
  sequel?: "handled" | "failing" | "unclear";
  /** Whether Spark was given new work. */
  jobStarted: boolean;
}

/** What the log of a driver or an executor says, gathered in one pass and in bounded memory. */
export class LogScan {
  lines = 0;
  readonly signs: Partial<Record<Sign, string>> = {};
  /** Whether Spark's context has stopped, and no later one has started. */
  sparkStopped = false;
  /** Whether a job has finished since an executor was last lost or refused. */
  workedSinceTrouble = false;
  /** The last failure of a task. */
  task?: Trace;
  /** Spark's accounts of the latest executors that were lost with no job finished between them. */
  losses: Trace[] = [];
  readonly earlier = new EarlierTraces();
  /** The last exception that brought down Spark itself, or one of its threads for lack of memory. */
  crash?: Trace;
  /** The last lines that are neither the logger's nor an exception's. */
  readonly output: string[] = [];
  /** The last lines of any kind, with only the first line of each exception. */
  readonly tail: string[] = [];

  #candidate?: Candidate;
  #open?: Trace;
  /** A logged trace counts only once its frames have shown which thread it is from. */
  #logged?: Trace;
  #previous = "";
  /** Spark moved their work away, so it is no loss when their pods go. */
  readonly #decommissioned = new Set<string>();

  static of(log: string): LogScan {
    const scan = new LogScan();
    for (const line of log.split("\n")) scan.read(line);
    return scan;
  }

  read(raw: string): void {
    this.lines++;
    for (const line of plainLines(raw) ?? [raw]) this.#readLine(line);
  }

  #readLine(raw: string): void {
    let line = raw.slice(0, LONGEST_LINE);
    if (line.includes("\x1b")) line = line.replace(ESCAPE, "");
    if (line.includes("\r")) line = line.trimEnd().split("\r").at(-1)!;
    if (ANY_SIGN.test(line)) this.#note(line);
    if (line.includes("while calling") && PRINTED_JAVA_ERROR.test(line)) this.#open = undefined;
    if (RECORD.test(line)) this.#readRecord(line);
    else if (!this.#continues(line) && line.trim() !== "") this.#readOther(line);
    if (line !== "") this.#previous = line;
  }

  /**
   * The exception that ended a process with this exit code, if one did. It is `certain` if nothing
   * caught it; otherwise the application logged it and then exited.
   */
  fatalTrace(exitCode: number): { trace: Trace; certain: boolean } | undefined {
    this.#settleLogged();
    if (!this.#candidate) return undefined;
    const { trace, kind, warned, linesAfter, sequel } = this.#candidate;
    if (!trace.type) return undefined;
    if (kind === "uncaught") return { trace, certain: true };
    const certain = kind === "python" && trace.reachedModule && exitCode === 1;
    if (warned && !certain) return undefined;
    // Unclear output may be the rest of the message. A custom exit code shows a deliberate exit.
    const handled = sequel === "handled" || (sequel === "unclear" && exitCode !== 1);
    return handled && !(certain && linesAfter > FEW_LINES) ? undefined : { trace, certain };
  }

  #note(line: string): void {
    for (const sign of Object.keys(SIGNS) as Sign[]) {
      if (!SIGNS[sign].test(line)) continue;
      this.signs[sign] = line;
      if (sign === "started" || sign === "stopped") this.sparkStopped = sign === "stopped";
      if (sign === "started") this.#settleLogged();
      if (sign === "jobFinished") this.earlier.clear();
      if (sign === "decommissioned") {
        const [, ids = ""] = /[Ee]xecutors?:? (\d[\d, ]*)/.exec(line) ?? [];
        for (const id of ids.split(",")) this.#decommissioned.add(id.trim());
      }
      const candidate = this.#candidate;
      if (!candidate || candidate.kind === "uncaught") continue;
      candidate.jobStarted ||= /Starting job|Running Spark version/.test(line);
      if (sign === "jobFinished" && candidate.jobStarted) this.#candidate = undefined;
    }
    if (SIGNS.jobFinished.test(line)) [this.crash, this.workedSinceTrouble] = [undefined, true];
    if (SIGNS.refusal.test(line)) this.workedSinceTrouble = false;
  }

  #readRecord(line: string): void {
    this.#open?.interrupt();
    this.earlier.pass(false);
    if (this.#candidate?.trace.type) this.#candidate.interrupted = true;
    if (!line.includes("executor ") || !this.#opensSparksAccount(line)) {
      // Spark repeats a failure in its own lines, and what follows them is no output.
      if (line.endsWith(TRACEBACK) || line.includes("Job aborted")) this.#open = new Trace(line);
    }
    this.#keep(this.tail, line);
  }

  #opensSparksAccount(line: string): boolean {
    const task = LOST_TASK.exec(line);
    if (!task && !LOST_EXECUTOR.test(line)) return false;
    const trace = this.#open = new Trace(line);
    if (line.includes("TaskKilled")) return true;
    if (!task || line.includes("ExecutorLostFailure")) {
      if (/killed by driver|decommission/i.test(line)) return true;
      if (this.#decommissioned.has(lostExecutorId(line) ?? "")) return true;
      if (this.workedSinceTrouble) this.losses = [];
      // The first ones hold the cause, and the last one ended the job.
      if (this.losses.push(trace) > MOST_LOSSES) this.losses.splice(MOST_LOSSES / 2, 1);
      this.workedSinceTrouble = false;
    } else this.task = trace;
    return true;
  }

  #continues(line: string): boolean {
    // Python and the JVM write to two streams, so the logger can cut into a traceback.
    const python = this.#candidate?.trace;
    if (
      python?.awaitsException && /^(?:py4j\.protocol|pyspark\.errors\.exceptions\.cap)/.test(line)
    ) {
      this.#open = python;
    }
    // A message may run on for many lines, but not into the next exception of a thread.
    if (line.startsWith("Exception in thread ") || !this.#open?.take(line)) return false;
    if (line.startsWith("Caused by: ")) this.#keep(this.tail, line);
    return true;
  }

  #readOther(line: string): void {
    this.#settleLogged();
    this.#open = undefined;
    const [, thread, type] = EXCEPTION.exec(line) ?? [];
    if (line.startsWith(TRACEBACK) || PYTHON_FRAME.test(line)) {
      this.#open = new Trace(line);
      this.#remember(this.#open);
      if (!HARMLESS_LEAD.test(this.#previous)) this.#propose(this.#open, "python");
      return;
    }
    this.#keep(this.tail, line);
    if (type) return this.#readException(line, type, thread);
    if (this.#opensSparksAccount(line)) {
      if (this.task && this.#open === this.task) this.#propose(this.task, "logged");
      return;
    }
    this.#keep(this.output, line);
    this.earlier.pass(!SOUNDS_RETRIED.test(line) && !SOUNDS_FAILED.test(line) || isHandled(line));
    const candidate = this.#candidate;
    if (!candidate || HARMLESS_LEAD.test(line) || ++candidate.linesAfter > FEW_LINES) return;
    if (SOUNDS_HANDLED.test(line)) candidate.sequel = "handled";
    else if (SOUNDS_FAILED.test(line)) candidate.sequel ??= "failing";
    else candidate.sequel ??= candidate.interrupted ? "handled" : "unclear";
  }

  #readException(line: string, type: string, thread?: string): void {
    const trace = this.#open = new Trace(line);
    // Spark adds this one of its own after a Python application has failed.
    if (type.endsWith(".SparkUserAppException")) return;
    this.#remember(trace);
    const level = RECORD.exec(this.#previous)?.[1] ?? "ERROR";
    // Where Spark ends the JVM as soon as main has ended, it prints main's exception itself.
    if (thread === "main" || this.#previous.startsWith("Calling System.exit()")) {
      return this.#propose(trace, "uncaught");
    }
    if (FATAL_LEAD.test(this.#previous) || type.endsWith(".OutOfMemoryError")) this.crash = trace;
    if (thread === undefined && /ERROR|FATAL/.test(level)) this.#logged = trace;
  }

  /** An exception that was logged below ERROR or as harmless counts only if a later one quotes it. */
  #remember(trace: Trace): void {
    const lead = this.#previous;
    const minor = !/ERROR|FATAL|CRITICAL/.test(RECORD.exec(lead)?.[1] ?? "ERROR");
    const harmless = HARMLESS_LEAD.test(lead) || lead.includes("Exception in task") ||
      isHandled(lead);
    this.earlier.add(trace, harmless || minor && !SOUNDS_RETRIED.test(lead));
  }

  #settleLogged(): void {
    const trace = this.#logged;
    this.#logged = undefined;
    const inApplication = trace && (trace.inApplication || trace.frames === "");
    if (inApplication && this.#candidate?.kind !== "python") this.#propose(trace, "logged");
  }

  #propose(trace: Trace, kind: Candidate["kind"]): void {
    if (this.#candidate?.kind === "uncaught" && kind !== "uncaught") return;
    const warned = kind === "python" && /\bWARNING\b/.test(this.#previous);
    this.#candidate = { trace, kind, warned, linesAfter: 0, interrupted: false, jobStarted: false };
  }

  #keep(lines: string[], line: string): void {
    if (lines.push(line) > LAST_LINES) lines.shift();
  }
}
