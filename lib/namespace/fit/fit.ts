import type { V1ResourceQuota } from "@kubernetes/client-node";
import { type Api, corePath } from "../../kube/api.ts";
import { type CallOptions, firstContact, send, unlessForbidden } from "../../kube/requests.ts";
import type { RunPlan } from "../../plan/build.ts";
import type { PodWithSpec } from "../../pod/types.ts";
import { MIB } from "../../support/read-file.ts";
import { plural } from "../../support/text.ts";
import { admitPods, type Admitted } from "./admission.ts";
import {
  type Amounts,
  type Cluster,
  type Node,
  readCluster,
  resourcesOf,
  tenantOf,
} from "./cluster.ts";
import { type Candidate, seeks } from "./filters.ts";
import { leftOut } from "./left-out.ts";
import {
  emptied,
  keptApart,
  pack,
  type Packing,
  type Slot,
  slotsBeside,
  slotsFor,
  total,
} from "./packing.ts";
import { executorsWithin, quotaEntries, type QuotaEntry } from "./quota.ts";
import { betterShape } from "./shape.ts";
import type { Fit, FitLimit, NodeFit, Room } from "./types.ts";

/** A run's pods, and the nodes as far as the caller may read them. */
interface Survey extends Cluster {
  admitted: Admitted;
  driver: Candidate;
  executor?: Candidate;
}

/** How many executors some limits allow, or -1 if not even the driver can start. */
interface Bound {
  executors: number;
  limits: FitLimit[];
}

export async function survey(api: Api, run: RunPlan, options: CallOptions): Promise<Survey> {
  const admitted = await admitPods(api, run, options);
  const { driver, executor } = admitted.pods;
  const resources = resourcesOf(executor ? [driver, executor] : [driver]);
  const candidate = (pod: PodWithSpec): Candidate => ({
    ...tenantOf(pod, resources),
    spec: pod.spec,
  });
  const { nodes, waiting } = await readCluster(api, resources, options);
  // Without the other pods, the nodes still bound a run, unless it must be near some of them.
  const isBlind = waiting === undefined &&
    [driver, executor].some((pod) => pod && seeks(pod.spec).length);
  const pods = { driver: candidate(driver), executor: executor && candidate(executor) };
  return { nodes: isBlind ? undefined : nodes, waiting, admitted, ...pods };
}

/** A run needs at least one executor to do any work. */
export function executorsToStart({ capacity: { executor_counts: counts } }: RunPlan): number {
  return Math.min(counts.maximum ?? Infinity, Math.max(1, counts.initial));
}

/** Compares a run with the room on the nodes and in the quota. It changes nothing in the cluster. */
export async function fitRun(api: Api, run: RunPlan, options: CallOptions = {}): Promise<Fit> {
  const { namespace } = run;
  const path = corePath(namespace, "resourcequotas");
  const quotas = await unlessForbidden(
    send<{ items: V1ResourceQuota[] }>(api, { path }, firstContact(options)),
  );
  const surveyed = await survey(api, run, options);
  const { admitted, driver, executor, nodes, waiting } = surveyed;
  const seesNodes = nodes !== undefined && waiting !== undefined;
  const unknown = [
    ...admitted.unknown,
    ...seesNodes ? [] : [
      "To see the room on the nodes, you need the right to list nodes, and pods in all namespaces.",
    ],
    ...quotas
      ? []
      : [`To see the quota, you need the right to list resourcequotas in ${namespace}.`],
  ];
  const specs = { driver: driver.spec, executor: executor?.spec };
  const entries = (quotas?.items ?? []).flatMap((quota) => quotaEntries(quota, run, specs));
  const empty = emptied(nodes ?? []);
  const packings = nodes ? [nodes, empty].map((nodes) => pack(driver, executor, nodes)) : [];
  const [now, whenEmpty] = (["free", "hard"] as const).map((room, index) =>
    tightest([
      ...admitted.refusal ? [refused(admitted.refusal)] : [],
      ...entries.map((entry) => quotaBound(entry, entry[room])),
      ...packings[index] ? [nodeBound(packings[index])] : [],
    ])
  );
  const known = <Value>(value: Value): Value | null => unknown.length > 0 ? null : value;
  const count = (executors: number): number => Math.max(0, executors);
  const withinQuota = (executors: number): number =>
    entries.reduce((most, it) => Math.min(most, executorsWithin(it, it.free)), executors);
  const [fewest, most] = admitted.refusal ? [0, 0] : packings.at(0)?.range ?? [Infinity, Infinity];
  const atMost = count(withinQuota(most));
  const at = packings.at(1)?.driverNode;
  const packs = executor && at && unknown.length === 0 && whenEmpty.limits[0]?.kind === "nodes";
  return {
    namespace,
    executors_wanted: run.capacity.executor_counts,
    executors_now: known(count(now.executors)),
    executors_now_range: known([count(withinQuota(fewest)), atMost]),
    executors_when_empty: known(count(whenEmpty.executors)),
    executors_at_most: admitted.unknown.length === 0 && atMost < Infinity ? atMost : null,
    fits_now: known(now.executors >= executorsToStart(run)),
    driver_node: known(packings.at(0)?.driverNode?.name ?? null),
    limits_now: known(now.limits) ?? [],
    limits_when_empty: known(whenEmpty.limits) ?? [],
    nodes: seesNodes && executor ? describeNodes(executor, nodes, empty) : [],
    better_shape: packs
      ? betterShape(run, executor, (it) => total(slotsBeside(driver, at, it, empty)))
      : null,
    unknown,
    left_out: leftOut(run, surveyed),
  };
}

