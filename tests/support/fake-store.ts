// An API server's objects, for states and faults that a real server does not produce on demand.
// The cases in api-contract.ts hold its answers to those of a real server.
import { isDeepStrictEqual as same } from "node:util";
import type { Json } from "./cluster.ts";
import { patched } from "./fake-patch.ts";
import { selectorOf } from "./fake-selectors.ts";
import { checkCreation, checkUpdate, Refused } from "./fake-validation.ts";

export interface Call {
  method: string;
  path: string;
  query: URLSearchParams;
  body?: Json;
  contentType?: string;
  accept?: string;
}

export interface Answer {
  status: number;
  body: Json;
}

export const refusal = (status: number, message = `status ${status}`): Answer => ({
  status,
  body: { kind: "Status", message },
});

const REASONS: Record<number, string> = {
  400: "BadRequest",
  404: "NotFound",
  409: "Conflict",
  413: "RequestEntityTooLarge",
  415: "UnsupportedMediaType",
  422: "Invalid",
};

/** The answer for a `Refused`. Any other error is a fault of the fake itself. */
export function answerTo(error: unknown): Answer {
  if (!(error instanceof Refused)) throw error;
  const { status, message, reason = REASONS[status] } = error;
  return { status, body: { kind: "Status", message, reason } };
}

/** The only namespace that does not exist. */
const MISSING = "missing";
const MAX_BODY = 3 * 2 ** 20;

/** A time as the API writes it, this many seconds from now. */
export const at = (seconds = 0) =>
  new Date(Date.now() + seconds * 1000).toISOString().replace(/\.\d+/, "");

export function parsePath(path: string) {
  const [, namespace, kind, name, subresource] =
    /^\/(?:api|apis\/batch)\/v1(?:\/namespaces\/([^/]+))?\/(\w+)(?:\/([^/]+))?(?:\/(\w+))?$/.exec(
      path,
    )!;
  return { namespace, kind, name, subresource };
}

export class FakeStore {
  objects: Json[] = [];
  /** Every change, so that a watch can start from any version. */
  readonly history: { type: string; object: Json }[] = [];
  onChange = () => {};
  /** Turn it off to keep what a deleted pod owned. */
  collectsGarbage = true;
  /** What is left of each paged list, by its `continue` token. */
  readonly #pages = new Map<string, { items: Json[]; resourceVersion: string }>();

  add(given: Json): Json {
    const generated = { namespace: "default", uid: crypto.randomUUID(), creationTimestamp: at() };
    const status = given.kind === "Pod" ? { status: { phase: "Pending" } } : {};
    const object = { ...status, ...given, metadata: { ...generated, ...given.metadata } };
    this.objects.push(object);
    return this.#record("ADDED", object);
  }

  change(object: Json, edit: (object: Json) => unknown): Json {
    edit(object);
    return this.#record("MODIFIED", object);
  }

  remove(object: Json): Json {
    this.objects = this.objects.filter((each) => each !== object);
    this.#record("DELETED", object);
    if (this.collectsGarbage) this.collectGarbage();
    return object;
  }

  collectGarbage() {
    const uids = new Set(this.objects.map(({ metadata }) => metadata.uid));
    const orphans = new Set(
      this.objects.filter(({ metadata: { ownerReferences } }) =>
        ownerReferences && !uids.has(ownerReferences[0].uid)
      ),
    );
    if (orphans.size === 0) return;
    this.objects = this.objects.filter((each) => !orphans.has(each));
    for (const orphan of orphans) this.#record("DELETED", orphan);
    this.collectGarbage();
  }

  answer(call: Call): Answer {
    try {
      return { status: call.method === "POST" ? 201 : 200, body: this.#act(call) };
    } catch (error) {
      return answerTo(error);
    }
  }

  find(path: string, name = parsePath(path).name): Json | undefined {
    const isInCollection = selectorOf(parsePath(path));
    return this.objects.find((each) => each.metadata.name === name && isInCollection(each));
  }

  #act(call: Call): Json {
    const { method, path, query, body } = call;
    const { namespace, kind, name } = parsePath(path);
    if (JSON.stringify(body ?? {}).length > MAX_BODY) throw new Refused(413, "limit is 3145728");
    if ((query.get("dryRun") ?? "All") !== "All") throw new Refused(422, "dryRun must be All");
    if (kind === "namespaces" ? name === MISSING : method === "POST" && namespace === MISSING) {
      throw new Refused(404, `namespaces "${MISSING}" not found`);
    }
    if (kind === "namespaces") return {};
    if ((body?.metadata?.namespace ?? namespace) !== namespace) {
      throw new Refused(400, "the namespace of the provided object does not match the request's");
    }
    if (method === "POST") return this.#create(call);
    if (!name) return this.#list(call);
    const object = this.find(path);
    if (!object) throw new Refused(404, `${kind} "${name}" not found`);
    if (method === "GET") return asAccepted(object, call);
    if (method === "DELETE") return this.#delete(object, body ?? {});
    if (method === "PATCH") {
      return this.#update(object, patched(object, body, call.contentType), call);
    }
    checkPreconditions(object, { uid: body.metadata.uid });
    return this.#update(object, body, call);
  }

