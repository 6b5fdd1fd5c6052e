// Prints one Markdown table of the bundle's speed. Arguments keep only the rows that contain them.
import { cpus, totalmem } from "node:os";
import { cluster } from "../../tests/support/cluster.ts";
import { connectRows } from "./connect.ts";
import { consoleRows, largeReportRows } from "./console.ts";
import { eventLogRows } from "./event-logs.ts";
import { imageBuildRows } from "./image-build.ts";
import { Workspace } from "./inputs.ts";
import { findKubectl } from "./kubectl.ts";
import { LARGE_CLUSTER } from "./large-cluster.ts";
import { LONG_LOG } from "./long-log.ts";
import { manyRunsRows } from "./many-runs.ts";
import { IDLE_MONITOR } from "./monitor.ts";
import { offlineRows } from "./offline.ts";
import { clusterRows } from "./on-cluster.ts";
import { pythonProjectRows } from "./python-project.ts";
import { Report } from "./report.ts";
import { deployRow, diffRow } from "./repository.ts";
import { Stage } from "./stage.ts";
import { storedRunsRows } from "./stored-runs.ts";
import { timeToResultRows } from "./time-to-result.ts";

const kubectl = await findKubectl();
const report = new Report(Deno.args);

async function measureAll(): Promise<void> {
  using workspace = new Workspace();
  await report.add(offlineRows(workspace));
  await report.add([diffRow(workspace)]);
  await report.add(eventLogRows(workspace));
  await report.add([...manyRunsRows(), LONG_LOG, LARGE_CLUSTER, IDLE_MONITOR]);
  await report.add(storedRunsRows(workspace));
  await report.add(consoleRows());
  // Deleting a namespace keeps the cluster busy for a while, so none goes before the end.
  await using cleanUp = new AsyncDisposableStack();
  const newStage = (): Promise<Stage> => Stage.create(workspace, cleanUp);
  const rows = [
    ...timeToResultRows(newStage),
    ...imageBuildRows(newStage),
    ...connectRows(newStage, kubectl?.command),
    ...largeReportRows(newStage),
    ...pythonProjectRows(newStage),
    ...clusterRows(newStage, kubectl?.command),
    deployRow(newStage),
  ];
  const skipped = "set SPARK_ON_K8S_TEST_KUBECONFIG and SPARK_ON_K8S_TEST_IMAGE";
  await report.add(rows, cluster.kubeconfig && cluster.image ? undefined : skipped);
}

await measureAll();
const model = cpus()[0]?.model.replace(/^unknown$/, "");
const hardware = [
  `${navigator.hardwareConcurrency} cores`,
  model,
  `${Math.round(totalmem() / 2 ** 30)} GiB`,
  `${Deno.build.os} on ${Deno.build.arch}`,
  `Deno ${Deno.version.deno}`,
  kubectl?.description,
];
console.log(`\nMedians of whole processes. ${hardware.filter(Boolean).join("; ")}.`);
if (report.failed) Deno.exitCode = 1;
