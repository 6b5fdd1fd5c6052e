import { bash, fish, zsh } from "../completions/embedded.ts";
import { type Command, defineCommand, type Group } from "../parsing/command.ts";
import { UsageError } from "../output/failures.ts";
import { completionsFor } from "../parsing/parser.ts";

// Each script asks the executable for the words, and offers files if there are none. It gives the
// executable no input, so that a credential plugin cannot prompt.
const SCRIPTS = new Map(Object.entries({ bash, zsh, fish }));

export function completions(program: () => Group): Command {
  return defineCommand({
    brief: "Print the completion script for bash, zsh or fish",
    description:
      "Prints a script that completes commands and flags. It also asks the cluster for\n" +
      "deployed jobs, runs and namespaces, and offers none if that takes over 2 seconds.",
    examples: [
      "source <(spark-on-k8s completions bash)",
      "source <(spark-on-k8s completions zsh)",
      "spark-on-k8s completions fish | source",
    ],
    flags: {},
    positional: { placeholder: "SHELL", brief: "bash, zsh or fish", minimum: 1, maximum: 1 },
    takesRest: true,
    async run(terminal, _, { args: [shell], rest }): Promise<void> {
      const script = SCRIPTS.get(shell);
      if (!script) throw new UsageError(`SHELL must be one of: ${[...SCRIPTS.keys()].join(", ")}`);
      if (!rest) return terminal.print(script);
      // Flags are offered once a dash is typed, so that they do not hide file names.
      const wantsFlags = rest.at(-1)?.startsWith("-") ?? false;
      const { namesFor } = await import("../completions/names.ts");
      const words = (await completionsFor(program(), rest))
        .filter((word) => word.startsWith("-") === wantsFlags && word !== "--")
        .concat(await namesFor(terminal, program(), rest, shell));
      if (words.length > 0) terminal.print(words);
    },
  });
}
