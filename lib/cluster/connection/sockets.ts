import http from "node:http";
import https from "node:https";
import { isIP } from "node:net";
import tls from "node:tls";
import type { Credential } from "./credentials.ts";
import { bareHost, type Endpoint } from "./endpoint.ts";
import type { Env } from "./entry.ts";
import { proxyFor } from "./proxy.ts";
import type { Incoming, Transport } from "./transport.ts";

/** What a request or a WebSocket needs in order to reach the server. */
export async function socketOptions(
  endpoint: Endpoint,
  { cert, key }: Credential,
  env: Env,
): Promise<https.RequestOptions & { agent: http.Agent }> {
  const { url, ca, insecure, serverName } = endpoint;
  return {
    agent: await agentFor(url, proxyFor(endpoint, env)),
    ca: ca ?? [...tls.getCACertificates("default"), ...tls.getCACertificates("system")],
    cert,
    key,
    rejectUnauthorized: !insecure,
    servername: serverName && !isIP(serverName) ? serverName : undefined,
    // Through a proxy's tunnel the socket no longer knows which host it leads to.
    checkServerIdentity: (_, peer) => tls.checkServerIdentity(serverName ?? bareHost(url), peer),
  };
}

export async function socketTransport(
  endpoint: Endpoint,
  credential: Credential,
  env: Env,
): Promise<Transport> {
  const options = await socketOptions(endpoint, credential, env);
  const { request } = endpoint.url.protocol === "https:" ? https : http;
  return {
    proxy: proxyFor(endpoint, env),
    send: (url, { body, ...call }) =>
      new Promise((resolve, reject) => {
        request(url, { ...options, ...call }, (response) => resolve(incoming(response)))
          .on("error", reject).end(body);
      }),
    retire(): void {
      options.agent.maxFreeSockets = 0;
      for (const socket of Object.values(options.agent.freeSockets).flat()) socket?.destroy();
    },
  };
}

function incoming(response: http.IncomingMessage): Incoming {
  return {
    status: response.statusCode!,
    header: (name) => response.headers[name]?.toString(),
    body: response,
  };
}

async function agentFor(server: URL, proxy: URL | undefined): Promise<http.Agent> {
  const pooled = { keepAlive: true };
  if (!proxy) return new (server.protocol === "https:" ? https : http).Agent(pooled);
  if (proxy.protocol.startsWith("http")) {
    const { HttpsProxyAgent } = await import("https-proxy-agent");
    return new HttpsProxyAgent(proxy, pooled);
  }
  const { SocksProxyAgent } = await import("socks-proxy-agent");
  // As with kubectl, the proxy resolves the server's name.
  return new SocksProxyAgent(proxy.href.replace(/^socks5:/, "socks5h:"), pooled);
}
