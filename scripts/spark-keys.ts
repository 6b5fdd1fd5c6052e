// spark-keys.ts CLASSPATH...: writes the table of Spark's conf keys, from one class path for each
// version of Spark. It needs a JDK, and docs/development.md says which jars to give it.
const TABLE_FILE = new URL("../lib/spark/declared-keys.ts", import.meta.url);

const KEY = /^spark(?:\.[\w-]+)+$/;
/** Texts in the jars that only look like keys: the starts of keys, a file and protobuf's names. */
const NO_KEY =
  /^spark\.(?:(?:auth|driver|executor|network|properties|rpc|sql|ssl|task|worker)$|connect\.[A-Z])/;
/** Only Python reads these, so no jar has them. */
const PYTHON_KEYS = ["profile", "profile.dump", "profile.memory", "worker.memory"]
  .map((name) => `spark.python.${name}`);

function keysOf(classPath: string): string[] {
  const { success, stdout } = new Deno.Command("java", {
    args: ["-cp", classPath, `${import.meta.dirname}/SparkKeys.java`],
    stderr: "inherit",
  }).outputSync();
  if (!success) throw new Error(`cannot read the keys of ${classPath}`);
  const lines = new TextDecoder().decode(stdout).split("\n");
  return lines.filter((line) => KEY.test(line) && !NO_KEY.test(line));
}

if (Deno.args.length === 0) throw new Error("give the class path of each version of Spark");
const keys = [...new Set([...Deno.args.flatMap(keysOf), ...PYTHON_KEYS])].sort();
const names = keys.map((key) => key.slice("spark.".length));
Deno.writeTextFileSync(
  TABLE_FILE,
  `// Written by scripts/spark-keys.ts from Spark's jars. Do not edit.

/** Spark's conf keys without \`spark.\`, one to a line. */
export const DECLARED_KEYS: string = \`
${names.join("\n")}
\`;
`,
);
