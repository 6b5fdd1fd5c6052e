import { DNS_SUBDOMAIN, IMAGE } from "../pod/names.ts";
import type { Role } from "../pod/template.ts";
import { MIB } from "../support/read-file.ts";
import {
  boolean,
  cpuQuantity,
  decimal,
  integer,
  jvmSize,
  named,
  oneOf,
  signedSize,
  size,
  time,
  type ValueType,
  within,
} from "./values.ts";

export const K8S = "spark.kubernetes.";
export const DRIVER_ENV = `${K8S}driverEnv.`;
export const EXECUTOR_ENV = "spark.executorEnv.";
export const DYNAMIC = "spark.dynamicAllocation.";

/** The conf keys that decide how much of its memory Spark measures. */
export const METRICS_KEYS = {
  polling: "spark.executor.metrics.pollingInterval",
  stages: "spark.eventLog.logStageExecutorMetrics",
  processTree: "spark.executor.processTreeMetrics.enabled",
} as const;

type RoleKey =
  | "cores"
  | "memory"
  | "overhead"
  | "overheadFactor"
  | "minOverhead"
  | "cpuRequest"
  | "cpuLimit"
  | "image"
  | "serviceAccount";
type RolePrefix =
  | "devices"
  | "labels"
  | "annotations"
  | "nodeSelector"
  | "secretKeyRefs"
  | "secrets"
  | "volumes";

function keysOf(role: Role): Record<RoleKey | RolePrefix, string> {
  const [spark, pod] = [`spark.${role}.`, `${K8S}${role}.`];
  return {
    cores: `${spark}cores`,
    memory: `${spark}memory`,
    overhead: `${spark}memoryOverhead`,
    overheadFactor: `${spark}memoryOverheadFactor`,
    minOverhead: `${spark}minMemoryOverhead`,
    cpuRequest: `${pod}request.cores`,
    cpuLimit: `${pod}limit.cores`,
    image: `${pod}container.image`,
    serviceAccount: `${K8S}authenticate.${role}.serviceAccountName`,
    devices: `${spark}resource.`,
    labels: `${pod}label.`,
    annotations: `${pod}annotation.`,
    nodeSelector: `${pod}node.selector.`,
    secretKeyRefs: `${pod}secretKeyRef.`,
    secrets: `${pod}secrets.`,
    volumes: `${pod}volumes.`,
  };
}

/** The keys, and the prefixes of families of keys, that each role has. */
export const KEYS: Record<Role, Record<RoleKey | RolePrefix, string>> = {
  driver: keysOf("driver"),
  executor: keysOf("executor"),
};

export const DYNAMIC_ENABLED = `${DYNAMIC}enabled`;
export const DRIVER_MASTER = `${K8S}driver.master`;
export const SHARED_FACTOR = `${K8S}memoryOverheadFactor`;
export const COMMON_IMAGE = `${K8S}container.image`;
export const PULL_POLICY = `${K8S}container.image.pullPolicy`;
export const EXECUTOR_TEMPLATE = `${K8S}executor.podTemplateFile`;
export const PACKAGES = "spark.jars.packages";
/** Tells a diagnosis which packages a built image has. Spark ignores it. */
export const BUILT_PACKAGES = "spark.sparkOnK8s.builtPackages";
export const RESOURCE_TYPE = `${K8S}resource.type`;

/** The keys that list files for Spark to distribute. */
export const FILE_LISTS = {
  python: "spark.submit.pyFiles",
  files: "spark.files",
  jars: "spark.jars",
  archives: "spark.archives",
} as const;

const positive = integer(1);
const factor = decimal("above 0", (value) => value > 0);
const PORTS = "must be a port from 1024 to 65535";
const fixedPort = within(integer(0), (value) => value >= 1024 && value <= 65535, PORTS);
const port = within(integer(0), (value) => value === 0 || (value >= 1024 && value <= 65535), PORTS);

function forBothRoles(role: Role): Record<string, ValueType> {
  const keys = KEYS[role];
  return {
    [keys.overhead]: size(MIB),
    [keys.minOverhead]: size(MIB),
    [keys.overheadFactor]: factor,
    [keys.cpuRequest]: cpuQuantity,
    [keys.cpuLimit]: cpuQuantity,
    [keys.image]: named(IMAGE),
    [keys.serviceAccount]: named(DNS_SUBDOMAIN),
    [keys.cores]: {
      ...positive,
      explain: () =>
        `must be a whole number, 1 or more; for part of a core set ${K8S}${role}.request.cores`,
    },
  };
}

