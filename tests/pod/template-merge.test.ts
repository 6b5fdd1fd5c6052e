import assert from "node:assert/strict";
import { jobFromSettings } from "../../lib/job/environment.ts";
import { plainLayer } from "../../lib/job/layers.ts";
import { buildRun } from "../../lib/plan/build.ts";
import { jobData } from "../support/files.ts";
import { conf, withDriver, withParts } from "../support/plans.ts";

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
      SPARK_APPLICATION_ID: "etl-preview",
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
