import assert from "node:assert/strict";
import { load } from "js-yaml";
import { cli } from "../support/cli.ts";
import { folder } from "../support/files.ts";
import { assessed, manifest, runAssess as run, uncoveredFields } from "../support/migration.ts";
import { mutations } from "../support/mutations.ts";

const ROLE = {
  cores: 2,
  coreRequest: "500m",
  coreLimit: "3",
  memory: "2g",
  memoryOverhead: "600m",
  image: "role:1",
  serviceAccount: "etl",
  javaOptions: "-Dx=1",
  labels: { tier: "a" },
  annotations: { note: "b" },
  nodeSelector: { pool: "c" },
  env: [{ name: "A", value: "1" }],
  envVars: { B: "2", C: "$(A)" },
  envFrom: [{ configMapRef: { name: "m" } }],
  envSecretKeyRefs: { D: { name: "s", key: "k" } },
  secrets: [{ name: "gcp", path: "/gcp", secretType: "GCPServiceAccount" }],
  configMaps: [{ name: "app.conf", path: "/conf" }],
  volumeMounts: [{ name: "data", mountPath: "/data" }],
  gpu: { name: "nvidia.com/gpu", quantity: 1 },
  hostNetwork: true,
  hostAliases: [{ ip: "192.0.2.1", hostnames: ["db"] }],
  dnsConfig: { searches: ["example.com"] },
  affinity: { nodeAffinity: {} },
  tolerations: [{ key: "spot", operator: "Exists" }],
  podSecurityContext: { runAsUser: 185 },
  securityContext: { readOnlyRootFilesystem: true, fsGroup: 185 },
  sidecars: [{
    name: "side",
    image: "side:1",
    args: ["a"],
    env: [{ name: "E", value: "e" }],
    volumeMounts: [{ name: "logs", mountPath: "/logs" }],
  }],
  initContainers: [{ name: "init", image: "init:1" }],
  lifecycle: { preStop: { exec: { command: ["sleep", "1"] } } },
  ports: [{ name: "jmx", containerPort: 9010, protocol: "TCP" }],
  priorityClassName: "high",
  schedulerName: "custom",
  shareProcessNamespace: true,
  terminationGracePeriodSeconds: 5,
  template: {
    metadata: { labels: { from: "template" } },
    spec: { topologySpreadConstraints: [{ maxSkew: 1 }] },
  },
};

const FULL = manifest({
  mode: "cluster",
  sparkVersion: "4.1.2",
  mainClass: "a.Main",
  arguments: ["x", 1],
  imagePullPolicy: "Always",
  imagePullSecrets: ["registry"],
  sparkConf: { "spark.x": "y", "spark.executor.memory": "9g" },
  hadoopConf: { "fs.defaultFS": "s3a://b" },
  hadoopConfigMap: "hadoop",
  sparkConfigMap: "spark",
  deps: {
    jars: ["s3a://b/a.jar", "s3a://b/b.jar"],
    files: ["s3a://b/f"],
    pyFiles: ["s3a://b/p.py"],
    archives: ["s3a://b/z.zip"],
    packages: ["a:b:1"],
    excludePackages: ["c:d"],
    repositories: ["https://example.com/m2"],
  },
  nodeSelector: { zone: "z" },
  volumes: [{ name: "data", emptyDir: {} }, { name: "logs", emptyDir: {} }, {
    name: "unused",
    emptyDir: {},
  }],
  dynamicAllocation: {
    enabled: true,
    minExecutors: 1,
    initialExecutors: 2,
    maxExecutors: 8,
    shuffleTrackingEnabled: true,
    shuffleTrackingTimeout: 1000,
  },
  restartPolicy: { type: "Never" },
  driver: { ...ROLE, podName: "fixed", serviceLabels: { s: "l" }, serviceAnnotations: { s: "a" } },
  executor: { ...ROLE, instances: 3, deleteOnTermination: false },
}, { namespace: "jobs", labels: { team: "data" }, uid: "1" });

