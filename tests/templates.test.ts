import assert from "node:assert/strict";
import { jobFromSettings } from "../lib/job/environment.ts";
import { plainLayer } from "../lib/job/layers.ts";
import { buildRun } from "../lib/plan/build.ts";
import { cli } from "./support/cli.ts";
import { folder, JOB_HEAD, jobData } from "./support/files.ts";
import { assertRefused, conf, plan, problemsOf, withParts } from "./support/plans.ts";

/** The explicit lists exist only in the library, which has no offline entry for them. */
function merged(template: object, settings: object = {}) {
  const layer = plainLayer({
    ...jobData(settings).spec,
    name: "etl",
    driver_pod_template: template,
  });
  const { pod, dependents } = buildRun(jobFromSettings([layer], () => undefined));
  return withParts({ resources: [pod, ...dependents] });
}

const withDriver = (container: object, spec: object = {}) => (
  { spec: { containers: [{ name: "driver", ...container }], ...spec } }
);
const named = (...names: string[]) => ({
  spec: { containers: names.map((name) => ({ name, image: "a" })) },
});

Deno.test("merge: the name and namespace are generated", () => {
  const { pod } = merged({ metadata: { name: "mine", namespace: "mine" } }, { namespace: "spark" });
  assert.deepEqual([pod.metadata.name, pod.metadata.namespace], ["etl-preview-driver", "spark"]);
});

Deno.test("merge: identity labels of the template are discarded", () => {
  const keys = ["spark-app-id", "spark-app-name", "spark-role", "spark-ui-proxy"];
  const { pod } = merged({
    metadata: { labels: Object.fromEntries(keys.map((key) => [key, "mine"])) },
  });
  assert.deepEqual(keys.map((key) => pod.metadata.labels[key]), [
    "etl-preview",
    "etl",
    "driver",
    undefined,
  ]);
});

Deno.test("merge: other labels and annotations stay, and explicit ones win", () => {
  const entries = { a: "template", b: "template", "app.kubernetes.io/managed-by": "helm" };
  const explicit = { b: "explicit" };
  const { pod, object } = merged({ metadata: { labels: entries, annotations: entries } }, {
    driver_labels: explicit,
    driver_annotations: explicit,
  });
  for (const { a, b } of [pod.metadata.labels, pod.metadata.annotations]) {
    assert.deepEqual([a, b], ["template", "explicit"]);
  }
  assert.equal(object("Service").metadata.labels["app.kubernetes.io/managed-by"], "helm");
});

Deno.test("merge: the service account and restart policy are the submission's", () => {
  const { spec } =
    merged({ spec: { serviceAccount: "a", serviceAccountName: "a", restartPolicy: "Always" } }).pod;
  assert.deepEqual([spec.serviceAccountName, spec.serviceAccount, spec.restartPolicy], [
    "spark",
    undefined,
    "Never",
  ]);
});

Deno.test("merge: max_runtime replaces the template's deadline only when it is set", () => {
  const template = { spec: { activeDeadlineSeconds: 5 } };
  assert.equal(merged(template).pod.spec.activeDeadlineSeconds, 5);
  assert.equal(merged(template, { max_runtime: 9 }).pod.spec.activeDeadlineSeconds, 9);
});

Deno.test("merge: image, pull policy and arguments are generated, and the command is removed", () => {
  const { container } = merged(
    withDriver({ image: "mine", imagePullPolicy: "Never", args: ["mine"], command: ["mine"] }),
  );
  assert.deepEqual([container.image, container.imagePullPolicy, container.args[0]], [
    "example/spark:1",
    "IfNotPresent",
    "driver",
  ]);
  assert.doesNotMatch(JSON.stringify(container), /mine|command/);
});

Deno.test("merge: CPU and memory are generated, and other resources stay", () => {
  const mine = { cpu: 9, memory: "9Gi", "ephemeral-storage": "1Gi", "nvidia.com/gpu": 1 };
  const template = withDriver({ resources: { requests: mine, limits: mine } });
  const expected = {
    cpu: "1",
    memory: "1536Mi",
    "ephemeral-storage": "1Gi",
    "nvidia.com/gpu": "1",
  };
  assert.deepEqual(merged(template).container.resources, { requests: expected, limits: expected });
  assert.equal(
    merged(template, conf({ "K.driver.request.cores": "200m" })).container.resources.limits.cpu,
    undefined,
  );
});

