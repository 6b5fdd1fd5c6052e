import {
  AliasNotFoundError,
  type Application,
  type ApplicationText,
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
import { mapValues } from "../../support/data.ts";
import { closest } from "../../support/suggest.ts";
import { UsageError } from "../output/failures.ts";
import {
  type Arguments,
  type Command,
  commandsIn,
  flagDefinitions,
  type Group,
} from "./command.ts";
import { flagKey } from "./flags.ts";
import project from "../../../deno.json" with { type: "json" };

// The one module that knows which library parses the command line.

const PROGRAM_NAME = "spark-on-k8s";
export const SHORT_FLAGS = {
  n: "namespace",
  o: "output",
  A: "all-namespaces",
  l: "selector",
  f: "force",
};

interface Invocation extends Arguments {
  command: Command;
  flags: Record<string, unknown>;
}

interface Context extends CommandContext {
  accept(invocation: Invocation): void;
}

/** A command line's flags and arguments, or the help or version that it asks for. */
export async function parseCommandLine(
  program: Group,
  command: Command | undefined,
  words: readonly string[],
): Promise<Invocation | { help: string }> {
  const dashes = words.includes("--") ? words.indexOf("--") : words.length;
  const rest = command?.takesRest && dashes < words.length ? words.slice(dashes + 1) : undefined;
  const inputs = [
    ...words.slice(0, dashes).flatMap(splitUnusualValue),
    ...rest ? [] : words.slice(dashes),
  ];
  let [invocation, help, complaint]: [Invocation | undefined, string, string] = [undefined, "", ""];
  const text: ApplicationText = {
    ...text_en,
    exceptionWhileParsingArguments: (error) =>
      command ? explain(error, command) : (error as Error).message,
    noCommandRegisteredForInput: ({ input }) => unknownCommand(program, words, input),
  };
  await run(applicationOf(program, text, command), inputs, {
    process: {
      stdout: { write: (part) => void (help += part) },
      stderr: { write: (part) => void (complaint ||= part.trim()) },
    },
    accept: (parsed) => void (invocation = { ...parsed, rest }),
  });
  if (complaint) throw new UsageError(complaint);
  return invocation ?? { help: help.trimEnd() };
}

/** The commands, flags and choices that could stand in place of the last word. */
export async function completionsFor(program: Group, words: readonly string[]): Promise<string[]> {
  const silent = { write: (): void => {} };
  const context = { process: { stdout: silent, stderr: silent }, accept: (): void => {} };
  return (await proposeCompletions(applicationOf(program, text_en), words, context)).map((
    { completion },
  ) => completion);
}

/** The library would take `--flag=` with an empty or a many-line value for an argument. */
function splitUnusualValue(word: string): string[] {
  return /^(--[a-z][\w-]+)=(|.*[\r\n\u2028\u2029].*)$/s.exec(word)?.slice(1) ?? [word];
}

function applicationOf(
  program: Group,
  text: ApplicationText,
  only?: Command,
): Application<Context> {
  return buildApplication(routesOf(program, only), {
    name: PROGRAM_NAME,
    versionInfo: { currentVersion: `${PROGRAM_NAME} ${project.version}` },
    scanner: { allowArgumentEscapeSequence: true },
    documentation: { onlyRequiredInUsageLine: true },
    localization: { text },
  });
}

/** With `only`, the other commands are not built. */
function routesOf({ brief, commands }: Group, only?: Command): RouteMap<Context> {
  const leadsTo = (entry: Command | Group): boolean =>
    "commands" in entry ? Object.values(entry.commands).some(leadsTo) : entry === only;
  const routes = Object.entries(commands).filter(([, entry]) => !only || leadsTo(entry))
    .map(([word, entry]) => [word, "commands" in entry ? routesOf(entry, only) : commandOf(entry)]);
  return buildRouteMap({ routes: Object.fromEntries(routes), docs: { brief } });
}

function commandOf(command: Command): ReturnType<typeof buildCommand<never, never, Context>> {
  const { brief, description = `${brief}.`, examples, positional } = command;
  const parameter = { ...positional, parse: String };
  // The library's help leaves out what each flag takes.
  const flags = mapValues(
    flagDefinitions(command),
    (flag) => ({ ...flag, brief: [flag.placeholder, flag.brief].filter(Boolean).join(": ") }),
  );
  return buildCommand<never, never, Context>({
    docs: {
      brief,
      customUsage: [usageOf(command)],
      fullDescription: [`${description}\n\nEXAMPLES`, ...examples].join("\n  "),
    },
    parameters: {
      flags,
      aliases: Object.fromEntries(Object.entries(SHORT_FLAGS).filter(([, name]) => name in flags)),
      positional: positional &&
        (positional.maximum === 1
          ? { kind: "tuple", parameters: [{ ...parameter, optional: !positional.minimum }] }
          : { kind: "array", ...positional, parameter }),
    } as never,
    func(this: Context, given: Record<string, unknown>, ...args: string[]): void {
      const values = Object.entries(given).map(([name, value]) => [flagKey(name), value]);
      this.accept({ command, flags: Object.fromEntries(values), args });
    },
  });
}

function usageOf({ positional }: Command): string {
  if (!positional) return "[FLAGS]";
  const words = positional.placeholder + (positional.maximum === 1 ? "" : "...");
  return `[FLAGS] ${positional.minimum ? words : `[${words}]`}`;
}

function unknownCommand(program: Group, words: readonly string[], word: string): string {
  if (word.startsWith("-")) return `flags follow the command; see \`${PROGRAM_NAME} --help\``;
  // The Python project of the same name has this command.
  if (word === "api") return `there is no REST API; for a web UI, run \`${PROGRAM_NAME} console\``;
  const names = commandsIn(program).map(([name]) => name);
  // A command's last word may have been given alone, or under the wrong group.
  const meant = word.replace(/^(?:run|apply|start)$/, "submit");
  const [typed, sameWord] = [
    words.slice(0, 2).join(" "),
    names.filter((name) => name.endsWith(` ${meant}`)),
  ];
  const likely = sameWord.find((name) => name.startsWith(words[0])) ?? sameWord[0] ??
    closest(typed, names);
  const hint = likely
    ? `did you mean \`${PROGRAM_NAME} ${likely}\`?`
    : `see \`${PROGRAM_NAME} --help\``;
  return `unknown command ${JSON.stringify(word)}; ${hint}`;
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
    const { absentFlags = {} } = command;
    const likely = closest(
      error.input,
      Object.keys({ ...flagDefinitions(command), ...absentFlags }),
    );
    const hint = likely ? absentFlags[likely] ?? `did you mean --${likely}?` : "see --help";
    return `unknown flag --${error.input}; ${hint}`;
  }
  return (error as Error).message;
}
