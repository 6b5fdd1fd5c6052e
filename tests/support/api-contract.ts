// The kinds of request that the product sends, with the answers of a real API server. The same
// cases run against the fake server and against a cluster. No pod in them can be scheduled.
import assert from "node:assert/strict";
import type { Api, ApiError, ApiRequest } from "../../lib/kube/api.ts";
import { metadataOnly } from "../../lib/kube/list.ts";
import { STRATEGIC_MERGE } from "../../lib/kube/requests.ts";
import { linesOf } from "../../lib/support/lines.ts";
import { type Json, until } from "./cluster.ts";

const INVALID = "422 Invalid";
const BAD_REQUEST = "400 BadRequest";
const CONFLICT = "409 Conflict";
const NOT_FOUND = "404 NotFound";
const OTHER_UID = "00000000-0000-4000-8000-000000000000";
const MIB = 2 ** 20;

const CONTAINER = { name: "main", image: "example/spark:1" };
const POD_SPEC = {
  containers: [CONTAINER],
  restartPolicy: "Never",
  nodeSelector: { "example.com/pool": "none" },
  schedulingGates: [{ name: "example.com/a" }, { name: "example.com/b" }],
};
const JOB_SPEC = { suspend: true, template: { spec: POD_SPEC } };

const pod = (spec = {}) => ({ apiVersion: "v1", kind: "Pod", spec: { ...POD_SPEC, ...spec } });
const podWith = (container: object) => pod({ containers: [{ ...CONTAINER, ...container }] });
const job = (spec = {}) => ({
  apiVersion: "batch/v1",
  kind: "Job",
  spec: { ...JOB_SPEC, ...spec },
});
const cronJob = (spec = {}) => ({
  apiVersion: "batch/v1",
  kind: "CronJob",
  spec: { schedule: "0 0 29 2 *", suspend: true, jobTemplate: { spec: JOB_SPEC }, ...spec },
});
const configMap = (rest = {}) => ({ apiVersion: "v1", kind: "ConfigMap", ...rest });
const secret = (rest = {}) => ({ apiVersion: "v1", kind: "Secret", ...rest });
const service = (rest = {}) => ({
  apiVersion: "v1",
  kind: "Service",
  spec: { clusterIP: "None" },
  ...rest,
});
const named = (object: object, name: string) => ({ ...object, metadata: { name } });
const withMetadata = (metadata: object) => configMap({ metadata });

/** Sends requests in one namespace. A refusal is a text, such as `404 NotFound`. */
class Client {
  readonly #api: Api;
  readonly namespace: string;
  #count = 0;

  constructor(api: Api, namespace: string) {
    this.#api = api;
    this.namespace = namespace;
  }

  send(request: ApiRequest): Promise<Json> {
    return this.#api.request(request).catch(({ failure }: ApiError) =>
      `${failure.status} ${failure.reason}`
    );
  }
  collection({ apiVersion, kind }: Json, namespace = this.namespace) {
    const group = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
    return `${group}/namespaces/${namespace}/${kind.toLowerCase()}s`;
  }
  path(object: Json) {
    return `${this.collection(object)}/${object.metadata.name}`;
  }
  create(object: Json, query = {}) {
    const body = { ...object, metadata: { name: `object-${++this.#count}`, ...object.metadata } };
    return this.send({ method: "POST", path: this.collection(object), query, body });
  }
  get(object: Json, headers = {}) {
    return this.send({ path: this.path(object), headers });
  }
  list(object: Json, query = {}, headers = {}) {
    return this.send({ path: this.collection(object), query, headers });
  }
  put(body: Json, query = {}) {
    return this.send({ method: "PUT", path: this.path(body), query, body });
  }
  patch(object: Json, body: object, request: Partial<ApiRequest> = {}) {
    const path = this.path(object);
    return this.send({ method: "PATCH", path, headers: STRATEGIC_MERGE, body, ...request });
  }
  delete(object: Json, body = {}) {
    return this.send({ method: "DELETE", path: this.path(object), body });
  }
  /** The first events of a watch, each as its type and its object's name. */
  async watch(object: Json, query: object, count: number) {
    const path = this.collection(object);
    const events: string[] = [];
    const body = await this.#api.stream({ path, query: { watch: true, ...query } });
    for await (const line of linesOf(body)) {
      const { type, object } = JSON.parse(line);
      if (events.push(`${type} ${object.metadata.name}`) === count) break;
    }
    return events;
  }
}

