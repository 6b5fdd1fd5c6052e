// Finds the files that one entry of `files` stands for: a file, a folder or a glob.
import { basename, dirname, resolve } from "pathe";
import picomatch from "picomatch";
import { SparkOnK8SError } from "../support/errors.ts";
import { fileSystem, tryStat, unreadable } from "../support/read-file.ts";

/** A file's path here, and its path below the folder of shipped files. */
export type Match = [path: string, name: string];

const GLOB = /[*?[{]/;
/** A negation would ship everything else, where its writer meant to leave something out. */
const PLAIN_GLOBS = { noext: true, nonegate: true };
const LEFT_OUT = /^(?:\.|__pycache__$|node_modules$)|\.py[co]$/;
/** A byte that is not UTF-8 is read as U+FFFD. */
const ODD_CHARACTER = /[\p{Cc}\\\uFFFD]/u;
const MAX_ENTRIES = 20_000;
/** Each wildcard multiplies the time that a match can take by the name's length. */
const MAX_WILDCARDS = 4;

function refuse(file: string, message: string): never {
  throw new SparkOnK8SError("invalid_job", [{ file, message }]);
}

/** A folder keeps its name. A glob's matches keep their path from its first wildcard on. */
export function findFiles(entry: string): Match[] {
  const parts = entry.split("/");
  const upTo = (end: number): string => parts.slice(0, end).join("/");
  const first = parts.findIndex((part, index) => GLOB.test(part) && !tryStat(upTo(index + 1)));
  if (first < 0 && !tryStat(entry)?.isDirectory) return [[entry, basename(entry)]];
  const root = first < 0 ? entry.replace(/(?<=.)\/$/, "") : dirname(upTo(first + 1));
  const keepsName = first < 0 || tryStat(`${root}/__init__.py`);
  const prefix = keepsName ? `${basename(resolve(Deno.cwd(), root))}/` : "";
  const pattern = first < 0 ? [] : parts.slice(first).filter(Boolean);
  const matches = tryStat(root)?.isDirectory ? search(entry, root, prefix, pattern) : [];
  if (matches.length > 0) return matches;
  refuse(entry, `${first < 0 ? "holds" : "matches"} no file; caches and dot files are left out`);
}

function search(entry: string, root: string, prefix: string, pattern: string[]): Match[] {
  const tests = pattern.map((part) => {
    if (part.split(/[*{]/).length <= MAX_WILDCARDS + 1) return picomatch(part, PLAIN_GLOBS);
    refuse(entry, `has more than ${MAX_WILDCARDS} of * and { in one name; write several globs`);
  });
  const matches: Match[] = [];
  const ancestors = new Set<string>();
  let count = 0;

  /** `steps` are the parts of the pattern that the next name may match. */
  function enter(folder: string, prefix: string, steps: Set<number>): void {
    const stat = tryStat(folder);
    const identity = stat?.ino ? `${stat.dev}:${stat.ino}` : folder;
    if (ancestors.has(identity)) refuse(folder, "is a link to a folder that contains it");
    ancestors.add(identity);
    for (const step of steps) if (pattern[step] === "**") steps.add(step + 1);
    for (const { name, isFile } of list(folder)) {
      const next = new Set<number>();
      for (const step of steps) {
        if (step === pattern.length || pattern[step] === "**") next.add(step);
        else if (tests[step](name)) next.add(step + 1);
      }
      if (next.size === 0) continue;
      const path = folder === "." ? name : `${folder.replace(/\/$/, "")}/${name}`;
      const isFolder = !isFile && tryStat(path)?.isDirectory;
      if (!isFolder && !next.has(pattern.length)) continue;
      if (ODD_CHARACTER.test(name)) {
        refuse(JSON.stringify(path), "must have a name in UTF-8, with no \\ or control character");
      }
      if (isFolder) enter(path, `${prefix}${name}/`, next);
      else matches.push([path, prefix + name]);
    }
    ancestors.delete(identity);
  }

  function list(folder: string): Deno.DirEntry[] {
    const found: Deno.DirEntry[] = [];
    try {
      for (const each of fileSystem.readDirSync(folder)) {
        if (++count > MAX_ENTRIES) break;
        if (!LEFT_OUT.test(each.name)) found.push(each);
      }
    } catch (cause) {
      throw unreadable(folder, cause);
    }
    if (count <= MAX_ENTRIES) return found.sort((a, b) => a.name < b.name ? -1 : 1);
    refuse(
      entry,
      `covers more than ${MAX_ENTRIES} files and folders; name only what the job needs`,
    );
  }

  enter(root, prefix, new Set([0]));
  return matches;
}
