import assert from "node:assert/strict";
import { folder, jobData } from "../support/files.ts";
import { assertRefused, conf, plan, planOf } from "../support/plans.ts";

Deno.test("driver keys shape the driver pod as in cluster mode", async () => {
  const { pod, container, env, object } = await plan(conf({
    "spark.driver.memory": "2g",
    "spark.driver.memoryOverheadFactor": 0.25,
    "spark.driver.cores": 2,
    "spark.driver.port": 7000,
    "spark.driver.resource.gpu.amount": 1,
    "spark.driver.resource.gpu.vendor": "nvidia.com",
    "spark.driver.resource.gpu.discoveryScript": "/find.sh",
    "K.driver.request.cores": "500m",
    "K.driver.container.image": "driver:1",
    "K.driver.label.run": "{{APP_ID}}",
    "K.driver.annotation.example.com/note": "a b",
    "K.driver.secrets.tls": "/tls",
    "K.driver.secretKeyRef.DB": "db:password",
    "K.driver.volumes.emptyDir.spark-local-dir-1.mount.path": "/spill",
    "K.driver.volumes.emptyDir.spark-local-dir-1.options.sizeLimit": "1Gi",
    "K.driver.volumes.persistentVolumeClaim.data.mount.path": "/data",
    "K.driver.volumes.persistentVolumeClaim.data.mount.readOnly": true,
    "K.driver.volumes.persistentVolumeClaim.data.options.claimName": "claim",
    "K.driver.node.selector.pool": "drivers",
    "K.node.selector.pool": "all",
    "K.node.selector.zone": "a",
    "K.driverEnv.MODE": "$(HOME)",
    "K.container.image.pullSecrets": "a, b",
    "K.scheduler.name": "volcano",
    "K.authenticate.driver.serviceAccountName": "etl",
    "K.driver.service.annotation.a": "b",
  }));
  assert.deepEqual(container.resources, {
    requests: { cpu: "500m", memory: "2560Mi" },
    limits: { memory: "2560Mi", "nvidia.com/gpu": "1" },
  });
  assert.equal(container.image, "driver:1");
  assert.equal(pod.metadata.labels.run, "etl-preview");
  assert.equal(pod.metadata.annotations["example.com/note"], "a b");
  assert.deepEqual(pod.spec.volumes, [
    { name: "spark-local-dir-1", emptyDir: { sizeLimit: "1Gi" } },
    { name: "data", persistentVolumeClaim: { claimName: "claim", readOnly: true } },
    { name: "tls-volume", secret: { secretName: "tls" } },
  ]);
  assert.deepEqual(container.volumeMounts.map(({ mountPath }) => mountPath), [
    "/spill",
    "/data",
    "/tls",
  ]);
  assert.deepEqual(env.DB, { secretKeyRef: { name: "db", key: "password" } });
  assert.deepEqual([env.MODE, env.SPARK_LOCAL_DIRS], ["$$(HOME)", "/spill"]);
  assert.deepEqual(pod.spec.nodeSelector, { pool: "drivers", zone: "a" });
  assert.deepEqual(pod.spec.imagePullSecrets, [{ name: "a" }, { name: "b" }]);
  assert.deepEqual([pod.spec.schedulerName, pod.spec.serviceAccountName], ["volcano", "etl"]);
  assert.equal(container.ports[0].containerPort, 7000);
  assert.equal(object("Service").spec.ports[0].port, 7000);
  assert.deepEqual(object("Service").metadata.annotations, { a: "b" });
});

