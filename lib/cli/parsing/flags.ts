import { parseTime } from "../../display/filters.ts";
import { parseWithUnit, type Unit, UNITS } from "../../support/units.ts";

/** A flag that gives its command a `Value`. */
export interface Flag<Value = unknown> {
  kind: "parsed" | "boolean" | "enum";
  brief: string;
  optional: true;
  placeholder?: string;
  values?: readonly string[];
  variadic?: boolean;
  withNegated?: boolean;
  parse?(text: string): unknown;
  /** For the type checker only. */
  value?: Value;
}

export type FlagValues<Flags> = {
  [Name in keyof Flags]: Flags[Name] extends Flag<infer Value> ? Value : never;
};

/** A command knows `--dry-run` as `dry_run`, which is also the library's name for that option. */
export const flagName = (key: string): string => key.replaceAll("_", "-");
export const flagKey = (name: string): string => name.replaceAll("-", "_");

/** The values of one group of a command's flags. */
export function valuesOf<Group extends object>(
  group: Group,
  flags: NoInfer<FlagValues<Group>>,
): FlagValues<Group> {
  return Object.fromEntries(Object.entries(flags).filter(([key]) => key in group)) as FlagValues<
    Group
  >;
}

function parsed<Value>(
  placeholder: string,
  brief: string,
  parse: (text: string) => unknown,
  variadic = false,
): Flag<Value | undefined> {
  return { kind: "parsed", placeholder, brief, parse, variadic, optional: true };
}

export function text(placeholder: string, brief: string): Flag<string | undefined> {
  return parsed(placeholder, brief, String);
}

/** May be given many times. */
export function texts(placeholder: string, brief: string): Flag<string[] | undefined> {
  return parsed(placeholder, brief, String, true);
}

/** Undefined unless given. */
export function toggle(brief: string): Flag<boolean | undefined> {
  return { kind: "boolean", brief, optional: true, withNegated: false };
}

export function choice<const Value extends string>(
  values: readonly Value[],
  brief: string,
): Flag<Value | undefined> {
  return { kind: "enum", values, brief, optional: true };
}

const UNIT_OF: Record<string, Unit | undefined> = { SECONDS: "seconds", MIB: "MiB" };

/** Limits for `number`. */
export const WHOLE = { whole: true };
export const COUNT = { min: 1, whole: true };

/** With the placeholder `SECONDS` or `MIB`, it also takes `12h` or `4g`. */
export function number(
  placeholder: string,
  brief: string,
  { min = 0, whole = false } = {},
): Flag<number | undefined> {
  return parsed(placeholder, brief, (text) => {
    const unit = UNIT_OF[placeholder];
    const value = /^\d*\.?\d+$/.test(text) ? Number(text) : unit && parseWithUnit(text, unit);
    if (value !== undefined && value >= min && (!whole || Number.isInteger(value))) return value;
    const [of, or] = unit ? [` of ${unit}`, `, or ${UNITS[unit].examples}`] : ["", ""];
    throw new Error(`expected a ${whole ? "whole " : ""}number${of}, ${min} or more${or}`);
  });
}

export function port(brief: string): Flag<number | undefined> {
  return parsed("PORT", brief, (text) => {
    if (/^\d+$/.test(text) && Number(text) <= 65535) return Number(text);
    throw new Error("expected a whole number that is at most 65535");
  });
}

export function numberOrAll(brief: string): Flag<number | "all" | undefined> {
  return parsed("N|all", brief, (text) => {
    if (/^(?:all|[1-9]\d{0,8})$/.test(text)) return text === "all" ? text : Number(text);
    throw new Error("expected a whole number, 1 or more, or all");
  });
}

export function time(brief: string): Flag<number | Date | undefined> {
  return parsed("TIME", brief, parseTime);
}

export type Pair = [key: string, value: string];

/** `KEY=VALUE`, which may be given many times. */
export function pairs(brief: string, placeholder = "KEY=VALUE"): Flag<Pair[] | undefined> {
  return parsed(placeholder, brief, (text) => splitPair(text, placeholder), true);
}

export function pair(brief: string, placeholder: string): Flag<Pair | undefined> {
  return parsed(placeholder, brief, (text) => splitPair(text, placeholder));
}

function splitPair(text: string, placeholder: string): Pair {
  const equals = text.indexOf("=");
  if (equals < 1) throw new Error(`expected ${placeholder}`);
  return [text.slice(0, equals), text.slice(equals + 1)];
}
