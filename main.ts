/**
 * The `spark-on-k8s` command. Run it with `--help` for its subcommands.
 *
 * @module
 */
import { runCli } from "./lib/cli/run.ts";
import type { StopSignal } from "./lib/cli/io.ts";

function env(name: string): string | undefined {
  // Offline commands must work with read permission alone.
  const { state } = Deno.permissions.querySync({ name: "env", variable: name });
  return state === "granted" ? Deno.env.get(name) : undefined;
}

function onSignal(handler: (signal: StopSignal) => void): void {
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    Deno.addSignalListener(signal, () => handler(signal));
  }
}

const { stdin, stdout, stderr } = Deno;
Deno.exit(await runCli(Deno.args, { stdin, stdout, stderr, env, onSignal }));
