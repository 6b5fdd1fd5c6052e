import { cli, startCli } from "./cli.ts";
import {
  api,
  cluster,
  createNamespace,
  events,
  type Json,
  type Namespace,
  SMALL_PODS,
  until,
} from "./cluster.ts";
import { folder } from "./files.ts";

export const SLEEPER = "import time\nprint('ready', flush=True)\ntime.sleep(600)\n";

/** A namespace of the real cluster, and commands that run Python scripts in it. */
export async function realRuns() {
  const ns = await createNamespace();
  const files = folder();
  const env = {
    SPARK_ON_K8S_CONFIG_FILE: cluster.kubeconfig,
    SPARK_ON_K8S_NAMESPACE: ns.name,
    SPARK_ON_K8S_DOCKER_IMAGE: cluster.image,
    SPARK_ON_K8S_SPARK_CONF: JSON.stringify(SMALL_PODS),
  };
  const start = (...args: string[]) => startCli([...args, "--output", "json"], { env });
  const run = async (...args: string[]) => {
    const result = await cli([...args, "--output", "json"], { env });
    return { ...result, document: result.json() };
  };
  const app = (script: string) => {
    const file = files.write(`${crypto.randomUUID()}/job.py`, script);
    return ["app", "submit", "--local-file", file, "--path", "local:///opt/spark/job-files/job.py"];
  };
  return {
    ns,
    files,
    env,
    start,
    run,
    app,
    /** Writes a job file whose application is this script, and returns its path. */
    job(name: string, script: string, spec: object = {}) {
      files.write(`${name}/main.py`, script);
      const base = {
        image: cluster.image,
        namespace: ns.name,
        files: ["main.py"],
        app_path: "main.py",
        executor_instances: { initial: 1 },
        executor_resources: { memory: 512 },
        spark_conf: SMALL_PODS,
      };
      const job = { apiVersion: "spark-on-k8s/v1", kind: "SparkJob", metadata: { name } };
      const kubernetes = { config_file: cluster.kubeconfig };
      const text = JSON.stringify({ ...job, kubernetes, spec: { ...base, ...spec } });
      return files.write(`${name}/job.yaml`, text);
    },
    /** A driver template with a folder of the node at /state, which outlives every pod. */
    withState: {
      spec: {
        securityContext: { runAsUser: 0 },
        volumes: [
          { name: "state", hostPath: { path: `/tmp/${ns.name}`, type: "DirectoryOrCreate" } },
        ],
        containers: [{ name: "driver", volumeMounts: [{ name: "state", mountPath: "/state" }] }],
      },
    },
    /** The driver pods of a job, oldest first. */
    async drivers(name: string) {
      const pods = await ns.list("pods", `spark-role=driver,spark-app-name=${name}`);
      const created = (pod: Json) => Date.parse(pod.metadata.creationTimestamp);
      return pods.sort((left, right) => created(left) - created(right));
    },
    /** Submits and waits. */
    wait: (script: string, ...flags: string[]) => run(...app(script), "--wait", ...flags),
    /** Submits and follows, and resolves once the log has the word `ready`. */
    async ready(script: string, ...flags: string[]) {
      const command = start(...app(script), "--logs", ...flags);
      await until("the driver is ready", () => /^ready$/m.test(command.stderr.text));
      return { ...command, id: /Submitted run (\S+)/.exec(command.stderr.text)![1] };
    },
    /** Makes `IS_RELEASED` true in a driver that was submitted with `RELEASABLE`. */
    release: (id: string) =>
      ns.patch(`pods/${id}-driver`, { metadata: { labels: { released: "yes" } } }),
    /** Flags that make the image's entrypoint, a bash script, exit 0 on SIGTERM. */
    trapsSigterm: [
      "--local-file",
      files.write("trap.sh", "trap 'exit 0' TERM\necho ready\nwhile :; do sleep 0.2; done\n"),
      ...["--conf", "spark.kubernetes.driverEnv.BASH_ENV=/opt/spark/job-files/trap.sh"],
    ],
    emptied: () => until("nothing is left", async () => (await ns.objects()).length === 0),
    async [Symbol.asyncDispose]() {
      files[Symbol.dispose]();
      await ns[Symbol.asyncDispose]();
    },
  };
}

/** Flags for a driver template with this spec. */
export const template = (spec: object) => ["--driver-pod-template", JSON.stringify({ spec })];

export const NO_NODE = ["--driver-node-selector", "example.com/pool=none"];

/** Flags that show a driver its own labels, so that its script can wait for the test. */
export const RELEASABLE = template({
  volumes: [{
    name: "pod",
    downwardAPI: { items: [{ path: "labels", fieldRef: { fieldPath: "metadata.labels" } }] },
  }],
  containers: [{ name: "driver", volumeMounts: [{ name: "pod", mountPath: "/pod" }] }],
});

/** A condition in Python. */
export const IS_RELEASED = `("released" in open("/pod/labels").read())`;

/** Follows every change of the drivers. The function that it gives tells the most alive at once. */
export async function watchDrivers(ns: Namespace) {
  const pods = `/api/v1/namespaces/${ns.name}/pods?labelSelector=spark-role%3Ddriver`;
  let { resourceVersion } = (await api(pods)).metadata;
  const alive = new Set();
  let [most, isAsked] = [0, false];
  const watching = (async () => {
    for (let isLast = false; !isLast;) {
      isLast = isAsked;
      const query = `watch=true&allowWatchBookmarks=true&timeoutSeconds=3`;
      const watch = events(`${pods}&${query}&resourceVersion=${resourceVersion}`);
      for await (const { type, object: { metadata, status, message } } of watch) {
        if (type === "ERROR") throw new Error(message);
        resourceVersion = metadata.resourceVersion;
        const isOver = type === "DELETED" || /Succeeded|Failed/.test(status?.phase);
        if (isOver) alive.delete(metadata.name);
        else if (type !== "BOOKMARK") alive.add(metadata.name);
        most = Math.max(most, alive.size);
      }
      isLast ||= !await api(`/api/v1/namespaces/${ns.name}`);
    }
  })();
  watching.catch(() => {});
  return async () => {
    isAsked = true;
    await watching;
    return most;
  };
}
