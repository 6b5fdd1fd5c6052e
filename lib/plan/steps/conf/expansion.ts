// What `expand_env` changes. A conf value with no reference becomes the plain text that it stands
// for. A value with a reference stays as written, for the kubelet of the pod that uses it.
import { fromSecret, mapLiterals, referencesIn, unescapeText } from "../../../pod/references.ts";
import type { V1EnvVar } from "../../../pod/types.ts";
import { EXECUTOR_ENV, isExecutorJavaOptions, isPlanned, KEYS } from "../../../spark/keys.ts";
import type { Path } from "../../../support/data.ts";
import type { BuildContext } from "../context.ts";
import { whyExposed } from "../../../secrets/conf.ts";

/** The value that conf holds for an entry of `spark_conf`. */
export function confValue(context: BuildContext, key: string, written: string): string {
  if (!context.job.settings.expand_env || isExecutorJavaOptions(key)) return written;
  const [name] = referencesIn(written);
  if (name === undefined) return unescapeText(written);
  const obstacle = whyNotExpanded(key);
  if (obstacle) {
    const problem = `${obstacle}, so $(${name}) cannot be expanded here`;
    context.problems.error(
      ["spark_conf", key],
      `${problem}; write the value, or $$( for a plain $(`,
    );
  }
  return written;
}

export function whyNotExpanded(key: string): string | undefined {
  if (isPlanned(key)) return "is checked and planned offline";
  // The variable may hold a credential.
  return whyExposed(key) && "is copied into every executor's pod spec";
}

/** Whether an entry of `spark_conf` has a reference for Kubernetes to expand. */
export function isExpanded({ job: { settings } }: BuildContext, key: string): boolean {
  return !!settings.expand_env && referencesIn(settings.spark_conf?.[key]).length > 0;
}

/** Writes a text of the user's for the driver's kubelet. `write` takes each part that is literal. */
export function keepReferences(
  { job }: BuildContext,
  text: string,
  write: (literal: string) => string,
): string {
  return job.settings.expand_env ? mapLiterals(text, write) : write(text);
}

/** Spark sets these after a template's variables, so the template takes them from the pod itself. */
export const EXECUTOR_FIELDS: ReadonlyMap<string, string> = new Map([
  ["SPARK_EXECUTOR_ID", "metadata.labels['spark-exec-id']"],
  ["SPARK_APPLICATION_ID", "metadata.labels['spark-app-selector']"],
  ["SPARK_EXECUTOR_POD_NAME", "metadata.name"],
  ["SPARK_EXECUTOR_POD_IP", "status.podIP"],
]);

/**
 * Takes executors' variables with references out of conf, from where PySpark would hand them to its
 * workers as written. Returns them for the template, after copies of what they refer to.
 */
export function takeExecutorVariables(context: BuildContext): V1EnvVar[] {
  const { conf } = context;
  if (!context.job.settings.expand_env) return [];
  const [variables, wanted] = [[] as V1EnvVar[], new Map<string, Path>()];
  for (const { key, value, origin = [] } of conf.entries()) {
    const isVariable = key.startsWith(EXECUTOR_ENV);
    if (!(isVariable || isExecutorJavaOptions(key)) || !isExpanded(context, key)) continue;
    for (const name of referencesIn(value)) wanted.set(name, origin);
    if (!isVariable) continue;
    variables.push(context.trace({ name: key.slice(EXECUTOR_ENV.length), value }, origin));
    conf.delete(key);
  }
  const copies = [...wanted].flatMap(([name, origin]) => {
    const copy = copyOf(context, name);
    return copy ? context.trace(copy, origin) : [];
  });
  return [...copies, ...variables];
}

function copyOf({ conf }: BuildContext, name: string): V1EnvVar | undefined {
  const [secret, key] = conf.get(KEYS.executor.secretKeyRefs + name)?.split(":") ?? [];
  if (secret) return fromSecret(name, secret, key);
  const [value, fieldPath] = [conf.get(EXECUTOR_ENV + name), EXECUTOR_FIELDS.get(name)];
  if (value !== undefined) return { name, value };
  return fieldPath ? { name, valueFrom: { fieldRef: { fieldPath } } } : undefined;
}
