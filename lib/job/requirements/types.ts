import type { Contents } from "../../support/sha256.ts";

/** A file that the build pod is given. */
export interface RequirementInput extends Contents {
  /** Its path below the folder of inputs. */
  readonly name: string;
}

/** A job's Python packages, in the form that lib/programs/build/install_requirements.py reads. */
export interface Requirements {
  /** What a plan and a diff show: one line for each package, constraint and option. */
  readonly lines: readonly string[];
  readonly inputs: readonly RequirementInput[];
  /** The SHA-256 of the inputs. Comments, line ends and the names of text files do not count. */
  readonly hash: string;
}
