import type { Api } from "../../kube/api.ts";
import type { CallOptions } from "../../kube/requests.ts";
import type { RunPlan } from "../../plan/build.ts";
import { plural } from "../../support/text.ts";
import type { Node } from "../fit/cluster.ts";
import { executorsToStart, nodeBound, survey } from "../fit/fit.ts";
import { emptied, pack } from "../fit/packing.ts";
import { passed, skipped, type Verdict, warning } from "./check.ts";

/** This check only warns, since an autoscaler may add nodes, and other pods may end. */
export async function checkNodes(api: Api, run: RunPlan, options: CallOptions): Promise<Verdict> {
  const { admitted, driver, executor, nodes, waiting } = await survey(api, run, options);
  if (!nodes) return skipped("this needs the right to list nodes, and pods in all namespaces");
  const wanted = executor ? executorsToStart(run) : 0;
  const shortage = (among: Node[], when: string): string | undefined => {
    const { executors, limits } = nodeBound(pack(driver, executor, among));
    const why = limits.map(({ message }) => message).join(", ");
    if (executors < 0) return `${when}, ${why}`;
    const room = `${waiting === undefined ? "at most " : ""}${executors} of ${
      plural(wanted, "executor")
    }`;
    return executors < wanted ? `${when}, the nodes take ${room}; the limit is ${why}` : undefined;
  };
  const now = shortage(nodes, "now");
  if (now) return warning(shortage(emptied(nodes), "even when empty") ?? now);
  if (admitted.unknown.length > 0) return skipped(admitted.unknown.join(" "));
  return waiting === undefined
    ? passed(
      "the nodes are large enough; to see their free room, you need the right to list all pods",
    )
    : passed("the nodes have room for the run");
}
