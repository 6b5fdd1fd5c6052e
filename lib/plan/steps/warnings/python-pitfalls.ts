// Shipped files that fail in PySpark. Most are only warnings, since it depends on the image.
import { dirname, join, normalize } from "pathe";
import type { ArchiveEntries } from "../../../job/archives.ts";
import { ADD_BUILD } from "../../../job/files.ts";
import type { ShippedFile } from "../../../job/shipped-file.ts";
import { DRIVER_ENV, EXECUTOR_ENV, FILE_LISTS } from "../../../spark/keys.ts";
import type { Path } from "../../../support/data.ts";
import type { BuildContext } from "../context.ts";
import { shippedFile } from "../application/shipped-names.ts";

/**
 * What PySpark 3.5 or 4.1 and its workers import. Modules that Python has built in, or has loaded
 * before it looks at the job's folders, cannot be hidden and are left out.
 */
const NEEDED_MODULES = `pyspark py4j ast base64 bisect bz2 cProfile calendar collections contextlib
  copy copyreg ctypes dataclasses datetime decimal dis enum filecmp fnmatch functools heapq importlib
  inspect ipaddress json keyword linecache locale logging lzma numbers opcode operator pathlib pickle
  pkgutil platform profile pstats pydoc queue random re reprlib selectors shlex shutil signal socket
  socketserver string struct subprocess sysconfig tempfile textwrap threading token tokenize
  traceback types typing urllib uuid warnings weakref zipfile zoneinfo`;
/** A folder without `__init__.py` loses to a real package, wherever it stands on the path. */
export const HIDING_FILE = new RegExp(
  `^(${NEEDED_MODULES.replace(/\s+/g, "|")})(?:/__init__)?\\.py$`,
);

/** The usual names of a folder that holds packages, and is none itself. */
export const SOURCE_FOLDER = /^(?:src|source|libs?|python)$/;

export function checkPython(context: BuildContext, mainFile: string): void {
  if (context.job.shipment.files.length === 0) return;
  if (context.kind !== "python" && context.kind !== "sql") return;
  refuseNativeWheels(context);
  const main = shippedFile(context, mainFile);
  warnOfHiddenModules(context, main);
  if (main) warnOfBuriedPackages(context, main);
  checkInterpreters(context);
}

/** A wheel's name ends in its platform. One that Spark unpacks, or that is in a folder, may work. */
function refuseNativeWheels(context: BuildContext): void {
  const { conf, job, problems } = context;
  const unpacked = conf.list(FILE_LISTS.archives).map((uri) => shippedFile(context, uri)?.name);
  const native = job.shipment.items.map(({ name }) => name).filter((name) =>
    /^(?:[^-]+-){4,5}(?!any\.)[^-]+\.whl$/.test(name) && !unpacked.includes(name)
  );
  if (native.length === 0) return;
  problems.error(
    ["files"],
    `Python cannot import compiled code from a wheel as it is; move ${native.join(", ")} to ` +
      `requirements${job.settings.build ? "" : `, and ${ADD_BUILD}`}`,
  );
}

function warnOfHiddenModules({ job, problems }: BuildContext, main?: ShippedFile): void {
  const check = (paths: ReadonlyMap<string, unknown>, folder: string, where = ""): void => {
    for (const path of paths.keys()) {
      const module = path.startsWith(folder) && HIDING_FILE.exec(path.slice(folder.length))?.[1];
      // Both pyspark and py4j have this file, and a real copy of either may well work.
      if (!module || paths.has(`${folder}${module}/java_gateway.py`)) continue;
      const hidden = /^py(?:spark|4j)$/.test(module) ? "package" : "standard module";
      problems.warn(
        ["files"],
        `${path}${where} hides the ${hidden} ${module}, which PySpark imports; ` +
          (where ? "leave it out of the archive" : "rename it"),
      );
    }
  };
  const { byName, items } = job.shipment;
  check(byName, "");
  // Python looks first in the folder of its main file.
  if (main?.name.includes("/")) check(byName, `${dirname(main.name)}/`);
  for (const { name, files: [file], isFolder } of items) {
    const entries = !isFolder && /\.(?:zip|egg|whl)$/.test(name) && file.entries;
    if (entries) check(entries, "", ` in ${name}`);
  }
}

const IMPORT = /^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))/gm;

