import { type CliOptions, startCli } from "./cli.ts";
import { type Json, until } from "./cluster.ts";
import { selectorOf } from "./fake-selectors.ts";
import { answerTo, at, type Call, FakeStore, parsePath } from "./fake-store.ts";
import { Refused } from "./fake-validation.ts";
import { faultServer, nameOf } from "./fault-server.ts";
import { reply, type Response } from "./loopback.ts";

export const APP = ["--image", "example/spark:1", "--path", "local:///app/etl"];

/** A stateful API server on loopback, with a command line that talks to it. */
export async function fakeApi() {
  const store = new FakeStore();
  /** By pod name. */
  const logs: Record<string, string> = {};
  /** By pod name, the time of a log's lines if that is not their container's start. */
  const rotatedAt: Record<string, string> = {};
  const watchers = new Set<() => void>();
  store.onChange = () => watchers.forEach((catchUp) => catchUp());

  function watch({ path, query }: Call, response: Response) {
    const isSelected = selectorOf(parsePath(path), query);
    const send = (type: string, object: Json) =>
      response.write(`${JSON.stringify({ type, object })}\n`);
    let next = Number(query.get("resourceVersion") ?? store.history.length);
    // An object that enters or leaves the selection is added or deleted, as the watcher sees it.
    const shown = new Set<string>();
    const see = ({ type, object }: Json) => {
      const was = shown.delete(object.metadata.uid);
      if (type === "DELETED" || !isSelected(object)) return was && "DELETED";
      shown.add(object.metadata.uid);
      return was ? "MODIFIED" : "ADDED";
    };
    store.history.slice(0, next).forEach(see);
    const catchUp = () => {
      for (const event of store.history.slice(next)) {
        const type = see(event);
        if (type) send(type, event.object);
      }
      next = store.history.length;
    };
    response.on("close", () => watchers.delete(catchUp)).flushHeaders();
    watchers.add(catchUp);
    if (!query.has("resourceVersion")) {
      for (const object of store.objects.filter(isSelected)) send("ADDED", object);
    }
    catchUp();
  }

  function log({ path, query }: Call, response: Response) {
    const { name } = parsePath(path);
    const { spec, status } = store.find(path) ?? {};
    if (!spec) throw new Refused(404, `pods "${name}" not found`);
    if (Number(query.get("tailLines")) < 0) throw new Refused(422, "tailLines is negative");
    const container = query.get("container");
    const isAsked = (it: Json) => it.name === container;
    if (container && ![...spec.containers, ...spec.initContainers ?? []].some(isAsked)) {
      throw new Refused(400, `container ${container} is not valid for pod ${name}`);
    }
    const { running, terminated } = status?.containerStatuses?.find(isAsked)?.state ?? {};
    const time = rotatedAt[name] ?? (running ?? terminated)?.startedAt ?? at();
    const stamp = query.has("timestamps") ? time.replace("Z", ".000000000Z ") : "";
    const lines = logs[name]?.match(/.*\n|.+/g) ?? [];
    const tail = lines.slice(
      Math.max(0, lines.length - Number(query.get("tailLines") ?? Infinity)),
    );
    response.end(tail.map((line) => stamp + line).join(""));
  }

  /** The replies that are not one JSON document. */
  const streams: Record<string, typeof log> = {
    "WATCH pods": watch,
    "WATCH jobs": watch,
    "GET pods/log": log,
  };
  const server = await faultServer(
    (call) => structuredClone(store.answer(call)),
    (call, response) => {
      const open = streams[nameOf(call)];
      try {
        open?.(call, response);
      } catch (error) {
        const { status, body } = answerTo(error);
        reply(response, body, status);
      }
      return open !== undefined;
    },
  );
  const start = (args: string[], options: CliOptions = {}) =>
    startCli(args, { ...options, env: { KUBECONFIG: server.kubeconfig, ...options.env } });
  const pods = () => store.objects.filter(({ kind }) => kind === "Pod");
  return Object.assign(server, {
    store,
    logs,
    rotatedAt,
    streams,
    pods,
    start,
    cli: (args: string[], options?: CliOptions) => start(args, options).done,
    /** Resolves to the first driver once someone watches it. */
    async watched(): Promise<Json> {
      await soon("the driver is watched", () => watchers.size > 0);
      return pods()[0];
    },
    /** Submits a run without waiting, and resolves to its driver. */
    async submit(...flags: string[]): Promise<Json> {
      const { stdout, stderr } = await start(["app", "submit", ...APP, ...flags]).done;
      const driver = pods().find(({ metadata }) => metadata.name === `${stdout.trim()}-driver`);
      if (!driver) throw new Error(stderr);
      return driver;
    },
    addExecutor({ metadata: { namespace, name, uid }, spec }: Json): Json {
      const { args } = spec.containers.find(({ args }: Json) => args?.[0] === "driver");
      const [, appId] = args.find((arg: string) => arg.startsWith("spark.app.id=")).split("=");
      const metadata = {
        namespace,
        name: `${name}-exec-${store.history.length}`,
        labels: { "spark-app-selector": appId, "spark-role": "executor" },
        ownerReferences: [{ apiVersion: "v1", kind: "Pod", name, uid }],
      };
      return store.add({
        kind: "Pod",
        metadata,
        spec: { containers: [{ name: "executor", image: "example/spark:1", args: ["executor"] }] },
      });
    },
    /** Reports as a kubelet would. A state's key is its container's name. */
    report(pod: Json, phase: string, states: Record<string, object>, status: object = {}) {
      const of = (containers: Json[] = []) =>
        containers.filter(({ name }) => states[name]).map(({ name }) => ({
          name,
          state: states[name],
        }));
      store.change(pod, () => {
        pod.spec.nodeName = "node-1";
        const containerStatuses = of(pod.spec.containers);
        const initContainerStatuses = of(pod.spec.initContainers);
        pod.status = {
          phase,
          startTime: at(-100),
          containerStatuses,
          initContainerStatuses,
          ...status,
        };
      });
    },
  });
}

export type FakeApi = Awaited<ReturnType<typeof fakeApi>>;

export const soon = <T>(what: string, probe: () => T | Promise<T>) =>
  until(what, probe, { seconds: 30, everyMs: 5 });

export const idOf = (pod: Json): string => pod.metadata.labels["spark-app-id"];

export const running = () => ({ running: { startedAt: at(-90) } });
export const waiting = (reason: string, message?: string) => ({ waiting: { reason, message } });
export const exited = (
  exitCode: number,
  { reason = exitCode ? "Error" : "Completed", ago = 0 } = {},
) => ({
  terminated: { exitCode, reason, startedAt: at(-90), finishedAt: at(-ago) },
});

/** Flags for a driver with an ordinary sidecar named `proxy`. */
export const WITH_SIDECAR = [
  "--driver-pod-template",
  "{spec: {containers: [{name: proxy, image: example/proxy}, {name: driver}]}}",
];
