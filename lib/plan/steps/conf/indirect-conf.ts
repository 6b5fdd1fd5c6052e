import type { Role } from "../../../pod/template.ts";
import { DRIVER_ENV, DYNAMIC, EXECUTOR_ENV, KEYS, RESOURCE_TYPE } from "../../../spark/keys.ts";
import { type ConfEntry, sameValue } from "../../../spark/conf.ts";
import { STREAMING_DYNAMIC } from "../../../spark/counts.ts";
import { heapOptionsIn } from "../../../spark/memory-limits.ts";
import type { Sizing } from "../../../spark/sizing.ts";
import type { Path } from "../../../support/data.ts";
import type { BuildContext } from "../context.ts";
import { FILES_DIRECTORY } from "../../../job/files.ts";

// Spark also takes conf from the driver's system properties, from old names of keys and from
// spark-defaults.conf, wherever its arguments leave a key unset. The plan must not miss that.

/** The keys that decide how large executors are, and how many. */
const SIZES_EXECUTORS =
  /^spark\.(?:executor\.(?:cores$|instances$|memory(?:Overhead(?:Factor)?)?$|minMemoryOverhead$|pyspark\.memory$|resource\.)|memory\.offHeap\.|(?:streaming\.)?dynamicAllocation\.|kubernetes\.(?:memoryOverheadFactor|resource\.type|driver\.master|executor\.(?:request\.cores|limit\.cores|podTemplate\w+))$)/;

const OLD_NAMES: ReadonlyMap<string, string> = new Map([
  ["spark.yarn.executor.memoryOverhead", KEYS.executor.overhead],
  ["spark.unsafe.offHeap", "spark.memory.offHeap.enabled"],
]);

/** Where the driver's JVM gets options, strongest first: conf keys and variables. */
const OPTION_SOURCES = [
  "_JAVA_OPTIONS",
  "spark.driver.extraJavaOptions",
  "spark.driver.defaultJavaOptions",
  "SPARK_SUBMIT_OPTS",
  "JDK_JAVA_OPTIONS",
  "JAVA_TOOL_OPTIONS",
];

