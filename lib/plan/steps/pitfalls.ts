import { type Role, ROLES } from "../../pod/template.ts";
import type { V1Container, V1Volume, V1VolumeMount } from "../../pod/types.ts";
import { KEYS } from "../../spark/keys.ts";
import { clusterModeFactor, type Sizing } from "../../spark/sizing.ts";
import type { BuildContext } from "./context.ts";
import { driverMountAt, holdsPath } from "./pod-conf.ts";

// Failures that the job file alone foretells. The image may prevent each, so none is an error.

const [EVENT_LOG, EVENT_LOG_DIR] = ["spark.eventLog.enabled", "spark.eventLog.dir"];
const DEFAULT_EVENT_LOG_DIR = "/tmp/spark-events";
/** The default overhead suits heaps up to this many MiB. */
const USUAL_HEAP = 4096;

export function checkPitfalls(context: BuildContext, sizes: Record<Role, Sizing>): void {
  warnOfLostEventLog(context);
  for (const role of context.job.settings.local_mode ? ["driver"] as const : ROLES) {
    warnOfSmallOverhead(context, role, sizes[role]);
  }
  const mount = context.templateContainer && driverMountAt(context, "/tmp")?.mount;
  const tmp = tmpVolume(context, "driver", context.templateContainer, mount ? [mount] : []);
  if (!tmp) return;
  context.volumes.push(tmp.volume);
  context.mounts.push(tmp.mount);
}

/** The JVM cannot do without a temporary folder, so a read-only root gets an empty one. */
export function tmpVolume(
  context: BuildContext,
  role: Role,
  container: V1Container | undefined,
  mounts: readonly V1VolumeMount[],
): { volume: V1Volume; mount: V1VolumeMount } | undefined {
  if (!container?.securityContext?.readOnlyRootFilesystem) return undefined;
  const mounted = mounts.find((mount) => holdsPath(mount, "/tmp"));
  const other = role === "driver" ? /^spark\.executor/ : /^spark\.(?:kubernetes\.)?driver/;
  const texts = [
    context.job.settings.app_path ?? "",
    ...context.conf.entries().filter(({ key }) => !other.test(key)).map(({ value }) => value),
    ...container.env?.map(({ value }) => value ?? "") ?? [],
  ];
  if (mounted && !mounted.readOnly) return undefined;
  if (texts.some((text) => text.includes("-Djava.io.tmpdir="))) return undefined;
  // A volume would hide what the image has there.
  if (mounted || texts.some((text) => text.includes("local:///tmp/"))) {
    context.problems.warn(
      [...context.pathOf(container.securityContext), "readOnlyRootFilesystem"],
      `leaves the ${role} nothing writable at /tmp; set -Djava.io.tmpdir to a writable volume`,
    );
    return undefined;
  }
  const name = "spark-on-k8s-tmp";
  return { volume: { name, emptyDir: {} }, mount: { name, mountPath: "/tmp" } };
}

function warnOfLostEventLog(context: BuildContext): void {
  const { conf, job: { settings } } = context;
  if (conf.get(EVENT_LOG)?.trim().toLowerCase() !== "true") return;
  if (settings.spark_conf_from_secrets?.[EVENT_LOG_DIR]) return;
  const given = conf.get(EVENT_LOG_DIR);
  // Without a scheme, a path is on Hadoop's default file system.
  const onDisk = given?.startsWith("file:") || !conf.has("spark.hadoop.fs.defaultFS");
  const folder = /^(?:file:(?:\/\/)?)?(\/.*)/.exec(given ?? DEFAULT_EVENT_LOG_DIR)?.[1];
  if (!folder || !onDisk) return;
  const { mount, volume } = driverMountAt(context, folder) ?? {};
  const isRoot = mount && holdsPath({ ...mount, mountPath: folder }, mount.mountPath);
  if (mount && (isRoot || !volume?.emptyDir)) return;
  conf.warn(
    given ? EVENT_LOG_DIR : EVENT_LOG,
    `the event log goes to ${folder}, where no volume is mounted: Spark fails unless the image ` +
      `has that folder, and the log is lost with the pod; set ${EVENT_LOG_DIR} to a bucket or a volume`,
  );
}

function warnOfSmallOverhead(context: BuildContext, role: Role, { memory }: Sizing): void {
  const { conf, kind } = context;
  const { overhead: key, memory: heapKey } = KEYS[role];
  const isDefault = conf.has(key) && conf.origin(key).length === 0;
  if (kind !== "python" || !isDefault || memory.heap <= USUAL_HEAP || memory.pyspark > 0) return;
  const usual = Math.ceil(clusterModeFactor("python") * memory.heap);
  conf.warn(
    heapKey,
    `Python runs outside this heap, in the default overhead of ${memory.overhead} MiB; set ` +
      `${role}_resources.memory_overhead, for which spark-submit would take ${usual}`,
  );
}
