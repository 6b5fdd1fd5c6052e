import { unfitForProcess } from "../../../pod/check.ts";
import { ENV_NAME } from "../../../pod/names.ts";
import { escapeForKubelet, escapeText, fromSecret, unescapeText } from "../../../pod/references.ts";
import type { V1EnvVar } from "../../../pod/types.ts";
import type { ConfEntry } from "../../../spark/conf.ts";
import {
  DRIVER_ENV,
  EXECUTOR_ENV,
  isExecutorJavaOptions,
  isPlanned,
  KEYS,
} from "../../../spark/keys.ts";
import type { Path } from "../../../support/data.ts";
import { credentialsInJob } from "../../../secrets/data.ts";
import { KnownSecrets } from "../../../secrets/known.ts";
import { MIB } from "../../../support/read-file.ts";
import { hideInCommandLine, isDoubtful, MASK } from "../../../secrets/text.ts";
import { isLargerThan } from "../../../support/text.ts";
import { isConfCredential, repeatsCredential, whyExposed } from "../../../secrets/conf.ts";
import type { BuildContext } from "../context.ts";
import { unfitForSpark } from "../conf/command.ts";
import { mountOnExecutors, routeJavaOptions } from "./executor-java-options.ts";
import { isExpanded, keepReferences } from "../conf/expansion.ts";
import { isGiven } from "../conf/indirect-conf.ts";
import { checkSecretParams, paramSecretsAt } from "./params.ts";

export const BIND_ADDRESS = "SPARK_DRIVER_BIND_ADDRESS";

interface SecretRef {
  name: string;
  key: string;
}

const OPTIONS_FILE = "-XX:VMOptionsFile=";
/** The system property that holds the application's arguments. */
const JAVA_COMMAND = "sun.java.command";
/** Spark's default for `spark.redaction.regex`. */
const SPARK_REDACTS = "secret|password|token|access[.]?key";

/** Sets the variables of driver and executors, and keeps every credential out of their pod specs. */
export function routeSecrets(context: BuildContext): void {
  const { conf, job, secretData } = context;
  checkSecretParams(context);
  for (const [name, value] of Object.entries(job.settings.secret_values ?? {})) {
    const origin = ["secret_values", name];
    const ref = store(context, name, value, origin);
    setDriverVariable(context, fromSecret(name, ref.name, ref.key), origin);
    setExecutorVariable(context, name, ref, origin);
  }
  const references = Object.entries(job.settings.spark_conf_from_secrets ?? {})
    .filter(([key]) => takesFromSecret(context, key));
  const entries = conf.entries().filter(({ origin }) => origin?.[0] === "spark_conf");
  for (const secret of credentialsInJob(job.settings, entries)) {
    context.credentials.add(secret);
    // Another setting may hold the credential with `$` escaped, or unescaped.
    if (job.settings.expand_env) {
      context.credentials.add(unescapeText(secret)).add(escapeText(secret));
    }
  }
  const known = new KnownSecrets(context.credentials);
  for (const entry of entries) {
    const { key, value } = entry;
    const isCredential = isConfCredential(key, value) || repeatsCredential(key, value, known) ||
      paramSecretsAt(context, "spark_conf", key).length > 0;
    if (isExecutorJavaOptions(key)) routeJavaOptions(context, entry, known);
    else if (isExpanded(context, key)) routeExpanded(context, entry, isCredential);
    else routeConf(context, entry, isCredential);
  }
  routeArguments(context, known);
  for (const [key, ref] of references) {
    const [origin, name] = [["spark_conf_from_secrets", key], key.slice(EXECUTOR_ENV.length)];
    deliver(context, key, ref, origin);
    const isForTasks = job.settings.local_mode && key.startsWith(EXECUTOR_ENV);
    if (isForTasks && !context.env.has(name) && !isGiven(context, "driver", name)) {
      deliver(context, DRIVER_ENV + name, ref, origin);
    }
  }

  if (isLargerThan([...secretData.values()].join(""), MIB)) {
    context.problems.error(
      [context.credentialKeys.includes("sql") ? "sql" : "spark_conf"],
      "the run's secrets are more than the 1 MiB that a Secret holds",
    );
  }
  hideFromSparkUi(context);
}

