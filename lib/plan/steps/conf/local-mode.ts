import { isLocalMaster } from "../../../spark/counts.ts";
import { DRIVER_ENV, DRIVER_MASTER, EXECUTOR_ENV, KEYS } from "../../../spark/keys.ts";
import { volumesFromConf } from "../../../spark/volumes.ts";
import type { Path } from "../../../support/data.ts";
import type { BuildContext } from "../context.ts";
import { isGiven } from "./indirect-conf.ts";

const SETTING = ["local_mode"];

/** Spark's default on a cluster. A local master gives a task one try unless it is told more. */
const TASK_TRIES = 4;

/** Makes the driver run the tasks. The master stays Kubernetes, so files and conf work as usual. */
export function addLocalMode(context: BuildContext): void {
  const { conf, job } = context;
  if (!job.settings.local_mode) return;
  for (const [name, { key, value }] of conf.under("spark.task.resource.")) {
    if (!name.endsWith(".amount") || Number(value) === 0) continue;
    conf.fail(
      key,
      "tasks get no devices with local_mode, and would wait forever; remove this key or local_mode",
    );
  }
  const cores = conf.number(KEYS.driver.cores) ?? 1;
  conf.setDefault(KEYS.executor.cores, String(cores));
  giveTasksTheirVariables(context);
  if (isLocalMaster(conf)) return;
  if (conf.has(DRIVER_MASTER) && context.wins(conf.origin(DRIVER_MASTER), SETTING)) return;
  if ((conf.number("spark.task.cpus") ?? 1) > cores) {
    conf.fail("spark.task.cpus", "is more than the driver's cores; raise driver_resources.cpu");
  }
  const tries = conf.number("spark.task.maxFailures") ?? TASK_TRIES;
  conf.set(DRIVER_MASTER, `local[${cores},${tries}]`, SETTING);
}

/** Variables from `spark_conf_from_secrets` are not in conf, so `routeSecrets` copies those. */
function giveTasksTheirVariables(context: BuildContext): void {
  const families = [
    [EXECUTOR_ENV, DRIVER_ENV],
    [KEYS.executor.secretKeyRefs, KEYS.driver.secretKeyRefs],
  ];
  for (const [from, to] of families) {
    for (const { key, value, origin } of context.conf.entries()) {
      if (!key.startsWith(from)) continue;
      const name = key.slice(from.length);
      if (!isGiven(context, "driver", name)) context.conf.set(to + name, value, origin);
    }
  }
}

/** Names what the job gives only to executors, and its tasks would now lack. */
export function warnOfWhatTasksLack(context: BuildContext): void {
  const { conf, problems, job: { settings } } = context;
  const warn = (origin: Path, what: string): void =>
    problems.warn(origin, `with local_mode the tasks run in the driver, which lacks ${what}`);
  const properties = (role: string): [name: string, origin: Path][] =>
    ["extra", "default"].flatMap((kind) => {
      const { value = "", origin = [] } = conf.entry(`spark.${role}.${kind}JavaOptions`) ?? {};
      return (value.match(/(?<=^|[\s"'])-D[\w.-]+(?==)/g) ?? []).map((
        name,
      ): [string, Path] => [name, origin]);
    });
  const ofDriver = new Map(properties("driver"));
  for (const [name, origin] of properties("executor")) {
    if (!ofDriver.has(name)) warn(origin, name);
  }
  const [container] = settings.executor_pod_template?.spec?.containers ?? [];
  for (const variable of container?.env ?? []) {
    if (!isGiven(context, "driver", variable.name)) {
      warn(["executor_pod_template"], `the variable ${variable.name}`);
    }
  }
  const secretPaths = (role: "driver" | "executor"): string[] =>
    conf.under(KEYS[role].secrets).map(([, { value }]) => value);
  const paths = [
    ...settings.executor_volume_mounts ?? [],
    ...container?.volumeMounts ?? [],
    ...volumesFromConf(conf, "executor").map(({ mount }) => mount),
  ].map(({ mountPath }) => mountPath).concat(secretPaths("executor"));
  for (const path of paths) {
    if (!context.driverMountAt(path) && !secretPaths("driver").includes(path)) {
      warn(SETTING, `the executors' volume at ${path}`);
    }
  }
}