const verdict = (answer: Json) => typeof answer === "string" ? answer : "accepted";
const namesIn = (list: Json) => list.items?.map(({ metadata }: Json) => metadata.name) ?? list;

/** Objects to create. Each is also tried in a dry run, which must get the same answer. */
const CREATIONS: Record<string, [object, string]> = {
  "a pod": [pod(), "accepted"],
  "a Job": [job(), "accepted"],
  "a CronJob": [cronJob({ timeZone: "Europe/Paris" }), "accepted"],
  "a headless Service": [service(), "accepted"],
  "no name": [withMetadata({ name: "" }), INVALID],
  "a name with a capital": [withMetadata({ name: "Etl" }), INVALID],
  "a name that ends in a dash": [withMetadata({ name: "etl-" }), INVALID],
  "a name of 253 characters": [withMetadata({ name: "a".repeat(253) }), "accepted"],
  "a name of 254 characters": [withMetadata({ name: "a".repeat(254) }), INVALID],
  "a Service whose name starts with a digit": [named(service(), "1a"), INVALID],
  "a Service with a dot in its name": [named(service(), "a.b"), INVALID],
  "a Service with a name of 64 characters": [named(service(), "a".repeat(64)), INVALID],
  "a Job with a name of 64 characters": [named(job(), "a".repeat(64)), INVALID],
  "a CronJob with a name of 52 characters": [named(cronJob(), "a".repeat(52)), "accepted"],
  "a CronJob with a name of 53 characters": [named(cronJob(), "a".repeat(53)), INVALID],
  "another namespace than the path's": [withMetadata({ namespace: "other" }), BAD_REQUEST],
  "an empty label": [withMetadata({ labels: { "example.com/a_B.c": "" } }), "accepted"],
  "a label of 64 characters": [withMetadata({ labels: { a: "a".repeat(64) } }), INVALID],
  "a label with a space": [withMetadata({ labels: { a: "b c" } }), INVALID],
  "a label's key with two slashes": [withMetadata({ labels: { "a/b/c": "d" } }), INVALID],
  "a label that is a number": [withMetadata({ labels: { a: 1 } }), BAD_REQUEST],
  "an annotation that is a boolean": [withMetadata({ annotations: { a: true } }), BAD_REQUEST],
  "an annotation's key with a space": [withMetadata({ annotations: { "a b": "" } }), INVALID],
  "annotations over 256 KiB": [withMetadata({ annotations: { a: "a".repeat(MIB / 4) } }), INVALID],
  "an owner without a kind": [withMetadata({ ownerReferences: [{ uid: OTHER_UID }] }), INVALID],
  "a ConfigMap of 1 MiB": [configMap({ data: { a: "a".repeat(MIB) } }), "accepted"],
  "a ConfigMap over 1 MiB": [
    configMap({ data: { a: "é".repeat(MIB / 2) }, binaryData: { b: "YQ==" } }),
    INVALID,
  ],
  "a ConfigMap's key with a slash": [configMap({ data: { "a/b": "" } }), INVALID],
  "a key with both text and bytes": [
    configMap({ data: { a: "" }, binaryData: { a: "" } }),
    INVALID,
  ],
  "a Secret over 1 MiB": [secret({ stringData: { a: "a".repeat(MIB + 1) } }), INVALID],
  "a Secret's data that is not base64": [secret({ data: { a: "!" } }), BAD_REQUEST],
  "a body over 3 MiB": [
    configMap({ data: { a: "a".repeat(3 * MIB) } }),
    "413 RequestEntityTooLarge",
  ],
  "a pod without containers": [pod({ containers: [] }), INVALID],
  "a container without an image": [podWith({ image: "" }), INVALID],
  "a container with a dot in its name": [podWith({ name: "a.b" }), INVALID],
  "two containers of one name": [pod({ initContainers: [CONTAINER] }), INVALID],
  "two volumes of one name": [pod({ volumes: [{ name: "a" }, { name: "a" }] }), INVALID],
  "a mount without a volume": [
    podWith({ volumeMounts: [{ name: "a", mountPath: "/a" }] }),
    INVALID,
  ],
  "two mounts at one path": [
    pod({
      volumes: [{ name: "a" }],
      containers: [{ ...CONTAINER, volumeMounts: Array(2).fill({ name: "a", mountPath: "/a" }) }],
    }),
    INVALID,
  ],
  "an argument that is a number": [podWith({ args: [1] }), BAD_REQUEST],
  "a variable that is a number": [podWith({ env: [{ name: "A", value: 1 }] }), BAD_REQUEST],
  "a size that is no quantity": [
    podWith({ resources: { requests: { memory: "1g" } } }),
    BAD_REQUEST,
  ],
  "a request within its limit": [
    podWith({ resources: { requests: { memory: "1G" }, limits: { memory: "1Gi" } } }),
    "accepted",
  ],
  "a request over its limit": [
    podWith({ resources: { requests: { cpu: "1" }, limits: { cpu: "900m" } } }),
    INVALID,
  ],
  "a deadline of zero": [pod({ activeDeadlineSeconds: 0 }), INVALID],
  "a gated pod with a node": [pod({ nodeName: "absent" }), INVALID],
  "a node selector with a space": [pod({ nodeSelector: { a: "b c" } }), INVALID],
  "a Job whose pods always restart": [
    job({ template: { spec: { ...POD_SPEC, restartPolicy: "Always" } } }),
    INVALID,
  ],
  "a Job whose pods have a bad label": [
    job({ template: { metadata: { labels: { a: "b c" } }, spec: POD_SPEC } }),
    INVALID,
  ],
  "a Job with negative retries": [job({ backoffLimit: -1 }), INVALID],
  "a CronJob with an interval": [cronJob({ schedule: "@every 3h" }), "accepted"],
  "a CronJob with four fields": [cronJob({ schedule: "0 0 29 2" }), INVALID],
  "a CronJob in an unknown zone": [cronJob({ timeZone: "Mars/Olympus" }), INVALID],
  "a CronJob with a bad pod": [
    cronJob({ jobTemplate: { spec: { template: pod({ containers: [] }) } } }),
    INVALID,
  ],
};

