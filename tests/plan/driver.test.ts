import assert from "node:assert/strict";
import { assertRefused, conf, plan, withDriver } from "../support/plans.ts";

const PYTHON = { app_path: "local:///app/etl.py" };
const LARGER = `-Da="b c" -Dspark.executor.pyspark.memory=1g '-Dspark.executor.pyspark.memory=4g'`;
const variable = (entry: object) => ({ driver_pod_template: withDriver({ env: [entry] }) });

Deno.test("the plan counts the sizes that Spark finds outside its conf", async (t) => {
  const cases = {
    extraJavaOptions: conf({ "spark.driver.extraJavaOptions": LARGER }),
    defaultJavaOptions: conf({ "spark.driver.defaultJavaOptions": LARGER }),
    JAVA_TOOL_OPTIONS: conf({ "K.driverEnv.JAVA_TOOL_OPTIONS": LARGER }),
    JDK_JAVA_OPTIONS: variable({ name: "JDK_JAVA_OPTIONS", value: LARGER }),
    SPARK_SUBMIT_OPTS: variable({ name: "SPARK_SUBMIT_OPTS", value: LARGER }),
    "the strongest of two": conf({
      "K.driverEnv._JAVA_OPTIONS": LARGER,
      "spark.driver.extraJavaOptions": "-Dspark.executor.pyspark.memory=2g",
    }),
    "an old name of the overhead": conf({
      "spark.yarn.executor.memoryOverhead": "4608",
      "spark.executor.memoryOverheadFactor": 0.2,
    }),
    "an old name of off-heap": conf({
      "spark.unsafe.offHeap": true,
      "spark.memory.offHeap.size": "4g",
    }),
  };
  for (const [name, spec] of Object.entries(cases)) {
    await t.step(name, async () => {
      const { capacity } = await plan({ ...PYTHON, ...spec });
      assert.equal(capacity.executor_requests.memory_mib, 5632);
    });
  }
  for (const family of ["dynamicAllocation", "streaming.dynamicAllocation"]) {
    const options = `-Dspark.${family}.enabled=true -Dspark.${family}.maxExecutors=9`;
    const { capacity } = await plan(conf({ "spark.driver.extraJavaOptions": options }));
    assert.equal(capacity.executor_counts.maximum, 9);
  }
});

Deno.test("other system properties pass, and one that conf overrules is a warning", async () => {
  const options = "-Dspark.app.mode=fast -Dspark.executor.memory=4g";
  const planned = await plan(conf({ "spark.driver.extraJavaOptions": options }));
  assert.equal(planned.conf["spark.driver.extraJavaOptions"], options);
  assert.equal(planned.capacity.executor_requests.heap_mib, 1024);
  assert.deepEqual(planned.warnings.map(({ message }) => message), [
    "spark.executor.memory has no effect here; set spark.executor.memory in spark_conf",
  ]);
});

Deno.test("options that cannot be read offline cannot resize executors", async () => {
  const ref = { name: "options", key: "java" };
  const pinned = async (spec: object) =>
    (await plan({ ...PYTHON, ...spec })).conf["spark.executor.pyspark.memory"];
  assert.equal(await pinned({}), undefined);
  for (
    const spec of [
      { spark_conf_from_secrets: { "spark.driver.extraJavaOptions": ref } },
      { driver_env_vars_from_secrets: ["options"] },
      conf({ "K.driver.secretKeyRef.JAVA_TOOL_OPTIONS": "options:java" }),
      conf({ "spark.driver.extraJavaOptions": "@/etc/options" }),
      variable({ name: "_JAVA_OPTIONS", valueFrom: { configMapKeyRef: ref } }),
      variable({ name: "_JAVA_OPTIONS", value: "-Dspark.executor.pyspark.memory=$(SIZE)" }),
    ]
  ) assert.equal(await pinned(spec), "0", JSON.stringify(spec));
});

