/**
 * The `spark-on-k8s` command. Run it with `--help` for its subcommands.
 *
 * @module
 */
import type { StopSignal } from "./lib/cli/io.ts";
import { runCli } from "./lib/cli/run.ts";

function env(name: string): string | undefined {
  // Offline commands must work with read permission alone.
  const { state } = Deno.permissions.querySync({ name: "env", variable: name });
  return state === "granted" ? Deno.env.get(name) : undefined;
}

let listening = false;

function onSignal(handler: (signal: StopSignal) => void): void {
  listening = true;
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    Deno.addSignalListener(signal, () => handler(signal));
  }
}

function exit(code: number): void {
  Deno.exitCode = code;
  // Only a command that talks to a cluster can leave a connection open. Exiting from the others
  // would stop Deno from saving its code cache, and slow every later start.
  if (listening) Deno.exit();
}

// Not awaited: in the bundle, the chunks that a command loads import this module.
const { stdin, stdout, stderr } = Deno;
runCli(Deno.args, { stdin, stdout, stderr, env, onSignal }).then(exit);
