import type { Duplex } from "node:stream";
import type { Connection } from "../kube/connection/connection.ts";
import { whileRunning } from "../runs/inspect/ui.ts";
import { Sessions } from "./sessions.ts";
import { Start } from "./start.ts";
import type { ServerRequest, ServerTunnel, TunnelOptions } from "./types.ts";

/** Listens on the local port first, so that no server is left behind if the port is taken. */
export async function openServer(
  api: Connection,
  served: ServerRequest,
  options: TunnelOptions,
  onWarning: (text: string) => void,
): Promise<ServerTunnel> {
  const start = await Start.of(api, served, options);
  const { listenFor } = await import("../kube/connection/tunnel.ts");
  // Clients get through only while this server runs. Another pod of its name may check no token.
  let turnAway: ((socket: Duplex) => void) | undefined = (socket) => socket.destroy();
  const sessions = new Sessions();
  const tunnel = await listenFor(api, start.target, {
    port: options.port,
    onWarning,
    divert: (socket) => (turnAway?.(socket), turnAway !== undefined),
    listenIn: sessions.listenIn,
  });
  try {
    const { server, pod, token } = await start.serving();
    turnAway = undefined;
    const { closed, stop } = whileRunning(api, pod, options, onWarning, () => {
      const message = `Server ${server.run.app_id} has ended, or its cluster cannot be reached`;
      turnAway = (socket) =>
        import("../kube/connection/grpc.ts").then((it) => it.refuseCalls(socket, message));
    });
    closed.then(tunnel.cut, () => {});
    // PySpark sends a token without TLS only to this name.
    const url = `sc://localhost:${tunnel.localPort}/;token=${token}`;
    const opened: ServerTunnel = {
      server,
      url,
      get env(): Record<string, string> {
        // gRPC would send even this address to `https_proxy`. It prefers its own list to `no_proxy`.
        const direct = served.env("no_grpc_proxy") ?? served.env("no_proxy");
        return { SPARK_REMOTE: url, no_grpc_proxy: direct ? `${direct},localhost` : "localhost" };
      },
      closed,
      // The port is held until now, since whoever took it next would be sent the token.
      [Symbol.dispose](): void {
        stop();
        tunnel[Symbol.dispose]();
      },
      async [Symbol.asyncDispose](): Promise<void> {
        const isRunning = turnAway === undefined;
        opened[Symbol.dispose]();
        if (isRunning && !await sessions.interrupt(api, start.target, token)) {
          onWarning(`Server ${server.run.app_id} did not answer, so a query may still run on it`);
        }
      },
    };
    // Logging the tunnel must not show the token.
    const hidden = { enumerable: false };
    return Object.defineProperties(opened, { url: hidden, env: hidden });
  } catch (error) {
    tunnel[Symbol.dispose]();
    throw error;
  }
}
