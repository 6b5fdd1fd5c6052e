import { type ImageFile, type ImageRecipe, indexVariables } from "../job/image-recipe.ts";
import { FILES_DIRECTORY } from "../job/files.ts";
import { canonicalJson, compact, type Mapping } from "../support/data.ts";
import { sha256Of } from "../support/sha256.ts";

/** What would be built for a job with `build`. */
export interface ImagePlan {
  /** The image to build on. */
  base: string;
  /** Where the built image goes. */
  repository: string;
  /** Null if the base image or the nodes decide it. */
  architecture: string | null;
  /** Maven coordinates. */
  packages: string[];
  /** The Python requirements, one line for each package, constraint and option. */
  requirements: string[];
  /** The shipped files, by their paths in the image. */
  files: { path: string; bytes: number }[];
}

/** It reads no file. */
export function planImage(recipe: ImageRecipe): ImagePlan {
  const { base, repository, architecture = null, packages, files } = recipe;
  return {
    base,
    repository,
    architecture,
    packages: [...packages.coordinates],
    requirements: [...recipe.requirements?.lines ?? []],
    files: files.filter(isShipped)
      .map(({ path, size }) => ({ path, bytes: size })),
  };
}

/** All that decides an image, as plain values. It hashes the files. */
export function recipeValues(recipe: ImageRecipe): Mapping {
  const { packages, files, requirements, variables: _, ...rest } = recipe;
  const { coordinates, repositories, excludes } = packages;
  const variables = indexVariables(recipe);
  const hashes = files.filter(isShipped)
    .map((file) => [file.path.slice(FILES_DIRECTORY.length + 1), `sha256:${file.sha256()}`]);
  const lines = requirements?.lines.map((line) => [line, true]);
  return compact({
    ...rest,
    packages: coordinates.join(",") || undefined,
    repositories: repositories.join(",") || undefined,
    excludes: excludes.join(",") || undefined,
    requirements: lines && Object.fromEntries(lines),
    requirement_files: requirements && `sha256:${requirements.hash}`,
    variables: variables.length > 0 ? `sha256:${sha256Of(canonicalJson(variables))}` : undefined,
    files: hashes.length > 0 ? Object.fromEntries(hashes) : undefined,
  });
}

function isShipped({ path }: ImageFile): boolean {
  return path.startsWith(`${FILES_DIRECTORY}/`);
}
