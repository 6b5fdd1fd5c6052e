// Moves a file to or from a program in a pod. One piece travels at a time, so memory stays flat.
import { Backoff, retrying, type RetryOptions } from "../retry.ts";
import type { Connection } from "./connection.ts";
import type { PodPort } from "./port-forward.ts";
import { connectToPort } from "./tunnel.ts";

/**
 * A request is an offset and a line feed. The reply has this many bytes from that offset, or all
 * that are left. A request for the end tells the pod that the file is saved, and gets one byte.
 */
export const TRANSFER_PIECE = 1024 * 1024;

interface Sink {
  readonly size: number;
  append(bytes: Uint8Array): void;
}

/** Fills the sink up to `size`, and resumes after a cut. */
export async function download(
  api: Connection,
  target: PodPort,
  sink: Sink,
  size: number,
  retries: RetryOptions,
): Promise<void> {
  const backoff = new Backoff(retries);
  while (sink.size < size) {
    try {
      using socket = await connectToPort(api, target, backoff.timings.stallMs, retries.signal);
      while (sink.size < size) {
        const end = Math.min(sink.size + TRANSFER_PIECE, size);
        socket.send(`${sink.size}\n`);
        while (sink.size < end) sink.append(await socket.receive());
        backoff.succeeded();
        // V8 frees received buffers only when its own heap fills, and 70 MiB of them can pile up.
        new Array(TRANSFER_PIECE / 4).fill(0);
      }
    } catch (error) {
      await backoff.failed(error);
    }
  }
}

/** Tells the pod that its file has been saved. */
export function endDownload(
  api: Connection,
  target: PodPort,
  size: number,
  retries: RetryOptions,
): Promise<void> {
  const end = { size, append: () => void end.size++ };
  return download(api, target, end, size + 1, retries);
}

/** The pod answers each piece with a byte. After a cut, the upload calls `open` and starts again. */
export function upload(
  api: Connection,
  target: PodPort,
  open: () => AsyncIterable<Uint8Array>,
  retries: RetryOptions,
): Promise<void> {
  const { stallMs } = new Backoff(retries).timings;
  return retrying(async () => {
    using socket = await connectToPort(api, target, stallMs, retries.signal);
    let sent = 0;
    for await (const chunk of open()) {
      for (let at = 0; at < chunk.length;) {
        const part = chunk.subarray(at, at + TRANSFER_PIECE - sent % TRANSFER_PIECE);
        socket.send(part);
        at += part.length;
        sent += part.length;
        if (sent % TRANSFER_PIECE === 0) await socket.receive();
      }
    }
    if (sent % TRANSFER_PIECE > 0) await socket.receive();
  }, retries);
}
