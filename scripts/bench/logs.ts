import { Buffer } from "node:buffer";
import { SMALL_PODS } from "../../tests/support/cluster.ts";
import type { Workspace } from "./inputs.ts";
import type { Kubectl } from "./kubectl.ts";
import { outputOf, type Program, race, type Sample, tool } from "./measure.ts";
import { lazy, raceRow, type Row } from "./report.ts";
import type { LazyStage, Stage } from "./stage.ts";
import type { StandIn } from "./stand-in.ts";

/** The server sends each line by itself, so even these take seconds. */
const LINES = 20_000;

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
    {
      name: "app logs, 20,000 lines",
      against,
      goal: { percentOfRate: 80 },
      measure: () => compare(7),
    },
  ];
}

export function standInLogRows(server: StandIn, workspace: Workspace, kubectl?: Kubectl): Row[] {
  const ours = (size: number): Program => tool("app", "logs", "run-0", ...server.flags(size));
  const theirs = (size: number): Program => ({
    command: kubectl!.command,
    args: ["logs", "run-0-driver", ...server.flags(size), "--cache-dir", workspace.path],
  });
  const name = "app logs, 200 MB from loopback";
  return [
    raceRow(name, ours(200), ["20 MB", ours(20)], { atMost: 12, underMib: 150, rounds: 3 }),
    {
      name,
      against: "kubectl logs",
      goal: { percentOfRate: 80 },
      async measure(): Promise<Sample[] | string> {
        if (!kubectl) return "install kubectl";
        await checkSameOutput(ours(20), theirs(20));
        return await race(3, ours(200), theirs(200));
      },
    },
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
