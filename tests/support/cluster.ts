// The harness of the tests in tests/cluster. It reaches a cluster only through the
// SPARK_ON_K8S_TEST_ variables, and by its own requests, so that it can judge the product's.
import { KubeConfig } from "@kubernetes/client-node";
import type { RequestOptions } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { cli } from "./cli.ts";

// deno-lint-ignore no-explicit-any
export type Json = any;

const VARIABLES = {
  kubeconfig: "SPARK_ON_K8S_TEST_KUBECONFIG",
  image: "SPARK_ON_K8S_TEST_IMAGE",
  sparkHome: "SPARK_ON_K8S_TEST_SPARK_HOME",
  kubectl: "SPARK_ON_K8S_TEST_KUBECTL",
  restartApi: "SPARK_ON_K8S_TEST_RESTART_API",
  loadImage: "SPARK_ON_K8S_TEST_LOAD_IMAGE",
  s3: "SPARK_ON_K8S_TEST_S3",
  mirror: "SPARK_ON_K8S_TEST_MIRROR",
  registry: "SPARK_ON_K8S_TEST_REGISTRY",
};
export type Need = keyof typeof VARIABLES;

/** What the variables say. One that is not set is the empty string. */
export const cluster = Object.fromEntries(
  Object.entries(VARIABLES).map(([need, variable]) => [need, Deno.env.get(variable) ?? ""]),
) as Record<Need, string>;

/** Conf that lets a driver and its executors fit on a node with two CPUs. */
export const SMALL_REQUESTS = {
  "spark.kubernetes.driver.request.cores": "100m",
  "spark.kubernetes.executor.request.cores": "100m",
};

/** A test's job is nearly all start-up, which takes a third less CPU with the quick compiler alone. */
export const QUICK_JVM = "-XX:TieredStopAtLevel=1";

export const QUICK_JVMS = {
  "spark.driver.defaultJavaOptions": QUICK_JVM,
  "spark.executor.defaultJavaOptions": QUICK_JVM,
};

export const SMALL_PODS = { ...SMALL_REQUESTS, ...QUICK_JVMS };

/** One test that hangs must not keep the others from running. */
const LIMIT_MINUTES = 10;

/** Registers a test that is skipped, naming the variables, unless all that it needs is set. */
export function clusterTest(
  name: string,
  fn: (t: Deno.TestContext) => void | Promise<void>,
  { needs = [] }: { needs?: Need[] } = {},
) {
  const unset = (["kubeconfig", "image", ...needs] as Need[]).filter((need) => !cluster[need]);
  const reason = ` (skipped: set ${unset.map((need) => VARIABLES[need]).join(", ")})`;
  const bounded = async (t: Deno.TestContext) => {
    const over = new AbortController();
    const overdue = sleep(LIMIT_MINUTES * 60_000, null, over).then(() => {
      throw new Error(`The test has not ended within ${LIMIT_MINUTES} minutes`);
    });
    await Promise.race([fn(t), overdue]).finally(() => over.abort());
  };
  Deno.test({ name: unset.length ? name + reason : name, ignore: unset.length > 0, fn: bounded });
}

/** Polls until `probe` gives something truthy, and resolves to that. */
export async function until<T>(
  what: string,
  probe: () => T | Promise<T>,
  { seconds = 120, everyMs = 250 } = {},
): Promise<Exclude<T, false | null | undefined>> {
  const deadline = Date.now() + seconds * 1000;
  while (true) {
    const value = await probe();
    if (value) return value as Exclude<T, false | null | undefined>;
    if (Date.now() > deadline) throw new Error(`Gave up after ${seconds} s waiting until ${what}`);
    await sleep(everyMs);
  }
}

async function connect() {
  const config = new KubeConfig();
  config.loadFromFile(cluster.kubeconfig);
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  const client = Deno.createHttpClient({
    caCerts: options.ca ? [String(options.ca)] : [],
    cert: options.cert?.toString(),
    key: options.key?.toString(),
  });
  const headers = options.headers as Record<string, string>;
  return { server: config.getCurrentCluster()!.server, transport: { client }, headers };
}
let connection: ReturnType<typeof connect> | undefined;

export interface RawRequest {
  method?: string;
  body?: unknown;
  contentType?: string;
}

