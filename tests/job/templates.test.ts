import assert from "node:assert/strict";
import { cli } from "../support/cli.ts";
import { folder, JOB_HEAD } from "../support/files.ts";
import { assertRefused, plan, problemsOf, withDriver, withParts } from "../support/plans.ts";

const named = (...names: string[]) => ({
  spec: { containers: names.map((name) => ({ name, image: "a" })) },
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
    [sidecar({ resources: { requests: { "nvidia.com/gpu": 1 } } }), /limit of the same amount/],
    [sidecar({ resources: { limits: { gpu: 1 } } }), /such as nvidia.com\/gpu/],
    [{ spec: { tolerations: [{ key: "a b" }] } }, /not a valid key/],
    [{ spec: { volumes: [{ name: "a", emptyDir: {}, secret: {} }] } }, /one source/],
    [{ spec: { volumes: [{ name: "a", hostPath: { type: "directory" } }] } }, /"Directory"/],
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

Deno.test("an executor template is checked with what Spark adds to it", async () => {
  const mount = (name: string, mountPath: string) => ({ volumeMounts: [{ name, mountPath }] });
  const cases: [object, RegExp][] = [
    [withDriver(mount("a", "/opt/spark/conf"), { volumes: [{ name: "a" }] }), /already mounted/],
    [{ spec: { volumes: [{ name: "spark-local-dir-1" }] } }, /already has a volume/],
    [withDriver({ ports: [{ name: "blockmanager", containerPort: 1 }] }), /already has a port/],
  ];
  for (const [executor_pod_template, expected] of cases) {
    await assertRefused({ executor_pod_template }, expected);
  }
  const containers = [{ name: "logs", image: "a" }, {
    name: "executor",
    image: "a",
    ...mount("spark-local-dir-1", "/a"),
  }];
  const { conf, warnings } = await plan({
    executor_pod_template: { spec: { containers, serviceAccountName: "worker" } },
  });
  assert.equal(conf["spark.kubernetes.authenticate.executor.serviceAccountName"], "worker");
  assert.match(warnings[0].message, /first container, not in "executor"/);
});
