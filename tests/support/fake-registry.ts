// A registry on this machine. It is as strict as the strictest real one, and on request departs
// from the standard as real ones do.
import { createHash } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type { ServerOptions } from "node:https";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import type { Json } from "./cluster.ts";
import { type Handler, serve } from "./loopback.ts";

export interface Habits {
  /** `token` and `basic` admit only `USER`. With `anonymous`, anyone gets a token to read. */
  auth?: "token" | "basic" | "anonymous";
  /** Blobs are read from, and written to, another host, which refuses any login. */
  storageElsewhere?: boolean;
  mounts?: "started as uploads" | "denied";
  immutableTags?: boolean;
  /** A push makes no repository. */
  mustExist?: boolean;
  /** A repository that does not exist is denied to all who do not ask to push. */
  hidesNew?: boolean;
  noDigestHeader?: boolean;
  readOnly?: boolean;
  /** For how many requests a token is good. */
  tokenUses?: number;
  tls?: ServerOptions;
}

export interface Call {
  /** Such as `PUT manifest`, `POST upload`, `GET storage` or `GET token`. */
  name: string;
  url: URL;
  headers: IncomingMessage["headers"];
  body: Uint8Array;
}

export interface Answer {
  status: number;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** After half of the body, the connection is cut or falls silent. */
  ends?: "cut" | "stalled";
}

export type Fault = (call: Call, proceed: () => Answer) => Answer | "drop" | "hold";

export const USER = { name: "ci", password: "pa:ss-w0rd-é", identityToken: "refresh-0123456789" };
export const BASIC = new TextEncoder().encode(`${USER.name}:${USER.password}`).toBase64();

const TYPES = {
  docker: {
    index: "application/vnd.docker.distribution.manifest.list.v2+json",
    manifest: "application/vnd.docker.distribution.manifest.v2+json",
    config: "application/vnd.docker.container.image.v1+json",
    layer: "application/vnd.docker.image.rootfs.diff.tar.gzip",
  },
  oci: {
    index: "application/vnd.oci.image.index.v1+json",
    manifest: "application/vnd.oci.image.manifest.v1+json",
    config: "application/vnd.oci.image.config.v1+json",
    layer: "application/vnd.oci.image.layer.v1.tar+gzip",
  },
};
/** Written as no URL library would write it, since a signature covers the exact text. */
const UPLOAD_STATE = "_state=a%2fb~c%20d";
const SIGNATURE = "5ec2e7".repeat(8);

