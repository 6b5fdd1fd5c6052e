import type { Prices, RunList, SparkOnK8S } from "../api/mod.ts";
import { anySignal } from "../support/abort.ts";
import { Changes } from "../support/changes.ts";
import { listenError } from "../support/listen.ts";
import { newToken } from "./guard.ts";
import type { Session } from "./live/session.ts";
import { routes } from "./routes.ts";
import type { Site } from "./views/site.ts";

export interface ServerOptions extends Pick<Site, "withAdvice" | "commandLine"> {
  all_namespaces?: boolean;
  prices?: Prices;
  port?: number;
  /** Stops the server. */
  signal: AbortSignal;
}

/** Resolves once the runs have been listed, so that a wrong cluster or namespace gives no URL. */
export async function startServer(
  client: SparkOnK8S,
  { all_namespaces, prices = {}, port = 0, withAdvice, commandLine, ...options }: ServerOptions,
): Promise<{ url: string; closed: Promise<void> }> {
  const stop = new AbortController();
  const signal = anySignal(stop.signal, options.signal);
  const lists = client.watchRuns({ all_namespaces, signal })[Symbol.asyncIterator]();
  const list: RunList = (await lists.next()).value;
  const namespace = all_namespaces ? null : client.namespace;
  const site = {
    base: `/${newToken()}`,
    namespace,
    context: list.context,
    withAdvice,
    commandLine,
  };
  const session: Session = { client, site, prices, list, changes: new Changes(), signal };

  const url = new URL(`http://127.0.0.1${site.base}/`);
  const app = routes(session, () => url);
  let server: Deno.HttpServer<Deno.NetAddr>;
  try {
    server = Deno.serve({ hostname: url.hostname, port, signal, onListen(): void {} }, app.fetch);
  } catch (cause) {
    stop.abort();
    throw listenError(port, cause);
  }
  url.port = String(server.addr.port);

  async function follow(): Promise<void> {
    try {
      for await (session.list of { [Symbol.asyncIterator]: () => lists }) session.changes.notify();
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      stop.abort();
      await server.finished;
    }
  }
  return { url: url.href, closed: follow() };
}
