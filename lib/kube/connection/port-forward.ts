import type { KubeConfig } from "@kubernetes/client-node";
import { WebSocketHandler } from "@kubernetes/client-node/dist/web-socket-handler.js";
import type { Buffer } from "node:buffer";
import type { RequestOptions } from "node:https";
import type { Duplex } from "node:stream";
import { ApiError, corePath } from "../api.ts";
import type { Connection } from "./connect.ts";

export interface PodPort {
  namespace: string;
  pod: string;
  port: number;
}

const HANDSHAKE_TIMEOUT_MS = 35_000;
const DATA_CHANNEL = 0;

// Not the client's PortForward, which is this plus 2 MB of generated code that every start would read.
export async function carry(
  api: Connection,
  { namespace, pod, port }: PodPort,
  local: Duplex,
  warn: (text: string) => void,
  onSent?: (bytes: Buffer) => void,
): Promise<void> {
  const begun = new Set<number>();
  const receive = (channel: number, frame: Buffer): boolean => {
    // Each channel starts with the port's number, in two bytes.
    const bytes = begun.has(channel) ? frame : frame.subarray(2);
    begun.add(channel);
    if (channel === DATA_CHANNEL) local.write(bytes);
    else if (bytes.length > 0) warn(`port ${port} of ${pod} does not answer: ${bytes}`);
    return true;
  };
  const path = `${corePath(namespace, "pods", pod, "portforward")}?ports=${port}`;
  const remote = await new WebSocketHandler(configOf(api)).connect(path, null, receive)
    .catch((error) => Promise.reject(refusal(error, pod)));
  WebSocketHandler.handleStandardInput(remote, local, DATA_CHANNEL);
  if (onSent) local.on("data", onSent);
  remote.on("close", () => local.end());
  local.on("close", () => remote.terminate());
  if (local.destroyed) remote.terminate();
}

/** The two methods that the client's WebSocket code calls, answered from our own connection. */
function configOf(api: Connection): KubeConfig {
  return {
    getCurrentCluster: () => ({ server: api.server }),
    applyToHTTPSOptions: async (options: RequestOptions) => {
      Object.assign(options, await api.socketOptions(), { handshakeTimeout: HANDSHAKE_TIMEOUT_MS });
    },
  } as KubeConfig;
}

function refusal({ message }: { message: string }, pod: string): ApiError {
  const status = Number(/ (\d{3})$/.exec(message)?.[1]) || undefined;
  const reason = status === 403 ? "you may not get and create pods/portforward" : message;
  return new ApiError(`Cannot forward a port of ${pod}: ${reason}`, { status });
}
