import { MIB } from "../support/read-file.ts";
import type { NameRule } from "../pod/names.ts";
import { NOT_A_QUANTITY, parseQuantity } from "../pod/quantity.ts";

/** How Spark reads one kind of conf value. */
export interface ValueType {
  /** Undefined where Spark would throw. Equal results mean equal values. */
  parse(text: string): number | boolean | string | undefined;
  /** What is wrong with a text that does not parse, and the fix. */
  explain(text: string): string;
}

const UNITS = "bkmgtp";

/** A size in bytes, where a bare number counts in `unit` bytes. All of Spark's units are binary. */
export function parseSize(text: string, unit: number): number | undefined {
  const match = /^(\d+)(?:(b)|([kmgtp])b?)?$/.exec(text.trim().toLowerCase());
  if (!match) return undefined;
  const suffix = match[2] ?? match[3];
  const bytes = Number(match[1]) * (suffix ? 1024 ** UNITS.indexOf(suffix) : unit);
  return bytes < 2 ** 63 ? bytes : undefined;
}

/** Spark's spelling of a size that was written as for Kubernetes, or with a fraction. */
export function respellSize(text: string): string | undefined {
  const match = /^(\d{1,9}(?:\.\d{1,9})?) ?([kmgtp])(?:i?b|i)?$/i.exec(text.trim());
  if (!match) return undefined;
  const [amount, unit] = [Number(match[1]), match[2].toLowerCase()];
  if (Number.isInteger(amount)) return `${amount}${unit}`;
  return `${Math.ceil(amount * 1024 ** UNITS.indexOf(unit) / MIB)}m`;
}

function explainSize(text: string): string {
  const fix = respellSize(text);
  return fix
    ? `Spark cannot read ${text.trim()} and would stop; write ${fix}`
    : "must be a whole number with the unit k, m, g or t, such as 2g";
}

export function size(unit: number): ValueType {
  return { parse: (text) => parseSize(text, unit), explain: explainSize };
}

/** For limits that -1 turns off. */
export const signedSize: ValueType = {
  parse: (text) => parseSize(text.replace(/^\s*-/, ""), 1) === undefined ? undefined : text,
  explain: explainSize,
};

/** Narrows a type of numbers. */
export function within(
  type: ValueType,
  allowed: (value: number) => boolean,
  rule: string,
): ValueType {
  return {
    parse(text): number | undefined {
      const value = type.parse(text) as number | undefined;
      return value !== undefined && allowed(value) ? value : undefined;
    },
    explain: (text) => type.parse(text) === undefined ? type.explain(text) : rule,
  };
}

/** The driver's heap goes to the JVM's -Xmx as it is written. */
export const jvmSize: ValueType = {
  parse: (text) => /^\d+[kmgt]$/i.test(text) ? parseSize(text, 1) : undefined,
  explain: (text) =>
    /^\d{1,9}$/.test(text) ? `needs a unit; write ${text}m for MiB` : explainSize(text),
};

export function integer(min: number): ValueType {
  return {
    parse(text): number | undefined {
      const value = /^[-+]?\d+$/.test(text.trim()) ? Number(text) : NaN;
      return value >= min && value < 2 ** 31 ? value : undefined;
    },
    explain: () => `must be a whole number${min > -Infinity ? `, ${min} or more` : ""}`,
  };
}

export function decimal(range: string, inRange: (value: number) => boolean): ValueType {
  return {
    parse(text): number | undefined {
      const match = /^([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)[df]?$/i.exec(text.trim());
      const value = Number(match?.[1]);
      return Number.isFinite(value) && inRange(value) ? value : undefined;
    },
    explain: () => `must be a number ${range}`,
  };
}

export const boolean: ValueType = {
  parse: (text) => /^\s*true\s*$/i.test(text) || (/^\s*false\s*$/i.test(text) ? false : undefined),
  explain: () => "must be true or false; Spark reads no other word",
};

const MILLISECONDS: Record<string, number> = {
  us: 0.001,
  ms: 1,
  s: 1000,
  m: 60_000,
  min: 60_000,
  h: 3_600_000,
  d: 86_400_000,
};

/** A time in milliseconds, where a bare number counts in `unit`. */
export function time(unit: "s" | "ms"): ValueType {
  return {
    parse(text): number | undefined {
      const match = /^(-?\d+)(us|ms|s|m|min|h|d)?$/.exec(text.trim().toLowerCase());
      return match ? Number(match[1]) * MILLISECONDS[match[2] ?? unit] : undefined;
    },
    explain: () => "must be a whole number with the unit ms, s, min, h or d, such as 30s",
  };
}

export function oneOf(...choices: string[]): ValueType {
  return {
    parse: (text) => choices.includes(text) ? text : undefined,
    explain: () => `must be one of: ${choices.join(", ")}`,
  };
}

export function named({ pattern, message }: NameRule): ValueType {
  return { parse: (text) => pattern.test(text) ? text : undefined, explain: () => message };
}

export const cpuQuantity: ValueType = {
  parse: (text) => parseQuantity(text, "cpu"),
  explain: () => NOT_A_QUANTITY,
};
