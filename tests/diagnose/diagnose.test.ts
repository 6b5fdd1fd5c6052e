import assert from "node:assert/strict";
import type { Json } from "../support/cluster.ts";
import {
  exited,
  type FakeApi,
  fakeApi,
  idOf,
  running,
  soon,
  waiting,
} from "../support/fake-api.ts";
import { attempt, endJob, fire, ofKind } from "../support/fake-jobs.ts";
import { refusal } from "../support/fake-store.ts";
import { jobData } from "../support/files.ts";

async function diagnose(api: FakeApi, pod: Json) {
  const { code, json } = await api.cli(["app", "diagnose", idOf(pod), "--output", "json"]);
  assert.equal(code, 0);
  return { ...json(), advice: json().findings.map((it: Json) => `${it.code} ${it.setting}`) };
}

const unschedulable = (
  message: string,
) => [{ type: "PodScheduled", status: "False", reason: "Unschedulable", message }];

Deno.test("each of the scheduler's obstacles names its setting", async () => {
  await using api = await fakeApi();
  const pod = await api.submit();
  const cases = {
    "1 Insufficient memory, 2 node(s) had untolerated taint {gpu: yes}. preemption: 1 Insufficient cpu.":
      [
        "insufficient_resources driver_resources.memory",
        "taint_mismatch driver_pod_template",
      ],
    "3 Insufficient nvidia.com/gpu.": ["insufficient_resources driver_pod_template"],
    "3 node(s) didn't match Pod's node affinity/selector.": ["unschedulable driver_node_selector"],
    "pod has unbound immediate PersistentVolumeClaims.": ["pvc_missing driver_pod_template"],
    "1 node(s) were unschedulable.": ["unschedulable driver_pod_template"],
  };
  for (const [words, advice] of Object.entries(cases)) {
    pod.status.conditions = unschedulable(`0/3 nodes are available: ${words}`);
    assert.deepEqual((await diagnose(api, pod)).advice, advice);
  }
});

Deno.test("a failed driver's log is read for its cause, and never quoted", async () => {
  await using api = await fakeApi();
  const pod = await api.submit();
  api.report(pod, "Failed", { driver: exited(1) });
  const cases = {
    "Error: Failed to load class hunter2.Main.": "container_failed class_name",
    "Failed to get main class in JAR. Please specify one with --class.":
      "container_failed class_name",
    "SparkException: Python worker exited unexpectedly (crashed)":
      "oom_killed executor_resources.memory_overhead",
    "python3: can't open file '/hunter2.py'": "container_failed app_path",
    "java.lang.OutOfMemoryError: Java heap space": "container_failed driver_resources.memory",
    "Lost task 0.0 (TID 0) (10.0.0.1 executor 1): java.lang.OutOfMemoryError: hunter2":
      "container_failed executor_resources.memory",
    "The executor with id 1 exited with exit code 137(SIGKILL, possible container OOM).":
      "container_failed null",
    'pods "x" is forbidden: failed quota: q: must specify limits.cpu for: hunter2':
      "insufficient_resources spark_conf",
    "java.sql.SQLException: No suitable driver for jdbc:x://u:hunter2@db":
      "container_failed packages",
  };
  for (const [line, advice] of Object.entries(cases)) {
    api.logs[pod.metadata.name] = `starting\n${line}\n`;
    const report = await diagnose(api, pod);
    assert.equal(report.advice.at(-1), advice);
    assert.doesNotMatch(JSON.stringify(report), /hunter2/);
  }
});

Deno.test("executors with one problem are one finding, and a healthy run has none", async () => {
  await using api = await fakeApi();
  const pod = await api.submit();
  api.report(pod, "Running", { driver: running() });
  assert.match(
    (await api.cli(["app", "diagnose", idOf(pod)])).stdout,
    /Running\nNo problem was found/,
  );
  for (let n = 0; n < 3; n++) {
    api.addExecutor(pod).status.conditions = unschedulable("1 Insufficient cpu");
  }
  const { advice, findings, inspected_pods } = await diagnose(api, pod);
  assert.deepEqual([advice, inspected_pods], [
    ["insufficient_resources executor_resources.cpu"],
    4,
  ]);
  assert.match(findings[0].message, /and 2 more/);
});