/** The keys that size a run, and common ones whose wrong value stops Spark. */
export const KEY_TYPES: ReadonlyMap<string, ValueType> = new Map(Object.entries({
  ...forBothRoles("driver"),
  ...forBothRoles("executor"),
  "spark.driver.memory": jvmSize,
  "spark.executor.memory": size(MIB),
  "spark.executor.pyspark.memory": size(MIB),
  "spark.executor.instances": integer(-Infinity),
  "spark.memory.offHeap.enabled": boolean,
  "spark.memory.offHeap.size": size(1),
  "spark.task.cpus": positive,
  [SHARED_FACTOR]: decimal("of 0 or more", (value) => value >= 0),
  [RESOURCE_TYPE]: oneOf("java", "python", "r"),
  [COMMON_IMAGE]: named(IMAGE),
  [PULL_POLICY]: oneOf("Always", "IfNotPresent", "Never"),
  [`${K8S}executor.podNamePrefix`]: named({
    pattern: new RegExp(`(?=^.{1,237}$)${DNS_SUBDOMAIN.pattern.source}`),
    message: DNS_SUBDOMAIN.message.replace("253", "237"),
  }),
  [`${K8S}executor.deleteOnTermination`]: boolean,
  [`${K8S}allocation.batch.size`]: positive,
  [`${K8S}driver.service.ipFamilyPolicy`]: oneOf(
    "SingleStack",
    "PreferDualStack",
    "RequireDualStack",
  ),
  [`${K8S}driver.service.ipFamilies`]: oneOf("IPv4", "IPv6", "IPv4,IPv6", "IPv6,IPv4"),
  [`${DYNAMIC}enabled`]: boolean,
  [`${DYNAMIC}minExecutors`]: integer(0),
  [`${DYNAMIC}maxExecutors`]: positive,
  [`${DYNAMIC}initialExecutors`]: integer(-Infinity),
  [`${DYNAMIC}executorAllocationRatio`]: decimal("above 0, at most 1", (v) => v > 0 && v <= 1),
  [`${DYNAMIC}schedulerBacklogTimeout`]: time("s"),
  [`${DYNAMIC}sustainedSchedulerBacklogTimeout`]: time("s"),
  [`${DYNAMIC}executorIdleTimeout`]: time("s"),
  [`${DYNAMIC}cachedExecutorIdleTimeout`]: time("s"),
  [`${DYNAMIC}shuffleTracking.enabled`]: boolean,
  [`${DYNAMIC}shuffleTracking.timeout`]: time("ms"),
  "spark.driver.port": fixedPort,
  "spark.ui.port": fixedPort,
  "spark.driver.blockManager.port": port,
  "spark.blockManager.port": port,
  "spark.driver.maxResultSize": signedSize,
  "spark.kryoserializer.buffer": size(1024),
  "spark.kryoserializer.buffer.max": within(
    size(MIB),
    (bytes) => bytes < 2048 * MIB,
    "must be at most 2047m",
  ),
  "spark.memory.fraction": decimal("above 0, at most 1", (value) => value > 0 && value <= 1),
  "spark.memory.storageFraction": decimal("from 0 to below 1", (value) => value >= 0 && value < 1),
  "spark.network.timeout": time("s"),
  "spark.executor.heartbeatInterval": time("ms"),
  "spark.task.maxFailures": positive,
  "spark.default.parallelism": positive,
  "spark.sql.files.maxPartitionBytes": size(1),
  "spark.sql.autoBroadcastJoinThreshold": signedSize,
  "spark.sql.adaptive.autoBroadcastJoinThreshold": signedSize,
  "spark.sql.adaptive.advisoryPartitionSizeInBytes": size(1),
  "spark.shuffle.file.buffer": size(1024),
  "spark.reducer.maxSizeInFlight": size(MIB),
  "spark.rpc.message.maxSize": within(positive, (mib) => mib < 2048, "must be at most 2047"),
  "spark.network.timeoutInterval": time("ms"),
  [`${K8S}executor.disableConfigMap`]: boolean,
  [`${K8S}submitInDriver`]: boolean,
  "spark.streaming.dynamicAllocation.enabled": boolean,
  "spark.streaming.dynamicAllocation.minExecutors": positive,
  "spark.streaming.dynamicAllocation.maxExecutors": positive,
  "spark.broadcast.compress": boolean,
  "spark.rdd.compress": boolean,
  "spark.shuffle.compress": boolean,
  "spark.shuffle.spill.compress": boolean,
  "spark.authenticate": boolean,
  "spark.decommission.enabled": boolean,
  "spark.eventLog.enabled": boolean,
  "spark.shuffle.service.enabled": boolean,
  "spark.speculation": boolean,
  "spark.sql.adaptive.enabled": boolean,
  "spark.sql.ansi.enabled": boolean,
  "spark.storage.decommission.shuffleBlocks.enabled": boolean,
  "spark.ui.enabled": boolean,
  "spark.sql.shuffle.partitions": positive,
}));

export function isExecutorJavaOptions(key: string): boolean {
  return /^spark\.executor\.(?:extra|default)JavaOptions$/.test(key);
}

/** Keys that only the run itself can set. */
const IDENTITY_KEYS: readonly string[] = [
  "spark.app.id",
  "spark.driver.host",
  "spark.master",
  "spark.submit.deployMode",
  `${K8S}driver.pod.name`,
  `${K8S}namespace`,
];

/** Whether the value shapes the pods or the run, so that it must be known offline. */
export function isPlanned(key: string): boolean {
  return KEY_TYPES.has(key) || IDENTITY_KEYS.includes(key) ||
    (key.startsWith(K8S) && !/^spark\.kubernetes\.(?:driverEnv|authenticate)\./.test(key));
}
