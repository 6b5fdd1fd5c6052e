import { dirname } from "pathe";
import * as v from "valibot";
import { tryStat } from "../../support/read-file.ts";
import { type Inputs, Refusal } from "./inputs.ts";
import { PipReader } from "./pip-file.ts";
import { readToml } from "./toml.ts";
import { canonicalName } from "./syntax.ts";
import { addLock, findLock } from "./uv-lock.ts";

const texts = v.optional(v.array(v.string()), []);
const PYPROJECT = v.object({
  project: v.optional(v.object({ name: v.string(), dependencies: texts, dynamic: texts })),
  tool: v.optional(v.object({
    poetry: v.optional(v.object({ dependencies: v.optional(v.unknown()) })),
    uv: v.optional(v.record(v.string(), v.unknown())),
  })),
});

/** pip would pass over these, and could take a package of the same name from a public index. */
const ONLY_FOR_UV =
  /^(?:sources|(?:extra-)?index(?:-url)?|find-links|(?:constraint|override)-dep.*)$/;

/** Takes the project's dependencies, without its extras, its groups or the project itself. */
export function readPyproject(file: string, inputs: Inputs): void {
  const { data: { project, tool }, placeOf } = readToml(file, PYPROJECT);
  const isPoetry = tool?.poetry?.dependencies && !project?.dependencies.length;
  if (!project || isPoetry || project.dynamic.includes("dependencies")) {
    const fix = isPoetry ? "what `poetry export` writes" : "a requirements file";
    throw new Refusal(`${file} lists no dependencies under [project]; name ${fix}`);
  }
  const directory = dirname(file);
  const lock = findLock(directory, canonicalName(project.name));
  if (lock) return addLock(lock, { ...project, file, uv: tool?.uv ?? {} }, inputs);

  const setting = Object.keys(tool?.uv ?? {}).find((key) => ONLY_FOR_UV.test(key));
  if (setting) throw new Refusal(`only uv follows tool.uv.${setting} in ${file}; run \`uv lock\``);
  for (const other of ["poetry.lock", "pdm.lock"].filter((it) => tryStat(`${directory}/${it}`))) {
    const message = `${other} is not read, so newer versions may be installed; ` +
      "export it as a requirements file, and name that";
    inputs.warnings.push({ file, message });
  }
  const reader = new PipReader(inputs, directory);
  for (const text of project.dependencies) {
    const line = text.trim().replace(/\s+/g, " ");
    inputs.at(() => placeOf(text), () => reader.readLine(line, { directory }));
  }
}
