import { basename, dirname, join, relative, resolve } from "pathe";
import type { Source } from "../model/origin.ts";
import { orError, SparkOnK8SError } from "../support/errors.ts";
import { type Checkout, readCheckout, workTreeOf } from "../support/git.ts";
import { tryStat } from "../support/read-file.ts";
import { remember } from "../support/text.ts";
import { contentsOf, type JobSpec } from "./job-spec.ts";

/** A folder of a git repository. */
export interface GitFolder extends Checkout {
  /** The top of the work tree on this machine. */
  root: string;
  /** The path from there, which is empty for the top. */
  path: string;
}

/** Finds where jobs come from. It asks git once about each folder and each repository. */
export class Origins {
  readonly #checkoutAt = remember(readCheckout);

  /** The folder need not exist any more. The error says why git knows nothing of it. */
  readonly folderAt: (folder: string) => GitFolder | SparkOnK8SError = remember((folder) => {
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

  sourceOf(spec: JobSpec): Source {
    const { job } = contentsOf(spec);
    const { file = "" } = job.place([]);
    const found = tryStat(file)?.isFile ? this.folderAt(dirname(file)) : undefined;
    const folder = found instanceof SparkOnK8SError ? undefined : found;
    return {
      repository: folder?.repository ?? null,
      path: folder ? join(folder.path, basename(file)) : null,
      commit: folder?.commit ?? null,
      dirty: folder?.dirty ?? null,
      profile: spec.profile,
      namespace_given: job.place(["namespace"]).file === undefined ||
        job.paramUses.some(({ path }) => path[0] === "namespace"),
      deployed_at: new Date().toISOString().replace(/\.\d+/, ""),
    };
  }
}
