import { setImmediate } from "node:timers/promises";
import type { Contents } from "../support/sha256.ts";
import { tarHeader, tarPadding } from "./archives.ts";

/** One file of a tar archive, as a stream. */
export async function* tarEntry(
  path: string,
  contents: Contents,
  mode: number,
  onRead?: (bytes: number) => void,
): AsyncIterable<Uint8Array> {
  yield* tarHeader(path, contents.size, mode);
  for (const chunk of contents.chunks()) {
    onRead?.(chunk.length);
    yield chunk;
    // Reading and compressing never wait, so sockets and signals would get no turn.
    await setImmediate();
  }
  yield tarPadding(contents.size);
}
