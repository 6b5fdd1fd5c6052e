import type { Api, ApiRequest } from "../kube/api.ts";
import { podPath } from "../kube/requests.ts";
import type { LivePod } from "../pod/types.ts";
import { driverContainer } from "../model/driver.ts";
import { LONGEST_RECORD } from "./json-log.ts";
import { LogScan, LONGEST_LINE } from "./log-scan.ts";

/** Enough for Spark to say which version it is and where it runs its tasks. */
export const LOG_START = { limitBytes: 256 * 1024 };
const TAIL = { tailLines: 400, limitBytes: 512 * 1024 };
/** A line that is kept holds on to all the text that it was cut from. */
const PIECE_BYTES = 8192;

/** A small part of a log: the end of the driver's, unless `part` says otherwise. */
export async function readLogPart(
  api: Api,
  driver: LivePod,
  signal?: AbortSignal,
  part: ApiRequest["query"] = TAIL,
): Promise<string> {
  const query = { container: driverContainer(driver), ...part };
  const body = await api.stream({ path: podPath(driver, "log"), query, signal });
  return new Response(ReadableStream.from(body)).text();
}

/** Scans a log of any size, and with lines of any length. */
export async function scanLog(
  api: Api,
  pod: LivePod,
  query: { container: string; tailLines?: number },
  signal: AbortSignal,
): Promise<LogScan> {
  const [scan, decoder] = [new LogScan(), new TextDecoder()];
  let unfinished = "";
  for await (const chunk of await api.stream({ path: podPath(pod, "log"), query, signal })) {
    for (let start = 0; start < chunk.length; start += PIECE_BYTES) {
      const piece = chunk.subarray(start, start + PIECE_BYTES);
      const lines = decoder.decode(piece, { stream: true }).split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop()!;
      unfinished = unfinished.slice(0, unfinished.startsWith("{") ? LONGEST_RECORD : LONGEST_LINE);
      for (const line of lines) scan.read(line);
    }
  }
  if (unfinished) scan.read(unfinished);
  // The kubelet answers so, and with no error, for a container that has been removed.
  const isGone = scan.lines === 1 &&
    scan.output[0]?.startsWith("unable to retrieve container logs");
  return isGone ? new LogScan() : scan;
}
