import type { StopAction, Stopped } from "../../api/mod.ts";
import type { Result, Terminal } from "../output/terminal.ts";
import type { Command } from "../parsing/command.ts";
import { withFields } from "./cluster-flags.ts";
import { defineRunCommand } from "./run-command.ts";
import * as flag from "../parsing/flags.ts";

const RESULTS: Record<StopAction, string> = {
  killed: "is being killed; its pod and log are kept",
  sidecars_killed: "had ended; its sidecars are being killed, and its outcome stands",
  deleted: "could not be stopped in place, so its driver pod was deleted",
  none: "had already ended",
};

export const appKill = defineRunCommand({
  brief: "Stop a run and its retries gracefully, and keep its pod and log",
  examples: ["spark-on-k8s app kill etl-20270102030405-k3x7q -n spark"],
  operation: "kill",
  flags: {},
  async run(terminal, _, client, target): Promise<Result> {
    const stopped = await client.kill(target, { signal: terminal.signal });
    terminal.print(`Run ${stopped.run.app_id} ${RESULTS[stopped.action]}`);
    noteRestart(terminal, stopped);
    return { fields: stopped };
  },
});

export const appDelete = deletion("delete", {
  brief: "Delete a run and all of its objects",
  examples: ["spark-on-k8s app delete etl-20270102030405-k3x7q -n spark"],
});

export const appCancel = deletion("cancel", {
  brief: "Delete the run that a receipt names, and never a later one",
  examples: ["spark-on-k8s app cancel --receipt run.json"],
});

/** The two differ only in that `cancel` is always bound to a receipt's UID. */
function deletion(operation: string, help: Pick<Command, "brief" | "examples">): Command {
  return defineRunCommand({
    ...help,
    ...operation === "cancel" && { positional: undefined },
    operation,
    emptyFields: { run: null, accepted: false },
    flags: { force: flag.toggle("Give the driver no grace period") },
    run: (terminal, { force }, client, target) =>
      withFields(target.driver_uid ? { run: target } : {}, async () => {
        const stopped = await client.delete(target, { force, signal: terminal.signal });
        const { run } = stopped;
        terminal.print(`Run ${run.app_id} is being deleted, with all of its objects`);
        noteRestart(terminal, stopped);
        return { fields: { run, accepted: true } };
      }),
  });
}

function noteRestart(
  terminal: Terminal,
  { run: { namespace }, restarted_by: name }: Stopped,
): void {
  if (name === undefined) return;
  const advice = { action: "undeploy", namespace, name } as const;
  terminal.note(terminal.withAdvice(`Job ${name} will start another driver`, advice));
}
