import project from "../../deno.json" with { type: "json" };
import { getOwn } from "../support/data.ts";
import { closest } from "../support/suggest.ts";
import type { Command, Group } from "./command.ts";
import { asFailure, UsageError } from "./failures.ts";
import { commandsIn, helpFor } from "./help.ts";
import type { Io } from "./io.ts";
import { jobPlan } from "./job/plan.ts";
import { jobValidate } from "./job/validate.ts";
import { parseArguments } from "./parser.ts";
import { type Format, Session } from "./session.ts";

const NAME = "spark-on-k8s";

/** The commands that CI runs most start without loading the others. */
async function commandsFor([group, command]: readonly string[]): Promise<Group> {
  const job = { brief: "", commands: { validate: jobValidate, plan: jobPlan } };
  const isLoaded = group === "job" && Object.hasOwn(job.commands, command);
  return isLoaded ? { brief: "", commands: { job } } : (await import("./app.ts")).PROGRAM;
}

/** Runs one command line, and resolves to its exit code. It never rejects. */
export async function runCli(words: readonly string[], io: Io): Promise<number> {
  const program = await commandsFor(words);
  const { entry, depth } = entryNamedBy(program, words);
  const dashes = words.includes("--") ? words.indexOf("--") : undefined;
  const restAt = "takesRest" in entry ? dashes : undefined;
  const session = new Session(io, restAt === undefined ? undefined : words.slice(restAt + 1));
  const name = [NAME, ...words.slice(0, depth)].join(" ");
  const options = words.slice(depth, dashes);
  try {
    const isGroup = "commands" in entry;
    if (options.includes("--help") || options.includes("-h") || (isGroup && options.length === 0)) {
      session.print(helpFor(name, entry, session.style));
    } else if (!isGroup) {
      session.operation = entry.operation;
      // Known before parsing, so that a usage error gets its document too.
      if (entry.operation && asksForJson(options)) session.format = "json";
      const { flags, args } = await parseArguments(entry, words.slice(depth, restAt));
      session.format = flags.output as Format ?? "text";
      await entry.run(session, flags, args);
    } else if (/^(?:--version|-v)$/.test(options[0])) session.print(`${NAME} ${project.version}`);
    else throw unknownCommand(program, name, entry, options[0]);
    return session.finish();
  } catch (error) {
    return session.finish(asFailure(error));
  }
}

/** `depth` is the number of words that name it. */
function entryNamedBy(
  program: Group,
  words: readonly string[],
): { entry: Command | Group; depth: number } {
  let entry: Command | Group = program;
  for (let depth = 0;; depth++) {
    const next: unknown = "commands" in entry && getOwn(entry.commands, words[depth]);
    if (!next) return { entry, depth };
    entry = next as Command | Group;
  }
}

function unknownCommand(program: Group, name: string, group: Group, word: string): UsageError {
  if (word.startsWith("-")) {
    return new UsageError(`flags follow the command; see \`${name} --help\``);
  }
  // A command's last word may have been given alone, or under the wrong group.
  const meant = /^(?:run|apply|start)$/.test(word) ? "submit" : word;
  const elsewhere = commandsIn(program).find(([words]) => words.endsWith(` ${meant}`));
  const near = closest(word, Object.keys(group.commands));
  const likely = elsewhere ? `${NAME} ${elsewhere[0]}` : near && `${name} ${near}`;
  const hint = likely ? `did you mean \`${likely}\`?` : `see \`${name} --help\``;
  return new UsageError(`unknown command ${JSON.stringify(word)}; ${hint}`);
}

function asksForJson(words: readonly string[]): boolean {
  return /(?:^|\0)(?:--output|-o)[=\0]json(?:\0|$)/.test(words.join("\0"));
}
