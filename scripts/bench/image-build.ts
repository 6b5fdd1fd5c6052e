import { randomBytes } from "node:crypto";
import { buildSettings } from "../../tests/support/built-images.ts";
import { cli } from "../../tests/support/cli.ts";
import { cluster } from "../../tests/support/cluster.ts";
import { times } from "./inputs.ts";
import { type Program, race, type Sample, tool } from "./measure.ts";
import type { Row } from "./report.ts";
import type { Stage } from "./stage.ts";

const MB = 1_000_000;

export function imageBuildRows(newStage: () => Promise<Stage>): Row[] {
  const staged = (measure: (stage: Stage) => Promise<Sample[]>): Row["measure"] => async () =>
    cluster.registry ? measure(await newStage()) : "set SPARK_ON_K8S_TEST_REGISTRY";
  return [
    {
      name: "build step of a submit, nothing changed",
      against: "a job without build",
      goal: { addsMs: 300 },
      measure: staged((stage) => submitProject(stage, () => "print(1)")),
    },
    {
      name: "build step of a submit, one line edited",
      against: "a job without build",
      goal: { addsMs: 1500 },
      measure: staged((stage) => submitProject(stage, () => `print("${crypto.randomUUID()}")`)),
    },
    {
      name: "build step, a file of 1 GB",
      against: "gzip --fast",
      goal: { underMib: 200 },
      measure: staged(pushLargeFile),
    },
  ];
}

/** The layer that a pod makes is not what these rows measure, so it is made first. */
async function preparedSettings(stage: Stage): Promise<object> {
  const settings = await buildSettings();
  const { code, stderr } = await cli(["job", "build", stage.jobFile("bare", settings)]);
  if (code !== 0) throw new Error(stderr);
  return settings;
}

/** The project has 100 modules, a jar of 40 MB and a table of 5 MB. */
async function submitProject(stage: Stage, nextScript: () => string): Promise<Sample[]> {
  const write = (name: string, text: string): string =>
    stage.workspace.write(`${stage.namespace.name}/${name}`, text);
  times(100, (index) => write(`acme/module_${index}.py`, `value = ${index}\n`.repeat(300)));
  const data = [await noise(write("etl.jar", ""), 40), await noise(write("rates.bin", ""), 5)];
  const spec = { ...await preparedSettings(stage), files: ["acme", ...data], app_path: "main.py" };
  const file = stage.jobFile("built", spec);
  const built = (): Program => (write("main.py", nextScript()), tool("job", "submit", file));
  return await race(9, built, tool("job", "submit", stage.jobFile()));
}

async function pushLargeFile(stage: Stage): Promise<Sample[]> {
  const settings = await preparedSettings(stage);
  const large = await noise(stage.workspace.write("large.bin", ""), 1000);
  const file = stage.jobFile("large", { ...settings, files: [large] });
  const gzip = { command: "gzip", args: ["--fast", "--stdout", large] };
  return await race(1, tool("job", "build", file), gzip).finally(() => Deno.remove(large));
}

/** Fills a file with bytes that no registry has, and that do not compress. */
async function noise(path: string, megabytes: number): Promise<string> {
  for (let written = 0; written < megabytes; written++) {
    await Deno.writeFile(path, randomBytes(MB), { append: true });
  }
  return path;
}
