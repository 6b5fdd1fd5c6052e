// The few rules of an API server that a run depends on. tests/cluster checks the same behavior on a
// real one; this is for states and faults that a real one does not produce on demand.
import type { Json } from "./cluster.ts";

export interface Call {
  method: string;
  path: string;
  query: URLSearchParams;
  body?: Json;
}

export interface Answer {
  status: number;
  body: Json;
}

export const refusal = (status: number, message = `status ${status}`): Answer => ({
  status,
  body: { kind: "Status", message },
});

/** A time as the API writes it, this many seconds from now. */
export const at = (seconds = 0) =>
  new Date(Date.now() + seconds * 1000).toISOString().replace(/\.\d+/, "");

export function parsePath(path: string) {
  const [, namespace, kind, name, subresource] =
    /^\/api\/v1(?:\/namespaces\/([^/]+))?\/(\w+)(?:\/([^/]+))?(?:\/(\w+))?$/.exec(path)!;
  return { namespace, kind, name, subresource };
}

export function isSelected(object: Json, { path, query }: Call) {
  const { namespace, kind } = parsePath(path);
  const holds = (terms: string | null, read: (key: string) => unknown) =>
    (terms?.split(",") ?? []).map((term) => term.split("="))
      .every(([key, value]) => value === undefined ? read(key) !== undefined : read(key) === value);
  const field = (key: string) => key.split(".").reduce((part, step) => part?.[step], object);
  return `${object.kind.toLowerCase()}s` === kind &&
    (!namespace || object.metadata.namespace === namespace) &&
    holds(query.get("labelSelector"), (key) => object.metadata.labels?.[key]) &&
    holds(query.get("fieldSelector"), field);
}

export class FakeStore {
  objects: Json[] = [];
  /** Every change, so that a watch can start from any version. */
  readonly history: { type: string; object: Json }[] = [];
  onChange = () => {};
  /** Turn it off to keep what a deleted pod owned. */
  collectsGarbage = true;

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
    this.objects = this.objects.filter(({ metadata: { ownerReferences } }) =>
      !ownerReferences || uids.has(ownerReferences[0].uid)
    );
  }

  answer(call: Call): Answer {
    const { name = call.body?.metadata.name } = parsePath(call.path);
    const matching = this.objects.filter((each) => isSelected(each, call));
    const object = matching.find(({ metadata }) => metadata.name === name);
    if (call.method === "POST") return object ? refusal(409, "already exists") : this.#create(call);
    if (!name) return this.#list(matching, call.query);
    if (!object) return refusal(404, `"${name}" not found`);
    const { uid, resourceVersion } = call.body?.preconditions ?? call.body?.metadata ?? {};
    const stale = (resourceVersion && resourceVersion !== object.metadata.resourceVersion) ||
      (uid && uid !== object.metadata.uid);
    if (stale) return refusal(409, "precondition failed");
    if (call.method === "PATCH") this.change(object, () => patch(object, call.body));
    if (call.method === "DELETE") this.remove(object);
    return { status: 200, body: object };
  }

  #create({ body, query }: Call): Answer {
    const imagined = { ...body, metadata: { ...body.metadata, uid: crypto.randomUUID() } };
    return { status: 201, body: query.has("dryRun") ? imagined : this.add(body) };
  }

  #list(matching: Json[], query: URLSearchParams): Answer {
    const start = Number(query.get("continue"));
    const end = start + Number(query.get("limit") ?? Infinity);
    const more = end < matching.length ? String(end) : undefined;
    const metadata = { resourceVersion: String(this.history.length), continue: more };
    return { status: 200, body: { metadata, items: matching.slice(start, end) } };
  }

  #record(type: string, object: Json) {
    object.metadata.resourceVersion = String(this.history.length + 1);
    this.history.push({ type, object: structuredClone(object) });
    this.onChange();
    return object;
  }
}

function patch(pod: Json, { metadata, spec: { schedulingGates = [], ...spec } }: Json) {
  pod.metadata.annotations = { ...pod.metadata.annotations, ...metadata.annotations };
  Object.assign(pod.spec, spec);
  for (const { name } of schedulingGates) {
    pod.spec.schedulingGates = pod.spec.schedulingGates?.filter((it: Json) => it.name !== name);
  }
}
