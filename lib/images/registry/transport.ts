import http from "node:http";
import { ApiError } from "../../kube/api.ts";
import type { Env } from "../../kube/config/entry.ts";
import { Agent } from "../../kube/connection/agent.ts";
import { networkReason } from "../../kube/connection/failures.ts";
import { proxyFor } from "../../kube/connection/proxy.ts";
import { abortable } from "../../support/abort.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { MIB } from "../../support/read-file.ts";
import type { Access } from "./access.ts";

/** Bytes that can be read again, for another attempt. */
export interface Content {
  size: number;
  open(): Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
}

export function contentOf(bytes: Uint8Array): Content {
  return { size: bytes.length, open: () => [bytes] };
}

export interface Request {
  method: "GET" | "HEAD" | "POST" | "PUT" | "DELETE";
  url: URL;
  headers?: Record<string, string>;
  body?: Content;
  /** Goes to the origin of `url`, and to no other. */
  authorization?: string;
  /** The body holds a credential, so it follows no redirect. */
  confidential?: boolean;
}

export interface Reply {
  /** After any redirects. */
  url: URL;
  status: number;
  headers: http.IncomingHttpHeaders;
  /** The socket is free again once this has been read. */
  body: AsyncIterable<Uint8Array>;
}

const CONNECT_TIMEOUT_MS = 10_000;
const MAX_REDIRECTS = 10;
/** A registry may take minutes to move a large layer into its storage. */
const STORED_BYTES_PER_MS = 5_000;
/** No manifest, config or token is larger. */
const MAX_DOCUMENT = 16 * MIB;

/** The connections to a registry, to its token server and to its storage. Each call is one attempt. */
export class Transport implements Disposable {
  readonly #agents = new Map<string, Agent>();
  readonly #access: Access;
  readonly #env: Env;
  readonly #stallMs: number;
  readonly #signal?: AbortSignal;

  constructor(access: Access, env: Env, stallMs: number, signal?: AbortSignal) {
    this.#access = access;
    this.#env = env;
    this.#stallMs = stallMs;
    this.#signal = signal;
  }

