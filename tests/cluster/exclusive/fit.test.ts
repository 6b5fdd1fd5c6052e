import assert from "node:assert/strict";
import { logIn } from "../../support/accounts.ts";
import { cli } from "../../support/cli.ts";
import {
  api,
  cluster,
  clusterTest,
  createNamespace,
  type Json,
  type Namespace,
  until,
} from "../../support/cluster.ts";
import { folder, jobData } from "../../support/files.ts";

const [POOL, GPU] = ["example.com/made-up", "example.com/gpu"];
/** No kubelet stands behind these nodes. */
const TOLERATIONS = [POOL, "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"]
  .map((key) => ({ key, operator: "Exists" }));

function seeded(seed: number) {
  let state = seed * 7919;
  return <Item>(...items: Item[]): Item => {
    state = state * 48271 % 2147483647;
    return items[Math.floor(state / 2147483647 * items.length)];
  };
}

/** Nodes that only this test's pods tolerate. They go with the scope, or else with the namespace. */
async function madeUpNodes(ns: Namespace) {
  const { uid } = (await api(`/api/v1/namespaces/${ns.name}`)).metadata;
  return {
    add: (name: string, allocatable: object, { labels = {}, taints = [], ...spec }: Json = {}) =>
      api("/api/v1/nodes", {
        method: "POST",
        body: {
          metadata: {
            name,
            labels: { ...labels, [POOL]: ns.name, "kubernetes.io/hostname": name },
            ownerReferences: [{ apiVersion: "v1", kind: "Namespace", name: ns.name, uid }],
          },
          spec: { ...spec, taints: [{ key: POOL, effect: "NoSchedule" }, ...taints] },
          status: { capacity: allocatable },
        },
      }),
    async [Symbol.asyncDispose]() {
      await api(`/api/v1/nodes?labelSelector=${POOL}=${ns.name}`, { method: "DELETE" });
    },
  };
}

const container = (name: string, limits: object, rest = {}) => (
  { name, image: cluster.image, resources: { limits }, ...rest }
);

/** How many of the pods the scheduler binds. */
async function bind(ns: Namespace, batch: string, count: number, { metadata, spec }: Json) {
  const labels = { ...metadata?.labels, batch };
  await Promise.all(
    Array.from(
      { length: count },
      (_, at) => ns.create("pods", { metadata: { name: `${batch}-${at}`, labels }, spec }),
    ),
  );
  const pods = await until("the scheduler has tried every pod", async () => {
    const pods = await ns.list("pods", `batch=${batch}`);
    return pods.every(({ status }) => status.conditions?.length) && pods;
  });
  return pods.filter(({ spec }) => spec.nodeName).length;
}

/** In none of these do two nodes tie for the driver, which the scheduler would settle by chance. */
const SEEDS = [1, 2, 3, 4, 15, 6, 7, 8, 9, 20];

/** What each layout adds to the executor's template. */
const TWISTS: Json[] = [
  {},
  { initContainers: [container("init", { cpu: "3", memory: "1Gi" })] },
  {
    initContainers: [
      container("side", { cpu: "250m", memory: "1Gi" }, { restartPolicy: "Always" }),
    ],
  },
  { limits: { [GPU]: "1" } },
  { limits: { "ephemeral-storage": "15Gi" } },
  { tolerations: [{ key: "spot", value: "yes" }] },
  {
    affinity: {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: {
          nodeSelectorTerms: [
            { matchExpressions: [{ key: "zone", operator: "NotIn", values: ["a"] }] },
            { matchExpressions: [{ key: "rank", operator: "Lt", values: ["2"] }] },
          ],
        },
      },
    },
  },
  {
    affinity: {
      podAntiAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [
          {
            topologyKey: "kubernetes.io/hostname",
            labelSelector: { matchLabels: { "spark-role": "executor" } },
          },
        ],
      },
    },
  },
  { ports: [{ containerPort: 9000, hostPort: 9000 }] },
  // The namespace's LimitRange sizes this one.
  { sidecars: [{ name: "plain", image: cluster.image }] },
];

