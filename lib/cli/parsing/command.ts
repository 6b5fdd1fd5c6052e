import type { NameKind } from "../../api/mod.ts";
import { UsageError } from "../output/failures.ts";
import type { Format, Result, Terminal } from "../output/terminal.ts";
import { choice, type Flag, flagName, type FlagValues } from "./flags.ts";

export interface Positional {
  placeholder: string;
  brief: string;
  /** 0 unless given. */
  minimum?: number;
  /** No limit unless given. */
  maximum?: number;
  /** The names from the cluster that a shell offers for the first one. */
  offers?: NameKind;
}

/** What a command line gives a command besides its flags. */
export interface Arguments {
  args: string[];
  /** What followed `--`, for a command that takes it; undefined if there was none. */
  rest?: readonly string[];
}

export interface CommandSpec<Flags> {
  brief: string;
  description?: string;
  /** Whole command lines, for the help. */
  examples: readonly string[];
  /** The JSON document's `operation`. With one, the command takes `--output`. */
  operation?: string;
  /** The fields that its document has even after an early failure. */
  emptyFields?: object;
  /** What `--output` offers; text and JSON unless given. The first is the default. */
  formats?: readonly Format[];
  /** Each key is a flag's name, with underscores for its dashes. */
  flags: Flags;
  /** What to say of a flag that people expect, and that the command lacks. */
  absentFlags?: Readonly<Record<string, string>>;
  positional?: Positional;
  /** Whether what follows `--` goes to `rest`. Otherwise it is more positional arguments. */
  takesRest?: boolean;
  run(
    terminal: Terminal,
    flags: FlagValues<Flags>,
    given: Arguments,
  ): Result | void | Promise<Result | void>;
}

export type Command = CommandSpec<Record<string, Flag>>;

export interface Group {
  brief: string;
  commands: Record<string, Command | Group>;
}

export function defineCommand<Flags extends Record<string, Flag>>(
  spec: CommandSpec<Flags>,
): Command {
  return spec as unknown as Command;
}

export function commandsIn({ commands }: Group): [words: string, command: Command][] {
  return Object.entries(commands).flatMap(([word, entry]): [string, Command][] =>
    "commands" in entry
      ? commandsIn(entry).map(([words, command]) => [`${word} ${words}`, command])
      : [[word, entry]]
  );
}

/** A command's flags by their names on the command line. */
export function flagDefinitions(
  { flags, operation, formats = ["text", "json"] }: Command,
): Record<string, Flag> {
  const output = choice(formats, `How to write the result; ${formats[0]} by default`);
  const all = Object.entries(operation ? { ...flags, output } : flags);
  return Object.fromEntries(all.map(([key, flag]) => [flagName(key), flag]));
}

/** Refuses a command line that has more than one of these flags. */
export function refuseTogether<Flags>(flags: Flags, ...names: (keyof Flags & string)[]): void {
  const given = names.filter((name) => flags[name] !== undefined).map((name) =>
    `--${flagName(name)}`
  );
  if (given.length > 1) throw new UsageError(`${given.join(" and ")} cannot be used together`);
}
