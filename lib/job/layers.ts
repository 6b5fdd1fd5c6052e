import { getOwn, isMapping, type Mapping, MAX_DEPTH, type Path, setOwn } from "../support/data.ts";
import { formatPath } from "../secrets/path.ts";
import type { Place } from "../support/errors.ts";
import type { Position } from "../yaml/positions.ts";
import { SETTINGS } from "./settings.ts";

export type Section = "spec" | "kubernetes" | "params";

/** One source of settings: a file's base, a profile, flags, variables or a program. */
export interface Layer extends Readonly<Partial<Record<Section, Mapping>>> {
  /** What its relative paths start from. */
  readonly directory: string;
  /** Whether `${params.NAME}` in it is a placeholder. */
  readonly takesParams?: boolean;
  /** Whether it is the base of a job file or of a parent. */
  readonly isBase?: boolean;
  /** Whether it is the base of the job's own file, where a missing setting is reported. */
  readonly isJob?: boolean;
  /** Where a path of a section was written. */
  place(section: Section, path: Path): Place;
  /** The place of a position inside the text at a path of `spec`, where that can be told. */
  placeInText?(path: Path, inner: Partial<Position>): Place;
}

/** Settings that no file holds. `nameOf` can name the flag or variable behind a path. */
export function plainLayer(spec: object, nameOf: (path: Path) => string = formatPath): Layer {
  return { spec: spec as Mapping, directory: ".", place: (_, path) => ({ path: nameOf(path) }) };
}

const SHORT_GROUPS = SETTINGS.flatMap(({ name, shorthand }) =>
  shorthand ? { name, shorthand } : []
);

/** A layer's section with each shorthand written out, so that it merges with the long form. */
function sectionOf(layer: Layer, section: Section): Mapping | undefined {
  let values = layer[section];
  for (const { name, shorthand } of section === "spec" ? SHORT_GROUPS : []) {
    const value = getOwn(values, name) ?? {};
    if (!isMapping(value)) values = { ...values, [name]: { [shorthand]: value } };
  }
  return values;
}

/** Mappings merge, anything else replaces, and null in a later layer removes. */
export function mergeLayers(layers: readonly Layer[], section: Section = "spec"): Mapping {
  let merged = sectionOf(layers[0], section) ?? {};
  layers.forEach((layer, index) => {
    const changes = sectionOf(layer, section);
    // In a base, a null that has nothing to remove stays, as it would in a file with no parent.
    const removes = (path: Path): boolean =>
      !layer.isBase ||
      layers.slice(0, index).some((layer) =>
        path.reduce<unknown>(getOwn, layer[section]) !== undefined
      );
    if (index > 0 && changes) merged = mergeOver(merged, changes, [], removes);
  });
  return merged;
}

function mergeOver(
  base: Mapping,
  changes: Mapping,
  path: Path,
  removes: (path: Path) => boolean,
): Mapping {
  const merged = { ...base };
  for (const key of Object.keys(changes)) {
    const change = changes[key];
    if (change === null && removes([...path, key])) delete merged[key];
    else if (isMapping(change) && path.length < MAX_DEPTH) {
      const current = getOwn(base, key);
      setOwn(
        merged,
        key,
        mergeOver(isMapping(current) ? current : {}, change, [...path, key], removes),
      );
    } else if (change !== undefined) setOwn(merged, key, change);
  }
  return merged;
}

/** The index of the last layer that holds a path, or else the longest start of it. */
export function rankOf(layers: readonly Layer[], path: Path, section: Section = "spec"): number {
  let [rank, longest] = [0, 1];
  layers.forEach((layer, index) => {
    let length = 0;
    let value: unknown = sectionOf(layer, section);
    // A list or a single value hides all that earlier layers hold below it.
    let replaces = false;
    while (length < path.length && (value = getOwn(value, path[length])) !== undefined) {
      length++;
      replaces ||= !isMapping(value);
    }
    if (replaces || length >= longest) [rank, longest] = [index, length];
  });
  return rank;
}

export function layerOf(layers: readonly Layer[], path: Path, section: Section = "spec"): Layer {
  const layer = layers[rankOf(layers, path, section)];
  const holdsIt = getOwn(layer[section], path[0]) !== undefined;
  return holdsIt ? layer : layers.find(({ isJob }) => isJob) ?? layer;
}
