import { times, type Workspace } from "./inputs.ts";
import { lazy } from "./report.ts";

const LINE = "INFO TaskSetManager: Finished a task in stage 7.0 in 42 ms on 10.244.0.17".padEnd(99);
const LINES_A_MEGABYTE = 10_000;

/** What kubectl asks before it reads a pod. */
const DISCOVERY: Record<string, object> = {
  "api": { kind: "APIVersions", versions: ["v1"] },
  "apis": { kind: "APIGroupList", groups: [] },
  "api/v1": {
    kind: "APIResourceList",
    groupVersion: "v1",
    resources: [{ name: "pods", kind: "Pod", namespaced: true, verbs: ["get"] }],
  },
};

/**
 * A server on loopback that is faster than its clients, for sizes that a real cluster cannot give
 * (a kubelet keeps 10 MiB of a log) or takes minutes to make.
 */
export class StandIn implements AsyncDisposable {
  readonly #workspace: Workspace;
  readonly #server: Deno.HttpServer<Deno.NetAddr>;
  readonly #stamped = lazy(() => times(200, (second) => megabyteOfLog(second)));
  readonly #plain = lazy(() => Array(200).fill(megabyteOfLog()));

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
    const address = { hostname: "127.0.0.1", port: 0, onListen: (): void => {} };
    this.#server = Deno.serve(address, ({ url }) => this.#answer(new URL(url)));
  }

  /** The flags for a cluster with so many runs, each with so many megabytes of log. */
  flags(size: number): string[] {
    const config = JSON.stringify({
      "current-context": "c",
      contexts: [{ name: "c", context: { cluster: "c" } }],
      clusters: [{
        name: "c",
        cluster: { server: `http://127.0.0.1:${this.#server.addr.port}/${size}` },
      }],
    });
    return ["--kubeconfig", this.#workspace.write(`kubeconfig-${size}`, config)];
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#server.shutdown();
  }

  #answer({ pathname, searchParams: query }: URL): Response {
    const [, size, ...rest] = pathname.split("/");
    if (rest.at(-1) === "log") {
      const log = query.has("timestamps") ? this.#stamped() : this.#plain();
      return new Response(ReadableStream.from(log.slice(0, Number(size))));
    }
    if (rest.at(-1) !== "pods") return Response.json(DISCOVERY[rest.join("/")] ?? driverPod(0));
    const from = Number(query.get("continue"));
    const to = Math.min(Number(size), from + Number(query.get("limit")));
    const items = times(to - from, (index) => driverPod(from + index));
    return Response.json({ items, metadata: { continue: to < Number(size) ? `${to}` : "" } });
  }
}

/** About as large as a real one: 5 KB. */
function driverPod(index: number): object {
  const id = `run-${index}`;
  const time = "2026-01-01T00:00:00Z";
  const args = [
    "driver",
    ...times(80, (n) => ["--conf", `spark.kubernetes.option${n}=${id}-value`]),
  ];
  const state = { terminated: { exitCode: 0, startedAt: time, finishedAt: time } };
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      name: `${id}-driver`,
      namespace: "default",
      uid: id,
      creationTimestamp: time,
      labels: { "spark-role": "driver", "spark-app-id": id },
    },
    spec: { containers: [{ name: "driver", args: args.flat() }] },
    status: { phase: "Succeeded", containerStatuses: [{ name: "driver", state }] },
  };
}

/** With a second given, it has the kubelet's timestamps. */
function megabyteOfLog(second?: number): Uint8Array {
  const time = new Date(Date.UTC(2030, 0, 1, 0, 0, second ?? 0)).toISOString().slice(0, 20);
  const stamp = (line: number): string =>
    second === undefined ? "" : `${time}${String(line).padStart(4, "0")}00000Z `;
  return new TextEncoder().encode(times(LINES_A_MEGABYTE, (n) => `${stamp(n)}${LINE}\n`).join(""));
}
