// A script, from the command to its exit, in each way that it can be run.
import { buildSettings } from "../../tests/support/built-images.ts";
import { cluster, SMALL_REQUESTS } from "../../tests/support/cluster.ts";
import { connectClient } from "../../tests/support/connect-client.ts";
import { mergeOrders } from "./lakehouse.ts";
import { outputOf, race, type Sample, tool } from "./measure.ts";
import { lazy, type Row } from "./report.ts";
import type { Stage } from "./stage.ts";

const program = (name: string): string =>
  Deno.readTextFileSync(new URL(`programs/${name}`, import.meta.url));
const SCRIPT = program("small.py");
const SHORT = { short_job: true };
const LOCAL_AND_SHORT = { ...SHORT, local_mode: true };
const [ROUNDS, WARM_ROUNDS] = [3, 9];

const WAYS: { name: string; spec: object; built?: boolean; timesFaster?: number }[] = [
  { name: "build, local_mode and short_job", spec: LOCAL_AND_SHORT, built: true, timesFaster: 5 },
  { name: "build and short_job, 2 executors", spec: SHORT, built: true, timesFaster: 3 },
  { name: "build, 2 executors", spec: {}, built: true, timesFaster: 2 },
  { name: "local_mode and short_job", spec: LOCAL_AND_SHORT, timesFaster: 2 },
  { name: "short_job, 2 executors", spec: SHORT, timesFaster: 1.5 },
  { name: "defaults, 2 executors", spec: {} },
];

const WARM = { name: "warm connect exec, 2 executors", timesFaster: 15 };

export function timeToResultRows(newStage: () => Promise<Stage>): Row[] {
  const samples = lazy(async () => raceAll(await newStage()));
  const small = [...WAYS, WARM].map(({ name, timesFaster = 1 }, index) => ({
    name: `small script: ${name}`,
    against: "spark-submit",
    goal: { timesFaster },
    async measure(): Promise<Sample[] | string> {
      if (!cluster.sparkHome) return "set SPARK_ON_K8S_TEST_SPARK_HOME";
      const [theirs, ...ours] = await samples();
      return [ours[index], theirs];
    },
  }));
  return [...small, {
    name: "a minute of computing: build, 2 executors",
    against: "spark-submit",
    goal: { timesFaster: 1 },
    measure: async () => compute(await newStage()),
  }, {
    name: "lakehouse merge: build, 2 executors",
    against: "spark-submit --packages",
    goal: { timesFaster: 3 },
    measure: async () => mergeOrders(await newStage()),
  }];
}

async function compute(stage: Stage): Promise<Sample[]> {
  const script = program("compute.py");
  const file = stage.jobFile("compute", {
    ...await buildSettings(),
    files: [stage.workspace.write("compute.py", script)],
    app_path: "compute.py",
    driver_pod_template: null,
    spark_conf: SMALL_REQUESTS,
  });
  await outputOf(tool("job", "build", file));
  const ours = tool("job", "submit", file, "--wait");
  const samples = await race(1, ours, await stage.sparkSubmitScript(script));
  await stage.checkSparkSubmit();
  return samples;
}

async function raceAll(stage: Stage): Promise<Sample[]> {
  const script = stage.workspace.write("small.py", SCRIPT);
  const base = {
    files: [script],
    app_path: "small.py",
    driver_pod_template: null,
    spark_conf: SMALL_REQUESTS,
  };
  const build = await buildSettings();
  const ours = WAYS.map(({ spec, built }, index) => {
    const file = stage.jobFile(`way-${index}`, { ...base, ...spec, ...built && build });
    return tool("job", "submit", file, "--wait");
  });
  const samples = await race(ROUNDS, await stage.sparkSubmitScript(SCRIPT), ...ours);
  await stage.checkSparkSubmit();
  return [...samples, await warm(stage.jobFile("warm", base), script)];
}

/** After the others, which a server's three JVMs would slow. The first, untimed round starts it. */
async function warm(job: string, script: string): Promise<Sample> {
  const { python, env } = await connectClient(cluster.sparkHome);
  await using cleanUp = new AsyncDisposableStack();
  cleanUp.defer(async () => void await outputOf(tool("connect", "stop", job)));
  const exec = { ...tool("connect", "exec", job, "--", python, script), env };
  return (await race(WARM_ROUNDS, exec))[0];
}