/** One request as the kubeconfig's user: JSON, text for a log, or undefined for what is not there. */
export async function api(path: string, request: RawRequest = {}): Promise<Json> {
  const { method = "GET", body, contentType = "application/json" } = request;
  const { server, transport, headers } = await (connection ??= connect());
  const response = await fetch(server + path, {
    ...transport,
    method,
    headers: { ...headers, "Content-Type": contentType },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(60_000),
  });
  const text = await response.text();
  if (response.status === 404 && (method === "GET" || method === "DELETE")) return undefined;
  if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
  return response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : text;
}

/** The events of a watch. */
export async function* events(path: string): AsyncIterable<Json> {
  const { server, transport, headers } = await (connection ??= connect());
  const { body } = await fetch(server + path, { ...transport, headers });
  let rest = "";
  for await (const text of body!.pipeThrough(new TextDecoderStream())) {
    const lines = (rest + text).split("\n");
    rest = lines.pop()!;
    for (const line of lines) yield JSON.parse(line);
  }
}

const RBAC = /^(roles|rolebindings)\b/;

/** A namespace that is deleted with its scope. Paths are relative to it: `pods/NAME`. */
export class Namespace implements AsyncDisposable {
  /** The flags that point a command at this namespace. */
  readonly flags: string[];

  constructor(readonly name = `test-${crypto.randomUUID().slice(0, 8)}`) {
    this.flags = ["--kubeconfig", cluster.kubeconfig, "--namespace", name];
  }

  request(path: string, request?: RawRequest) {
    const group = RBAC.test(path)
      ? "/apis/rbac.authorization.k8s.io/v1"
      : /^(cron)?jobs\b/.test(path)
      ? "/apis/batch/v1"
      : "/api/v1";
    return api(`${group}/namespaces/${this.name}/${path}`, request);
  }
  get(path: string) {
    return this.request(path);
  }
  async list(kind: string, labelSelector = ""): Promise<Json[]> {
    return (await this.get(`${kind}?${new URLSearchParams({ labelSelector })}`)).items;
  }
  create(kind: string, body: unknown) {
    return this.request(kind, { method: "POST", body });
  }
  patch(path: string, body: unknown) {
    const contentType = "application/merge-patch+json";
    return this.request(path, { method: "PATCH", body, contentType });
  }
  delete(path: string) {
    return this.request(path, { method: "DELETE" });
  }
  log(pod: string): Promise<string> {
    return this.get(`pods/${pod}/log`);
  }
  /** Waits until the pod is in one of the phases, and resolves to it. */
  podIn(name: string, ...phases: string[]): Promise<Json> {
    return until(`pod ${name} is ${phases.join(" or ")}`, async () => {
      const pod = await this.get(`pods/${name}`);
      return phases.includes(pod?.status.phase) && pod;
    }, { seconds: 300 });
  }
  /** Every object that a run could have made, as `kind/name`. */
  async objects(): Promise<string[]> {
    const names = await Promise.all(
      ["pods", "jobs", "cronjobs", "services", "secrets", "configmaps"].map(async (kind) =>
        (await this.list(kind)).map((item) => `${kind}/${item.metadata.name}`)
      ),
    );
    return names.flat().filter((name) => name !== "configmaps/kube-root-ca.crt");
  }

  async [Symbol.asyncDispose]() {
    for (const kind of ["cronjobs", "jobs"]) await this.delete(kind);
    // With no grace period, the next test does not wait for these pods' CPUs.
    await this.delete("pods?gracePeriodSeconds=0");
    await api(`/api/v1/namespaces/${this.name}`, { method: "DELETE" });
  }
}

/** Makes a namespace with the service account `spark`, or with `setup: false` a bare one. */
export async function createNamespace(
  { setup = true, name }: { setup?: boolean; name?: string } = {},
): Promise<Namespace> {
  const namespace = new Namespace(name);
  await api("/api/v1/namespaces", { method: "POST", body: { metadata: { name: namespace.name } } });
  if (setup) {
    const { code, stderr } = await cli(["namespace", "setup", ...namespace.flags]);
    if (code !== 0) throw new Error(stderr);
  }
  // Pods are refused, or cannot mount their token, until the controllers have made these.
  for (const path of ["serviceaccounts/default", "configmaps/kube-root-ca.crt"]) {
    await until(`${path} exists`, () => namespace.get(path));
  }
  return namespace;
}

/** Stops the API server, starts it again, and resolves once it is ready. Needs `restartApi`. */
export async function restartApi() {
  const { success } = await new Deno.Command("sh", { args: ["-c", cluster.restartApi] }).spawn()
    .status;
  if (!success) throw new Error(`${VARIABLES.restartApi} failed`);
  await until("the API server is ready", () => api("/readyz").catch(() => false));
}