  #create({ path, body, query }: Call): Json {
    const { namespace, kind } = parsePath(path);
    const { status: _, ...given } = stored(body);
    const made = { namespace, uid: crypto.randomUUID(), creationTimestamp: at() };
    const isBatch = given.kind.endsWith("Job");
    const metadata = { ...given.metadata, ...made, ...isBatch && { generation: 1 } };
    const object = { ...given, metadata, ...isBatch && { status: {} } };
    checkCreation(object);
    const { name } = object.metadata;
    if (this.find(path, name)) {
      throw new Refused(409, `${kind} "${name}" already exists`, "AlreadyExists");
    }
    return query.has("dryRun") ? object : this.add(object);
  }

  #update(object: Json, given: Json, { path, query }: Call): Json {
    const { name, namespace, uid, resourceVersion, creationTimestamp, generation } =
      object.metadata;
    if (given.metadata.name !== name) throw new Refused(400, "the name does not match the URL's");
    checkPreconditions(object, { resourceVersion: given.metadata.resourceVersion });
    const kept = { namespace, resourceVersion, creationTimestamp, generation };
    const next = asJson(
      parsePath(path).subresource === "status" ? { ...object, status: given.status } : {
        ...stored(given),
        metadata: { uid, ...given.metadata, ...kept },
        status: object.status,
      },
    );
    const current = asJson(object);
    checkUpdate(current, next);
    if (generation && !same(current.spec, next.spec)) next.metadata.generation++;
    if (query.has("dryRun") || same(current, next)) return next;
    // In place, because tests keep the objects that they have been given.
    this.change(object, () => {
      for (const key of Object.keys(object)) delete object[key];
      Object.assign(object, next);
    });
    const { deletionGracePeriodSeconds, finalizers } = object.metadata;
    return deletionGracePeriodSeconds === 0 && !finalizers ? this.remove(object) : object;
  }

  /** A pod that a node runs stays for its grace period, until a test removes it as a kubelet would. */
  #delete(object: Json, options: Json): Json {
    const byDefault = object.kind === "Job" ? "Orphan" : "Background";
    const { preconditions = {}, gracePeriodSeconds = 30, propagationPolicy = byDefault } = options;
    if (!["Orphan", "Background", "Foreground"].includes(propagationPolicy)) {
      throw new Refused(422, `unsupported propagationPolicy ${propagationPolicy}`);
    }
    checkPreconditions(object, preconditions);
    if (options.dryRun) return object;
    if (propagationPolicy === "Orphan") this.#disown(object);
    const runs = object.spec?.nodeName && !/Succeeded|Failed/.test(object.status.phase);
    const grace = runs ? gracePeriodSeconds : 0;
    if (grace === 0 && !object.metadata.finalizers?.length) return this.remove(object);
    if (object.metadata.deletionTimestamp) return object;
    const deletion = { deletionTimestamp: at(grace), deletionGracePeriodSeconds: grace };
    return this.change(object, ({ metadata }) => Object.assign(metadata, deletion));
  }

  #disown({ metadata: { uid } }: Json) {
    for (const each of this.objects) {
      if (each.metadata.ownerReferences?.[0].uid !== uid) continue;
      this.change(each, ({ metadata }) => delete metadata.ownerReferences);
    }
  }

  #list(call: Call): Json {
    const { path, query } = call;
    const token = query.get("continue");
    const listing = token ? this.#pages.get(token) : {
      items: this.objects.filter(selectorOf(parsePath(path), query)).sort(byKey),
      resourceVersion: String(this.history.length),
    };
    if (!listing) throw new Refused(400, "continue key is not valid");
    const { items, resourceVersion } = listing;
    const limit = Number(query.get("limit") ?? Infinity);
    const next = items.length > limit ? crypto.randomUUID() : undefined;
    const asRecorded = ({ metadata }: Json) => this.history[metadata.resourceVersion - 1].object;
    if (next) this.#pages.set(next, { items: items.slice(limit).map(asRecorded), resourceVersion });
    return {
      metadata: { resourceVersion, continue: next },
      items: items.slice(0, limit).map(({ kind: _kind, apiVersion: _version, ...item }) =>
        asAccepted(item, call)
      ),
    };
  }

  #record(type: string, object: Json) {
    object.metadata.resourceVersion = String(this.history.length + 1);
    this.history.push({ type, object: structuredClone(object) });
    this.onChange();
    return object;
  }
}

const asJson = (value: Json): Json => JSON.parse(JSON.stringify(value));

function byKey({ metadata: left }: Json, { metadata: right }: Json) {
  const key = left.namespace === right.namespace ? "name" : "namespace";
  return left[key] < right[key] ? -1 : 1;
}

function asAccepted(object: Json, { accept }: Call) {
  return accept?.includes("as=PartialObjectMetadata") ? { metadata: object.metadata } : object;
}

function checkPreconditions({ metadata }: Json, wanted: Record<string, string | undefined>) {
  for (const [key, value] of Object.entries(wanted)) {
    if (value && value !== metadata[key]) throw new Refused(409, `Precondition failed: ${key}`);
  }
}

/** The server keeps a Secret's values in base64. */
function stored({ stringData, ...object }: Json) {
  if (!stringData) return object;
  const encoded = Object.entries<string>(stringData).map((
    [key, text],
  ) => [key, new TextEncoder().encode(text).toBase64()]);
  return { ...object, data: { ...object.data, ...Object.fromEntries(encoded) } };
}
