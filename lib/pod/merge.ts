import { canonicalJson, compact } from "../support/data.ts";
import type {
  PodWithSpec,
  V1Container,
  V1ContainerPort,
  V1ObjectMeta,
  V1Pod,
  V1PodSpec,
  V1ResourceRequirements,
} from "./types.ts";

/** What identifies an entry of each list that is merged by key. */
export const MERGE_KEYS = {
  name: (entry: { name?: string }): string | undefined => entry.name,
  mountPath: (entry: { mountPath: string }): string => entry.mountPath,
  ip: (entry: { ip: string }): string => entry.ip,
  port: (entry: V1ContainerPort): string => entry.name ?? portNumber(entry),
};

export function portNumber({ containerPort, protocol = "TCP" }: V1ContainerPort): string {
  return `${containerPort}/${protocol}`;
}

/**
 * Lays a pod over a template. The overlay's one container merges into `selected` and comes first.
 * Neither input is changed, though the result shares their unchanged parts.
 */
export function mergePod(
  template: V1Pod,
  selected: V1Container | undefined,
  overlay: PodWithSpec,
): PodWithSpec {
  const base: Partial<V1PodSpec> = template.spec ?? {};
  const { spec } = overlay;
  const sidecars = base.containers?.filter((container) => container !== selected) ?? [];
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: compact<V1ObjectMeta>(template.metadata, overlay.metadata, {
      labels: compact(template.metadata?.labels, overlay.metadata?.labels ?? {}),
      annotations: compact(template.metadata?.annotations, overlay.metadata?.annotations ?? {}),
    }),
    spec: compact<V1PodSpec>(base, spec, {
      containers: [mergeContainer(selected, spec.containers[0]), ...sidecars],
      initContainers: mergeByKey(base.initContainers, spec.initContainers, MERGE_KEYS.name),
      volumes: mergeByKey(base.volumes, spec.volumes, MERGE_KEYS.name),
      hostAliases: mergeByKey(base.hostAliases, spec.hostAliases, MERGE_KEYS.ip),
      imagePullSecrets: mergeByKey(base.imagePullSecrets, spec.imagePullSecrets, MERGE_KEYS.name),
      tolerations: appendDistinct(base.tolerations, spec.tolerations),
      nodeSelector: compact(base.nodeSelector, spec.nodeSelector ?? {}),
    }),
  };
}

function mergeContainer(base: V1Container | undefined, overlay: V1Container): V1Container {
  const taken = new Set(overlay.ports?.map(portNumber));
  const ports = base?.ports?.filter((port) => port.name || !taken.has(portNumber(port)));
  return compact<V1Container>(base, overlay, {
    name: overlay.name,
    env: mergeByKey(base?.env, overlay.env, MERGE_KEYS.name),
    envFrom: appendDistinct(base?.envFrom, overlay.envFrom),
    ports: mergeByKey(ports, overlay.ports, MERGE_KEYS.port),
    volumeMounts: mergeByKey(base?.volumeMounts, overlay.volumeMounts, MERGE_KEYS.mountPath),
    resources: compact<V1ResourceRequirements>(base?.resources, {
      requests: compact(base?.resources?.requests, overlay.resources?.requests ?? {}),
      limits: compact(base?.resources?.limits, overlay.resources?.limits ?? {}),
    }),
  });
}

/** A later entry takes the place of an earlier one with its key, so that the order holds. */
function mergeByKey<T>(
  earlier: readonly T[] = [],
  later: readonly T[] = [],
  keyOf: (entry: NoInfer<T>) => string | undefined,
): T[] {
  if (earlier.length === 0 || later.length === 0) return [...earlier, ...later];
  const merged = new Map<unknown, T>();
  for (const entry of [...earlier, ...later]) merged.set(keyOf(entry) ?? entry, entry);
  return [...merged.values()];
}

function appendDistinct<T extends object>(
  earlier: readonly T[] = [],
  later: readonly T[] = [],
): T[] {
  if (earlier.length + later.length < 2) return [...earlier, ...later];
  const distinct = new Map<string, T>();
  for (const entry of [...earlier, ...later]) {
    const key = canonicalJson(entry);
    if (!distinct.has(key)) distinct.set(key, entry);
  }
  return [...distinct.values()];
}
