import { mapValues } from "../support/data.ts";
import { UsageError } from "./failures.ts";
import { choice, type Flag, type FlagDefinition, type FlagValues } from "./flags.ts";
import type { Format, Session } from "./session.ts";

export interface Positional {
  placeholder: string;
  brief: string;
  /** 0 unless given. */
  minimum?: number;
  /** No limit unless given. */
  maximum?: number;
}

export interface CommandSpec<Flags> {
  brief: string;
  description?: string;
  /** Whole command lines, for the help. */
  examples: readonly string[];
  /** The JSON document's `operation`. With one, the command takes `--output`. */
  operation?: string;
  /** What `--output` offers besides text and JSON. */
  formats?: readonly Format[];
  /** By their names on the command line. */
  flags: Flags;
  positional?: Positional;
  /** Whether what follows `--` goes to `session.rest`. Otherwise it is more positional arguments. */
  takesRest?: boolean;
  run(session: Session, flags: FlagValues<Flags>, args: string[]): void | Promise<void>;
}

export type Command = CommandSpec<Record<string, Flag<unknown>>>;

export interface Group {
  brief: string;
  commands: Record<string, Command | Group>;
}

export const SHORT_FLAGS: Record<string, string> = { n: "namespace", o: "output" };

export function defineCommand<Flags extends Record<string, Flag<unknown>>>(
  spec: CommandSpec<Flags>,
): Command {
  return spec as unknown as Command;
}

export function flagDefinitions(
  { flags, operation, formats = [] }: Command,
): Record<string, FlagDefinition> {
  const output = choice(["text", "json", ...formats], "How to write the result; text by default");
  return mapValues(operation ? { ...flags, output } : flags, ({ definition }) => definition);
}

/** Refuses a command line that has more than one of these flags. */
export function refuseTogether<Flags>(flags: Flags, ...names: (keyof Flags & string)[]): void {
  const given = names.filter((name) => flags[name] !== undefined).map((name) => `--${name}`);
  if (given.length > 1) throw new UsageError(`${given.join(" and ")} cannot be used together`);
}