Deno.test("all that a template or conf can express reaches both roles' pods", async () => {
  const application = await assessed(FULL);
  assert.deepEqual([application.migration_ready, application.draft_error], [true, null]);
  assert.deepEqual(uncoveredFields(FULL, application), []);
  assert.equal(
    application.finding('spec.sparkConf["spark.executor.memory"]').status,
    "approximated",
  );
  assert.equal(application.finding("spec.volumes[2]").status, "ignored");
  assert.equal(
    application.finding("spec.executor.memory").target,
    "spec.executor_resources.memory",
  );

  const { pod, container, conf, env, capacity, object, args, namespace } = await application.plan();
  const executor = JSON.parse(object("ConfigMap").data["executor-template.yaml"]);
  for (const { metadata, spec } of [pod, executor]) {
    const [spark, side] = spec.containers;
    for (
      const key of [
        "hostNetwork",
        "hostAliases",
        "dnsConfig",
        "affinity",
        "tolerations",
        "initContainers",
        "priorityClassName",
        "schedulerName",
        "shareProcessNamespace",
        "terminationGracePeriodSeconds",
      ]
    ) {
      assert.deepEqual(spec[key], ROLE[key], key);
    }
    assert.deepEqual([side, spark.lifecycle, spark.envFrom, spark.ports[0]], [
      ROLE.sidecars[0],
      ROLE.lifecycle,
      ROLE.envFrom,
      ROLE.ports[0],
    ]);
    assert.deepEqual([spec.securityContext, spark.securityContext], [{
      runAsUser: 185,
      fsGroup: 185,
    }, { readOnlyRootFilesystem: true }]);
    assert.deepEqual([
      metadata.labels.from,
      spec.dnsPolicy,
      spark.resources.limits["nvidia.com/gpu"],
    ], ["template", "ClusterFirstWithHostNet", "1"]);
    assert.deepEqual(spark.volumeMounts.slice(0, 4).map(({ mountPath }) => mountPath), [
      "/conf",
      "/data",
      "/etc/hadoop/conf",
      "/etc/spark/conf",
    ]);
    assert.deepEqual(spark.env.slice(0, 4).map(({ name }) => name), [
      "A",
      "HADOOP_CONF_DIR",
      "SPARK_CONF_DIR",
      "C",
    ]);
    assert.ok(!spec.volumes.some(({ name }) => name === "unused"));
  }
  assert.deepEqual([namespace, container.image, container.imagePullPolicy, args.slice(-2)], [
    "jobs",
    "role:1",
    "Always",
    ["x", "1"],
  ]);
  assert.deepEqual(container.resources.requests, { cpu: "500m", memory: "2648Mi" });
  assert.deepEqual([env.B, env.C, env.GOOGLE_APPLICATION_CREDENTIALS], [
    "2",
    "$(A)",
    "/gcp/key.json",
  ]);
  assert.deepEqual(pod.spec.nodeSelector, { zone: "z", pool: "c" });
  assert.deepEqual([pod.metadata.labels.team, conf["spark.kubernetes.executor.label.team"]], [
    "data",
    "data",
  ]);
  assert.deepEqual([
    conf["spark.jars"],
    conf["spark.hadoop.fs.defaultFS"],
    conf["spark.executorEnv.B"],
  ], ["s3a://b/a.jar,s3a://b/b.jar", "s3a://b", "2"]);
  assert.deepEqual(capacity.executor_counts, { minimum: 1, initial: 3, maximum: 8 });
});

Deno.test("a draft keeps the operator's pod sizes and defaults", async () => {
  const sizes = async (spec: object) => {
    const { capacity, container, pod } = await (await assessed(manifest(spec))).plan();
    assert.deepEqual([container.resources.limits.cpu, pod.spec.serviceAccountName], [
      undefined,
      "default",
    ]);
    return [
      capacity.driver_requests.memory_mib,
      capacity.executor_requests.memory_mib,
      capacity.executor_counts.maximum,
    ];
  };
  const big = { driver: { memory: "8g" }, executor: { memory: "10g" } };
  assert.deepEqual(await sizes({}), [1408, 1408, 1]);
  assert.deepEqual(await sizes(big), [9011, 11264, 1]);
  assert.deepEqual(await sizes({ ...big, type: "Python", mainApplicationFile: "local:///a.py" }), [
    11468,
    14336,
    1,
  ]);
  assert.deepEqual(await sizes({ ...big, memoryOverheadFactor: "0.5" }), [12288, 15360, 1]);
  assert.deepEqual(await sizes({ driver: { memory: "2Gi", cores: 0.1 } }), [2432, 1408, 1]);
});

