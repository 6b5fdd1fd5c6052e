import { join, normalize } from "pathe";
import type { Application } from "../analysis/log/application.ts";
import { type LogFile, readApplication } from "../analysis/log/read.ts";
import type { CallOptions } from "../kube/requests.ts";
import { asRunError } from "../support/abort.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { type ByteSource, STDIN, unreadable } from "../support/read-file.ts";
import { hideEmbeddedSecrets } from "../secrets/text.ts";
import type { InputOptions } from "./sources.ts";

/** The path of a file, a rolling folder or a zip file, `-` for standard input, or a file's bytes. */
export type EventLogSource = string | Uint8Array | AsyncIterable<Uint8Array>;

/** Options of reading event logs. */
export interface ReadLogOptions extends InputOptions, CallOptions {
  /** Says that the logged runs succeeded, which a log cannot show. Without it, no size is lowered. */
  succeeded?: boolean;
}

const CHUNK_BYTES = 256 * 1024;

/** Reads a log from a path, from standard input or from bytes. */
export async function readEventLog(
  source: EventLogSource,
  { stdin, signal }: ReadLogOptions,
): Promise<Application> {
  function* chunksOf(name: string, input?: ByteSource): Generator<Uint8Array> {
    try {
      using file = input ? undefined : Deno.openSync(name);
      for (let buffer = new Uint8Array(0); !signal?.aborted;) {
        if (buffer.length === 0) buffer = new Uint8Array(CHUNK_BYTES);
        const count = (input ?? file!).readSync(buffer);
        if (count === null) return;
        yield buffer.subarray(0, count);
        buffer = buffer.subarray(count);
      }
    } catch (cause) {
      throw unreadable(name, cause);
    }
    throw asRunError(signal.reason, signal);
  }
  const fileAt = (name: string, input?: ByteSource): LogFile => ({
    name,
    open: () => chunksOf(name, input),
  });
  if (typeof source !== "string") {
    const name = "<event log>";
    const open = () => source instanceof Uint8Array ? [source] : source;
    return await readApplication(name, [{ name, open }]);
  }
  if (source === STDIN) {
    return await readApplication("<stdin>", [fileAt("<stdin>", stdin ?? Deno.stdin)]);
  }
  const paths = pathsAt(source);
  const name = paths[0] === source ? source : normalize(source).replace(/(?<=.)\/$/, "");
  return await readApplication(name, paths.map((path) => fileAt(path)));
}

/** A file itself, or the files of a folder and of the rolling logs in it. */
function pathsAt(path: string): string[] {
  try {
    if (!Deno.statSync(path).isDirectory) return [path];
    return [...Deno.readDirSync(path)].flatMap(({ name, isDirectory }) =>
      isDirectory && !name.startsWith("eventlog_v2_") ? [] : pathsAt(join(path, name))
    );
  } catch (cause) {
    if (/^[a-z][\w+.-]+:\/\//i.test(path)) {
      const message = "only local files are read; copy the log here first, with all its parts";
      throw new SparkOnK8SError("read_error", [{ file: hideEmbeddedSecrets(path), message }]);
    }
    throw unreadable(path, cause);
  }
}
