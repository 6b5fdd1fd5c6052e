// What the driver has and its executors lack. The image or a webhook may fill a gap, and the code
// may not need what is missing, so these are only warnings.
import { basename, normalize } from "pathe";
import { isWithin, mountHolding } from "../../../pod/mounts.ts";
import type { V1PodSpec, V1Volume } from "../../../pod/types.ts";
import { FILE_LISTS, PACKAGES } from "../../../spark/keys.ts";
import type { BuildContext } from "../context.ts";
import { WORK_DIRECTORY } from "../application/files.ts";
import { shippedFile } from "../application/shipped-names.ts";
import { isGiven } from "../conf/indirect-conf.ts";
import { type Need, needsOfTasks } from "./task-needs.ts";
import { FILES_DIRECTORY } from "../../../job/files.ts";

/** Spark's container is the first in each pod. */
interface Pods {
  driver: V1PodSpec;
  executor: V1PodSpec;
}

export function warnOfWhatExecutorsLack(context: BuildContext, pods: Pods, mainFile: string): void {
  const reported = new Set<string>();
  for (const need of needsOfTasks(context, shippedFile(context, mainFile))) {
    const gap = need.kind === "variable"
      ? missingVariable(context, pods, need.value)
      : missingPath(context, pods, need);
    const key = `${need.origin}${gap}`;
    if (!gap || reported.has(key)) continue;
    reported.add(key);
    context.problems.warn(need.origin, need.place ? `in ${need.place}, ${gap}` : gap);
  }
  warnOfDriversJars(context);
}

function missingVariable(context: BuildContext, pods: Pods, name: string): string | undefined {
  const [[driver], [executor]] = [pods.driver.containers, pods.executor.containers];
  const has = ({ env = [] }: typeof driver): boolean => env.some((it) => it.name === name);
  if (!has(driver) || has(executor) || executor.envFrom?.length) return undefined;
  if (isGiven(context, "executor", name)) return undefined;
  return `executors need the variable ${name}, which only the driver has; ` +
    "set it in env, or in env_from_secrets for a secret";
}

const SHARE = "use an object store, or a volume that the driver and the executors share";
const CONSEQUENCES: Record<Exclude<Need["kind"], "variable">, string> = {
  state: `executors write a stateful stream's state there too; ${SHARE}`,
  tables: `executors write the rows of tables there, which then fails or is lost; ${SHARE}`,
  output: `executors write Spark's output there, which then fails or is lost; ${SHARE}`,
  data: `executors open Spark's files by themselves; ${SHARE}`,
  file: "executors look for it in their own pods; mount it there too",
};
const SHIPPED_ELSEWHERE =
  `the path is in ${FILES_DIRECTORY}, which only the driver has; executors have shipped files ` +
  "in their working directory, where a relative path or SparkFiles.get finds them";

function missingPath(context: BuildContext, pods: Pods, { kind, value }: Need): string | undefined {
  const written = /^(?:file:(?:\/\/)?)?(\/.*)/.exec(value)?.[1];
  if (!written || kind === "variable") return undefined;
  if (kind !== "file" && written === value && mayHaveDefaultFileSystem(context)) return undefined;
  const path = normalize(written);
  const [driver, executor] = [pods.driver, pods.executor].map(({ containers, volumes }) =>
    mountHolding(path, containers[0].volumeMounts, volumes)
  );
  const gap = (where: string): string => `the path is ${where}, but ${CONSEQUENCES[kind]}`;
  const driverOnly = `on the volume at ${driver?.mount.mountPath}, which only the driver mounts`;
  if (kind === "file" || kind === "data") {
    if (!driver || executor) return undefined;
    if (driver.mount.mountPath === FILES_DIRECTORY) {
      return kind === "file" ? SHIPPED_ELSEWHERE : gap("a shipped file, which only the driver has");
    }
    // An executor has these two folders without a volume, and fills them by itself.
    const ownFolder = ["/tmp", WORK_DIRECTORY].some((folder) =>
      isWithin(driver.mount.mountPath, folder)
    );
    return ownFolder && (kind === "file" || isPrivate(driver.volume)) ? undefined : gap(driverOnly);
  }
  if (!executor) return gap(driver ? driverOnly : "on each pod's own disk");
  if (!driver) {
    return gap(`on the volume at ${executor.mount.mountPath}, which only executors mount`);
  }
  const claims = [driver, executor].map(({ volume }) => volume?.persistentVolumeClaim?.claimName);
  const apart = isPrivate(driver.volume) || isPrivate(executor.volume) ||
    (claims.every(Boolean) && claims[0] !== claims[1]);
  return apart
    ? gap(`at ${driver.mount.mountPath}, where the pods have separate volumes`)
    : undefined;
}

/** A path without a scheme is on Hadoop's default file system. */
function mayHaveDefaultFileSystem(context: BuildContext): boolean {
  const { conf, job } = context;
  const given = conf.get("spark.hadoop.fs.defaultFS") ?? conf.get("spark.hadoop.fs.default.name");
  if (given !== undefined) return !given.startsWith("file:");
  return isGiven(context, "driver", "HADOOP_CONF_DIR") ||
    job.settings.spark_conf_from_secrets?.["spark.hadoop.fs.defaultFS"] !== undefined ||
    job.shipment.files.some(({ name }) => basename(name) === "core-site.xml");
}

/** Whether each pod gets a volume of its own. */
function isPrivate(volume: V1Volume = { name: "" }): boolean {
  return !!(volume.emptyDir ?? volume.ephemeral) ||
    volume.persistentVolumeClaim?.claimName === "OnDemand";
}

const DRIVER_CLASS_PATH = "spark.driver.extraClassPath";
const EXECUTOR_CLASS_PATH = "spark.executor.extraClassPath";

function warnOfDriversJars(context: BuildContext): void {
  const { conf } = context;
  if (!conf.has(DRIVER_CLASS_PATH) || isGiven(context, "executor", "SPARK_EXTRA_CLASSPATH")) return;
  const entries = (key: string): string[] => conf.get(key)?.split(/[:,]/) ?? [];
  const theirs = [...entries(EXECUTOR_CLASS_PATH), ...conf.list(FILE_LISTS.jars)];
  const names = theirs.map((entry) => basename(entry));
  // What a wildcard or a package stands for is not known offline.
  if (names.includes("*") || conf.has(PACKAGES) || context.recipe?.packages.coordinates[0]) return;
  const lacking = entries(DRIVER_CLASS_PATH).find((entry) =>
    !entry.startsWith("/opt/spark/jars/") &&
    (entry.endsWith("*") ? theirs.length === 0 : entry.endsWith(".jar")) &&
    !names.includes(basename(entry))
  );
  if (!lacking) return;
  const shipped = lacking.startsWith(`${FILES_DIRECTORY}/`) || shippedFile(context, lacking);
  conf.warn(
    DRIVER_CLASS_PATH,
    `${lacking} is on the driver's class path only, so tasks cannot load its classes; name each ` +
      `jar in ${FILE_LISTS.jars}, or ${
        shipped ? "at the top of files" : `in ${EXECUTOR_CLASS_PATH}`
      }`,
  );
}
