import { chooseCluster, type ClusterChoice } from "../config/choose.ts";
import type { Env, Warn } from "../config/entry.ts";
import { Agent } from "./agent.ts";
import { Connection } from "./connection.ts";
import { readEndpoint } from "./endpoint.ts";
import { proxyFor } from "./proxy.ts";
import { credentialsOf, impersonation } from "./user.ts";

export type { ClusterChoice, Connection };

export interface ConnectOptions {
  /** The process's own variables unless given. */
  env?: Env;
  /** Takes warnings: the server's, a slow answer, unused settings, a plugin's standard error. */
  onWarning?: Warn;
  warnAfterMs?: number;
  connectTimeoutMs?: number;
  requestTimeoutMs?: number;
  pluginTimeoutMs?: number;
  serviceAccountDir?: string;
}

/** Reads the kubeconfig. The first request logs in and opens the first socket. */
export function connect(choice: ClusterChoice, options: ConnectOptions = {}): Connection {
  const {
    env = Deno.env.get,
    onWarning: warn = () => {},
    warnAfterMs = 5_000,
    connectTimeoutMs = 10_000,
    // Just over the 34 s after which the server gives up on a write and says why.
    requestTimeoutMs: timeoutMs = 35_000,
    serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount",
  } = options;
  const access = chooseCluster(choice, { env, warn, serviceAccountDir });
  const endpoint = readEndpoint(access.cluster);
  endpoint.proxy ??= proxyFor(endpoint.url, env);
  const lifetime = new AbortController();
  const plugin = { env, warn, signal: lifetime.signal, timeoutMs: options.pluginTimeoutMs };
  return new Connection({
    context: access.context,
    contextNamespace: access.namespace,
    endpoint,
    agent: new Agent(endpoint, connectTimeoutMs),
    credentials: credentialsOf(access, endpoint, plugin),
    headers: {
      accept: "application/json, */*",
      "accept-encoding": access.cluster.settings["disable-compression"] ? "identity" : "gzip",
      "user-agent": "spark-on-k8s",
      ...impersonation(access.user),
    },
    timeoutMs,
    warnAfterMs,
    warn,
    lifetime,
  });
}
