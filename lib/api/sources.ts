import { dirname } from "pathe";
import { type Layer, plainLayer } from "../job/layers.ts";
import type { JobSettings } from "../job/setting-types.ts";
import { readSql } from "../job/sql.ts";
import { isMapping } from "../support/data.ts";
import { formatPath } from "../secrets/path.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { readText, STDIN } from "../support/read-file.ts";
import { parseDocument } from "../yaml/parse.ts";

/** Settings from outside a job file. Of several sources, the later wins. */
export type SettingsSource =
  | {
    /** The values. Their paths start at the working directory. */
    settings: object;
    /** What an error calls the setting at a path, such as the flag that gave it. */
    nameOf?: (path: readonly (string | number)[]) => string;
  }
  | {
    /** A JSON object of settings. Its paths start at its own folder. */
    settings_file: string;
  }
  | {
    /** A file of statements, for the setting `sql`. Unlike the setting `sql_file`, it may be a pipe. */
    sql_file: string;
  };

/** What reading a file named `-` needs. */
export interface InputOptions {
  /** Read in place of that file. */
  stdin?: { readSync(buffer: Uint8Array): number | null };
}

/** Which variant of a job file to load. */
export interface JobOptions extends InputOptions {
  /** A profile to merge over the base definition, or several, in order. */
  profile?: string | readonly string[];
  /** Values of the params that the file declares. */
  params?: Readonly<Record<string, string | number>>;
  /** Values for this run, merged after the profile. Their paths start at the working directory. */
  overrides?: JobSettings | readonly SettingsSource[];
}

/** Options of loading a job from text. */
export interface TextOptions extends JobOptions {
  /** What errors call the text. Paths in it start at this file's folder. */
  file?: string;
}

/** Options of loading several jobs. They apply to the jobs that are given as paths. */
export interface LoadOptions extends JobOptions {
  /** Makes one job for each value of a param: a list, or text such as `eu,us` or `1..12`. */
  each?: { param: string; values: string | readonly (string | number)[] };
}

/** `prefix` starts the name of each setting in a plain object. */
export function layersOf(
  given: object | readonly SettingsSource[],
  { stdin }: InputOptions,
  ...prefix: string[]
): Layer[] {
  if (!Array.isArray(given)) return [plainLayer(given, (path) => formatPath([...prefix, ...path]))];
  return given.map((source: SettingsSource): Layer => {
    if ("settings" in source) return plainLayer(source.settings, source.nameOf);
    const path = "sql_file" in source ? source.sql_file : source.settings_file;
    const file = path === STDIN ? "<stdin>" : path;
    if ("sql_file" in source) {
      return {
        ...plainLayer({ sql: readSql(path, { stdin }) }),
        place: () => ({ file }),
        placeInText: (_, { line }) => ({ file, line }),
      };
    }
    // As YAML, of which JSON is a part, so that errors have a place and numbers keep their digits.
    const { data, place } = parseDocument(readText(path, { stdin }), { file });
    if (isMapping(data)) {
      return {
        spec: data,
        place: (_, path) => place(path),
        directory: dirname(file),
      };
    }
    throw new SparkOnK8SError("invalid_job", [{ file, message: "expected an object of settings" }]);
  });
}
