import { type ErrorCode, type Problem, SparkOnK8SError } from "../support/errors.ts";

export const EXIT = {
  ok: 0,
  error: 1,
  usage: 2,
  runFailed: 3,
  notFound: 4,
  timeout: 5,
  unknown: 6,
  SIGINT: 130,
  SIGTERM: 143,
} as const;

const EXIT_BY_CODE: Partial<Record<ErrorCode, number>> = {
  not_found: EXIT.notFound,
  timeout: EXIT.timeout,
  interrupted: EXIT.SIGINT,
};

/** A command line that makes no sense. */
export class UsageError extends SparkOnK8SError {
  constructor(message: string) {
    super("operation_error", message);
  }
}

export function exitCodeOf(error: SparkOnK8SError): number {
  return error instanceof UsageError ? EXIT.usage : EXIT_BY_CODE[error.code] ?? EXIT.error;
}

/** Even a fault of ours gets one line and a JSON document, and no stack trace. */
export function asFailure(cause: unknown): SparkOnK8SError {
  if (cause instanceof SparkOnK8SError) return cause;
  const message = cause instanceof Deno.errors.NotCapable ? cause.message : `unexpected ${cause}`;
  return new SparkOnK8SError("operation_error", message, { cause });
}

/** The `error` of a JSON document: the place of the first problem, and all of them. */
export interface ErrorDocument extends Problem {
  code: ErrorCode;
  problems?: readonly Problem[];
}

export function errorDocument(error: SparkOnK8SError | undefined): ErrorDocument | null {
  if (!error) return null;
  const { code, message, problems } = error;
  const located = problems.length > 1 || problems[0].message !== message;
  return { code, ...problems[0], message, ...(located && { problems }) };
}
