// Reads pip's requirements files into one list of requirements and one of constraints.
import { dirname, normalize, resolve } from "pathe";
import { getOwn } from "../../support/data.ts";
import { fileSystem, tryStat, unreadable } from "../../support/read-file.ts";
import { suggest } from "../../support/suggest.ts";
import { checkUrl, type Inputs, localPath, NO_SOURCE_FOLDERS, Refusal, WHEELS } from "./inputs.ts";
import {
  ARCHIVE,
  formatRequirement,
  logicalLines,
  parseRequirement,
  readPythonText,
  splitLine,
} from "./syntax.ts";

const MAX_FILES = 100;
const MAX_ENTRIES = 10_000;
const MAX_LINE = 100_000;

const SHORT = {
  "-r": "--requirement",
  "-c": "--constraint",
  "-e": "--editable",
  "-i": "--index-url",
  "-f": "--find-links",
  "-C": "--config-settings",
};
const SWITCHES = ["--no-index", "--pre", "--prefer-binary", "--require-hashes"];
const OPTIONS = [
  ...Object.values(SHORT),
  ...SWITCHES,
  ...["--extra-index-url", "--trusted-host", "--no-binary", "--only-binary", "--hash"],
  ...["--use-feature", "--global-option"],
];

type Option = [name: string, value: string];

export interface Source {
  /** What its relative paths start from. */
  directory: string;
  isConstraint?: boolean;
}

export class PipReader {
  readonly #seen = new Set<string>();
  #entries = 0;

  /** pip looks for a wheel from where it is run, which is taken to be `project`. */
  constructor(readonly inputs: Inputs, readonly project: string) {}

  readFile(file: string, isConstraint = false): void {
    const key = `${isConstraint} ${normalize(file)}`;
    if (this.#seen.has(key)) return;
    if (this.#seen.add(key).size > MAX_FILES) {
      throw new Refusal(`passes the limit of ${MAX_FILES} requirements files`);
    }
    const source = { directory: dirname(file), isConstraint };
    for (const [line, text] of logicalLines(readPythonText(file))) {
      if (++this.#entries > MAX_ENTRIES) {
        throw new Refusal(`passes the limit of ${MAX_ENTRIES} requirements`);
      }
      this.inputs.at(() => ({ file, line }), () => this.readLine(text, source));
    }
  }

  /** Returns the line with its paths made absolute. */
  readLine(line: string, source: Source): string {
    if (line.length > MAX_LINE) throw new Refusal(`is longer than ${MAX_LINE} characters`);
    if (/[\p{Cc}\uFFFD]/u.test(line)) throw new Refusal("is not UTF-8 text; save it as UTF-8");
    for (const [url] of line.matchAll(/(?<![\w+])[\w+]+:\/\/[^\s"']+/g)) checkUrl(url);
    const [requirement, words] = splitLine(line);
    const options = readOptions(words);
    if (requirement) return this.#addRequirement(requirement, options, source);
    return options.map((option) => formatOption([option[0], this.#addOption(option, source)])).join(
      " ",
    );
  }

  #addRequirement(text: string, options: Option[], source: Source): string {
    const requirement = parseRequirement(text);
    if (!requirement) throw new Refusal("expected a requirement, such as numpy or numpy==2.2.6");
    const { name, specifier, location } = requirement;
    if (!specifier && /\.(?:txt|in|toml|lock)$/.test(location || name) && !text.includes("://")) {
      throw new Refusal(`names a file where a package is expected; write -r ${location || name}`);
    }
    const path = location && this.#find(location, source);
    const at = (location: string): string =>
      formatRequirement({ ...requirement, name: "", location });
    const shown = path ? at(this.inputs.addArchive(path)) : formatRequirement(requirement);
    const [{ isConstraint }, words] = [source, options.map(formatOption)];
    const file = isConstraint ? "constraints.txt" : "requirements.txt";
    this.inputs.write(file, [shown, ...words].join(" "));
    this.inputs.lines.push(isConstraint ? `${shown} (constraint)` : shown);
    return [path ? at(fileUrl(path)) : shown, ...words].join(" ");
  }

  #addOption([name, value]: Option, source: Source): string {
    if (name === "--editable") throw new Refusal(NO_SOURCE_FOLDERS);
    if (name === "--hash") throw new Refusal("a hash has no package; end the line above with \\");
    if (name === "--requirement" || name === "--constraint") {
      const file = localPath(value, source.directory);
      if (!file) throw new Refusal("a URL is not fetched; save the file beside this one");
      this.readFile(file, name === "--constraint");
      return fileUrl(file);
    }
    if (name.endsWith("index-url") && localPath(value, ".")) {
      throw new Refusal("a pod cannot use an index on this machine; use --find-links for a folder");
    }
    const folder = name === "--find-links" && this.#find(value, source);
    for (const path of folder ? archivesIn(folder) : []) this.inputs.addArchive(path);
    const line = formatOption([name, folder ? WHEELS : value]);
    this.inputs.write("requirements.txt", line);
    this.inputs.lines.push(line);
    return folder ? fileUrl(folder) : value;
  }

  #find(location: string, { directory }: Source): string | undefined {
    const paths = [directory, this.project].map((start) => localPath(location, start));
    return paths.find((path) => path && tryStat(path)) ?? paths[0];
  }
}

function readOptions(words: string[]): Option[] {
  const options: Option[] = [];
  for (let word; (word = words.shift()) !== undefined;) {
    const [, written = "", attached] = /^(--[\w-]+|-\w)=?(.*)/.exec(word) ?? [];
    const name = String(getOwn(SHORT, written) ?? written);
    if (!OPTIONS.includes(name)) {
      const hint = name.startsWith("--") ? suggest(name, OPTIONS) : "";
      throw new Refusal(`${name || "this"} is no option of a requirements file${hint}`);
    }
    const value = SWITCHES.includes(name) ? "" : attached || words.shift();
    if (value === undefined) throw new Refusal(`${written} needs a value`);
    options.push([name, value]);
  }
  return options;
}

function formatOption([name, value]: Option): string {
  return value ? `${name}=${/[\s'"]/.test(value) ? JSON.stringify(value) : value}` : name;
}

function archivesIn(folder: string): string[] {
  try {
    return [...fileSystem.readDirSync(folder)].map(({ name }) => name)
      .filter((name) => ARCHIVE.test(name) && !name.startsWith(".")).sort()
      .map((name) => `${folder.replace(/\/$/, "")}/${name}`);
  } catch (cause) {
    throw unreadable(folder, cause);
  }
}

function fileUrl(path: string): string {
  const absolute = encodeURI(resolve(Deno.cwd(), path).replace(/^\/?/, "/"));
  return `file://${absolute.replace(/[#;']/g, (it) => `%${it.charCodeAt(0).toString(16)}`)}`;
}
