import { type Advice, type RunSelector, SparkOnK8SError } from "../../api/mod.ts";

/** What every page knows. */
export interface Site {
  /** The start of every path, which is the token. */
  base: string;
  /** Null if all namespaces are shown. */
  namespace: string | null;
  context: string;
  /** Adds to a text the command lines that its advice stands for. */
  withAdvice(text: string, ...advice: readonly (Advice | null)[]): string;
  /** A command line for the cluster that is shown. */
  commandLine(words: string): string;
}

export function runPath({ base }: Site, { namespace, app_id }: RunSelector, rest = ""): string {
  return `${base}/runs/${encodeURIComponent(namespace)}/${encodeURIComponent(app_id)}${rest}`;
}

/** The list of one job's runs. */
export function jobPath({ base }: Site, name: string): string {
  return `${base}/?${new URLSearchParams({ name })}`;
}

export interface JobPlace {
  namespace: string;
  name: string;
}

/** The charts of one job's past runs. */
export function historyPath({ base }: Site, { namespace, name }: JobPlace): string {
  return `${base}/jobs/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;
}

/** A command line for the namespace that is shown. */
export function commandFor({ namespace, commandLine }: Site, words: string): string {
  return commandLine(namespace === null ? words : `${words} -n ${namespace}`);
}

/** A copy of the query with these changes. A null removes its name. */
export function queryWith(
  query: URLSearchParams,
  changes: Record<string, string | number | null>,
): string {
  const next = new URLSearchParams(query);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) next.delete(name);
    else next.set(name, String(value));
  }
  return `?${next}`;
}

/** The pages have links to look at a run and to list runs, and have no flag to pass. */
export function needsCommand(advice: Advice | null): boolean {
  return advice !== null && !("run" in advice) && advice.action !== "list_all" &&
    advice.action !== "wait_for_turn";
}

export function describeError(site: Site, error: unknown): string {
  return error instanceof SparkOnK8SError
    ? site.withAdvice(error.message, ...error.advice.filter(needsCommand))
    : String(error);
}
