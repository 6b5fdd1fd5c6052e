import { basename, resolve } from "pathe";
import type { Place } from "../support/errors.ts";
import type { Problems } from "../support/problems.ts";
import { type Layer, layerOf } from "./layers.ts";
import { Inputs, localPath, Refusal } from "./requirements/inputs.ts";
import { PipReader } from "./requirements/pip-file.ts";
import { readPyproject } from "./requirements/pyproject.ts";
import { logicalLines } from "./requirements/syntax.ts";
import type { Requirements } from "./requirements/types.ts";
import { ShippedFile } from "./shipped-file.ts";
import { reportFileError } from "./templates.ts";

export interface LoadedRequirements {
  readonly contents: Requirements;
  /** The setting with absolute paths, which means the same in any folder. */
  readonly portable: string | string[];
  readonly readsFiles: boolean;
}

/** Reads the setting `requirements`. `known` has what other jobs and profiles read without fault. */
export function loadRequirements(
  written: string | readonly string[] | undefined,
  layers: readonly Layer[],
  problems: Problems,
  known: Map<string, LoadedRequirements> = new Map(),
): LoadedRequirements | undefined {
  if (written === undefined) return undefined;
  const layer = layerOf(layers, ["requirements"]);
  const { directory } = layer;
  const key = JSON.stringify([directory, written]);
  if (known.has(key)) return known.get(key);

  const inputs = new Inputs((name, path, size) => new ShippedFile(name, path, size));
  const reader = new PipReader(inputs, directory);
  const place = (...index: number[]) => (): Place =>
    layer.place("spec", ["requirements", ...index]);
  const portable: string | string[] = typeof written === "string"
    ? inputs.at(place(), () => readFile(written, reader)) ?? written
    : written.flatMap((item, index) =>
      [...logicalLines(item)].flatMap(([, line]) =>
        inputs.at(place(index), () => reader.readLine(line, { directory })) ?? []
      )
    );
  for (const [error, at] of inputs.failures) {
    if (error instanceof Refusal) problems.add({ ...at, message: error.message });
    else reportFileError(error, at, problems);
  }
  problems.warnings.push(...inputs.warnings);
  const contents = inputs.finish();
  if (!contents) return undefined;
  const readsFiles = typeof portable === "string" || portable.some((it) => it.includes("file://"));
  const loaded = { contents, portable, readsFiles };
  if (inputs.failures.length + inputs.warnings.length === 0) known.set(key, loaded);
  return loaded;
}

function readFile(written: string, reader: PipReader): string {
  if (/^$|[=<>\n]/.test(written)) {
    throw new Refusal("expected a file's path; to name packages here, write a list");
  }
  const file = localPath(written, reader.project);
  if (!file) throw new Refusal("a URL is not fetched; give a local file");
  if (basename(file) === "uv.lock") throw new Refusal("name the pyproject.toml beside the lock");
  if (/\.(?:ya?ml|cfg|py|whl)$|(?:Pipfile|poetry|pdm)(?:\.lock)?$/.test(file)) {
    throw new Refusal("expected a requirements file, a pyproject.toml or a list");
  }
  if (/\.toml$/i.test(file)) readPyproject(file, reader.inputs);
  else reader.readFile(file);
  return resolve(Deno.cwd(), file);
}
