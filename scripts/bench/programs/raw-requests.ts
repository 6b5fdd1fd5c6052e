// The least that a Deno program can do: the bare requests, with everything worked out beforehand.

interface Resource {
  metadata: object;
  spec: object;
}

export interface RawWork {
  server: string;
  tls: { caCerts: string[]; cert?: string; key?: string };
  headers: Record<string, string>;
  /** Paths to read, one after the other. */
  read?: string[];
  submit?: { path: string; pod: Resource; service: Resource; count: number; concurrency: number };
}

const { server, tls, headers, read = [], submit }: RawWork = JSON.parse(
  Deno.readTextFileSync(Deno.args[0]),
);
const client = Deno.createHttpClient({ ...tls, http2: false });

async function call(method: string, path: string, body?: object): Promise<Response> {
  const type = method === "PATCH" ? "strategic-merge-patch+json" : "json";
  const response = await fetch(server + path, {
    client,
    method,
    headers: { ...headers, "content-type": `application/${type}` },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
  return response;
}

async function submitOne({ path, pod, service }: NonNullable<RawWork["submit"]>): Promise<void> {
  const name = `raw-${crypto.randomUUID()}`;
  const gate = { name: "spark-on-k8s.io/submitting" };
  const created = await call("POST", `${path}/pods`, {
    metadata: { ...pod.metadata, name },
    spec: { ...pod.spec, schedulingGates: [gate] },
  });
  const owner = { apiVersion: "v1", kind: "Pod", name, uid: (await created.json()).metadata.uid };
  const metadata = { ...service.metadata, name, ownerReferences: [owner] };
  const spec = { ...service.spec, selector: { "spark-app-id": name } };
  await (await call("POST", `${path}/services`, { metadata, spec })).bytes();
  const release = { spec: { schedulingGates: [{ ...gate, $patch: "delete" }] } };
  await (await call("PATCH", `${path}/pods/${name}`, release)).bytes();
}

for (const path of read) await (await call("GET", path)).body!.pipeTo(new WritableStream());

let left = submit?.count ?? 0;
await Promise.all(Array.from({ length: submit?.concurrency ?? 0 }, async () => {
  while (left-- > 0) await submitOne(submit!);
}));
