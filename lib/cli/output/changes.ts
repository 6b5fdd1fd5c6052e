// Words the changes between two plans for a person, who wants to see each edit once.
import type { Change } from "../../api/mod.ts";
import { getOwn, isMapping, type Mapping, mapValues, parseJson } from "../../support/data.ts";
import { printable } from "../../support/text.ts";
import type { Style } from "./style.ts";

const FIXED_PARAMS = 'metadata.annotations["spark-on-k8s.io/params"]';
const SCHEDULED_PARAMS = 'metadata.annotations["spark-on-k8s.io/scheduled-params"]';
const DRIVER_VARIABLE = /^spec\.containers\.[\w-]+\.env\.([\w-]+)\.value$/;
const DRIVER_SECRET =
  /^spec\.containers\.[\w-]+\.env\.([\w-]+)\.valueFrom\.secretKeyRef\.(name|key)$/;

export function describeChanges(
  changes: readonly Change[],
  { bold, green, red, yellow }: Style,
): string[] {
  const show = (value: unknown): string => JSON.stringify(value);
  const line = (each: Change): string => {
    const [{ path, change, from, to }, words] = [each, inWords(each)];
    if (change === "added") return green(printable(`  + ${path}: ${words ?? show(to)}`));
    if (change === "removed") return red(printable(`  - ${path}: ${words ?? show(from)}`));
    return yellow(printable(`  ~ ${path}: ${words ?? `${show(from)} -> ${show(to)}`}`));
  };
  return [...Map.groupBy(foldChanges(changes), ({ object }) => object)]
    .flatMap(([object, own]) => [bold(object), ...own.map(line)]);
}

/** What stands in place of values that cannot be shown. */
export function inWords({ object, path, change, hidden }: Change): string | undefined {
  const isFile = object === "image"
    ? /^files[.[]/.test(path)
    : object.startsWith("ConfigMap") && /^(?:data|binaryData)[.[]/.test(path);
  if (isFile && change !== "changed") return `the file was ${change}`;
  return hidden ? `${isFile ? "the file" : "a hidden value"} changed` : undefined;
}

/** Names params and variables as a job file does, and leaves out what only follows from them. */
export function foldChanges(changes: readonly Change[]): Change[] {
  const byPath = new Map(changes.map((change) => [change.path, change]));
  const renamed = new Map<Change, string>();
  const kept = changes.flatMap((change): Change | Change[] => {
    const { object, path } = change;
    if (path === FIXED_PARAMS) return paramChanges(change, (params) => params);
    if (path === SCHEDULED_PARAMS) return paramChanges(change, scheduledParams);
    // This script works out the params from the schedule.
    if (object === "ConfigMap attempt" && change.hidden && byPath.has(SCHEDULED_PARAMS)) return [];
    const [, variable] = /^(.*\.env\.[\w-]+\.)name$/.exec(path) ?? [];
    if (variable && changes.some((other) => other.path.startsWith(`${variable}value`))) return [];
    const twin = executorsTwin(change, byPath);
    if (!twin) return change;
    renamed.set(...twin);
    return [];
  });
  return kept.map((change) => ({ ...change, path: renamed.get(change) ?? change.path }));
}

/** The same change of a driver's variable in the executors' conf, and the setting that gives both. */
function executorsTwin(
  { path, from, to }: Change,
  byPath: ReadonlyMap<string, Change>,
): [Change, string] | undefined {
  const [, name, part] = DRIVER_VARIABLE.exec(path) ?? DRIVER_SECRET.exec(path) ?? [];
  const prefix = part ? "spark.kubernetes.executor.secretKeyRef" : "spark.executorEnv";
  const twin = name && byPath.get(`conf["${prefix}.${name}"]`);
  // The conf names a Secret as NAME:KEY.
  const read = (value: unknown): unknown =>
    part && typeof value === "string" ? value.split(":")[part === "name" ? 0 : 1] : value;
  if (!twin || read(twin.from) !== from || read(twin.to) !== to) return undefined;
  return [twin, `${part ? "env_from_secrets" : "env"}.${name}`];
}

/** Turns the change of an annotation that holds JSON into a change for each param. */
function paramChanges(whole: Change, read: (json: Mapping) => Mapping): Change[] {
  const sides = [whole.from, whole.to].map((text) => parseJson(String(text ?? "{}")));
  if (whole.hidden || !sides.every(isMapping)) return [whole];
  const [before, after] = sides.map(read);
  return Object.keys({ ...before, ...after }).flatMap((name): Change[] => {
    const [from, to] = [getOwn(before, name), getOwn(after, name)];
    const change = from === undefined ? "added" : to === undefined ? "removed" : "changed";
    return from === to ? [] : [{ ...whole, path: `params.${name}`, change, from, to }];
  });
}

/** The annotation's time zone is left out, because the CronJob's own field shows it. */
function scheduledParams({ params }: Mapping): Mapping {
  return mapValues(isMapping(params) ? params : {}, (param) => {
    const parts = [["months", "mo"], ["days", "d"], ["hours", "h"]]
      .flatMap(([key, unit]) => getOwn(param, key) ? `${getOwn(param, key)}${unit}` : []);
    // The first sign covers every part.
    const offset = parts.join("").replace(/(?!^)-/g, "") || "0";
    return `{ type: ${getOwn(param, "type")}, from_schedule: ${offset} }`;
  });
}
