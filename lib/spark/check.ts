import type { Conf, ConfEntry } from "./conf.ts";
import { COMMON_IMAGE, DYNAMIC, DYNAMIC_ENABLED, K8S, KEY_TYPES, KEYS } from "./keys.ts";
import { likelyMeant } from "./near-miss.ts";

/** Refuses conf that would stop Spark from starting, and warns of conf that it would skip. */
export function checkConf(conf: Conf): void {
  const dynamic = conf.flag(DYNAMIC_ENABLED) ?? false;
  for (const entry of conf.entries()) {
    if (!entry.origin) continue;
    const { key } = entry;
    if (!dynamic && key.startsWith(DYNAMIC) && key !== DYNAMIC_ENABLED) {
      conf.warn(key, "has no effect while dynamic allocation is off");
    } else checkEntry(conf, entry);
  }
  checkImages(conf);
  checkJavaOptions(conf);
  checkHeartbeat(conf);
  if (conf.flag("spark.shuffle.service.enabled")) {
    conf.warn(
      "spark.shuffle.service.enabled",
      "executors fail unless you run a shuffle service on each node",
    );
  }
  if (conf.number("spark.driver.port") === (conf.number("spark.ui.port") ?? UI_PORT)) {
    conf.fail(["spark.ui.port", "spark.driver.port"], "the driver and its UI need different ports");
  }
}

export const DRIVER_PORT = 7077;
export const UI_PORT = 4040;

const FOR_SPARK_SUBMIT = /^spark\.kubernetes\.(?:submission\.|file\.upload\.path|report\.interval)/;

const INVENTED =
  /^spark\.(?:kubernetes\.)?(driver|executor)\.(?:resources\.)?(?:(request|limit)s?\.)?(memory|memoryOverhead|cores|cpu|instances)$/;

/** What to set in place of a key that reads like one of Spark's sizes, and is none. */
export function settingForInventedKey(key: string): string | undefined {
  const [, role, bound, what] = INVENTED.exec(key) ?? [];
  if (!role || KEY_TYPES.has(key)) return undefined;
  if (what === "instances") return role === "executor" ? "executor_instances.initial" : undefined;
  if (what === "memory") return `${role}_resources.memory`;
  if (what === "memoryOverhead") return `${role}_resources.memory_overhead`;
  return bound ? `${K8S}${role}.${bound}.cores` : `${role}_resources.cpu`;
}

function checkEntry(conf: Conf, { key, value }: ConfEntry): void {
  const type = KEY_TYPES.get(key);
  if (type) {
    if (type.parse(value) === undefined) conf.fail(key, type.explain(value));
  } else if (key === "" || /[=\s]/.test(key)) {
    conf.fail(key, "a conf key cannot be empty or hold = or a space; write key: value");
  } else if (!key.startsWith("spark.")) {
    conf.warn(key, 'Spark skips a key without "spark."; a Hadoop key takes "spark.hadoop."');
  } else if (FOR_SPARK_SUBMIT.test(key)) {
    conf.warn(key, "has no effect: only spark-submit reads it");
  } else {
    const setting = settingForInventedKey(key);
    const likely = setting ?? likelyMeant(key);
    const hint = setting ? `set ${setting}` : `did you mean "${likely}"?`;
    if (likely) conf.warn(key, `Spark skips keys that it does not know; ${hint}`);
  }
}

const IMAGE_REFERENCE = /^(?:[\w.:[\]-]+\/)?[a-z\d][a-z\d._/-]*(?::\w[\w.-]*)?(?:@\w+:[a-f\d]+)?$/;

/** Only a warning, because an admission webhook may rewrite the name. */
function checkImages(conf: Conf): void {
  for (const key of [COMMON_IMAGE, KEYS.driver.image, KEYS.executor.image]) {
    if (IMAGE_REFERENCE.test(conf.get(key) ?? "unset")) continue;
    conf.warn(
      key,
      "is not a valid image name, such as example.com/etl:1.0, so no node can pull it",
    );
  }
}

const JAVA_OPTIONS = ["driver", "executor"].flatMap((role) =>
  ["extra", "default"].map((kind) => [role, `spark.${role}.${kind}JavaOptions`])
);

function checkJavaOptions(conf: Conf): void {
  for (const [role, key] of JAVA_OPTIONS) {
    const options = conf.get(key);
    if (options?.includes("-Xmx")) {
      conf.fail(key, `Spark refuses -Xmx here; set ${role}_resources.memory`);
    } else if (role === "executor" && options?.includes("-Dspark")) {
      conf.fail(key, "Spark refuses -Dspark options here; move them to spark_conf");
    }
  }
}

function checkHeartbeat(conf: Conf): void {
  const keys = ["spark.executor.heartbeatInterval", "spark.network.timeout"];
  if ((conf.number(keys[0]) ?? 10_000) >= (conf.number(keys[1]) ?? 120_000)) {
    conf.fail(keys, `${keys[0]} (default 10s) must be below ${keys[1]} (default 120s)`);
  }
  const interval = "spark.network.timeoutInterval";
  const ownTimeout = conf.has("spark.storage.blockManagerHeartbeatTimeoutMs");
  if (!ownTimeout && (conf.number(keys[1]) ?? 120_000) < (conf.number(interval) ?? 60_000)) {
    conf.fail([keys[1], interval], `${keys[1]} must be at least ${interval} (default 60s)`);
  }
}
