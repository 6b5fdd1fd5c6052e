import { MASK } from "../secrets/text.ts";
import { isLocal } from "../model/executors.ts";
import { type Cause, ExceptionMessage } from "../model/finding.ts";
import type { Side } from "./causes/fixes.ts";
import { onlyOnDriver } from "./driver-only.ts";
import type { LogScan } from "./log-scan.ts";
import { LOSSES } from "./causes/losses.ts";
import type { Redact } from "./redaction.ts";
import { refusalIn } from "./refusals.ts";
import type { Rule } from "./causes/rule.ts";
import { RULES } from "./rules.ts";
import type { Trace } from "./trace.ts";

// A message may hold a secret that nothing marks as one. So a finding's text has an exception's type,
// its place and the name that a rule picks out, and the message is kept apart.

const SIGNAL_BASE = 128;

/** The signal that an exit code stands for. No exception ended such a process. */
export function signalOf(exitCode: number): number | undefined {
  return exitCode > SIGNAL_BASE && exitCode < SIGNAL_BASE + 32 ? exitCode - SIGNAL_BASE : undefined;
}

/** What a program gets from a Spark that has already gone down. */
const SYMPTOM =
  /SparkContext (?:was|has been) shut ?down|stopped SparkContext|context stopped while|Py4JNetworkError|Py4JError: (?!.*Trace:)|^ConnectionRefusedError/m;

/** An exception that says that something else has failed, and not what. */
const GIVES_UP =
  /\b(?:fail(?:ed|ure)|giving up|gave up|attempts|retries|see (?:the )?(?:logs?|above))\b/i;

/** The exception that ended a process, traced back to where it began. */
interface FatalException {
  trace: Trace;
  /** The types and messages of all that led from there to the end. */
  text: string;
  place?: string;
  /** Whether no earlier part of the log could change this. */
  settled: boolean;
}

export function fatalExceptionOf(scan: LogScan, exitCode: number): FatalException | undefined {
  if (signalOf(exitCode)) return undefined;
  const { trace, certain = false } = scan.fatalTrace(exitCode) ?? {};
  const isSymptom = !trace || (SYMPTOM.test(trace.text) && !isOwnConnection(trace));
  const { crash, task } = scan;
  if (isSymptom && crash) return { trace: crash, text: crash.text, settled: true };
  if (!trace) return undefined;
  const settled = certain && !isSymptom;
  // Spark 4 throws a task's own exception in the driver, with no word of the task.
  if (task && !trace.onExecutor && repeats(trace, task)) {
    return { trace: task, text: task.text, place: trace.place ?? task.place, settled };
  }
  // PySpark drops the causes of a Java exception, which Spark may have logged in full.
  const root = trace.onExecutor ? undefined : scan.earlier.behind(trace);
  const text = root ? `${trace.text}\n${root.text}` : trace.text;
  return { trace: root ?? trace, text, place: trace.place ?? root?.place, settled };
}

function isOwnConnection({ type, place }: Trace): boolean {
  return type === "ConnectionRefusedError" && place !== undefined;
}

function repeats(trace: Trace, task: Trace): boolean {
  const words = /executor \w+\): [\w.$]+: (.{20,200})/.exec(task.text)?.[1];
  return words !== undefined && trace.text.includes(words);
}

/** Spark logs an error and exits with one of these, throwing nothing. */
function isSparksExit(exitCode: number): boolean {
  return exitCode >= 50 && exitCode < 60;
}

/** Explains the exit of a driver or an executor by its own log. */
export function explainExit(side: Side, exitCode: number, scan: LogScan, redact: Redact): Cause {
  const exited = `The ${side.role} exited with code ${exitCode}`;
  const last = fatalExceptionOf(scan, exitCode);
  const looksBack = isSparksExit(exitCode) || last && GIVES_UP.test(last.trace.words.at(-1) ?? "");
  const earlier = looksBack ? scan.earlier.leadingTo(last?.trace) : [];
  const suspects = earlier.map((trace) => ({ trace, text: trace.text, place: trace.place }));
  for (const suspect of last ? [last, ...suspects] : suspects) {
    const known = recognize(side, suspect, redact);
    if (!known) continue;
    const after = [suspect, ...last && suspect !== last ? [last] : []]
      .map((it) => describe(it, scan, redact, side)).join(" and then ");
    const message = `${known.message}. ${exited} after ${after}`;
    return { ...known, message, exception: messageOf(suspect.trace, redact) };
  }
  if (!last) return explainOutput(side, scan, redact, exited);
  return {
    cause: "exception",
    reason: "Error",
    origin: originOf(side, last.trace),
    message: `${exited} after ${describe(last, scan, redact, side)}`,
    suggestion: "The log has the exception's message",
    exception: messageOf(last.trace, redact),
  };
}

