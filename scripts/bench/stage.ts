import { join } from "pathe";
import { connect } from "../../lib/kube/connection/connect.ts";
import {
  api,
  cluster,
  createNamespace,
  type Namespace,
  SMALL_REQUESTS,
} from "../../tests/support/cluster.ts";
import type { Workspace } from "./inputs.ts";
import { jsonOf, type Program, tool } from "./measure.ts";

export const APP_PATH = "local:///opt/spark/examples/src/main/python/pi.py";

/** No scheduler has this name, so the pods never start and take no CPU from what is measured. */
export const NO_SCHEDULER = "none";

/** A namespace on the test cluster, and the programs that act on it. */
export class Stage {
  readonly namespace: Namespace;
  readonly workspace: Workspace;
  readonly kubeconfig: string;
  readonly server: string;
  /** The flags that point this tool, or kubectl, at the namespace. */
  readonly flags: string[];

  private constructor(namespace: Namespace, workspace: Workspace) {
    this.namespace = namespace;
    this.workspace = workspace;
    // A managed cluster is known by a host name, so a local one is too.
    const original = Deno.readTextFileSync(cluster.kubeconfig);
    const named = original.replaceAll("https://127.0.0.1:", "https://localhost:");
    this.kubeconfig = named === original ? cluster.kubeconfig : workspace.write("config", named);
    using connection = connect({ config_file: this.kubeconfig });
    this.server = connection.server;
    this.flags = ["--kubeconfig", this.kubeconfig, "--namespace", namespace.name];
  }

  static async create(workspace: Workspace, cleanUp: AsyncDisposableStack): Promise<Stage> {
    const namespace = await createNamespace();
    // The cluster empties it in its own time, which for hundreds of pods is minutes.
    cleanUp.defer(() => api(`/api/v1/namespaces/${namespace.name}`, { method: "DELETE" }));
    return new Stage(namespace, workspace);
  }

  /** A command that takes a namespace. */
  command(...args: string[]): Program {
    return tool(...args, ...this.flags);
  }

  /** Spark's own command, in cluster mode. */
  sparkSubmit(appPath: string, conf: Record<string, string>): Program {
    const flags = Object.entries({
      "spark.kubernetes.namespace": this.namespace.name,
      "spark.kubernetes.container.image": cluster.image,
      "spark.kubernetes.authenticate.driver.serviceAccountName": "spark",
      ...conf,
    }).flatMap(([key, value]) => ["--conf", `${key}=${value}`]);
    return {
      command: join(cluster.sparkHome, "bin/spark-submit"),
      args: ["--master", `k8s://${this.server}`, "--deploy-mode", "cluster", ...flags, appPath],
      env: { SPARK_HOME: cluster.sparkHome, KUBECONFIG: this.kubeconfig },
    };
  }

  /** It gets pods of our default size, and the script from a ConfigMap that is already there. */
  async sparkSubmitScript(
    script: string,
    conf: Record<string, string> = {},
  ): Promise<Program> {
    const name = "script";
    await this.namespace.create("configmaps", { metadata: { name }, data: { "main.py": script } });
    const spec = {
      containers: [{ name: "driver", volumeMounts: [{ name, mountPath: "/script" }] }],
      volumes: [{ name, configMap: { name } }],
    };
    const template = JSON.stringify({ apiVersion: "v1", kind: "Pod", spec });
    return this.sparkSubmit("local:///script/main.py", {
      ...SMALL_REQUESTS,
      "spark.driver.memoryOverhead": "512m",
      "spark.executor.memoryOverhead": "512m",
      "spark.kubernetes.driver.podTemplateFile": this.workspace.write("driver.yaml", template),
      ...conf,
    });
  }

  /** spark-submit exits with 0 whatever became of the driver. */
  async checkSparkSubmit(): Promise<void> {
    const drivers = await this.namespace.list("pods", "spark-role=driver,spark-version");
    if (drivers.some(({ status }) => status.phase !== "Succeeded")) {
      throw new Error("a driver of spark-submit failed");
    }
  }

  jobFile(name = "bench", spec: object = {}): string {
    const job = {
      apiVersion: "spark-on-k8s/v1",
      kind: "SparkJob",
      metadata: { name },
      kubernetes: { config_file: this.kubeconfig },
      spec: {
        image: cluster.image,
        app_path: APP_PATH,
        namespace: this.namespace.name,
        driver_pod_template: { spec: { schedulerName: NO_SCHEDULER } },
        ...spec,
      },
    };
    return this.workspace.write(`${this.namespace.name}/${name}.yaml`, JSON.stringify(job));
  }

  /** Creates a run, and resolves to its ID. */
  async submit(file = this.jobFile(), ...flags: string[]): Promise<string> {
    return (await jsonOf(tool("job", "submit", file, "--output", "json", ...flags))).run.app_id;
  }
}
