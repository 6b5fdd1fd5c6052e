import { markersIn, splitSql } from "../spark/sql.ts";
import { describePlace, type Place } from "../support/errors.ts";
import { type ReadOptions, readText } from "../support/read-file.ts";
import type { Problems } from "../support/problems.ts";
import { type Layer, layerOf } from "./layers.ts";
import type { BoundParams } from "./params.ts";
import { locate, reportFileError } from "./templates.ts";

type SqlParams = Record<string, Pick<BoundParams[string], "type" | "value">>;

/** A string that spans lines must not depend on how the file was checked out. */
export function readSql(file: string, options: ReadOptions): string {
  return readText(file, options).replace(/\r\n?/g, "\n");
}

/** Replaces `sql_file` by its text, as `sql`, and returns where it was read. */
export function loadSqlFile(
  settings: { sql?: string; sql_file?: string },
  layers: readonly Layer[],
  problems: Problems,
  texts = new Map<string, string>(),
): string | undefined {
  if (settings.sql_file === undefined) return undefined;
  const layer = layerOf(layers, ["sql_file"]);
  const file = locate(layer.directory, settings.sql_file);
  try {
    settings.sql = texts.get(file) ?? readSql(file, { regularOnly: true });
    texts.set(file, settings.sql);
    delete settings.sql_file;
  } catch (error) {
    settings.sql = "";
    reportFileError(error, layer.place("spec", ["sql_file"]), problems);
  }
  return file;
}

/** The params that the SQL has markers for. No other param is sent to the driver. */
export function paramsOfSql(sql: string, params: BoundParams): SqlParams | undefined {
  const names = new Set(splitSql(sql).statements.flatMap(markersIn).map(({ name }) => name));
  const used = Object.entries(params).filter(([name]) => names.has(name))
    .map(([name, { type, value }]) => [name, { type, value }]);
  return used.length > 0 ? Object.fromEntries(used) : undefined;
}

/** The place of the SQL, or of one of its lines. */
export function placeInSql(layers: readonly Layer[], file?: string, line?: number): Place {
  if (file !== undefined) return line ? { file, line } : { file };
  const layer = layerOf(layers, ["sql"]);
  const ofSetting = layer.place("spec", ["sql"]);
  if (!line) return ofSetting;
  const exact = layer.placeInText?.(["sql"], { line, column: 1 });
  if (exact && describePlace(exact) !== describePlace(ofSetting)) return exact;
  return { ...ofSetting, path: `${ofSetting.path}, line ${line}` };
}
