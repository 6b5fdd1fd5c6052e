// What Volcano and YuniKorn reserve before a run starts: the driver and its first executors.
import { podRequest, resourceNames } from "../../../pod/requests.ts";
import type { PlannedPod, PodWithSpec, V1PodSpec } from "../../../pod/types.ts";
import { KEYS } from "../../../spark/keys.ts";
import { compact, mapValues } from "../../../support/data.ts";
import { MIB } from "../../../support/read-file.ts";
import type { BuildContext } from "../context.ts";
import { readNodeSelector } from "../conf/pod-conf.ts";
import { YUNIKORN } from "./queue.ts";

/** The parts of a run's capacity that decide its gang. */
interface Measured {
  executor_counts: { initial: number };
  total_requests: { initial: { cpu_cores: number | null } };
  unknown: string[];
}

/** Thousandths of a core for CPU, and units for any other resource. */
type Amounts = Record<string, number>;

/** Describes the gang on YuniKorn's driver, or as Volcano's object. */
export function reserveGang(
  context: BuildContext,
  driver: PlannedPod,
  executor: PodWithSpec | undefined,
  measure: () => Measured,
): void {
  const { scheduler, name: queue } = context.job.settings.queue ?? {};
  if (scheduler !== "volcano" && scheduler !== "yunikorn") return;
  const { executor_counts: { initial }, total_requests, unknown } = measure();
  if (total_requests.initial.cpu_cores === null) {
    return context.problems.error(["queue"], `cannot size its gang. ${unknown[0].slice(0, -1)}`);
  }
  // YuniKorn refuses a group with no members.
  const executors = executor && initial > 0 ? { count: initial, spec: executor.spec } : undefined;
  if (scheduler === "yunikorn") return describeTaskGroups(context, driver, executors);
  const total = requestsOf(driver.spec);
  for (const [resource, amount] of Object.entries(executors ? requestsOf(executors.spec) : {})) {
    total[resource] = (total[resource] ?? 0) + initial * amount;
  }
  const { priorityClassName } = driver.spec;
  context.podGroup = {
    apiVersion: "scheduling.volcano.sh/v1beta1",
    kind: "PodGroup",
    metadata: { name: context.id.appId },
    // The driver must start alone, since it creates the executors.
    spec: compact({ minMember: 1, minResources: asQuantities(total), queue, priorityClassName }),
  };
}

function describeTaskGroups(
  context: BuildContext,
  driver: PlannedPod,
  executors?: { count: number; spec: V1PodSpec },
): void {
  const groups = [taskGroup("spark-driver", 1, driver.spec)];
  if (executors) {
    const { count, spec } = executors;
    const nodeSelector = { ...spec.nodeSelector, ...readNodeSelector(context, "executor") };
    groups.push(taskGroup("spark-executor", count, { ...spec, nodeSelector }));
    const key = `${KEYS.executor.annotations}${YUNIKORN}task-group-name`;
    context.conf.set(key, "spark-executor", ["queue"]);
  }
  driver.metadata.annotations = {
    ...driver.metadata.annotations,
    [`${YUNIKORN}task-group-name`]: "spark-driver",
    [`${YUNIKORN}task-groups`]: JSON.stringify(groups),
  };
}

/** Affinity to pods is left out: a placeholder has no labels, and starts before the driver. */
function taskGroup(name: string, minMember: number, pod: V1PodSpec): object {
  const { nodeSelector, tolerations } = pod;
  const affinity = compact({ nodeAffinity: pod.affinity?.nodeAffinity });
  const minResource = asQuantities(requestsOf(pod));
  return compact({ name, minMember, minResource, nodeSelector, tolerations, affinity });
}

function requestsOf(pod: V1PodSpec): Amounts {
  const names = [...new Set(resourceNames(pod))];
  return Object.fromEntries(names.map((name) => [name, podRequest(pod, name)]));
}

function asQuantities(amounts: Amounts): Record<string, string> {
  return mapValues(amounts, (amount, resource) => {
    if (resource === "cpu") return `${amount}m`;
    return amount > 0 && amount % MIB === 0 ? `${amount / MIB}Mi` : String(amount);
  });
}