/** Options that name a file of more options, or a variable that Kubernetes expands. */
const POINTS_ELSEWHERE = /(?:^|\s)["']?(?:@|-XX:VMOptionsFile=)|\$\(/;

interface Given {
  /** Undefined if only the cluster knows it. */
  value?: string;
  origin: Path;
}

/** Copies into conf the sizes that Spark would find elsewhere. It runs after the defaults. */
export function adoptIndirectConf(context: BuildContext): void {
  const { conf, problems } = context;
  const found: [key: string, value: string, origin: Path][] = [];
  for (const source of OPTION_SOURCES) {
    const { value, origin = [] } = lookUp(context, source) ?? {};
    if (!value?.includes("spark.")) continue;
    for (const [key, text] of systemProperties(value).reverse()) {
      found.push([key, text, origin]);
    }
  }
  for (const key of OLD_NAMES.keys()) {
    const value = conf.get(key);
    if (value !== undefined) found.unshift([key, value, conf.origin(key)]);
  }
  // A key's current name beats its old one.
  found.sort(([a], [b]) => Number(OLD_NAMES.has(a)) - Number(OLD_NAMES.has(b)));
  for (const [written, value, origin] of found) {
    const key = OLD_NAMES.get(written) ?? written;
    if (!SIZES_EXECUTORS.test(key) || POINTS_ELSEWHERE.test(value)) continue;
    const given = conf.get(key);
    if (given === undefined) conf.set(key, value, origin);
    else if (!sameValue(key, given, value)) {
      problems.warn(origin, `${written} has no effect here; set ${key} in spark_conf`);
    }
  }
}

/** Spells out the planned sizes when the driver has options that cannot be read offline. */
export function pinExecutorSize(context: BuildContext, { memory, resources }: Sizing): void {
  const { conf, job: { settings } } = context;
  const unreadable = settings.driver_env_vars_from_secrets?.length ||
    context.templateContainer?.envFrom?.length ||
    [...OPTION_SOURCES, ...OLD_NAMES.keys()].some((source) => {
      const given = lookUp(context, source);
      return given && (given.value === undefined || POINTS_ELSEWHERE.test(given.value));
    });
  if (!unreadable) return;
  conf.setDefault(KEYS.executor.overhead, `${memory.overhead}m`);
  conf.setDefault(KEYS.executor.cpuRequest, resources.requests.cpu);
  conf.setDefault(RESOURCE_TYPE, "java");
  if (conf.get(RESOURCE_TYPE) === "python") conf.setDefault("spark.executor.pyspark.memory", "0");
  for (const family of ["spark.memory.offHeap.", DYNAMIC, STREAMING_DYNAMIC]) {
    conf.setDefault(`${family}enabled`, "false");
  }
}

/**
 * The driver's JVM does not start if its initial heap is above its largest. The last option wins,
 * and the image gives executors an -Xms after the job's own.
 */
export function checkInitialHeap(context: BuildContext, { memory: { heap } }: Sizing): void {
  for (const source of OPTION_SOURCES) {
    const { value = "", origin = [] } = lookUp(context, source) ?? {};
    const initial = heapOptionsIn(value).findLast(({ isYoung }) => !isYoung);
    if (!initial) continue;
    if (initial.mib <= heap) return;
    return context.problems.error(
      origin,
      `${initial.text} is more than the driver's heap of ${heap} MiB, so the JVM would not start; ` +
        `remove it, or raise driver_resources.memory to ${initial.mib}`,
    );
  }
}

/** Whether the job gives the driver a spark-defaults.conf, or might do so. */
export function bringsDefaultsFile(context: BuildContext): boolean {
  const folder = lookUp(context, "SPARK_CONF_DIR") ?? { value: "/opt/spark/conf" };
  if (folder.value === undefined) return true;
  const file = `${folder.value.replace(/\/$/, "")}/spark-defaults.conf`;
  if (file.startsWith(`${FILES_DIRECTORY}/`)) {
    return context.job.shipment.files.some(({ name }) => name === "spark-defaults.conf");
  }
  return context.driverMountAt(file) !== undefined;
}

/** Whether the job sets a conf key, or has a file or options that might set it. */
export function mayBeGiven(context: BuildContext, key: string): boolean {
  return lookUp(context, key) !== undefined || bringsDefaultsFile(context) ||
    OPTION_SOURCES.some((source) => lookUp(context, source)?.value?.includes(key));
}

/** Whether the job gives a role this variable. */
export function isGiven(context: BuildContext, role: Role, name: string): boolean {
  if (role === "driver") return lookUp(context, name) !== undefined;
  const { executor_pod_template: template, secret_values = {} } = context.job.settings;
  return name in secret_values ||
    [EXECUTOR_ENV, KEYS.executor.secretKeyRefs].some((prefix) => lookUp(context, prefix + name)) ||
    (template?.spec?.containers ?? []).some(({ env }) => env?.some((it) => it.name === name));
}

/** The value of a conf key or of a variable of the driver, wherever the job gives it. */
function lookUp(context: BuildContext, name: string): Given | undefined {
  const { conf, job: { settings } } = context;
  const isVariable = !name.includes(".");
  const inFamily = (prefix: string): ConfEntry | undefined =>
    conf.under(prefix).find(([rest]) => rest === name)?.[1];
  const fromSecret = settings.spark_conf_from_secrets?.[isVariable ? DRIVER_ENV + name : name];
  if (fromSecret || inFamily(KEYS.driver.secretKeyRefs)) return { origin: [] };
  const inConf = isVariable ? inFamily(DRIVER_ENV) : conf.entry(name);
  if (inConf || !isVariable) return inConf as Given | undefined;
  const secret = settings.secret_values?.[name];
  if (secret !== undefined) return { value: secret, origin: ["secret_values", name] };
  const entry = context.templateVariable(name);
  return entry &&
    { value: entry.valueFrom ? undefined : entry.value ?? "", origin: context.pathOf(entry) };
}

function systemProperties(options: string): [key: string, value: string][] {
  return (options.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).flatMap((word) => {
    const [, key, value] = /^-D(spark\.[^=]+)=(.*)/s.exec(word.replace(/["'\\]/g, "")) ?? [];
    return key ? [[key, value]] : [];
  });
}
