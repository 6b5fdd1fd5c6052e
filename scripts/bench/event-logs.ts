import { dirname } from "pathe";
import { zstdCompressSync, zstdDecompressSync } from "node:zlib";
import { cluster, until } from "../../tests/support/cluster.ts";
import { logLines, tasks } from "../../tests/support/event-logs.ts";
import type { Workspace } from "./inputs.ts";
import { jsonOf, type Program, race, type Sample, tool } from "./measure.ts";
import { lazy, type Row } from "./report.ts";

const TASKS_PER_STAGE = 5000;
const ROUNDS = 3;

export function eventLogRows(workspace: Workspace): Row[] {
  const [small, large] = [50_000, 500_000].map((count) => lazy(() => writeLog(workspace, count)));
  const report = (log: string): Program => tool("app", "report", "--event-log", log, "-o", "json");
  const both = lazy(async () => {
    const { totals } = await jsonOf(report(small()));
    if (totals.tasks !== 50_000) throw new Error(`it counted ${totals.tasks} tasks`);
    const [ours] = await race(9, report(small()));
    return { ours, replays: await replaysByHistoryServer(small(), totals) };
  });
  const againstServer = (against: string, round: number): Row => ({
    name: "app report, 50,000 tasks",
    against,
    goal: { timesFaster: 20, underMib: 200 },
    async measure(): Promise<Sample[] | string> {
      if (!cluster.sparkHome) return "set SPARK_ON_K8S_TEST_SPARK_HOME";
      const { ours, replays } = await both();
      return [ours, { ms: replays[round] }];
    },
  });
  return [againstServer("History Server", 0), againstServer("its third log", ROUNDS - 1), {
    name: "app report, 500,000 tasks",
    against: "50,000 tasks",
    goal: { atMost: 11, underMib: 400 },
    measure: () => race(1, report(large()), report(small())),
  }];
}

/** As Spark does, it ends a zstd frame with each stage. */
function writeLog(workspace: Workspace, count: number): string {
  const path = workspace.write(`log-${count}/etl-1.zstd`, "");
  const stage = tasks(TASKS_PER_STAGE, (index) => ({ ms: 20 + index * 31 % 200 }));
  const stages = new Array(count / TASKS_PER_STAGE).fill(stage);
  let frame: string[] = [];
  for (const line of logLines({ executors: 8, cores: 4, stages })) {
    frame.push(line);
    if (!/^.{10}SparkListener(Job|Application)End/.test(line)) continue;
    Deno.writeFileSync(path, zstdCompressSync(frame.join("")), { append: true });
    frame = [];
  }
  return path;
}

/** The times of a started server's first answers about copies of a log, each of which it replays. */
async function replaysByHistoryServer(
  log: string,
  totals: { tasks: number; run_time_ms: number },
): Promise<number[]> {
  const folder = `${dirname(log)}/served`;
  Deno.mkdirSync(folder);
  const bytes = Deno.readFileSync(log);
  const first = zstdDecompressSync(bytes, { info: true }) as unknown as {
    buffer: { toString(): string };
    engine: { bytesWritten: number };
  };
  const ids = Array.from({ length: ROUNDS }, (_, round) => `etl-${round}`);
  for (const id of ids) {
    const head = zstdCompressSync(first.buffer.toString().replace('"etl-1"', `"${id}"`));
    Deno.writeFileSync(`${folder}/${id}.zstd`, head);
    Deno.writeFileSync(`${folder}/${id}.zstd`, bytes.subarray(first.engine.bytesWritten), {
      append: true,
    });
  }
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const { port } = listener.addr;
  listener.close();
  const server = new Deno.Command("java", {
    args: [
      ...["-Xmx2g", "-cp", `${cluster.sparkHome}/jars/*`],
      `-Dspark.history.fs.logDirectory=file://${folder}`,
      `-Dspark.history.ui.port=${port}`,
      "org.apache.spark.deploy.history.HistoryServer",
    ],
    env: { SPARK_LOCAL_IP: "127.0.0.1" },
    stdout: "null",
    stderr: "null",
  }).spawn();
  const get = async (path: string): Promise<Record<string, number>[]> =>
    await (await fetch(`http://127.0.0.1:${port}/api/v1/applications${path}`)).json();
  try {
    await until(
      "the logs are listed",
      async () => (await get("").catch(() => [])).length === ROUNDS,
    );
    const times: number[] = [];
    for (const id of ids) {
      const began = performance.now();
      const stages = await get(`/${id}/stages`);
      times.push(performance.now() - began);
      const total = (key: string): number => stages.reduce((sum, stage) => sum + stage[key], 0);
      if (
        total("numCompleteTasks") !== totals.tasks ||
        total("executorRunTime") !== totals.run_time_ms
      ) {
        throw new Error("the History Server has other totals");
      }
    }
    return times;
  } finally {
    server.kill();
    await server.status;
  }
}
