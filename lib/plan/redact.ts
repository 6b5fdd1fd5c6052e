import type { Job } from "../job/job.ts";
import type { RunResource } from "../pod/types.ts";
import { isMapping, type Mapping, mapValues } from "../support/data.ts";
import { KnownSecrets, NAME_FIELD } from "../secrets/known.ts";
import { ARGUMENT_MASK, hideEmbeddedSecrets, MASK } from "../secrets/text.ts";
import { isSensitiveName } from "../secrets/names.ts";
import type { RunPlan } from "./build.ts";
import { EXECUTOR_ENV, isPlanned } from "../spark/keys.ts";
import { driverArguments, type DriverCommand } from "./steps/conf/command.ts";
import { findSecretParams } from "../secrets/params.ts";

type OnHidden = (secret: string) => void;

const CONTENTS = new Set(["data", "stringData", "binaryData"]);
const NAMED_VALUES = new Set(["env", "httpHeaders"]);
const COMMAND_LINES = new Set(["command", "args"]);
const FREE_FORM_MAPS = new Set(["annotations", "volumeAttributes", "options"]);
const NAMES_A_SECRET = /^spark\.kubernetes\.\w+\.(?:secretKeyRef\.|secrets\.|image\.pullSecrets$)/;
const HARMLESS_VALUE = /^(?:true|false|(?:[a-z]\w*\.)+[A-Z]\w*Provider)$/;

/** Shorter values are too likely to be other words of a message. */
const MIN_SCRUBBED_LENGTH = 4;

export function resourcesOf({ root, dependents }: RunPlan): RunResource[] {
  return [root, ...dependents];
}

/** Copies of a run's objects and command that are safe to show. Only strings change. */
export function redact(
  run: RunPlan,
  onHidden: OnHidden = () => {},
): { resources: RunResource[]; command: DriverCommand } {
  const { walk, command } = redactor(run, onHidden);
  return { resources: resourcesOf(run).map((each) => walk(each) as RunResource), command };
}

export function redactCommand(run: RunPlan): DriverCommand {
  return redactor(run, () => {}).command;
}

/** A copy of a job's settings that hides what the run's objects would. */
export function redactSettings(run: RunPlan, settings: object): Mapping {
  const { walk, confValue } = redactor(run, () => {});
  const inSecret = new Set(run.credentialKeys);
  return mapValues(settings as Mapping, (value, name) => {
    if (name === "app_arguments") return (value as string[]).map(() => ARGUMENT_MASK);
    if (name === "sql") return MASK;
    if (name === "app_path" && inSecret.has(name) && walk(value) === value) return MASK;
    if (name === "spark_conf") {
      const conf = value as Record<string, string>;
      return mapValues(conf, (text, key) => inSecret.has(key) ? MASK : confValue(key, text));
    }
    if (name === "secret_values" || name === "sql_params") return walk(value, "data");
    return walk(value, name.endsWith("_annotations") ? "annotations" : name);
  });
}

/** A job's params, without the credentials that they are, hold, or are a part of. */
export function redactParams(job: Job, run: RunPlan): Record<string, string> {
  const secretParams = findSecretParams(job);
  const known = new KnownSecrets(run.credentials);
  return mapValues(job.params, ({ type, value }, name) => {
    if (secretParams.some((it) => it.name === name && it.secrets.includes(value))) return MASK;
    if (type !== "string") return value;
    const texts = job.paramUses.filter(({ param }) => param === name).map(({ text }) => text);
    const isPart = value.length >= MIN_SCRUBBED_LENGTH &&
      [...run.credentials].some((secret) =>
        secret.includes(value) && texts.some((text) => text.includes(secret))
      );
    return isPart ? MASK : known.hide(hideEmbeddedSecrets(value));
  });
}

function redactor(run: RunPlan, onHidden: OnHidden): {
  command: DriverCommand;
  confValue(key: string, value: string): string;
  walk(value: unknown, field?: string): unknown;
} {
  const hide = (value: unknown, mask = MASK): string => {
    onHidden(String(value));
    return mask;
  };
  const known = new KnownSecrets(run.credentials);
  const hideWithin = (text: string, isName: boolean): string =>
    known.hide(hideEmbeddedSecrets(text, onHidden), undefined, isName);
  const hideIfSensitive = (name: string, value: string, isName = false): string =>
    isSensitiveName(name) && !HARMLESS_VALUE.test(value) ? hide(value) : hideWithin(value, isName);

  function confValue(key: string, value: string): string {
    if (/^\$\(SECRET_\w+\)$/.test(value)) return MASK;
    if (key.startsWith(EXECUTOR_ENV)) return hide(value);
    if (NAMES_A_SECRET.test(key)) return value;
    return hideIfSensitive(key, value, isPlanned(key) || key.endsWith("Name"));
  }

  const command: DriverCommand = {
    ...run.command,
    conf: run.command.conf.map(([key, value]) => [key, confValue(key, value)]),
    app_arguments: run.command.app_arguments.map((argument) => hide(argument, ARGUMENT_MASK)),
  };

  function walk(value: unknown, field = ""): unknown {
    if (typeof value === "string") {
      return NAME_FIELD.test(field)
        ? hideEmbeddedSecrets(value, onHidden)
        : hideWithin(value, true);
    }
    if (value === run.pod.spec!.containers[0].args) return driverArguments(command);
    if (Array.isArray(value)) {
      const isCommand = COMMAND_LINES.has(field);
      return value.map((item) => isCommand ? hide(item, ARGUMENT_MASK) : walk(item, field));
    }
    if (!isMapping(value)) return value;
    return mapValues(value, (item, key) => {
      if (CONTENTS.has(field) || (NAMED_VALUES.has(field) && key === "value")) return hide(item);
      const isFreeForm = FREE_FORM_MAPS.has(field) && typeof item === "string";
      return isFreeForm ? hideIfSensitive(key, item) : walk(item, key);
    });
  }

  return { command, confValue, walk };
}

/** Makes a function that masks the run's hidden values in a text, such as a server's refusal. */
export function scrubberFor(run: RunPlan): (text: string) => string {
  return (text) => {
    const hidden = new Set<string>();
    redact(run, (secret) => hidden.add(secret).add(JSON.stringify(secret).slice(1, -1)));
    // The driver has its ID in a variable, and that is no secret.
    hidden.delete(run.appId);
    const masked = [...hidden].filter(({ length }) => length >= MIN_SCRUBBED_LENGTH)
      .sort((a, b) => b.length - a.length)
      .reduce((shown, secret) => shown.replaceAll(secret, MASK), text);
    return new KnownSecrets(run.credentials).hide(hideEmbeddedSecrets(masked));
  };
}