function routeArguments(context: BuildContext, known: KnownSecrets): void {
  const words = context.job.settings.app_arguments ?? [];
  // Every credential in the arguments has been found by now.
  if (context.credentials.size === 0) return;
  const shown = hideInCommandLine(
    words,
    (secret, name) => isDoubtful(secret, name) ? secret : MASK,
  );
  words.forEach((word, index) => {
    const fromParam = paramSecretsAt(context, "app_arguments", index).length > 0;
    if (shown[index] === word && !known.isIn(word) && !fromParam) return;
    context.argumentVariables.set(index, throughSecret(context, word, ["app_arguments"]));
  });
}

function takesFromSecret(context: BuildContext, key: string): boolean {
  const origin = ["spark_conf_from_secrets", key];
  const exposed = whyExposed(key);
  if (exposed) context.problems.error(origin, exposed);
  else if (isPlanned(key)) {
    context.problems.error(origin, "is checked and planned offline; use spark_conf");
  } else if (!/^spark\.[^=\s]+$/.test(key)) {
    context.problems.error(origin, "is not a Spark conf key");
  } else if (!context.conf.has(key) || context.wins(origin, context.conf.origin(key))) {
    context.conf.delete(key);
    return true;
  }
  return false;
}

function routeConf(
  context: BuildContext,
  { key, value, origin = [] }: ConfEntry,
  isCredential: boolean,
): void {
  const forExecutors = key.startsWith(EXECUTOR_ENV);
  // The kubelet would expand these in an executor's pod spec, but never in a Secret.
  const secret = isCredential || (forExecutors && /\$[$(]/.test(value));
  const exposed = secret && whyExposed(key);
  if (exposed) context.problems.error(origin, exposed);
  else if (secret) {
    context.credentialKeys.push(key);
    const problem = !key.startsWith(DRIVER_ENV) && unfitForSpark(`${key}=${value}`);
    if (problem) context.problems.error(origin, problem);
    deliver(context, key, store(context, freeName(context, key), value, origin), origin);
  } else if (key.startsWith(DRIVER_ENV)) {
    const name = key.slice(DRIVER_ENV.length);
    setDriverVariable(context, { name, value: escapeForKubelet(value) }, origin);
    context.conf.delete(key);
  } else if (forExecutors && !/^[-._a-z][-.\w]*$/i.test(key.slice(EXECUTOR_ENV.length))) {
    context.problems.error(
      origin,
      "Spark skips this variable; use only letters, digits, -, _ and .",
    );
  }
}

/** Leaves executors' variables to their own kubelet: the driver's would put secrets in their specs. */
function routeExpanded(
  context: BuildContext,
  { key, value, origin = [] }: ConfEntry,
  isCredential: boolean,
): void {
  const problem = unfitForSpark(`${key}=${value}`);
  if (problem) context.problems.error(origin, problem);
  if (key.startsWith(EXECUTOR_ENV)) {
    const refusal = "a value with a credential is read from a Secret, where $(NAME) is not " +
      "filled in; write $(NAME) for the credential too";
    return isCredential ? context.problems.error(origin, refusal) : undefined;
  }
  const text = isCredential
    ? throughSecret(context, value, origin)
    : keepReferences(context, value, escapeForKubelet);
  context.conf.delete(key);
  if (!key.startsWith(DRIVER_ENV)) context.confVariables.set(key, text);
  else setDriverVariable(context, { name: key.slice(DRIVER_ENV.length), value: text }, origin);
}

/** Gets a conf value from a Secret to where Spark reads it. */
function deliver(context: BuildContext, key: string, ref: SecretRef, origin: Path): void {
  context.conf.delete(key);
  if (key.startsWith(EXECUTOR_ENV)) {
    return setExecutorVariable(context, key.slice(EXECUTOR_ENV.length), ref, origin);
  }
  if (isExecutorJavaOptions(key)) {
    if (context.conf.entries().some(({ value }) => value.startsWith(OPTIONS_FILE))) {
      context.problems.error(
        origin,
        "Java reads only one file of options; keep them under one key",
      );
    }
    const directory = mountOnExecutors(context, ref.name, origin);
    return context.conf.set(key, `${OPTIONS_FILE}${directory}/${ref.key}`, origin);
  }
  const isVariable = key.startsWith(DRIVER_ENV);
  const generatedName = ref.name === context.id.appId ? ref.key : freeName(context, key);
  const name = isVariable ? key.slice(DRIVER_ENV.length) : generatedName;
  setDriverVariable(context, fromSecret(name, ref.name, ref.key), origin);
  if (!isVariable) context.confVariables.set(key, `$(${name})`);
}

/** Puts a text with a credential in the run's Secret, and returns what the kubelet expands to it. */
export function throughSecret(context: BuildContext, text: string, origin: Path): string {
  const owner = String(origin.at(-1));
  if (!context.credentialKeys.includes(owner)) context.credentialKeys.push(owner);
  return keepReferences(context, text, (literal) => {
    const variable = storeAsVariable(context, owner, literal, origin);
    setDriverVariable(context, variable, origin);
    return `$(${variable.name})`;
  });
}

/** Puts a text in the run's Secret, and returns a variable that reads it, named after its owner. */
export function storeAsVariable(
  context: BuildContext,
  owner: string,
  text: string,
  origin: Path,
): V1EnvVar {
  const { name, key } = store(context, freeName(context, owner), text, origin);
  return fromSecret(key, name, key);
}

function store(context: BuildContext, key: string, value: string, origin: Path): SecretRef {
  const problem = unfitForProcess(`${key}=${value}`);
  if (problem) context.problems.error(origin, problem);
  context.secretData.set(key, value);
  return { name: context.id.appId, key };
}

function freeName({ secretData, env }: BuildContext, key: string): string {
  const name = `SECRET_${key.toUpperCase().replace(/[^A-Z0-9]+/g, "_").slice(0, 200)}`;
  const taken = secretData.has(name) || env.has(name);
  return taken ? `${name}__${secretData.size + env.size}` : name;
}

export function setDriverVariable(context: BuildContext, variable: V1EnvVar, origin: Path): void {
  const { name } = variable;
  const rival = context.env.get(name);
  if (!ENV_NAME.pattern.test(name)) context.problems.error(origin, ENV_NAME.message);
  else if (name === BIND_ADDRESS) {
    context.problems.error(origin, "is set to the pod's IP; remove it");
  } else if (!rival || context.wins(origin, context.pathOf(rival))) {
    context.env.set(name, context.trace(variable, origin));
  }
}

function setExecutorVariable(
  context: BuildContext,
  name: string,
  ref: SecretRef,
  origin: Path,
): void {
  const key = KEYS.executor.secretKeyRefs + name;
  const rival = context.conf.entry(key) ?? context.conf.entry(EXECUTOR_ENV + name);
  if (rival && !context.wins(origin, context.conf.origin(rival.key))) return;
  context.conf.delete(EXECUTOR_ENV + name);
  context.conf.set(key, `${ref.name}:${ref.key}`, origin);
}

/** Spark's own pattern misses names such as `apiKey`, and its UI and event log show the rest. */
function hideFromSparkUi({ conf, confVariables, argumentVariables }: BuildContext): void {
  const keys = [...confVariables.keys(), ...argumentVariables.size > 0 ? [JAVA_COMMAND] : []];
  const hidden = new RegExp(SPARK_REDACTS, "i");
  const missed = keys.filter((key) => !hidden.test(key));
  if (missed.length === 0) return;
  const literals = missed.map((key) => key.replace(/[^\w]/g, "\\$&"));
  conf.setDefault("spark.redaction.regex", `(?i)${SPARK_REDACTS}|${literals.join("|")}`);
}
