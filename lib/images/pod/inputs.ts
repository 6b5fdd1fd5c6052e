// What the build pod is given for each layer. The same files decide the layer's key.
import { TAR_END } from "../../job/archives.ts";
import { BUILD_VARIABLES, type ImageRecipe, indexVariables } from "../../job/image-recipe.ts";
import type { RequirementInput } from "../../job/requirements/types.ts";
import { tarEntry } from "../../job/tar-entry.ts";
import * as programs from "../../programs/build/embedded.ts";
import { canonicalJson } from "../../support/data.ts";
import { contentsOfText, sha256Of } from "../../support/sha256.ts";

/** In the order of the image, from the layer that changes least. */
export const LAYER_KINDS = ["java", "packages", "python"] as const;
export type LayerKind = typeof LAYER_KINDS[number];

export type InputFile = { name: string; text: string } | RequirementInput;

/** Empty if the job needs no such layer. */
export function inputFiles(recipe: ImageRecipe, kind: LayerKind): InputFile[] {
  const named = (texts: Record<string, string>): InputFile[] =>
    Object.entries(texts).map(([name, text]) => ({ name, text }));
  if (kind === "java") {
    return named({
      "Jar.java": programs.JAR_JAVA,
      "JobFiles.java": programs.JOB_FILES_JAVA,
      "Training.java": programs.TRAINING_JAVA,
      "precompile_pyspark.py": programs.PRECOMPILE_PYSPARK_PY,
      "start-java.sh": programs.START_JAVA_SH,
      "training.py": programs.TRAINING_PY,
    });
  }
  if (kind === "python") {
    if (!recipe.requirements) return [];
    return [
      ...named({
        "install_requirements.py": programs.INSTALL_REQUIREMENTS_PY,
        "pip_errors.py": programs.PIP_ERRORS_PY,
        "pip_installer.py": programs.PIP_INSTALLER_PY,
        "uv_lock.py": programs.UV_LOCK_PY,
      }),
      ...recipe.requirements.inputs.map((file) => ({
        name: `requirements/${file.name}`,
        size: file.size,
        sha256: () => file.sha256(),
        chunks: () => file.chunks(),
      })),
    ];
  }
  const { coordinates, repositories, excludes } = recipe.packages;
  if (coordinates.length === 0) return [];
  const options = Object.entries({
    "--packages": coordinates,
    "--repositories": repositories,
    "--exclude-packages": excludes,
  }).flatMap(([option, list]) => list.length > 0 ? [`${option}\n${list.join(",")}\n`] : []);
  return named({ "Packages.java": programs.PACKAGES_JAVA, "package-options": options.join("") });
}

/** The files as a tar archive. It is a stream, since local wheels can have any size. */
export async function* archiveOf(files: readonly InputFile[]): AsyncIterable<Uint8Array> {
  for (const file of files) {
    const contents = "text" in file ? contentsOfText(file.text) : file;
    yield* tarEntry(file.name, contents, 0o755);
  }
  yield TAR_END;
}

/** The hash of all that decides a layer but the base image, or undefined if the job needs none. */
export function layerInputs(recipe: ImageRecipe, kind: LayerKind): string | undefined {
  const files = inputFiles(recipe, kind);
  if (files.length === 0) return undefined;
  const variables = kind === "java"
    ? []
    : indexVariables(recipe).filter(({ name }) => BUILD_VARIABLES[kind].test(name));
  const inputs = [
    programs.BUILD_LAYERS_SH,
    programs.TRANSFER_JAVA,
    recipe.python,
    // Another Secret may name another index, in which the same name is another package.
    kind !== "java" && recipe.secret,
    files.map((file) => [file.name, "text" in file ? file.text : file.sha256()]),
    ...variables.map((variable) => canonicalJson(variable)),
  ];
  return sha256Of(JSON.stringify(inputs));
}
