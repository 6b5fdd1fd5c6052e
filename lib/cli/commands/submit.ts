import {
  JobSpec,
  type RunEvent,
  type SettingsSource,
  type SparkOnK8S,
  type SubmitOptions,
} from "../../api/mod.ts";
import { EventPrinter } from "../output/event-printer.ts";
import { UsageError } from "../output/failures.ts";
import { describeCluster } from "../output/format.ts";
import type { Result, Terminal } from "../output/terminal.ts";
import { defineCommand, refuseTogether } from "../parsing/command.ts";
import type { FlagValues } from "../parsing/flags.ts";
import {
  clientFor,
  READING_FLAGS,
  reportOf,
  resultOf,
  WAIT_FLAGS,
  withFields,
} from "./cluster-flags.ts";
import { APP_FLAGS, SETTING_FLAGS, settingsOf } from "./setting-flags.ts";
import * as flag from "../parsing/flags.ts";

/** Each of these is an option of the library's submit. */
const OPTION_FLAGS = {
  run_key: flag.text("KEY", "Attach to the run with this key, if there is one"),
  rerun: flag.choice(["failed", "finished"], "Run again after the key's run failed, or finished"),
  receipt_file: flag.text("FILE", "Save the run's identity in this new file"),
  dry_run: flag.choice(
    ["server"],
    "Ask the API server if it would admit the run, and create nothing",
  ),
  on_abort: flag.choice(
    ["detach", "kill", "delete"],
    "What happens to the run on a signal, --timeout or --linger-timeout",
  ),
  ...WAIT_FLAGS,
};

/** What every command that submits takes. */
export const SUBMIT_FLAGS = {
  ...READING_FLAGS,
  wait: flag.toggle("Wait for the run to end, and fail if it failed"),
  logs: flag.toggle("Wait, and stream the driver's log"),
  no_wait: flag.toggle("Return once the run is created, even if app_waiter says to wait"),
  ...OPTION_FLAGS,
};

export const RESULT_FLAG = {
  result_file: flag.text("FILE", "Wait, and save the last query's rows in this .csv or .jsonl"),
  exact_csv: flag.toggle(
    "Do not escape CSV cells that a spreadsheet would read as formulas",
  ),
};

type SubmitFlags = FlagValues<typeof SUBMIT_FLAGS> & Partial<FlagValues<typeof RESULT_FLAG>>;

/** The `submit` document of a job that has not reached a cluster. */
export const UNSUBMITTED = {
  namespace: null,
  run: null,
  status: null,
  submission_phase: "preparing",
};

export function waiterOf(flags: SubmitFlags): string | undefined {
  refuseTogether(flags, flags.logs ? "logs" : "wait", "no_wait");
  refuseTogether(flags, "result_file", "no_wait");
  if (flags.no_wait) return "no_wait";
  return flags.logs ? "log" : flags.wait ? "wait" : undefined;
}

export function submitOptionsOf(terminal: Terminal, flags: SubmitFlags): SubmitOptions {
  const { result_file, exact_csv } = flags;
  return { ...flag.valuesOf(OPTION_FLAGS, flags), result_file, exact_csv, signal: terminal.signal };
}

export function submitOne(
  terminal: Terminal,
  client: SparkOnK8S,
  job: JobSpec,
  options: SubmitOptions,
): Promise<Result> {
  const printer = new EventPrinter(terminal);
  const on_event = (event: RunEvent): unknown => {
    // Scripts read the ID from standard output, unless the log goes there.
    if (event.type === "submitted" && job.waiter !== "log") terminal.print(event.run.app_id);
    return printer.print(event);
  };
  return withFields({ namespace: job.namespace }, async () => {
    const report = await reportOf(client.submit(job, { ...options, on_event }));
    const { run, dry_run, status, error } = report;
    if (error) return resultOf(terminal, report);
    if (dry_run) {
      terminal.print(
        `The server would admit the run (${describeCluster(report)}). Nothing was created.`,
      );
    } else if (run && status) terminal.note(`Run ${run.app_id} succeeded`, "green");
    else if (run) {
      terminal.note(terminal.withAdvice("Its outcome was not checked", { action: "wait", run }));
    }
    return resultOf(terminal, report);
  });
}

/** Later sources win: the variables, `--settings`, the command's own values, and then its flags. */
async function submitFromFlags(
  terminal: Terminal,
  flags: SubmitFlags & { settings?: string },
  ...own: SettingsSource[]
): Promise<Result> {
  const given = flags.settings === undefined ? [] : [{ settings_file: flags.settings }];
  const sources = [
    ...given,
    { settings: { app_waiter: waiterOf(flags) } },
    ...own,
    settingsOf(flags),
  ];
  using client = clientFor(terminal, flags);
  return await withFields({ namespace: client.namespace }, async () => {
    const { stdin, env } = terminal.io;
    const job = JobSpec.fromSettings(sources, { stdin, env });
    return await submitOne(terminal, client, job, submitOptionsOf(terminal, flags));
  });
}

export const appSubmit = defineCommand({
  brief: "Run an application from flags, without a job file",
  description: "Creates a run from flags. SPARK_ON_K8S_ variables give the defaults.\n" +
    "It returns at once unless --wait or --logs is given.",
  examples: [
    "spark-on-k8s app submit --image spark:4.1.2 --path local:///app/etl.py --logs -- 2027-01-02",
    "spark-on-k8s app submit --image spark:4.1.2 --local-file try.py \\",
    "  --path local:///opt/spark/job-files/try.py --wait",
  ],
  operation: "submit",
  flags: { ...APP_FLAGS, ...SETTING_FLAGS, ...SUBMIT_FLAGS },
  emptyFields: UNSUBMITTED,
  positional: { placeholder: "ARGS", brief: "The application's arguments; put -- before them" },
  run: (terminal, flags, { args }) =>
    submitFromFlags(terminal, flags, {
      settings: { app_arguments: args.length > 0 ? args : undefined },
      nameOf: ([, index]) => `argument ${Number(index) + 1}`,
    }),
});

export const sqlSubmit = defineCommand({
  brief: "Run Spark SQL statements",
  description:
    "Runs the statements in order. If a statement fails, the run stops and fails. The\n" +
    "image must have PySpark.",
  examples: [
    "spark-on-k8s sql submit --image spark:4.1.2 --file report.sql --logs",
    'spark-on-k8s sql submit --image spark:4.1.2 --sql "SELECT 1" --result-file one.csv',
  ],
  operation: "submit",
  flags: {
    file: flag.text("FILE", "A file of statements, or - for standard input"),
    sql: flag.text("TEXT", "The statements to run"),
    ...RESULT_FLAG,
    ...SETTING_FLAGS,
    ...SUBMIT_FLAGS,
  },
  emptyFields: UNSUBMITTED,
  run(terminal, flags): Promise<Result> {
    refuseTogether(flags, "file", "sql");
    const { file, sql, settings } = flags;
    if ((file ?? sql) === undefined) throw new UsageError("give either --file or --sql");
    if (file === "-" && settings === "-") {
      throw new UsageError("--file and --settings cannot both read standard input");
    }
    const statements = file === undefined
      ? { settings: { sql }, nameOf: () => "--sql" }
      : { sql_file: file };
    // A class or arguments from the variables are meant for `app submit`.
    return submitFromFlags(
      terminal,
      flags,
      { settings: { class_name: null, app_arguments: null } },
      statements,
    );
  },
});
