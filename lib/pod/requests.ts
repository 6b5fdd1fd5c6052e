import { parseQuantity } from "./quantity.ts";
import type { V1Container, V1PodSpec } from "./types.ts";

// Amounts are thousandths of a core, or else units such as bytes.

export function isNativeSidecar(initContainer: V1Container): boolean {
  return initContainer.restartPolicy === "Always";
}

export function allContainers({ containers, initContainers = [] }: V1PodSpec): V1Container[] {
  return [...containers, ...initContainers];
}

/** The resources that a pod's containers name, with repeats. */
export function resourceNames(spec: V1PodSpec): string[] {
  return allContainers(spec)
    .flatMap(({ resources }) => Object.keys({ ...resources?.requests, ...resources?.limits }));
}

/** A container with only a limit requests that limit. */
export function containerRequest({ resources }: V1Container, resource: string): number {
  const written = resources?.requests?.[resource] ?? resources?.limits?.[resource];
  return parseQuantity(written, resource) ?? 0;
}

/** The most that the containers need at one time. */
export function containersRequest(spec: V1PodSpec, resource: string): number {
  let sidecars = 0;
  let starting = 0;
  for (const container of spec.initContainers ?? []) {
    const own = containerRequest(container, resource);
    if (isNativeSidecar(container)) sidecars += own;
    else starting = Math.max(starting, sidecars + own);
  }
  let running = sidecars;
  for (const container of spec.containers) running += containerRequest(container, resource);
  return Math.max(running, starting);
}

/** What the scheduler and a quota count for the whole pod. */
export function podRequest(spec: V1PodSpec, resource: string): number {
  const podLevel = parseQuantity(spec.resources?.requests?.[resource], resource);
  const overhead = parseQuantity(spec.overhead?.[resource], resource) ?? 0;
  return (podLevel ?? containersRequest(spec, resource)) + overhead;
}
