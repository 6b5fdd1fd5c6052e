import { gunzip } from "../../history/compression.ts";
import type { WithHistories } from "../../history/histories.ts";
import type { History } from "../../history/history.ts";
import type { Run, RunSummary } from "../../model/types.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { labelled } from "./executor-logs.ts";

interface StoredLogOptions extends WithHistories {
  executor?: number | "all";
  container?: string;
  tail?: number;
  signal?: AbortSignal;
  on_gap(message: string): void;
}

const LINE_FEED = 10;

/** The log of the driver pod `run` or of its failed executors, if that log is stored. */
export async function storedLog(
  run: RunSummary,
  { executor, container, tail, signal, on_gap, histories }: StoredLogOptions,
  known?: History,
): Promise<AsyncIterable<Uint8Array> | undefined> {
  if (container !== undefined) return undefined;
  const source = executor === "all" ? undefined : String(executor ?? "driver");
  const question = { uid: run.driver_uid, source };
  // Logs are large, so a history that has just answered gets all the time that it needs.
  const [reply] = known
    ? [{ history: known, answer: await known.ask("logs", question, signal) }]
    : await histories?.ask(run.namespace, "logs", question, signal) ?? [];
  const logs = reply?.answer.filter((log) => executor === undefined || log.source !== "driver");
  if (!logs?.length) return undefined;
  if (!known) histories?.options.onRecalled?.({ ...run, from_history: reply.history.source.type });
  async function* read(): AsyncIterable<Uint8Array> {
    for (const { source, gap, gzip } of logs ?? []) {
      if (gap) on_gap(executor === undefined ? gap : `Executor ${source}: ${gap}`);
      const bytes = tail === undefined ? gunzip(gzip) : lastLines(gunzip(gzip), tail);
      yield* executor === "all" ? labelled(bytes, source) : bytes;
    }
  }
  return read();
}

async function* lastLines(
  log: AsyncIterable<Uint8Array>,
  count: number,
): AsyncIterable<Uint8Array> {
  const bytes = await new Response(ReadableStream.from(log)).bytes();
  // The index of the line feed before the lines that are wanted.
  let before = bytes.length - 1;
  for (let line = 0; line < count && before >= 0; line++) {
    before = bytes.subarray(0, before).lastIndexOf(LINE_FEED);
  }
  yield bytes.subarray(before + 1);
}

export function notStored(run: Run, { executor, container }: StoredLogOptions): SparkOnK8SError {
  const why = container !== undefined
    ? "the history keeps only the log of Spark's own container"
    : executor !== undefined
    ? "the history has no such log. It keeps only those of executors that failed"
    : "its log was never stored, or was dropped to make room";
  const message = `The driver pod of run ${run.app_id} is gone, and ${why}`;
  return new SparkOnK8SError("not_found", message, { advice: [{ action: "diagnose", run }] });
}
