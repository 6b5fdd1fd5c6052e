// What an operator's controller did around the pods, as settings.
import assert from "node:assert/strict";
import { load } from "js-yaml";
import { assessed, manifest, uncoveredFields } from "../support/migration.ts";

/** A ready application, every field of which has a finding. */
async function ready(source: object) {
  const application = await assessed(source);
  const blocking = application.findings.filter(({ status }) => status === "unsupported");
  assert.deepEqual([blocking, application.draft_error], [[], null]);
  assert.deepEqual(uncoveredFields(source, application), []);
  return { ...application, spec: application.draft.spec };
}

const scheduled = (spec: object, template: object = {}) => ({
  ...manifest(),
  kind: "ScheduledSparkApplication",
  spec: { ...spec, template: manifest(template).spec },
});

Deno.test("restart policies and lifetimes become settings", async () => {
  const settings = async (spec: object) => {
    const { retries, restart, ttl_after_finished } = (await ready(manifest(spec))).spec;
    return [retries, restart, ttl_after_finished];
  };
  const counts = { onFailureRetries: 3, onFailureRetryInterval: 5, onSubmissionFailureRetries: 9 };
  const policy = (type: string) => ({ restartPolicy: { type, ...counts }, timeToLiveSeconds: 60 });
  const none = undefined;
  assert.deepEqual(await settings(policy("OnFailure")), [3, none, 60]);
  assert.deepEqual(await settings(policy("Always")), [none, "always", none]);
  assert.deepEqual(await settings(policy("Never")), [none, none, 60]);
  assert.deepEqual(await settings({ restartPolicy: "OnFailure" }), [0, none, none]);
  assert.deepEqual(await settings({ failureRetries: 2, timeToLiveSeconds: -1 }), [none, none, 0]);
  const { finding } = await ready(manifest(policy("OnFailure")));
  assert.match(finding("spec.restartPolicy.onFailureRetryInterval").note, /10 seconds/);
  assert.equal(finding("spec.timeToLiveSeconds").status, "mapped");
  for (const restartPolicy of ["Sometimes", { type: "OnFailure", onFailureRetries: "many" }]) {
    assert.equal((await assessed(manifest({ restartPolicy }))).migration_ready, false);
  }
});

Deno.test("under a Job, the driver's sidecars become native ones", async () => {
  const [init, side] = [{ name: "init", image: "a" }, { name: "side", image: "b" }];
  const role = { initContainers: [init], sidecars: [side] };
  const { spec, finding, notes } = await ready(
    manifest({ timeToLiveSeconds: 9, driver: role, executor: role }),
  );
  const [driver, executor] = [spec.driver_pod_template.spec, spec.executor_pod_template.spec];
  assert.deepEqual(driver.initContainers, [init, { ...side, restartPolicy: "Always" }]);
  assert.deepEqual([driver.containers.length, executor.containers.length], [1, 2]);
  assert.equal(finding("spec.driver.sidecars").status, "approximated");
  assert.match(notes[0], /exits by itself/);
});

Deno.test("a schedule keeps the operator's defaults, zone and limits", async () => {
  assert.deepEqual(
    (await ready(scheduled({ schedule: "0 2 * * *", timeZone: "Local" }))).spec.schedule,
    {
      cron: "0 2 * * *",
      concurrency: "allow",
      keep_succeeded: 1,
      keep_failed: 1,
    },
  );
  const { spec, finding } = await ready(scheduled({
    schedule: "CRON_TZ=Europe/Paris @daily",
    timeZone: "Asia/Tokyo",
    concurrencyPolicy: "Replace",
    suspend: true,
    successfulRunHistoryLimit: 0,
    failedRunHistoryLimit: 7,
  }, { restartPolicy: { type: "OnFailure", onFailureRetries: 2 } }));
  assert.deepEqual([spec.retries, spec.schedule], [2, {
    cron: "@daily",
    time_zone: "Europe/Paris",
    concurrency: "replace",
    suspend: true,
    keep_succeeded: 0,
    keep_failed: 7,
  }]);
  assert.equal(finding("spec.timeZone").status, "approximated");
  const interval = await ready({
    ...scheduled({ schedule: "@every 7m" }),
    metadata: { name: "a".repeat(60) },
  });
  assert.deepEqual([interval.spec.schedule.cron, interval.name.length], ["@every 7m", 52]);
  for (
    const source of [
      scheduled({}),
      scheduled({ schedule: "61 * * * *" }),
      scheduled({ schedule: "@daily", timeZone: "Mars/Olympus" }),
      scheduled({ schedule: "@daily" }, { restartPolicy: { type: "Always" } }),
    ]
  ) assert.equal((await assessed(source)).migration_ready, false, JSON.stringify(source.spec));
});

