import assert from "node:assert/strict";
import { load } from "js-yaml";
import { cli } from "../support/cli.ts";
import {
  cluster,
  clusterTest,
  createNamespace,
  type Json,
  QUICK_JVMS,
  until,
} from "../support/cluster.ts";
import { folder } from "../support/files.ts";
import { comparable, realDriverPod } from "../support/spark-submit.ts";

const PI = "local:///opt/spark/examples/src/main/python/pi.py";

clusterTest("an operator manifest is converted, submitted unedited, and succeeds", async () => {
  await using ns = await createNamespace();
  const manifest: Json = load(Deno.readTextFileSync("examples/spark-application.yaml"));
  manifest.metadata.namespace = ns.name;
  manifest.spec.image = cluster.image;
  // Without it the driver is a plain pod, whose sidecar may exit.
  delete manifest.spec.timeToLiveSeconds;
  const { volumeMounts } = manifest.spec.driver;
  manifest.spec.driver.sidecars = [{
    name: "writer",
    image: cluster.image,
    command: ["touch", "/mnt/shared/seen"],
    volumeMounts,
  }];
  manifest.spec.sparkConf = { ...manifest.spec.sparkConf, ...QUICK_JVMS };
  manifest.spec.executor.envVars = { ROLE: "worker" };
  using dir = folder({ "app.yaml": manifest });
  assert.equal(
    (await cli(["job", "assess-operator", dir.at("app.yaml"), "--draft-dir", dir.at("jobs")])).code,
    0,
  );

  const submitted = cli([
    "job",
    "submit",
    dir.at("jobs/pi-from-operator.yaml"),
    "--logs",
    "--kubeconfig",
    cluster.kubeconfig,
  ]);
  const executor = await until(
    "an executor exists",
    async () => (await ns.list("pods", "spark-role=executor"))[0],
    { seconds: 240 },
  );
  const { code, stdout, stderr } = await submitted;
  assert.equal(code, 0, stderr);
  assert.match(stdout, /Pi is roughly 3/);
  const [driver] = await ns.list("pods", "spark-role=driver");
  assert.deepEqual(driver.spec.containers.map(({ name }: Json) => name), [
    "spark-kubernetes-driver",
    "writer",
  ]);
  for (const [pod, variable] of [[driver, "STAGE"], [executor, "ROLE"]]) {
    const { env, volumeMounts, resources } = pod.spec.containers[0];
    assert.ok(env.some(({ name }: Json) => name === variable));
    assert.ok(volumeMounts.some(({ mountPath }: Json) => mountPath === "/mnt/shared"));
    assert.deepEqual(resources.requests, { cpu: "200m", memory: "896Mi" });
  }
});

const confs = (...pairs: string[]) =>
  pairs.flatMap((pair) => ["--conf", pair.replace(/^K\./, "spark.kubernetes.")]);

const FILES = {
  "spark.conf":
    "spark.driver.memory 3g\nspark.driver.memoryOverheadFactor=0.3\nspark.kubernetes.driverEnv.FROM_FILE  yes\n",
  "pod.yaml": `metadata: {labels: {from: template}}
spec:
  tolerations: [{key: spot, operator: Exists}]
  volumes: [{name: scratch, emptyDir: {}}]
  containers:
    - name: main
      env: [{name: FROM_TEMPLATE, value: "1.10"}]
      volumeMounts: [{name: scratch, mountPath: /scratch}]
      resources: {limits: {cpu: "3", ephemeral-storage: 1Gi}}
    - {name: side, image: side, resources: {requests: {cpu: 10m}}}
`,
};

const COMMANDS = (at: (name: string) => string) => ({
  "a Python app with every driver key": [
    ...["--name", "keys", "--driver-memory", "2g"],
    ...confs(
      "K.driver.request.cores=300m",
      "K.driver.limit.cores=2",
      "K.driver.label.team=data",
      "K.driver.annotation.example.com/note=a b",
      "K.driver.secrets.tls=/tls",
      "K.driver.secretKeyRef.DB=db:password",
      "K.driver.volumes.emptyDir.spark-local-dir-1.mount.path=/spill",
      "K.driver.volumes.emptyDir.spark-local-dir-1.options.sizeLimit=1Gi",
      "K.driver.volumes.hostPath.host.mount.path=/host",
      "K.driver.volumes.hostPath.host.mount.readOnly=true",
      "K.driver.volumes.hostPath.host.options.path=/tmp",
      "K.driver.volumes.persistentVolumeClaim.data.mount.path=/data",
      "K.driver.volumes.persistentVolumeClaim.data.mount.subPath=part",
      "K.driver.volumes.persistentVolumeClaim.data.options.claimName=claim",
      "K.driver.node.selector.pool=drivers",
      "K.node.selector.zone=a",
      "K.driverEnv.MODE=batch",
      "K.container.image.pullSecrets=a,b",
      "K.container.image.pullPolicy=Never",
      "K.authenticate.driver.serviceAccountName=spark",
    ),
    PI,
  ],
  "a JVM app with a properties file and a GPU": [
    ...[
      "--name",
      "jvm",
      "--class",
      "a.Main",
      "--driver-cores",
      "2",
      "--properties-file",
      at("spark.conf"),
    ],
    ...confs(
      "spark.driver.resource.gpu.amount=1",
      "spark.driver.resource.gpu.discoveryScript=/find.sh",
      "spark.driver.resource.gpu.vendor=nvidia.com",
    ),
    "local:///app.jar",
  ],
  "a pod template": [
    ...["--name", "template", "--driver-memory", "1500m"],
    ...confs(`K.driver.podTemplateFile=${at("pod.yaml")}`, "spark.driver.minMemoryOverhead=700m"),
    PI,
    "10",
  ],
});

