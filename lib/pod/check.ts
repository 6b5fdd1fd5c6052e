import { getOwn, isMapping } from "../support/data.ts";
import { QUALIFIED_NAME } from "./names.ts";
import { isLargerThan } from "../support/text.ts";
import { suggest } from "../support/suggest.ts";
import { MERGE_KEYS, portNumber } from "./merge.ts";
import { parseQuantity } from "./quantity.ts";
import { allContainers, containersRequest, isNativeSidecar } from "./requests.ts";
import { forEachDuplicate } from "./template.ts";
import type { PodWithSpec, V1Container, V1PodSpec, V1Volume } from "./types.ts";

/** Takes a problem with a part of a merged pod. The caller knows where that part was written. */
export type Blame = (part: object, message: string) => void;

const MAX_ANNOTATION_BYTES = 256 * 1024;

/** Reports what the API server or the node would refuse. The first container must be Spark's. */
export function checkPod({ metadata, spec }: PodWithSpec, blame: Blame): void {
  const { containers, initContainers = [], volumes = [] } = spec;
  const all = allContainers(spec);
  const twice = (what: string) => (part: object, key: string): void =>
    blame(part, `the pod already has a ${what} named ${JSON.stringify(key)}`);
  forEachDuplicate(all, MERGE_KEYS.name, twice("container"));
  forEachDuplicate(volumes, MERGE_KEYS.name, twice("volume"));
  for (const volume of volumes) checkVolume(volume, blame);
  const volumeNames = new Set(volumes.map(({ name }) => name));
  for (const container of all) {
    if (!container.name) blame(container, "a container needs a name");
    else if (!container.image && container !== containers[0]) {
      blame(container, `the container "${container.name}" needs an image`);
    }
    checkMounts(container, volumeNames, blame);
    checkEnv(container, blame);
    checkLimits(container, blame);
  }
  checkPorts([...containers, ...initContainers.filter(isNativeSidecar)], blame);
  checkPodLevelResources(spec, blame);
  for (const toleration of spec.tolerations ?? []) {
    const exists = toleration.operator === "Exists";
    if (exists && toleration.value) blame(toleration, "the operator Exists takes no value");
    if (toleration.key && !QUALIFIED_NAME.pattern.test(toleration.key)) {
      blame(toleration, `its key ${QUALIFIED_NAME.message}`);
    }
    if (!exists && !toleration.key) blame(toleration, "needs a key, or the operator Exists");
  }
  const { annotations = {} } = metadata ?? {};
  if (isLargerThan(Object.entries(annotations).flat().join(""), MAX_ANNOTATION_BYTES)) {
    blame(annotations, "the pod's annotations are larger than Kubernetes' limit of 256 KiB");
  }
}

const HOST_PATH_TYPES = [
  "DirectoryOrCreate",
  "Directory",
  "FileOrCreate",
  "File",
  "Socket",
  "CharDevice",
  "BlockDevice",
];

function checkVolume(volume: V1Volume, blame: Blame): void {
  const sources = Object.keys(volume).filter((field) => isMapping(getOwn(volume, field)));
  if (sources.length > 1) blame(volume, `has ${sources.join(" and ")}; a volume has one source`);
  const type = volume.hostPath?.type;
  if (typeof type === "string" && type && !HOST_PATH_TYPES.includes(type)) {
    blame(volume, `unknown hostPath type${suggest(type, HOST_PATH_TYPES)}`);
  }
}

function checkMounts(container: V1Container, volumes: ReadonlySet<string>, blame: Blame): void {
  for (const mount of container.volumeMounts ?? []) {
    if (!volumes.has(mount.name)) {
      const hint = volumes.size <= 100 ? suggest(mount.name, [...volumes]) : "";
      blame(mount, `the pod has no volume named ${JSON.stringify(mount.name)}${hint}`);
    } else if (/^\/|(?:^|\/)\.\.(?:\/|$)/.test(mount.subPath ?? "")) {
      blame(mount, "subPath must be a relative path without ..");
    } else if (mount.subPath && mount.subPathExpr) {
      blame(mount, "has subPath and subPathExpr; keep one");
    }
  }
  forEachDuplicate(container.volumeMounts, MERGE_KEYS.mountPath, (mount, path) => {
    blame(mount, `another volume is already mounted at ${JSON.stringify(path)}`);
  });
}