Deno.test("a time that a clock change skips or repeats is moved, and the report says so", async () => {
  const { spec, finding } = await ready(
    scheduled({ schedule: "30 2 * * *", timeZone: "Europe/Paris" }),
  );
  const { status, note } = finding("spec.schedule");
  assert.deepEqual([spec.schedule.cron, status], ["0 3 * * *", "approximated"]);
  assert.match(note, /02:30.*nearest safe one, "0 3 \* \* \*"/);
});

Deno.test("batch schedulers become a queue", async () => {
  const options = { queue: "q", priorityClassName: "high", resources: { cpu: 9 } };
  const volcano = { batchScheduler: "volcano", batchSchedulerOptions: options };
  const { plan, finding } = await ready(manifest({ ...volcano, driver: { schedulerName: "a" } }));
  assert.deepEqual((await plan()).object("PodGroup").spec, {
    minMember: 1,
    minResources: { cpu: "2000m", memory: "2816Mi" },
    queue: "q",
    priorityClassName: "high",
  });
  assert.equal(finding("spec.batchSchedulerOptions.resources").status, "approximated");
  const yunikorn = await ready(manifest({ ...volcano, batchScheduler: "yunikorn" }));
  assert.deepEqual(yunikorn.spec.queue, { scheduler: "yunikorn", name: "q" });
  const labels = { "kueue.x-k8s.io/queue-name": "q" };
  const kueue = await ready(manifest({ suspend: true }, { labels }));
  assert.deepEqual(kueue.spec.queue, { scheduler: "kueue", name: "q" });

  const nightly = await ready(scheduled({ schedule: "@daily" }, volcano));
  assert.equal(nightly.spec.queue, undefined);
  assert.deepEqual(nightly.spec.executor_annotations, { "scheduling.volcano.sh/queue-name": "q" });
  assert.match(nightly.finding("spec.template.batchScheduler").note, /no gang is reserved/);
});

const MONITORING = {
  exposeDriverMetrics: true,
  exposeExecutorMetrics: true,
  prometheus: { jmxExporterJar: "/jmx.jar" },
};

/** Each role's pod, and the text of the file that its agent reads. */
async function monitored(monitoring: object, rest: object = {}) {
  const application = await ready(manifest({ monitoring, ...rest }, { namespace: "jobs" }));
  const { pod, conf, object } = await application.plan();
  const template = object("ConfigMap")?.data["executor-template.yaml"];
  const [driver, executor] = [pod, template && JSON.parse(template)].map((each) => {
    const mount = each?.spec.containers[0].volumeMounts
      ?.find(({ mountPath }) => mountPath === "/etc/metrics/conf");
    const item = each?.spec.volumes?.find(({ name }) => name === mount?.name)?.downwardAPI.items[0];
    const config = item && each.metadata.annotations[item.fieldRef.fieldPath.split("'")[1]];
    return { pod: each, file: item && `${mount.mountPath}/${item.path}`, config };
  });
  return { conf, driver, executor };
}

Deno.test("JMX monitoring becomes an agent with its file, a port and annotations", async () => {
  const { conf, driver, executor } = await monitored(MONITORING, {
    driver: { javaOptions: "-Da=1" },
  });
  assert.deepEqual(
    [conf["spark.driver.extraJavaOptions"], conf["spark.executor.extraJavaOptions"]],
    [`-Da=1 -javaagent:/jmx.jar=8090:${driver.file}`, `-javaagent:/jmx.jar=8090:${executor.file}`],
  );
  for (const { pod } of [driver, executor]) {
    const port = pod.spec.containers[0].ports.find(({ name }) => name === "jmx-exporter");
    assert.equal(port.containerPort, 8090);
  }
  assert.deepEqual([
    driver.pod.metadata.annotations["prometheus.io/scrape"],
    conf["spark.kubernetes.executor.annotation.prometheus.io/port"],
    conf["spark.metrics.namespace"],
    conf["spark.metrics.conf.*.sink.jmx.class"],
  ], ["true", "8090", "jobs.etl", "org.apache.spark.metrics.sink.JmxSink"]);

  // As the exporter applies its rules.
  const metric = ({ config }, bean: string) => {
    const text = `metrics<name=jobs.etl.${bean}: 1`;
    const rule = load(config).rules.find(({ pattern }) => new RegExp(pattern).test(text));
    const fill = (part: string) => text.replace(new RegExp(`^.*(?:${rule.pattern}).*$`), part);
    const name = fill(rule.name).replace(/\W/g, "_").toLowerCase();
    return [name, ...Object.values(rule.labels).map(fill)].join(" ");
  };
  assert.deepEqual([
    metric(driver, "driver.jvm.heap.used, type=gauges><>Value"),
    metric(driver, "driver.CodeGenerator.compilationTime><>Count"),
    metric(driver, "driver.spark.streaming.clicks.latency, type=gauges><>Value"),
    metric(executor, "2.executor.bytesRead, type=counters><>Count"),
    metric(executor, "2.jvm.heap.used, type=gauges><>Value"),
  ], [
    "spark_driver_jvm_heap_used jobs etl",
    "spark_driver_codegenerator_compilationtime_count jobs etl",
    "spark_structured_streaming_driver_latency jobs etl clicks",
    "spark_executor_bytesread_count jobs etl 2",
    "spark_executor_jvm_heap_used jobs etl 2",
  ]);
});

