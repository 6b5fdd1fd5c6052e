// The default scheduler's rules for where a pod may run at all.
import type { V1PodAffinityTerm } from "@kubernetes/client-node";
import { hasAll, holds, type Labels, whyRefused } from "../../pod/placement.ts";
import type { V1PodSpec } from "../../pod/types.ts";
import type { Node, Tenant } from "./cluster.ts";

/** One of the run's pods. */
export interface Candidate extends Tenant {
  spec: V1PodSpec;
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
