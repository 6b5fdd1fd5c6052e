import { formatPath, getOwn, isMapping, type Mapping, type Path, setOwn } from "../support/data.ts";
import type { Place } from "../support/errors.ts";
import { MAX_DEPTH } from "../support/yaml-limits.ts";
import type { Position } from "../support/yaml-positions.ts";

/** One source of settings: a file's base, a profile, flags, variables or a program. */
export interface Layer {
  readonly data: Mapping;
  /** What its relative paths start from. */
  readonly directory: string;
  place(path: Path): Place;
  /** The place of a position inside the text at a path, where that can be told. */
  placeInText?(path: Path, inner: Partial<Position>): Place;
}

/** A layer that no file holds. `nameOf` can name the flag or variable behind a path. */
export function plainLayer(data: object, nameOf: (path: Path) => string = formatPath): Layer {
  return { data: data as Mapping, directory: ".", place: (path) => ({ path: nameOf(path) }) };
}

/** Mappings merge, anything else replaces, and null in a later layer removes. */
export function mergeLayers([base, ...later]: readonly Layer[]): Mapping {
  return later.reduce((merged, { data }) => mergeOver(merged, data, 0), base.data);
}

function mergeOver(base: Mapping, changes: Mapping, depth: number): Mapping {
  const merged = { ...base };
  for (const key of Object.keys(changes)) {
    const change = changes[key];
    if (change === null) delete merged[key];
    else if (isMapping(change) && depth < MAX_DEPTH) {
      const current = getOwn(base, key);
      setOwn(merged, key, mergeOver(isMapping(current) ? current : {}, change, depth + 1));
    } else if (change !== undefined) setOwn(merged, key, change);
  }
  return merged;
}

/** The index of the last layer that holds a path or, failing that, the most of it. */
export function rankOf(layers: readonly Layer[], path: Path): number {
  let [rank, longest] = [0, 1];
  layers.forEach(({ data }, index) => {
    let length = 0;
    let value: unknown = data;
    while (length < path.length && (value = getOwn(value, path[length])) !== undefined) length++;
    if (length >= longest) [rank, longest] = [index, length];
  });
  return rank;
}

export function layerOf(layers: readonly Layer[], path: Path): Layer {
  return layers[rankOf(layers, path)];
}