function originOf({ driver, role }: Side, { onExecutor }: Trace): Side["role"] {
  return onExecutor && !isLocal(driver) ? "executor" : role;
}

function recognize(
  exited: Side,
  { trace, text }: Omit<FatalException, "settled">,
  redact: Redact,
): Cause | undefined {
  const side = { ...exited, role: originOf(exited, trace) };
  const known = refusalIn(text) ?? apply(RULES, side, text, redact, trace.frames);
  const gap = onlyOnDriver(side, text, known?.cause);
  return gap ? { reason: "Error", origin: side.role, ...gap } : known;
}

/** Launchers and the JVM itself print a message, and no exception, when they fail. */
function explainOutput(side: Side, scan: LogScan, redact: Redact, exited: string): Cause {
  const text = [scan.signs.missingJar ?? "", ...scan.output].join("\n");
  const failedToLoad = /Failed to load|can't open/.test(text);
  const rules = RULES.filter((it) =>
    it.matchesOutput && (it.cause !== "app_missing" || failedToLoad)
  );
  const known = apply(rules, side, text, redact);
  return known ? { ...known, message: `${known.message}. ${exited}` } : unexplained(side, exited);
}

function messageOf({ message }: Trace, redact: Redact): ExceptionMessage | undefined {
  const redacted = message && redact(message);
  return redacted ? new ExceptionMessage(redacted) : undefined;
}

/** Such as `KeyError on an executor, at main.py:12`. */
function describe(
  { trace, place: line }: Pick<FatalException, "trace" | "place">,
  { signs }: LogScan,
  redact: Redact,
  { driver }: Side,
): string {
  const errorClass = /^[^\n[]{0,400}\n?(\[[A-Z][A-Z_.\d]{3,100}\])/.exec(trace.rootMessage)?.[1];
  const statement = signs.statement?.toLowerCase();
  const place = line ? redact(line) : statement;
  return [
    redact(trace.type!) ?? trace.type,
    errorClass && /SQLSTATE|[Ss]park|Exception: \[/.test(trace.rootMessage) && redact(errorClass),
    trace.onExecutor && (isLocal(driver) ? "in a task" : "on an executor"),
    place && `at ${place}`,
  ].filter(Boolean).join(" ");
}

function unexplained({ role }: Side, message: string): Cause {
  const suggestion = "No exception was seen to end it. Its log may say why";
  return {
    cause: "exit_code",
    reason: "Error",
    origin: role,
    message,
    suggestion,
  };
}

/** Explains Spark's account of a lost executor, or an executor's exit code. */
export function explainLoss({ driver }: Pick<Side, "driver">, text: string): Cause | undefined {
  return apply(LOSSES, { driver, role: "executor" }, text, () => undefined);
}

function apply(
  rules: readonly Rule[],
  side: Side,
  text: string,
  redact: Redact,
  frames = "",
): Cause | undefined {
  const rule = rules.find((it) =>
    it.pattern.test(text) && (it.frames?.test(frames) ?? true) && (it.when?.(side, text) ?? true)
  );
  if (!rule) return undefined;
  const { cause, code, reason = "Error", role = side.role } = rule;
  const origin = isLocal(side.driver) ? "driver" : role;
  const name = nameIn(rule, text, redact);
  const message = name ? `${rule.message}: ${name}` : rule.message;
  const fix = rule.fix({ ...side, role: origin }, text, name);
  return { code, cause, reason, origin, message, ...fix };
}

/** The name is taken from redacted text, as a secret may begin before it or end after it. */
function nameIn({ pattern }: Rule, text: string, redact: Redact): string | undefined {
  const placeholder = "REDACTED_BY_DIAGNOSIS";
  const redacted = redact(text)?.replaceAll(MASK, placeholder) ?? "";
  const names = [...redacted.matchAll(new RegExp(pattern, "gm"))].flatMap((match) =>
    match.slice(1)
  );
  return names.find(Boolean)?.replaceAll(placeholder, MASK);
}
