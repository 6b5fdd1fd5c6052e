import type { V1LimitRangeList, V1ResourceQuota } from "@kubernetes/client-node";
import { type RunPlan, runsAlone } from "../../plan/build.ts";
import { plural } from "../../support/text.ts";
import { corePath } from "../../kube/api.ts";
import { withDefaults } from "../fit/quota-demand.ts";
import { executorsWithin, quotaEntries, type QuotaEntry } from "../fit/quota.ts";
import { type CheckContext, failed, passed, skipped, type Verdict, warning } from "./check.ts";

export async function checkQuota(
  { namespace, ask }: CheckContext,
  run: RunPlan,
): Promise<Verdict[]> {
  const path = corePath(namespace, "resourcequotas");
  const { items: quotas } = await ask<{ items: V1ResourceQuota[] }>({ path });
  if (quotas.length === 0) return [passed("the namespace has no quota")];
  const { items } = await ask<V1LimitRangeList>({ path: corePath(namespace, "limitranges") });
  const ranges = items.flatMap(({ spec }) => spec?.limits ?? []);
  const [driver, executor] = [run.pod.spec, runsAlone(run) ? undefined : run.executorPod?.spec]
    .map((pod) => pod && withDefaults(pod, ranges));
  const verdicts = quotas.flatMap((quota) => {
    const found = quotaEntries(quota, run, { driver, executor }).flatMap((it) => judge(it, run));
    return found.length > 0 ? found : [passed(`the run fits in ${quota.metadata!.name}`)];
  });
  if (!executor && !runsAlone(run)) {
    verdicts.push(skipped("only Spark can read the executor template"));
  }
  return verdicts;
}

function judge(entry: QuotaEntry, run: RunPlan): Verdict[] {
  const { quota, key, written, free, base, perExecutor, unstated, format } = entry;
  if (unstated.length > 0) return unstated.map((message) => failed(message));
  const shortage = (executors: number): string => {
    const [count, need] = Number.isFinite(executors)
      ? [plural(executors, "executor"), format(base + executors * perExecutor)]
      : ["no maximum of executors", "more"];
    return `${quota} has ${format(free)} of ${key} free (of ${written}); with ${count} the run ` +
      `needs ${need}`;
  };
  const [least, most] = executorRange(run);
  const allowed = executorsWithin(entry, free);
  if (allowed < least) return [failed(shortage(least))];
  return allowed < most ? [warning(shortage(most))] : [];
}

/** A run needs at least one executor to do any work. */
function executorRange({ capacity: { executor_counts: counts } }: RunPlan): [number, number] {
  const most = counts.maximum ?? Infinity;
  return [Math.min(most, Math.max(1, counts.minimum)), most];
}