Deno.test("merge: variables merge by name, and generated ones win", () => {
  const env = ["A", "B", "C", "SPARK_DRIVER_BIND_ADDRESS"].map((name) => ({
    name,
    value: "$(template)",
  }));
  assert.deepEqual(
    merged(withDriver({ env }), { ...conf({ "K.driverEnv.B": "conf" }), secret_values: { C: "x" } })
      .env,
    {
      A: "$(template)",
      B: "conf",
      C: { secretKeyRef: { name: "etl-preview", key: "C" } },
      SPARK_DRIVER_BIND_ADDRESS: { fieldRef: { fieldPath: "status.podIP" } },
    },
  );
});

Deno.test("merge: envFrom has the template's sources first, and none twice", () => {
  const [map, a, b] = [{ configMapRef: { name: "m" } }, { secretRef: { name: "a" } }, {
    secretRef: { name: "b" },
  }];
  const { container } = merged(withDriver({ envFrom: [b, map] }), {
    driver_env_vars_from_secrets: ["a", "b"],
  });
  assert.deepEqual(container.envFrom, [b, map, a]);
});

Deno.test("merge: an explicit volume or init container replaces the whole entry of its name", () => {
  const [volume, init] = [{ name: "a", hostPath: { path: "/a" } }, {
    name: "a",
    image: "explicit",
  }];
  const template = {
    spec: {
      volumes: [{ name: "a", emptyDir: {} }, { name: "b", emptyDir: {} }],
      initContainers: [{ name: "a", image: "t", args: ["t"] }, { name: "b", image: "t" }],
    },
  };
  const { spec } = merged(template, { volumes: [volume], driver_init_containers: [init] }).pod;
  assert.deepEqual(spec.volumes, [volume, template.spec.volumes[1]]);
  assert.deepEqual(spec.initContainers, [init, template.spec.initContainers[1]]);
});

Deno.test("merge: an explicit mount replaces the whole entry at its path", () => {
  const volumeMounts = [{ name: "a", mountPath: "/1", readOnly: true }, {
    name: "a",
    mountPath: "/2",
  }];
  const explicit = { name: "b", mountPath: "/1" };
  const { container } = merged(
    withDriver({ volumeMounts }, { volumes: [{ name: "a" }, { name: "b" }] }),
    { driver_volume_mounts: [explicit] },
  );
  assert.deepEqual(container.volumeMounts, [explicit, volumeMounts[1]]);
});

Deno.test("merge: ports merge by name, or by number when they have none", () => {
  const ports = [{ name: "ui-port", containerPort: 1 }, { containerPort: 7077 }, {
    containerPort: 7077,
    protocol: "UDP",
  }, { name: "jmx", containerPort: 2 }];
  assert.deepEqual(merged(withDriver({ ports })).container.ports, [
    { name: "ui-port", containerPort: 4040 },
    ports[2],
    ports[3],
    { name: "driver-port", containerPort: 7077 },
  ]);
});

Deno.test("merge: node selectors merge by key, and host aliases by IP", () => {
  const alias = (ip: string, name: string) => ({ ip, hostnames: [name] });
  const { spec } = merged(
    {
      spec: {
        nodeSelector: { a: "t", b: "t" },
        hostAliases: [alias("192.0.2.1", "t"), alias("192.0.2.2", "t")],
      },
    },
    { driver_node_selector: { b: "e" }, driver_host_aliases: [alias("192.0.2.1", "e")] },
  ).pod;
  assert.deepEqual(spec.nodeSelector, { a: "t", b: "e" });
  assert.deepEqual(spec.hostAliases, [alias("192.0.2.1", "e"), alias("192.0.2.2", "t")]);
});

Deno.test("merge: tolerations are the template's and then the explicit ones, none twice", () => {
  const { spec } = merged(
    { spec: { tolerations: [{ key: "a", value: "1" }, { key: "b" }] } },
    { driver_tolerations: [{ key: "c" }, { value: "1", key: "a" }, { key: "a", value: "2" }] },
  ).pod;
  assert.deepEqual(spec.tolerations.map(({ key, value = "" }) => key + value), [
    "a1",
    "b",
    "c",
    "a2",
  ]);
});

Deno.test("merge: every other field is kept, even one that we do not know", () => {
  const spec = {
    securityContext: { fsGroup: 185 },
    affinity: { nodeAffinity: {} },
    imagePullSecrets: [{ name: "a" }],
    futureField: { a: [1] },
    enableServiceLinks: true,
  };
  const { pod, container } = merged(
    withDriver({ securityContext: { capabilities: { drop: ["ALL"] } } }, spec),
  );
  for (const key in spec) assert.deepEqual(pod.spec[key], spec[key]);
  assert.deepEqual(container.securityContext, { capabilities: { drop: ["ALL"] } });
});

