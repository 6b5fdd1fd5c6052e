import { Buffer } from "node:buffer";
import { SMALL_PODS } from "../../tests/support/cluster.ts";
import type { Workspace } from "./inputs.ts";
import type { Kubectl } from "./kubectl.ts";
import { outputOf, type Program, race, type Sample } from "./measure.ts";
import { lazy, type Row } from "./report.ts";
import type { LazyStage, Stage } from "./stage.ts";

/** Just under the 10 MiB at which a kubelet rotates a log, with the runtime's own prefixes. */
const LINES = 55_000;

const WRITER = `import sys
for i in range(${LINES}):
    sys.stdout.write(f"27/01/02 03:04:05 INFO TaskSetManager: Finished task {i}.0 in stage 7.0 (TID {i}) in 42 ms on 10.244.0.17 (executor 2) ({i}/${LINES})\\n")
`;

export function logRows(stage: LazyStage, workspace: Workspace, kubectl?: Kubectl): Row[] {
  const written = lazy(async () => await writeLog(await stage(), workspace));
  const compare = async (rounds: number, ...flags: string[]): Promise<Sample[] | string> => {
    if (!kubectl) return "install kubectl";
    const [it, id] = [await stage(), await written()];
    const ours = it.command("app", "logs", id, ...flags);
    const args = ["logs", `${id}-driver`, ...flags, ...it.namespace.flags];
    const theirs = { command: kubectl.command, args };
    await checkSameOutput(ours, theirs);
    return await race(rounds, ours, theirs);
  };
  const against = "kubectl logs";
  return [
    { name: "app logs --tail 100", against, measure: () => compare(5, "--tail", "100") },
    { name: "app logs, 7 MB", against, goal: { percentOfRate: 80 }, measure: () => compare(3) },
  ];
}

async function writeLog(stage: Stage, workspace: Workspace): Promise<string> {
  const file = stage.jobFile("writer", {
    files: [workspace.write("writer.py", WRITER)],
    app_path: "local:///opt/spark/job-files/writer.py",
    driver_pod_template: null,
    spark_conf: SMALL_PODS,
  });
  return await stage.submit(file, "--wait");
}

async function checkSameOutput(ours: Program, theirs: Program): Promise<void> {
  const [left, right] = await Promise.all([ours, theirs].map(outputOf));
  if (left.length === 0 || Buffer.compare(left, right) !== 0) throw new Error("the logs differ");
}
