// Each command that the Python project of the same name has too.
import { cluster, SMALL_REQUESTS } from "../../tests/support/cluster.ts";
import { outputOf } from "../../tests/support/lake.ts";
import { type Program, race, type Sample, tool } from "./measure.ts";
import { lazy, type Row } from "./report.ts";
import { APP_PATH, type Stage } from "./stage.ts";

/** Its submit fails with version 37 of Kubernetes' client. */
const REQUIREMENTS = ["spark-on-k8s==0.12.1", "kubernetes==36.0.3"];
const ROUNDS = 5;

/** No node has this label, so the pods never start and take no CPU from what is measured. */
const SUBMIT = ["app", "submit", "--path", APP_PATH, "--driver-node-selector", "bench=nowhere"];

/** A command's words, less the namespace. They may need a run, which is made untimed. */
type Words = (runs: Runs) => string[] | Promise<string[]>;

interface Runs {
  finished(): Promise<string>;
  /** A new one at each call. */
  pending(): Promise<string>;
}

const onFinished =
  (verb: string): Words => async (runs) => ["app", verb, "--app-id", await runs.finished()];

const COMMANDS: Record<string, Words> = {
  "--help": () => ["--help"],
  "namespace setup": () => ["namespace", "setup"],
  "app status": onFinished("status"),
  "app wait": onFinished("wait"),
  "app logs": onFinished("logs"),
  "app kill": onFinished("kill"),
  "app delete": async (runs) => ["app", "delete", "--force", "--app-id", await runs.pending()],
  "app submit": () => [...SUBMIT, "--image", cluster.image],
  "apps list": () => ["apps", "list"],
};

export function pythonProjectRows(newStage: () => Promise<Stage>): Row[] {
  const installed = lazy(async () =>
    (await outputOf("scripts/pypi-program.sh", REQUIREMENTS)).trim()
  );
  const staged = lazy(newStage);
  const runs: Runs = {
    finished: lazy(async () => {
      const stage = await staged();
      const spec = { driver_pod_template: null, local_mode: true, spark_conf: SMALL_REQUESTS };
      return await stage.submit(stage.jobFile("finished", spec), "--wait");
    }),
    pending: async () => (await staged()).submit(),
  };
  async function measure(words: Words): Promise<Sample[]> {
    const [command, { kubeconfig, namespace }] = [await installed(), await staged()];
    const env = { KUBECONFIG: kubeconfig, SPARK_ON_K8S_NAMESPACE: namespace.name };
    const ours = async (): Promise<Program> => ({ ...tool(...await words(runs)), env });
    const theirs = async (): Promise<Program> => ({ command, args: await words(runs), env });
    return await race(ROUNDS, ours, theirs);
  }
  return Object.entries(COMMANDS).map(([name, words]) => ({
    name: `the same command: ${name}`,
    against: "the Python project",
    goal: { timesFaster: 1 },
    measure: () => measure(words),
  }));
}