/** A folder keeps its name, so `import shop` does not find the `src/shop` of a shipped `src`. */
function warnOfBuriedPackages(context: BuildContext, main: ShippedFile): void {
  const { job: { shipment: { byName, items } }, conf, templateContainer, problems } = context;
  const folders = items.filter(({ name, isFolder }) =>
    isFolder && !byName.has(`${name}/__init__.py`)
  );
  if (folders.length === 0) return;
  const code = new TextDecoder().decode(main.bytes);
  const setsPath = code.includes("sys.path") || conf.has(`${DRIVER_ENV}PYTHONPATH`) ||
    templateContainer?.env?.some(({ name }) => name === "PYTHONPATH");
  if (setsPath) return;
  const imported = new Set(
    [...code.matchAll(IMPORT)].flatMap(([, from, names]) =>
      from ?? names.split(",").map((it) => it.trim().split(/\W/)[0])
    ),
  );
  const modules = [...byName.keys()].filter((path) => path.endsWith(".py"));
  const isPackage = (path: string): boolean => modules.some((it) => it.startsWith(`${path}/`));
  const isFound = (name: string): boolean =>
    HIDING_FILE.test(`${name}.py`) ||
    [name, join(dirname(main.name), name)].some((it) => isPackage(it) || byName.has(`${it}.py`));
  for (const { name: folder } of folders.filter(({ name }) => !imported.has(name))) {
    for (const name of imported) {
      const path = `${folder}/${name}`;
      // A lone file in any other folder, such as jobs/kafka.py, is often just named after a library.
      const isModule = SOURCE_FOLDER.test(folder) && byName.has(`${path}.py`);
      if (!(isModule || isPackage(path)) || isFound(name)) continue;
      problems.warn(
        ["files"],
        `${main.name} imports ${name}, which is shipped as ${folder}.${name} because a folder ` +
          `keeps its name; write ${folder}/* or ${path}${
            isModule ? ".py" : ""
          } in place of ${folder}`,
      );
    }
  }
}

const INTERPRETER_VARIABLES = ["PYSPARK_PYTHON", "PYSPARK_DRIVER_PYTHON"];
const INTERPRETER_KEYS = [
  "spark.pyspark.python",
  "spark.pyspark.driver.python",
  ...INTERPRETER_VARIABLES.flatMap((name) => [DRIVER_ENV + name, EXECUTOR_ENV + name]),
];

function checkInterpreters(context: BuildContext): void {
  const { conf, problems, templateContainer } = context;
  const given: [string | undefined, Path][] = [
    ...INTERPRETER_KEYS.map((key): [string | undefined, Path] => [conf.get(key), conf.origin(key)]),
    ...(templateContainer?.env ?? []).filter(({ name }) => INTERPRETER_VARIABLES.includes(name))
      .map((variable): [string | undefined, Path] => [variable.value, context.pathOf(variable)]),
  ];
  for (const [path, origin] of given) {
    const problem = path && interpreterProblem(context, normalize(path));
    if (problem) problems.warn(origin, problem);
  }
}

function interpreterProblem(context: BuildContext, path: string): string | undefined {
  const [, folder, inside] = /^([\w.-]+)\/([^$]+)$/.exec(path) ?? [];
  if (!folder) return undefined;
  // Spark unpacks an archive into the folder after its #, or else into one of its own name.
  const uri = context.conf.list(FILE_LISTS.archives)
    .find((uri) => (uri.split("#")[1] ?? uri.split("/").at(-1)) === folder);
  if (!uri) {
    const holder = context.job.shipment.files.find((file) =>
      ARCHIVE.test(file.name) && file.entries?.has(inside)
    );
    return holder && `nothing is unpacked into ${folder}; ` +
        `put ${holder.name}#${folder} in ${FILE_LISTS.archives}`;
  }
  const archive = shippedFile(context, uri);
  const problem = archive?.entries && findInterpreter(archive.entries, inside);
  return problem && `the interpreter comes from the archive ${archive.name}, ${problem}`;
}

const ARCHIVE = /\.(?:tar|tar\.gz|tgz|zip)$/;
const REPACK = "pack the environment inside the job's image";
/** Where images keep a Python. Homebrew and GitHub's runners keep theirs under /opt too. */
const IN_IMAGES = /^\/(?:(?:usr\/(?:local\/)?)?s?bin|opt(?!\/(?:homebrew|hostedtoolcache)\/))\//;
const MAX_LINKS = 40;
const MAX_PATH = 1024;

/** Follows the links from a path of an archive. Returns why they lead to no interpreter. */
function findInterpreter(entries: ArchiveEntries, wanted: string): string | undefined {
  const dangling = (target: string, reason: string): string =>
    `where ${wanted} is a link to ${JSON.stringify(target)}, ${reason}; ${REPACK}`;
  let path = wanted;
  for (let links = 0; links < MAX_LINKS; links++) {
    if (path.length > MAX_PATH) return undefined;
    const parts = path.split("/");
    const link = parts.map((_, index) => parts.slice(0, index + 1).join("/"))
      .find((start) => entries.get(start) !== undefined);
    if (link === undefined) {
      if (entries.has(path) || path.startsWith("../")) return undefined;
      if (links > 0) return dangling(path, "which the archive lacks");
      const deeper = [...entries.keys()].find((entry) => entry.endsWith(`/${wanted}`));
      return `which has no ${wanted}; ` +
        (deeper ? `it has ${JSON.stringify(deeper)}, so add that folder to the path` : REPACK);
    }
    const target = entries.get(link) + path.slice(link.length);
    if (target.startsWith("/") && target.length <= MAX_PATH) {
      return IN_IMAGES.test(target)
        ? undefined
        : dangling(target, "which dangles unless the image has that file");
    }
    path = join(dirname(link), target);
  }
  return dangling(path, "in a loop of links");
}