const deadline = (activeDeadlineSeconds: number | null) => ({ spec: { activeDeadlineSeconds } });
const gates = (...schedulingGates: object[]) => ({ spec: { schedulingGates } });
const LIMITED = pod({ activeDeadlineSeconds: 600 });

/** An object, and a patch for it. */
const PATCHES: Record<string, [object, object, string]> = {
  "a pod gets a deadline": [pod(), deadline(1), "accepted"],
  "a pod's deadline shrinks": [LIMITED, deadline(599), "accepted"],
  "a pod's deadline grows": [LIMITED, deadline(601), INVALID],
  "a pod's deadline goes": [LIMITED, deadline(null), INVALID],
  "a Job's deadline grows": [job(deadline(600).spec), deadline(601), "accepted"],
  "a pod gets another gate": [pod(), gates({ name: "example.com/c" }), INVALID],
  "a pod loses a gate that it lacks": [pod(), gates({ $patch: "delete", name: "c" }), "accepted"],
  "a pod's restart policy changes": [pod(), { spec: { restartPolicy: "Always" } }, INVALID],
  "a container's image changes": [pod(), podWith({ image: "other" }), "accepted"],
  "a container's arguments change": [pod(), podWith({ args: ["a"] }), INVALID],
  "a Job's containers change": [job(), { spec: { template: podWith({ args: ["a"] }) } }, INVALID],
  "a Job's retries change": [job(), { spec: { backoffLimit: 0 } }, "accepted"],
  "a bad label is added": [pod(), { metadata: { labels: { a: "b c" } } }, INVALID],
  "annotations grow too large": [
    pod(),
    { metadata: { annotations: { a: "a".repeat(MIB / 4) } } },
    INVALID,
  ],
  "the patch has another UID": [pod(), { metadata: { uid: OTHER_UID } }, INVALID],
  "the patch has another name": [pod(), { metadata: { name: "other" } }, BAD_REQUEST],
  "the patch has a stale version": [pod(), { metadata: { resourceVersion: "1" } }, CONFLICT],
  "an immutable Secret changes": [secret({ immutable: true }), { stringData: { a: "b" } }, INVALID],
  "an immutable ConfigMap changes": [configMap({ immutable: true }), { data: { a: "b" } }, INVALID],
  "an immutable ConfigMap gets a label": [configMap({ immutable: true }), {
    metadata: { labels: { a: "b" } },
  }, "accepted"],
};

