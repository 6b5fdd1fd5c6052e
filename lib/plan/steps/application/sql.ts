import {
  SQL_RESULT,
  SQL_RUNNER,
  SQL_SECRET_DIRECTORY,
  SQL_STATEMENTS,
} from "../../../programs/contract.ts";
import { RESULT_PY, SQL_PY } from "../../../programs/embedded.ts";
import { swallowedBy } from "../../../spark/sql-free-text.ts";
import { firstThatMayBeLastQuery, splitSql, type SqlToken } from "../../../spark/sql.ts";
import { namesASecret, namesSomeKey } from "../../../secrets/names.ts";
import { confCredentials } from "../../../secrets/conf.ts";
import type { BuildContext } from "../context.ts";
import {
  confKeyOf,
  findCredentials,
  mayHoldCredential,
  type SqlValue,
  valuesIn,
  VARIABLE,
} from "../../../secrets/sql.ts";
import { checkParams, paramCredentials } from "./sql-params.ts";

const ORIGIN = ["sql"];
const SUBSTITUTE_KEY = "spark.sql.variable.substitute";
const SET_BY_OTHERS =
  /^(?:env:|system:|spark\.(?:app\.(?:id|startTime|submitTime)|master|sql\.warehouse\.dir)$)/;
/** An error quotes 32 characters on each side of its place, in the executors' logs too. */
const MARGIN = " ".repeat(32);

/** The files that run the SQL, by name. SQL that holds a credential goes in the run's Secret. */
export function sqlFiles(context: BuildContext, sql: string): Record<string, string> {
  const { problems, job } = context;
  const { statements, unclosed } = splitSql(sql);
  if (unclosed) problems.error([...ORIGIN, unclosed.line], `the ${unclosed.what} never closes`);
  else if (statements.length === 0 && job.settings.sql_file === undefined) {
    problems.error(ORIGIN, "holds no statement");
  }
  for (const { word, line } of statements.flatMap((it) => swallowedBy(it) ?? [])) {
    problems.error(
      [...ORIGIN, line],
      `a ; is missing before ${word}, so Spark would take this statement for a part of the one ` +
        "before it; if it belongs to a value, put that value in backticks",
    );
  }
  checkParams(context, statements);
  const taken = job.shipment.files.find(({ name }) =>
    [SQL_RUNNER, SQL_STATEMENTS, SQL_RESULT].includes(name)
  );
  if (taken) problems.error(["files"], `the name ${taken.name} is reserved`);
  // Spark 4.0 has scripts, but switched off.
  if (statements.flat().some(({ text }) => text === ";")) {
    context.conf.setDefault("spark.sql.scripting.enabled", "true");
  }

  const values = statements.flatMap(valuesIn);
  const { secrets, variables, tokens } = findCredentials(values);
  for (const name of checkVariables(context, statements.flat(), values)) {
    if (isSecretVariable(context, name)) variables.add(name);
  }
  for (const { token, name, isSetting } of values) {
    if (isSetting && tokens.has(token)) variables.add(confKeyOf(name));
  }
  const written = (token: SqlToken): string =>
    mayHoldCredential(token)
      ? token.text.replace(/[^\n]+/g, " ")
      : tokens.has(token) && token.kind === "string"
      ? MARGIN + token.text + MARGIN
      : token.text;
  const texts = statements.map((statement) => statement.map(written).join("").trim());
  const format = job.resultFormat;
  const from = format && firstThatMayBeLastQuery(statements);
  if (format && from === undefined) problems.error(ORIGIN, "holds no query whose rows to save");
  const call = `main(${JSON.stringify([...variables])}, "${format ?? ""}", ${from ?? 0})`;
  const runner = {
    [SQL_RUNNER]: `${SQL_PY}\n\n${call}\n`,
    ...format && { [SQL_RESULT]: RESULT_PY },
  };
  if (secrets.size > 0) context.credentialKeys.push("sql");
  for (const [param, found] of paramCredentials(context, statements)) {
    context.credentialKeys.push(`sql_params.${param}`);
    for (const secret of found) secrets.add(secret);
  }
  const script = JSON.stringify([texts, [...secrets], job.settings.sql_params ?? {}]);
  if (secrets.size === 0) return { ...runner, [SQL_STATEMENTS]: script };

  for (const secret of secrets) context.credentials.add(secret);
  context.secretData.set(SQL_STATEMENTS, script);
  const items = [{ key: SQL_STATEMENTS, path: SQL_STATEMENTS }];
  const volume = { name: "spark-on-k8s-sql", secret: { secretName: context.id.appId, items } };
  context.mountVolume(volume, { mountPath: SQL_SECRET_DIRECTORY, readOnly: true }, ORIGIN);
  return runner;
}

/** Warns of each `${name}` that Spark would replace by nothing. Returns all the names. */
function checkVariables(
  context: BuildContext,
  tokens: SqlToken[],
  values: SqlValue[],
): Set<string> {
  const { conf, job: { settings }, problems } = context;
  const byToken = new Map(values.filter(({ isSetting }) => isSetting).map((v) => [v.token, v]));
  const set = new Map(conf.entries().map(({ key, value }) => [key, value]));
  for (const key of Object.keys(settings.spark_conf_from_secrets ?? {})) set.set(key, "");
  const names = new Set<string>();
  for (const token of tokens) {
    if (token.kind === "comment") continue;
    const substitutes = set.get(SUBSTITUTE_KEY)?.toLowerCase() !== "false";
    for (const [variable, written] of substitutes ? token.text.matchAll(VARIABLE) : []) {
      const name = confKeyOf(written);
      if (!names.has(name) && !set.has(name) && !SET_BY_OTHERS.test(name)) {
        const problem = `nothing sets ${variable}, so Spark leaves it empty`;
        problems.warn([...ORIGIN, token.line], `${problem}; SET it first, or add it to spark_conf`);
      }
      names.add(name);
    }
    const setting = byToken.get(token);
    if (setting) set.set(confKeyOf(setting.name), setting.value);
  }
  return names;
}

function isSecretVariable({ conf, job: { settings } }: BuildContext, name: string): boolean {
  return (namesASecret(name) && !namesSomeKey(name)) ||
    Object.hasOwn(settings.spark_conf_from_secrets ?? {}, name) ||
    Object.hasOwn(settings.secret_values ?? {}, name.replace(/^env:/, "")) ||
    confCredentials(name, conf.get(name) ?? "").length > 0;
}
