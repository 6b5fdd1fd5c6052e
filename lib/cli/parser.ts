import {
  AliasNotFoundError,
  ArgumentParseError,
  buildApplication,
  buildCommand,
  buildRouteMap,
  type CommandContext,
  FlagNotFoundError,
  proposeCompletions,
  type RouteMap,
  run,
  text_en,
  UnexpectedFlagError,
  UnexpectedPositionalError,
  UnsatisfiedFlagError,
  UnsatisfiedPositionalError,
} from "@stricli/core";
import { mapValues } from "../support/data.ts";
import { closest } from "../support/suggest.ts";
import { type Command, flagDefinitions, type Group, SHORT_FLAGS } from "./command.ts";
import { UsageError } from "./failures.ts";

// The one module that knows which library parses the command line.

export interface Invocation {
  flags: Record<string, unknown>;
  args: string[];
}

interface Context extends CommandContext {
  accept(invocation: Invocation): void;
}

const CONFIGURATION = {
  name: "",
  scanner: { allowArgumentEscapeSequence: true },
};

/** Parses the words that follow a command's name. */
export async function parseArguments(
  command: Command,
  words: readonly string[],
): Promise<Invocation> {
  let invocation: Invocation | undefined;
  let complaint = "";
  const output = { write: (text: string): void => void (complaint ||= text.trim()) };
  const text = { ...text_en, exceptionWhileParsingArguments: (e: unknown) => explain(e, command) };
  await run(
    buildApplication(commandOf(command), { ...CONFIGURATION, localization: { text } }, {}),
    words.flatMap(splitUnusualValue),
    {
      process: { stdout: output, stderr: output },
      accept: (parsed) => void (invocation = parsed),
    },
  );
  if (!invocation) throw new UsageError(complaint);
  return invocation;
}

/** The commands, flags and choices that could stand in place of the last word. */
export async function completionsFor(
  program: Group,
  words: readonly string[],
): Promise<string[]> {
  const silent = { write: (): void => {} };
  const context = { process: { stdout: silent, stderr: silent }, accept: (): void => {} };
  const proposals = await proposeCompletions(
    buildApplication(routesOf(program), CONFIGURATION),
    words,
    context,
  );
  return proposals.map(({ completion }) => completion);
}

/** The library would take `--flag=` with an empty or a many-line value for an argument. */
function splitUnusualValue(word: string, index: number, words: readonly string[]): string[] {
  const match = /^(--[a-z][\w-]+)=(|.*[\r\n\u2028\u2029].*)$/s.exec(word);
  return match && !words.slice(0, index).includes("--") ? [match[1], match[2]] : [word];
}

function routesOf({ brief, commands }: Group): RouteMap<Context> {
  return buildRouteMap({
    routes: mapValues(
      commands,
      (entry) => "commands" in entry ? routesOf(entry) : commandOf(entry),
    ),
    docs: { brief },
  });
}

function commandOf(command: Command): ReturnType<typeof buildCommand<never, never, Context>> {
  const { brief, positional } = command;
  const parameter = { ...positional, parse: String };
  const flags = flagDefinitions(command);
  return buildCommand<never, never, Context>({
    docs: { brief },
    parameters: {
      flags,
      aliases: Object.fromEntries(Object.entries(SHORT_FLAGS).filter(([, name]) => name in flags)),
      positional: positional && { kind: "array", ...positional, parameter },
    } as never,
    func(this: Context, given: Record<string, unknown>, ...args: string[]): void {
      this.accept({ flags: given, args });
    },
  });
}

/**
 * The library's own messages repeat the value, which may be a secret. Its formatter goes by the
 * names of classes, which the bundle does not keep.
 */
function explain(error: unknown, command: Command): string {
  if (error instanceof ArgumentParseError) {
    return `--${error.externalFlagNameOrPlaceholder}: ${(error.exception as Error).message}`;
  }
  if (error instanceof UnexpectedFlagError) {
    return `--${error.externalFlagName} may be given only once`;
  }
  if (error instanceof UnsatisfiedFlagError) {
    const { placeholder, values } = flagDefinitions(command)[error.externalFlagName];
    return `--${error.externalFlagName} needs a value: ${placeholder ?? values?.join(" or ")}`;
  }
  if (error instanceof UnsatisfiedPositionalError) return `missing ${error.placeholder}`;
  if (error instanceof UnexpectedPositionalError) {
    return `too many arguments${command.takesRest ? "; put -- before the application's own" : ""}`;
  }
  if (error instanceof AliasNotFoundError) return `unknown flag -${error.input}; see --help`;
  if (error instanceof FlagNotFoundError) {
    const likely = closest(error.input, Object.keys(flagDefinitions(command)));
    return `unknown flag --${error.input}; ${likely ? `did you mean --${likely}?` : "see --help"}`;
  }
  return (error as Error).message;
}
