import type { Entry } from "../config/entry.ts";
import type { ClusterSettings } from "../config/schema.ts";
import type { CertificateFixes } from "./tls.ts";

/** Where a server is, and how to know that it is the right one. */
export interface Endpoint {
  url: URL;
  ca?: string;
  insecure: boolean;
  serverName?: string;
  proxy?: URL;
  fixes?: CertificateFixes;
}

export function readEndpoint(cluster: Entry<ClusterSettings>): Endpoint {
  const { server, "tls-server-name": serverName, "proxy-url": proxy } = cluster.settings;
  const url = URL.parse(server.includes("://") ? server : `https://${server}`);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    throw cluster.error(["server"], "expected a URL such as https://host:6443");
  }
  const ca = cluster.pem("certificate-authority");
  const insecure = cluster.settings["insecure-skip-tls-verify"] ?? false;
  if (ca && insecure) {
    const message = "cannot be combined with a certificate authority; keep one";
    throw cluster.error(["insecure-skip-tls-verify"], message);
  }
  const proxyUrl = proxy ? parseProxy(proxy) : undefined;
  if (proxy && !proxyUrl) throw cluster.error(["proxy-url"], NOT_A_PROXY);
  return { url, ca, insecure, serverName: serverName || undefined, proxy: proxyUrl };
}

export const NOT_A_PROXY = "expected an http://, https:// or socks5:// URL";

export function parseProxy(text: string): URL | undefined {
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  return url && /^(https?|socks5h?):$/.test(url.protocol) ? url : undefined;
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127\.[\d.]+|\[::1\])$/.test(hostname);
}

export function serverOf({ url }: Endpoint): string {
  return url.href.replace(/\/+$/, "");
}

/** The server and any proxy, for messages. */
export function routeOf(endpoint: Endpoint): string {
  return serverOf(endpoint) + (endpoint.proxy ? ` through the proxy ${endpoint.proxy.host}` : "");
}

export function portOf({ port, protocol }: URL): number {
  return Number(port) || ({ "http:": 80, "https:": 443 }[protocol] ?? 1080);
}

/** The host as sockets want it: an IPv6 address has no brackets. */
export function bareHost({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, "");
}
