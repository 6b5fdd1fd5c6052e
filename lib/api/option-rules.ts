// What each option of the library must be.
import type { Prices } from "../analysis/types.ts";
import type { CallOptions } from "../kube/requests.ts";
import { areLimits, LIMITS_MUST } from "../plan/budget.ts";
import { parseSelector } from "../pod/selector.ts";
import type { DeployOptions } from "../deploy/types.ts";
import type { DiagnoseOptions } from "../diagnose/diagnose.ts";
import type { RunFilter } from "../runs/manage/filter.ts";
import type { PruneOptions } from "../runs/manage/prune.ts";
import type { DeleteOptions } from "../runs/manage/stop.ts";
import type { UiOptions } from "../runs/manage/ui.ts";
import type { ServerOptions, TunnelOptions } from "../connect/types.ts";
import type { SubmitOptions } from "../runs/create/types.ts";
import type { RunStatus } from "../model/types.ts";
import type { LogOptions } from "../runs/logs/logs.ts";
import type { WaitOptions } from "../runs/wait/types.ts";
import { getOwn, isMapping } from "../support/data.ts";
import type { ReadLogOptions, ReportOptions, TuneOptions } from "./analysis.ts";
import type { StarterOptions } from "./authoring.ts";
import type { ClientOptions, ListOptions, NamespaceOptions, SetupOptions } from "./client.ts";
import type { DiffOptions } from "./diff.ts";
import type { JobOptions, SettingsOptions } from "./job-spec.ts";
import type { LoadOptions } from "./load-jobs.ts";
import type { DraftOptions } from "./migrate.ts";
import { isObject, type Rule, type Rules } from "./option-check.ts";
import type { OwnerOptions } from "./server-spec.ts";
import type { InputOptions } from "./sources.ts";
import type { BatchOptions } from "./submit.ts";
import type { ValidateOptions } from "./validate.ts";

const isText = (value: unknown): value is string => typeof value === "string";
const isScalar = (value: unknown): boolean => isText(value) || typeof value === "number";

export function listOf([test]: Rule, items: string): Rule {
  return [(value) => Array.isArray(value) && value.every(test), `be ${items}`];
}

function either(must: string, ...rules: Rule[]): Rule {
  return [(value) => rules.some(([test]) => test(value)), must];
}

function oneOf(...choices: string[]): Rule {
  return [(value) => choices.includes(value as string), `be ${choices.join(" or ")}`];
}

function number(must: string, test: (value: number) => boolean): Rule {
  return [(value) => typeof value === "number" && test(value), must];
}

export const TEXT: Rule = [isText, "be text"];
export const TEXTS: Rule = listOf(TEXT, "a list of text");
export const OBJECT: Rule = [isObject, "be an object"];
export const PATHS: Rule = listOf(TEXT, "a list of paths");
export const PATH: Rule = [(it) => isText(it) || it instanceof URL, "be a path or a file URL"];
const PROFILE: Rule = either("be a name or a list of names", TEXT, TEXTS);
export const PARAMS: Rule = [isMapping, "be an object of names and values"];
export const PORT: Rule = number(
  "be at most 65535",
  (port) => Number.isInteger(port) && port >= 0 && port <= 65535,
);
export const RUN: Rule = [
  (run) => isText(run) || (isText(getOwn(run, "namespace")) && isText(getOwn(run, "app_id"))),
  "be an ID, or an object with namespace and app_id",
];
export const SOURCES: Rule = listOf(either("", TEXT, OBJECT), "a list of paths and JobSpecs");
export const SERVER_NAME: Rule = [
  (server) => isObject(server) && "owner" in server,
  "be a ServerSpec, or what ServerSpec.locate gives",
];
export const EVENT_LOG: Rule = [
  (log) =>
    isText(log) || log instanceof Uint8Array || (isObject(log) && Symbol.asyncIterator in log),
  "be a path, bytes or a stream of bytes",
];
export const STATUSES: readonly RunStatus[] = [
  "Pending",
  "Running",
  "Succeeded",
  "Failed",
  "Unknown",
];

const BOOLEAN: Rule = [(value) => typeof value === "boolean", "be true or false"];
const FUNCTION: Rule = [(value) => typeof value === "function", "be a function"];
/** An unset variable in a script must not mean every run, one shared key or the current cluster. */
const NOT_EMPTY: Rule = [
  (value) => isText(value) && value.trim() !== "",
  "not be empty, and must be text",
];
const SECONDS = number("be a number of seconds above 0", (value) => value > 0);
const SECONDS_OR_ZERO = number("be a number of seconds, 0 or more", (value) => value >= 0);
const WHOLE = number("be a whole number", (value) => Number.isInteger(value) && value >= 0);
const COUNT = number("be a whole number, 1 or more", (it) => Number.isInteger(it) && it >= 1);
const AMOUNT = number("be a number, 0 or more", (value) => Number.isFinite(value) && value >= 0);
const STATUS = oneOf(...STATUSES);
export const BUDGET: Rule = [areLimits, LIMITS_MUST];

