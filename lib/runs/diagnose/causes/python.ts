import { type Fix, image, present } from "./fixes.ts";
import { conf, pattern, raw, type Rule } from "./rule.ts";

/** Python's interpreter and modules. */
export const PYTHON: readonly Rule[] = [
  {
    cause: "python_missing",
    pattern: /Cannot run program "([^"]{0,200}python[^"]{0,20})"/,
    message: "The Python interpreter cannot be run",
    fix: (side) =>
      conf(
        `Set ${present(side, "spark.pyspark.python")} to a Python that is in ${image(side)}, or ` +
          "use an image that has one",
      ),
  },
  {
    cause: "python_version_mismatch",
    pattern: /Python in worker has different version/,
    message: "Driver and executors run different versions of Python",
    fix(side, text): Fix {
      const [, worker, driver] =
        /version:? \(?(\d[\d., ]{1,5}\d)\)? than that in driver:? (\d\.\d+)/
          .exec(text) ?? [];
      return conf(
        `${worker ? `Executors have ${worker} and the driver ${driver}. ` : ""}Give both one ` +
          `image and one ${present(side, "spark.pyspark.python")}, and no ` +
          present(side, "spark.pyspark.driver.python"),
      );
    },
  },
  {
    cause: "module_missing",
    pattern: pattern(
      raw`No module named '?([\w.]{1,200})`,
      raw`(?:\] |ImportError: )(\w{1,40}) >= [\d.]+ must be installed`,
    ),
    message: "A Python module is missing",
    fix: (side) => ({
      setting: "files",
      suggestion: `Ship your own module with \`files\`, or install a library in ${image(side)}` +
        (side.role === "executor" ? ". Executors do not see what only the driver has" : ""),
    }),
  },
  {
    cause: "import_failed",
    pattern:
      /^ImportError: (?:cannot import name '(\w{1,100})'|([\w.+-]{1,100}): cannot open shared)?/m,
    message: "A Python module is there, but cannot be imported",
    fix: (side) => ({
      setting: "image",
      suggestion: `Install the version that the code expects, and all it needs, in ${image(side)}`,
    }),
  },
  {
    cause: "python_syntax",
    pattern: /^(?:Syntax|Indentation|Tab)Error/m,
    message: "A Python file cannot be parsed",
    fix: (side) => ({ suggestion: `Correct it, for the version of Python in ${image(side)}` }),
  },
];