Deno.test("what has no counterpart, is unknown or is refused, is reported with an alternative", async () => {
  const source = manifest({
    batchScheduler: "kube-scheduler",
    sparkUIOptions: { serviceType: "NodePort" },
    driverIngressOptions: [{ servicePort: 1 }],
    monitoring: { exposeDriverMetrics: true, prometheus: { port: 1 } },
    suspend: true,
    driver: { memoryLimit: "4g", tolerance: [1], cores: [1] },
    sparkConf: { "spark.kubernetes.driver.pod.featureSteps": "a.B" },
  });
  const { findings, migration_ready, draft_error, ...rest } = await assessed(source);
  const unsupported = findings.filter(({ status }) => status === "unsupported");
  assert.deepEqual([migration_ready, draft_error, rest.counts.unsupported], [false, null, 9]);
  assert.ok(unsupported.every(({ note, alternative }) => note && alternative));
  assert.deepEqual(uncoveredFields(source, { findings }), []);
  const { code, stdout } = await run(source);
  assert.equal(code, 0);
  assert.match(stdout, /^etl: not ready \(9 unsupported.*\n {2}unsupported /);
});

Deno.test("drafts and reports hold no credential, and say where each one goes", async () => {
  const role = {
    javaOptions: "-Da=1 -Ddb.password=MARKER1",
    env: [{ name: "API_TOKEN", value: "MARKER2" }],
    envVars: { DB: "postgres://u:MARKER3@db/x" },
    annotations: { "example.com/secret": "MARKER4" },
    sidecars: [{
      name: "side",
      image: "a",
      args: ["--token", "MARKER5"],
      command: ["sh", "-c", "curl -H 'Authorization: Bearer MARKER6' --password MARKER7"],
    }],
  };
  const source = manifest({
    driver: role,
    executor: role,
    hadoopConf: { "fs.s3a.secret.key": "MARKER8" },
    arguments: ["--password", "MARKER9", "--api-key=MARKER0"],
  }, { annotations: { last: "MARKER" } });
  using dir = folder();
  const results = [await run(source), await run(source, "--output=json", "--draft-dir", dir.path)];
  assert.doesNotMatch(
    JSON.stringify(results) + Deno.readTextFileSync(dir.at("etl.yaml")),
    /MARKER/,
  );
  const { draft, finding, draft_error } = await assessed(source);
  assert.equal(draft_error, null);
  assert.deepEqual(draft.spec.spark_conf_from_secrets["spark.hadoop.fs.s3a.secret.key"], {
    name: "etl-credentials",
    key: "spark.hadoop.fs.s3a.secret.key",
  });
  assert.equal(
    draft.spec.spark_conf["spark.executor.extraJavaOptions"],
    "-Da=1 -Ddb.password=$(CREDENTIAL)",
  );
  assert.match(finding("spec.driver.env").note, /key API_TOKEN of the Secret etl-credentials/);
  assert.match(finding("spec.driver.sidecars").note, /of the Secret etl-credentials/);
  assert.equal(finding("spec.arguments").status, "unsupported");
});

Deno.test("a credential found in one place is in no other place of the draft", async () => {
  const role = {
    javaOptions: "-Da=MARKER-1",
    env: [{ name: "A", value: "MARKER-2" }, { name: "API_TOKEN", value: "MARKER-3" }],
    annotations: { note: "was MARKER-3" },
    labels: { a: "MARKER-1" },
    sidecars: [{ name: "side", image: "a", args: ["login", "MARKER-1", "MARKER%2F4"] }],
  };
  const { draft, draft_error, ...rest } = await assessed(manifest({
    driver: role,
    executor: role,
    sparkConf: {
      "spark.db.url": "postgres://u:MARKER-1@db/x",
      "spark.db.password": "MARKER/4",
      "spark.other.password": "spark",
      "spark.a": "MARKER-3",
      "spark.home": "/opt/spark",
    },
    arguments: ["--password", "MARKER-2", "MARKER-1"],
  }));
  assert.doesNotMatch(JSON.stringify([draft, rest]), /MARKER/);
  assert.deepEqual([draft_error, draft.spec.image], [null, "spark:1"]);
  assert.equal(draft.spec.spark_conf["spark.home"], "/opt/spark");
});

Deno.test("what only refers to a secret stays as it is", async () => {
  const script = 'export TOKEN=$(cat /var/run/token); curl -H "Authorization: Bearer $TOKEN" x';
  const init = (command: string) => ({ name: "init", image: "a", command: ["sh", "-c", command] });
  const words = ["--primary-key", "id", "--secret-id", "prod/db", "--max-tokens", "512"];
  const annotations = { "checksum/secret": "0f", "secret.reloader.stakater.com/reload": "a" };
  const { draft: { spec }, migration_ready } = await assessed(manifest({
    arguments: words,
    driver: { annotations, initContainers: [init(script)] },
    executor: { initContainers: [init("PGPASSWORD=x; psql")] },
  }));
  assert.deepEqual([migration_ready, spec.app_arguments, spec.driver_annotations], [
    true,
    words,
    annotations,
  ]);
  assert.equal(spec.driver_pod_template.spec.initContainers[0].command[2], script);
  assert.equal(
    spec.executor_pod_template.spec.initContainers[0].command[2],
    "PGPASSWORD=$(CREDENTIAL); psql",
  );
});

Deno.test("a variable still comes after those that it refers to", async () => {
  const { plan, finding } = await assessed(manifest({
    driver: {
      envSecretKeyRefs: { PW: { name: "s", key: "k" } },
      envVars: { BOTH: "loses" },
      env: [{ name: "URL", value: "postgresql://u:$(PW)@h/db" }, { name: "BOTH", value: "wins" }],
    },
    executor: { env: [{ name: "ID", value: "$(SPARK_EXECUTOR_ID)" }] },
  }));
  const { env, object } = await plan();
  assert.deepEqual([Object.keys(env).slice(0, 2), env.BOTH], [["PW", "URL"], "wins"]);
  assert.match(
    Object.values(object("ConfigMap").data)[0],
    /spark-exec-id.*\$\(SPARK_EXECUTOR_ID\)/,
  );
  assert.equal(finding("spec.executor.env").status, "mapped");
  const late = await assessed(
    manifest({ driver: { env: [{ name: "A", value: "$(SPARK_USER)" }] } }),
  );
  assert.equal(late.finding("spec.driver.env").status, "unsupported");
});

Deno.test("a reference in the arguments turns on expand_env, and other conf stays as it is", async () => {
  const { draft, migration_ready, plan } = await assessed(manifest({
    arguments: ["s3://$(BUCKET)/out"],
    sparkConf: { "spark.app.price": "$$", "spark.kubernetes.driver.annotation.a": "$(B)" },
  }));
  assert.deepEqual([migration_ready, draft.spec.expand_env], [true, true]);
  const { args, conf, pod } = await plan();
  assert.deepEqual(
    [args.at(-1), conf["spark.app.price"], pod.metadata.annotations.a],
    ["s3://$(BUCKET)/out", "$$$$", "$(B)"],
  );
  assert.equal((await assessed(manifest({ arguments: ["$5"] }))).draft.spec.expand_env, undefined);
});

Deno.test("Lists, many documents, v1beta1, anchors and schedules are read", async () => {
  const { spec: template, ...head } = manifest();
  const scheduled = {
    ...head,
    kind: "ScheduledSparkApplication",
    metadata: { name: "nightly", namespace: "jobs" },
    spec: { schedule: "CRON_TZ=Europe/Paris 0 4 * * *", concurrencyPolicy: "Forbid", template },
  };
  const text = `${JSON.stringify({ kind: "List", items: [manifest(), scheduled] })}
---
kind: ConfigMap
---
${JSON.stringify(manifest({}, { name: "../escape" }))}
---
apiVersion: sparkoperator.k8s.io/v1beta1
kind: SparkApplication
metadata: {name: etl, namespace: other}
spec:
  image: a
  mainApplicationFile: local:///a.jar
  nodeSelector:
  sparkConf: {spark.version.x: 1.10}
  driver: &role {labels: {version: 3.10}}
  executor: {<<: *role, instances: 2}
`;
  using dir = folder();
  const { applications, skipped, migration_ready } =
    (await run(text, "--output=json", "--draft-dir", dir.at("out"))).json();
  assert.equal(migration_ready, true);
  assert.deepEqual(skipped.map(({ document, kind }) => [document, kind]), [[2, "ConfigMap"], [
    3,
    "SparkApplication",
  ]]);
  assert.deepEqual([...Deno.readDirSync(dir.path)].map(({ name }) => name), ["out"]);
  assert.deepEqual(
    applications.map(({ draft_file }) => draft_file),
    ["etl", "nightly", "etl-2"].map((name) => dir.at(`out/${name}.yaml`)),
  );
  assert.deepEqual(applications[2].draft.spec.executor_labels, { version: "3.10" });
  assert.equal(
    (await cli(["job", "validate", dir.at("out")])).stdout,
    "Valid: 3 files, 3 definitions\n",
  );
  const { spec } = load(Deno.readTextFileSync(dir.at("out/nightly.yaml")));
  assert.deepEqual([spec.schedule.cron, spec.schedule.time_zone], ["0 4 * * *", "Europe/Paris"]);
  assert.equal([...Deno.readDirSync(dir.at("out"))].length, 3);

  dir.write("out/etl.yaml", "edited");
  assert.match(
    (await run(manifest(), "--draft-dir", dir.at("out"))).stderr,
    /etl.yaml: error: already exists/,
  );
  assert.equal(Deno.readTextFileSync(dir.at("out/etl.yaml")), "edited");
});

Deno.test("bad input exits 1 with its cause", async () => {
  for (
    const [text, message] of [
      ["a: [", /invalid YAML/],
      [
        "kind: SparkApplication\nmetadata:\n  name: {{ .Release.Name }}\n",
        /:3:9: error: is an unrendered Helm/,
      ],
      ["{{- if .Values.on }}\nkind: SparkApplication\n{{- end }}", /unrendered Helm/],
      ["kind: Pod", /holds no SparkApplication/],
    ] as const
  ) {
    const { code, stderr } = await run(text);
    assert.equal(code, 1);
    assert.match(stderr, message);
  }
});

Deno.test("a manifest of any shape is assessed, and never crashes", async () => {
  const { executor: _, ...spec } = FULL.spec;
  const controller = manifest({
    restartPolicy: { type: "OnFailure", onFailureRetries: 1 },
    timeToLiveSeconds: 1,
    batchScheduler: "yunikorn",
    batchSchedulerOptions: { queue: "q" },
    monitoring: {
      exposeDriverMetrics: true,
      metricsProperties: "a=b",
      prometheus: { jmxExporterJar: "/a", port: 1 },
    },
  });
  const schedule = { schedule: "@every 1m", timeZone: "UTC", template: controller.spec };
  const apache = {
    pyFiles: "local:///a.py",
    sparkConf: { "spark.kubernetes.container.image": "a" },
    driverSpec: { podTemplateSpec: { spec: { containers: [{ name: "a" }] } } },
    applicationTolerations: {
      restartConfig: { restartPolicy: "OnFailure", maxRestartOnFailure: 1 },
    },
  };
  const items = [
    { ...FULL, spec },
    controller,
    { ...controller, kind: "ScheduledSparkApplication", spec: schedule },
    { ...controller, apiVersion: "spark.apache.org/v1", spec: apache },
  ].flatMap((source) => [...mutations(source)]);
  const { code, stderr } = await run({ kind: "List", items });
  assert.deepEqual([code, stderr], [0, ""]);
});