clusterTest("an imported command makes the driver pod that real spark-submit makes", async (t) => {
  using dir = folder(FILES);
  const { server } = (load(Deno.readTextFileSync(cluster.kubeconfig)) as Json).clusters[0].cluster;
  for (const [name, own] of Object.entries(COMMANDS(dir.at))) {
    await t.step(name, async () => {
      await using ns = await createNamespace();
      const words = [
        ...["--master", `k8s://${server}`, "--deploy-mode", "cluster"],
        // No scheduler has this name, so neither pod starts.
        ...confs(
          `K.namespace=${ns.name}`,
          `K.container.image=${cluster.image}`,
          "K.driver.scheduler.name=none",
        ),
        ...own,
      ];
      const theirs = await realDriverPod(ns, words);
      const draft = await cli(["job", "import", "--", "spark-submit", ...words]);
      const submitted = await cli(["job", "submit", "-", "--output=json", ...ns.flags], {
        stdin: draft.stdout,
      });
      assert.equal(submitted.code, 0, submitted.stderr);
      const ours = await ns.get(`pods/${submitted.json().run.driver_pod}`);
      // Only our drivers are protected from autoscalers.
      theirs.metadata.annotations = {
        ...theirs.metadata.annotations,
        "karpenter.sh/do-not-disrupt": "true",
      };
      assert.deepEqual(comparable(ours), comparable(theirs));
    });
  }
}, { needs: ["sparkHome"] });

/** With the argument `flaky`, it fails until it has a second driver, and then uses an executor. */
const COUNT = `import json, ssl, sys, urllib.request
if sys.argv[1] == "flaky":
    account = "/var/run/secrets/kubernetes.io/serviceaccount/"
    url = "https://kubernetes.default.svc/api/v1/namespaces/%s/pods" % open(account + "namespace").read()
    request = urllib.request.Request(
        url + "?labelSelector=spark-role%3Ddriver,spark-app-name%3Dflaky",
        headers={"Authorization": "Bearer " + open(account + "token").read()},
    )
    trust = ssl.create_default_context(cafile=account + "ca.crt")
    if len(json.load(urllib.request.urlopen(request, context=trust))["items"]) < 2:
        sys.exit(7)
    from pyspark import SparkContext
    print("counted", SparkContext().parallelize(range(42), 2).count())
print(sys.argv[1], "ran")
`;

clusterTest("migrated drafts retry, run on a schedule and expire", async () => {
  await using ns = await createNamespace();
  await ns.create("configmaps", { metadata: { name: "app" }, data: { "count.py": COUNT } });
  const role = { coreRequest: "100m", memory: "512m" };
  const spec = (name: string, rest: object) => ({
    type: "Python",
    image: cluster.image,
    mainApplicationFile: "local:///app/count.py",
    arguments: [name],
    driver: { ...role, serviceAccount: "spark", configMaps: [{ name: "app", path: "/app" }] },
    executor: role,
    sparkConf: QUICK_JVMS,
    ...rest,
  });
  const manifest = (name: string, spec: object, kind = "SparkApplication") => (
    {
      apiVersion: "sparkoperator.k8s.io/v1beta2",
      kind,
      metadata: { name, namespace: ns.name },
      spec,
    }
  );
  const restartPolicy = { type: "OnFailure", onFailureRetries: 2 };
  const brief = spec("brief", { timeToLiveSeconds: 5 });
  // It never exits, and must not keep the run from ending.
  const sidecars = [{ name: "side", image: cluster.image, command: ["sleep", "999"] }];
  Object.assign(brief.driver, { sidecars, terminationGracePeriodSeconds: 1 });
  const schedule = {
    schedule: "* * * * *",
    concurrencyPolicy: "Forbid",
    template: spec("minutely", {}),
  };
  using dir = folder({
    "in/flaky.yaml": manifest("flaky", spec("flaky", { restartPolicy })),
    "in/brief.yaml": manifest("brief", brief),
    "in/minutely.yaml": manifest("minutely", schedule, "ScheduledSparkApplication"),
  });
  const { stdout } = await cli(["job", "assess-operator", dir.at("in"), "--draft-dir", dir.path]);
  assert.match(stdout, /Ready: 3 of 3/);

  const run = async (command: string, name: string, ...flags: string[]) => {
    const file = dir.at(`${name}.yaml`);
    const result = await cli(["job", command, file, "--kubeconfig", cluster.kubeconfig, ...flags]);
    assert.equal(result.code, 0, result.stderr);
    return result.stdout;
  };
  const drivers = (name: string) => ns.list("pods", `spark-role=driver,spark-app-name=${name}`);
  async function retried() {
    assert.match(await run("submit", "flaky", "--logs"), /^counted 42$/m);
    const phases = (await drivers("flaky")).map(({ status }) => status.phase);
    assert.deepEqual([phases.length, phases.filter((phase) => phase === "Failed").length], [2, 1]);
  }
  async function expired() {
    assert.match(await run("submit", "brief", "--logs"), /brief ran/);
    await until("it has expired", async () => !(await ns.objects()).join().includes("/brief"));
  }
  async function scheduled() {
    await run("deploy", "minutely");
    const driver = await until(
      "a scheduled run has ended",
      async () =>
        (await drivers("minutely")).find(({ status }) => /^(Succ|Fail)/.test(status.phase)),
      { seconds: 240 },
    );
    assert.match(await ns.log(driver.metadata.name), /minutely ran/);
    await run("undeploy", "minutely");
  }
  const checks = [retried(), expired(), scheduled()];
  await Promise.allSettled(checks);
  await Promise.all(checks);
});