Deno.test("a mounted spark-defaults.conf makes the executors' size unknown", async () => {
  const mountedAt = async (mountPath: string) => {
    const volumes = [{ name: "conf", configMap: { name: "conf" } }];
    const driver_pod_template = withDriver({ volumeMounts: [{ name: "conf", mountPath }] }, {
      volumes,
    });
    return (await plan({ driver_pod_template })).capacity.executor_requests.memory_mib;
  };
  assert.equal(await mountedAt("/opt/spark/conf"), null);
  assert.equal(await mountedAt("/opt/spark/conf/log4j2.properties"), 1536);
});

Deno.test("the driver has its application's ID, and autoscalers leave it unless told otherwise", async () => {
  const [karpenter, autoscaler] = [
    "karpenter.sh/do-not-disrupt",
    "cluster-autoscaler.kubernetes.io/safe-to-evict",
  ];
  const { pod, env } = await plan({});
  assert.deepEqual([env.SPARK_APPLICATION_ID, env.SPARK_USER], ["etl-preview", undefined]);
  assert.deepEqual([pod.metadata.annotations[karpenter], pod.metadata.annotations[autoscaler]], [
    "true",
    undefined,
  ]);
  const underAJob = async (spec: object) =>
    (await plan({ retries: 1, ...spec })).resources[0].spec.template.metadata.annotations;
  assert.equal((await underAJob({}))[autoscaler], "false");
  const key = "cloud.google.com/gke-spot";
  const nodeSelectorTerms = [{ matchExpressions: [{ key, operator: "In", values: ["true"] }] }];
  const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
  for (
    const onSpot of [
      { driver_node_selector: { [key]: "true" } },
      { driver_pod_template: { spec: { affinity: { nodeAffinity } } } },
    ]
  ) assert.equal((await underAJob(onSpot))[autoscaler], undefined);
  const { pod: { metadata: { annotations } } } = await plan({
    driver_annotations: { [karpenter]: "false" },
    driver_pod_template: { metadata: { annotations: { [autoscaler]: "true" } } },
  });
  assert.deepEqual([annotations[karpenter], annotations[autoscaler]], ["false", "true"]);
});

Deno.test("a driver takes only executors with its secret, unless the job rules that out", async () => {
  const cases: [object, string | undefined][] = [
    [{}, "true"],
    [{ local_mode: true }, "true"],
    [conf({ "spark.authenticate": "false" }), "false"],
    [conf({ "spark.shuffle.service.enabled": "true" }), undefined],
  ];
  for (const [spec, expected] of cases) {
    assert.equal((await plan(spec)).conf["spark.authenticate"], expected, JSON.stringify(spec));
  }
});

Deno.test("only a Python application exits with its main", async () => {
  const key = "spark.submit.callSystemExitOnMainExit";
  assert.deepEqual([(await plan(PYTHON)).conf[key], (await plan({})).conf[key]], [
    "true",
    undefined,
  ]);
});

Deno.test("runAsNonRoot without runAsUser is a warning, for either role", async () => {
  const securityContext = { runAsNonRoot: true };
  const { warnings } = await plan({
    driver_pod_template: withDriver({ securityContext }),
    executor_pod_template: { spec: { securityContext } },
  });
  assert.deepEqual(warnings.map(({ path }) => path), [
    "spec.executor_pod_template.spec.securityContext.runAsNonRoot",
    "spec.driver_pod_template.spec.containers[0].securityContext.runAsNonRoot",
  ]);
  const driver_pod_template = withDriver({ securityContext }, {
    securityContext: { runAsUser: 185 },
  });
  assert.deepEqual((await plan({ driver_pod_template })).warnings, []);
});

Deno.test("the statefulset allocator needs an account of the user's own", async () => {
  const spec = conf({ "K.allocation.pods.allocator": "statefulset" });
  await assertRefused(spec, /apps\/statefulsets, which the default account lacks/);
  assert.match(
    (await plan({ ...spec, service_account: "own" })).warnings[0].message,
    /statefulsets/,
  );
});
