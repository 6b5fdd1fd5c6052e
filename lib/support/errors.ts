/** Why an operation failed. The codes are stable: scripts may branch on them. */
export type ErrorCode =
  | "invalid_job"
  | "read_error"
  | "api_error"
  | "operation_error"
  | "not_found"
  | "timeout"
  | "interrupted"
  | "budget_exceeded"
  | "run_conflict";

/** Where a value was written, as far as that is known. */
export interface Place {
  /** The file, as the caller named it. */
  file?: string;
  /** The line, counted from 1. */
  line?: number;
  /** The column, counted from 1. */
  column?: number;
  /** The setting, such as `profiles.production.spec.image`, or the flag that gave it. */
  path?: string;
}

/** One thing to fix, and its place. */
export interface Problem extends Place {
  /** The cause and, where there is one, the fix. It never holds a secret. */
  message: string;
}

/** A next step, as data. A front end turns it into a command or a button. */
export type Advice =
  | {
    action: "status" | "diagnose" | "wait" | "logs" | "kill" | "delete";
    run: { namespace: string; app_id: string };
    container?: string;
    executor?: string;
  }
  | { action: "setup"; namespace: string; service_account?: string; for_submitter?: boolean }
  | { action: "doctor" | "prune"; namespace: string }
  | { action: "install_monitor"; namespace: string | null }
  | { action: "undeploy" | "resume" | "run_missed"; namespace: string; name: string }
  | { action: "rerun"; rerun: "failed" | "finished" }
  | { action: "rerun_time" | "wait_for_turn" | "test_config" }
  | { action: "use_namespace"; context: string; namespace: string }
  | { action: "build" | "diff_with_commit" | "prune_or_keep" | "exact_csv" | "give_param" }
  | { action: "list_all" | "choose_cluster" | "choose_context" | "assess_operator" };

/** The error that every function of this library throws. */
export class SparkOnK8SError extends Error {
  /** The name of the class. */
  override readonly name: string = "SparkOnK8SError";
  /** Why the operation failed. */
  readonly code: ErrorCode;
  /** Everything found wrong. The message lists the same, one a line. */
  readonly problems: readonly Problem[];
  /** What to do next. */
  readonly advice: readonly Advice[];

  /** Makes an error from one message or from located problems. */
  constructor(
    code: ErrorCode,
    reason: string | readonly Problem[],
    options?: ErrorOptions & { advice?: readonly Advice[] },
  ) {
    const problems = typeof reason === "string" ? [{ message: reason }] : reason;
    super(problems.map(describeProblem).join("\n"), options);
    this.code = code;
    this.problems = problems;
    this.advice = options?.advice ?? [];
  }
}

/** Writes a place as compilers do: `job.yaml:7:3: spec.image`. */
export function describePlace({ file, line, column, path }: Place): string {
  const position = [file, line, column].filter((part) => part !== undefined).join(":");
  return [position, path].filter(Boolean).join(": ");
}

export function describeProblem(problem: Problem): string {
  return [describePlace(problem), problem.message].filter(Boolean).join(": ");
}

/** The same error, with one more line and perhaps more advice. */
export function withLine(error: SparkOnK8SError, line: string, ...more: Advice[]): SparkOnK8SError {
  const options = { cause: error.cause, advice: [...error.advice, ...more] };
  return new SparkOnK8SError(error.code, `${error.message}\n${line}`, options);
}

/** One error with the problems of several, and the code of the first. */
export function joinErrors(errors: readonly SparkOnK8SError[]): SparkOnK8SError {
  const problems = new Map(
    errors.flatMap(({ problems }) => problems).map((it) => [describeProblem(it), it]),
  );
  return new SparkOnK8SError(errors[0].code, [...problems.values()], {
    advice: errors.flatMap(({ advice }) => advice),
  });
}

/** Returns the library's own error in place of throwing it. Any other error is thrown. */
export function orError<Result>(action: () => Result): Result | SparkOnK8SError {
  try {
    return action();
  } catch (error) {
    if (error instanceof SparkOnK8SError) return error;
    throw error;
  }
}
