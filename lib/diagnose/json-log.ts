// Spark 4 can write its log as JSON, one record to a line, and so can PySpark's own logger.
import { isMapping, type Mapping, parseJson } from "../support/data.ts";
import { TRACEBACK } from "./trace.ts";

/** A record holds a whole stack trace. */
export const LONGEST_RECORD = 512 * 1024;

/** PySpark logs a failed query here even if the application goes on to catch its exception. */
const QUERY_LOGGER = /QueryContextLogger$/;

/** The lines that Spark's plain layout would have for a JSON record. Undefined for any other line. */
export function plainLines(line: string): string[] | undefined {
  const record = line.startsWith("{") && line.includes('"level"') && parseJson(line);
  if (!isMapping(record) || typeof record.msg !== "string") return undefined;
  const { ts, level, logger = "", msg, exception } = record;
  const lines = `${ts} ${level} ${logger}: ${msg}`.split("\n");
  if (QUERY_LOGGER.test(String(logger))) return lines.slice(0, 1);
  return isMapping(exception) ? [...lines, ...traceLines(exception)] : lines;
}

function traceLines({ class: type, msg, stacktrace }: Mapping): string[] {
  const thrown = (msg ? `${type}: ${msg}` : `${type}`).split("\n");
  const frames = Array.isArray(stacktrace) ? stacktrace.filter(isMapping) : [];
  // Python's frames have no class.
  if (frames.length > 0 && !frames[0].class) {
    const calls = frames.map((it) => `  File "${it.file}", line ${it.line}, in ${it.method}`);
    return [TRACEBACK, ...calls, ...thrown];
  }
  return [...thrown, ...frames.map((it) => `\tat ${it.class}.${it.method}(${it.file}:${it.line})`)];
}
