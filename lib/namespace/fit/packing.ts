// Executors are all alike, so their number does not depend on the order in which nodes fill. It
// depends only on where the driver lands.
import { matchesNode, tolerates } from "../../pod/placement.ts";
import type { Amounts, Node } from "./cluster.ts";
import { type Candidate, domainOf, exclusions, selects } from "./filters.ts";

/** How many of a pod one node takes. */
export interface Slot {
  node: Node;
  count: number;
  /** Why the node takes no such pod, however much room it has. */
  excluded?: string;
  /** The resource that the node runs out of. */
  limit?: string;
  free: Amounts;
}

export interface Packing {
  /** The room for the driver on each node. */
  forDriver: Slot[];
  /** Undefined if no node can take the driver. */
  driverNode?: Node;
  /** The executors' slots beside the driver. */
  slots: Slot[];
  executors: number;
  /** The executors with the driver at its worst place and at its best. */
  range: [number, number];
}

export const emptied = (nodes: Node[]): Node[] =>
  nodes.map((node) => ({ ...node, tenants: node.tenants.filter(({ stays }) => stays) }));

export const total = (slots: Slot[]): number => slots.reduce((sum, { count }) => sum + count, 0);

function less(free: Amounts, taken: readonly { requests: Amounts }[]): Amounts {
  const left = { ...free };
  for (const { requests } of taken) for (const name in left) left[name] -= requests[name];
  return left;
}

/** A resource that the pod does not ask for may be overdrawn. */
function roomFor(requests: Amounts, free: Amounts): { count: number; limit: string } {
  let room = { count: Infinity, limit: "" };
  for (const limit in requests) {
    const count = Math.max(0, Math.floor(free[limit] / requests[limit]));
    if (requests[limit] > 0 && count < room.count) room = { count, limit };
  }
  return room;
}

export function slotsFor(pod: Candidate, nodes: Node[]): Slot[] {
  const excluded = exclusions(pod, nodes);
  return nodes.map((node, index) => {
    const free = less(node.allocatable, node.tenants);
    if (excluded[index]) return { node, free, count: 0, excluded: excluded[index] };
    const slot = { node, free, ...roomFor(pod.requests, free) };
    return pod.hostPorts.length && slot.count > 1
      ? { ...slot, count: 1, limit: "host port" }
      : slot;
  });
}

/** Pods that avoid each other take one place in each domain. */
export function keptApart(pod: Candidate, slots: Slot[]): Slot[] {
  const terms = pod.avoids.filter((term) => selects(term, pod, pod));
  const taken = new Set<string>();
  return slots.map((slot) => {
    const domains = terms.flatMap((term) => domainOf(slot.node, term) ?? []);
    if (slot.count === 0 || domains.length === 0) return slot;
    const count = domains.some((domain) => taken.has(domain)) ? 0 : 1;
    if (count) { for (const domain of domains) taken.add(domain); }
    return count < slot.count ? { ...slot, count, limit: "pod anti-affinity" } : slot;
  });
}

/** The default scheduler's main scores, with its weights. It settles a tie by chance. */
function scores({ spec, requests }: Candidate, slots: Slot[]): number[] {
  const preferred = spec.affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution;
  const scaled = (of: (node: Node) => number): number[] => {
    const values = slots.map(({ node }) => of(node));
    const most = values.reduce((most, value) => Math.max(most, value), 1);
    return values.map((value) => Math.floor(100 * value / most));
  };
  const liked = scaled((node) =>
    (preferred ?? []).reduce((sum, it) => sum + +matchesNode(node, it.preference) * it.weight, 0)
  );
  const tainted = scaled((node) =>
    node.spec.taints?.filter((it) => !tolerates(spec, it)).length ?? 0
  );
  return slots.map(({ node, free }, index) => {
    const [cpu, memory] = ["cpu", "memory"]
      .map((name) => Math.max(0, free[name] - requests[name]) / node.allocatable[name] || 0);
    const leastAllocated = Math.floor((Math.floor(100 * cpu) + Math.floor(100 * memory)) / 2);
    const balanced = Math.floor(100 * (1 - Math.abs(cpu - memory) / 2));
    return leastAllocated + balanced + 2 * liked[index] - 3 * tainted[index];
  });
}

/** The executors' slots once the driver is on this node. */
export function slotsBeside(
  driver: Candidate,
  at: Node,
  executor: Candidate,
  nodes: Node[],
): Slot[] {
  const placed = nodes.with(nodes.indexOf(at), { ...at, tenants: [...at.tenants, driver] });
  return keptApart(executor, slotsFor(executor, placed));
}

export function pack(driver: Candidate, executor: Candidate | undefined, nodes: Node[]): Packing {
  const forDriver = slotsFor(driver, nodes);
  const open = forDriver.filter(({ count }) => count > 0);
  if (open.length === 0) return { forDriver, slots: [], executors: 0, range: [0, 0] };
  const alone = new Map(executor && slotsFor(executor, nodes).map((slot) => [slot.node, slot]));
  const score = scores(driver, open);
  const places = open.map(({ node, free }, index) => {
    const before = alone.get(node)?.count ?? 0;
    const after = !executor || before === 0
      ? 0
      : roomFor(executor.requests, less(free, [driver])).count;
    return { node, score: score[index], displaced: Math.max(0, before - after) };
  }).sort((left, right) => right.displaced - left.displaced);
  const likeliest = places.reduce((best, place) => place.score > best.score ? place : best);

  const beside = ({ node }: { node: Node }): Slot[] =>
    executor ? slotsBeside(driver, node, executor, nodes) : [];
  const slots = beside(likeliest);
  const counts = [slots, beside(places[0]), beside(places.at(-1)!)].map(total);
  const range: [number, number] = [Math.min(...counts), Math.max(...counts)];
  return { forDriver, driverNode: likeliest.node, slots, executors: counts[0], range };
}
