// Prints one Markdown table of the bundle's speed. Arguments keep only the rows that contain them.
import { cpus, totalmem } from "node:os";
import { cluster } from "../../tests/support/cluster.ts";
import { Workspace } from "./inputs.ts";
import { findKubectl } from "./kubectl.ts";
import { lifecycleRows } from "./lifecycle.ts";
import { listingRows, standInListingRows } from "./listing.ts";
import { logRows, standInLogRows } from "./logs.ts";
import { largeOfflineRows, smallOfflineRows } from "./offline.ts";
import { Report, type Row } from "./report.ts";
import { type LazyStage, Stage } from "./stage.ts";
import { StandIn } from "./stand-in.ts";
import { manyJobsRow, submitRows } from "./submitting.ts";

const kubectl = await findKubectl();
const report = new Report(Deno.args);

/** Each group asks for a namespace of its own, so that none measures what another left. */
async function onCluster(
  workspace: Workspace,
  rows: (stage: () => LazyStage) => Row[],
): Promise<void> {
  await using cleanUp = new AsyncDisposableStack();
  const reachable = cluster.kubeconfig && cluster.image;
  const skipped = "set SPARK_ON_K8S_TEST_KUBECONFIG and SPARK_ON_K8S_TEST_IMAGE";
  await report.add(rows(() => Stage.onDemand(workspace, cleanUp)), reachable ? undefined : skipped);
}

async function measureAll(): Promise<void> {
  using workspace = new Workspace();
  await report.add(smallOfflineRows(workspace));
  await report.add(largeOfflineRows(workspace));
  await using server = new StandIn(workspace);
  await report.add([...standInLogRows(server, workspace, kubectl), ...standInListingRows(server)]);
  // Deleting a namespace keeps the cluster busy for a while, so none goes before the end.
  await onCluster(workspace, (stage) => [
    ...submitRows(stage()),
    ...lifecycleRows(stage(), workspace),
    ...logRows(stage(), workspace, kubectl),
    manyJobsRow(stage()),
    ...listingRows(stage(), stage(), kubectl),
  ]);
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