Deno.test("the selected container comes first, keeps its name and is kubectl's default", async () => {
  const cases: [object, string | undefined, string[]][] = [
    [{}, undefined, ["driver"]],
    [named("only"), undefined, ["only"]],
    [named("a", "driver", "spark-kubernetes-driver"), undefined, [
      "driver",
      "a",
      "spark-kubernetes-driver",
    ]],
    [named("a", "spark-kubernetes-driver"), undefined, ["spark-kubernetes-driver", "a"]],
    [named("a", "driver", "main"), "main", ["main", "a", "driver"]],
  ];
  for (const [driver_pod_template, driver_container_name, names] of cases) {
    const { pod } = await plan({ driver_pod_template, driver_container_name });
    assert.deepEqual(pod.spec.containers.map(({ name }) => name), names);
    assert.equal(pod.metadata.annotations["kubectl.kubernetes.io/default-container"], names[0]);
  }
  await assertRefused({ driver_pod_template: named("a", "b") }, /cannot tell which of a, b/);
  await assertRefused({
    driver_pod_template: named("a", "spark-main"),
    driver_container_name: "spark-mian",
  }, /did you mean "spark-main"/);
  await assertRefused(
    { driver_pod_template: {}, driver_container_name: "a" },
    /no container named "a"/,
  );
});

Deno.test("a template that the contract or the API server refuses is refused offline", async () => {
  const twice = (entry: object) => [entry, entry];
  const sidecar = (more: object) => ({
    spec: { containers: [{ name: "driver" }, { name: "side", image: "a", ...more }] },
  });
  const cases: [unknown, RegExp][] = [
    [withDriver({ env: twice({ name: "A" }) }), /env\[1\]: duplicate entry "A"/],
    [withDriver({ ports: twice({ containerPort: 80 }) }), /duplicate entry "80\/TCP"/],
    [
      withDriver({ volumeMounts: twice({ name: "a", mountPath: "/a" }) }, {
        volumes: [{ name: "a" }],
      }),
      /duplicate entry "\/a"/,
    ],
    [{ spec: { volumes: twice({ name: "a" }) } }, /duplicate entry "a"/],
    [{ spec: { initContainers: twice({ name: "a", image: "a" }) } }, /duplicate entry "a"/],
    [{ spec: { hostAliases: twice({ ip: "192.0.2.1" }) } }, /duplicate entry/],
    [named("driver", "driver"), /already has a container named "driver"/],
    [{ metadata: { uid: "a" } }, /assigned by the server/],
    [{ metadata: { creationTimestamp: "2027-01-02T00:00:00Z" } }, /assigned by the server/],
    [{ metadata: { ownerReferences: [{}] } }, /not accepted/],
    [{ metadata: { generateName: "a" } }, /not accepted/],
    [{ status: { phase: "Running" } }, /status: is not accepted/],
    [{ metadata: { annotations: { "spark-on-k8s.io/a": "b" } } }, /reserved/],
    [{ metadata: { labels: { "a b": "c" } } }, /not a valid key/],
    [{ kind: "Deployment", spec: { template: {} } }, /must have kind Pod/],
    [{ containers: [] }, /unknown setting/],
    [{ spec: { nodeName: "a" } }, /kubernetes.io\/hostname/],
    [{ spec: { containers: { name: "driver" } } }, /expected a list, found a mapping/],
    [sidecar({ image: null }), /needs an image/],
    [sidecar({ name: "Side" }), /lower-case/],
    [sidecar({ ports: [{ containerPort: 4040 }] }), /4040\/TCP is already used/],
    [sidecar({ resources: { requests: { memory: "1GB" } } }), /Kubernetes quantity/],
    [sidecar({ resources: { requests: { cpu: 2 }, limits: { cpu: 1 } } }), /above its limit/],
    [{ spec: { securityContext: { runAsUser: "spark" } } }, /runAsUser: expected a number/],
    ["s3://bucket/driver.yaml", /URL is not fetched/],
    [3, /expected a Pod mapping/],
  ];
  for (const [driver_pod_template, expected] of cases) {
    await assertRefused({ driver_pod_template }, expected);
  }
  await plan({ driver_pod_template: { metadata: { creationTimestamp: null }, status: {} } });
  const quoted = { securityContext: { supplementalGroups: ["185"], runAsNonRoot: "true" } };
  const { pod } = await plan({ driver_pod_template: { spec: quoted } });
  assert.deepEqual(pod.spec.securityContext, { supplementalGroups: [185], runAsNonRoot: true });
  const volumes = twice({ name: "a" });
  await assertRefused({ executor_pod_template: { spec: { volumes } } }, /already has a volume/);
  await assertRefused({ executor_pod_template: { metadata: {} } }, /has no spec/);
  await assertRefused({
    executor_pod_template: withDriver({ volumeMounts: [{ name: "a", mountPath: "/a" }] }),
  }, /no volume named "a"/);
});