/** Selectors, and which of the objects `a`, `b` and `c` they select. */
const SELECTIONS: [Record<string, string>, string[] | string][] = [
  [{ labelSelector: "team" }, ["a", "b"]],
  [{ labelSelector: "!team" }, ["c"]],
  [{ labelSelector: "team=x" }, ["a"]],
  [{ labelSelector: "team == x" }, ["a"]],
  [{ labelSelector: "team=" }, []],
  [{ labelSelector: "team!=x" }, ["b", "c"]],
  [{ labelSelector: "team in (x, y),team!=x" }, ["b"]],
  [{ labelSelector: "team notin (x,y)" }, ["c"]],
  [{ labelSelector: "team=a b" }, BAD_REQUEST],
  [{ labelSelector: `team=${"a".repeat(64)}` }, BAD_REQUEST],
  [{ labelSelector: "team," }, BAD_REQUEST],
  [{ labelSelector: "team in x" }, BAD_REQUEST],
  [{ fieldSelector: "metadata.name=b" }, ["b"]],
  [{ fieldSelector: "metadata.name=a\\,b" }, []],
  [{ fieldSelector: "status.phase!=Failed,metadata.name!=a" }, ["b", "c"]],
  [{ fieldSelector: "spec.nodeName=" }, ["a", "b", "c"]],
  [{ fieldSelector: "metadata.uid=a" }, BAD_REQUEST],
  [{ fieldSelector: "metadata.name" }, BAD_REQUEST],
];

