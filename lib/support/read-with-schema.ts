import * as v from "valibot";
import { getOwn, isMapping, type Mapping, type Path, setOwn } from "./data.ts";
import { readAsKubectl } from "./kubectl-values.ts";
import type { Complain } from "./problems.ts";
import { NULL_IS_NOT_TEXT, scalarText, toBoolean, toNumber, Unquoted } from "./scalars.ts";
import { closest, suggest } from "./suggest.ts";
import { parseWithUnit, type Unit } from "./units.ts";

/** The parts of the valibot schemas that the walk looks into. */
interface Schema extends v.GenericSchema {
  wrapped?: Schema;
  item?: Schema;
  key?: Schema;
  value?: Schema;
  entries?: Record<string, Schema>;
  options?: readonly string[];
  pipe?: readonly unknown[];
  unit?: Unit;
}

/**
 * Reads parsed YAML by a schema. Unlike a plain `parse`, it lets the schema say what an unquoted
 * scalar is, names every unknown key, keeps keys such as `__proto__`, and returns the parts that
 * are usable, so that later checks can add their errors to the same report. No message shows a value.
 */
export function readWithSchema<S extends v.GenericSchema>(
  schema: S,
  value: unknown,
  complain: Complain,
  path: Path = [],
): v.InferOutput<S> | undefined {
  return read(schema, value, path, complain);
}

function read(schema: Schema, value: unknown, path: Path, complain: Complain): unknown {
  const refuse = (expected: string): undefined => {
    complain(path, `expected ${expected}, found ${kindOf(value)}`);
  };
  switch (schema.type) {
    case "strict_object":
    case "loose_object": {
      if (isMapping(value)) return readObject(schema, value, path, complain);
      const keys = Object.keys(schema.entries!).slice(0, 3).join(", ");
      return refuse(keys ? `a mapping with keys such as ${keys}` : "a mapping");
    }
    case "record":
      return isMapping(value) ? readRecord(schema, value, path, complain) : refuse("a mapping");
    case "array":
      if (!Array.isArray(value)) return refuse("a list");
      return value.map((item, index) => read(schema.item!, item, [...path, index], complain))
        .filter((item) => item !== undefined);
    case "union":
      if (isMapping(value)) return refuse("text or a list");
      return read(Array.isArray(value) ? v.array(v.string()) : v.string(), value, path, complain);
    case "string":
    case "picklist": {
      if (value === null) return void complain(path, NULL_IS_NOT_TEXT);
      const text = scalarText(value);
      return text === undefined ? refuse("text") : readText(schema, text, path, complain);
    }
    case "number": {
      const text = scalarText(value) ?? "";
      if (/^0\d/.test(text)) return void complain(path, "a leading zero is ambiguous; remove it");
      const number = toNumber(text) ?? (schema.unit && parseWithUnit(text, schema.unit));
      if (number === undefined) return void complain(path, messageOf(schema, "expected a number"));
      return passes(schema, number, path, complain) ? number : undefined;
    }
    case "boolean":
      return toBoolean(scalarText(value) ?? "") ?? refuse("true or false");
    default:
      return value;
  }
}

function readObject(schema: Schema, value: Mapping, path: Path, complain: Complain): unknown {
  const entries = schema.entries!;
  const result: Mapping = {};
  for (const key of Object.keys(value)) {
    const field = getOwn(entries, key) as Schema | undefined;
    const item = value[key];
    if (item === undefined) continue;
    if (!field && schema.type === "strict_object") {
      const known = Object.keys(entries);
      const own = closest(key, known) ? "" : messageOf(schema, "", key);
      complain([...path, key], `unknown setting${own || suggest(key, known)}`);
    } else if (item !== null) {
      const found = field
        ? read(field.wrapped ?? field, item, [...path, key], complain)
        : readAsKubectl(item, [...path, key], complain);
      if (found !== undefined) setOwn(result, key, found);
    }
  }
  const missing = Object.keys(entries).filter((key) =>
    !entries[key].wrapped && result[key] === undefined
  );
  for (const key of missing) complain([...path, key], "is required");
  return missing.length === 0 ? result : undefined;
}

function readRecord(schema: Schema, value: Mapping, path: Path, complain: Complain): Mapping {
  const result: Mapping = {};
  for (const key of Object.keys(value)) {
    if (value[key] === undefined) continue;
    const at = [...path, key];
    const item = read(schema.value!, value[key], at, complain);
    if (passes(schema.key!, key, at, complain) && item !== undefined) setOwn(result, key, item);
  }
  return result;
}

function readText(schema: Schema, text: string, path: Path, complain: Complain): unknown {
  if (!schema.options) {
    passes(schema, text, path, complain);
    return text;
  }
  if (schema.options.includes(text)) return text;
  const hint = suggest(text, schema.options);
  complain(path, schema.options.length > 1 ? `unknown value${hint}` : `must be ${schema.options}`);
}

function passes(schema: Schema, value: unknown, path: Path, complain: Complain): boolean {
  if (!schema.pipe) return true;
  const { issues } = v.safeParse(schema, value);
  if (issues) complain(path, issues[0].message);
  return !issues;
}

function messageOf(schema: Schema, fallback: string, input?: string): string {
  const { message } = schema as { message?: unknown };
  if (typeof message === "function") return message({ input });
  return typeof message === "string" ? message : fallback;
}

function kindOf(value: unknown): string {
  if (value === null || value === undefined) return "nothing";
  if (Array.isArray(value)) return "a list";
  if (isMapping(value)) return "a mapping";
  return typeof value === "object" && !(value instanceof Unquoted) ? "an object" : "a single value";
}
