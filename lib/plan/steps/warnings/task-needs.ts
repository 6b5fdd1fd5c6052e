// The paths and variables that a job's tasks use, as far as its settings and its code spell them out.
import type { ShippedFile } from "../../../job/shipped-file.ts";
import { referencesIn } from "../../../pod/references.ts";
import { FILE_LISTS } from "../../../spark/keys.ts";
import type { Path } from "../../../support/data.ts";
import type { BuildContext } from "../context.ts";

export interface Need {
  /**
   * `state`, `tables` and `output` are written by tasks, and `data` is read or written by them.
   * `file` is a path that an executor opens by itself, and no file system of Hadoop.
   */
  kind: "state" | "tables" | "output" | "data" | "file" | "variable";
  /** A path, a URL or the name of a variable. */
  value: string;
  origin: Path;
  /** The place in a shipped file that has it. */
  place?: string;
}

const WRITTEN_BY_TASKS: readonly [RegExp, Need["kind"]][] = [
  [/^spark\.sql\.streaming\.checkpointLocation$/, "state"],
  [/^spark\.checkpoint\.dir$/, "output"],
  [/^spark\.(?:sql|(?:hadoop\.)?hive\.metastore)\.warehouse\.dir$/, "tables"],
  [/^spark\.sql\.catalog\.[^.]+\.warehouse$/, "tables"],
];
const READ_BY_EXECUTORS =
  /^spark\.(?:executor\.(?:extra|default)|executorEnv\.|hadoop\.(?:fs|google)\.)/;
const LISTS: readonly string[] = Object.values(FILE_LISTS);

export function needsOfTasks(context: BuildContext, main?: ShippedFile): Need[] {
  const { sql, app_arguments = [], app_path = "" } = context.job.settings;
  // The driver sends executors any other main jar.
  const jar = context.kind === "jvm" && !main && /^local:\/\/(\/.*)/.exec(app_path)?.[1];
  return [
    ...jar ? [{ kind: "file", value: jar, origin: ["app_path"] } satisfies Need] : [],
    ...needsInConf(context),
    ...needsInArguments(app_arguments),
    ...sql === undefined ? [] : needsInSql(sql),
    ...main && context.kind === "python" ? needsInPython(main) : [],
  ];
}

