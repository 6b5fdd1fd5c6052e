// Runs git, and asks it about the work tree that holds a folder.
import { resolve } from "pathe";
import { orError, SparkOnK8SError } from "./errors.ts";
import { systemReason } from "./read-file.ts";

export function git(folder: string, ...args: string[]): Uint8Array {
  let output: Deno.CommandOutput;
  try {
    // Without the option, a look at the status would write the index, and could fail the user's own git.
    output = new Deno.Command("git", { args: ["--no-optional-locks", "-C", folder, ...args] })
      .outputSync();
  } catch (cause) {
    throw new SparkOnK8SError("read_error", `cannot run git: ${systemReason(cause)}`, { cause });
  }
  if (output.success) return output.stdout;
  const [reason] = new TextDecoder().decode(output.stderr).replace(/^fatal: /, "").split("\n");
  throw new SparkOnK8SError("read_error", [{ file: folder, message: `git says: ${reason}` }]);
}

export function gitText(folder: string, ...args: string[]): string {
  return new TextDecoder().decode(git(folder, ...args));
}

/** The top folder of the work tree or submodule that holds a folder. */
export function workTreeOf(folder: string): string {
  return resolve(gitText(folder, "rev-parse", "--show-toplevel").replace(/\r?\n$/, ""));
}

export interface Checkout {
  /** The same in every clone, if there is a remote. Null if nothing tells it from other repositories. */
  repository: string | null;
  /** Null before the first commit. */
  commit: string | null;
  dirty: boolean;
}

export function readCheckout(root: string): Checkout {
  const ask = (...args: string[]): string => gitText(root, ...args).trim();
  const head = orError(() => ask("rev-parse", "--verify", "HEAD"));
  const commit = typeof head === "string" ? head : null;
  const dirty = ask("status", "--porcelain", "--untracked-files=normal") !== "";
  const remotes = ask("remote").split("\n").filter(Boolean);
  const remote = remotes.length === 1 ? remotes[0] : remotes.find((name) => name === "origin");
  if (remote) {
    return {
      repository: repositoryAt(ask("remote", "get-url", "--", remote), root),
      commit,
      dirty,
    };
  }
  if (!commit || ask("rev-parse", "--is-shallow-repository") === "true") {
    return { repository: null, commit, dirty };
  }
  // A path alone would not do, as CI machines check every repository out at the same one.
  const first = ask("rev-list", "--max-parents=0", "--first-parent", commit, "--").slice(0, 12);
  const store = resolve(root, ask("rev-parse", "--git-common-dir"));
  return { repository: `${store.replace(/\/\.git$/, "")}@${first}`, commit, dirty };
}

// An @ after the host may end a password that has a slash, so such an address matches neither.
const URL_FORM =
  /^[a-z][\w+]*:\/\/(?:[^/]*@)?([\w.-]+|\[[\da-f:]+\])(?::\d*)?\/([^@?#]+)([?#][^@]*)?$/i;
const SCP_FORM = /^(?:[^/]*@)?([\w.-]{2,}):(?!:|\/\/)([^@]+)$/;

/** Hosts whose SSH and HTTPS addresses differ in more than the scheme. */
const SPELLINGS: readonly [RegExp, string][] = [
  [/^(?:ssh|altssh|www)\./, ""],
  [/^(?:dev\.azure\.com|vs-ssh\.visualstudio\.com)\/v3\//, "dev.azure.com/"],
  [/^([^./]+)\.visualstudio\.com\/(?:defaultcollection\/)?/, "dev.azure.com/$1/"],
  [/\/_git\//, "/"],
  // Bitbucket Data Center.
  [/^([^/]+)\/scm\/(?=[^/]+\/[^/]+$)/, "$1/"],
];

/** A remote's host and path. Nothing else of its address is kept, since the rest may hold a token. */
function repositoryAt(address: string, root: string): string | null {
  const bare = (path: string): string => path.replace(/\/*(?:\.git)?\/*$/, "");
  const local = /^(?:file:\/\/)?((?:[a-z]:[\\/])?[^:]+)$/i.exec(address);
  if (local) return bare(resolve(root, local[1]));
  const [, host, path] = URL_FORM.exec(address) ?? SCP_FORM.exec(address) ?? [];
  if (!host) return null;
  const name = `${host}/${bare(path).replace(/^\/+/, "")}`.toLowerCase();
  return SPELLINGS.reduce((text, [from, to]) => text.replace(from, to), name);
}
