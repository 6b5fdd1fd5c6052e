import type { Role } from "../../pod/template.ts";
import type { LivePod, V1Pod } from "../../pod/types.ts";
import { GIVEN_SIZES, namesOfSize } from "../../spark/given-sizes.ts";
import { BUILT_PACKAGES, KEYS } from "../../spark/keys.ts";
import { type Size, sizeAfterShortage, sizeOf } from "../../spark/run-size.ts";
import { parseSize } from "../../spark/values.ts";
import { MIB } from "../../support/read-file.ts";
import { driverConf, sparkContainer } from "../../model/driver.ts";
import type { Cause } from "../../model/finding.ts";

// The parts of a suggestion that depend on the job, which the driver pod's arguments give.

/** A run, and whether the driver or an executor went wrong. */
export interface Side {
  driver: LivePod;
  role: Role;
  /** One of its executors, or the parts of one that the job decides, if they are known. */
  executor?: V1Pod;
}

export type Fix = Pick<Cause, "setting" | "suggestion">;

/** A conf key with its present value. */
export function present({ driver }: Side, key: string, otherwise = "unset"): string {
  return `${key} (now ${driverConf(driver, key) ?? otherwise})`;
}

export function image({ driver, role }: Side): string {
  return `the image ${driverConf(driver, KEYS[role].image) ?? sparkContainer(driver).image}`;
}

function option({ driver }: Side, name: string): string | undefined {
  return sparkContainer(driver).args?.find((_, index, args) => args[index - 1] === name);
}

function coordinates(side: Side): string | undefined {
  return option(side, "--packages") ?? driverConf(side.driver, BUILT_PACKAGES);
}

/** The coordinates in `packages` and the jars that the job lists. */
export function libraries(side: Side): string[] {
  const lists = [coordinates(side), driverConf(side.driver, "spark.jars")];
  return lists.flatMap((list) => list?.split(",") ?? []);
}

export function packages(side: Side): string {
  return `packages (now ${coordinates(side) ?? "none"})`;
}

export function className(side: Side): string {
  return `class_name (now ${option(side, "--class") ?? "unset"})`;
}

/** The main file is the first argument that is neither an option nor an option's value. */
export function mainFile({ driver }: Side): string | undefined {
  return sparkContainer(driver).args?.find((arg, index) =>
    index % 2 === 1 && !arg.startsWith("--")
  );
}

export function appPath(side: Side): string {
  return `app_path (now ${mainFile(side)})`;
}

export function runAsUser({ driver, role }: Side): string {
  const own = sparkContainer(driver).securityContext?.runAsUser;
  const user = role === "driver" ? own ?? driver.spec.securityContext?.runAsUser : undefined;
  return `runAsUser${user === undefined ? "" : ` (now ${user})`} in ${role}_pod_template`;
}

function mebibytes({ driver }: Side, key: string, unit = MIB): number | undefined {
  const bytes = parseSize(driverConf(driver, key) ?? "", unit);
  return bytes === undefined ? undefined : Math.ceil(bytes / MIB);
}

function sizeAt({ driver, role }: Side): Size {
  return sizeOf(role, (key) => driverConf(driver, key));
}

/** The setting, or the conf key if the job gives the size by that. */
function sizeName({ driver, role }: Side, part: string): string {
  return namesOfSize(`${role}_resources.${part}`, driverConf(driver, GIVEN_SIZES))[0];
}

export function raiseHeap(side: Side, otherwise = ""): Fix {
  const [setting, now] = [sizeName(side, "memory"), sizeAt(side).heap];
  const next = sizeAfterShortage(sizeAt(side), "heap");
  return { setting, suggestion: `Raise ${setting} from ${now} to ${next} MiB${otherwise}` };
}

export function raiseOverhead(side: Side): Fix {
  const [setting, now] = [sizeName(side, "memory_overhead"), sizeAt(side).overhead];
  const next = sizeAfterShortage(sizeAt(side), "overhead");
  const suggestion = `Raise ${setting} from ${now} to ${next} MiB. ` +
    "It covers Python and all else outside the JVM's heap";
  return { setting, suggestion };
}

/** Advises twice the present limit in MiB, or twice what is known to be needed. */
export function raiseLimit(
  side: Side,
  key: string,
  { byDefault, needed = 0, most = Infinity, unit = "m" }: {
    byDefault: number;
    needed?: number;
    most?: number;
    unit?: string;
  },
): string {
  const now = mebibytes(side, key) ?? byDefault;
  const next = Math.min(2 * Math.max(now, Math.ceil(needed)), most);
  if (next <= now) return `${key} is at its highest, so make the data smaller`;
  return `Raise ${key} from ${now}${unit} to ${next}${unit}`;
}
