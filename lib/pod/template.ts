import { readWithSchema } from "../support/read-with-schema.ts";
import { getOwn, isEmpty, type Path } from "../support/data.ts";
import type { Complain } from "../support/problems.ts";
import { suggest } from "../support/suggest.ts";
import { MERGE_KEYS } from "./merge.ts";
import { RESERVED_ANNOTATION_PREFIX } from "./names.ts";
import { podTemplate } from "./schema.ts";
import type { V1Container, V1CronJob, V1Job, V1Pod } from "./types.ts";

export type Role = "driver" | "executor";

export const ROLES: readonly Role[] = ["driver", "executor"];

export const SERVER_ASSIGNED = [
  "uid",
  "resourceVersion",
  "generation",
  "creationTimestamp",
  "deletionTimestamp",
  "deletionGracePeriodSeconds",
  "managedFields",
  "selfLink",
];

/** Reads parsed YAML as a pod template. Paths in complaints start at the template's root. */
export function readTemplate(data: unknown, role: Role, complain: Complain): V1Pod | undefined {
  const kind = getOwn(data, "kind");
  if (kind && kind !== "Pod") return void complain(["kind"], "a pod template must have kind Pod");
  const read = readWithSchema(podTemplate, data, complain) as V1Pod | undefined;
  if (!read) return undefined;
  const { status, ...template } = read;
  if (status && !isEmpty(status)) complain(["status"], "is not accepted in a template; remove it");
  if (role === "driver") checkDriverTemplate(template, complain);
  else if (!template.spec) complain([], "has no spec, and Spark cannot load such a template");
  return template;
}

function checkDriverTemplate({ metadata = {}, spec }: V1Pod, complain: Complain): void {
  for (const field of Object.keys(metadata)) {
    if (SERVER_ASSIGNED.includes(field)) {
      complain(["metadata", field], "is assigned by the server; remove it");
    } else if (field === "ownerReferences" || field === "generateName") {
      complain(["metadata", field], "is not accepted: a run names and owns its own objects");
    }
  }
  for (const key of Object.keys(metadata.annotations ?? {})) {
    if (isReservedAnnotation(key)) complain(["metadata", "annotations", key], RESERVED_ANNOTATION);
  }
  if (!spec) return;
  if (spec.nodeName) {
    complain(
      ["spec", "nodeName"],
      "would start the driver before its Service exists; use the node selector kubernetes.io/hostname",
    );
  }
  refuseDuplicates(spec.volumes, MERGE_KEYS.name, ["spec", "volumes"], complain);
  refuseDuplicates(spec.initContainers, MERGE_KEYS.name, ["spec", "initContainers"], complain);
  refuseDuplicates(spec.hostAliases, MERGE_KEYS.ip, ["spec", "hostAliases"], complain);
}

export const RESERVED_ANNOTATION =
  `the prefix ${RESERVED_ANNOTATION_PREFIX} is reserved; use one of your own`;

export function isReservedAnnotation(key: string): boolean {
  return key.toLowerCase().startsWith(RESERVED_ANNOTATION_PREFIX);
}

/** The lists of a container that are merged by key must not be resolved by position. */
export function refuseDuplicateEntries(
  container: V1Container,
  path: Path,
  complain: Complain,
): void {
  refuseDuplicates(container.env, MERGE_KEYS.name, [...path, "env"], complain);
  refuseDuplicates(container.ports, MERGE_KEYS.port, [...path, "ports"], complain);
  const { volumeMounts } = container;
  refuseDuplicates(volumeMounts, MERGE_KEYS.mountPath, [...path, "volumeMounts"], complain);
}

function refuseDuplicates<T>(
  entries: readonly T[] | undefined,
  keyOf: (entry: NoInfer<T>) => string | undefined,
  path: Path,
  complain: Complain,
): void {
  forEachDuplicate(entries, keyOf, (_, key, index) => {
    complain([...path, index], duplicateEntry(key));
  });
}

export function duplicateEntry(key: string): string {
  return `duplicate entry ${JSON.stringify(key)}; keep one`;
}

export function forEachDuplicate<T>(
  entries: readonly T[] = [],
  keyOf: (entry: NoInfer<T>) => string | undefined,
  found: (entry: T, key: string, index: number) => void,
): void {
  const seen = new Set<string>();
  entries.forEach((entry, index) => {
    const key = keyOf(entry);
    if (key === undefined) return;
    if (seen.has(key)) found(entry, key, index);
    seen.add(key);
  });
}

/** The container that runs the driver: undefined if there are none, or a reason if it is unclear. */
export function selectDriverContainer(
  containers: readonly V1Container[],
  wanted: string | undefined,
): V1Container | undefined | { refusal: string } {
  const named = (name: string): V1Container | undefined => containers.find((c) => c.name === name);
  const names = containers.map(({ name }) => name).filter(Boolean);
  if (wanted !== undefined) {
    const missing = `the driver template has no container named ${JSON.stringify(wanted)}`;
    return named(wanted) ?? { refusal: missing + suggest(wanted, names) };
  }
  if (containers.length <= 1) return containers[0];
  return named("driver") ?? named("spark-kubernetes-driver") ?? {
    refusal: `cannot tell which of ${names.join(", ")} is the driver; ` +
      'name it "driver" or set driver_container_name',
  };
}

/** A pod itself, or the template of a Job or of a CronJob's Jobs. */
export function podOf(object: V1Pod | V1Job | V1CronJob): V1Pod {
  const job = (object as V1CronJob).spec?.jobTemplate ?? object as V1Job;
  return job.spec?.template ?? object as V1Pod;
}
