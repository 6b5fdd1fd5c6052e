import { parse, TomlError } from "smol-toml";
import * as v from "valibot";
import { type Place, SparkOnK8SError } from "../../support/errors.ts";
import { readPythonText } from "./syntax.ts";

export interface TomlFile<Data> {
  file: string;
  data: Data;
  /** The place of the first line that has this text, since the parser keeps no positions. */
  placeOf(text: string): Place;
}

export function readToml<Schema extends v.GenericSchema>(
  file: string,
  schema: Schema,
): TomlFile<v.InferOutput<Schema>> {
  const text = readPythonText(file);
  const placeOf = (wanted: string): Place => {
    const line = text.split("\n").findIndex((line) => line.split(/(?:^|\s)#/)[0].includes(wanted));
    return { file, line: Math.max(line, 0) + 1 };
  };
  try {
    return { file, data: v.parse(schema, parse(text)), placeOf };
  } catch (error) {
    if (error instanceof TomlError) {
      // Its further lines quote the file, which may hold a credential.
      const message = `is not valid TOML: ${error.message.split("\n")[0].replace(/^.*?: /, "")}`;
      const { line, column } = error;
      throw new SparkOnK8SError("invalid_job", [{ file, line, column, message }]);
    }
    if (!v.isValiError(error)) throw error;
    const [issue] = error.issues;
    const message = `has no valid ${v.getDotPath(issue)}: expected ${issue.expected}`;
    throw new SparkOnK8SError("invalid_job", [{ file, message }]);
  }
}
