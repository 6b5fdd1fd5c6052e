import assert from "node:assert/strict";
import { assertRefused, conf, plan, withDriver } from "../support/plans.ts";

const YUNIKORN = "yunikorn.apache.org/";
const STEP = "org.apache.spark.deploy.k8s.features.VolcanoFeatureStep";

/** The labels or annotations that Spark will give an executor. */
const ofExecutors = (sparkConf: Record<string, string>, kind: string) => {
  const prefix = `spark.kubernetes.executor.${kind}.`;
  return Object.fromEntries(
    Object.entries(sparkConf).filter(([key]) => key.startsWith(prefix))
      .map(([key, value]) => [key.slice(prefix.length), value]),
  );
};

/** A driver of 1 core and 1536 MiB, and three executors of 2.1 cores, 2624 MiB and a GPU. */
const SIZED = {
  executor_instances: { initial: 3, max: 9 },
  executor_resources: { cpu: 2, memory: 2048 },
  executor_node_selector: { pool: "gpu" },
  driver_pod_template: withDriver({}, { priorityClassName: "high" }),
  executor_pod_template: {
    spec: {
      nodeSelector: { zone: "a" },
      tolerations: [{ key: "gpu", operator: "Exists" }],
      affinity: { podAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [] } },
      containers: [{ name: "spark", resources: { limits: { "nvidia.com/gpu": 1 } } }, {
        name: "side",
        image: "side:1",
        resources: { requests: { cpu: "100m", memory: "64Mi" } },
      }],
    },
  },
};

Deno.test("Kueue counts the driver and every executor", async () => {
  const { pod, conf, resources } = await plan({ queue: { scheduler: "kueue", name: "batch" } });
  assert.equal(pod.metadata.labels["kueue.x-k8s.io/queue-name"], "batch");
  assert.deepEqual(ofExecutors(conf, "label"), {
    "kueue.x-k8s.io/queue-name": "batch",
    "kueue.x-k8s.io/managed": "true",
    "spark-app-id": "etl-preview",
  });
  assert.deepEqual(ofExecutors(conf, "annotation"), {
    "kueue.x-k8s.io/pod-suspending-parent": "spark-driver",
  });
  assert.deepEqual([pod.spec.schedulerName, resources.length], [undefined, 2]);
});

Deno.test("Volcano gets a PodGroup of the driver and the first executors", async () => {
  const { pod, conf, object, capacity } = await plan({
    ...SIZED,
    queue: { scheduler: "volcano", name: "batch" },
  });
  const { apiVersion, metadata, spec } = object("PodGroup");
  assert.equal(apiVersion, "scheduling.volcano.sh/v1beta1");
  assert.deepEqual(spec, {
    minMember: 1,
    minResources: { cpu: "7300m", memory: "9408Mi", "nvidia.com/gpu": "3" },
    queue: "batch",
    priorityClassName: "high",
  });
  assert.deepEqual(capacity.total_requests.initial, { cpu_cores: 7.3, memory_mib: 9408 });
  for (const annotations of [pod.metadata.annotations, ofExecutors(conf, "annotation")]) {
    assert.equal(annotations["scheduling.k8s.io/group-name"], metadata.name);
  }
  assert.deepEqual(
    [pod.spec.schedulerName, conf["spark.kubernetes.scheduler.name"], metadata.namespace],
    ["volcano", "volcano", pod.metadata.namespace],
  );
});

Deno.test("YuniKorn gets a task group for each role, in one application", async () => {
  const { pod, conf } = await plan({ ...SIZED, queue: { scheduler: "yunikorn", name: "root.a" } });
  const { labels, annotations } = pod.metadata;
  assert.deepEqual(JSON.parse(annotations[`${YUNIKORN}task-groups`]), [{
    name: annotations[`${YUNIKORN}task-group-name`],
    minMember: 1,
    minResource: { cpu: "1000m", memory: "1536Mi" },
  }, {
    name: ofExecutors(conf, "annotation")[`${YUNIKORN}task-group-name`],
    minMember: 3,
    minResource: { cpu: "2100m", memory: "2624Mi", "nvidia.com/gpu": "1" },
    nodeSelector: { zone: "a", pool: "gpu" },
    tolerations: [{ key: "gpu", operator: "Exists" }],
  }]);
  assert.deepEqual(
    [pod.spec.schedulerName, labels.queue, ofExecutors(conf, "label").queue],
    ["yunikorn", "root.a", "root.a"],
  );
  assert.equal(labels["spark-app-selector"], conf["spark.app.id"]);
});

Deno.test("a run that starts with no executor reserves only its driver", async () => {
  const spec = { executor_instances: { min: 0 }, executor_pod_template_path: "/in/image.yaml" };
  const volcano = await plan({ ...spec, queue: { scheduler: "volcano" } });
  assert.deepEqual(volcano.object("PodGroup").spec, {
    minMember: 1,
    minResources: { cpu: "1000m", memory: "1536Mi" },
  });
  const { pod, conf } = await plan({ ...spec, queue: { scheduler: "yunikorn" } });
  assert.equal(JSON.parse(pod.metadata.annotations[`${YUNIKORN}task-groups`]).length, 1);
  assert.deepEqual(ofExecutors(conf, "annotation"), {});
});

