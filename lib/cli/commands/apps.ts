import {
  type ListedRun,
  type PruneItem,
  type PruneReport,
  type RunFilter,
  SparkOnK8SError,
} from "../../api/mod.ts";
import { parseStatuses } from "../../display/filters.ts";
import { paramPairs, timeBetween, withReason } from "../../display/format.ts";
import { historyName } from "../../display/trends.ts";
import { duration } from "../../support/amounts.ts";
import { plural, shorten } from "../../support/text.ts";
import { filledColumns, table } from "../output/style.ts";
import type { Result } from "../output/terminal.ts";
import { defineCommand } from "../parsing/command.ts";
import type { FlagValues } from "../parsing/flags.ts";
import { clientFor, CLUSTER_FLAGS, HISTORY_FLAG, noteEmpty, withFields } from "./cluster-flags.ts";
import * as flag from "../parsing/flags.ts";

const SCOPE_FLAGS = {
  ...CLUSTER_FLAGS,
  all_namespaces: flag.toggle("Look in every namespace"),
  status: flag.texts("STATUS", "Select runs with this status, such as failed"),
  since: flag.time("Select runs that were alive since this time, such as 12h or 2027-01-02T03:00Z"),
  name: flag.text("JOB", "Select runs of this job"),
  selector: flag.text("LABELS", "Select runs whose driver has these labels, such as team=data"),
};

function scopeOf(flags: FlagValues<typeof SCOPE_FLAGS>): RunFilter & { all_namespaces?: boolean } {
  const { all_namespaces, since, name, selector } = flags;
  const status = flags.status && parseStatuses(flags.status);
  return { all_namespaces, status, since, name, selector };
}

export const appsList = defineCommand({
  brief: "List runs, oldest first, with the cause of each failure",
  examples: [
    "spark-on-k8s apps list -n spark --status failed --since 12h",
    "spark-on-k8s apps list -A -l team=data",
  ],
  operation: "list",
  flags: {
    ...SCOPE_FLAGS,
    ...HISTORY_FLAG,
    limit: flag.number(
      "N",
      "Read the history's newest N matching runs; 200 by default",
      flag.COUNT,
    ),
  },
  async run(terminal, flags): Promise<Result> {
    const scope = scopeOf(flags);
    using client = clientFor(terminal, flags);
    const namespace = scope.all_namespaces ? null : client.namespace;
    return await withFields({ namespace, items: null }, async () => {
      const cut: { cut_at?: string } = {};
      const on_cut = (time: string): void => void (cut.cut_at = time);
      const options = { ...scope, limit: flags.limit, on_cut, signal: terminal.signal };
      const items = await Array.fromAsync(client.list(options));
      if (terminal.writesDocument) return { fields: { items, ...cut } };
      const rows = items.map((run) => runRow(run, namespace === null));
      if (rows.length > 0) {
        terminal.print(table(filledColumns([HEADINGS, ...rows]), { heading: terminal.style.bold }));
      } else {
        const isFiltered = scope.status?.length || (scope.since ?? scope.name ?? scope.selector);
        await noteEmpty(terminal, client, namespace, `No ${isFiltered ? "such " : ""}runs`);
      }
      if (!cut.cut_at) return;
      terminal.note(
        `Stored runs that ended at ${cut.cut_at} or before are left out. ` +
          "To see them, raise --limit, or add --name or --status",
      );
    });
  },
});

const HEADINGS = [
  "NAMESPACE",
  "RUN",
  "STATUS",
  "JOB",
  "KEY OR PARAMS",
  "ATTEMPT",
  "DURATION",
  "AGE",
  "CAUSE",
];

function runRow(run: ListedRun, withNamespace: boolean): string[] {
  const { status, reason, params, duration_seconds, cause, cause_message, made_good_by, has_pod } =
    run;
  const notes = [
    cause_message !== null && `${cause}: ${shorten(cause_message, 80)}`,
    made_good_by && `made good by ${made_good_by}`,
    run.from_history
      ? `from ${historyName(run.from_history)}`
      : !has_pod && reason !== "PodGone" && "no pod",
  ];
  return [
    withNamespace ? run.namespace : "",
    run.app_id,
    withReason(status, reason === "Error" ? null : reason),
    withReason(run.job, run.server_of === null ? null : `server of ${run.server_of}`),
    shorten(run.key ?? paramPairs(params), 48),
    String(run.attempt ?? ""),
    duration_seconds === null ? "" : duration(duration_seconds),
    timeBetween(run.created_at),
    notes.filter(Boolean).join("; "),
  ];
}

const PRUNE_FLAGS = {
  older_than: flag.number("SECONDS", "Select runs that finished at least this long ago"),
  include_active: flag.toggle("Also delete active runs that were created before --older-than"),
  keep_last: flag.number("N", "Keep each job's N newest finished runs", flag.WHOLE),
  delete: flag.toggle("Delete the runs"),
};

export const appsPrune = defineCommand({
  brief: "Find finished and abandoned runs, and delete them on request",
  description: "Lists the runs that it would delete, and deletes them only with --delete.",
  examples: [
    "spark-on-k8s apps prune -n spark --older-than 86400",
    "spark-on-k8s apps prune -A --status succeeded --keep-last 5 --delete",
  ],
  operation: "prune",
  flags: { ...SCOPE_FLAGS, ...PRUNE_FLAGS },
  async run(terminal, flags): Promise<Result> {
    using client = clientFor(terminal, flags);
    const [scope, { signal }] = [scopeOf(flags), terminal];
    const namespace = scope.all_namespaces ? null : client.namespace;
    return await withFields({ namespace, items: null }, async () => {
      const report = await client.prune({ ...scope, ...flag.valuesOf(PRUNE_FLAGS, flags), signal });
      const rows = filledColumns([
        ["NAMESPACE", "RUN", "STATUS", "AGE", "ACTION"],
        ...report.items.map((item) => [namespace ? "" : item.namespace, ...pruneRow(item)]),
      ]);
      if (rows.length > 1) terminal.print(table(rows, { heading: terminal.style.bold }));
      terminal.print(summary(report));
      const sawAny = report.items.length > 0 || Object.values(report.excluded).some(Boolean);
      if (!sawAny) await noteEmpty(terminal, client, namespace, "No runs");
      const problems = report.items.flatMap(({ app_id, error }) =>
        error ? [{ message: `Cannot delete run ${app_id}: ${error.message}` }] : []
      );
      const error = problems.length > 0 ? new SparkOnK8SError("operation_error", problems) : null;
      return { fields: report, error: signal.reason ?? error };
    });
  },
});

function pruneRow({ app_id, status, reason, age_seconds, action }: PruneItem): string[] {
  return [app_id, withReason(status, reason), duration(age_seconds), action.replace("_", " ")];
}

function summary(
  { dry_run, items, excluded, expired_records: { length: expired } }: PruneReport,
): string {
  const deleted = items.filter(({ action }) => action === "deletion_requested").length;
  const done = dry_run
    ? `Would delete ${plural(items.length, "run")}${items.length ? "; add --delete to do so" : ""}.`
    : `Deleted ${plural(deleted, "run")}.`;
  const kept = Object.entries(excluded).filter(([, count]) => count > 0)
    .map(([cause, count]) => `${count} ${cause}`);
  return [
    done,
    expired > 0 && `Expired: ${plural(expired, "record")} of keyed runs.`,
    kept.length > 0 && `Kept: ${kept.join(", ")}.`,
  ].filter(Boolean).join(" ");
}
