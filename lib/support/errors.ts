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

/** One thing to mend, and its place. */
export interface Problem extends Place {
  /** The cause and, where there is one, the fix. It never holds a secret. */
  message: string;
}

/** The error that every function of this library throws. */
export class SparkOnK8SError extends Error {
  /** The name of the class. */
  override readonly name: string = "SparkOnK8SError";
  /** Why the operation failed. */
  readonly code: ErrorCode;
  /** Everything found wrong. The message lists the same, one a line. */
  readonly problems: readonly Problem[];

  /** Makes an error from one message or from located problems. */
  constructor(code: ErrorCode, reason: string | readonly Problem[], options?: ErrorOptions) {
    const problems = typeof reason === "string" ? [{ message: reason }] : reason;
    super(problems.map(describeProblem).join("\n"), options);
    this.code = code;
    this.problems = problems;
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
