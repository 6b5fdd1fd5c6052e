import * as v from "valibot";
import { escapeText, mapLiterals } from "../pod/references.ts";
import { getOwn, isMapping, mapValues, type Path } from "../support/data.ts";
import { readWithSchema } from "../support/read-with-schema.ts";
import { type Complain, Problems } from "../support/problems.ts";
import { scalarText, Unquoted } from "../support/scalars.ts";
import { hideEmbeddedSecrets } from "../secrets/text.ts";
import { hideValueInKey } from "../secrets/path.ts";
import { suggest } from "../support/suggest.ts";
import { type Layer, layerOf, mergeLayers } from "./layers.ts";
import { isReadByDriver, markerOf, parseOffset } from "./scheduled-params.ts";
import type { ParamUse } from "../secrets/params.ts";

/** What the values of a param look like. A date is `YYYY-MM-DD`. A timestamp has an offset. */
type ParamType = "string" | "integer" | "date" | "timestamp";

/** A param as a job file declares it. */
export interface Param {
  /** What its values look like. */
  type: ParamType;
  /** Without one, the param is required. */
  default?: string;
  /** The only values that it takes. */
  values?: string[];
  /** In a scheduled run, the value is the due time plus this offset. */
  from_schedule?: string;
}

/** Values of params, by name. */
export type ParamValues = Readonly<Record<string, string | number>>;

/** Every param of a job, with its value. */
export type BoundParams = Readonly<
  Record<string, { type: ParamType; value: string; isDefault: boolean; from_schedule?: string }>
>;

/** A job's params, in which a required param may lack its value as long as nothing uses it. */
export type GivenParams = Readonly<Record<string, BoundParams[string] | undefined>>;

/** The values that stand in for required params in a check, by type. */
export type Samples = Readonly<Record<ParamType, string>>;

export type Fill = (text: string, path: Path, isKey?: boolean) => string | Unquoted;

/** A name is also a marker in SQL. */
const NAME = v.pipe(
  v.string(),
  v.regex(/^[A-Za-z]\w*$/, "a param's name is a letter, then letters, digits or underscores"),
);

export const paramsSchema = v.record(
  NAME,
  v.strictObject({
    type: v.nullish(v.picklist(["string", "integer", "date", "timestamp"])),
    default: v.nullish(v.string()),
    values: v.nullish(v.array(v.string())),
    from_schedule: v.nullish(v.string()),
  }),
);