Deno.test("conf that cannot be applied, contradicts the run or stops Spark is refused", async () => {
  const cases: [Record<string, unknown>, RegExp][] = [
    [{ "K.driver.podTemplateFile": "a.yaml" }, /set driver_pod_template/],
    [{ "K.driver.pod.featureSteps": "a.B" }, /in driver_pod_template/],
    [
      { "K.driver.requests.cores": 1 },
      /not a key of Spark; set spark.kubernetes.driver.request.cores/,
    ],
    [{ "K.driver.labels.team": "a" }, /did you mean "spark.kubernetes.driver.label.team"/],
    [{ "K.driver.volumes.hostPath.a.mount.path": "/a" }, /also needs options.path/],
    [{ "K.executor.volumes.emptydir.a.mount.path": "/a" }, /did you mean "emptyDir"/],
    [{
      "K.driver.volumes.persistentVolumeClaim.a.mount.path": "/a",
      "K.driver.volumes.persistentVolumeClaim.a.options.claimName": "OnDemand",
    }, /ephemeral volume/],
    [{ "K.executor.secretKeyRef.A": "nokey" }, /SECRET:KEY/],
    [{ "K.driverEnv.SPARK_DRIVER_BIND_ADDRESS": "a" }, /pod's IP/],
    [{ "K.driverEnv.É": "a" }, /printable ASCII/],
    [{ "K.driverEnv.A": "a\0" }, /NUL/],
    [{ "K.executor.label.spark-role": "a" }, /set for each run/],
    [{ "K.executor.label.spark-app-id": "a" }, /generated for each run/],
    [{ "K.driver.annotation.spark-on-k8s.io/a": "a" }, /reserved/],
    [{ "spark.app.id": "a" }, /generated for each run/],
    [{ "spark.driver.host": "a" }, /generated for each run/],
    [{ "K.driver.pod.name": "a" }, /generated for each run/],
    [{ "K.namespace": "other" }, /set namespace instead/],
    [{ "spark.master": "yarn" }, /with a context/],
    [{ "spark.submit.deployMode": "cluster" }, /already runs in the cluster/],
    [{ "spark.driver.memory": "1gb" }, /write 1g/],
    [{ "spark.driver.memory": "1024" }, /write 1024m/],
    [{ "spark.driver.memory": "450m" }, /at least 480 MiB/],
    [{ "spark.executor.memory": "1.5g" }, /write 1536m/],
    [{ "spark.executor.memory": "4096" }, /write 4096m/],
    [{ "spark.executor.cores": "0.5" }, /request.cores/],
    [{ "spark.task.cpus": 2 }, /more than an executor's cores/],
    [
      { "K.driver.limit.cores": "500m" },
      /limit.cores"\]: the cpu request \(1\) is above its limit/,
    ],
    [{ "K.executor.request.cores": "two" }, /Kubernetes quantity/],
    [{ "spark.memory.offHeap.enabled": "yes" }, /true or false/],
    [{ "spark.memory.offHeap.enabled": true }, /at least 1m/],
    [{ "spark.executor.instances": 0 }, /1 or more/],
    [{
      "spark.dynamicAllocation.enabled": true,
      "spark.dynamicAllocation.shuffleTracking.enabled": false,
    }, /needs shuffle tracking/],
    [{ "spark.executor.extraJavaOptions": "-Xmx2g" }, /executor_resources.memory/],
    [{ "spark.executor.heartbeatInterval": "5min" }, /must be below spark.network.timeout/],
    [{ "spark.network.timeout": "30s" }, /at least spark.network.timeoutInterval/],
    [{ "spark.kryoserializer.buffer.max": "2g" }, /at most 2047m/],
    [{ "spark.memory.storageFraction": 1 }, /below 1/],
    [{ "spark.sql.autoBroadcastJoinThreshold": "100Mi" }, /write 100m/],
    [{ "spark.task.resource.gpu.amount": 0.5 }, /spark.executor.resource.gpu.amount/],
    [
      { "spark.executor.resource.gpu.amount": 1, "spark.executor.resource.gpu.vendor": "a.b" },
      /discoveryScript/,
    ],
    [{ "K.authenticate.driver.mounted.caCertFile": "/ca.crt" }, /drop "driver.mounted."/],
    [{
      "K.executor.volumes.persistentVolumeClaim.a.mount.path": "/a",
      "K.executor.volumes.persistentVolumeClaim.a.options.claimName": "OnDemand",
    }, /storageClass/],
    [{ "spark.auth.token": "a" }, /every executor's pod spec/],
    [{ "spark.ui.port": 7077 }, /different ports/],
    [{ "spark.a=b": "c" }, /cannot be empty or hold =/],
  ];
  for (const [entries, expected] of cases) await assertRefused(conf(entries), expected);
  await plan(
    conf({ "K.namespace": "default", "spark.master": "k8s://https://kubernetes.default.svc" }),
  );
});

Deno.test("conf that Spark would skip gets a warning", async () => {
  const { warnings } = await plan(conf({
    "fs.s3a.endpoint": "a",
    "spark.executor.memroy": "4g",
    "spark.dynamicAllocation.maxExecutors": "many",
    "spark.memory.offHeap.size": "1g",
    "spark.executor.extraClassPath": "/a",
  }));
  assert.deepEqual(warnings.map(({ path }) => path.slice(17, -2)), [
    "fs.s3a.endpoint",
    "spark.executor.memroy",
    "spark.dynamicAllocation.maxExecutors",
    "spark.memory.offHeap.size",
  ]);
  assert.match((await plan({ image: "Team/ETL:${TAG}" })).warnings[0].message, /not a valid image/);
  assert.deepEqual((await plan({ image: "host:5000/a/b_c:V1@sha256:0f" })).warnings, []);
});

Deno.test("a near miss of a family of keys gets a warning, and Spark's own keys get none", async () => {
  for (
    const [key, meant] of [
      ["K.executorEnv.A", "spark.executorEnv.A"],
      ["spark.driverEnv.A", "spark.kubernetes.driverEnv.A"],
      ["K.driverenv.A", "spark.kubernetes.driverEnv.A"],
      ["K.executor.labels.a", "spark.kubernetes.executor.label.a"],
      ["K.executor.nodeSelector.a", "spark.kubernetes.executor.node.selector.a"],
      ["K.container.image.pullSecret", "spark.kubernetes.container.image.pullSecrets"],
    ]
  ) assert.ok((await plan(conf({ [key]: "a" }))).warnings[0]?.message.endsWith(`"${meant}"?`), key);
  const { warnings } = await plan(conf({
    "spark.driver.maxResultSize": -1,
    "spark.sql.autoBroadcastJoinThreshold": -1,
    "spark.executor.extraLibraryPath": "/a",
    "spark.executorEnv.A": "a",
    "K.driverEnv.A": "a",
    "K.namespace": "default",
    "K.allocation.batch.delay": "1s",
    "K.executor.scheduler.name": "a",
    "K.executor.decommissionLabel": "a",
    "K.executor.pod.featureSteps": "a.B",
    "K.local.dirs.tmpfs": true,
  }));
  assert.deepEqual(warnings, []);
});

Deno.test("of two explicit values the later layer wins, and a tie names both places", async () => {
  const [setting, key] = [
    { executor_resources: { memory: 16384 } },
    conf({ "spark.executor.memory": "4g" }),
  ];
  const heap = async (base: object, profile: object, ...flags: string[]) => {
    const job = jobData(base, { profiles: { p: { spec: profile } } });
    return (await planOf(job, "--profile", "p", ...flags)).capacity.executor_requests.heap_mib;
  };
  assert.equal(await heap(setting, key), 4096);
  assert.equal(await heap(key, setting), 16384);
  assert.equal(await heap(key, setting, "--conf", "spark.executor.memory=1g"), 1024);
  assert.equal(await heap({ executor_resources: { memory: 4096 }, ...key }, {}), 4096);
  await assertRefused(
    { ...setting, ...key },
    /spark.executor.memory"\]: disagrees with .*:1:\d+: spec.executor_resources.memory/,
  );
  await assertRefused(
    { driver_labels: { a: "b" }, ...conf({ "K.driver.label.a": "c" }) },
    /disagrees/,
  );

  const dynamic = { executor_instances: { min: 1, max: 9, initial: 5 } };
  const counts = async (flag: string) =>
    (await plan(dynamic, "--conf", flag)).capacity.executor_counts;
  assert.deepEqual(await counts("spark.executor.instances=2"), {
    minimum: 1,
    initial: 2,
    maximum: 9,
  });
  assert.deepEqual(await counts("spark.dynamicAllocation.enabled=false"), {
    minimum: 5,
    initial: 5,
    maximum: 5,
  });
});

Deno.test("a default never defeats an explicit setting", async () => {
  const dynamic = await plan({ executor_instances: { max: 1 } });
  assert.equal(dynamic.conf["spark.executor.instances"], undefined);
  assert.equal(dynamic.conf["spark.dynamicAllocation.shuffleTracking.enabled"], "true");
  const factor = await plan({
    executor_resources: { memory: 8192 },
    ...conf({ "K.memoryOverheadFactor": 0.5 }),
  });
  assert.equal(factor.conf["spark.executor.memoryOverhead"], undefined);
  assert.equal(factor.capacity.executor_requests.overhead_mib, 4096);
  assert.equal(factor.capacity.driver_requests.memory_mib, 1536);
});

Deno.test("settings become the documented arguments", async () => {
  const { args, conf, resources } = await plan({
    class_name: "a.Main$",
    packages: ["a:b:1", "c:d:2"],
    app_arguments: ["$(HOME)", "$$", ""],
    ui_reverse_proxy: true,
    executor_labels: { team: "a" },
    executor_annotations: { note: "b" },
    executor_node_selector: { pool: "c" },
  });
  assert.deepEqual(args.slice(0, 7), [
    "driver",
    "--master",
    "k8s://https://kubernetes.default.svc:443",
    "--class",
    "a.Main$$",
    "--packages",
    "a:b:1,c:d:2",
  ]);
  assert.deepEqual(args.slice(-3), ["$$(HOME)", "$$$$", ""]);
  assert.equal(conf["spark.jars.ivy"], "/tmp/.ivy2");
  assert.equal(conf["spark.ui.proxyBase"], "/webserver/ui/default/etl-preview");
  assert.deepEqual(
    ["label.team", "annotation.note", "node.selector.pool"].map((key) =>
      conf[`spark.kubernetes.executor.${key}`]
    ),
    ["a", "b", "c"],
  );
  assert.deepEqual(resources.map(({ metadata }) => metadata.labels["spark-ui-proxy"]), [
    "true",
    "true",
  ]);
});

Deno.test("local files travel in a ConfigMap and reach executors through the driver", async () => {
  using dir = folder({
    "main.py": "",
    "lib/util.py": "x = 1",
    "data.bin": new Uint8Array([0, 255]),
    "other/util.py": "",
  });
  const app_path = "local:///opt/spark/job-files/main.py";
  const { object, conf, container } = await plan({
    app_path,
    files: ["main.py", "lib/util.py", "data.bin"].map(dir.at),
  });
  assert.equal(object("ConfigMap").metadata.name, "etl-preview-files");
  assert.deepEqual(object("ConfigMap").binaryData, {
    "main.py": "",
    "util.py": "eCA9IDE=",
    "data.bin": "AP8=",
  });
  assert.equal(container.volumeMounts[0].mountPath, "/opt/spark/job-files");
  assert.equal(conf["spark.submit.pyFiles"], "file:///opt/spark/job-files/util.py");
  assert.equal(conf["spark.files"], "file:///opt/spark/job-files/data.bin");
  await assertRefused(
    { files: ["lib/util.py", "other/util.py"].map(dir.at) },
    /files\[1\]: a second file is named util.py/,
  );
  await assertRefused(
    { app_path: app_path.replace("main", "mian"), files: [dir.at("main.py")] },
    /did you mean "main.py"/,
  );
  for (const slip of [app_path, "local://opt/app.py"]) {
    assert.equal((await plan({ app_path: slip })).warnings.length, 1);
  }
});