Deno.test("a crashing native sidecar, an unexplained failure and unreadable evidence have codes", async () => {
  await using api = await fakeApi();
  const native =
    "{spec: {initContainers: [{name: proxy, image: example/proxy, restartPolicy: Always}]}}";
  const pod = await api.submit("--driver-pod-template", native);
  api.report(pod, "Pending", {
    proxy: waiting("CrashLoopBackOff"),
    driver: waiting("PodInitializing"),
  });
  api.on("LIST events", () => refusal(403));
  const { advice, incomplete } = await diagnose(api, pod);
  assert.deepEqual([advice, incomplete], [[
    "crash_loop driver_pod_template",
    "collection_incomplete null",
  ], true]);
  api.report(pod, "Failed", {});
  assert.deepEqual((await diagnose(api, pod)).advice, ["cause_unknown null"]);
});

Deno.test("the cluster's words reach a terminal and a CI log as text", async () => {
  await using api = await fakeApi();
  const pod = await api.submit();
  api.report(pod, "Pending", {
    driver: waiting("InvalidImageName", "\x1b[2Jbad\n::error::x password=hunter2"),
  });
  for (const verb of ["diagnose", "wait"]) {
    const { stdout, stderr } = await api.cli(["app", verb, idOf(pod)]);
    assert.match(stdout + stderr, /\\u001b\[2Jbad ::error::x password=<redacted>/);
  }
});

Deno.test("a Python failure is named by its own exception, not by Spark's closing one", async () => {
  await using api = await fakeApi();
  const pod = await api.submit();
  api.logs[pod.metadata.name] =
    "ValueError: bad\norg.apache.spark.SparkUserAppException: User application exited with 1\n";
  api.report(pod, "Failed", { driver: exited(1) });
  assert.match(
    (await api.cli(["app", "diagnose", idOf(pod)])).stdout,
    /exited with code 1 after ValueError/,
  );
});

Deno.test("a failed scheduled run whose pod is gone does not pass for a sound one", async () => {
  await using api = await fakeApi();
  const stdin = JSON.stringify(jobData({ schedule: { cron: "0 * * * *" } }));
  await api.cli(["job", "deploy", "-"], { stdin });
  const job = fire(api, ofKind(api, "CronJob")[0]);
  const pod = attempt(api, job, 1);
  endJob(api, job, "Failed");
  api.store.remove(pod);
  for (const command of ["diagnose", "wait"]) {
    const { findings } = (await api.cli(["app", command, job.metadata.name, "-o", "json"])).json();
    assert.deepEqual(findings.map(({ cause }: Json) => cause), ["pod_gone"]);
  }
});

Deno.test("a claim that Spark makes names its missing class, and the key that asks for it", async () => {
  await using api = await fakeApi();
  const prefix = "spark.kubernetes.executor.volumes.persistentVolumeClaim.scratch";
  const fields = [
    "options.claimName=OnDemand",
    "options.storageClass=fast",
    "options.sizeLimit=1Gi",
  ];
  const pod = await api.submit(
    ...[...fields, "mount.path=/scratch"].flatMap((field) => ["--conf", `${prefix}.${field}`]),
  );
  api.report(pod, "Running", { driver: running() });
  const executor = api.addExecutor(pod);
  const claimName = "etl-exec-1-pvc-0";
  executor.spec.volumes = [{ name: "scratch", persistentVolumeClaim: { claimName } }];
  executor.status.conditions = unschedulable("pod has unbound immediate PersistentVolumeClaims.");
  const claim = {
    metadata: { name: claimName, namespace: "default", uid: "claim" },
    spec: { storageClassName: "fast" },
    status: { phase: "Pending" },
  };
  const answering = (storageClass: number, events: object[] = []) => {
    api.fault = ({ path }, proceed) => {
      if (path.endsWith(`/${claimName}`)) return { status: 200, body: claim };
      if (path.endsWith("/events")) return { status: 200, body: { metadata: {}, items: events } };
      if (!path.endsWith("/storageclasses/fast")) return proceed();
      return storageClass === 200 ? { status: 200, body: {} } : refusal(storageClass);
    };
  };
  const first = async () => {
    const [{ cause, setting, suggestion }] = (await diagnose(api, pod)).findings;
    assert.ok(setting === "spark_conf" && suggestion.includes(`${prefix}.options.storageClass`));
    return cause;
  };
  answering(200);
  assert.equal(await first(), "pvc_missing");
  answering(403);
  assert.equal(await first(), "pvc_missing");
  answering(403, [{ message: 'storageclass.storage.k8s.io "fast" not found' }]);
  assert.equal(await first(), "storage_class_missing");
  answering(404);
  assert.equal(await first(), "storage_class_missing");

  const waiter = api.start(["app", "wait", idOf(pod), "--report-interval", "0.05"]);
  await soon("it is reported", () => /storage class fast .* not exist/.test(waiter.stderr.text));
  waiter.signal("SIGTERM");
  assert.match((await waiter.done).stderr, /no longer watched.*\n.*storage class fast/);
});
