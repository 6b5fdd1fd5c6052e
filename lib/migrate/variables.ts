import { EXECUTOR_FIELDS, whyNotExpanded } from "../plan/steps/conf/expansion.ts";
import { BIND_ADDRESS } from "../plan/steps/routing/route-secrets.ts";
import { escapeText, fromSecret, referencesIn } from "../pod/references.ts";
import { type Role, ROLES } from "../pod/template.ts";
import type { V1EnvVar } from "../pod/types.ts";
import { DRIVER_ENV, EXECUTOR_ENV, isExecutorJavaOptions, KEYS } from "../spark/keys.ts";
import { canonicalJson, isMapping, setPath } from "../support/data.ts";
import { containerPath, type Conversion, type Verdict } from "./conversion.ts";

export const ENV_PREFIX: Record<Role, string> = { driver: DRIVER_ENV, executor: EXECUTOR_ENV };

/** Whether Spark sets this variable early enough for the variables in conf to refer to it. */
function isSetBySpark(role: Role, name: string): boolean {
  return role === "driver" ? name === BIND_ADDRESS : EXECUTOR_FIELDS.has(name);
}

/** Keeps what Kubernetes made of `$(NAME)` and `$$` in cluster mode. It runs on the draft's settings. */
export function keepExpansion({ settings }: Conversion): void {
  const conf = (settings.spark_conf ?? {}) as Record<string, string>;
  const keys = Object.keys(conf).filter((key) => !isExecutorJavaOptions(key));
  const expands = (key: string): boolean =>
    ROLES.some((role) => key.startsWith(ENV_PREFIX[role])) ||
    (!whyNotExpanded(key) && referencesIn(conf[key]).length > 0);
  const values = keys.filter(expands).map((key) => conf[key]);
  const texts = [settings.app_path, settings.app_arguments, values].flat().map(String);
  if (!texts.some((text) => text.includes("$$") || referencesIn(text).length > 0)) return;
  settings.expand_env = true;
  for (const key of keys) {
    if (!expands(key) && /\$[$(]/.test(conf[key])) conf[key] = escapeText(conf[key]);
  }
}

/** The variables to which the driver's and the executors' conf key give one value. */
export function sharedVariables(
  keys: readonly string[],
  valueOf: (key: string) => unknown,
  prefixes: Record<Role, string> = ENV_PREFIX,
): { name: string; keys: string[] }[] {
  return keys.filter((key) => key.startsWith(prefixes.driver)).flatMap((key) => {
    const name = key.slice(prefixes.driver.length);
    const other = prefixes.executor + name;
    const isShared = canonicalJson(valueOf(key)) === canonicalJson(valueOf(other));
    return isShared && /^[A-Za-z_]\w*$/.test(name) ? { name, keys: [key, other] } : [];
  });
}

/** Moves what both roles have to `env` and `env_from_secrets`. It runs on the draft's settings. */
export function liftSharedVariables({ settings, verdicts }: Conversion): void {
  function lift(from: string, to: string, prefixes = ENV_PREFIX, read = (it: unknown) => it): void {
    const conf = settings[from];
    if (!isMapping(conf)) return;
    for (const { name, keys } of sharedVariables(Object.keys(conf), (key) => conf[key], prefixes)) {
      setPath(settings, [to, name], read(conf[keys[0]]));
      for (const key of keys) delete conf[key];
      for (const verdict of verdicts) {
        const [setting, key] = verdict.target ?? [];
        if (setting === from && keys.includes(String(key))) verdict.mapped([to, name]);
      }
    }
  }
  lift("spark_conf", "env");
  lift("spark_conf_from_secrets", "env_from_secrets");
  const references = { driver: KEYS.driver.secretKeyRefs, executor: KEYS.executor.secretKeyRefs };
  lift("spark_conf", "env_from_secrets", references, (reference) => {
    const [name, key] = String(reference).split(":");
    return { name, key };
  });
}

/** A variable sees only earlier ones: the template's come first, then Spark's, then those of conf. */
export function orderVariables(conversion: Conversion, role: Role): void {
  for (const [key, { value }] of [...conversion.conf]) {
    const names = key.startsWith(ENV_PREFIX[role]) ? referencesIn(value) : [];
    if (names.every((name) => isSetBySpark(role, name))) continue;
    const variable = moveToTemplate(conversion, role, key.slice(ENV_PREFIX[role].length))!;
    (conversion.container(role).env ??= []).push(variable);
  }
  const env = conversion.templates[role]?.spec?.containers[0]?.env ?? [];
  const referenced = new Set(env.flatMap(({ value }) => referencesIn(value)));
  const missing = new Set(referenced);
  for (const { name } of env) missing.delete(name);
  for (const name of missing) {
    const variable = moveToTemplate(conversion, role, name);
    if (variable) env.unshift(variable);
    if (variable || !name.startsWith("SPARK_")) missing.delete(name);
  }
  for (const variable of [...env]) {
    const names = referencesIn(variable.value).filter((name) => missing.has(name));
    if (names.length === 0) continue;
    if (names.every((name) => isSetBySpark(role, name)) && !referenced.has(variable.name)) {
      env.splice(env.indexOf(variable), 1);
      conversion.setConf(ENV_PREFIX[role] + variable.name, variable.value!);
    } else {
      conversion.verdictAt(containerPath(role, "env")).unsupported(
        `$(${names[0]}) is not expanded, because Spark sets that variable later or not at all.`,
        "Read that variable in the application, or define one of your own with a fieldRef.",
      );
    }
  }
}

function moveToTemplate(conversion: Conversion, role: Role, name: string): V1EnvVar | undefined {
  const { variable, verdict } = takeVariable(conversion, role, name);
  verdict?.mapped(containerPath(role, "env"));
  return variable;
}

/** Takes a role's variable out of conf, if it is there. */
export function takeVariable(
  conversion: Conversion,
  role: Role,
  name: string,
): { variable?: V1EnvVar; verdict?: Verdict } {
  const literal = conversion.takeConf(ENV_PREFIX[role] + name);
  if (literal) return { variable: { name, value: literal.value }, verdict: literal.verdict };
  const reference = conversion.takeConf(KEYS[role].secretKeyRefs + name);
  const [secret, key] = reference?.value.split(":") ?? [];
  return reference ? { variable: fromSecret(name, secret, key), verdict: reference.verdict } : {};
}
