// The default scheduler's rules for where a pod may run at all.
import type {
  V1LabelSelectorRequirement,
  V1NodeSelectorTerm,
  V1PodAffinityTerm,
  V1Taint,
} from "@kubernetes/client-node";
import type { V1PodSpec } from "../../pod/types.ts";
import { getOwn } from "../../support/data.ts";
import type { Node, Tenant } from "./cluster.ts";

type Labels = Record<string, string>;

/** One of the run's pods. */
export interface Candidate extends Tenant {
  spec: V1PodSpec;
}

const CORDON: V1Taint = { key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" };

function holds(
  labels: Labels,
  { key, operator, values = [] }: V1LabelSelectorRequirement,
): boolean {
  const value = getOwn(labels, key) as string | undefined;
  if (value === undefined) return operator === "NotIn" || operator === "DoesNotExist";
  if (operator === "In" || operator === "NotIn") {
    return values.includes(value) === (operator === "In");
  }
  if (operator !== "Gt" && operator !== "Lt") return operator === "Exists";
  return /^[-+]?\d+$/.test(value) &&
    (operator === "Gt" ? +value > +values[0] : +value < +values[0]);
}

const hasAll = (labels: Labels, wanted: Labels = {}): boolean =>
  Object.entries(wanted).every(([key, value]) => labels[key] === value);

/** A term that asks for nothing matches no node. */
export function matchesNode(
  { name, labels }: Node,
  { matchExpressions = [], matchFields = [] }: V1NodeSelectorTerm,
): boolean {
  return matchExpressions.length + matchFields.length > 0 &&
    matchExpressions.every((it) => holds(labels, it)) &&
    matchFields.every((it) => holds({ "metadata.name": name }, it));
}

export function tolerates({ tolerations = [] }: V1PodSpec, taint: V1Taint): boolean {
  return tolerations.some(({ key, operator, value = "", effect }) =>
    (!effect || effect === taint.effect) && (!key || key === taint.key) &&
    (operator === "Exists" || value === (taint.value ?? ""))
  );
}

/** Why a node's own labels and taints keep the pod off it. */
function whyRefused(spec: V1PodSpec, node: Node): string | undefined {
  if (spec.nodeName && spec.nodeName !== node.name) return "nodeName";
  if (node.spec.unschedulable && !tolerates(spec, CORDON)) return "cordoned";
  if (!hasAll(node.labels, spec.nodeSelector)) return "node selector";
  const required = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  if (required?.nodeSelectorTerms.every((term) => !matchesNode(node, term))) return "node affinity";
  const taint = node.spec.taints?.find((it) =>
    it.effect !== "PreferNoSchedule" && !tolerates(spec, it)
  );
  return taint && `taint ${taint.key}`;
}

/** Whether one pod's affinity term selects the other pod. A namespace's only known label is its name. */
export function selects(term: V1PodAffinityTerm, owner: Tenant, other: Tenant): boolean {
  const { labelSelector, namespaceSelector, namespaces = [] } = term;
  const matches = (selector: typeof labelSelector, labels: Labels): boolean =>
    !!selector && hasAll(labels, selector.matchLabels) &&
    (selector.matchExpressions ?? []).every((it) => holds(labels, it));
  const inScope = namespaces.length === 0 && !namespaceSelector
    ? other.namespace === owner.namespace
    : namespaces.includes(other.namespace) ||
      matches(namespaceSelector, { "kubernetes.io/metadata.name": other.namespace });
  return inScope && matches(labelSelector, other.labels);
}

export function seeks({ affinity }: V1PodSpec): V1PodAffinityTerm[] {
  return affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
}

/** The group of nodes, such as a zone, that a term speaks of. */
export function domainOf({ labels }: Node, { topologyKey }: V1PodAffinityTerm): string | undefined {
  return Object.hasOwn(labels, topologyKey) ? `${topologyKey}=${labels[topologyKey]}` : undefined;
}

function sharePort(pod: Tenant, other: Tenant): boolean {
  return pod.hostPorts.some(({ port, protocol, ip }) =>
    other.hostPorts.some((it) =>
      it.port === port && it.protocol === protocol && (!ip || !it.ip || ip === it.ip)
    )
  );
}

/** For each node, why the pod may not run on it, however much room it has. */
export function exclusions(pod: Candidate, nodes: Node[]): (string | undefined)[] {
  const sought = seeks(pod.spec);
  const [avoided, found] = [new Set<string | undefined>(), new Set<string | undefined>()];
  for (const node of nodes) {
    for (const other of node.tenants) {
      for (const term of pod.avoids) {
        if (selects(term, pod, other)) avoided.add(domainOf(node, term));
      }
      for (const term of other.avoids) {
        if (selects(term, other, pod)) avoided.add(domainOf(node, term));
      }
      if (!sought.every((term) => selects(term, pod, other))) continue;
      for (const term of sought) found.add(domainOf(node, term));
    }
  }
  found.delete(undefined);
  // Otherwise pods that seek each other could never start.
  const isFirst = found.size === 0 && sought.every((term) => selects(term, pod, pod));
  return nodes.map((node) => {
    const refusal = whyRefused(pod.spec, node);
    if (refusal) return refusal;
    if (pod.hostPorts.length && node.tenants.some((it) => sharePort(pod, it))) return "host port";
    const domains = sought.map((term) => domainOf(node, term));
    if (!domains.every((domain) => domain && (isFirst || found.has(domain)))) return "pod affinity";
    const isAvoided = avoided.size > 0 &&
      Object.entries(node.labels).some(([key, value]) => avoided.has(`${key}=${value}`));
    return isAvoided ? "pod anti-affinity" : undefined;
  });
}
