import { faultOf, unknownParam } from "../../../job/params.ts";
import { isCode, markersIn, type SqlToken } from "../../../spark/sql.ts";
import { credentialsInData, KnownSecrets } from "../../../secrets/known.ts";
import { credentialsIn } from "../../../secrets/text.ts";
import type { BuildContext } from "../context.ts";
import { confCredentials } from "../../../secrets/conf.ts";
import { valuesIn } from "../../../secrets/sql.ts";

/** Refuses a value that is not of its type, and a marker that Spark would not bind. */
export function checkParams({ job, problems }: BuildContext, statements: SqlToken[][]): void {
  const params = job.settings.sql_params ?? {};
  for (const [name, { type, value }] of Object.entries(params)) {
    const fault = faultOf({ type }, value);
    if (fault) problems.error(["sql_params", name, "value"], fault);
  }
  const known = Object.keys({ ...job.params, ...params });
  for (const { name, token, certain } of statements.flatMap(markersIn)) {
    const at = ["sql", token.line];
    if (!Object.hasOwn(params, name)) {
      if (certain) problems.error(at, unknownParam(name, known));
    } else if (token.kind === "setting") {
      problems.error(at, `Spark does not bind :${name} in SET; set this key in spark_conf`);
    }
  }
  const quoted = new Set(known.flatMap((name) => [`':${name}'`, `":${name}"`]));
  for (const { text, line } of statements.flat().filter(({ text }) => quoted.has(text))) {
    problems.warn(["sql", line], `${text} is only text; a marker has no quotes`);
  }
}

/**
 * The credentials in the params, by param. Its name tells, or its value, or the place of its
 * marker, or another setting that has the same value as a credential.
 */
export function paramCredentials(
  { conf, job: { settings } }: BuildContext,
  statements: SqlToken[][],
): Map<string, string[]> {
  const found = new Map<string, string[]>();
  if (!settings.sql_params) return found;
  const roles = Map.groupBy(statements.flatMap(rolesOfMarkers), ({ param }) => param);
  const inConf = conf.entries().flatMap(({ key, value }) => confCredentials(key, value));
  const known = new KnownSecrets(credentialsInData(settings, "", inConf));
  for (const [param, { value }] of Object.entries(settings.sql_params)) {
    const names = new Set([param, ...roles.get(param)?.map(({ role }) => role) ?? []]);
    const secrets = [...names].flatMap((name) => credentialsIn(name, value)).filter(Boolean);
    known.hide(value, (secret) => (secrets.push(secret), secret));
    if (secrets.length > 0) found.set(param, secrets);
  }
  return found;
}

/** The option or column that each marker is given to, as it would be for a string in its place. */
function rolesOfMarkers(statement: SqlToken[]): { param: string; role: string }[] {
  const markers = new Map(markersIn(statement).map(({ token, name }) => [token, name]));
  const code = statement.filter(isCode);
  const bound = code.flatMap((token, at): SqlToken[] => {
    if (markers.has(code[at + 1]) && token.text === ":") return [];
    if (!markers.has(token)) return [token];
    const literal: SqlToken = { ...token, kind: "string", text: "''" };
    markers.set(literal, markers.get(token)!);
    return [literal];
  });
  return valuesIn(bound).filter(({ token }) => markers.has(token))
    .map(({ token, name }) => ({ param: markers.get(token)!, role: name }));
}