  async send(request: Request): Promise<Reply> {
    let { url } = request;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const authorization = url.origin === request.url.origin ? request.authorization : undefined;
      const reply = await this.#exchange({ ...request, url, authorization });
      // Only these two let a request keep its method and its body.
      const follows = [307, 308, ...request.method.match(/GET|HEAD/) ? [301, 302, 303] : []];
      if (request.confidential || !follows.includes(reply.status)) return reply;
      await bytesOf(reply);
      url = locationOf(reply);
    }
    throw new SparkOnK8SError("api_error", `${request.url.origin} redirects without end`);
  }

  [Symbol.dispose](): void {
    for (const agent of this.#agents.values()) agent.destroy();
  }

  async #exchange({ method, url, headers, body, authorization }: Request): Promise<Reply> {
    this.#signal?.throwIfAborted();
    const { cert, key } = this.#access;
    const hasLength = method === "POST" || method === "PUT";
    const options = {
      method,
      agent: this.#agentFor(url),
      cert,
      key,
      headers: {
        "user-agent": "spark-on-k8s",
        "accept-encoding": "identity",
        ...hasLength && { "content-length": body?.size ?? 0 },
        ...authorization && { authorization },
        ...headers,
      },
    };
    const call = http.request(url, options);
    // Deno sends a request again when a reused socket closes, even one that was aborted.
    call.reusedSocket = false;
    const begun = new Promise<http.IncomingMessage>((resolve, reject) => {
      call.on("response", resolve).on("error", reject);
    });
    try {
      await this.#write(url, call, body, begun);
      const reply = await this.#await(url, begun, (body?.size ?? 0) / STORED_BYTES_PER_MS);
      const chunks = this.#chunks(url, reply, call);
      return { url, status: reply.statusCode ?? 0, headers: reply.headers, body: chunks };
    } catch (error) {
      call.destroy();
      throw error;
    }
  }

  async #write(
    url: URL,
    call: http.ClientRequest,
    body: Content | undefined,
    begun: Promise<unknown>,
  ): Promise<void> {
    // A refusal may come before the whole body has been sent.
    let isOver = false;
    begun.then(() => isOver = true, () => isOver = true);
    if (!body?.size) return void call.end();
    let left = body.size;
    for await (const chunk of body.open()) {
      if (isOver) return;
      left -= chunk.length;
      // Under Deno, a late `end` with no bytes blocks a TLS socket for the next request.
      if (left <= 0) call.end(chunk);
      else if (!call.write(chunk)) await this.#await(url, drained(call));
    }
  }

  async *#chunks(
    url: URL,
    reply: http.IncomingMessage,
    call: http.ClientRequest,
  ): AsyncIterable<Uint8Array> {
    const chunks = reply[Symbol.asyncIterator]();
    try {
      for (let next; !(next = await this.#await(url, chunks.next())).done;) yield next.value;
    } finally {
      if (!reply.readableEnded || !call.writableEnded) call.destroy();
    }
  }

  /** The time limit runs only while we wait for the server, so slow work here is never a stall. */
  async #await<T>(url: URL, step: Promise<T>, extraMs = 0): Promise<T> {
    const limitMs = this.#stallMs + extraMs;
    const silence = Promise.withResolvers<never>();
    const timer = setTimeout(() => {
      const message = `${url.origin} did not answer for ${Math.round(limitMs / 1000)} s`;
      silence.reject(new ApiError(message, { silent: true }));
    }, limitMs);
    try {
      return await abortable(Promise.race([step, silence.promise]), this.#signal);
    } catch (error) {
      this.#signal?.throwIfAborted();
      // Whatever broke this socket has probably broken the idle ones too.
      this.#agentFor(url).closeIdle();
      if (error instanceof SparkOnK8SError) throw error;
      throw new ApiError(`the connection to ${url.origin} failed: ${networkReason(error)}`);
    } finally {
      clearTimeout(timer);
    }
  }

  #agentFor({ origin }: URL): Agent {
    return this.#agents.getOrInsertComputed(origin, () => {
      const { ca, certificateFolder } = this.#access;
      const url = new URL(origin);
      const fixes = {
        untrusted: `save the authority's certificate as ${certificateFolder}/ca.crt`,
        misnamed: "check the registry's name",
      };
      const endpoint = { url, ca, insecure: false, proxy: proxyFor(url, this.#env), fixes };
      return new Agent(endpoint, CONNECT_TIMEOUT_MS);
    });
  }
}

/** Resolves once there is room to write, or no more reason to. */
function drained(call: http.ClientRequest): Promise<void> {
  const events = ["drain", "response", "error", "close"];
  return new Promise((resolve) => {
    const done = (): void => {
      for (const event of events) call.off(event, done);
      resolve();
    };
    for (const event of events) call.on(event, done);
  });
}

export function locationOf({ url, headers }: Reply): URL {
  return nextUrl(headers.location, url);
}

/** An address that a server gave. It may be relative, and may not lead from HTTPS to HTTP. */
export function nextUrl(address: string | undefined, from: URL): URL {
  const url = address ? URL.parse(address, from) : null;
  if (url?.protocol === "https:" || url?.protocol === from.protocol) return url;
  const where = url?.protocol === "http:" ? `${url.origin}, which is not encrypted` : "no address";
  throw new SparkOnK8SError("api_error", `${from.origin} points to ${where}`);
}

export async function bytesOf({ url, body }: Reply): Promise<Uint8Array<ArrayBuffer>> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const chunk of body) {
    if ((size += chunk.length) > MAX_DOCUMENT) {
      const message = `${url.origin} answered with more than ${MAX_DOCUMENT / MIB} MiB`;
      throw new SparkOnK8SError("api_error", message);
    }
    chunks.push(new Uint8Array(chunk));
  }
  return await new Blob(chunks).bytes();
}

export async function textOf(reply: Reply): Promise<string> {
  return new TextDecoder().decode(await bytesOf(reply));
}
