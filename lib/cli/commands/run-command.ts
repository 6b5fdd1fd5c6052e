import {
  readReceipt,
  type Run,
  type RunSelector,
  type RunSummary,
  type SparkOnK8S,
} from "../../api/mod.ts";
import { UsageError } from "../output/failures.ts";
import type { Result, Terminal } from "../output/terminal.ts";
import {
  type Command,
  type CommandSpec,
  defineCommand,
  type Positional,
} from "../parsing/command.ts";
import type { Flag, FlagValues } from "../parsing/flags.ts";
import { clientFor, CLUSTER_FLAGS, noteRecalled, withFields } from "./cluster-flags.ts";
import * as flag from "../parsing/flags.ts";

/** What every command on one run takes. */
const TARGET_FLAGS = {
  app_id: flag.text("ID", "The run's ID, as a flag instead of an argument"),
  receipt: flag.text(
    "FILE",
    "Use the run that this receipt names, and never a later run with the same ID",
  ),
  ...CLUSTER_FLAGS,
};

const RUN_ID: Positional = {
  placeholder: "ID",
  brief: "The run's ID, or its job's name",
  maximum: 1,
  offers: "runs",
};

interface RunCommandSpec<Flags> extends Omit<CommandSpec<Flags>, "run"> {
  run(
    terminal: Terminal,
    flags: FlagValues<Flags>,
    client: SparkOnK8S,
    target: RunSelector,
  ): Promise<Result | void>;
}

/** A command on one run, which an ID or a receipt names. */
export function defineRunCommand<Flags extends Record<string, Flag>>(
  spec: RunCommandSpec<Flags>,
): Command {
  return defineCommand({
    positional: RUN_ID,
    ...spec,
    flags: { ...TARGET_FLAGS, ...spec.flags as object },
    async run(terminal, flags, { args: [argument] }): Promise<Result> {
      const { receipt, app_id: option } = flags;
      if (spec.operation === "cancel" && receipt === undefined) {
        throw new UsageError("cancel needs --receipt; to name a run by its ID, use `app delete`");
      }
      const named = [argument, option, receipt].filter((each) => each !== undefined);
      if (named.length !== 1 || named[0] === "") {
        throw new UsageError("name the run once: as an argument, with --app-id, or with --receipt");
      }
      const on_named = (run: Run): void => {
        terminal.note(`The latest run of ${fields.app_id} is ${run.app_id}`);
        fields.app_id = run.app_id;
      };
      const on_recalled = (run: RunSummary): void => {
        noteRecalled(terminal, run);
        Object.assign(fields, { from_history: run.from_history });
      };
      using client = clientFor(terminal, flags, { on_named, on_recalled });
      const target = receipt === undefined
        ? { namespace: client.namespace, app_id: named[0] }
        : readReceipt(receipt, terminal.io);
      const { namespace, app_id } = target;
      const fields = { namespace, app_id };
      if (flags.namespace !== undefined && flags.namespace !== namespace) {
        throw new UsageError(`--namespace differs from the receipt's, which is ${namespace}`);
      }
      return await withFields(
        fields,
        () => spec.run(terminal, flags as FlagValues<Flags>, client, target),
      );
    },
  });
}
