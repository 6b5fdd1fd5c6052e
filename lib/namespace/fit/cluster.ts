// Reads nodes and pods, and keeps of each only what the scheduler would look at.
import type { V1Node, V1PodAffinityTerm } from "@kubernetes/client-node";
import type { Api } from "../../kube/api.ts";
import { listItems } from "../../kube/list.ts";
import { isTerminal } from "../../kube/pod-status.ts";
import { type CallOptions, firstContact, unlessForbidden } from "../../kube/requests.ts";
import { parseQuantity } from "../../pod/quantity.ts";
import { allContainers, containerRequest, podRequest, resourceNames } from "../../pod/requests.ts";
import type { Live, PodWithSpec, V1PodSpec } from "../../pod/types.ts";

/** By resource: thousandths of a core, bytes, or a count. `pods` counts the pods. */
export type Amounts = Record<string, number>;

/** What the scheduler needs to know about a pod in order to place others beside it. */
export interface Tenant {
  namespace: string;
  labels: Record<string, string>;
  requests: Amounts;
  hostPorts: { port: number; protocol: string; ip?: string }[];
  avoids: V1PodAffinityTerm[];
  /** A DaemonSet's pod or a static one, which an empty cluster has too. */
  stays: boolean;
}

export interface Node {
  name: string;
  labels: Record<string, string>;
  spec: NonNullable<V1Node["spec"]>;
  allocatable: Amounts;
  tenants: Tenant[];
}

export interface Cluster {
  /** Undefined if the caller may not list them. */
  nodes?: Node[];
  /** How many pods wait for a node. Undefined if the caller may not list all pods. */
  waiting?: number;
}

/** The names of the resources that any of the pods requests. */
export function resourcesOf(pods: PodWithSpec[]): string[] {
  const asked = pods.flatMap(({ spec }) => resourceNames(spec));
  return [...new Set(["cpu", "memory", ...asked, "pods"])];
}

export function tenantOf(pod: PodWithSpec, resources: string[]): Tenant {
  const { namespace = "", labels = {}, ownerReferences } = pod.metadata ?? {};
  const spec = whileResizing(pod);
  const requests: Amounts = {};
  for (const name of resources) requests[name] = name === "pods" ? 1 : podRequest(spec, name);
  const hostPorts: Tenant["hostPorts"] = [];
  for (const { ports = [] } of allContainers(spec)) {
    for (const { hostPort, containerPort, protocol = "TCP", hostIP } of ports) {
      const port = hostPort || spec.hostNetwork && containerPort;
      if (port) hostPorts.push({ port, protocol, ip: hostIP === "0.0.0.0" ? undefined : hostIP });
    }
  }
  return {
    namespace,
    labels,
    requests,
    hostPorts,
    avoids: spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [],
    stays: ownerReferences?.some(({ kind }) => kind === "DaemonSet" || kind === "Node") ?? false,
  };
}

/** A container that is being resized holds the larger of its sizes, unless the node has refused. */
function whileResizing({ spec, status }: PodWithSpec): V1PodSpec {
  const resize = status?.conditions?.find(({ type }) => type.startsWith("PodResize"));
  if (!resize) return spec;
  const containers = spec.containers.map((container) => {
    const { resources } = status?.containerStatuses?.find((it) => it.name === container.name) ?? {};
    const held = Object.entries(resources?.requests ?? {}).filter(([name, amount]) =>
      resize.reason === "Infeasible" ||
      parseQuantity(amount, name)! > containerRequest(container, name)
    );
    const requests = { ...container.resources?.requests, ...Object.fromEntries(held) };
    return { ...container, resources: { requests } };
  });
  return { ...spec, containers };
}

export async function readCluster(
  api: Api,
  resources: string[],
  options: CallOptions,
): Promise<Cluster> {
  const nodes = await unlessForbidden(readNodes(api, resources, options));
  return {
    nodes,
    waiting: nodes && await unlessForbidden(addTenants(api, nodes, resources, options)),
  };
}

async function readNodes(api: Api, resources: string[], options: CallOptions): Promise<Node[]> {
  const nodes: Node[] = [];
  const listed = listItems<Live<V1Node>>(api, { path: "/api/v1/nodes" }, firstContact(options));
  for await (const { metadata: { name, labels = {} }, spec = {}, status } of listed) {
    const allocatable = Object.fromEntries(
      resources.map((it) => [it, parseQuantity(status?.allocatable?.[it], it) ?? 0]),
    );
    nodes.push({ name, labels, spec, allocatable, tenants: [] });
  }
  return nodes;
}

/** A pod holds its room while it terminates, and from the time that a node is cleared for it. */
async function addTenants(
  api: Api,
  nodes: Node[],
  resources: string[],
  options: CallOptions,
): Promise<number> {
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const fieldSelector = "status.phase!=Succeeded,status.phase!=Failed";
  const pods = listItems<PodWithSpec>(
    api,
    { path: "/api/v1/pods", fieldSelector },
    firstContact(options),
  );
  let waiting = 0;
  for await (const pod of pods) {
    if (isTerminal(pod)) continue;
    const name = pod.spec.nodeName ?? pod.status?.nominatedNodeName;
    if (name) byName.get(name)?.tenants.push(tenantOf(pod, resources));
    else waiting++;
  }
  return waiting;
}
