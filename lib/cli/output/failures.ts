import {
  type Ending,
  type ErrorCode,
  OptionError,
  type Problem,
  SparkOnK8SError,
} from "../../api/mod.ts";
import { type Adviser, wordError } from "./advice.ts";

export const EXIT = {
  ok: 0,
  error: 1,
  usage: 2,
  runFailed: 3,
  notFound: 4,
  timeout: 5,
  unknown: 6,
  cannotRun: 126,
  noSuchProgram: 127,
  SIGHUP: 129,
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

export function exitCodeOf(
  error: SparkOnK8SError | null | undefined,
  ending?: Ending | null,
): number {
  if (!error) return EXIT.ok;
  if (error instanceof UsageError) return EXIT.usage;
  if (ending === "failed") return EXIT.runFailed;
  if (ending === "unknown") return EXIT.unknown;
  return EXIT_BY_CODE[error.code] ?? EXIT.error;
}

const FLAG_OF_OPTION: Record<string, string> = {
  app_waiter: "--wait and --logs",
  config_file: "--kubeconfig",
  params: "--param",
};

/** Even an unexpected error gets a one-line message and a JSON document, not a stack trace. */
export function asFailure(cause: unknown): SparkOnK8SError {
  if (cause instanceof OptionError) {
    return new UsageError(
      cause.describe((option) => FLAG_OF_OPTION[option] ?? `--${option.replaceAll("_", "-")}`),
    );
  }
  if (cause instanceof SparkOnK8SError) return cause;
  const message = cause instanceof Deno.errors.NotCapable ? cause.message : `unexpected ${cause}`;
  return new SparkOnK8SError("operation_error", message, { cause });
}

/** The `error` of a JSON document: the place of the first problem, and all of them. */
interface ErrorDocument extends Problem {
  code: ErrorCode;
  problems?: readonly Problem[];
}

export function errorDocument(
  error: SparkOnK8SError | null | undefined,
  advise?: Adviser,
): ErrorDocument | null {
  if (!error) return null;
  const { code, message, problems } = wordError(error, advise);
  const located = problems.length > 1 || problems[0].message !== message;
  return { code, ...problems[0], message, ...(located && { problems }) };
}
