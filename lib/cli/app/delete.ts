import { clientFor } from "../cluster-flags.ts";
import { type Command, defineCommand } from "../command.ts";
import { UsageError } from "../failures.ts";
import * as flag from "../flags.ts";
import { RUN_ID, TARGET_FLAGS, targetOf } from "../runs/target.ts";

export const appDelete = deletion("delete", {
  brief: "Delete a run, with all that it made",
  examples: ["spark-on-k8s app delete etl-20270102030405-k3x7q -n spark"],
});

export const appCancel = deletion("cancel", {
  brief: "Delete exactly the run of a receipt",
  examples: ["spark-on-k8s app cancel --receipt run.json"],
});

/** The two differ only in that `cancel` is always bound to a receipt's UID. */
function deletion(operation: string, help: Pick<Command, "brief" | "examples">): Command {
  return defineCommand({
    ...help,
    operation,
    flags: { ...TARGET_FLAGS, force: flag.toggle("Give the driver no grace period") },
    positional: operation === "delete" ? RUN_ID : undefined,
    async run(session, flags, args): Promise<void> {
      Object.assign(session.document, { run: null, accepted: false });
      if (operation === "cancel" && flags.receipt === undefined) {
        throw new UsageError("cancel needs --receipt; to name a run by its ID, use `app delete`");
      }
      using client = clientFor(session, flags);
      const target = targetOf(session, client, flags, args);
      if (target.driver_uid) session.document.run = target;
      const { run } = await client.delete(target, { force: flags.force, signal: session.signal });
      Object.assign(session.document, { run, accepted: true });
      session.print(`Run ${run.app_id} is being deleted, with all that it made`);
    },
  });
}
