// The files of a git commit, at the paths that they would have if it were checked out.
import { basename, dirname, join, relative, resolve } from "pathe";
import { SparkOnK8SError } from "./errors.ts";
import { git, gitText, workTreeOf } from "./git.ts";
import { type FileInfo, type FileSystem, tryStat } from "./read-file.ts";

interface Entry {
  kind: "file" | "link" | "folder" | "submodule";
  /** Git's ID of the content. */
  id: string;
  /** What a checkout would write, once it has been read. */
  content?: Uint8Array;
  /** The top folder of the repository or submodule that holds it. */
  root: string;
}

const KIND_OF_MODE: Record<string, Entry["kind"]> = {
  "040000": "folder",
  "120000": "link",
  "160000": "submodule",
};
/** Linux has the same limit. */
const MAX_LINKS = 40;

/** Ignored files, and files outside the repository, have no old version and are read from disk. */
export class GitFiles implements FileSystem {
  readonly commit: string;
  /** The files that were read from disk for that reason, as paths from the working directory. */
  readonly notInGit: Set<string> = new Set();
  readonly #root: string;
  readonly #cwd = resolve(Deno.realPathSync(Deno.cwd()));
  readonly #entries = new Map<string, Entry>();
  readonly #children = new Map<string, string[]>();
  readonly #changed = new Set<string>();
  readonly #ignored = new Set<string>();

  /** Takes the repository that holds `path`, which need not exist today. */
  constructor(revision: string, path: string) {
    let folder = resolve(this.#cwd, path);
    while (!tryStat(folder)?.isDirectory) folder = dirname(folder);
    this.#root = workTreeOf(folder);
    const name = `${revision}^{commit}`;
    try {
      this.commit = gitText(this.#root, "rev-parse", "--verify", "--end-of-options", name).trim();
    } catch (cause) {
      const message = `git has no commit ${JSON.stringify(revision)}; ` +
        "in a shallow clone, fetch that branch first";
      throw new SparkOnK8SError("read_error", message, { cause });
    }
    this.#load(this.#root, this.commit);
  }

  statSync(path: string): FileInfo {
    const [real, entry] = this.#find(path);
    if (!entry) return Deno.statSync(real);
    const isFile = entry.kind === "file";
    // The size in git is that before the filters.
    const size = isFile ? this.#contentOf(real, entry)?.length ?? Deno.statSync(real).size : 0;
    // Only equality matters, which is how a loop of links is found.
    return { isFile, isDirectory: !isFile, size, dev: 0, ino: real };
  }

  realPathSync(path: string): string {
    return this.#find(path)[0];
  }

  readDirSync(path: string): Deno.DirEntry[] {
    const [real, entry] = this.#find(path);
    if (!entry) return [...Deno.readDirSync(real)];
    const tracked = (this.#children.get(real) ?? []).map((name) => {
      const kind = this.#entries.get(join(real, name))?.kind;
      const [isFile, isSymlink] = [kind === "file", kind === "link"];
      return { name, isFile, isSymlink, isDirectory: !isFile && !isSymlink };
    });
    const today = tryStat(real, Deno)?.isDirectory ? [...Deno.readDirSync(real)] : [];
    return tracked.concat(today.filter(({ name }) => this.#isNotInGit(join(real, name))));
  }

  readFileSync(path: string): Uint8Array {
    const [real, entry] = this.#find(path);
    return this.#contentOf(real, entry) ?? Deno.readFileSync(real);
  }

  openSync(path: string): ReturnType<FileSystem["openSync"]> {
    const [real, entry] = this.#find(path);
    const content = this.#contentOf(real, entry);
    if (!content) return Deno.openSync(real);
    let unread = content;
    return {
      readSync(buffer: Uint8Array): number | null {
        const part = unread.subarray(0, buffer.length);
        buffer.set(part);
        unread = unread.subarray(part.length);
        return part.length || null;
      },
      [Symbol.dispose](): void {},
    };
  }

  /** Undefined for a file that is to be read from disk. */
  #contentOf(real: string, entry?: Entry): Uint8Array | undefined {
    if (!entry) this.notInGit.add(relative(this.#cwd, real));
    else if (entry.kind !== "file") throw new Error("Is a directory");
    // Starting git for each file would take most of the time.
    if (!entry || !this.#changed.has(real)) return undefined;
    // The filters convert line ends and fetch large files, as a checkout does.
    const path = `--path=${relative(entry.root, real)}`;
    return entry.content ??= git(entry.root, "cat-file", "--filters", path, entry.id);
  }

  #load(root: string, commit: string): void {
    const list = (...args: string[]): string[] => gitText(root, ...args).split("\0").slice(0, -1);
    const lines = list("ls-tree", "-z", "-r", "-t", commit);
    this.#entries.set(root, { kind: "folder", id: commit, root });
    for (const line of lines) {
      const tab = line.indexOf("\t");
      const [mode, , id] = line.slice(0, tab).split(/ +/);
      const path = join(root, line.slice(tab + 1));
      this.#entries.set(path, { kind: KIND_OF_MODE[mode] ?? "file", id, root });
      const siblings = this.#children.get(dirname(path)) ?? [];
      siblings.push(basename(path));
      this.#children.set(dirname(path), siblings);
    }
    for (const name of list("diff-index", "-z", "--name-only", commit, "--")) {
      this.#changed.add(join(root, name));
    }
    // Git does not look for changes in files that are marked assume-unchanged or skip-worktree.
    for (const line of list("ls-files", "-z", "-v")) {
      if (!line.startsWith("H")) this.#changed.add(join(root, line.slice(2)));
    }
    const ignored = list(
      "ls-files",
      "-z",
      "--others",
      "--ignored",
      "--exclude-standard",
      "--directory",
    );
    for (const name of ignored) this.#ignored.add(resolve(root, name));
  }

  #isNotInGit(path: string): boolean {
    if (this.#entries.has(path)) return false;
    for (let at = path; at !== dirname(at); at = dirname(at)) {
      if (at === this.#root) return false;
      if (this.#ignored.has(at)) return true;
    }
    return true;
  }

  /** Follows links as they were in the commit. There is no entry for what is read from disk. */
  #find(path: string): [real: string, entry?: Entry] {
    const [top, ...names] = resolve(this.#cwd, path).split("/");
    let [real, links] = [`${top}/`, 0];
    for (let name; (name = names.shift()) !== undefined;) {
      real = join(real, name);
      const entry = this.#entries.get(real);
      if (!entry && !this.#isNotInGit(real)) throw new Error("No such file or directory");
      // One that is not checked out, as in most CI jobs, is an empty folder on both sides.
      if (entry?.kind === "submodule" && tryStat(join(real, ".git"), Deno)) {
        this.#load(real, entry.id);
      }
      if (entry ? entry.kind !== "link" : !Deno.lstatSync(real).isSymlink) continue;
      if (++links > MAX_LINKS) throw new Error("Too many levels of symbolic links");
      const target = entry
        ? gitText(entry.root, "cat-file", "blob", entry.id)
        : Deno.readLinkSync(real);
      const [start, ...rest] = resolve(dirname(real), target).split("/");
      real = `${start}/`;
      names.unshift(...rest);
    }
    return [real, this.#entries.get(real)];
  }
}
