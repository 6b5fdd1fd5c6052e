import assert from "node:assert/strict";
import { JobSpec, SparkOnK8S } from "../../mod.ts";
import { cli } from "../support/cli.ts";
import { fakeNodes, node, podOn } from "../support/fake-nodes.ts";
import { jobData } from "../support/files.ts";

type Lists = Parameters<typeof fakeNodes>[0];

/** By default the driver and each executor request 1 core and 1536 MiB. */
async function fitOf(lists: Lists, spec: object = {}) {
  await using api = await fakeNodes(lists);
  using client = new SparkOnK8S({ config_file: api.kubeconfig });
  return await client.fit(JobSpec.fromFile(api.files.write("job.yaml", jobData(spec))));
}

const counts = async (lists: Lists, spec?: object) => {
  const fit = await fitOf(lists, spec);
  return [fit.executors_now, fit.executors_when_empty];
};

const DAEMON = { ownerReferences: [{ kind: "DaemonSet" }] };
const nodes = [node("a", "10", "100Gi")];
const executorPod = (spec: object) => ({ executor_pod_template: { spec } });
const quota = (hard: object, used = {}) => (
  { resourcequotas: [{ metadata: { name: "team" }, spec: { hard }, status: { used } }] }
);

Deno.test("an empty cluster still has its DaemonSets, and finished pods hold nothing", async () => {
  const pods = [
    podOn("a", "1", "1Gi", DAEMON),
    podOn("a", "2", "1Gi", { deletionTimestamp: "2027-01-01T00:00:00Z" }),
    { ...podOn("a", "4", "1Gi"), status: { phase: "Failed" } },
    { ...podOn(undefined, "1", "1Gi"), status: { nominatedNodeName: "a" } },
    podOn(undefined, "4", "1Gi"),
  ];
  const fit = await fitOf({ nodes, pods });
  assert.deepEqual([fit.executors_now, fit.executors_when_empty, fit.fits_now], [5, 8, true]);
  assert.ok(fit.left_out.includes("1 pod waiting for a node"));
});

Deno.test("a pod that is shrinking holds its old size", async () => {
  const status = {
    conditions: [{ type: "PodResizeInProgress" }],
    containerStatuses: [{ name: "main", resources: { requests: { cpu: "5" } } }],
  };
  assert.deepEqual(await counts({ nodes, pods: [{ ...podOn("a", "1", "1Gi"), status }] }), [4, 9]);
});

Deno.test("no executor starts without a place for the driver", async () => {
  const fit = await fitOf({ nodes }, { driver_node_selector: { pool: "none" } });
  assert.deepEqual([fit.executors_now, fit.fits_now, fit.limits_now[0].kind], [0, false, "driver"]);
});

Deno.test("the range covers the places where the driver may land", async () => {
  const mixed = [node("large", "8", "64Gi"), node("small", "1", "2Gi")];
  const fit = await fitOf({ nodes: mixed }, { executor_resources: { cpu: 4 } });
  assert.deepEqual([fit.driver_node, fit.executors_now, fit.executors_now_range], ["large", 1, [
    1,
    2,
  ]]);
});

Deno.test("executors follow the driver into its zone, or keep off its node", async () => {
  const zones = ["x", "x", "y"].map((zone, at) =>
    node(`n${at}`, "4", "64Gi", {}, { zone, host: `${at}` })
  );
  const near = (kind: string, topologyKey: string) => {
    const labelSelector = { matchLabels: { "spark-role": "driver" } };
    const terms = {
      requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey, labelSelector }],
    };
    return { driver_node_selector: { host: "0" }, ...executorPod({ affinity: { [kind]: terms } }) };
  };
  assert.deepEqual(await counts({ nodes: zones }, near("podAffinity", "zone")), [7, 7]);
  assert.deepEqual(await counts({ nodes: zones }, near("podAntiAffinity", "host")), [8, 8]);
});

Deno.test("a quota limits the count, also for devices and for what it demands", async () => {
  const used = await fitOf({ nodes, ...quota({ "requests.cpu": "6" }, { "requests.cpu": "2" }) });
  assert.deepEqual([used.executors_now, used.executors_when_empty], [3, 5]);
  assert.deepEqual([used.limits_now[0].resource, used.better_shape], ["requests.cpu", null]);
  assert.deepEqual(await counts({ nodes, ...quota({ "limits.cpu": "60" }) }), [0, 0]);

  const gpus = { "example.com/gpu": "8", ...nodes[0].status.allocatable };
  const lists = { nodes: [{ ...nodes[0], status: { allocatable: gpus } }] };
  const spec = executorPod({
    containers: [{ name: "a", resources: { limits: { "example.com/gpu": "2" } } }],
  });
  assert.deepEqual(await counts(lists, spec), [4, 4]);
  assert.deepEqual(
    await counts({ ...lists, ...quota({ "requests.example.com/gpu": "5" }) }, spec),
    [2, 2],
  );
});

