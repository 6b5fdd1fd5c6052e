// The rules for options that several calls share. A call lists its own options where it checks them.
import type { CallOptions } from "../kube/requests.ts";
import { areLimits, LIMITS_MUST } from "../plan/budget.ts";
import { parseSelector } from "../pod/selector.ts";
import type { DeployOptions } from "../deploy/types.ts";
import type { RunFilter } from "../runs/list/filter.ts";
import type { DeleteOptions } from "../runs/stop/stop.ts";
import type { ServerOptions } from "../connect/types.ts";
import type { SubmitOptions } from "../runs/create/types.ts";
import type { RunStatus } from "../model/types.ts";
import type { LogOptions } from "../runs/logs/logs.ts";
import type { WaitOptions } from "../runs/wait/types.ts";
import { getOwn, isMapping } from "../support/data.ts";
import { isObject, type Rule, type Rules } from "./option-check.ts";
import type { InputOptions, JobOptions, LoadOptions } from "./sources.ts";

const isText = (value: unknown): value is string => typeof value === "string";
const isScalar = (value: unknown): boolean => isText(value) || typeof value === "number";

export function listOf([test]: Rule, items: string): Rule {
  return [(value) => Array.isArray(value) && value.every(test), `be ${items}`];
}

function either(must: string, ...rules: Rule[]): Rule {
  return [(value) => rules.some(([test]) => test(value)), must];
}

export function oneOf(...choices: string[]): Rule {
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

/** Every status that a run can have. */
export const RUN_STATUSES: readonly RunStatus[] = [
  "Pending",
  "Running",
  "Succeeded",
  "Failed",
  "Unknown",
];

export const BOOLEAN: Rule = [(value) => typeof value === "boolean", "be true or false"];
export const FUNCTION: Rule = [(value) => typeof value === "function", "be a function"];
/** An unset variable in a script must not select every run, a shared key or the current cluster. */
export const NOT_EMPTY: Rule = [
  (value) => isText(value) && value.trim() !== "",
  "not be empty, and must be text",
];
const SECONDS = number("be a number of seconds above 0", (value) => value > 0);
export const SECONDS_OR_ZERO: Rule = number(
  "be a number of seconds, 0 or more",
  (value) => value >= 0,
);
export const WHOLE: Rule = number(
  "be a whole number",
  (value) => Number.isInteger(value) && value >= 0,
);
export const COUNT: Rule = number(
  "be a whole number, 1 or more",
  (it) => Number.isInteger(it) && it >= 1,
);
export const AMOUNT: Rule = number(
  "be a number, 0 or more",
  (value) => Number.isFinite(value) && value >= 0,
);
const STATUS = oneOf(...RUN_STATUSES);
export const BUDGET: Rule = [areLimits, LIMITS_MUST];

export const INPUT: Rules<InputOptions> = {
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
export const LOAD: Rules<LoadOptions> = {
  ...JOB,
  each: [
    (each) => isText(getOwn(each, "param")) && [getOwn(each, "values")].flat().every(isScalar),
    "be an object with param and values",
  ],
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
export const LOGS: Rules<LogOptions> = {
  ...CALL,
  stall_timeout: SECONDS,
  follow: BOOLEAN,
  on_gap: FUNCTION,
  tail: WHOLE,
  container: TEXT,
  executor: either("be an executor's number, or all", WHOLE, oneOf("all")),
};
export const DELETE: Rules<DeleteOptions> = { ...CALL, force: BOOLEAN };
export const SERVER: Rules<ServerOptions> = {
  ...CALL,
  timeout: SECONDS,
  restart: BOOLEAN,
  on_event: FUNCTION,
};
export const FILTER: Rules<RunFilter> = {
  status: either(`be ${RUN_STATUSES.join(", ")}`, STATUS, listOf(STATUS, "")),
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
