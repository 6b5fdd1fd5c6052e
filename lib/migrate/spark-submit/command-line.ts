import { SparkOnK8SError } from "../../support/errors.ts";
import { suggest } from "../../support/suggest.ts";

/** spark-submit's options that are another name for a conf key. */
export const CONF_OPTIONS: ReadonlyMap<string, string> = new Map(Object.entries({
  "--master": "spark.master",
  "--deploy-mode": "spark.submit.deployMode",
  "--name": "spark.app.name",
  "--jars": "spark.jars",
  "--packages": "spark.jars.packages",
  "--exclude-packages": "spark.jars.excludes",
  "--repositories": "spark.jars.repositories",
  "--py-files": "spark.submit.pyFiles",
  "--files": "spark.files",
  "--archives": "spark.archives",
  "--driver-memory": "spark.driver.memory",
  "--driver-cores": "spark.driver.cores",
  "--driver-java-options": "spark.driver.extraJavaOptions",
  "--driver-library-path": "spark.driver.extraLibraryPath",
  "--driver-class-path": "spark.driver.extraClassPath",
  "--driver-default-class-path": "spark.driver.defaultExtraClassPath",
  "--executor-memory": "spark.executor.memory",
  "--executor-cores": "spark.executor.cores",
  "--num-executors": "spark.executor.instances",
  "--principal": "spark.kerberos.principal",
  "--keytab": "spark.kerberos.keytab",
}));

export const PROPERTIES_OPTIONS = ["--properties-file", "--extra-properties-file"];

const SWITCHES = ["--verbose", "-v", "--supervise", "--load-spark-defaults"];
const WITH_VALUE = [
  ...CONF_OPTIONS.keys(),
  ...PROPERTIES_OPTIONS,
  "--class",
  "--conf",
  "-c",
  "--proxy-user",
  "--queue",
  "--total-executor-cores",
];

export interface SubmitCommand {
  options: [name: string, value: string][];
  appPath: string;
  appArguments: string[];
}

/** Splits the words of a spark-submit command. Its options end at the first other word. */
export function parseSubmitCommand(words: readonly string[]): SubmitCommand {
  if (/^\S*spark-submit\s/.test(words[0])) {
    refuse("spark-submit", "give the command without quotes around it");
  }
  const rest = words.slice(/(?:^|[/\\])spark-submit(?:\.cmd)?$/.test(words[0] ?? "") ? 1 : 0);
  const options: [string, string][] = [];
  while (rest[0]?.startsWith("-")) {
    const [, name, inline] = /^([^=]*)(?:=(.*))?$/s.exec(rest.shift()!)!;
    const takesValue = WITH_VALUE.includes(name);
    if (!takesValue && !SWITCHES.includes(name)) {
      refuse(name, `is not an option for submitting an application${suggest(name, WITH_VALUE)}`);
    }
    const value = takesValue ? inline ?? rest.shift() ?? refuse(name, "needs a value") : "";
    options.push([name === "-c" ? "--conf" : name, value]);
  }
  const appPath = rest.shift() ?? refuse("spark-submit", "the command names no application file");
  if (/^(?:spark-internal|(?:py)?spark-shell|sparkr-shell)$/.test(appPath)) {
    refuse(
      appPath,
      "a shell or a built-in server cannot run as a job; name the jar that holds its class",
    );
  }
  return { options, appPath, appArguments: rest };
}

export function refuse(path: string, message: string): never {
  throw new SparkOnK8SError("invalid_job", [{ path, message }]);
}
