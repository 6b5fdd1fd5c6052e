// Completes the words that only the cluster knows.
import { type NameKind, SparkOnK8S } from "../../api/mod.ts";
import { within } from "../../support/abort.ts";
import { getOwn } from "../../support/data.ts";
import type { Terminal } from "../output/terminal.ts";
import { commandsIn, flagDefinitions, type Group } from "../parsing/command.ts";
import { SHORT_FLAGS } from "../parsing/parser.ts";

/** Leaves a cloud's credential plugin time to answer, and is all that a shell can be held up for. */
const LIMIT_MS = 2000;

const KIND_OF_FLAG: Record<string, NameKind> = { namespace: "namespaces", "app-id": "runs" };

interface Question {
  kind: NameKind;
  /** The values of the flags that were typed so far. */
  flags: Map<string, string>;
  /** The start of the name. */
  typed: string;
}

/** The names that could stand in place of the last word. Any failure gives none. */
export async function namesFor(
  terminal: Terminal,
  program: Group,
  words: readonly string[],
  shell: string,
): Promise<string[]> {
  // Bash makes a word of each = and :, as in a context named by an ARN, and replaces what follows it.
  const isBash = shell === "bash";
  const whole = isBash ? words.join("\0").replace(/\0([=:]+)(?:\0|$)/g, "$1").split("\0") : words;
  const question = readQuestion(program, whole);
  if (!question) return [];
  const { env } = terminal.io;
  const { kind, flags, typed } = question;
  const start = typed.slice(0, typed.indexOf("=") + 1);
  try {
    using client = new SparkOnK8S({
      namespace: flags.get("namespace"),
      config_file: flags.get("kubeconfig")?.replace(/^~(?=\/)/, () => env("HOME") ?? "~"),
      context: flags.get("context"),
      env,
    });
    const names = await client.listNames(kind, { signal: within(LIMIT_MS, terminal.signal) });
    // Bash inserts a word as it is, so one from a kubeconfig must have nothing to expand.
    return names.filter((name) => /^[\w.-]+$/.test(name) && (start + name).startsWith(typed))
      .map((name) => isBash ? name : start + name);
  } catch {
    return [];
  }
}

function readQuestion(program: Group, words: readonly string[]): Question | undefined {
  const [name, command] =
    commandsIn(program).find(([name]) =>
      name.split(" ").every((word, index) => word === words[index] && index < words.length - 1)
    ) ?? [];
  if (!name || !command) return undefined;
  const definitions = new Map(Object.entries(flagDefinitions(command)));
  const flags = new Map<string, string>();
  const rest = words.slice(name.split(" ").length);
  let [kind, given]: [NameKind | undefined, number] = [undefined, 0];
  for (let word; (word = rest.shift()) !== undefined;) {
    if (word === "--") return undefined;
    const [, typed, attached] = /^--?([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
    if (typed === undefined) {
      kind = given++ === 0 ? command.positional?.offers : undefined;
      continue;
    }
    const flag = String(getOwn(SHORT_FLAGS, typed) ?? typed);
    const takesValue = (definitions.get(flag)?.kind ?? "boolean") !== "boolean";
    const value = takesValue ? attached ?? rest.shift() : undefined;
    kind = value !== undefined && Object.hasOwn(KIND_OF_FLAG, flag)
      ? KIND_OF_FLAG[flag]
      : undefined;
    // A shell passes the words with their quotes.
    if (value !== undefined) flags.set(flag, value.replace(/^(["'])(.*)\1$/s, "$2"));
  }
  return kind && { kind, flags, typed: words.at(-1) ?? "" };
}
