import { once } from "node:events";
import {
  createServer,
  type IncomingMessage,
  request as send,
  type ServerResponse,
} from "node:http";
import type { AddressInfo } from "node:net";
import { type Duplex, duplexPair, pipeline } from "node:stream";
import { listenError } from "../../support/listen.ts";
import type { Connection } from "./connect.ts";
import { carry, type PodPort } from "./port-forward.ts";
import { checkForwarding, type Tunnel } from "./tunnel.ts";

const TRY_AGAIN = { "cache-control": "no-store", refresh: "2" };

/**
 * A pod's web server on loopback, for one browser. Opening `path` sets a cookie, without which
 * nothing is forwarded. Browsers send cookies to every port of a host, so none passes either way.
 * While the port does not answer, the browser is shown the text `waiting`. It tries again until the
 * server redirects `/` to its first page, as any other answer there is taken for a placeholder.
 */
export async function openGuardedTunnel(
  api: Connection,
  target: PodPort,
  { port = 0, signal, onWarning, waiting }: {
    port?: number;
    signal?: AbortSignal;
    onWarning(text: string): void;
    waiting: string;
  },
): Promise<Tunnel & { path: string }> {
  await checkForwarding(api, target, signal);
  const forward = (local: Duplex): void =>
    void carry(api, target, local, () => {}).catch((error: Error) => {
      onWarning(error.message);
      local.destroy(error);
    });
  const key = crypto.randomUUID();
  const path = `/?key=${key}`;
  const server = createServer((request, response) => {
    const { headers, socket, url } = request;
    const cookie = `tunnel-${socket.localPort}=${key}`;
    const isOurs = headers.host === `127.0.0.1:${socket.localPort}`;
    if (isOurs && url === path) {
      const setCookie = `${cookie}; Path=/; HttpOnly; SameSite=Strict; Max-Age=86400`;
      response.writeHead(303, { location: "/", "set-cookie": setCookie }).end();
    } else if (isOurs && headers.cookie?.split("; ").includes(cookie) && isPlain(request)) {
      relay(request, response, forward, waiting);
    } else response.writeHead(403, { "content-type": "text/plain" }).end("Forbidden\n");
  });
  await once(server.listen(port, "127.0.0.1"), "listening")
    .catch((cause: unknown) => Promise.reject(listenError(port, cause)));
  return {
    localPort: (server.address() as AddressInfo).port,
    path,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}

/**
 * Not from a page on another port, unless it only leads here, and not for a service worker, which
 * would outlast the tunnel and see whatever has its port next.
 */
function isPlain({ headers, method }: IncomingMessage): boolean {
  const isOwn = /^(?:same-origin|none)$/.test(String(headers["sec-fetch-site"] ?? "none"));
  const isVisit = method === "GET" && headers["sec-fetch-dest"] === "document";
  return (isOwn || isVisit) && !headers["service-worker"];
}

function relay(
  request: IncomingMessage,
  response: ServerResponse,
  forward: (local: Duplex) => void,
  waiting: string,
): void {
  const [near, far] = duplexPair();
  const fail = (): void => {
    if (!response.headersSent) {
      response.writeHead(503, { ...TRY_AGAIN, "content-type": "text/plain" }).end(`${waiting}\n`);
    } else if (!response.writableEnded) response.destroy();
  };
  forward(far.on("error", fail));
  response.on("close", () => [near, far].forEach((side) => side.destroy()));
  const { cookie: _, ...headers } = request.headers;
  const { method, url: path } = request;
  const outgoing = send({ method, path, headers, createConnection: () => near }, (reply) => {
    const { "set-cookie": _, ...kept } = reply.headers;
    if (path === "/") Object.assign(kept, TRY_AGAIN);
    pipeline(reply, response.writeHead(reply.statusCode!, kept), () => {});
  });
  request.pipe(outgoing.on("error", fail));
}
