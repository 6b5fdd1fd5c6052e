import http from "node:http";
import type { RequestOptions } from "node:https";
import { parseJson } from "../../support/data.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { abortable } from "../../support/abort.ts";
import { type Api, ApiError, type ApiRequest, hasStatus } from "../api.ts";
import type { Warn } from "../config/entry.ts";
import type { Agent } from "./agent.ts";
import type { Credential, Credentials } from "./credentials.ts";
import { type Endpoint, routeOf, serverOf } from "./endpoint.ts";
import { networkReason, statusError, warningsIn } from "./failures.ts";
import type { HeaderMap } from "./user.ts";

interface ConnectionParts {
  context: string;
  contextNamespace?: string;
  endpoint: Endpoint;
  agent: Agent;
  credentials: Credentials;
  /** Sent with every request. */
  headers: HeaderMap;
  timeoutMs: number;
  warnAfterMs: number;
  warn: Warn;
  /** Aborted when the connection is disposed of. */
  lifetime: AbortController;
}

type Reader<T> = (reply: http.IncomingMessage) => T | Promise<T>;

export class Connection implements Api {
  readonly context: string;
  readonly contextNamespace?: string;
  readonly server: string;
  readonly #parts: ConnectionParts;
  readonly #route: string;
  readonly #warned = new Set<string>();

  constructor(parts: ConnectionParts) {
    this.#parts = parts;
    this.context = parts.context;
    this.contextNamespace = parts.contextNamespace;
    this.server = serverOf(parts.endpoint);
    this.#route = routeOf(parts.endpoint);
  }

  /**
   * Gets credentials now, as the first request otherwise would. Callers share one login, and a
   * signal ends only its own caller's wait.
   */
  async login(signal?: AbortSignal): Promise<void> {
    await abortable(this.#parts.credentials.get(), signal);
  }

  async request<Reply>(request: ApiRequest): Promise<Reply> {
    const reply = parseJson(await this.#call(request, textOf));
    if (reply !== undefined) return reply as Reply;
    throw new ApiError(`${this.server} did not answer with JSON; is it a Kubernetes API server?`);
  }

  stream(request: ApiRequest): Promise<AsyncIterable<Uint8Array>> {
    const headers = { "accept-encoding": "identity", ...request.headers };
    return this.#call({ ...request, headers }, (reply) => this.#chunks(reply, request));
  }

  /** Current credentials and the route to the server, for a WebSocket. */
  async socketOptions(): Promise<RequestOptions> {
    return this.#options(await this.#parts.credentials.get());
  }

  [Symbol.dispose](): void {
    this.#parts.lifetime.abort();
    this.#parts.agent.destroy();
  }

  async #call<T>(request: ApiRequest, read: Reader<T>): Promise<T> {
    const { credentials } = this.#parts;
    try {
      const credential = await abortable(credentials.get(), request.signal);
      return await this.#send(request, credential, read).catch(async (error) => {
        if (!hasStatus(error, 401)) throw error;
        const fresh = await abortable(credentials.replace(credential), request.signal);
        if (!fresh) throw error;
        return await this.#send(request, fresh, read);
      });
    } catch (error) {
      throw this.#explain(error, request);
    }
  }

  async #send<T>(request: ApiRequest, credential: Credential, read: Reader<T>): Promise<T> {
    const { method = "GET", path, query = {}, signal } = request;
    const { timeoutMs, warnAfterMs, lifetime } = this.#parts;
    signal?.throwIfAborted();
    lifetime.signal.throwIfAborted();
    const pairs = Object.entries(query).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(pairs.map(([key, value]) => [key, String(value)]));
    const url = `${this.server}${path}${pairs.length > 0 ? `?${search}` : ""}`;
    const body = request.body === undefined
      ? undefined
      : new TextEncoder().encode(JSON.stringify(request.body));
    const content = body && { "content-type": "application/json", "content-length": body.length };
    const options = this.#options(credential, { ...content, ...request.headers });
    let reply: http.IncomingMessage | undefined;
    const call = http.request(url, { ...options, method });
    // Not the option `signal`: its error is uncaught when a whole reply has come but is not yet read.
    const abort = (): void => void (reply ?? call).destroy();
    signal?.addEventListener("abort", abort);
    call.on("close", () => signal?.removeEventListener("abort", abort));
    // Deno sends a request again when a reused socket closes, even one that was aborted.
    call.reusedSocket = false;
    const begun = new Promise<http.IncomingMessage>((resolve, reject) => {
      call.on("response", resolve).on("error", reject).end(body);
    });

    const slow = `${this.#route} has not answered for ${warnAfterMs / 1000} s; still waiting`;
    const warning = setTimeout(() => this.#warnOnce(slow), warnAfterMs);
    const limit = setTimeout(() => this.#timeOut(reply ?? call, timeoutMs), timeoutMs);
    try {
      reply = await abortable(begun, signal);
      for (const text of warningsIn(reply.headers.warning)) this.#warnOnce(text);
      if (reply.statusCode! < 300) return await read(reply);
      throw statusError(reply, await textOf(reply), this.#route, this.context);
    } finally {
      clearTimeout(warning);
      clearTimeout(limit);
    }
  }

  /** The timer runs only while we wait for the server, so a slow reader is never a stall. */
  async *#chunks(reply: http.IncomingMessage, request: ApiRequest): AsyncIterable<Uint8Array> {
    const stallMs = request.stallMs ?? this.#parts.timeoutMs;
    const stalled = (): void => this.#timeOut(reply, stallMs);
    let timer = setTimeout(stalled, stallMs);
    try {
      for await (const chunk of reply) {
        clearTimeout(timer);
        yield chunk;
        timer = setTimeout(stalled, stallMs);
      }
    } catch (error) {
      throw this.#explain(error, request);
    } finally {
      clearTimeout(timer);
    }
  }

  #options({ authorization, cert, key }: Credential, extra: object = {}): RequestOptions {
    const { agent, headers } = this.#parts;
    const login = authorization && { authorization };
    return { agent, cert, key, headers: { ...headers, ...login, ...extra } };
  }

  #timeOut(call: { destroy(error: Error): void }, ms: number): void {
    call.destroy(
      new ApiError(`${this.#route} did not answer for ${ms / 1000} s`, { silent: true }),
    );
    this.#parts.agent.closeIdle();
  }

  #warnOnce(text: string): void {
    if (!this.#warned.has(text)) this.#parts.warn(text);
    this.#warned.add(text);
  }

  #explain(error: unknown, { signal }: ApiRequest): unknown {
    if (signal?.aborted) return signal.reason;
    if (this.#parts.lifetime.signal.aborted) {
      return new SparkOnK8SError("interrupted", "the connection was closed");
    }
    if (error instanceof SparkOnK8SError) return error;
    // Whatever broke this socket has probably broken the idle ones too.
    this.#parts.agent.closeIdle();
    return new ApiError(`the connection to ${this.#route} failed: ${networkReason(error)}`);
  }
}

async function textOf(reply: http.IncomingMessage): Promise<string> {
  let body: AsyncIterable<Uint8Array<ArrayBuffer>> = reply;
  if (reply.headers["content-encoding"] === "gzip") {
    body = ReadableStream.from(body).pipeThrough(new DecompressionStream("gzip"));
  }
  const decoder = new TextDecoder();
  let text = "";
  for await (const chunk of body) text += decoder.decode(chunk, { stream: true });
  return text + decoder.decode();
}