const PLACEHOLDER = /\$\{params\.([^{}]*)\}/g;
const TIMESTAMP = /^.{10}T(?:[01]\d|2[0-3])(?::[0-5]\d){2}(?:Z|[-+](?:0\d|1[0-4]):[0-5]\d)$/;
/** A placeholder, or a slip for one such as `${param.a}`, `${ Params.a }` or `${{ params.a }}`. */
const LIKE_PLACEHOLDER = /\$\{\{?\s*(param(?:eter)?s?\s*\.\s*(\w+))\s*\}\}?/gi;
const UNCLOSED = /\$\{params\.[^{}]*(?:\{|$)/;

function reportOn(layers: readonly Layer[]): Problems {
  return new Problems((path) => layerOf(layers, path, "params").place("params", path));
}

/** The params that the bases of a job and its parents declare. */
export function declareParams(layers: readonly Layer[]): Record<string, Param> {
  if (!layers.some(({ params }) => params)) return {};
  const problems = reportOn(layers);
  const written = readWithSchema(paramsSchema, mergeLayers(layers, "params"), problems.error);
  problems.throwIfFailed();
  if (!written) return {};
  const params = mapValues(written, (each) => ({ type: "string", ...each }) as Param);
  for (const [name, param] of Object.entries(params)) {
    if (param.values?.length === 0) problems.error([name, "values"], "must not be empty");
    param.values?.forEach((value, index) => {
      const fault = faultOf({ type: param.type }, value);
      if (fault) problems.error([name, "values", index], fault);
    });
    const fault = param.default !== undefined && faultOf(param, param.default);
    if (fault) problems.error([name, "default"], fault);
    const misuse = faultOfOffset(param);
    if (misuse) problems.error([name, "from_schedule"], misuse);
  }
  problems.throwIfFailed();
  return params;
}

function faultOfOffset({ type, values, from_schedule }: Param): string | undefined {
  if (from_schedule === undefined) return undefined;
  if (type !== "date" && type !== "timestamp") return "needs the type date or timestamp";
  if (values) return "excludes values; keep one";
  if (parseOffset(from_schedule)) return undefined;
  return "must be 0, or an offset in months, days and hours, such as -1mo, -1d, -6h or -1d6h, " +
    "of at most 99mo, 999d and 9999h";
}

interface Binding {
  samples?: Samples;
  /** Whether a required param may stay without a value. */
  mayLack?: boolean;
  /** Whether a param with `from_schedule` gets a marker, unless a value is given. */
  isScheduled?: boolean;
}

export function bindParams(
  params: Readonly<Record<string, Param>>,
  layers: readonly Layer[],
  given: ParamValues,
  { samples, mayLack, isScheduled }: Binding,
): GivenParams {
  const [problems, names] = [reportOn(layers), Object.keys(params)];
  for (const name of Object.keys(given)) {
    if (!Object.hasOwn(params, name)) problems.error([], unknownParam(name, names));
  }
  problems.throwIfFailed();
  const hasMarkers = isScheduled &&
    Object.values(params).some(({ from_schedule }) => from_schedule !== undefined);
  let lacksValue = false;
  const bound = mapValues(params, (param, name) => {
    const own = getOwn(given, name) ?? undefined;
    const { type, from_schedule } = param;
    if (isScheduled && from_schedule !== undefined && own === undefined) {
      return { type, value: markerOf(name), isDefault: false, from_schedule };
    }
    const value = own === undefined
      ? param.default ?? (samples && (param.values?.[0] ?? samples[param.type]))
      : scalarText(own);
    if (mayLack && own === undefined && value === undefined) return undefined;
    const fault = value === undefined ? "must be text or a number" : faultOf(param, value);
    if (own === undefined && fault) {
      lacksValue = true;
      problems.error([name], whyRequired(param, isScheduled));
    } else if (fault) problems.error([name], `the given value ${fault}`);
    if (value === undefined) return undefined;
    if (hasMarkers && value.includes(markerOf("").slice(0, -2))) {
      problems.error([name], "the value must not hold a marker such as {{schedule.NAME}}");
    }
    return { type, value, isDefault: value === param.default, from_schedule };
  });
  problems.throwIfFailed(lacksValue ? [{ action: "give_param" }] : []);
  return bound;
}

function whyRequired({ type, values, from_schedule }: Param, isScheduled?: boolean): string {
  const where = from_schedule === undefined ? "" : " outside a scheduled run";
  const offset = type === "date" ? "-1d" : type === "timestamp" && "-1h";
  const hint = isScheduled && offset && !values
    ? `; for scheduled runs, add from_schedule, as in { type: ${type}, from_schedule: ${offset} }`
    : "";
  return `is required${where}, and no value was given${hint}`;
}

export function unknownParam(name: string, known: readonly string[]): string {
  const hint = known.length > 0 ? suggest(name, known) : "; this job has no params";
  // After a slip such as `password:abc==`, the name holds the value.
  const shown = hideEmbeddedSecrets(hideValueInKey(name));
  return `no param is named ${JSON.stringify(shown)}${hint}`;
}

export function faultOf({ type, values }: Param, value: string): string | undefined {
  if (values) return values.includes(value) ? undefined : `must be one of: ${values.join(", ")}`;
  if (type === "date" && !isDate(value)) return "must be a date, such as 2027-01-31";
  if (type === "timestamp" && !(TIMESTAMP.test(value) && isDate(value.slice(0, 10)))) {
    return "must be a time with seconds and an offset, such as 2027-01-31T04:30:00+01:00 or " +
      "2027-01-31T03:30:00Z";
  }
  if (type === "integer" && !/^(?:0|-?[1-9]\d{0,17})$/.test(value)) {
    return "must be a whole number of at most 18 digits, with no leading zero";
  }
}

function isDate(text: string): boolean {
  return /^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text) === true;
}

/** Puts params into the text at a path. A placeholder inside a param's value is left as it is. */
export function fillText(
  text: string,
  path: Path,
  params: GivenParams,
  complain: Complain,
  expandsEnv: boolean,
): string | Unquoted {
  if (UNCLOSED.test(text)) complain(path, "a placeholder lacks its closing }");
  const escapes = isReadByKubelet(path, expandsEnv);
  const parts = text.split(PLACEHOLDER);
  const filled = parts.map((part, index) => {
    // A `$` before a value must not make a reference with it.
    if (index % 2 === 0) return escapes ? mapLiterals(part, escapeText) : part;
    const isKnown = Object.hasOwn(params, part);
    if (params[part]?.value === markerOf(part) && !isReadByDriver(path)) {
      complain(
        path,
        `is needed before the driver starts, and the param ${part} gets its value from the ` +
          "schedule only then; use it in app_arguments, env, SQL markers or conf of your own",
      );
      // Any value of the right form keeps the same mistake from being reported again.
      return "2027-01-31";
    }
    if (isKnown && params[part]) {
      return escapes ? escapeText(params[part].value) : params[part].value;
    }
    const lacking = `uses the param ${part}, which is required, and no value was given`;
    complain(path, isKnown ? lacking : unknownParam(part, Object.keys(params)));
    return `\${params.${part}}`;
  }).join("");
  const isNumber = text === `\${params.${parts[1]}}` && params[parts[1]]?.type === "integer";
  return isNumber ? new Unquoted(filled) : filled;
}

export function hasPlaceholder(text: string): boolean {
  return text.includes("${params.");
}

/** Finds text that was meant as a declared param, and that the run would get as it is. */
export function checkSpelling(
  text: string,
  path: Path,
  params: GivenParams,
  problems: Problems,
): void {
  for (const [written, , name] of text.matchAll(LIKE_PLACEHOLDER)) {
    const right = `\${params.${name}}`;
    if (written.startsWith(right) || !Object.hasOwn(params, name)) continue;
    problems.error(path, `${written} is not filled in; write ${right}`);
  }
  // Elsewhere, `${name}` may be Spark's own syntax.
  if (path[0] !== "app_arguments" && path[0] !== "env") return;
  for (const [written, name] of text.matchAll(/\$\{\s*(\w+)\s*\}/g)) {
    if (!Object.hasOwn(params, name)) continue;
    problems.warn(path, `${written} is not filled in; for the param, write \${params.${name}}`);
  }
}

/** The uses of params that made `filled` of `written`. */
export function usesIn(written: string, path: Path, filled: string | Unquoted): ParamUse[] {
  const text = scalarText(filled) ?? "";
  return Array.from(written.matchAll(PLACEHOLDER), ([, param]) => ({ param, path, text }));
}

/** Whether Kubernetes expands `$(NAME)` in the text at a path. */
export function isReadByKubelet(path: Path, expandsEnv: boolean): boolean {
  const setting = String(path[0]);
  if (!setting.endsWith("_pod_template")) {
    return expandsEnv && ["app_path", "app_arguments", "env", "spark_conf"].includes(setting);
  }
  return /[cC]ontainers\.\d+\.(?:env\.\d+\.value|(?:command|args)\.\d+)$/.test(path.join("."));
}

/** A copy of parsed YAML in which `fill` has replaced each text that may hold a placeholder. */
export function fillValues(
  value: unknown,
  path: Path,
  fill: Fill,
): unknown {
  if (typeof value === "string") return value.includes("${") ? fill(value, path) : value;
  if (Array.isArray(value)) return value.map((item, i) => fillValues(item, [...path, i], fill));
  if (!isMapping(value)) return value;
  return mapValues(value, (item, key) => {
    if (hasPlaceholder(key)) fill(key, [...path, key], true);
    return fillValues(item, [...path, key], fill);
  });
}

/** A value that is pasted into a statement could change what the statement does. */
export function refuseParamsInSql(sql: string, params: GivenParams, complain: Complain): void {
  const variables = Array.from(sql.matchAll(/\bset\s+([\w.]+)/gi), ([, name]) => name);
  const [exact] = sql.matchAll(PLACEHOLDER);
  const found = exact ?? sql.matchAll(LIKE_PLACEHOLDER)
    .find(([, variable, name]) => Object.hasOwn(params, name) && !variables.includes(variable));
  if (!found) return;
  const line = sql.slice(0, found.index).split("\n").length;
  complain(
    ["sql", line],
    `a param is never pasted into SQL; write the marker :${found.at(-1)}, with no quotes`,
  );
}
