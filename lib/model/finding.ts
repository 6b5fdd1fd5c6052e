import type { Role } from "../pod/template.ts";
import type { Advice } from "../support/errors.ts";
import { hideEmbeddedSecrets } from "../secrets/text.ts";
import { printable } from "../support/text.ts";
import type { Having } from "../pod/types.ts";

/** The kind of a finding. The codes are stable: scripts may branch on them. */
export type FindingCode =
  | "image_pull_failed"
  | "crash_loop"
  | "oom_killed"
  | "container_failed"
  | "unschedulable"
  | "insufficient_resources"
  | "taint_mismatch"
  | "pvc_missing"
  | "permission_denied"
  | "deadline_exceeded"
  | "cause_unknown"
  | "collection_incomplete";

/** One thing that is wrong with a run, and what to do about it. */
export interface Finding {
  /** The kind of problem. */
  code: FindingCode;
  /** A finer kind than `code`, such as `module_missing`. Later versions add causes. */
  cause: string;
  /** Kubernetes' own word for the problem, such as `InvalidImageName`. */
  reason: string;
  /** A `warning` does not decide the outcome of the run. */
  severity: "error" | "warning";
  /** Where the problem arose. The driver's log can show a problem of an executor. */
  origin: "driver" | "executor";
  /** The pod that the finding is about. */
  pod: string;
  /** The container, if the finding is about one. */
  container: string | null;
  /** What was seen. */
  message: string;
  /** The job setting to change, when one would help. */
  setting: string | null;
  /** What to do next. */
  suggestion: string;
  /** The suggestion as data, if a command of this tool can carry it out. */
  advice: Advice | null;
  /** The last lines of a failed executor's log, redacted. */
  log_tail: string[];
  /**
   * The first line of the exception's message, redacted, while its log can be read. It may still
   * hold data, so it is for a person's screen: `JSON.stringify` leaves it out.
   */
  exception?: { readonly message: string };
}

const LONGEST_MESSAGE = 400;

/** A message that no copy of a finding can carry into JSON, an annotation or a record. */
export class ExceptionMessage {
  readonly #message: string;

  /** Takes a message that is already redacted, since a cut could leave half of a secret. */
  constructor(redacted: string) {
    const [line] = redacted.trim().split("\n", 1);
    const cut = line.length > LONGEST_MESSAGE ? `${line.slice(0, LONGEST_MESSAGE)}...` : line;
    this.#message = printable(cut.trim());
  }

  get message(): string {
    return this.#message;
  }

  toJSON(): undefined {}
}

/** A finding before it is tied to its pod. Its code is `container_failed` unless given. */
export type Cause = Having<Partial<Omit<Finding, "pod">>, "reason" | "message" | "suggestion">;

/** Fills in what is left out. The words of a cluster or a log become one line without secrets. */
export function asFinding(pod: string, { code = "container_failed", ...seen }: Cause): Finding {
  const clean = (text: string): string => printable(hideEmbeddedSecrets(text).replace(/\s+/g, " "));
  return {
    code,
    cause: clean(seen.cause ?? code),
    reason: clean(seen.reason),
    severity: seen.severity ?? "error",
    origin: seen.origin ?? "driver",
    pod,
    container: seen.container ?? null,
    message: clean(seen.message).replace(/\.? ?$/, ""),
    setting: seen.setting ?? null,
    suggestion: clean(seen.suggestion),
    advice: seen.advice ?? null,
    log_tail: seen.log_tail?.map(clean) ?? [],
    ...seen.exception instanceof ExceptionMessage && { exception: seen.exception },
  };
}

/** A finding of a run's record. The pods, and so their logs, are gone. */
export function withoutPod(recorded: Finding): Finding {
  const finding = asFinding(recorded.pod, recorded);
  if (finding.advice?.action !== "logs") return finding;
  const inLog = /\blog\b/.test(finding.suggestion);
  const suggestion = `${finding.suggestion}${inLog ? ", but it has gone with the pod" : ""}`;
  return { ...finding, suggestion, advice: null };
}

export function isError({ severity }: Finding): boolean {
  return severity === "error";
}

export function describeCause({ message, suggestion }: Cause): string {
  return `${message}. ${suggestion}`;
}

/** Spark's images name their user, and the kubelet can check runAsNonRoot only against a number. */
export function podSecurityAdvice(role: Role): string {
  return `Set that securityContext in ${role}_pod_template, with runAsUser (185 in Spark's images)`;
}
