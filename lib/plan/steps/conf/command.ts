import { unfitForProcess } from "../../../pod/check.ts";
import { PACKAGES } from "../../../spark/keys.ts";
import type { Path } from "../../../support/data.ts";
import type { BuildContext } from "../context.ts";
import { keepReferences } from "./expansion.ts";
import { MASTER } from "./identity.ts";
import { escapeForKubelet } from "../../../pod/references.ts";

export function unfitForSpark(argument: string): string | undefined {
  const stripped = "holds a carriage return, which Spark's launcher would remove";
  return argument.includes("\r") ? stripped : unfitForProcess(argument);
}

/** Settings that only shape the driver pod. Spark has no use for their keys. */
const POD_ONLY = new Set<unknown>(["driver_labels", "driver_annotations", "driver_node_selector"]);

/** What the driver runs. Its texts are written for the kubelet, which fills in `$(SECRET_NAME)`. */
export interface DriverCommand {
  /** The main class of a JVM application. */
  class_name?: string;
  /** Maven coordinates, with commas between them. */
  packages?: string;
  /** Spark's conf. */
  conf: [key: string, value: string][];
  /** The main file. */
  app_path: string;
  /** The application's arguments. */
  app_arguments: string[];
}

/** Refuses text that could not reach Spark unchanged as an argument. */
export function checkCommand(
  { conf, confVariables, problems, job: { settings } }: BuildContext,
): void {
  const check = (text: string, origin: Path): void => {
    const problem = unfitForSpark(text);
    if (problem) problems.error(origin, problem);
  };
  for (const { key, value, origin } of conf.entries()) {
    if (origin && !POD_ONLY.has(origin[0])) check(`${key}=${value}`, origin);
  }
  for (const key of confVariables.keys()) check(key, []);
  check(settings.class_name ?? "", ["class_name"]);
  settings.app_arguments?.forEach((text, index) => check(text, ["app_arguments", index]));
}

/** `appPath` must already be escaped for the kubelet. */
export function buildCommand(context: BuildContext, appPath: string): DriverCommand {
  const { conf, confVariables, argumentVariables, job: { settings } } = context;
  const pairs = conf.entries()
    .filter(({ key, origin }) => key !== PACKAGES && !POD_ONLY.has(origin?.[0]))
    .map(({ key, value }): [string, string] => [escapeForKubelet(key), escapeForKubelet(value)]);
  for (const [key, text] of confVariables) {
    pairs.push([escapeForKubelet(key), text]);
  }
  const packages = conf.get(PACKAGES);
  return {
    class_name: context.mainClass && escapeForKubelet(context.mainClass),
    packages: packages && escapeForKubelet(packages),
    conf: pairs,
    app_path: appPath,
    app_arguments: (settings.app_arguments ?? []).map((text, index) =>
      argumentVariables.get(index) ?? keepReferences(context, text, escapeForKubelet)
    ),
  };
}

/** The arguments of the image's entrypoint. */
export function driverArguments(command: DriverCommand): string[] {
  const args = ["driver", "--master", MASTER];
  if (command.class_name) args.push("--class", command.class_name);
  if (command.packages) args.push("--packages", command.packages);
  for (const pair of command.conf.map(([key, value]) => `${key}=${value}`).sort()) {
    args.push("--conf", pair);
  }
  return args.concat(command.app_path, command.app_arguments);
}

/** The command of a driver that is in the cluster. */
export function commandOf(args: readonly string[]): DriverCommand {
  const command: Omit<DriverCommand, "app_path" | "app_arguments"> = { conf: [] };
  let at = 1;
  for (; args[at]?.startsWith("--"); at += 2) {
    const [option, value = ""] = [args[at], args[at + 1]];
    const [key] = value.split("=", 1);
    if (option === "--conf") command.conf.push([key, value.slice(key.length + 1)]);
    else if (option === "--class") command.class_name = value;
    else if (option === "--packages") command.packages = value;
  }
  return { ...command, app_path: args[at], app_arguments: args.slice(at + 1) };
}