function needsInConf({ conf, job: { settings } }: BuildContext): Need[] {
  const needs: Need[] = [];
  for (const { key, value, origin } of conf.entries()) {
    if (!origin) continue;
    const add = (kind: Need["kind"], values: Iterable<string> | null): void => {
      for (const value of values ?? []) needs.push({ kind, value, origin });
    };
    if (value.includes("/")) {
      const kind = WRITTEN_BY_TASKS.find(([pattern]) => pattern.test(key))?.[1];
      if (kind) add(kind, [value]);
      // The driver sends the rest of a list, and each pod must have its own `local:` files.
      else if (LISTS.includes(key)) add("file", value.match(/(?<=\blocal:(?:\/\/)?)\/[^/][^,#]*/g));
      else if (READ_BY_EXECUTORS.test(key)) add("file", value.match(PATH_IN_TEXT));
    }
    if (value.includes("$") && READ_BY_EXECUTORS.test(key)) {
      // Hadoop fills in ${env.NAME} in whichever process reads the key.
      add("variable", value.match(/(?<=\$\{env\.)\w+(?=\})/g));
      const byKubelet = settings.expand_env && key.startsWith("spark.executor");
      if (byKubelet) add("variable", referencesIn(value));
    }
    // Spark copies the driver's AWS keys into Hadoop's conf, but these two do not look there.
    if (/EnvironmentVariableCredentialsProvider|\.S3FileIO$/.test(value)) {
      const catalog = key.replace(/io-impl$/, "");
      if (!conf.has(`${catalog}s3.access-key-id`)) add("variable", ["AWS_ACCESS_KEY_ID"]);
      if (catalog !== key && !conf.has(`${catalog}client.region`)) add("variable", ["AWS_REGION"]);
    }
  }
  return needs;
}

const PATH_IN_TEXT = /(?<=^|[\s=:,"']|file:\/\/)\/[^/\s:,"'][^\s:,"']*/g;

/** Only an option's name, or a `file:` URL, says that Spark and not the driver's own code uses it. */
function needsInArguments(words: readonly string[]): Need[] {
  return words.flatMap((word, index): Need | [] => {
    const [, own, value] = /^(?:([\w.-]+)=)?((?:file:)?\/.*)/.exec(word) ?? [];
    if (!value) return [];
    const option = own ?? /^-[\w.-]+$/.exec(words[index - 1] ?? "")?.[0] ?? "";
    const origin = ["app_arguments", index];
    if (/checkpoint/i.test(option)) return { kind: "state", value, origin };
    if (/warehouse/i.test(option)) return { kind: "tables", value, origin };
    if (/(?:^|[-_.])out(?:put)?[-_.]?(?:path|dir|location)?$/i.test(option)) {
      return { kind: "output", value, origin };
    }
    return value.startsWith("file:") ? { kind: "data", value, origin } : [];
  });
}

const lineAt = (text: string, index: number): number => text.slice(0, index).split("\n").length;
/** Each match costs a count of lines, and more warnings would say nothing new. */
const MAX_MATCHES = 50;

const SQL_PATH =
  /--.*|\/\*[^]*?(?:\*\/|$)|\b(?:(DIRECTORY)|LOCATION|path)\s*(?:=\s*)?['"]((?:file:)?\/[^'"\n]*)|\b\w+\.`((?:file:)?\/[^`\n]*)/gi;

function needsInSql(sql: string): Need[] {
  return sql.matchAll(SQL_PATH).filter((match) => match[2] ?? match[3]).take(MAX_MATCHES).map((
    { 1: written, 2: quoted, 3: table, index },
  ): Need => ({
    kind: written ? "output" : "data",
    value: quoted ?? table,
    origin: ["sql", lineAt(sql, index)],
  })).toArray();
}

/** `.read` or `.write` with the calls that follow it, or a call of an RDD that takes a path. */
const SPARK_IO =
  /\.(?:(read|write)(?:Stream)?(?:[\s\\]{0,200}\.\w+\((?:[^()]|\([^()]{0,500}\)){0,500}\)){1,50}|(?:saveAs\w+File|setCheckpointDir|(textFile))\([^()]{0,500})/g;
const PATH_ARGUMENT =
  /(?:\.(?:csv|json|orc|parquet|text|xml|load|save|start|\w+File|setCheckpointDir)\(\s*|\b(path|checkpointLocation)(?:["']\s*,|=)\s*)[fr]?["']((?:file:)?\/[^"'\n]*)/g;
/** The calls that run a function on executors. */
const TAKES_FUNCTION = String
  .raw`(?:udf|\.(?:map|flatMap|mapPartitions|foreach|foreachPartition|\w+InPandas))\(\s*`;
const VARIABLE = /\benviron\[["'](\w+)["']\]/g;

const foundInCode = new WeakMap<ShippedFile, Need[]>();

function needsInPython(file: ShippedFile): Need[] {
  const known = foundInCode.get(file);
  if (known) return known;
  const code = new TextDecoder().decode(file.bytes).replace(/\r\n?/g, "\n").replace(
    /(?<=^|\s)#.*|"""[^]*?"""/gm,
    blank,
  );
  const needs: Need[] = [];
  const add = (kind: Need["kind"], value: string, index: number): void => {
    if (needs.length === MAX_MATCHES) return;
    const place = `${file.name}:${lineAt(code, index)}`;
    needs.push({ kind, value, origin: ["app_path"], place });
  };
  for (const { 0: calls, 1: verb, 2: textFile, index } of code.matchAll(SPARK_IO)) {
    const kind = verb === "read" || textFile ? "data" : "output";
    for (const { 1: option, 2: path, index: offset } of calls.matchAll(PATH_ARGUMENT)) {
      add(option === "checkpointLocation" ? "state" : kind, path, index + offset);
    }
  }
  for (const { 0: body, index } of code.includes("environ[") ? functionsOfTasks(code) : []) {
    for (const { 1: name, index: offset } of body.matchAll(VARIABLE)) {
      const setsIt = new RegExp(
        `\\[["']${name}["']\\] *=[^=]|setExecutorEnv|executorEnv\\.${name}`,
      );
      if (needs.length < MAX_MATCHES && !setsIt.test(code)) add("variable", name, index + offset);
    }
  }
  foundInCode.set(file, needs);
  return needs;
}

function blank(text: string): string {
  return text.replace(/[^\n]+/g, "");
}

/** The lambdas and the top-level functions that a script hands to Spark. */
function functionsOfTasks(code: string): RegExpExecArray[] {
  const calls = [...code.matchAll(new RegExp(`${TAKES_FUNCTION}(?:lambda\\b.*|(\\w+))`, "g"))];
  const handed = new Set(calls.map(([, name]) => name));
  const definitions = [...code.matchAll(/^(@[\w.]*udf\b.*\n)?def (\w+).*(?:\n(?:[ \t)].*)?$)*/gm)];
  return [...calls, ...definitions.filter(([, marked, name]) => marked || handed.has(name))];
}
