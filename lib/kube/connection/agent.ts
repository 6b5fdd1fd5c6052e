import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { SparkOnK8SError } from "../../support/errors.ts";
import { abortable } from "../../support/abort.ts";
import { ApiError } from "../api.ts";
import { bareHost, type Endpoint, portOf, routeOf } from "./endpoint.ts";
import { networkReason } from "./failures.ts";
import { connectThrough } from "./proxy.ts";
import { checkTlsSettings, startTls } from "./tls.ts";

type Options = http.ClientRequestArgs & { cert?: string; key?: string };

/** The pool of sockets to one server. A request gets a socket only once the server is verified. */
export class Agent extends http.Agent {
  readonly #endpoint: Endpoint;
  readonly #connectTimeoutMs: number;
  readonly #connecting = new Set<AbortController>();

  constructor(endpoint: Endpoint, connectTimeoutMs: number) {
    super({ keepAlive: true });
    const { protocol } = endpoint.url;
    Object.assign(this, { protocol, defaultPort: protocol === "https:" ? 443 : 80 });
    this.#endpoint = endpoint;
    this.#connectTimeoutMs = connectTimeoutMs;
  }

  /** Sockets are reused only under the same client certificate. */
  override getName(options?: Options): string {
    return options?.cert ?? "no certificate";
  }

  override createConnection(
    options: Options,
    done?: (error: Error | null, socket: net.Socket) => void,
  ): undefined {
    this.#open(options).then((socket) => done!(null, socket), (error) => done!(error, undefined!));
  }

  closeIdle(): void {
    for (const socket of Object.values(this.freeSockets).flat()) socket?.destroy();
  }

  override destroy(): void {
    super.destroy();
    for (const attempt of this.#connecting) attempt.abort();
  }

  async #open({ cert, key }: Options): Promise<net.Socket> {
    const { url, proxy, ca, insecure, serverName, fixes } = this.#endpoint;
    const settings = { name: serverName ?? bareHost(url), ca, insecure, cert, key, fixes };
    checkTlsSettings(settings);
    const tcp = net.connect({ host: bareHost(proxy ?? url), port: portOf(proxy ?? url) });
    const handshake = async (): Promise<net.Socket> => {
      await once(tcp.setNoDelay().setKeepAlive(true, 30_000), "connect");
      const socket = proxy ? await connectThrough(tcp, proxy, url) : tcp;
      return url.protocol === "https:" ? await startTls(socket, settings) : socket;
    };
    const attempt = new AbortController();
    const late = `no connection was made in ${this.#connectTimeoutMs / 1000} s`;
    const timer = setTimeout(() => attempt.abort(new Error(late)), this.#connectTimeoutMs);
    this.#connecting.add(attempt);
    try {
      return await abortable(handshake(), attempt.signal);
    } catch (error) {
      tcp.destroy();
      if (error instanceof Deno.errors.NotCapable) {
        throw new SparkOnK8SError("operation_error", error.message);
      }
      const message = `cannot reach ${routeOf(this.#endpoint)}: ${networkReason(error)}`;
      throw new ApiError(message, { unsent: true });
    } finally {
      clearTimeout(timer);
      this.#connecting.delete(attempt);
    }
  }
}
