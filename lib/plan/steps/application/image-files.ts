// Every pod of a built image has the shipped files, so the driver need not send them. A plugin and a
// start script put them in the places where Spark puts the files that it sends.
import { FILES_DIRECTORY } from "../../../job/files.ts";
import { EXECUTOR_ENV, FILE_LISTS } from "../../../spark/keys.ts";
import { isGiven } from "../conf/indirect-conf.ts";
import type { BuildContext } from "../context.ts";
import { setDriverVariable } from "../routing/route-secrets.ts";
import { shippedName } from "./shipped-names.ts";

export const START_SCRIPT = "/opt/spark/job-tools/use-image-files.sh";
export const LINKS_VARIABLE = "SPARK_ON_K8S_LINKS";
const ORIGIN = ["files"];

/** Spark puts this list before `spark.plugins`, which an application may set for itself. */
const PLUGINS = "spark.plugins.defaultList";

export function hasFilesInImage({ recipe, job }: BuildContext): boolean {
  return recipe !== undefined && job.shipment.files.length > 0;
}

export function shareImageFiles(context: BuildContext, mainFile: string): void {
  const { conf, job, kind } = context;
  const { items, byName } = job.shipment;
  const topFiles = items.filter(({ isFolder }) => !isFolder).map(({ name }) => name);
  const nameOf = (uri: string): string =>
    shippedName(uri) ?? uri.split("#")[0].replace(/^\.\//, "");
  const archives = conf.list(FILE_LISTS.archives).map(nameOf);
  const libraries = topFiles.filter((name) => !archives.includes(name));
  for (const [list, key] of Object.entries(FILE_LISTS)) {
    const jars = libraries.filter((name) =>
      name.endsWith(".jar") && name !== shippedName(mainFile)
    );
    const uris = [...conf.list(key), ...list === "jars" ? jars : []].flatMap((uri) => {
      const [name, [, alias]] = [nameOf(uri), uri.split("#")];
      if (!byName.has(name)) return uri;
      const isLinked = list === "files" || list === "python";
      if (isLinked && !alias && topFiles.includes(name)) return [];
      // Only Spark's own sending gives a file another name, or takes it out of its folder.
      return `${isLinked ? "file" : "local"}://${FILES_DIRECTORY}/${name}${
        alias ? `#${alias}` : ""
      }`;
    });
    if (uris.length === 0) conf.delete(key);
    else conf.set(key, [...new Set(uris)].join(","), conf.entry(key)?.origin ?? ORIGIN);
  }
  const plugins = ["sparkonk8s.JobFiles", ...conf.list(PLUGINS)];
  conf.set(PLUGINS, plugins.join(","), conf.entry(PLUGINS)?.origin);

  const variables: Record<string, string> = { BASH_ENV: START_SCRIPT };
  const runsPython = kind === "python" || kind === "sql";
  if (runsPython) {
    const zips = libraries.filter((name) => /\.(?:zip|egg|whl)$/.test(name));
    const paths = [FILES_DIRECTORY, ...zips.map((name) => `${FILES_DIRECTORY}/${name}`)];
    variables.SPARK_ON_K8S_PYTHONPATH = paths.join(":");
  }
  if (isGiven(context, "driver", "BASH_ENV") || isGiven(context, "executor", "BASH_ENV")) {
    const problem = "needs the variable BASH_ENV to find the files of a built image; remove yours";
    return context.problems.error(ORIGIN, problem);
  }
  for (const [name, value] of Object.entries(variables)) {
    setDriverVariable(context, { name, value }, ORIGIN);
    if (runsPython) conf.set(EXECUTOR_ENV + name, value);
  }
}

/**
 * Links the shipped files into the driver's working directory. Spark deletes what a link leads to
 * before it copies a file to the link's place, so the names in `copied` get none.
 */
export function linkImageFiles(context: BuildContext, copied: readonly string[]): void {
  const taken = new Set(copied.map((uri) => uri.split(/[/#]/).at(-1)));
  const names = context.job.shipment.items.map(({ name }) => name).filter((name) =>
    !taken.has(name)
  );
  if (names.length === 0) return;
  setDriverVariable(context, { name: LINKS_VARIABLE, value: names.join(" ") }, ORIGIN);
}