const INPUT: Rules<InputOptions> = {
  stdin: [(it) => isObject(it) && "readSync" in it, "have the method readSync"],
};
export const VARIANT: Rules<Pick<JobOptions, "profile" | "params">> = {
  profile: PROFILE,
  params: PARAMS,
};
export const SETTINGS: Rule = either(
  "be an object of settings, or a list of sources",
  OBJECT,
  listOf(OBJECT, ""),
);
export const JOB: Rules<JobOptions> = { ...INPUT, ...VARIANT, overrides: SETTINGS };
export const FROM_SETTINGS: Rules<SettingsOptions> = { ...INPUT, env: FUNCTION };
export const SERVER_JOB: Rules<JobOptions & OwnerOptions> = { ...JOB, owner: TEXT, env: FUNCTION };
export const LOAD: Rules<LoadOptions> = {
  ...JOB,
  each: [
    (each) => isText(getOwn(each, "param")) && [getOwn(each, "values")].flat().every(isScalar),
    "be an object with param and values",
  ],
};
export const VALIDATE: Rules<ValidateOptions> = { ...JOB, all_profiles: BOOLEAN, budget: BUDGET };
export const DIFF: Rules<DiffOptions> = { ...VARIANT, overrides: SETTINGS, base: NOT_EMPTY };
export const DRAFT: Rules<DraftOptions> = { ...INPUT, draft_dir: TEXT };
export const STARTER: Rules<StarterOptions> = {
  file: TEXT,
  name: TEXT,
  image: TEXT,
  app_path: TEXT,
  namespace: TEXT,
};

export const CLIENT: Rules<ClientOptions> = {
  config_file: NOT_EMPTY,
  context: NOT_EMPTY,
  in_cluster: BOOLEAN,
  namespace: TEXT,
  env: FUNCTION,
  use_defaults: BOOLEAN,
  on_warning: FUNCTION,
  on_named: FUNCTION,
};
export const CALL: Rules<CallOptions> = {
  signal: [(value) => value instanceof AbortSignal, "be an AbortSignal"],
  api_timeout: SECONDS,
};
const WAITING = {
  ...CALL,
  timeout: SECONDS,
  stall_timeout: SECONDS,
  sidecar_timeout: SECONDS_OR_ZERO,
  linger_timeout: SECONDS,
  report_interval: SECONDS,
};
export const WATCH: Rules<Omit<WaitOptions, "on_event">> = {
  ...WAITING,
  startup_timeout: SECONDS_OR_ZERO,
  logs: BOOLEAN,
};
export const WAIT: Rules<WaitOptions> = { ...WATCH, on_event: FUNCTION };
export const DEPLOY: Rules<DeployOptions> = {
  ...CALL,
  dry_run: oneOf("server"),
  budget: BUDGET,
  on_event: FUNCTION,
};
export const SUBMIT: Rules<SubmitOptions> = {
  ...WAITING,
  ...DEPLOY,
  run_key: NOT_EMPTY,
  rerun: oneOf("failed", "finished"),
  receipt_file: NOT_EMPTY,
  result_file: TEXT,
  exact_csv: BOOLEAN,
  on_abort: oneOf("detach", "kill", "delete"),
};
export const BATCH: Rules<BatchOptions> = {
  ...SUBMIT,
  ...LOAD,
  concurrency: COUNT,
  max_running: COUNT,
};
export const LOGS: Rules<LogOptions> = {
  ...CALL,
  stall_timeout: SECONDS,
  follow: BOOLEAN,
  on_gap: FUNCTION,
  tail: WHOLE,
  container: TEXT,
  executor: either("be an executor's number, or all", WHOLE, oneOf("all")),
};
export const DIAGNOSE: Rules<DiagnoseOptions> = { ...CALL, pod_limit: COUNT, event_limit: COUNT };
export const DELETE: Rules<DeleteOptions> = { ...CALL, force: BOOLEAN };
export const UI: Rules<UiOptions> = { ...CALL, port: PORT, guarded: BOOLEAN };
export const SERVER: Rules<ServerOptions> = {
  ...CALL,
  timeout: SECONDS,
  restart: BOOLEAN,
  on_event: FUNCTION,
};
export const TUNNEL: Rules<TunnelOptions> = { ...SERVER, port: PORT };
export const NAMESPACE: Rules<NamespaceOptions> = {
  ...CALL,
  namespace: TEXT,
  service_account: TEXT,
};
export const SETUP: Rules<SetupOptions> = { ...NAMESPACE, submitters: TEXTS, dry_run: BOOLEAN };

export const LIST: Rules<ListOptions> = { ...CALL, namespace: TEXT, all_namespaces: BOOLEAN };
export const FILTER: Rules<RunFilter> = {
  status: either(`be ${STATUSES.join(", ")}`, STATUS, listOf(STATUS, "")),
  since: [
    (since) => (since instanceof Date || typeof since === "number") && Number(since) >= 0,
    "be a time, or a number of seconds",
  ],
  name: [(name) => isText(name) && /[a-z\d]/i.test(name), "be a job's name"],
  selector: [
    (selector) => isText(selector) && Boolean(parseSelector(selector)),
    "be a label selector, such as team=data,tier!=test",
  ],
};
export const PRUNE: Rules<PruneOptions & ListOptions> = {
  ...LIST,
  ...FILTER,
  older_than: SECONDS_OR_ZERO,
  include_active: BOOLEAN,
  keep_last: WHOLE,
  delete: BOOLEAN,
};

const ANALYSIS: Rules<Prices & ReadLogOptions> = {
  ...CALL,
  ...INPUT,
  cpu_price: AMOUNT,
  memory_price: AMOUNT,
  succeeded: BOOLEAN,
};
export const REPORT: Rules<ReportOptions> = {
  ...ANALYSIS,
  cores: listOf(COUNT, "whole numbers, 1 or more"),
  tune: BOOLEAN,
};
export const TUNE: Rules<TuneOptions> = {
  ...ANALYSIS,
  event_logs: listOf(EVENT_LOG, "a list of paths, bytes or streams"),
};
export const TUNED: Rule = [
  (settings) => isObject(settings) && Object.values(settings).every(isObject),
  "be the settings of a tuning",
];
