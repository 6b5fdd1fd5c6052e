import { SERVER_LABEL, SERVER_PORT, TOKEN_VARIABLE } from "../../../job/server.ts";
import type { V1Container } from "../../../pod/types.ts";
import {
  DEFAULT_EXECUTORS,
  INSTANCES,
  isLocalMaster,
  STREAMING_DYNAMIC,
} from "../../../spark/counts.ts";
import { DRIVER_ENV, DYNAMIC, DYNAMIC_ENABLED, EXECUTOR_ENV, K8S } from "../../../spark/keys.ts";
import type { BuildContext } from "../context.ts";
import { fromSecret } from "../../../pod/references.ts";
import { FILES_DIRECTORY } from "../../../job/files.ts";

const LOOPBACK = "127.0.0.1";

/** Spark's UI listens on this variable's address. The driver's own ports have `bindAddress`. */
const UI_ADDRESS = "SPARK_LOCAL_IP";

const FIXED: Record<string, string> = {
  "spark.connect.grpc.binding.address": LOOPBACK,
  "spark.connect.grpc.binding.port": String(SERVER_PORT),
  "spark.connect.grpc.port.maxRetries": "0",
};
const TOKEN_KEYS = [
  "spark.connect.authenticate.token",
  DRIVER_ENV + TOKEN_VARIABLE,
  `${K8S}driver.secretKeyRef.${TOKEN_VARIABLE}`,
];

/** Makes the driver a Spark Connect server that only the holder of its token can use. */
export function addServer(context: BuildContext): void {
  const { conf, id, job: { settings, server } } = context;
  if (!server) return;
  refuseOwnAccess(context);
  for (const [key, value] of Object.entries(FIXED)) conf.set(key, value);
  context.secretData.set(TOKEN_VARIABLE, server.token);
  context.env.set(TOKEN_VARIABLE, fromSecret(TOKEN_VARIABLE, id.appId, TOKEN_VARIABLE));
  conf.set(`${K8S}driver.label.${SERVER_LABEL}`, "connect", ["driver_labels", SERVER_LABEL]);
  const hasAddress = conf.has(DRIVER_ENV + UI_ADDRESS) ||
    context.templateVariable(UI_ADDRESS);
  if (!settings.ui_reverse_proxy && !hasAddress) {
    context.env.set(UI_ADDRESS, { name: UI_ADDRESS, value: LOOPBACK });
  }
  // The last server of this ID may still have executors that are ending.
  conf.setDefault(`${K8S}executor.podNamePrefix`, id.sparkAppId);
  releaseIdleExecutors(context);
}

function refuseOwnAccess({ conf, problems, job: { settings } }: BuildContext): void {
  const { spark_conf_from_secrets = {}, secret_values = {} } = settings;
  const ownToken = "a server gets a random token of its own; remove it";
  for (const key of [...Object.keys(FIXED), ...TOKEN_KEYS]) {
    const refusal = key in FIXED
      ? `a server listens only on ${LOOPBACK}:${SERVER_PORT} in its pod; remove it`
      : ownToken;
    if (conf.has(key) && conf.get(key) !== FIXED[key]) conf.fail(key, refusal);
    if (key in spark_conf_from_secrets) problems.error(["spark_conf_from_secrets", key], refusal);
    conf.delete(key);
  }
  if (TOKEN_VARIABLE in secret_values) problems.error(["secret_values", TOKEN_VARIABLE], ownToken);
}

/** A fixed number of executors becomes the server's maximum, and the number that it starts with. */
function releaseIdleExecutors({ conf }: BuildContext): void {
  if (isLocalMaster(conf) || conf.flag(`${STREAMING_DYNAMIC}enabled`)) return;
  if (!conf.has(DYNAMIC_ENABLED)) {
    conf.set(DYNAMIC_ENABLED, "true");
    const count = conf.number(INSTANCES) ?? DEFAULT_EXECUTORS;
    if (!conf.has(`${DYNAMIC}maxExecutors`)) {
      const starts = ["min", "initial"].map((it) => conf.number(`${DYNAMIC}${it}Executors`) ?? 0);
      conf.set(`${DYNAMIC}maxExecutors`, String(Math.max(count, ...starts)));
      if (!conf.has(`${DYNAMIC}initialExecutors`)) conf.setDefault(INSTANCES, String(count));
    }
  }
  if (!conf.flag(DYNAMIC_ENABLED)) return;
  // By default Spark releases an executor after a minute, which is shorter than an edit takes, and
  // never releases an executor that has shuffle or cached data.
  conf.setDefault(`${DYNAMIC}executorIdleTimeout`, "600s");
  conf.setDefault(`${DYNAMIC}shuffleTracking.timeout`, "600s");
  conf.setDefault(`${DYNAMIC}cachedExecutorIdleTimeout`, "1800s");
}

/**
 * Lets clients' Python functions import the shipped files. A session gets none of Spark's file
 * lists, and its Python works in a folder of its own, just below where an executor keeps the files.
 */
export function shareWithFunctions({ conf, job, recipe, templateContainer }: BuildContext): void {
  const { settings, shipment: { items } } = job;
  const archives = items.map(({ name }) => name).filter((name) => /\.(?:zip|egg|whl)$/.test(name));
  const hasPython = archives.length > 0 ||
    items.some(({ name, isFolder }) => isFolder || name.endsWith(".py"));
  if (!job.server || !hasPython || recipe) return;
  const roles = [
    [DRIVER_ENV, FILES_DIRECTORY, [templateContainer ?? {}]],
    [EXECUTOR_ENV, "..", settings.executor_pod_template?.spec?.containers ?? []],
  ] as const;
  for (const [prefix, folder, containers] of roles) {
    const key = `${prefix}PYTHONPATH`;
    const own = conf.get(key) ?? containers.flatMap(({ env }: Partial<V1Container>) => env ?? [])
      .find(({ name }) => name === "PYTHONPATH")?.value;
    const paths = [folder, ...archives.map((name) => `${folder}/${name}`), own];
    conf.set(key, paths.filter(Boolean).join(":"), conf.entry(key)?.origin ?? ["spark_conf", key]);
  }
}
