import assert from "node:assert/strict";
import { cli } from "../support/cli.ts";
import { jobData } from "../support/files.ts";
import { assertRefused, conf, plan } from "../support/plans.ts";

const helper = (name: string, cpu: string, memory: string, more = {}) => (
  { name, image: "helper", resources: { requests: { cpu, memory } }, ...more }
);

Deno.test("an executor's memory follows Spark's rules", async () => {
  const cases: [Record<string, unknown>, number][] = [
    [{ "spark.executor.memory": "3GB", "spark.executor.memoryOverhead": "100" }, 3172],
    [{ "spark.executor.memory": "2g", "spark.executor.memoryOverhead": "1500k" }, 2049],
    [{ "spark.executor.memory": "2g", "spark.executor.memoryOverhead": 0 }, 2048],
    [{ "spark.executor.memory": "3000m", "spark.executor.memoryOverheadFactor": 0.29 }, 3869],
    [{ "spark.executor.memory": "1g", "spark.executor.memoryOverheadFactor": 0.1 }, 1408],
    [{
      "spark.executor.memory": "10g",
      "spark.executor.memoryOverheadFactor": 0.2,
      "K.memoryOverheadFactor": 0.5,
    }, 12288],
    [{ "spark.memory.offHeap.enabled": "TRUE", "spark.memory.offHeap.size": 1073741824 }, 2560],
    [{ "spark.memory.offHeap.size": "1g", "spark.executor.pyspark.memory": "1g" }, 1536],
    [{ "spark.executor.pyspark.memory": 256, "K.resource.type": "python" }, 1792],
  ];
  for (const [entries, memory] of cases) {
    assert.equal(
      (await plan(conf(entries))).capacity.executor_requests.memory_mib,
      memory,
      JSON.stringify(entries),
    );
  }
});

Deno.test("a Python app's PySpark memory is really requested", async () => {
  const { capacity, conf: sent } = await plan({
    app_path: "local:///a.py",
    ...conf({ "spark.executor.pyspark.memory": "1g" }),
  });
  assert.equal(sent["spark.kubernetes.resource.type"], "python");
  assert.deepEqual(capacity.executor_requests, {
    cpu_cores: 1,
    memory_mib: 2560,
    heap_mib: 1024,
    overhead_mib: 512,
    off_heap_mib: 0,
    pyspark_mib: 1024,
  });
});

Deno.test("where Spark's versions differ, the larger is counted and the plan says so", async () => {
  for (const [minimum, overhead] of [["1g", 1024], ["128m", 384]]) {
    const { capacity } = await plan(conf({ "spark.executor.minMemoryOverhead": minimum }));
    assert.equal(capacity.executor_requests.overhead_mib, overhead);
    assert.match(capacity.notes[0], /Spark 3.5.*4.1/);
  }
});

Deno.test("dynamic allocation starts at its minimum, or at none", async () => {
  const counts = async (executor_instances: object) =>
    Object.values((await plan({ executor_instances })).capacity.executor_counts);
  assert.deepEqual(await counts({ min: 2, max: 6 }), [2, 2, 6]);
  assert.deepEqual(await counts({ max: 6 }), [0, 0, 6]);
  assert.deepEqual(await counts({ min: 1, initial: 3 }), [1, 3, null]);
});

Deno.test("fractional requests add up exactly", async () => {
  const fractions = conf({ "K.driver.request.cores": 0.1, "K.executor.request.cores": "100m" });
  const { capacity, budget } = await plan(fractions, "--max-cpu", "0.3");
  assert.equal(capacity.total_requests.maximum.cpu_cores, 0.3);
  assert.deepEqual(budget, {
    limits: { cpu_cores: 0.3, memory_mib: null },
    passed: true,
    violations: [],
  });
});

Deno.test("a pod's request follows Kubernetes' rule, for both roles", async () => {
  const cases: [object, number, number][] = [
    [{ sidecars: [helper("logs", "250m", "64Mi")] }, 1.25, 1600],
    [
      {
        sidecars: [{ name: "logs", image: "a", resources: { limits: { cpu: 1, memory: "1Gi" } } }],
      },
      2,
      2560,
    ],
    [{ initContainers: [helper("fetch", "3", "64Mi")] }, 3, 1536],
    [
      {
        initContainers: [
          helper("mesh", "500m", "1Gi", { restartPolicy: "Always" }),
          helper("warm", "2", "4Gi"),
        ],
      },
      2.5,
      5120,
    ],
    [
      {
        initContainers: [
          helper("warm", "2", "4Gi"),
          helper("mesh", "500m", "1Gi", { restartPolicy: "Always" }),
        ],
      },
      2,
      4096,
    ],
    [{ resources: { requests: { memory: "8Gi" } } }, 1, 8192],
    [{ runtimeClassName: "kata", overhead: { cpu: "250m", memory: "160Mi" } }, 1.25, 1696],
  ];
  for (const [{ sidecars = [], ...rest }, cpu, memory] of cases) {
    const template = { spec: { containers: [{ name: "driver" }, ...sidecars], ...rest } };
    const { capacity } = await plan({
      driver_pod_template: template,
      executor_pod_template: template,
    });
    for (
      const { cpu_cores, memory_mib } of [capacity.driver_requests, capacity.executor_requests]
    ) {
      assert.deepEqual([cpu_cores, memory_mib], [cpu, memory], JSON.stringify(template));
    }
  }
  await assertRefused({
    executor_pod_template: { spec: { resources: { requests: { memory: "1Gi" } } } },
  }, /below the 1536Mi/);
});

Deno.test("Spark takes the named executor container, or else the first", async () => {
  const executor_pod_template = {
    spec: { containers: [helper("proxy", "250m", "256Mi"), helper("main", "4", "4Gi")] },
  };
  assert.equal((await plan({ executor_pod_template })).capacity.executor_requests.cpu_cores, 5);
  const { capacity } = await plan({
    executor_pod_template,
    ...conf({ "K.executor.podTemplateContainerName": "main" }),
  });
  assert.deepEqual(capacity.containers.executor, [
    { name: "main", kind: "spark", cpu_cores: 1, memory_mib: 1536 },
    { name: "proxy", kind: "sidecar", cpu_cores: 0.25, memory_mib: 256 },
  ]);
});

Deno.test("a budget fails when it is exceeded or cannot be checked, with the reason", async () => {
  const cases: [object, RegExp][] = [
    [{ executor_instances: { max: 100 } }, /101 cores, is over the budget of 100/],
    [{ executor_instances: { min: 1 } }, /unknown.*no maximum/],
    [{ executor_pod_template_path: "s3a://b/t.yaml" }, /unknown.*Only Spark can read/],
    [{ driver_pod_template: { spec: { runtimeClassName: "kata" } } }, /unknown.*RuntimeClass kata/],
  ];
  for (const [spec, reason] of cases) {
    const stdin = JSON.stringify(jobData(spec));
    const result = await cli(["job", "plan", "-", "--output", "json", "--max-cpu", "100"], {
      stdin,
    });
    const { budget, error, resources } = result.json();
    assert.deepEqual([result.code, budget.passed, error.code, resources.length], [
      1,
      false,
      "budget_exceeded",
      2,
    ]);
    assert.match(budget.violations[0], reason);
    assert.equal((await cli(["job", "plan", "-"], { stdin })).code, 0);
  }
  assert.equal((await plan({}, "--max-memory-mib", "4608")).budget.passed, true);
});
