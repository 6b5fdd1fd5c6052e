import { faultOf, unknownParam } from "../../../job/params.ts";
import { scheduledParamsOf } from "../../../job/scheduled-params.ts";
import { markersIn, type SqlToken } from "../../../spark/sql.ts";
import type { BuildContext } from "../context.ts";
import { credentialsInJob } from "../../../secrets/data.ts";
import { KnownSecrets } from "../../../secrets/known.ts";
import { credentialsInMarkers } from "../../../secrets/sql.ts";

/** Refuses a value that is not of its type, and a marker that Spark would not bind. */
export function checkParams({ job, problems }: BuildContext, statements: SqlToken[][]): void {
  const params = job.settings.sql_params ?? {};
  for (const [name, { type, value }] of Object.entries(params)) {
    const fault = !scheduledParamsOf(job)?.params[name] && faultOf({ type }, value);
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

/** The credentials in the job's SQL params, by param. */
export function paramCredentials(
  { conf, job: { settings } }: BuildContext,
  statements: SqlToken[][],
): Map<string, string[]> {
  if (!settings.sql_params) return new Map();
  const known = new KnownSecrets(credentialsInJob(settings, conf.entries()));
  return credentialsInMarkers(settings.sql_params, statements, known);
}