Deno.test("a queue that cannot work is refused at the line to change", async () => {
  const [kueue, volcano, yunikorn] = ["kueue", "volcano", "yunikorn"]
    .map((scheduler) => ({ queue: { scheduler, name: "q" } }));
  for (
    const [spec, message] of [
      [{ queue: { name: "q" } }, /spec.queue.scheduler: is required/],
      [{ queue: { scheduler: "slurm" } }, /spec.queue.scheduler: .*kueue/],
      [{ queue: { scheduler: "kueue" } }, /spec.queue: needs the name of a LocalQueue/],
      [{ queue: { scheduler: "volcano", name: "Big" } }, /spec.queue.name: must be .*lower-case/],
      [{ queue: { scheduler: "yunikorn", name: "a b" } }, /spec.queue.name: is not a valid label/],
      [
        { ...volcano, ...conf({ "K.executor.scheduler.name": "a" }) },
        /scheduler.name"]: disagrees/,
      ],
      [
        { ...yunikorn, driver_pod_template: withDriver({}, { schedulerName: "a" }) },
        /schedulerName: disagrees with the queue's scheduler, yunikorn/,
      ],
      [
        { ...yunikorn, executor_labels: { queue: "other" } },
        /labels.queue: is decided by the queue/,
      ],
      [{ ...yunikorn, driver_labels: { applicationId: "a" } }, /applicationId: is decided/],
      [{ ...kueue, driver_labels: { "kueue.x-k8s.io/pod-group-name": "g" } }, /name"]: is decided/],
      [{
        ...volcano,
        executor_pod_template: {
          metadata: { annotations: { "scheduling.k8s.io/group-name": "g" } },
          spec: { containers: [{ name: "a" }] },
        },
      }, /executor_pod_template.metadata.annotations.*: is decided/],
      [{ ...volcano, executor_pod_template_path: "/a.yaml" }, /cannot size its gang. Only Spark/],
      [conf({ "K.executor.pod.featureSteps": `a.B,${STEP}` }), /names a PodGroup.*set queue/],
      [conf({ "K.driver.pod.featureSteps": STEP }), /names a PodGroup.*set queue/],
      [conf({ "K.scheduler.volcano.podGroupTemplateFile": "/g.yaml" }), /only by spark-submit/],
    ] as const
  ) await assertRefused(spec, message);
});

Deno.test("a job that names its scheduler by hand stays valid", async () => {
  const label = { "kueue.x-k8s.io/queue-name": "q" };
  const half = await plan({ driver_labels: label, executor_labels: label });
  assert.match(half.warnings[0].message, /puts only the driver in Kueue's queue/);
  const same = await plan({ driver_labels: label, queue: { scheduler: "kueue", name: "q" } });
  const own = await plan({
    ...conf({ "K.scheduler.name": "volcano" }),
    driver_annotations: { "scheduling.k8s.io/group-name": "mine" },
  });
  assert.deepEqual([same.warnings, own.warnings, own.object("PodGroup")], [[], [], undefined]);
});

Deno.test("under a Job, Kueue's label is on the pod alone, and Volcano takes no deployed job", async () => {
  const label = "kueue.x-k8s.io/queue-name";
  const { root, pod } = await plan({ retries: 1, queue: { scheduler: "kueue", name: "q" } });
  assert.deepEqual([root.metadata.labels[label], pod.metadata.labels[label]], [undefined, "q"]);
  const queue = { scheduler: "volcano" };
  const retried = await plan({ retries: 1, queue });
  assert.equal(
    retried.pod.metadata.annotations["scheduling.k8s.io/group-name"],
    retried.object("PodGroup").metadata.name,
  );
  await assertRefused({ queue, schedule: "@daily" }, /spec.queue: with schedule, Volcano would/);
  await assertRefused({ queue, restart: "always" }, /spec.queue: with restart, Volcano would/);
});

Deno.test("under a Job, each attempt is one application to YuniKorn", async () => {
  const byHand = conf({ "K.scheduler.name": "yunikorn" });
  for (
    const spec of [{ schedule: "@daily", queue: { scheduler: "yunikorn" } }, {
      retries: 1,
      ...byHand,
    }]
  ) {
    const { pod, conf, env } = await plan(spec);
    assert.deepEqual(
      [pod.metadata.labels[`${YUNIKORN}app-id`], ofExecutors(conf, "label")[`${YUNIKORN}app-id`]],
      ["etl-uniqueautogen", "etl-$(SPARK_DRIVER_POD_UID)"],
    );
    assert.equal(env.SPARK_DRIVER_POD_UID.fieldRef.fieldPath, "metadata.uid");
  }
  const own = await plan({ retries: 1, ...byHand, driver_labels: { applicationId: "mine" } });
  assert.equal(own.pod.metadata.labels[`${YUNIKORN}app-id`], undefined);
});
