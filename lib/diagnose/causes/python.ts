import { basename } from "pathe";
import { ADD_BUILD } from "../../job/files.ts";
import { LINKS_VARIABLE } from "../../plan/steps/application/image-files.ts";
import { HIDING_FILE, SOURCE_FOLDER } from "../../plan/steps/warnings/python-pitfalls.ts";
import { FILE_LISTS, K8S } from "../../spark/keys.ts";
import { driverConf, sparkContainer } from "../../model/driver.ts";
import { distributionOf, isWellKnown } from "./distributions.ts";
import { type Fix, image, mainFile, present, type Side } from "./fixes.ts";
import { listAt } from "./pods.ts";
import { inConf, pattern, raw, type Rule } from "./rule.ts";

/** The name of the archive that Spark unpacks to the first folder of a relative path. */
function archiveWith(side: Side, path = ""): string | undefined {
  const [folder] = path.replace(/^\.\//, "").split("/");
  return listAt(side, FILE_LISTS.archives).map((uri) => uri.split("#"))
    .map(([uri, alias]) => ({ name: basename(uri.split("?")[0]), alias }))
    .find(({ name, alias }) => (alias ?? name) === folder)?.name;
}

function pythonFiles(side: Side): string[] {
  return [mainFile(side) ?? "", ...listAt(side, FILE_LISTS.python)].map((uri) => basename(uri));
}

const COMMON_LIBRARY = /^(?:boto3|csv|delta|email|kafka|numpy|pandas|pyarrow|requests|yaml)\.py$/;
const SHADOWED = pattern(
  raw`'(\w{1,100})' is not a package`,
  raw`(?:module|from) '(\w{1,100})' (?:has no attribute|\()`,
);

/** A module of the job's own may simply lack a name, so only the main file and known names count. */
function shadowingFile(side: Side, text: string): string | undefined {
  const [, notPackage, lacking] = SHADOWED.exec(text) ?? [];
  const [file, files] = [`${notPackage ?? lacking}.py`, pythonFiles(side)];
  const isSure = notPackage || file === files[0] || HIDING_FILE.test(file) ||
    COMMON_LIBRARY.test(file);
  if (isSure && files.includes(file)) return file;
  // PySpark imported the job's file in place of a standard module, and that file imported PySpark.
  const isCircular = /partially initialized module 'py(?:spark|4j)/.test(text);
  return isCircular ? files.find((it) => HIDING_FILE.test(it)) : undefined;
}

/** Only a built image is both named by its digest and tied to an architecture. */
function isBuilt(side: Side): boolean {
  const architecture = driverConf(side.driver, `${K8S}node.selector.kubernetes.io/arch`);
  return architecture !== undefined && image(side).includes("@sha256:");
}

function addModule(side: Side, text: string, quotable?: string): Fix {
  const [, module = "", name] = /No module named '?((\w{1,100})[\w.]{0,100})/.exec(text) ?? [];
  const inImage = sparkContainer(side.driver).env?.find((it) => it.name === LINKS_VARIABLE)?.value;
  const linked = inImage?.split(" ") ?? [];
  const own = [...pythonFiles(side).slice(1), ...linked]
    .find((file) => /^(\w+)(?:$|\.py$|[.-].*(?:zip|egg|whl)$)/.exec(file)?.[1] === (name ?? "")) ??
    (archiveWith(side, name) && name);
  const inFiles = (suggestion: string): Fix => ({ setting: "files", suggestion });
  if (own) {
    return inFiles(
      `The job already ships ${own}. Check that it holds the module under the path that is imported`,
    );
  }
  const environment = archiveWith(side, driverConf(side.driver, "spark.pyspark.python"));
  const ofExecutors = side.role === "executor"
    ? ". Executors do not see what only the driver has"
    : "";
  const mayBeOwn = name !== undefined && !isWellKnown(module);
  const aliases = listAt(side, FILE_LISTS.archives).map((uri) => uri.split("#")[1] ?? "");
  const folder = mayBeOwn && [...aliases, ...linked].find((it) => SOURCE_FOLDER.test(it));
  const ship = folder
    ? `The job ships the folder ${folder}, and a folder keeps its name. To import what it holds, ` +
      `write ${folder}/*${quotable === module ? ` or ${folder}/${name}` : ""} in \`files\``
    : "Ship your own module with `files`";
  if (environment) {
    return inFiles(
      `${ship}, or install a library in the environment in ${environment}${ofExecutors}`,
    );
  }
  if (name === "pyspark" || name === "py4j") {
    return { setting: "image", suggestion: `Import only what the PySpark in ${image(side)} has` };
  }
  // PySpark names a library that it lacks by its title.
  const [, title = "", least] = /(\w{1,40}) >= ([\d.]{1,20}) must be installed/.exec(text) ?? [];
  const wanted = quotable === (module || title) &&
    (name ? distributionOf(module) : `${title.toLowerCase()}>=${least}`);
  const line = wanted
    ? `\`requirements: [${wanted}${/^pandas\b/.test(wanted) ? ", pyarrow" : ""}]\``
    : "its package to `requirements`";
  const build = isBuilt(side) ? "" : `, and ${ADD_BUILD}`;
  const install = `If it is a library, add ${line}${build}`;
  return mayBeOwn
    ? inFiles(`${ship}. ${install}${ofExecutors}`)
    : { setting: "requirements", suggestion: `${install}. ${ship}${ofExecutors}` };
}

/** Python's interpreter and modules. */
export const PYTHON: readonly Rule[] = [
  {
    cause: "python_missing",
    pattern: /Cannot run program "([^"]{0,200}python[^"]{0,20})"/,
    message: "The Python interpreter cannot be run",
    fix(side, text): Fix {
      const archive = archiveWith(side, /program "([^"]+)"/.exec(text)?.[1]);
      return inConf(
        archive
          ? `It comes from the archive ${archive}, where it is missing or is a link to a Python ` +
            `that only the packing machine has. Pack the environment inside ${image(side)}`
          : `Set ${present(side, "spark.pyspark.python")} to a Python that is in ${image(side)}, ` +
            "or use an image that has one",
      );
    },
  },
  {
    cause: "python_version_mismatch",
    pattern: /Python in worker has different version/,
    message: "Driver and executors run different versions of Python",
    fix(side, text): Fix {
      const [, worker, driver] =
        /version:? \(?(\d[\d., ]{1,5}\d)\)? than that in driver:? (\d\.\d+)/
          .exec(text) ?? [];
      return inConf(
        `${worker ? `Executors have ${worker} and the driver ${driver}. ` : ""}Give both one ` +
          `image and one ${present(side, "spark.pyspark.python")}, and no ` +
          present(side, "spark.pyspark.driver.python"),
      );
    },
  },
  {
    cause: "module_shadowed",
    pattern: /is not a package|has no attribute|cannot import name/,
    when: (side, text) => shadowingFile(side, text) !== undefined,
    message: "A file of the job has the name of a Python module, and hides it",
    fix: (side, text) => ({
      setting: "files",
      suggestion: `Rename ${
        shadowingFile(side, text)
      }, since Python imports it in that module's place`,
    }),
  },
  {
    cause: "module_missing",
    pattern: pattern(
      raw`No module named '?([\w.]{1,200})`,
      raw`(?:\] |ImportError: )(\w{1,40}) >= [\d.]+ must be installed`,
    ),
    message: "A Python module is missing",
    fix: addModule,
  },
  {
    cause: "import_failed",
    pattern:
      /^ImportError: (?:cannot import name '(\w{1,100})'|([\w.+-]{1,100}): cannot open shared)?/m,
    message: "A Python module is there, but cannot be imported",
    fix: (side, text) =>
      isBuilt(side) && !text.includes("cannot open shared")
        ? { setting: "requirements", suggestion: "Require the version that the code expects" }
        : {
          setting: "image",
          suggestion: `Install the version that the code expects, and all it needs, in ${
            image(side)
          }`,
        },
  },
  {
    cause: "python_syntax",
    pattern: /^(?:Syntax|Indentation|Tab)Error/m,
    message: "A Python file cannot be parsed",
    fix: (side) => ({ suggestion: `Correct it, for the version of Python in ${image(side)}` }),
  },
];