const SEQUENCES: Record<string, (client: Client) => Promise<void>> = {
  async "a name is taken once, and a dry run takes none"(client) {
    const object = named(configMap(), "once");
    assert.ok((await client.create(object, { dryRun: "All" })).metadata.uid);
    assert.equal(await client.get(object), NOT_FOUND);
    assert.equal(verdict(await client.create(object)), "accepted");
    assert.equal(await client.create(object), "409 AlreadyExists");
    assert.equal(await client.create(object, { dryRun: "All" }), "409 AlreadyExists");
    assert.equal(await client.create(configMap(), { dryRun: "true" }), INVALID);
  },

  async "the server sets the UID, the namespace and a pod's status"(client) {
    const given = { ...pod(), metadata: { uid: OTHER_UID }, status: { phase: "Running" } };
    const { metadata, status } = await client.create(given);
    assert.notEqual(metadata.uid, OTHER_UID);
    assert.deepEqual([metadata.namespace, status.phase], [client.namespace, "Pending"]);
  },

  async "an absent object or namespace is not found, but an absent namespace lists"(client) {
    const absent = named(configMap(), "absent");
    const path = client.collection(absent, "missing");
    const answers = [
      await client.get(absent),
      await client.put(absent),
      await client.patch(absent, {}),
      await client.delete(absent),
      await client.send({ path: "/api/v1/namespaces/missing" }),
      await client.send({ method: "POST", path, body: absent, query: { dryRun: "All" } }),
    ];
    assert.deepEqual(answers, answers.map(() => NOT_FOUND));
    assert.deepEqual(namesIn(await client.send({ path })), []);
  },

  async "a patch merges maps and named lists, and deletes what is null"(client) {
    const metadata = { labels: { a: "1" }, annotations: { a: "1", b: "2" } };
    const patched = await client.patch(await client.create({ ...pod(), metadata }), {
      metadata: { labels: { b: "2" }, annotations: { a: null } },
      ...gates({ $patch: "delete", name: "example.com/a" }),
    });
    assert.deepEqual(
      [patched.metadata.labels, patched.metadata.annotations, patched.spec.schedulingGates],
      [{ a: "1", b: "2" }, { b: "2" }, [{ name: "example.com/b" }]],
    );
    const released = await client.patch(
      patched,
      gates({ $patch: "delete", name: "example.com/b" }),
    );
    assert.equal(released.spec.schedulingGates, undefined);
  },

  async "a patch needs a patch's type, and a merge patch replaces lists"(client) {
    const object = await client.create(pod());
    const change = gates({ name: "example.com/a" });
    const as = (type: string) =>
      client.patch(object, change, { headers: { "content-type": type } });
    assert.equal(await as("application/json"), "415 UnsupportedMediaType");
    const { spec } = await as("application/merge-patch+json");
    assert.deepEqual(spec.schedulingGates, change.spec.schedulingGates);
  },

  async "a dry run, and a write that changes nothing, keep the version"(client) {
    const object = await client.create(configMap({ data: { a: "1" } }));
    const [change, query] = [{ data: { a: "2" } }, { dryRun: "All" }];
    assert.deepEqual((await client.patch(object, change, { query })).data, change.data);
    assert.deepEqual((await client.put({ ...object, ...change }, query)).data, change.data);
    await client.patch(object, { data: { a: "1" } });
    const { data, metadata } = await client.get(object);
    assert.deepEqual([data, metadata.resourceVersion], [
      object.data,
      object.metadata.resourceVersion,
    ]);
  },

  async "a Secret's text is kept in base64, beside its other values"(client) {
    const object = await client.create(secret({ data: { a: "YQ==" }, stringData: { b: "é" } }));
    const { data, stringData } = await client.patch(object, { stringData: { c: "c" } });
    assert.deepEqual([data, stringData], [{ a: "YQ==", b: "w6k=", c: "Yw==" }, undefined]);
  },

  async "a replacement drops what it leaves out, and needs the current version and UID"(client) {
    const first = await client.create(
      configMap({ data: { a: "1" }, metadata: { labels: { a: "1" } } }),
    );
    const { name, uid, creationTimestamp } = first.metadata;
    const { data, metadata } = await client.put(withMetadata({ name }));
    assert.deepEqual(
      [data, metadata.labels, metadata.uid, metadata.creationTimestamp],
      [undefined, undefined, uid, creationTimestamp],
    );
    assert.equal(await client.put(first), CONFLICT);
    assert.equal(await client.put(withMetadata({ name, uid: OTHER_UID })), CONFLICT);
    assert.equal(await client.put(withMetadata({ name, labels: { a: "b c" } })), INVALID);
  },

  async "only the status path changes a status, and only a spec changes the generation"(client) {
    const object = await client.create(cronJob());
    const change = {
      status: { lastScheduleTime: "2020-01-02T03:04:05Z" },
      spec: { schedule: "@yearly" },
    };
    const summary = (
      { status, spec, metadata }: Json,
    ) => [status.lastScheduleTime, spec.schedule, metadata.generation];
    const { status: { lastScheduleTime }, spec: { schedule } } = change;
    assert.deepEqual(summary(await client.patch(object, { status: change.status })), [
      undefined,
      object.spec.schedule,
      1,
    ]);
    assert.deepEqual(
      summary(await client.patch(object, change, { path: `${client.path(object)}/status` })),
      [lastScheduleTime, object.spec.schedule, 1],
    );
    assert.deepEqual(
      summary(await client.put(named(cronJob({ schedule }), object.metadata.name))),
      [lastScheduleTime, schedule, 2],
    );
  },

  async "a deletion checks its preconditions"(client) {
    const object = await client.create(pod());
    const { uid, resourceVersion } = object.metadata;
    assert.equal(await client.delete(object, { preconditions: { uid: OTHER_UID } }), CONFLICT);
    assert.equal(
      await client.delete(object, { preconditions: { resourceVersion: "1" } }),
      CONFLICT,
    );
    assert.equal(await client.delete(object, { propagationPolicy: "Later" }), INVALID);
    await client.delete(object, { dryRun: ["All"] });
    assert.equal(
      verdict(await client.delete(object, { preconditions: { uid, resourceVersion } })),
      "accepted",
    );
    assert.equal(await client.get(object), NOT_FOUND);
  },

  async "a finalizer keeps a deleted object"(client) {
    const object = await client.create(withMetadata({ finalizers: ["example.com/keep"] }));
    await client.delete(object);
    assert.ok((await client.get(object)).metadata.deletionTimestamp);
    await client.patch(object, { metadata: { finalizers: null } });
    assert.equal(await client.get(object), NOT_FOUND);
  },

  async "what a deleted object owned goes too, unless a Job is deleted without a policy"(client) {
    const outcomes = [];
    for (const propagationPolicy of ["Background", "Foreground", undefined]) {
      const owner = await client.create(job());
      const { apiVersion, kind, metadata: { name, uid } } = owner;
      const owned = await client.create(
        withMetadata({ ownerReferences: [{ apiVersion, kind, name, uid }] }),
      );
      await client.delete(owner, { propagationPolicy });
      outcomes.push(
        await until("the garbage is collected", async () => {
          const left = await client.get(owned);
          return !left.metadata?.ownerReferences && verdict(left);
        }, { everyMs: 50 }),
      );
    }
    assert.deepEqual(outcomes, [NOT_FOUND, NOT_FOUND, "accepted"]);
  },

  async "selectors select, and bad ones are refused"(client) {
    for (const [name, labels] of Object.entries({ c: {}, b: { team: "y" }, a: { team: "x" } })) {
      await client.create({ ...pod(), metadata: { name, labels: { ...labels, set: "selected" } } });
    }
    for (const [query, expected] of SELECTIONS) {
      const labelSelector = ["set=selected", query.labelSelector].filter(Boolean).join();
      const list = await client.list(pod(), { ...query, labelSelector });
      assert.deepEqual(namesIn(list), expected, JSON.stringify(query));
    }
    const events = { apiVersion: "v1", kind: "Event" };
    const fieldSelector = `involvedObject.uid=${OTHER_UID},involvedObject.name=a`;
    assert.deepEqual(namesIn(await client.list(events, { fieldSelector })), []);
    assert.equal(await client.list(job(), { fieldSelector: "status.phase=Failed" }), BAD_REQUEST);
  },

  async "pages come in the order of names, from one moment, and their items have no kind"(client) {
    const create = (name: string) =>
      client.create(withMetadata({ name, labels: { set: "paged" } }));
    const objects = [await create("page-3"), await create("page-1"), await create("page-2")];
    const query = { labelSelector: "set=paged", limit: 2 };
    const first = await client.list(configMap(), query);
    await client.delete(objects[1]);
    await create("page-4");
    const second = await client.list(configMap(), { ...query, continue: first.metadata.continue });
    assert.deepEqual([first, second].map(namesIn), [["page-1", "page-2"], ["page-3"]]);
    assert.equal(second.metadata.resourceVersion, first.metadata.resourceVersion);
    assert.deepEqual([first.items[0].kind, first.items[0].apiVersion], [undefined, undefined]);
    assert.equal(await client.list(configMap(), { ...query, continue: "garbage" }), BAD_REQUEST);
  },

  async "metadata comes alone on request"(client) {
    const object = await client.create(
      secret({ stringData: { a: "b" }, metadata: { labels: { set: "bare" } } }),
    );
    const { items } = await client.list(
      object,
      { labelSelector: "set=bare" },
      metadataOnly("List"),
    );
    for (const { metadata, data } of [await client.get(object, metadataOnly()), items[0]]) {
      assert.deepEqual([metadata.uid, data], [object.metadata.uid, undefined]);
    }
  },

  async "a watch reports each change after a version, as its selector sees it"(client) {
    const labelSelector = "set=watched";
    const create = (name: string) =>
      client.create({ ...pod(), metadata: { name, labels: { set: "watched" } } });
    const early = await create("early");
    const { resourceVersion } = (await client.list(pod(), { labelSelector })).metadata;
    await client.create(pod());
    const late = await create("late");
    await client.patch(late, deadline(1));
    await client.patch(early, { metadata: { labels: null } });
    assert.deepEqual(await client.watch(pod(), { labelSelector, resourceVersion }, 3), [
      "ADDED late",
      "MODIFIED late",
      "DELETED early",
    ]);
    assert.deepEqual(await client.watch(pod(), { labelSelector }, 1), ["ADDED late"]);
  },

  async "a log needs a pod, one of its containers and a valid tail"(client) {
    const object = await client.create(pod());
    const log = (of: object, query: ApiRequest["query"]) =>
      client.send({ path: `${client.path(of)}/log`, query });
    assert.equal(await log(named(pod(), "absent"), { container: "main" }), NOT_FOUND);
    assert.equal(await log(object, { container: "absent" }), BAD_REQUEST);
    assert.equal(await log(object, { container: "main", tailLines: -1 }), INVALID);
  },
};

/** Runs every case as a step of a test. The namespace must have no objects of ours. */
export async function checkContract(t: Deno.TestContext, api: Api, namespace: string) {
  const client = new Client(api, namespace);
  for (const [title, [object, expected]] of Object.entries(CREATIONS)) {
    await t.step(`create ${title}: ${expected}`, async () => {
      assert.equal(verdict(await client.create(object, { dryRun: "All" })), expected);
      assert.equal(verdict(await client.create(object)), expected);
    });
  }
  for (const [title, [object, patch, expected]] of Object.entries(PATCHES)) {
    await t.step(`${title}: ${expected}`, async () => {
      assert.equal(verdict(await client.patch(await client.create(object), patch)), expected);
    });
  }
  for (const [title, check] of Object.entries(SEQUENCES)) await t.step(title, () => check(client));
}
