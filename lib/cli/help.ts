import { type Command, flagDefinitions, type Group, SHORT_FLAGS } from "./command.ts";
import { type Style, table } from "./style.ts";

// The parser's own help leaves out what each flag takes, such as SECONDS.

/** `name` is the words that lead to the entry, from the program's own name on. */
export function helpFor(name: string, entry: Command | Group, { bold }: Style): string[] {
  const section = (title: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? ["", bold(title), ...lines.map((line) => `  ${line}`)] : [];
  if ("commands" in entry) {
    const version = name.includes(" ") ? [] : [`${name} --version`];
    return [
      `${entry.brief}.`,
      ...section("USAGE", [`${name} COMMAND [FLAGS]`, `${name} COMMAND --help`, ...version]),
      ...section("COMMANDS", table(commandsIn(entry).map(([words, { brief }]) => [words, brief]))),
    ];
  }
  const { brief, description = `${brief}.`, examples, positional } = entry;
  return [
    description,
    ...section("USAGE", [`${name} ${usageOf(entry)}`]),
    ...section("EXAMPLES", examples),
    ...section("ARGUMENTS", table(positional ? [[positional.placeholder, positional.brief]] : [])),
    ...section("FLAGS", table(flagRows(entry))),
  ];
}

export function commandsIn({ commands }: Group): [words: string, command: Command][] {
  return Object.entries(commands).flatMap(([word, entry]): [string, Command][] =>
    "commands" in entry
      ? commandsIn(entry).map(([words, command]) => [`${word} ${words}`, command])
      : [[word, entry]]
  );
}

function usageOf({ positional }: Command): string {
  if (!positional) return "[FLAGS]";
  const { placeholder, minimum = 0, maximum } = positional;
  const words = maximum === 1 ? placeholder : `${placeholder}...`;
  return `[FLAGS] ${minimum > 0 ? words : `[${words}]`}`;
}

function flagRows(command: Command): string[][] {
  return Object.entries(flagDefinitions(command)).map(([flag, definition]) => {
    const { placeholder, values, variadic, brief } = definition;
    const short = Object.keys(SHORT_FLAGS).find((letter) => SHORT_FLAGS[letter] === flag);
    const takes = placeholder ?? values?.join("|") ?? "";
    return [`${short ? `-${short}, ` : ""}--${flag} ${takes}${variadic ? "..." : ""}`, brief];
  });
}
