import { getOwn } from "../support/data.ts";
import { PROGRAM } from "./app.ts";
import type { Command } from "./command.ts";
import { asFailure } from "./failures.ts";
import type { Io } from "./io.ts";
import { type Group, parseCommandLine } from "./parser.ts";
import { type Format, Session } from "./session.ts";

/** Runs one command line, and resolves to its exit code. It never rejects. */
export async function runCli(words: readonly string[], io: Io): Promise<number> {
  const command = commandNamedBy(words);
  const dashes = command?.takesRest ? words.indexOf("--") : -1;
  const own = dashes < 0 ? words : words.slice(0, dashes);
  const session = new Session(io, dashes < 0 ? undefined : words.slice(dashes + 1));
  session.operation = command?.operation;
  try {
    // Known before parsing, so that a usage error gets its document too.
    if (session.operation && asksForJson(own)) session.format = "json";
    const invocation = await parseCommandLine(PROGRAM, own, io);
    session.format = invocation?.flags.output as Format ?? "text";
    await invocation?.command.run(session, invocation.flags, invocation.args);
    return session.finish();
  } catch (error) {
    return session.finish(asFailure(error));
  }
}

function commandNamedBy(words: readonly string[]): Command | undefined {
  let entry: Command | Group | undefined = PROGRAM;
  for (let depth = 0; entry && "commands" in entry; depth++) {
    entry = getOwn(entry.commands, words[depth]) as Command | Group | undefined;
  }
  return entry;
}

function asksForJson(words: readonly string[]): boolean {
  return words.some((word, index) =>
    word === "--output=json" || (word === "--output" && words[index + 1] === "json")
  );
}