export const digestOf = (bytes: Uint8Array) =>
  `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
const encode = (data: unknown) => new TextEncoder().encode(JSON.stringify(data));
const decode = (bytes: Uint8Array): Json => JSON.parse(new TextDecoder().decode(bytes));

export function denial(status: number, code: string, message: string): Answer {
  return { status, body: JSON.stringify({ errors: [{ code, message }] }) };
}

class Shelf {
  readonly blobs = new Map<string, Uint8Array>();
  readonly manifests = new Map<string, { type: string; bytes: Uint8Array }>();
  readonly tags = new Map<string, string>();

  add(mediaType: string, bytes: Uint8Array) {
    const digest = digestOf(bytes);
    if (/manifest|index/.test(mediaType)) this.manifests.set(digest, { type: mediaType, bytes });
    else this.blobs.set(digest, bytes);
    return { mediaType, digest, size: bytes.length };
  }
}

export class FakeRegistry implements AsyncDisposable {
  readonly calls: Call[] = [];
  readonly repositories = new Map<string, Shelf>();
  readonly tokens = new Map<string, { rights: string[]; uses: number }>();
  /** The uploads that have begun and not ended, with their repository. */
  readonly uploads = new Map<string, string>();
  fault: Fault = (_, proceed) => proceed();
  host = "";
  #origins = { registry: "", storage: "", tokens: "" };
  readonly #servers = new AsyncDisposableStack();

  private constructor(readonly habits: Habits) {}

  static async start(habits: Habits = {}) {
    const fake = new FakeRegistry(habits);
    for (const role of ["registry", "storage", "tokens"] as const) {
      const server = fake.#servers.use(await serve(fake.#handler(role), habits.tls));
      fake.#origins[role] = server.url;
    }
    fake.host = new URL(fake.#origins.registry).host;
    return fake;
  }

  /** Adds an image, in an index if it is for a list of architectures. Returns its reference. */
  addBase(
    { name = "spark", format = "docker", architecture = "amd64", content = "spark" }: {
      name?: string;
      format?: keyof typeof TYPES;
      architecture?: string | string[];
      content?: string;
    } = {},
  ) {
    const [shelf, types] = [this.shelf(name), TYPES[format]];
    const image = (os: string, architecture: string) => {
      const tar = encode([content, architecture]);
      const config = shelf.add(
        types.config,
        encode({
          os,
          architecture,
          config: { User: "185", Env: ["PATH=/bin", "JAVA_HOME=/jdk"], Entrypoint: ["/start"] },
          rootfs: { type: "layers", diff_ids: [digestOf(tar)] },
          history: [{ created_by: "ADD" }, { created_by: "ENV", empty_layer: true }],
        }),
      );
      const layers = [shelf.add(types.layer, gzipSync(tar))];
      const manifest = encode({ schemaVersion: 2, config, layers });
      return { ...shelf.add(types.manifest, manifest), platform: { os, architecture } };
    };
    const index = (all: string[]) => {
      const manifests = [image("unknown", "unknown"), ...all.map((it) => image("linux", it))];
      return shelf.add(types.index, encode({ schemaVersion: 2, manifests }));
    };
    const top = Array.isArray(architecture) ? index(architecture) : image("linux", architecture);
    shelf.tags.set("4", top.digest);
    return `${this.host}/${name}:4`;
  }

  shelf(name: string) {
    return this.repositories.getOrInsertComputed(name, () => new Shelf());
  }

  /** What a node would pull. It throws unless all of it is there. */
  pull(reference: string) {
    const [, name, version] = /^[^/]+\/([^:@]+)[:@](.*)/.exec(reference)!;
    const { manifests, tags, blobs } = this.shelf(name);
    const manifest = decode(manifests.get(tags.get(version) ?? version)!.bytes);
    const [config, ...layers] = [manifest.config, ...manifest.layers]
      .map(({ digest }) => blobs.get(digest)!.slice());
    return { manifest, config: decode(config), layers };
  }

  /** The usual clean-up policy. */
  deleteUntagged(name: string) {
    const { manifests, tags } = this.shelf(name);
    const tagged = new Set(tags.values());
    for (const digest of manifests.keys()) if (!tagged.has(digest)) manifests.delete(digest);
  }

  named(name: string) {
    return this.calls.filter((call) => call.name === name);
  }

  [Symbol.asyncDispose]() {
    return this.#servers.disposeAsync();
  }

  #handler(role: "registry" | "storage" | "tokens"): Handler {
    return async ({ request, path }, response) => {
      const body = await buffer(request).catch(() => undefined);
      if (!body) return;
      const url = new URL(request.url!, this.#origins[role]);
      const kind = /\/(upload)s\/|\/(manifest)s\/|\/(blob)s\/(?!uploads)/.exec(path)?.findLast(
        Boolean,
      );
      const subject = role === "tokens" ? "token" : kind ?? "storage";
      const call = { name: `${request.method} ${subject}`, url, headers: request.headers, body };
      this.calls.push(call);
      const answer = this.fault(call, () => {
        if (role === "tokens") return this.#token(call);
        return role === "storage" ? this.#storage(call) : this.#registry(call);
      });
      if (answer === "drop") return request.socket.destroy();
      if (answer === "hold") return;
      const { status, headers, body: content = "", ends } = answer;
      const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
      response.writeHead(status, { "content-length": bytes.length, ...headers });
      if (!ends) return response.end(bytes);
      response.write(bytes.subarray(0, bytes.length / 2), () => {
        if (ends === "cut") request.socket.destroy();
      });
    };
  }

  #token({ name, url, headers, body }: Call): Answer {
    const isRefresh = name === "POST token";
    const fields = isRefresh
      ? new URLSearchParams(new TextDecoder().decode(body))
      : url.searchParams;
    const isUser = isRefresh
      ? fields.get("refresh_token") === USER.identityToken && fields.has("client_id") &&
        fields.get("grant_type") === "refresh_token"
      : headers.authorization === `Basic ${BASIC}`;
    if (fields.get("service") !== "fake, strict") return { status: 400 };
    if (!isUser && (isRefresh || headers.authorization)) {
      // It quotes what it was sent, as a careless server does.
      const details = `incorrect username or password: ${headers.authorization}`;
      return { status: 401, body: JSON.stringify({ details }) };
    }
    const scopes = isRefresh ? fields.get("scope")!.split(" ") : fields.getAll("scope");
    const rights = scopes.flatMap((scope) => {
      const [, repository, actions] = scope.split(":");
      const granted = actions.split(",").filter((action) =>
        action === "push" ? isUser : isUser || this.habits.auth === "anonymous"
      );
      const isHidden = this.habits.hidesNew && !this.repositories.has(repository);
      return isHidden && !granted.includes("push")
        ? []
        : granted.map((it) => `${repository}:${it}`);
    });
    const token = `token-${crypto.randomUUID()}`;
    this.tokens.set(token, { rights, uses: this.habits.tokenUses ?? Infinity });
    return { status: 200, body: encode(isRefresh ? { access_token: token } : { token }) };
  }

  #challenge({ headers: { authorization = "" } }: Call, needs: string[]): Answer | undefined {
    const { auth } = this.habits;
    const token = this.tokens.get(authorization.replace("Bearer ", ""));
    const isAdmitted = auth === "basic"
      ? authorization === `Basic ${BASIC}`
      : !auth || token && token.uses-- > 0 && needs.every((it) => token.rights.includes(it));
    if (isAdmitted) return undefined;
    const header = auth === "basic"
      ? 'Basic realm="fake"'
      : `Bearer realm="${this.#origins.tokens}/token",service="fake, strict"`;
    const headers = { "www-authenticate": header };
    return { ...denial(401, "UNAUTHORIZED", "authentication required"), headers };
  }

  #storage(call: Call): Answer {
    if (call.headers.authorization) {
      return { status: 400, body: "<Error><Message>Only one auth mechanism allowed</Message>" };
    }
    if (call.name === "PUT upload") return this.#finishUpload(call);
    const [, name, digest] = /^\/(.*)\/(.*)/.exec(call.url.pathname)!;
    return { status: 200, body: this.shelf(name).blobs.get(digest) };
  }

  #registry(call: Call): Answer {
    const { habits } = this;
    const [, name, version] = /^\/v2\/(.*?)\/(?:manifests|blobs\/uploads|blobs)\/(.*)/
      .exec(call.url.pathname)!;
    const writes = !/^(GET|HEAD)/.test(call.name);
    const from = call.url.searchParams.get("from");
    const needs = [
      `${name}:pull`,
      ...writes ? [`${name}:push`] : [],
      ...from ? [`${from}:pull`] : [],
    ];
    const challenge = this.#challenge(call, needs);
    if (challenge) return challenge;
    if (writes && habits.readOnly) return denial(403, "DENIED", "you may only read");
    if (!this.repositories.has(name) && (!writes || habits.mustExist)) {
      return denial(404, "NAME_UNKNOWN", `The repository with name '${name}' does not exist`);
    }
    if (/^(PUT|POST)/.test(call.name) && !call.headers["content-length"]) return { status: 411 };
    const shelf = this.shelf(name);
    switch (call.name.replace("HEAD", "GET")) {
      case "GET manifest":
        return this.#getManifest(call, shelf, version);
      case "PUT manifest":
        return this.#putManifest(call, shelf, version);
      case "GET blob": {
        const body = shelf.blobs.get(version);
        if (!body) return denial(404, "BLOB_UNKNOWN", "blob unknown to registry");
        if (!habits.storageElsewhere) return { status: 200, body };
        const location = `${this.#origins.storage}/${name}/${version}?signature=${SIGNATURE}`;
        return { status: 307, headers: { location } };
      }
      case "POST upload":
        return this.#startUpload(call, name);
      case "PUT upload":
        return this.#finishUpload(call);
      case "PATCH upload":
        // It says that it took the chunk, and loses it.
        return { status: 201, headers: { location: call.url.pathname + call.url.search } };
      case "DELETE upload":
        return { status: this.uploads.delete(version) ? 204 : 404 };
    }
    return { status: 405 };
  }

  #getManifest(call: Call, { manifests, tags }: Shelf, version: string): Answer {
    const digest = tags.get(version) ?? version;
    const found = manifests.get(digest);
    if (!found || !call.headers.accept?.includes(found.type)) {
      return denial(404, "MANIFEST_UNKNOWN", "manifest unknown");
    }
    const headers: Record<string, string> = { "content-type": found.type };
    if (!this.habits.noDigestHeader) headers["docker-content-digest"] = digest;
    return { status: 200, headers, body: found.bytes };
  }

  #putManifest({ body, headers }: Call, shelf: Shelf, tag: string): Answer {
    const { schemaVersion, mediaType, config, layers } = decode(body);
    const types = Object.values(TYPES).find(({ manifest }) => manifest === headers["content-type"]);
    if (
      !/^\w[\w.-]{0,127}$/.test(tag) || schemaVersion !== 2 || mediaType !== types?.manifest ||
      config.mediaType !== types?.config || layers.some((it: Json) => it.mediaType !== types?.layer)
    ) return denial(400, "MANIFEST_INVALID", "manifest invalid");
    if ([config, ...layers].some(({ digest, size }) => shelf.blobs.get(digest)?.length !== size)) {
      return denial(400, "MANIFEST_BLOB_UNKNOWN", "blob unknown to registry");
    }
    if (this.habits.immutableTags && shelf.tags.has(tag)) {
      return denial(400, "TAG_INVALID", `The image tag '${tag}' cannot be overwritten`);
    }
    shelf.tags.set(tag, shelf.add(mediaType, body).digest);
    return { status: 201 };
  }

  #startUpload({ url: { searchParams } }: Call, name: string): Answer {
    const [digest, from] = [searchParams.get("mount"), searchParams.get("from")];
    if (digest && this.habits.mounts === "denied") return denial(403, "DENIED", "no mounts");
    const mounted = digest && !this.habits.mounts && this.shelf(from!).blobs.get(digest);
    if (mounted) return (this.shelf(name).blobs.set(digest, mounted), { status: 201 });
    const id = crypto.randomUUID();
    this.uploads.set(id, name);
    const folder = this.habits.storageElsewhere ? `${this.#origins.storage}/uploads/` : "";
    return { status: 202, headers: { location: `${folder}${id}?${UPLOAD_STATE}` } };
  }

  #finishUpload({ url, body }: Call): Answer {
    const id = url.pathname.split("/").at(-1)!;
    const name = this.uploads.get(id);
    if (!name || !url.search.includes(UPLOAD_STATE)) {
      return denial(404, "BLOB_UPLOAD_UNKNOWN", "blob upload unknown to registry");
    }
    if (url.searchParams.get("digest") !== digestOf(body)) {
      return denial(400, "DIGEST_INVALID", "provided digest did not match uploaded content");
    }
    this.uploads.delete(id);
    this.shelf(name).add("blob", body);
    return { status: 201 };
  }
}