function tightest(bounds: Bound[]): Bound {
  const executors = bounds.reduce((least, bound) => Math.min(least, bound.executors), Infinity);
  const limits = bounds.flatMap((bound) => bound.executors === executors ? bound.limits : []);
  return { executors, limits };
}

function refused(message: string): Bound {
  return { executors: -1, limits: [{ kind: "admission", resource: null, message }] };
}

function quotaBound(entry: QuotaEntry, room: number): Bound {
  const { quota, key, base, perExecutor, format } = entry;
  const message = entry.unstated[0] ??
    `${quota} allows ${format(room)} of ${key}; the driver takes ${format(base)}` +
      (perExecutor ? ` and each executor ${format(perExecutor)}` : "");
  const limit = { kind: "quota", resource: key, message: `the quota ${message}` } as const;
  return { executors: executorsWithin(entry, room), limits: [limit] };
}

export function nodeBound({ driverNode, forDriver, slots, executors }: Packing): Bound {
  if (driverNode) return { executors, limits: reasons(slots) };
  const why = reasons(forDriver).map(({ message }) => message).join(", ") || "there is none";
  const message = `no node can take the driver: ${why}`;
  return { executors: -1, limits: [{ kind: "driver", resource: null, message }] };
}

/** What the nodes run out of, and then what excludes the others. */
function reasons(slots: Slot[]): FitLimit[] {
  const groups = Map.groupBy(slots, ({ excluded, limit }) => excluded ? `-${excluded}` : limit);
  return [...groups.values()]
    .sort((a, b) => +!!a[0].excluded - +!!b[0].excluded || b.length - a.length)
    .map(({ 0: { excluded, limit }, length }) => ({
      kind: "nodes",
      resource: limit ?? null,
      message: excluded
        ? `${plural(length, "node")} excluded (${excluded})`
        : `${limit} on ${plural(length, "node")}`,
    }));
}

function describeNodes(executor: Candidate, nodes: Node[], empty: Node[]): NodeFit[] {
  const [now, whenEmpty] = [nodes, empty].map((it) => keptApart(executor, slotsFor(executor, it)));
  const room = (amounts: Amounts, executors = 0): Room => {
    const [cpu, memory] = ["cpu", "memory"]
      .map((name) => Math.max(0, amounts[name] - executors * executor.requests[name]));
    return { cpu_cores: cpu / 1000, memory_mib: Math.floor(memory / MIB) };
  };
  return whenEmpty.map(({ node, count, excluded, limit, free }, index) => ({
    name: node.name,
    excluded: excluded ?? null,
    allocatable: room(node.allocatable),
    executors_now: now[index].count,
    executors_when_empty: count,
    limited_by: limit ?? null,
    stranded: excluded ? null : room(free, count),
  }));
}
