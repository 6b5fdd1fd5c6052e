import { Buffer } from "node:buffer";
import { connect, createServer, type ServerHttp2Stream } from "node:http2";
import { type Duplex, duplexPair } from "node:stream";
import { abortable, within } from "../../support/abort.ts";
import type { Connection } from "./connect.ts";
import { carry, type PodPort } from "./port-forward.ts";

export const UNAUTHENTICATED = 16;
/** Clients retry when a connection fails, but not after this status. */
const FAILED_PRECONDITION = 9;

/** A JVM that has only just started is slow to answer its first call. */
const REPLY_MS = 20_000;

interface GrpcCalls {
  method: string;
  token?: string;
  /** One request for each call. The default is one empty request. */
  messages?: readonly Uint8Array[];
  signal?: AbortSignal;
}

/**
 * The status with which a pod's gRPC server answers each call, or nothing where it does not answer.
 * It opens no port on this machine.
 */
export async function grpcStatuses(
  api: Connection,
  target: PodPort,
  { method, token, messages = [new Uint8Array()], signal }: GrpcCalls,
): Promise<(number | undefined)[]> {
  const [near, far] = duplexPair().map((end) => end.on("error", () => {}));
  try {
    await abortable(carry(api, target, far, () => {}), signal);
    const session = connect("http://localhost", { createConnection: () => near });
    const cut = new Promise<undefined>((resolve) => {
      const none = (): void => resolve(undefined);
      session.on("error", none).on("close", none);
      far.on("finish", none);
    });
    const call = (message: Uint8Array): Promise<number | undefined> =>
      new Promise((resolve) => {
        const none = (): void => resolve(undefined);
        const take = ({ "grpc-status": status }: Record<string, unknown>): void => {
          if (status !== undefined) resolve(Number(status));
        };
        cut.then(none);
        session.request({
          ":method": "POST",
          ":path": method,
          "content-type": "application/grpc",
          te: "trailers",
          ...token && { authorization: `Bearer ${token}` },
        }).on("response", take).on("trailers", take).on("error", none).on("close", none)
          .resume().end(framed(message));
      });
    return await abortable(Promise.all(messages.map(call)), within(REPLY_MS, signal))
      .catch(() => messages.map(() => void signal?.throwIfAborted()))
      .finally(() => session.destroy());
  } finally {
    far.destroy();
  }
}

function framed(message: Uint8Array): Buffer {
  const frame = Buffer.concat([new Uint8Array(5), message]);
  frame.writeUInt32BE(message.length, 1);
  return frame;
}

/** Fails every call on a client's connection with this message, so that the client gives up. */
export function refuseCalls(socket: Duplex, message: string): void {
  createServer().on("sessionError", () => {}).on("stream", (stream: ServerHttp2Stream) => {
    stream.on("error", () => {}).resume().respond({
      ":status": 200,
      "content-type": "application/grpc",
      "grpc-status": FAILED_PRECONDITION,
      "grpc-message": encodeURI(message).replaceAll("%20", " "),
    }, { endStream: true });
  }).emit("connection", socket);
}
