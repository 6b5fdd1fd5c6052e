import { anySignal, sleep } from "../../support/abort.ts";
import type { Html } from "../views/parts.ts";

/** The parts of a page as they change, until the signal aborts. */
export type Feed = (signal: AbortSignal) => AsyncIterable<Html>;

const MAX_BUFFERED = 1024 * 1024;
const DRAIN_MS = 50;

/** A browser keeps only six HTTP connections to a server, but any number of WebSockets. */
export function openSocket(request: Request, feed: Feed, stopped: AbortSignal): Response {
  const { socket, response } = Deno.upgradeWebSocket(request);
  const closed = new AbortController();
  const signal = anySignal(closed.signal, stopped);
  async function send(): Promise<void> {
    for await (const parts of feed(signal)) {
      socket.send(String(await parts));
      while (socket.bufferedAmount > MAX_BUFFERED) await sleep(DRAIN_MS, signal);
    }
  }
  socket.onclose = () => closed.abort();
  socket.onopen = () =>
    send().catch(() => {}).then(() => {
      closed.abort();
      socket.close();
    });
  return response;
}
