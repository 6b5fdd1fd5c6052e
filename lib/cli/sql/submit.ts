import type { Layer } from "../../job/layers.ts";
import { readText, STDIN } from "../../support/read-file.ts";
import { jobFromFlags, SETTING_FLAGS } from "../app/setting-flags.ts";
import { defineCommand, refuseTogether } from "../command.ts";
import { UsageError } from "../failures.ts";
import * as flag from "../flags.ts";
import { submitOne, UNSUBMITTED } from "../runs/submitting.ts";
import type { Session } from "../session.ts";

export const sqlSubmit = defineCommand({
  brief: "Run Spark SQL statements",
  description:
    "Runs statements in order; the first that fails fails the run. The image needs PySpark.",
  examples: [
    "spark-on-k8s sql submit --image spark:4.1.2 --file report.sql --logs",
    'spark-on-k8s sql submit --image spark:4.1.2 --sql "SELECT 1" --logs',
  ],
  operation: "submit",
  flags: {
    file: flag.text("FILE", "A file of statements, or - for standard input"),
    sql: flag.text("TEXT", "The statements themselves"),
    ...SETTING_FLAGS,
  },
  async run(session, flags): Promise<void> {
    Object.assign(session.document, UNSUBMITTED);
    refuseTogether(flags, "file", "sql");
    const { file, sql, settings } = flags;
    if ((file ?? sql) === undefined) throw new UsageError("give either --file or --sql");
    if (file === STDIN && settings === STDIN) {
      throw new UsageError("--file and --settings cannot both read standard input");
    }
    const own: Layer = {
      // A class or arguments from the variables are meant for `app submit`.
      data: {
        sql: sql ?? readSql(session, file!),
        class_name: null,
        app_arguments: null,
      },
      directory: ".",
      place: () => file === undefined ? { path: "--sql" } : { file },
    };
    await submitOne(session, jobFromFlags(session, flags, own), flags);
  },
});

/** A string that spans lines must not depend on how the file was checked out. */
function readSql({ io }: Session, file: string): string {
  return readText(file, { stdin: io.stdin }).replace(/\r\n?/g, "\n");
}
