import { connectTo, reply, type Response, send, serve } from "../support/loopback.ts";

/** What a container runtime stores: a line, or a piece of a long one. */
export interface LogRecord {
  ms: number;
  bytes: Uint8Array;
}

/** Ends a reply after so many bytes. */
export interface Fault {
  after: number;
  how: "cut" | "end" | "stall";
}

export const encode = (text: string) => new TextEncoder().encode(text);
export const record = (ms: number, text: string) => ({ ms, bytes: encode(text) });

const START = Date.parse("2030-01-01T00:00:00Z");

/** Filters and stamps record by record, as the kubelet does. */
export function* render(records: LogRecord[], query: URLSearchParams) {
  const since = Date.parse(query.get("sinceTime") ?? "") || 0;
  const tail = Number(query.get("tailLines") ?? Infinity);
  let startsLine = true;
  for (const { ms, bytes } of records.slice(Math.max(0, records.length - tail))) {
    if (START + ms >= since) {
      if (startsLine && query.has("timestamps")) {
        yield encode(new Date(START + ms).toISOString().replace("Z", "000000Z "));
      }
      yield bytes;
    }
    startsLine = bytes.at(-1) === 0x0a;
  }
}

/** A pod `p` with a container `c`. `onLog` runs after each reply's content is fixed. */
export async function kubelet(records: LogRecord[], faults: Fault[] = []) {
  const pod = {
    records,
    uid: "1" as string | undefined,
    phase: "Running",
    state: { running: {} } as object,
    onLook: () => {},
    onLog: (_query: URLSearchParams) => {},
    end: () => void (pod.state = { terminated: { exitCode: 0 } }),
  };
  const server = await serve(({ path, query }, response) => {
    if (!pod.uid) return reply(response, { message: "not found" }, 404);
    if (path.endsWith("/log")) {
      const pieces = render([...pod.records], query);
      pod.onLog(query);
      return play(pieces, response, faults.shift());
    }
    const status = { phase: pod.phase, containerStatuses: [{ name: "c", state: pod.state }] };
    reply(response, { metadata: { uid: pod.uid }, status });
    pod.onLook();
  });
  const api = await connectTo({ server: server.url });
  const close = async () => {
    api[Symbol.dispose]();
    await server.stop();
  };
  return Object.assign(pod, { api, [Symbol.asyncDispose]: close });
}

async function play(pieces: Iterable<Uint8Array>, response: Response, fault?: Fault) {
  let left = fault?.after ?? Infinity;
  response.flushHeaders();
  for (const piece of pieces) {
    if (left <= 0 || response.destroyed) break;
    await send(response, piece.subarray(0, left));
    left -= piece.length;
  }
  if (fault?.how === "cut") response.destroy();
  else if (fault?.how !== "stall") response.end();
}
