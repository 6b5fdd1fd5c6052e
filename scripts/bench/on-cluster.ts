import { Buffer } from "node:buffer";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { cluster, SMALL_REQUESTS } from "../../tests/support/cluster.ts";
import { times } from "./inputs.ts";
import { finish, jsonOf, median, outputOf, race, type Sample, start, tool } from "./measure.ts";
import type { Row } from "./report.ts";
import { APP_PATH, NO_SCHEDULER, type Stage } from "./stage.ts";

/** Each row gets a new stage, so that none measures what another left. */
export function clusterRows(newStage: () => Promise<Stage>, kubectl?: string): Row[] {
  const { sparkHome } = cluster;
  return [
    {
      name: "job submit",
      against: "spark-submit",
      goal: { timesFaster: 25, underMib: 100 },
      measure: async () =>
        sparkHome ? submitOne(await newStage()) : "set SPARK_ON_K8S_TEST_SPARK_HOME",
    },
    {
      name: "app wait, from the final status to exit",
      against: "app status",
      goal: { withinMs: 200 },
      measure: async () => waitLatency(await newStage()),
    },
    {
      name: "app logs, 20,000 lines",
      against: "kubectl logs",
      goal: { percentOfRate: 80 },
      measure: async () => kubectl ? readLog(await newStage(), kubectl) : "install kubectl",
    },
    {
      name: "job submit, 200 files",
      against: "one file",
      measure: async () => submitMany(await newStage(), 200),
    },
    {
      name: "apps list, 500 runs",
      against: "kubectl get pods",
      measure: async () => kubectl ? listRuns(await newStage(), kubectl, 500) : "install kubectl",
    },
  ];
}

function submitOne(stage: Stage): Promise<Sample[]> {
  const theirs = stage.sparkSubmit(APP_PATH, {
    "spark.kubernetes.scheduler.name": NO_SCHEDULER,
    "spark.kubernetes.submission.waitAppCompletion": "false",
  });
  return race(9, tool("job", "submit", stage.jobFile()), theirs);
}

function submitMany(stage: Stage, count: number): Promise<Sample[]> {
  const files = times(count, (index) => stage.jobFile(`bench-${index}`));
  const many = tool("job", "submit", ...files, "--concurrency", "16");
  return race(1, many, tool("job", "submit", stage.jobFile()));
}

/** Plays the kubelet. The time counts from before the status is sent, so it errs against us. */
async function waitLatency(stage: Stage): Promise<Sample[]> {
  const driver = { name: "driver", state: { terminated: { exitCode: 0 } } };
  const status = { phase: "Succeeded", containerStatuses: [driver] };
  const latencies: number[] = [];
  for (let round = 0; round < 5; round++) {
    const id = await stage.submit();
    const exited = finish(start(stage.command("app", "wait", id), "null"));
    await Promise.race([sleep(1000), exited]);
    const began = performance.now();
    const patched = stage.namespace.patch(`pods/${id}-driver/status`, { status });
    await exited;
    latencies.push(performance.now() - began);
    await patched;
  }
  const look = stage.command("app", "status", await stage.submit());
  return [{ ms: median(latencies) }, ...await race(5, look)];
}

const LOG_WRITER = `for i in range(20_000):
    print(f"27/01/02 03:04:05 INFO TaskSetManager: Finished task {i}.0 in stage 7.0 (TID {i})",
          f"in 42 ms on 10.244.0.17 (executor 2) ({i}/20000)")
`;

async function readLog(stage: Stage, kubectl: string): Promise<Sample[]> {
  const job = stage.jobFile("writer", {
    files: [stage.workspace.write("writer.py", LOG_WRITER)],
    app_path: "local:///opt/spark/job-files/writer.py",
    driver_pod_template: null,
    spark_conf: SMALL_REQUESTS,
  });
  const id = await stage.submit(job, "--wait");
  const ours = stage.command("app", "logs", id);
  const theirs = { command: kubectl, args: ["logs", `${id}-driver`, ...stage.flags] };
  const [left, right] = await Promise.all([ours, theirs].map(outputOf));
  if (left.length === 0 || Buffer.compare(left, right) !== 0) throw new Error("the logs differ");
  return await race(7, ours, theirs);
}

async function listRuns(stage: Stage, kubectl: string, count: number): Promise<Sample[]> {
  const spec = {
    schedulerName: NO_SCHEDULER,
    automountServiceAccountToken: false,
    containers: [{ name: "driver", image: cluster.image, args: ["driver"] }],
  };
  await pLimit(16).map(times(count, (index) => `run-${index}`), (id) => {
    const labels = { "spark-role": "driver", "spark-app-id": id };
    return stage.namespace.create("pods", { metadata: { name: `${id}-driver`, labels }, spec });
  });
  const { items } = await jsonOf(stage.command("apps", "list", "--output", "json"));
  if (items.length !== count) throw new Error(`${items.length} of ${count} runs were listed`);
  const args = ["get", "pods", "--selector", "spark-role=driver", ...stage.flags];
  return await race(5, stage.command("apps", "list"), { command: kubectl, args });
}
