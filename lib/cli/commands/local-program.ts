// A program of the user's, which a command runs as a shell would.
import { SparkOnK8SError } from "../../api/mod.ts";
import { systemReason } from "../../support/read-file.ts";
import { EXIT } from "../output/failures.ts";
import type { Result, Terminal } from "../output/terminal.ts";

function refusal(program: string, cause: unknown): Result {
  const isMissing = cause instanceof Deno.errors.NotFound;
  const reason = isMissing ? "there is no such command" : systemReason(cause);
  return {
    error: new SparkOnK8SError("operation_error", `cannot run ${program}: ${reason}`),
    exitCode: isMissing ? EXIT.noSuchProgram : EXIT.cannotRun,
  };
}

/** Refuses a program that cannot run before a server is started for it. It skips Windows. */
export function checkProgram({ io }: Terminal, program: string): Result | undefined {
  const paths = program.includes("/")
    ? [program]
    : io.env("PATH")?.split(":").map((folder) => `${folder || "."}/${program}`);
  if (Deno.build.os === "windows" || !paths) return undefined;
  const found = paths.map(mayRun);
  if (found.includes(true)) return undefined;
  const { NotFound, PermissionDenied } = Deno.errors;
  return refusal(
    program,
    found.includes(false) ? new PermissionDenied("it is not executable") : new NotFound(),
  );
}

/** Undefined if there is no such file. */
function mayRun(path: string): boolean | undefined {
  try {
    const { isFile, mode } = Deno.statSync(path);
    return isFile && mode !== null && (mode & 0o111) !== 0;
  } catch (error) {
    return error instanceof Deno.errors.NotCapable || undefined;
  }
}

/** Gives the program this process's streams and signals, and resolves to its exit code. */
export async function runProgram(
  terminal: Terminal,
  [program, ...args]: readonly string[],
  env: Record<string, string>,
): Promise<Result> {
  terminal.signal.throwIfAborted();
  let child: Deno.ChildProcess;
  try {
    child = new Deno.Command(program, { args, env }).spawn();
  } catch (cause) {
    return refusal(program, cause);
  }
  const { stdin, stdout, stderr } = terminal.io;
  const atTerminal = stdin.isTerminal?.() || stdout.isTerminal() || stderr.isTerminal();
  terminal.divertSignals((signal) => {
    // A terminal sends Ctrl-C to the program too, and Jupyter takes a second one for "quit now".
    if (signal === "SIGINT" && atTerminal) return;
    try {
      child.kill(signal);
    } catch {
      // It has just ended.
    }
  });
  return { exitCode: (await child.status).code };
}