function checkEnv({ env = [] }: V1Container, blame: Blame): void {
  for (const entry of env) {
    if (entry.value && entry.valueFrom) blame(entry, "has both value and valueFrom; keep one");
    const problem = entry.value && unfitForProcess(`${entry.name}=${entry.value}`);
    if (problem) blame(entry, problem);
  }
}

const MAX_PROCESS_STRING_BYTES = 128 * 1024;

/** Why Linux could not pass this text to a process, as an argument or an env entry. */
export function unfitForProcess(text: string): string | undefined {
  if (text.includes("\0")) return "holds a NUL character, which no process can receive";
  if (!text.isWellFormed()) return "holds half of a surrogate pair, which is not text";
  if (isLargerThan(text, MAX_PROCESS_STRING_BYTES - 1)) {
    return "is 128 KiB or more, which Linux cannot pass to a process; put it in a file";
  }
}

function isDevice(resource: string): boolean {
  return resource.includes("/") && !resource.includes("kubernetes.io/");
}

function checkLimits(container: V1Container, blame: Blame): void {
  const { requests = {}, limits = {} } = container.resources ?? {};
  for (const [resource, request] of Object.entries(requests)) {
    const limit = limits[resource];
    if (request === limit || (limit === undefined && !isDevice(resource))) continue;
    const [requested, allowed] = [request, limit].map((it) => parseQuantity(it, resource));
    if (requested !== undefined && allowed !== undefined && requested > allowed) {
      blame(container, `the ${resource} request (${request}) is above its limit (${limit})`);
    } else if (
      isDevice(resource) && requested !== allowed
    ) {
      blame(container, `the ${resource} request needs a limit of the same amount`);
    }
  }
}

function checkPorts(running: readonly V1Container[], blame: Blame): void {
  const [spark] = running;
  const sparkPorts = new Set(spark.ports?.map(portNumber));
  for (const container of running) {
    for (const port of container === spark ? [] : container.ports ?? []) {
      if (!sparkPorts.has(portNumber(port))) continue;
      blame(port, `the port ${portNumber(port)} is already used by the container "${spark.name}"`);
    }
    forEachDuplicate(container.ports, MERGE_KEYS.name, (port, name) => {
      blame(port, `the container already has a port named "${name}"`);
    });
  }
  forEachDuplicate(
    running.flatMap(({ ports = [] }) => ports).filter(({ hostPort }) => hostPort),
    ({ hostPort, hostIP = "", protocol = "TCP" }) => `${hostIP}:${hostPort}/${protocol}`,
    (port) => blame(port, `the host port ${port.hostPort} is used twice`),
  );
}

function checkPodLevelResources(spec: V1PodSpec, blame: Blame): void {
  if (!spec.resources) return;
  const { requests = {}, limits = {} } = spec.resources;
  for (const resource of ["cpu", "memory"] as const) {
    const needed = containersRequest(spec, resource);
    const request = parseQuantity(requests[resource], resource);
    const limit = parseQuantity(limits[resource], resource);
    const shown = resource === "cpu" ? `${needed}m` : `${Math.ceil(needed / 2 ** 20)}Mi`;
    const largestLimit = Math.max(
      ...spec.containers.map((c) => parseQuantity(c.resources?.limits?.[resource], resource) ?? 0),
    );
    if (request !== undefined && request < needed) {
      blame(requests, `the pod's ${resource} request is below the ${shown} of its containers`);
    } else if (limit !== undefined && limit < Math.max(request ?? needed, largestLimit)) {
      blame(limits, `the pod's ${resource} limit is below a request or limit inside it`);
    }
  }
}
