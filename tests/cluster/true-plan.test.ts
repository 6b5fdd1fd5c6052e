import assert from "node:assert/strict";
import { cli } from "../support/cli.ts";
import { cluster, clusterTest, createNamespace, SMALL_PODS, until } from "../support/cluster.ts";
import { folder, jobData } from "../support/files.ts";
import { conf, withDriver } from "../support/plans.ts";

function job(spec: Record<string, object | string>) {
  return jobData({
    image: cluster.image,
    app_path: "local:///opt/spark/job-files/main.py",
    files: ["main.py"],
    driver_resources: { memory: 512 },
    executor_resources: { memory: 512 },
    executor_instances: { initial: 1 },
    ...spec,
    spark_conf: { ...SMALL_PODS, ...spec.spark_conf as object },
  });
}

const helper = (name: string, resources: object, more = {}) => (
  { name, image: cluster.image, command: ["sleep", "600"], resources, ...more }
);
const requests = (cpu: string, memory: string) => ({ requests: { cpu, memory } });

const VARIED = () => ({
  "sidecars and an init container": {
    driver_pod_template: {
      spec: { containers: [helper("logs", requests("50m", "64Mi")), { name: "driver" }] },
    },
    executor_pod_template: {
      spec: {
        containers: [
          { name: "spark" },
          helper("agent", { limits: { cpu: "75m", memory: "100M" } }),
        ],
        initContainers: [helper("fetch", requests("400m", "32Mi"), { command: ["true"] })],
      },
    },
  },
  "a native sidecar and pod-level resources": {
    driver_pod_template: {
      spec: {
        initContainers: [helper("mesh", requests("30m", "48Mi"), { restartPolicy: "Always" })],
      },
    },
    executor_pod_template: { spec: { resources: requests("250m", "1500Mi") } },
  },
  "off-heap memory and an overhead factor": conf({
    "spark.memory.offHeap.enabled": true,
    "spark.memory.offHeap.size": "300000k",
    "spark.executor.memoryOverheadFactor": 0.87,
    "spark.driver.memoryOverheadFactor": 1.3,
  }),
  "PySpark memory": {
    executor_instances: { initial: 2 },
    ...conf({ "spark.executor.pyspark.memory": "700" }),
  },
  "sizes in Java options and under an old name": conf({
    "spark.driver.extraJavaOptions": "-Dspark.executor.pyspark.memory=300m",
    "spark.yarn.executor.memoryOverhead": "450",
    "spark.executor.memoryOverheadFactor": 0.2,
  }),
  "sizes in Java options that only the cluster can read": {
    driver_pod_template: withDriver({
      env: [
        { name: "HIDDEN", value: "-Dspark.executor.pyspark.memory=4g -Dspark.unsafe.offHeap=true" },
        { name: "JAVA_TOOL_OPTIONS", value: "$(HIDDEN) -Dspark.memory.offHeap.size=1g" },
      ],
    }),
  },
  "dynamic allocation": {
    executor_instances: { min: 1, initial: 2, max: 5 },
    ...conf({ "spark.executor.minMemoryOverhead": "500m" }),
  },
});

const UNITS = { "": 1, m: 0.001, k: 1e3, M: 1e6, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30 };
const amount = (quantity: string) => parseInt(quantity) * UNITS[quantity.replace(/^\d+/, "")];