clusterTest("executors_now is what the real scheduler binds, in ten seeded layouts", async (t) => {
  await using ns = await createNamespace();
  await using nodes = await madeUpNodes(ns);
  using files = folder();
  const limits = [{ type: "Container", defaultRequest: { cpu: "700m", memory: "2Gi" } }];
  await ns.create("limitranges", { metadata: { name: "defaults" }, spec: { limits } });

  for (const [index, twist] of TWISTS.entries()) {
    await t.step(`layout ${index}`, async () => {
      const pick = seeded(SEEDS[index]);
      const layout = `${ns.name}-${index}`;
      const work = Array.from({ length: 6 }, (_, rank) => {
        const name = `${layout}-${rank}`;
        const size = {
          cpu: pick("3920m", "6", "7910m", "15890m"),
          memory: pick("7Gi", "14500Mi", "30Gi"),
          pods: pick("3", "110", "110"),
          "ephemeral-storage": pick("10Gi", "20Gi", "40Gi"),
          [GPU]: pick("0", "1", "2"),
        };
        const taints = pick([], [], [], ["NoSchedule"], ["PreferNoSchedule"])
          .map((effect) => ({ key: "spot", value: "yes", effect }));
        const labels = { layout, rank: `${rank}`, zone: pick("a", "b") };
        const spec = { labels, taints, unschedulable: rank === index };
        const tenants = pick([], [0], [0, 1]).map((at) => ({
          name: `tenant-${index}-${rank}-${at}`,
          size: { cpu: pick("300m", "1", "1500m"), memory: pick("1Gi", "5Gi") },
          fate: pick("runs", "runs", "ends", "terminates"),
        }));
        return { name, size, spec, tenants };
      });
      await Promise.all(work.map(async ({ name: nodeName, size, spec, tenants }) => {
        await nodes.add(nodeName, size, spec);
        for (const { name, size, fate } of tenants) {
          const spec = {
            nodeName,
            tolerations: [{ operator: "Exists" }],
            containers: [container("main", size)],
          };
          await ns.create("pods", { metadata: { name }, spec });
          if (fate === "ends") {
            await ns.patch(`pods/${name}/status`, { status: { phase: "Succeeded" } });
          }
          if (fate === "terminates") await ns.delete(`pods/${name}?gracePeriodSeconds=3600`);
        }
      }));

      const { limits, ports, sidecars = [], tolerations = [], ...rest } = twist;
      const [cpu, memory] = [pick(1, 2), pick(2048, 5000)];
      const template = (own: object) => ({
        ...rest,
        tolerations: [...TOLERATIONS, ...tolerations],
        containers: [{ name: "spark", ports, resources: { limits }, ...own }, ...sidecars],
      });
      const file = files.write(
        "job.yaml",
        jobData({
          image: cluster.image,
          driver_resources: { cpu: 1, memory: pick(1024, 4096) },
          driver_node_selector: { layout },
          driver_pod_template: { spec: { tolerations: TOLERATIONS } },
          executor_resources: { cpu, memory, memory_overhead: 500 },
          executor_node_selector: { layout },
          executor_pod_template: { spec: template({}) },
        }),
      );
      const fit = await cli(["job", "fit", file, ...ns.flags, "--output=json"]);
      assert.equal(fit.code, 0, fit.stderr);
      const { executors_now } = fit.json();

      const plan = await cli(["job", "plan", file, "-n", ns.name, "--output=json"]);
      assert.equal(await bind(ns, `driver-${index}`, 1, plan.json().resources[0]), 1);
      const resources = { requests: { cpu: `${cpu}`, memory: `${memory + 500}Mi` }, limits };
      const bound = await bind(ns, `executor-${index}`, executors_now + 2, {
        metadata: { labels: { "spark-role": "executor" } },
        spec: { ...template({ image: cluster.image, resources }), nodeSelector: { layout } },
      });
      assert.ok(bound > 0);
      assert.equal(executors_now, bound);
    });
  }
});

clusterTest(
  "fit counts a real quota and policy, and gives no number that it cannot know",
  async () => {
    await using ns = await createNamespace();
    await using nodes = await madeUpNodes(ns);
    await nodes.add(ns.name, { cpu: "32", memory: "128Gi", pods: "110" });
    const spec = { tolerations: TOLERATIONS, nodeSelector: { [POOL]: ns.name } };
    using files = folder({
      "job.yaml": jobData({ driver_pod_template: { spec }, executor_pod_template: { spec } }),
      stranger: await logIn(ns, "stranger"),
    });
    const fit = async (...flags: string[]) =>
      (await cli(["job", "fit", files.at("job.yaml"), "-n", ns.name, "--output=json", ...flags]))
        .json();
    const admin = ["--kubeconfig", cluster.kubeconfig];

    await ns.create("resourcequotas", {
      metadata: { name: "team" },
      spec: { hard: { "requests.cpu": "6" } },
    });
    await until(
      "the quota is counted",
      async () => (await ns.get("resourcequotas/team")).status.used,
    );
    const limited = await fit(...admin);
    assert.deepEqual([limited.executors_now, limited.limits_now[0].kind], [5, "quota"]);

    const blind = await fit("--kubeconfig", files.at("stranger"));
    assert.deepEqual([blind.error, blind.executors_now, blind.executors_when_empty], [
      null,
      null,
      null,
    ]);
    assert.match(blind.unknown.join(), /right to list nodes/);

    const limits = [{ type: "Container", max: { memory: "2Gi" } }];
    await ns.create("limitranges", { metadata: { name: "small" }, spec: { limits } });
    const refused = await until("the LimitRange applies", async () => {
      const result = await fit(...admin, "--set", "executor_resources.memory=4096");
      return result.executors_now === 0 && result;
    }, { seconds: 40 });
    assert.match(refused.limits_now[0].message, /maximum memory usage per Container is 2Gi/);
  },
);
