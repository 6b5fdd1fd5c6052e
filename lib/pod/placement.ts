// The default scheduler's rules that depend only on a pod and one node.
import type {
  V1LabelSelectorRequirement,
  V1Node,
  V1NodeSelectorTerm,
  V1Taint,
} from "@kubernetes/client-node";
import { getOwn } from "../support/data.ts";
import type { V1PodSpec } from "./types.ts";

export type Labels = Record<string, string>;

export interface NodeTraits {
  name: string;
  labels: Labels;
  spec: NonNullable<V1Node["spec"]>;
}

const CORDON: V1Taint = { key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" };

export function holds(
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

export const hasAll = (labels: Labels, wanted: Labels = {}): boolean =>
  Object.entries(wanted).every(([key, value]) => labels[key] === value);

/** A term that asks for nothing matches no node. */
export function matchesNode(
  { name, labels }: NodeTraits,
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
export function whyRefused(spec: V1PodSpec, node: NodeTraits): string | undefined {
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
