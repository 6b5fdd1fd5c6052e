import pLimit from "p-limit";
import { cluster } from "../../tests/support/cluster.ts";
import { times } from "./inputs.ts";
import type { Kubectl } from "./kubectl.ts";
import { jsonOf, type Program, race } from "./measure.ts";
import { lazy, raceRow, type Row } from "./report.ts";
import { type LazyStage, NO_SCHEDULER, on, type Stage } from "./stage.ts";

const [FEW, MANY] = [500, 5000];

export function listingRows(small: LazyStage, large: LazyStage, kubectl?: Kubectl): Row[] {
  const few = lazy(on(small, (it) => fill(it, FEW)));
  const many = lazy(on(large, (it) => fill(it, MANY)));
  const get = on(large, ({ namespace }) => ({
    command: kubectl!.command,
    args: ["get", "pods", "--selector", "spark-role=driver", ...namespace.flags],
  }));
  const rounds = 1;
  return [
    raceRow("apps list, 5,000 runs", many, ["500 runs", few], { atMost: 12, rounds: 3 }),
    {
      name: "apps list, 5,000 runs",
      against: "kubectl get pods",
      measure: async () => kubectl ? await race(rounds, many, get) : "install kubectl",
    },
    raceRow(
      "apps prune, 5,000 runs",
      on(large, async (it) => await many() && it.command("apps", "prune")),
      ["apps list", many],
      { rounds },
    ),
  ];
}

/** Makes bare driver pods, and resolves to the command that lists them. */
async function fill(stage: Stage, count: number): Promise<Program> {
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
  return stage.command("apps", "list");
}
