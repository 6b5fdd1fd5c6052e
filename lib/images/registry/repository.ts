import pLimit from "p-limit";
import { ApiError } from "../../kube/api.ts";
import type { Env } from "../../kube/config/entry.ts";
import type { CallOptions } from "../../kube/requests.ts";
import { retrying, type RetryOptions } from "../../kube/retry.ts";
import { type ImageName, parseImageName } from "../../pod/image-name.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { printable } from "../../support/text.ts";
import { accessTo } from "./access.ts";
import { Authorizer } from "./authorizer.ts";
import { type Blob, blobOf, damaged, verified } from "./digests.ts";
import { DIGEST, MANIFEST_TYPES } from "./format.ts";
import {
  bytesOf,
  type Content,
  contentOf,
  locationOf,
  type Reply,
  type Request,
  Transport,
} from "./transport.ts";

/** Longer than for the cluster's API, since giving up may lose minutes of work. */
const RETRY_SECONDS = 60;
const STALL_MS = 30_000;
/** Opening one costs as much as dozens of requests. */
const CONNECTIONS = 4;
const ACCEPT = { accept: MANIFEST_TYPES.join(", ") };

export interface RegistryOptions extends CallOptions, Pick<RetryOptions, "timings"> {
  /** Reads the variables that name Docker's config file and the proxies. */
  env: Env;
  onProgress?: (progress: { reason: "RegistryRetry"; message: string }) => void;
}

export interface StoredManifest {
  digest: string;
  mediaType: string;
  bytes: Uint8Array;
}

/** One repository of a registry. Each method tries again while a failure may pass. */
export class Repository implements Disposable {
  readonly image: ImageName;
  readonly #root: URL;
  readonly #transport: Transport;
  readonly #authorizer: Authorizer;
  readonly #options: RegistryOptions;
  readonly #inTurn = pLimit(CONNECTIONS);
  #reached = false;
  #pushing = false;

  constructor(reference: string, options: RegistryOptions) {
    const { env, signal, timings } = options;
    const image = parseImageName(reference);
    if (!image) {
      throw new SparkOnK8SError("invalid_job", `${printable(reference)} is not an image's name`);
    }
    const access = accessTo(image.registry, env);
    this.image = image;
    this.#root = new URL(`/v2/${image.repository}/`, access.url);
    this.#transport = new Transport(access, env, timings?.stallMs ?? STALL_MS, signal);
    this.#authorizer = new Authorizer(this.#transport, image, access.url, env, signal);
    this.#options = options;
  }

