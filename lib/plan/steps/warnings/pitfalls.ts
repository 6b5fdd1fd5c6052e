import { isWithin } from "../../../pod/mounts.ts";
import { type Role, ROLES } from "../../../pod/template.ts";
import { KEYS } from "../../../spark/keys.ts";
import { clusterModeFactor, type Sizing } from "../../../spark/sizing.ts";
import type { BuildContext } from "../context.ts";

// Failures that can be foreseen from the job file. They are only warnings, since the image may
// prevent them.

const [EVENT_LOG, EVENT_LOG_DIR] = ["spark.eventLog.enabled", "spark.eventLog.dir"];
const DEFAULT_EVENT_LOG_DIR = "/tmp/spark-events";
/** The default overhead suits heaps up to this many MiB. */
const USUAL_HEAP = 4096;

export function checkPitfalls(context: BuildContext, sizes: Record<Role, Sizing>): void {
  warnOfLostEventLog(context);
  for (const role of context.job.settings.local_mode ? ["driver"] as const : ROLES) {
    warnOfSmallOverhead(context, role, sizes[role]);
  }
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
  const { mount, volume } = context.driverMountAt(folder) ?? {};
  const isRoot = mount && isWithin(mount.mountPath, folder);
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
