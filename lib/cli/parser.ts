import {
  type Application,
  ArgumentScannerError,
  buildApplication,
  buildCommand,
  buildRouteMap,
  type CommandContext,
  formatMessageForArgumentScannerError,
  proposeCompletions,
  type RouteMap,
  run,
  text_en,
} from "@stricli/core";
import { mapValues } from "../support/data.ts";
import { type Command, flagDefinitions } from "./command.ts";
import { UsageError } from "./failures.ts";
import { type Io, writeText } from "./io.ts";
import { hasColor } from "./style.ts";

// The one module that knows which library parses the command line.

export interface Group {
  brief: string;
  description?: string;
  commands: Record<string, Command | Group>;
}

export interface Program extends Group {
  name: string;
  version: string;
}

export interface Invocation {
  command: Command;
  flags: Record<string, unknown>;
  args: string[];
}

interface Context extends CommandContext {
  accept(invocation: Invocation): void;
}

/** Undefined if the line asked for help or the version, which is then printed. */
export async function parseCommandLine(
  program: Program,
  words: readonly string[],
  io: Io,
): Promise<Invocation | undefined> {
  let invocation: Invocation | undefined;
  let complaint = "";
  const getColorDepth = (): number => hasColor(io, io.stdout) ? 4 : 1;
  await run(application(program), words.flatMap(splitUnusualValue), {
    process: {
      stdout: { write: (text: string) => writeText(io.stdout, text), getColorDepth },
      stderr: { write: (text: string) => void (complaint ||= text.trim()) },
    },
    accept: (parsed) => void (invocation = parsed),
  });
  if (complaint) throw new UsageError(complaint);
  return invocation;
}

/** The commands, flags and choices that could stand in place of the last word. */
export async function completionsFor(
  program: Program,
  words: readonly string[],
): Promise<string[]> {
  const silent = { write: (): void => {} };
  const context = { process: { stdout: silent, stderr: silent }, accept: (): void => {} };
  const proposals = await proposeCompletions(application(program), words, context);
  return proposals.map(({ completion }) => completion);
}

/** The library would take `--flag=` with an empty or a many-line value for an argument. */
function splitUnusualValue(word: string, index: number, words: readonly string[]): string[] {
  const match = /^(--[a-z][\w-]+)=(|.*[\r\n\u2028\u2029].*)$/s.exec(word);
  return match && !words.slice(0, index).includes("--") ? [match[1], match[2]] : [word];
}

function application(program: Program): Application<Context> {
  return buildApplication(routesOf(program), {
    name: program.name,
    versionInfo: { currentVersion: program.version },
    scanner: { allowArgumentEscapeSequence: true },
    documentation: { onlyRequiredInUsageLine: true },
    localization: { text: { ...text_en, exceptionWhileParsingArguments: explain } },
  });
}

function routesOf({ brief, description, commands }: Group): RouteMap<Context> {
  return buildRouteMap({
    routes: mapValues(
      commands,
      (entry) => "commands" in entry ? routesOf(entry) : commandOf(entry),
    ),
    docs: { brief, fullDescription: description },
  });
}

function commandOf(command: Command): ReturnType<typeof buildCommand<never, never, Context>> {
  const { brief, description = brief, examples, flags, positional } = command;
  const parameter = { ...positional, parse: String };
  return buildCommand<never, never, Context>({
    docs: {
      brief,
      fullDescription: [description, "", "EXAMPLES", ...examples.map((line) => `  ${line}`)].join(
        "\n",
      ),
    },
    parameters: {
      flags: flagDefinitions(command),
      aliases: "namespace" in flags ? { n: "namespace" } : {},
      positional: positional && { kind: "array", ...positional, parameter },
    } as never,
    func(this: Context, given: Record<string, unknown>, ...args: string[]): void {
      this.accept({ command, flags: given, args });
    },
  });
}

/** The library's own messages repeat the value, which may be a secret. */
function explain(error: unknown): string {
  if (!(error instanceof ArgumentScannerError)) return String(error);
  return formatMessageForArgumentScannerError(error, {
    ArgumentParseError: ({ externalFlagNameOrPlaceholder: flag, exception }) =>
      `--${flag}: ${(exception as Error).message}`,
    UnexpectedFlagError: ({ externalFlagName }) => `--${externalFlagName} may be given only once`,
    UnexpectedPositionalError: ({ expectedCount }) =>
      `too many arguments; expected ${expectedCount}`,
    UnsatisfiedPositionalError: ({ placeholder }) => `missing ${placeholder}`,
    UnsatisfiedFlagError: ({ externalFlagName }) => `--${externalFlagName} needs a value`,
  });
}