  /** Finds what a tag points at, if it can without a download, which Docker Hub would count. */
  resolve(version: string): Promise<Omit<StoredManifest, "bytes">> {
    return this.#attempt(`read ${this.#named(version)}`, async () => {
      const reply = await this.#send("HEAD", `manifests/${version}`, { headers: ACCEPT });
      await bytesOf(reply);
      const digest = String(reply.headers["docker-content-digest"]);
      const isUsable = reply.status === 200 && DIGEST.test(digest) &&
        MANIFEST_TYPES.includes(typeOf(reply)) && (digest === version || !DIGEST.test(version));
      // Only the answer to a GET says why not.
      return isUsable ? { digest, mediaType: typeOf(reply) } : await this.#manifest(version);
    });
  }

  /** Throws an `ApiError` with the status 404 if there is none. */
  manifest(version: string): Promise<StoredManifest> {
    return this.#attempt(`read ${this.#named(version)}`, () => this.#manifest(version));
  }

  putManifest(tag: string, { mediaType, bytes }: StoredManifest): Promise<void> {
    return this.#attempt(`push ${this.#named(tag)}`, async () => {
      const request = { headers: { "content-type": mediaType }, body: contentOf(bytes) };
      await this.#accepted(await this.#send("PUT", `manifests/${tag}`, request));
    });
  }

  /** Reads a small blob. */
  blob(blob: Blob): Promise<Uint8Array> {
    return this.#attempt(`read from ${this.image.name}`, async () => {
      const reply = await this.#send("GET", `blobs/${blob.digest}`);
      const bytes = await this.#accepted(reply);
      if (blobOf(bytes).digest !== blob.digest) throw damaged(reply.url.origin, blob.digest);
      return bytes;
    });
  }

  /** A blob to upload elsewhere. That upload does the retrying. */
  content(blob: Blob): Content {
    return { size: blob.size, open: () => this.#download(blob) };
  }

  has({ digest }: Blob): Promise<boolean> {
    return this.#attempt(`push to ${this.image.name}`, async () => {
      const reply = await this.#send("HEAD", `blobs/${digest}`);
      if (reply.status === 429 || reply.status >= 500) throw await this.#authorizer.refusal(reply);
      await bytesOf(reply);
      // After a refusal, which has no words here, the upload will get them.
      return reply.status === 200;
    });
  }

  /** Sends the blob in one request, as some registries lose chunks. `from` may already hold it. */
  upload({ digest }: Blob, body: Content, from?: ImageName): Promise<void> {
    return this.#attempt(`push to ${this.image.name}`, async () => {
      const mounting = from?.registry === this.image.registry && await this.#mount(digest, from);
      if (mounting === true) return;
      const url = mounting || await this.#startUpload();
      // The rest of the query may be signed, so it must stay as it was written.
      url.search += `${url.search && "&"}digest=${encodeURIComponent(digest)}`;
      const headers = { "content-type": "application/octet-stream" };
      await this.#accepted(await this.#send("PUT", url, { headers, body }));
    });
  }

  /** Starts an upload and cancels it. A token alone proves nothing: it may grant less than was asked. */
  async checkPush(): Promise<void> {
    const url = await this.#attempt(`push to ${this.image.name}`, () => this.#startUpload());
    // Not every registry can cancel an upload, and each lets an idle one expire.
    await this.#send("DELETE", url).then(bytesOf).catch(() =>
      this.#options.signal?.throwIfAborted()
    );
  }

  [Symbol.dispose](): void {
    this.#transport[Symbol.dispose]();
  }

  async #manifest(version: string): Promise<StoredManifest> {
    const reply = await this.#send("GET", `manifests/${version}`, { headers: ACCEPT });
    const bytes = await this.#accepted(reply);
    const { digest } = blobOf(bytes);
    const mediaType = typeOf(reply);
    const promised = DIGEST.test(version) ? version : reply.headers["docker-content-digest"];
    // The digest of Docker's first format leaves out its signature. That format is refused later.
    const isChecked = DIGEST.test(String(promised)) && !mediaType.endsWith("prettyjws");
    if (isChecked && promised !== digest) throw damaged(reply.url.origin, String(promised));
    return { digest, mediaType, bytes };
  }

  async *#download(blob: Blob): AsyncIterable<Uint8Array> {
    const reply = await this.#send("GET", `blobs/${blob.digest}`);
    if (reply.status === 200) return yield* verified(reply.body, blob, reply.url.origin);
    const { message, failure } = await this.#authorizer.refusal(reply);
    throw new ApiError(`a layer of ${this.image.name} cannot be read: ${message}`, failure);
  }

  async #startUpload(): Promise<URL> {
    const reply = await this.#send("POST", "blobs/uploads/");
    await this.#accepted(reply);
    return locationOf(reply);
  }

  /** True if the blob is now here. A registry that will not mount it may start an upload instead. */
  async #mount(digest: string, { repository: from }: ImageName): Promise<boolean | URL> {
    try {
      const path = `blobs/uploads/?${new URLSearchParams({ mount: digest, from })}`;
      const reply = await this.#send("POST", path, {}, `repository:${from}:pull`);
      await this.#accepted(reply);
      return reply.status === 201 || locationOf(reply);
    } catch (error) {
      if (error instanceof ApiError && !error.transient) return false;
      throw error;
    }
  }

  async #send(
    method: Request["method"],
    path: string | URL,
    rest: Pick<Request, "headers" | "body"> = {},
    ...otherScopes: string[]
  ): Promise<Reply> {
    // Someone who only finds images needs no right to push.
    this.#pushing ||= method !== "GET" && method !== "HEAD";
    const actions = this.#pushing ? "pull,push" : "pull";
    const scopes = [`repository:${this.image.repository}:${actions}`, ...otherScopes];
    const url = new URL(path, this.#root);
    const reply = await this.#authorizer.send({ method, url, ...rest }, scopes);
    this.#reached = true;
    return reply;
  }

  async #accepted(reply: Reply): Promise<Uint8Array> {
    if (reply.status >= 300) throw await this.#authorizer.refusal(reply);
    return await bytesOf(reply);
  }

  async #attempt<T>(action: string, call: () => Promise<T>): Promise<T> {
    const { signal, onProgress, api_timeout = Infinity, timings } = this.#options;
    const giveUpMs = Math.min(api_timeout, RETRY_SECONDS) * 1000;
    const onRetry: RetryOptions["onRetry"] = ({ error, attempt }) => {
      const { unsent, retryAfterMs = 0 } = error.failure;
      // Waiting does not mend a wrong name, nor a quota that lasts for hours.
      if ((unsent && !this.#reached) || retryAfterMs > giveUpMs) throw error;
      const message = `Trying again to ${action}: ${error.message}`;
      if (attempt === 1) onProgress?.({ reason: "RegistryRetry", message });
    };
    try {
      return await retrying(() => this.#inTurn(call), {
        signal,
        onRetry,
        timings: { giveUpMs, ...timings },
      });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      throw new ApiError(`Cannot ${action}: ${error.message}`, error.failure);
    }
  }

  #named(version: string): string {
    return `${this.image.name}${DIGEST.test(version) ? "@" : ":"}${version}`;
  }
}

function typeOf({ headers }: Reply): string {
  return headers["content-type"]?.split(";")[0].trim() ?? "";
}
