import { Buffer } from "node:buffer";
import { missingStart } from "../../diagnose/log-rotation.ts";
import { readSecretsOf } from "../../diagnose/redaction.ts";
import { gzip } from "../../history/compression.ts";
import type { StoredLog } from "../../history/stored/types.ts";
import { type Api, hasStatus } from "../../kube/api.ts";
import { containerLog } from "../../kube/logs.ts";
import { hasRun } from "../../kube/pod-status.ts";
import type { LivePod } from "../../pod/types.ts";
import { hiderForLog } from "../../secrets/known.ts";
import { failureText, sleep, within } from "../../support/abort.ts";
import { MIB } from "../../support/read-file.ts";

const [RETRY_MS, READ_MS] = [60_000, 120_000];
const PIECE_BYTES = 64 * 1024;
const NEWLINE = 0x0a;

interface LogToKeep {
  pod: LivePod;
  container: string;
  /** An executor's driver, which hands it conf from Secrets of its own. */
  driver?: LivePod;
  /** How much of its end is kept. */
  mib: number;
  follow?: boolean;
}

/** A log as it is stored. Undefined if the container never ran, or if its pod has gone. */
export async function readLogToKeep(
  api: Api,
  { pod, container, driver, mib, follow }: LogToKeep,
  stop: AbortSignal,
): Promise<Pick<StoredLog, "gzip" | "gap"> | undefined> {
  if (!hasRun(pod, container)) return undefined;
  const signal = within(READ_MS, stop);
  const { namespace, name, uid } = pod.metadata;
  const gaps = new Set<string | undefined>();
  const target = { namespace, pod: name, uid, container, follow };
  const onWarning = (text: string): void => void gaps.add(text);
  const retries = { signal, onWarning, timings: { giveUpMs: RETRY_MS } };
  // A run's own Secret goes with its pod, which may be as soon as the log ends.
  const secrets = readSecretsOf(api, driver ? [driver, pod] : [pod], retries);
  const [chunks, rotated] = [[] as Uint8Array[], missingStart(api, pod, container, signal)];
  let size = 0;
  try {
    for await (const chunk of containerLog(api, target, retries)) {
      chunks.push(chunk);
      for (size += chunk.length; size - chunks[0].length > mib * MIB; chunks.shift()) {
        size -= chunks[0].length;
      }
    }
  } catch (error) {
    stop.throwIfAborted();
    if (size === 0 && hasStatus(error, 404)) return undefined;
    gaps.add(`The monitor could not read the log to its end: ${failureText(error)}`);
  }
  let bytes = Buffer.concat(chunks.splice(0));
  if (size > mib * MIB) {
    gaps.add(`Only the last ${mib} MiB of the log were kept`);
    // Half a line could show half a credential.
    bytes = bytes.subarray(bytes.indexOf(NEWLINE, size - mib * MIB) + 1);
  }
  const hide = hiderForLog((await secrets).values);
  stop.throwIfAborted();
  const gap = [await rotated, ...gaps].filter(Boolean).join(". ");
  return { gzip: await gzip(hidden(bytes, hide)), gap: gap || null };
}

/** A piece without a credential stays as it is, byte for byte. */
async function* hidden(bytes: Buffer, hide: (text: string) => string): AsyncIterable<Uint8Array> {
  for (let start = 0, end; start < bytes.length; start = end) {
    // A long log takes seconds, in which other runs must be seen to.
    if (start > 0) await sleep(1);
    end = endOfPiece(bytes, start);
    const text = bytes.toString("utf8", start, end);
    const shown = hide(text);
    yield shown === text ? bytes.subarray(start, end) : Buffer.from(shown);
  }
}

/** Cuts after a line, and not inside a private key. */
function endOfPiece(bytes: Buffer, start: number): number {
  const lineEnd = (from: number): number => bytes.indexOf(NEWLINE, from) + 1 || bytes.length;
  const end = lineEnd(start + PIECE_BYTES);
  const piece = bytes.subarray(start, end);
  const isInKey = piece.lastIndexOf("-----BEGIN ") > piece.lastIndexOf("-----END ");
  return isInKey ? lineEnd(end + PIECE_BYTES) : end;
}