Deno.test("a template means what it means to kubectl, as a file, as text or as a mapping", async () => {
  const text = `metadata: {annotations: {cores: 1}}
spec:
  containers:
    - &driver {name: driver, volumeMounts: [{name: v, mountPath: /v, readOnly: yes}]}
    - {<<: *driver, name: side, image: a, args: [010, on]}
  volumes: [{name: v, secret: {secretName: 123, defaultMode: 0644}}]
  tolerations: [{key: spot, value: true, tolerationSeconds: 1_000}]
  affinity: {nodeAffinity: {terms: [{key: size, values: [1.10, no]}]}}
`;
  const indent = (lines: string) => lines.replace(/^/gm, "    ");
  const expanded = text.replace("&driver ", "").replace(
    "<<: *driver",
    "volumeMounts: [{name: v, mountPath: /v, readOnly: yes}]",
  );
  using dir = folder({
    "jobs/file.yaml": `${JOB_HEAD}  driver_pod_template: ../pod.yml`,
    "pod.yml": `\uFEFF---\r\n${text.replaceAll("\n", "\r\n")}`,
    "text.yaml": `${JOB_HEAD}  driver_pod_template: |\n${indent(text)}`,
    "mapping.yaml": `${JOB_HEAD}  driver_pod_template:\n${indent(expanded)}`,
  });
  for (const file of ["jobs/file.yaml", "text.yaml", "mapping.yaml"]) {
    const { pod } = withParts(
      (await cli(["job", "plan", dir.at(file), "--output=json", "--show-secrets"])).json(),
    );
    assert.equal(pod.metadata.annotations.cores, "1");
    assert.deepEqual(pod.spec.containers[1], {
      name: "side",
      image: "a",
      args: ["010", "on"],
      volumeMounts: [{ name: "v", mountPath: "/v", readOnly: true }],
    });
    assert.deepEqual(pod.spec.volumes[0].secret, { secretName: "123", defaultMode: 420 });
    assert.deepEqual(pod.spec.tolerations, [{
      key: "spot",
      value: "true",
      tolerationSeconds: 1000,
    }]);
    assert.deepEqual(pod.spec.affinity.nodeAffinity.terms[0].values, ["1.10", "no"]);
  }
});

Deno.test("an error in inline YAML points into the job file", async () => {
  const problems = await problemsOf(
    `${JOB_HEAD}  driver_pod_template: |\n    metadata:\n      uid: a\n`,
  );
  assert.deepEqual(problems, [
    "10:7 spec.driver_pod_template.metadata.uid: is assigned by the server; remove it",
  ]);
});

Deno.test("an executor template is shipped in a ConfigMap that the driver mounts", () => {
  const { object, conf: sent, container } = merged({}, {
    executor_pod_template: { spec: { priorityClassName: "low" } },
    volumes: [{ name: "a", emptyDir: {} }, { name: "unused", emptyDir: {} }],
    executor_volume_mounts: [{ name: "a", mountPath: "/a" }],
  });
  const { metadata, data } = object("ConfigMap");
  assert.equal(metadata.name, "etl-preview-executor-template");
  assert.deepEqual(JSON.parse(data["executor-template.yaml"]).spec, {
    priorityClassName: "low",
    containers: [{
      name: "spark-kubernetes-executor",
      volumeMounts: [{ name: "a", mountPath: "/a" }],
    }],
    volumes: [{ name: "a", emptyDir: {} }],
  });
  assert.equal(container.volumeMounts[0].mountPath, "/opt/spark/executor-template");
  assert.equal(
    sent["spark.kubernetes.executor.podTemplateFile"],
    "/opt/spark/executor-template/executor-template.yaml",
  );
});
