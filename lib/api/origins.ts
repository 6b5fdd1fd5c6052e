import { basename, dirname, join, relative, resolve } from "pathe";
import type { Source } from "../model/origin.ts";
import { orError, SparkOnK8SError } from "../support/errors.ts";
import { type Checkout, readCheckout, workTreeOf } from "../support/git.ts";
import { tryStat } from "../support/read-file.ts";
import { remember } from "../support/text.ts";
import { contentsOf, type JobSpec } from "./job-spec.ts";

/** A file or a folder of a git repository. */
export interface GitPath extends Checkout {
  /** The top of the work tree on this machine. */
  root: string;
  /** The path from there, which is empty for the top. */
  path: string;
}

/** Finds where jobs come from. It asks git once about each folder and each repository. */
export class Origins {
  readonly #checkoutAt = remember(readCheckout);

  /** The folder need not exist any more. The error says why git knows nothing of it. */
  readonly folderAt: (folder: string) => GitPath | SparkOnK8SError = remember((folder) => {
    // A deploy works without this permission, so it must not prompt for it.
    if (Deno.permissions.querySync({ name: "run", command: "git" }).state !== "granted") {
      return new SparkOnK8SError("read_error", "cannot run git without --allow-run=git");
    }
    const wanted = resolve(Deno.cwd(), folder);
    let existing = wanted;
    while (!tryStat(existing)?.isDirectory && existing !== dirname(existing)) {
      existing = dirname(existing);
    }
    return orError(() => {
      const root = workTreeOf(existing);
      const real = join(Deno.realPathSync(existing), relative(existing, wanted));
      return { ...this.#checkoutAt(root), root, path: relative(root, real) };
    });
  });

  fileOf(spec: JobSpec): GitPath | undefined {
    const { file = "" } = contentsOf(spec).job.place([]);
    const folder = tryStat(file)?.isFile ? this.folderAt(dirname(file)) : undefined;
    if (!folder || folder instanceof SparkOnK8SError) return undefined;
    return { ...folder, path: join(folder.path, basename(file)) };
  }

  sourceOf(spec: JobSpec): Source {
    const { repository = null, path = null, commit = null, dirty = null } = this.fileOf(spec) ?? {};
    return {
      repository,
      path,
      commit,
      dirty,
      profile: spec.profile,
      namespace_given: isNamespaceGiven(spec),
      deployed_at: new Date().toISOString().replace(/\.\d+/, ""),
    };
  }
}

export function isNamespaceGiven(spec: JobSpec): boolean {
  const { job } = contentsOf(spec);
  return job.place(["namespace"]).file === undefined ||
    job.paramUses.some(({ path }) => path[0] === "namespace");
}
