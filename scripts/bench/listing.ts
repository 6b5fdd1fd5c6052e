import pLimit from "p-limit";
import { cluster } from "../../tests/support/cluster.ts";
import { times } from "./inputs.ts";
import type { Kubectl } from "./kubectl.ts";
import { jsonOf, type Program, race, tool } from "./measure.ts";
import { lazy, raceRow, type Row } from "./report.ts";
import { type LazyStage, NO_SCHEDULER, on, type Stage } from "./stage.ts";
import type { StandIn } from "./stand-in.ts";

const LINEAR = { atMost: 12, rounds: 3 };

export function standInListingRows(server: StandIn): Row[] {
  return ["list", "prune"].map((verb) => {
    const [many, few] = [5000, 500].map((count) =>
      lazy(() => checked(tool("apps", verb, ...server.flags(count)), count))
    );
    return raceRow(`apps ${verb}, 5,000 runs from loopback`, many, ["500 runs", few], LINEAR);
  });
}

export function listingRows(small: LazyStage, large: LazyStage, kubectl?: Kubectl): Row[] {
  const few = lazy(on(small, (it) => fill(it, 500)));
  const many = lazy(on(large, (it) => fill(it, 5000)));
  const get = on(small, ({ namespace }) => ({
    command: kubectl!.command,
    args: ["get", "pods", "--selector", "spark-role=driver", ...namespace.flags],
  }));
  return [
    {
      name: "apps list, 500 runs",
      against: "kubectl get pods",
      measure: async () => kubectl ? await race(3, few, get) : "install kubectl",
    },
    { ...raceRow("apps list, 5,000 real runs", many, ["500 runs", few], LINEAR), onRequest: true },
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
  return await checked(stage.command("apps", "list"), count);
}

async function checked(program: Program, count: number): Promise<Program> {
  const { items } = await jsonOf({ ...program, args: [...program.args, "--output", "json"] });
  if (items.length !== count) throw new Error(`${items.length} of ${count} runs were listed`);
  return program;
}
