import type { Buffer } from "node:buffer";
import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { Duplex } from "node:stream";
import { listenError } from "../../support/listen.ts";
import { ApiError } from "../api.ts";
import { abortable } from "../../support/abort.ts";
import type { Connection } from "./connect.ts";
import type { PodPort } from "./port-forward.ts";

export interface Tunnel extends Disposable {
  readonly localPort: number;
}

interface TunnelOptions {
  /** The local port. The default is the pod's own port if that is free, and otherwise any port. */
  port?: number;
  signal?: AbortSignal;
  onWarning?: (text: string) => void;
  /** Returns true if it has dealt with a connection, which is then not carried. */
  divert?: (socket: Socket) => boolean;
  /** Gives each connection a reader of all that it sends. */
  listenIn?: () => (bytes: Buffer) => void;
}

/** A tunnel listens before this is loaded, which takes as long as all the requests before it. */
const carry: typeof import("./port-forward.ts").carry = async (...given) =>
  await (await import("./port-forward.ts")).carry(...given);

/** A refusal should end the command, and not each request of the browser. */
export async function checkForwarding(
  api: Connection,
  target: PodPort,
  signal?: AbortSignal,
): Promise<void> {
  const probe = new Duplex({ read(): void {}, write: (_bytes, _encoding, done) => done() });
  await abortable(carry(api, target, probe, () => {}), signal).finally(() => probe.destroy());
}

export async function openTunnel(
  api: Connection,
  target: PodPort,
  options: TunnelOptions,
): Promise<Tunnel> {
  await checkForwarding(api, target, options.signal);
  return await listenFor(api, target, options);
}

/**
 * Listens on loopback, and carries each connection to the pod with the credentials of the moment.
 * `cut` ends its connections, and goes on listening.
 */
export async function listenFor(
  api: Connection,
  target: PodPort,
  { port, onWarning = () => {}, divert, listenIn }: TunnelOptions,
): Promise<Tunnel & { cut(): void }> {
  const sockets = new Set<Socket>();
  const accept = (socket: Socket): void => {
    socket.on("error", () => {}).on("close", () => sockets.delete(socket));
    sockets.add(socket.setNoDelay());
    if (divert?.(socket)) return;
    carry(api, target, socket, onWarning, listenIn?.()).catch((error: Error) => {
      onWarning(error.message);
      socket.destroy();
    });
  };
  const onAny = (): Promise<Server[]> => listen(accept, 0).catch(() => listen(accept, 0));
  const servers =
    await (port === 0
      ? onAny()
      : listen(accept, port ?? target.port).catch((error) =>
        port ? Promise.reject(error) : onAny()
      ));
  const cut = (): void => sockets.forEach((socket) => socket.destroy());
  return {
    localPort: portOf(servers[0]),
    cut,
    [Symbol.dispose](): void {
      for (const server of servers) server.close();
      cut();
    },
  };
}

/** A connection to a pod's port that no other process of this machine can use. */
interface PodSocket extends Disposable {
  send(data: string | Uint8Array): void;
  /** The next bytes. Throws an `ApiError` once the connection has ended or been silent. */
  receive(): Promise<Uint8Array>;
}

export async function connectToPort(
  api: Connection,
  target: PodPort,
  stallMs: number,
  signal?: AbortSignal,
): Promise<PodSocket> {
  const received: Uint8Array[] = [];
  let failure: ApiError | undefined;
  let wake = (): void => {};
  const fail = (message: string): void => {
    failure ??= new ApiError(message);
    wake();
  };
  const local = new Duplex({
    read(): void {},
    write(bytes: Buffer, _encoding, done): void {
      if (bytes.length > 0) received.push(bytes);
      wake();
      done();
    },
    final: () => fail(`The connection to ${target.pod} was cut`),
  }).on("error", () => {});
  await abortable(carry(api, target, local, fail), signal).catch((error: unknown) => {
    local.destroy();
    throw error;
  });
  return {
    send: (data) => void local.push(data),
    async receive(): Promise<Uint8Array> {
      while (received.length === 0) {
        if (failure) throw failure;
        const timer = setTimeout(
          fail,
          stallMs,
          `${target.pod} sent nothing for ${stallMs / 1000} s`,
        );
        await abortable(new Promise<void>((resolve) => wake = resolve), signal)
          .finally(() => clearTimeout(timer));
      }
      return received.shift()!;
    },
    [Symbol.dispose]: () => void local.destroy(),
  };
}

/** Holds both addresses of `localhost`, or a process on the other one could get a client's secrets. */
async function listen(accept: (socket: Socket) => void, port: number): Promise<Server[]> {
  const servers: Server[] = [];
  for (const address of ["127.0.0.1", "::1"]) {
    try {
      const server = createServer(accept);
      await once(server.listen(port, address), "listening");
      servers.push(server);
      port = portOf(server);
    } catch (cause) {
      const { code } = cause as NodeJS.ErrnoException;
      const hasNoIpv6 = servers.length > 0 && code !== "EADDRINUSE";
      if (hasNoIpv6) break;
      servers[0]?.close();
      throw listenError(port, cause);
    }
  }
  return servers;
}

function portOf(server: Server): number {
  return (server.address() as AddressInfo).port;
}