Deno.test("monitoring keeps a manifest's own rules, files and properties", async () => {
  const own = await monitored({
    exposeDriverMetrics: true,
    metricsProperties: "# note\n*.sink.console.period = 5\n",
    prometheus: { jmxExporterJar: "/jmx.jar", port: 9000, configuration: "rules: [] # $1" },
  });
  assert.deepEqual(
    [own.driver.config, own.executor.pod, own.conf["spark.executor.extraJavaOptions"]],
    ["rules: [] # $1", undefined, undefined],
  );
  assert.deepEqual(Object.keys(own.conf).filter((key) => key.startsWith("spark.metrics.conf")), [
    "spark.metrics.conf.*.sink.console.period",
  ]);
  const { conf, driver } = await monitored({
    ...MONITORING,
    metricsPropertiesFile: "/m.properties",
    prometheus: { jmxExporterJar: "/jmx.jar", configFile: "/p.yaml" },
  });
  assert.deepEqual(
    [conf["spark.driver.extraJavaOptions"], conf["spark.metrics.conf"], driver.file],
    ["-javaagent:/jmx.jar=8090:/p.yaml", "/m.properties", undefined],
  );
});

const apache = (spec: object, sparkConf: object = {}) => ({
  apiVersion: "spark.apache.org/v1",
  kind: "SparkApplication",
  metadata: { name: "etl", namespace: "jobs", labels: { team: "data" } },
  spec: {
    runtimeVersions: { sparkVersion: "4.1.2", scalaVersion: "2.13" },
    sparkConf: { "spark.kubernetes.container.image": "spark:{{SPARK_VERSION}}", ...sparkConf },
    ...spec,
  },
});

Deno.test("the Apache operator's application is read", async () => {
  const containers = [{ name: "side", image: "a" }, { name: "main", workingDir: "/tmp" }];
  const { spec, plan } = await ready(apache({
    mainClass: "org.apache.spark.deploy.PythonRunner",
    pyFiles: "local:///a.py, s3a://b/lib.py",
    driverArgs: ["x", 1],
    deploymentMode: "ClusterMode",
    driverSpec: { podTemplateSpec: { spec: { containers } } },
    executorSpec: { podTemplateSpec: { spec: { priorityClassName: "low" } } },
  }, {
    "spark.kubernetes.namespace": "other",
    "spark.kubernetes.driver.podTemplateContainerName": "main",
  }));
  assert.deepEqual(
    [spec.image, spec.namespace, spec.app_path, spec.class_name, spec.app_arguments],
    ["spark:4.1.2", "jobs", "local:///a.py", undefined, ["x", "1"]],
  );
  const { conf, container, capacity, pod } = await plan();
  assert.deepEqual(
    [conf["spark.submit.pyFiles"], container.name, pod.metadata.labels.team],
    ["s3a://b/lib.py", "main", undefined],
  );
  // Spark's own defaults: two executors, and 40% overhead for Python.
  assert.deepEqual([capacity.executor_counts.initial, capacity.executor_requests.memory_mib], [
    2,
    1433,
  ]);
  assert.equal((await ready(apache({ mainClass: "a.Server" }))).spec.app_path, "spark-internal");
  const more = await assessed(apache({
    jars: "local:///a.jar",
    configMapSpecs: [{ name: "a" }],
    driverServiceIngressList: [{}],
    applicationTolerations: { instanceConfig: { initExecutors: 2 } },
  }));
  assert.equal(more.counts.unsupported, 3);
});

Deno.test("the Apache operator's tolerations become settings", async () => {
  const settings = async (restartConfig: object, rest: object = {}) => {
    const applicationTolerations = { restartConfig, ...rest };
    const { spec } = await ready(apache({ jars: "local:///a.jar", applicationTolerations }));
    return [spec.retries, spec.restart, spec.ttl_after_finished, spec.startup_timeout].join();
  };
  assert.equal(await settings({ restartPolicy: "OnFailure" }), "3,,,");
  assert.equal(
    await settings({ restartPolicy: "OnFailure", maxRestartAttempts: 9, maxRestartOnFailure: 5 }),
    "5,,,",
  );
  assert.equal(
    await settings({ restartPolicy: "OnInfrastructureFailure", maxRestartAttempts: 9 }),
    "0,,,",
  );
  assert.equal(await settings({ restartPolicy: "Always" }, { ttlAfterStopMillis: 1 }), ",always,,");
  assert.equal(
    await settings({ maxRestartAttempts: 3 }, {
      ttlAfterStopMillis: 90_000,
      resourceRetainDurationMillis: 1500,
      resourceRetainPolicy: "Always",
      applicationTimeoutConfig: { driverStartTimeoutMillis: 60_000 },
    }),
    ",,2,60",
  );
});
