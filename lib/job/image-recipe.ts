import type { V1EnvVar } from "../pod/types.ts";
import type { Contents } from "../support/sha256.ts";
import type { Requirements } from "./requirements/types.ts";
import type { Architecture } from "./settings.ts";

/** Where a built image has the jar whose manifest names every resolved package. */
export const PACKAGES_JAR = "/opt/spark/job-jars/packages.jar";

/** What a job with `build` adds to its base image. It holds no credential. */
export interface ImageRecipe {
  /** The job's `image`, as it was written. */
  readonly base: string;
  /** Where the built image goes. */
  readonly repository: string;
  /** Given if the job fixes one, by its setting or by a node selector. */
  readonly architecture?: Architecture;
  /** The Secret with the addresses and credentials of private indexes and mirrors. */
  readonly secret?: string;
  /** The interpreter, if the job names one. */
  readonly python?: string;
  readonly packages: {
    readonly coordinates: readonly string[];
    readonly repositories: readonly string[];
    readonly excludes: readonly string[];
  };
  readonly requirements?: Requirements;
  /** The driver's variables that the build pod needs for those two. */
  readonly variables: readonly V1EnvVar[];
  /** In the order of their paths. Everyone may read and run them. */
  readonly files: readonly ImageFile[];
}

/** By layer, the names of the variables that its tool reads. Java reads no proxy from a variable. */
export const BUILD_VARIABLES = {
  python: /^(?:PIP_\w+|(?:https?|no)_proxy)$/i,
  packages: /^DEFAULT_ARTIFACT_REPOSITORY$/,
} as const;

/** The variables that decide what a package's name stands for, which a proxy does not. */
export function indexVariables({ variables }: ImageRecipe): V1EnvVar[] {
  return variables.filter(({ name }) => !/_proxy$/i.test(name))
    .sort((a, b) => a.name < b.name ? -1 : 1);
}

export interface ImageFile extends Contents {
  /** The absolute path in the image. */
  readonly path: string;
}