// A quota's usage is Kubernetes' own sum of what the pods request.
clusterTest("a run requests exactly what its plan says", async (t) => {
  for (const [name, spec] of Object.entries(VARIED())) {
    await t.step(name, async () => {
      await using ns = await createNamespace();
      using dir = folder({
        // A quota counts pods that no scheduler takes, so the executors need not start.
        "job.yaml": job({
          ...spec,
          spark_conf: { ...spec.spark_conf, "spark.kubernetes.executor.scheduler.name": "nobody" },
        }),
        "main.py": "import pyspark, time\nsc = pyspark.SparkContext()\ntime.sleep(600)\n",
      });
      const hard = { "requests.cpu": "99", "requests.memory": "99Gi" };
      await ns.create("resourcequotas", { metadata: { name: "count" }, spec: { hard } });
      await until(
        "the quota counts",
        async () => (await ns.get("resourcequotas/count")).status.used,
      );
      const { capacity } = (await cli(["job", "plan", dir.at("job.yaml"), "--output=json"])).json();
      const submitted = await cli(["job", "submit", dir.at("job.yaml"), ...ns.flags]);
      assert.equal(submitted.code, 0, submitted.stderr);

      const executors = () => ns.list("pods", "spark-role=executor");
      await until(
        "the executors exist",
        async () => (await executors()).length >= capacity.executor_counts.initial,
        { seconds: 240 },
      );
      const { cpu_cores, memory_mib } = capacity.total_requests.initial;
      const planned = [Math.round(cpu_cores * 1000), memory_mib * 2 ** 20];
      const counted = async () => {
        const { used } = (await ns.get("resourcequotas/count")).status;
        return [Math.round(amount(used["requests.cpu"]) * 1000), amount(used["requests.memory"])];
      };
      // The quota's controller can lag behind admission.
      await until("the quota settles", async () => `${await counted()}` === `${planned}`)
        .catch(async () => assert.deepEqual(await counted(), planned));
    });
  }
});

const REPORTER = `import hashlib, json, os, sys, time
from pyspark import SparkContext
sc = SparkContext()
digest = lambda text: hashlib.sha256(text.encode()).hexdigest()
def on_executor(_):
    java = open("/proc/1/environ").read()
    return [digest(os.environ["DB_PASSWORD"]), os.environ["LITERAL"], digest(java.split("-Dkey.password=")[1].split("\\0")[0])]
print("REPORT", json.dumps({
    "arguments": sys.argv[1:],
    "conf": [digest(sc.getConf().get(key)) for key in ["spark.db.password", "spark.db.existing"]],
    "literal": [sc.getConf().get("spark.literal"), os.environ["LITERAL"]],
    "executor": sc.parallelize([0], 1).map(on_executor).first(),
}), flush=True)
time.sleep(600)
`;

clusterTest(
  "text arrives unchanged, and credentials arrive without being in any pod spec",
  async () => {
    const secret = "MARKER $$ $(HOME) 'é\"";
    const literal = "$(HOME) $$ $(SPARK_DRIVER_BIND_ADDRESS) $$(SPARK_USER)";
    const app_arguments = [
      literal,
      `'single' "double" \\`,
      "two\nlines",
      "żółć 日本語 🙂",
      "",
      "--conf",
    ];
    const existing = { name: "existing", key: "value" };
    await using ns = await createNamespace();
    await ns.create("secrets", { metadata: { name: "existing" }, stringData: { value: secret } });
    using dir = folder({
      "main.py": REPORTER,
      "job.yaml": job({
        app_arguments,
        spark_conf_from_secrets: { "spark.db.existing": existing },
        executor_pod_template: {
          spec: {
            containers: [{
              name: "spark",
              env: [{ name: "KEY", valueFrom: { secretKeyRef: existing } }],
            }],
          },
        },
        ...conf({
          "spark.db.password": secret,
          "spark.executorEnv.DB_PASSWORD": secret,
          "spark.executor.extraJavaOptions": "-Dkey.password=$(KEY)",
          "spark.literal": literal,
          "spark.executorEnv.LITERAL": literal,
          "K.driverEnv.LITERAL": literal,
        }),
      }),
    });
    const { run } = (await cli(["job", "submit", dir.at("job.yaml"), "--output=json", ...ns.flags]))
      .json();
    await ns.podIn(run.driver_pod, "Running");
    const log = await until("the app reports", async () => {
      const text = await ns.log(run.driver_pod);
      return /^REPORT|^Traceback/m.test(text) && text;
    }, { seconds: 240 });

    const hash = new Uint8Array(
      await crypto.subtle.digest("SHA-256", new TextEncoder().encode(secret)),
    ).toHex();
    assert.deepEqual(JSON.parse(/^REPORT (.*)/m.exec(log)?.[1] ?? assert.fail(log)), {
      arguments: app_arguments,
      conf: [hash, hash],
      literal: [literal, literal],
      executor: [hash, literal, hash],
    });
    const pods = await ns.list("pods");
    assert.equal(pods.length, 2);
    assert.doesNotMatch(JSON.stringify([pods, await ns.list("configmaps")]) + log, /MARKER/);
  },
);