Deno.test("without a trial on the server, LimitRanges and RuntimeClasses still count", async () => {
  const lists = {
    nodes,
    admit: null,
    limitranges: [{ spec: { limits: [{ type: "Container", defaultRequest: { cpu: "1" } }] } }],
    sandbox: { overhead: { podFixed: { cpu: "1" } } },
  };
  const containers = [{ name: "executor" }, { name: "proxy", image: "proxy" }];
  const fit = await fitOf(lists, executorPod({ runtimeClassName: "sandbox", containers }));
  assert.equal(fit.executors_now, 3);
  assert.match(fit.left_out.join(), /webhooks/);
});

Deno.test("what cannot be read is unknown, with a bound where there is one", async () => {
  for (
    const [lists, spec, bound, why] of [
      [{ nodes: null }, {}, null, /list nodes/],
      [{ nodes: null, ...quota({ pods: "4" }) }, {}, 3, /list nodes/],
      [{ nodes, pods: null }, {}, 9, /pods in all namespaces/],
      [{ nodes, resourcequotas: null }, {}, 9, /resourcequotas/],
      [{ nodes, admit: null, limitranges: null }, {}, null, /limitranges/],
      [{ nodes }, { executor_pod_template_path: "s3a://b/pod.yaml" }, null, /Only Spark can read/],
    ] as const
  ) {
    const fit = await fitOf(lists, spec);
    assert.deepEqual(
      [fit.executors_now, fit.executors_when_empty, fit.fits_now, fit.executors_at_most],
      [null, null, null, bound],
    );
    assert.match(fit.unknown.join(), why);
  }
});

Deno.test("the constraints that are not counted are named", async () => {
  const spread = { maxSkew: 1, topologyKey: "zone", whenUnsatisfiable: "DoNotSchedule" };
  const fit = await fitOf({ nodes }, {
    ...executorPod({ topologySpreadConstraints: [spread] }),
    spark_conf: { "spark.kubernetes.executor.scheduler.name": "other" },
  });
  assert.match(fit.left_out.join(), /executor's topology spread.*executor's scheduler other/);
});

Deno.test("a better shape gives what it promises", async () => {
  for (const [cpu, memory] of [[4, 4096], [3, 12_000], [1, 16_000], [5, 2048]]) {
    const lists = { nodes: ["a", "b", "c"].map((name) => node(name, "7910m", "30Gi")) };
    const before = await fitOf(lists, { executor_resources: { cpu, memory } });
    const { settings, executors_when_empty, cores_when_empty } = before.better_shape!;
    assert.ok(cores_when_empty > before.executors_when_empty! * cpu);
    assert.equal((await fitOf(lists, settings)).executors_when_empty, executors_when_empty);
  }
  assert.equal((await fitOf({ nodes })).better_shape, null);
});

Deno.test("the guide shows real output", async () => {
  const [, guide] = Deno.readTextFileSync("docs/guides/right-size.md").split(
    "## Check that it fits",
  );
  const [job, output] = ["yaml", "text"].map((kind) =>
    guide.split(`\`\`\`${kind}\n`)[1].split("```")[0]
  );
  const taints = [{ key: "nvidia.com/gpu", effect: "NoSchedule" }];
  const nodes = [
    ...[1, 2, 3, 4].map((at) => node(`general-${at}`, "7910m", "29Gi")),
    ...[1, 2].map((at) => node(`large-${at}`, "15890m", "60Gi")),
    node("gpu-1", "15890m", "60Gi", { taints }),
  ];
  const pods = [
    ...nodes.map(({ metadata }) => podOn(metadata.name, "200m", "256Mi", DAEMON)),
    podOn("general-1", "5", "8Gi"),
    podOn("large-1", "2", "40Gi"),
  ];
  await using api = await fakeNodes({ nodes, pods });
  const { stdout, stderr } = await cli(["job", "fit", "-", "--kubeconfig", api.kubeconfig], {
    stdin: job,
  });
  assert.equal(stderr + stdout, output);
});
