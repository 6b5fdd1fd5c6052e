import type { GivenFlags } from "./output/advice.ts";
import { asFailure } from "./output/failures.ts";
import type { Io } from "./output/io.ts";
import { type Format, type Result, Terminal } from "./output/terminal.ts";
import { commandsIn } from "./parsing/command.ts";
import { parseCommandLine } from "./parsing/parser.ts";
import { PROGRAM } from "./program.ts";

/** Runs one command line, and resolves to its exit code. It never rejects. */
export async function runCli(words: readonly string[], io: Io): Promise<number> {
  const command = commandsIn(PROGRAM).find(([name]) =>
    name.split(" ").every((word, index) => word === words[index])
  )?.[1];
  // Known before parsing, so that a usage error gets its document too.
  const asksForJson = /(?:^|\0)(?:--output|-o)[=\0]json(?:\0|$)/.test(
    words.join("\0").split("\0--\0")[0],
  );
  let terminal = new Terminal(io, command?.operation && asksForJson ? "json" : "text");
  let result: Result | void;
  try {
    const invocation = await parseCommandLine(PROGRAM, command, words);
    if ("help" in invocation) {
      terminal = new Terminal(io, "text");
      terminal.print(invocation.help);
      return terminal.finish(undefined, {});
    }
    const { command: { run, formats = ["text"] }, flags } = invocation;
    terminal = new Terminal(io, flags.output as Format ?? formats[0], flags as GivenFlags);
    result = await run(terminal, flags, invocation);
  } catch (error) {
    result = { error: asFailure(error) };
  }
  return terminal.finish(command?.operation, {
    ...result,
    fields: { ...command?.emptyFields, ...result?.fields },
  });
}
