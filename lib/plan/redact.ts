// Applies the redactor to the parts of a plan.
import { KnownSecrets, maskAll, MIN_LENGTH } from "../secrets/known.ts";
import { Redactor } from "../secrets/redactor.ts";
import { hideEmbeddedSecrets, MASK } from "../secrets/text.ts";
import { type Mapping, mapValues } from "../support/data.ts";
import type { RunPlan } from "./build.ts";
import { driverArguments, type DriverCommand } from "./steps/conf/command.ts";

export type PlannedResource = RunPlan["root"] | RunPlan["dependents"][number];

export function resourcesOf({ root, dependents }: RunPlan): PlannedResource[] {
  return [root, ...dependents];
}

/** Copies of a run's objects and command that are safe to show. */
export function redact(
  run: RunPlan,
  redactor: Redactor = new Redactor(run.credentials),
): { resources: PlannedResource[]; command: DriverCommand } {
  const command = redactCommand(run, redactor);
  const replaced = new Map([[run.pod.spec.containers[0].args, driverArguments(command)]]);
  return { resources: redactor.data(resourcesOf(run), "", replaced) as PlannedResource[], command };
}

export function redactCommand(
  { command, credentials }: RunPlan,
  redactor: Redactor = new Redactor(credentials),
): DriverCommand {
  return {
    ...command,
    conf: command.conf.map(([key, value]) => [key, redactor.confValue(key, value)]),
    app_arguments: redactor.arguments(command.app_arguments),
  };
}

/** A copy of a job's settings that hides what the run's objects would. */
export function redactSettings(run: RunPlan, settings: object): Mapping {
  const redactor = new Redactor(run.credentials);
  const inSecret = new Set(run.credentialKeys);
  return mapValues(settings as Mapping, (value, name) => {
    if (name === "sql") return MASK;
    if (name === "app_path" && inSecret.has(name) && redactor.data(value) === value) return MASK;
    if (name === "spark_conf") {
      const conf = value as Record<string, string>;
      return mapValues(
        conf,
        (text, key) => inSecret.has(key) ? MASK : redactor.confValue(key, text),
      );
    }
    if (name === "secret_values" || name === "sql_params") return redactor.data(value, "data");
    return redactor.data(value, name.endsWith("_annotations") ? "annotations" : name);
  });
}

/** Makes a function that masks the run's hidden values in a text, such as a server's refusal. */
export function scrubberFor(run: RunPlan): (text: string) => string {
  return (text) => {
    const redactor = new Redactor(run.credentials);
    redact(run, redactor);
    const values = redactor.hidden.flatMap((value) => [value, JSON.stringify(value).slice(1, -1)])
      // The driver has its ID in a variable, but the ID is not secret.
      .filter((value) => value.length >= MIN_LENGTH && value !== run.appId);
    const masked = maskAll([...new Set(values)].sort((a, b) => b.length - a.length), text);
    return new KnownSecrets(run.credentials).hide(hideEmbeddedSecrets(masked));
  };
}
