import {
  type ClientOptions,
  RunError,
  type RunReport,
  type RunSummary,
  SparkOnK8S,
} from "../../api/mod.ts";
import { historyName } from "../../display/trends.ts";
import { wordFinding } from "../output/advice.ts";
import { asFailure, EXIT, exitCodeOf } from "../output/failures.ts";
import type { Result, Terminal } from "../output/terminal.ts";
import { refuseTogether } from "../parsing/command.ts";
import type { FlagValues } from "../parsing/flags.ts";
import * as flag from "../parsing/flags.ts";

export const CLUSTER_FLAGS = {
  namespace: flag.text("NAME", "Use this namespace"),
  kubeconfig: flag.text("FILE", "Use this kubeconfig"),
  context: flag.text("NAME", "Use this context of the kubeconfig"),
};

export const HISTORY_FLAG = {
  history: flag.text(
    "FOLDER",
    "Read past runs from this folder, and not from an installed monitor",
  ),
};

/** For a command that also answers for runs which the cluster has forgotten. */
export const READING_FLAGS = { ...CLUSTER_FLAGS, ...HISTORY_FLAG };

/** A command that reads a job file passes `use_defaults: false`. */
export function clientFor(
  terminal: Terminal,
  flags: FlagValues<typeof CLUSTER_FLAGS> & { all_namespaces?: boolean; history?: string },
  options: ClientOptions = {},
): SparkOnK8S {
  refuseTogether(flags, "namespace", "all_namespaces");
  const { namespace, kubeconfig: config_file, context, history } = flags;
  const on_warning = (message: string): void => terminal.warn(message);
  return new SparkOnK8S({
    namespace,
    config_file,
    context,
    history,
    env: terminal.io.env,
    on_warning,
    on_recalled: (run) => noteRecalled(terminal, run),
    ...options,
  });
}

export function noteRecalled(terminal: Terminal, { app_id, from_history }: RunSummary): void {
  if (from_history) {
    terminal.note(`The answer for run ${app_id} is from ${historyName(from_history)}`);
  }
}

/** Adds fields that are known beforehand to a command's result, whether or not it then fails. */
export async function withFields(
  fields: object,
  work: () => Promise<Result | void>,
): Promise<Result> {
  const result = await work().catch((error: unknown): Result => ({ error: asFailure(error) }));
  return { ...result, fields: { ...fields, ...result?.fields } };
}

/** Says that a listing found nothing. A null namespace means every namespace. */
export async function noteEmpty(
  terminal: Terminal,
  client: SparkOnK8S,
  namespace: string | null,
  nothing: string,
): Promise<void> {
  if (terminal.writesDocument) return;
  const advice = namespace === null ? [] : await client.adviseNamespace({ namespace });
  terminal.note(terminal.withAdvice(`${nothing} in ${namespace ?? "any namespace"}`, ...advice));
}

export const WAIT_FLAGS = {
  timeout: flag.number("SECONDS", "Stop waiting after this long"),
  stall_timeout: flag.number(
    "SECONDS",
    "How long to wait on an image pull error or a missing object; 120 by default",
  ),
  sidecar_timeout: flag.number(
    "SECONDS",
    "How long a sidecar may outlive the driver; 300 by default",
  ),
  linger_timeout: flag.number(
    "SECONDS",
    "How long a silent driver may live after Spark stops; 300 by default",
  ),
  api_timeout: flag.number(
    "SECONDS",
    "How long to retry an unreachable API server; 900 by default",
  ),
  report_interval: flag.number(
    "SECONDS",
    "How often to say what the run is waiting for; 60 by default",
  ),
};

/** Resolves to the report of a submit or a wait, even if the run failed. */
export function reportOf<Report extends RunReport>(call: Promise<Report>): Promise<Report> {
  return call.catch((error: unknown) =>
    error instanceof RunError ? error.report as Report : Promise.reject(error)
  );
}

export function resultOf(terminal: Terminal, { error, ...fields }: RunReport): Result {
  return {
    fields: {
      ...fields,
      findings: fields.findings.map((it) => wordFinding(it, terminal.withAdvice)),
    },
    error,
    findings: fields.findings,
    exitCode: exitCodeOf(error, fields.ending),
  };
}

/** Holds a tunnel open until its pod ends. If the API server is lost, the outcome is unknown. */
export async function untilClosed(
  terminal: Terminal,
  tunnel: { closed: Promise<void> },
  ended: string,
): Promise<Result | void> {
  const error = await tunnel.closed.catch(asFailure);
  if (!error) return terminal.note(ended);
  return { error, exitCode: error.code === "api_error" ? EXIT.unknown : undefined };
}
