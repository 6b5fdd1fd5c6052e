// Writes the manual's pages of settings and commands from their declarations.
import { type Command, commandsIn, flagDefinitions } from "../lib/cli/parsing/command.ts";
import type { Flag } from "../lib/cli/parsing/flags.ts";
import { SHORT_FLAGS } from "../lib/cli/parsing/parser.ts";
import { PROGRAM } from "../lib/cli/program.ts";
import { describeSettings, explainSetting, type SettingInfo } from "../lib/job/schema.ts";
import { CLUSTER_SETTINGS } from "../lib/job/settings.ts";

const HEAD = `<!-- deno-fmt-ignore-file -->
<!-- Written by \`deno task generate\`. Edit the declarations, or scripts/reference.ts. -->`;

const code = (text: string): string => `\`${text}\``;
const page = (...blocks: string[]): string => `${[HEAD, ...blocks].join("\n\n")}\n`;

function settingEntry(setting: SettingInfo): string {
  const { name, type, choices, flag, variable, conf } = setting;
  const otherNames = [
    flag && `flag ${code(`--${flag.name}`)}`,
    variable && `variable ${code(variable)}${setting.commas ? ", with commas" : ""}`,
    conf && `conf ${code(conf.replace(/\.$/, ".*"))}`,
  ].filter(Boolean);
  const kind = choices?.map(code).join(", ") ?? type;
  const entry = `- **${code(name)}** (${kind}): ${explainSetting(setting)}`;
  return otherNames.length > 0 ? `${entry}\n  - ${otherNames.join("; ")}` : entry;
}

function settingsPage(): string {
  const list = (settings: SettingInfo[]): string => settings.map(settingEntry).join("\n");
  const settings = describeSettings();
  return page(
    "# Settings",
    `This page lists every setting of a [job file](job-file.md). A setting can have other names:

- Its flag works with \`app submit\` and \`sql submit\`. With a job file, use
  [\`--set\`](../guides/configure.md#change-a-setting-for-one-run) instead.
- Its environment variable is a default for those two commands and for the library's
  \`SparkOnK8S\`. Job files never read it. Write a map or a list as JSON, unless it takes commas.
- Its conf key has the same effect in [\`spark_conf\`](job-file.md#spark-conf).`,
    "## Under `spec`",
    list(settings.filter(({ inJobFiles }) => inJobFiles)),
    "## Under `kubernetes`",
    "These [choose a cluster](credentials.md#choosing-a-cluster).",
    list(describeSettings(CLUSTER_SETTINGS)),
    "## For programs only",
    "The library, the Python package and `--settings` take these too. A job file does not.",
    list(settings.filter(({ inJobFiles }) => !inJobFiles)),
  );
}

function flagEntry([name, flag]: [string, Flag]): string {
  const short = Object.entries(SHORT_FLAGS).find(([, long]) => long === name)?.[0];
  const usage = [short && `-${short},`, `--${name}`, flag.placeholder ?? flag.values?.join("|")];
  const repeats = flag.variadic ? " Can be repeated." : "";
  return `- ${code(usage.filter(Boolean).join(" "))}: ${flag.brief}.${repeats}`;
}

const link = (command: string): string => `[${code(command)}](#${command.replaceAll(" ", "-")})`;

/** `describedBy` has the command under which each flag's entry first stood. */
function commandSection(
  name: string,
  command: Command,
  describedBy: Map<string, string>,
): string[] {
  const { brief, description = `${brief}.`, examples, positional } = command;
  const flags = Map.groupBy(Object.entries(flagDefinitions(command)), (flag) => {
    const entry = flagEntry(flag);
    if (!describedBy.has(entry)) describedBy.set(entry, name);
    return describedBy.get(entry)!;
  });
  const entries = (flags.get(name) ?? []).map(flagEntry);
  flags.delete(name);
  for (const [other, shared] of flags) {
    entries.push(
      `- As for ${link(other)}: ${shared.map(([flag]) => code(`--${flag}`)).join(", ")}.`,
    );
  }
  if (positional) entries.unshift(`- ${code(positional.placeholder)}: ${positional.brief}.`);
  const script = ["```sh", ...examples, "```"].join("\n");
  return [`## ${name}`, description, script, entries.join("\n")].filter(Boolean);
}

function commandsPage(): string {
  const commands = commandsIn(PROGRAM);
  const overview = commands.map(([name, { brief }]) => `- ${link(name)}: ${brief}.`);
  const describedBy = new Map<string, string>();
  return page(
    "# Commands",
    `\`spark-on-k8s COMMAND --help\` prints the same. Color appears only on a terminal, and \`NO_COLOR\`
turns it off. See also [exit codes](exit-codes.md) and [JSON](json.md).`,
    overview.join("\n"),
    ...commands.flatMap(([name, command]) => commandSection(name, command, describedBy)),
  );
}

/** The text of each page, by its path in the project. */
export function referencePages(): Record<string, string> {
  return {
    "docs/reference/settings.md": settingsPage(),
    "docs/reference/commands.md": commandsPage(),
  };
}

if (import.meta.main) {
  for (const [path, text] of Object.entries(referencePages())) Deno.writeTextFileSync(path, text);
}
